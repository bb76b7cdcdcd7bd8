//! `lockgate servers add`
//!
//! The config changes last, once the server has answered and the person has. The command works on
//! the files and the store, as whoever may edit them, so it needs no gateway and no key.

mod append;
mod origin;
mod reload;
mod secrets;

use std::fs::File;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use lockgate_admin::api::Page;
use lockgate_admin::api::tools::Tool;
use lockgate_config::{Config, Diagnostic, ServerName, Source};
use lockgate_policy::Policy;
use lockgate_store::{Access, Store};

use self::append::Appended;
use self::origin::Origin;
use self::reload::Gateway;
use self::secrets::Secrets;
use crate::admin::Context;
use crate::commands::tools::review::{self, Review};
use crate::gateway::read_policy;
use crate::questions::{Questions, stated};
use crate::signals::Signals;
use crate::terminal::{dim, good, note, note_toml, warning};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A name for it, which its tools' names will begin with
    #[arg(value_parser = |name: &str| ServerName::new(name).map_err(|it| it.to_string()))]
    name: ServerName,
    #[command(flatten)]
    origin: Origin,
    /// Use what a server.json says without asking
    #[arg(long, short)]
    yes: bool,
    /// Accept its tools, except those that are flagged
    #[arg(long)]
    accept: bool,
    /// Accept none
    #[arg(long, conflicts_with = "accept")]
    no_accept: bool,
    /// Add drafted rules for its tools to the policy
    #[arg(long)]
    rules: bool,
    /// Leave the policy as it is
    #[arg(long, conflicts_with = "rules")]
    no_rules: bool,
    /// Add it without starting or reaching it
    #[arg(long, conflicts_with_all = ["accept", "rules"])]
    no_connect: bool,
}

/// What the person has settled on.
struct Plan {
    table: String,
    secrets: Secrets,
    rules: Option<String>,
    tools: Vec<Tool>,
}

impl Args {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let config = Config::load(&context.config)?;
        let policy = read_policy(&config.policy)?;
        let mut signals = Signals::catch()?;
        let plan = signals.unless_received(self.plan(context, &config, &policy)).await;
        let Some(mut plan) = plan.context("interrupted; the config is as it was")?? else {
            note(format!("{} is in {} already.", self.name, context.config.display()));
            return context.print(&Page::<Tool>::from_iter([]), |_| ());
        };

        let gateway = Gateway::find(context).await;
        let written = write(&self.name, &plan, &config)?;
        if let Some(gateway) = &gateway
            && let Some(refusal) = gateway.refusal(&self.name).await
        {
            let undone = written.into_iter().rev().try_for_each(Appended::undo);
            undone.inspect_err(|_| plan.secrets.keep())?;
            bail!("the running gateway refused it, so the files are as they were:\n{refusal}");
        }
        plan.secrets.keep();
        let rules = if plan.rules.is_some() { ", and its rules to the policy" } else { "" };
        note(good("Added ") + format!("{} to {}{rules}.", self.name, context.config.display()));
        if gateway.is_none() {
            note("A running gateway takes it up by itself; `lockgate servers` shows that.");
        }
        context.print(&Page::from_iter(plan.tools), |_| ())
    }

    /// None if the config has this very server.
    async fn plan(
        &self,
        context: &Context,
        config: &Config,
        policy: &Policy,
    ) -> Result<Option<Plan>> {
        let is_a_sets = config.tool_sets.contains_key(&self.name);
        ensure!(!is_a_sets, "a tool set is at /mcp/{} already; choose another name", self.name);
        let questions = Questions::new(context.json);
        let mut secrets = Secrets::new(config, &self.name);
        let table = self.origin.table(&self.name, config, &mut secrets, &questions).await?;
        let source = Source::read(&config.path)?;
        if has_server(&source, &self.name, &table)? {
            return Ok(None);
        }
        let with_server = extended(&source, &table, &config.path)?;
        note_toml(&table);
        let known: Vec<_> = config.warnings.iter().map(Diagnostic::message).collect();
        let warnings = with_server.warnings.iter().map(Diagnostic::message);
        warnings.filter(|message| !known.contains(message)).for_each(warning);
        if self.origin.is_a_strangers() {
            let is_meant = questions.confirm(self.yes.then_some(true), "Use this?").await?;
            ensure!(is_meant, "nothing was run or added; to use this unasked, give --yes");
        }

        let mut plan = Plan { table, secrets, rules: None, tools: Vec::new() };
        if !self.no_connect {
            let store = Store::open(&config.store, Access::Offline)?;
            note(dim("Connecting…"));
            let review = Review::connect(&with_server, &self.name, &store).await;
            let mut review = review.map_err(|cause| {
                anyhow!("{cause}\n{} was not added; --no-connect would add it untried", self.name)
            })?;
            review.show();
            let accepts = stated(self.accept, self.no_accept);
            Review::offer_tools(std::slice::from_mut(&mut review), &questions, accepts).await?;
            let wants_rules = stated(self.rules, self.no_rules);
            plan.rules = review.offer_rules(&questions, wants_rules, policy).await?;
            plan.tools = review.into_tools();
            store.consolidate().await;
        }
        Ok(Some(plan))
    }
}

/// Fails if the name is that of another server, even a disabled one.
fn has_server(config: &Source, name: &ServerName, table: &str) -> Result<bool> {
    let server = |file: toml::Table| file.get("servers")?.get(name.as_str()).cloned();
    let Some(known) = server(config.parse_toml()?) else { return Ok(false) };
    ensure!(
        Some(known) == server(table.parse()?),
        "{} has a server `{name}` with other settings; edit it there, or choose another name",
        config.name()
    );
    Ok(true)
}

/// The config as it would be with `table` at its end.
fn extended(config: &Source, table: &str, path: &Path) -> Result<Config> {
    let source = Source::new(config.name(), format!("{}\n{table}", config.text()));
    ensure!(
        source.toml_tree().is_ok(),
        "no table can follow {} for this server: write `servers = {{ ... }}` as [servers.NAME] tables",
        config.name()
    );
    // A fault's place would be a line that is not in the file.
    Config::parse(&source, path, &|name| std::env::var(name).ok()).map_err(|faults| {
        let causes: Vec<_> = faults.iter().map(|fault| fault.message()).collect();
        anyhow!("this server cannot be added: {}", causes.join("; "))
    })
}

/// Adds to the files as they are now, since they may have been edited meanwhile: to both or neither.
fn write(name: &ServerName, plan: &Plan, config: &Config) -> Result<Vec<Appended>> {
    // Of two commands at once, neither must write over what the other adds.
    let turn = File::open(config.path.with_file_name("."))?;
    turn.lock().context("cannot lock the config's folder")?;

    let source = Source::read(&config.path)?;
    if has_server(&source, name, &plan.table)? {
        return Ok(Vec::new());
    }
    extended(&source, &plan.table, &config.path)?;
    let Some(rules) = &plan.rules else {
        return Ok(vec![Appended::to(&config.path, &plan.table)?]);
    };
    review::check_rules(&Source::read(&config.policy)?, rules)?;
    // The rules come first, so that the server is never served without them.
    let policy = Appended::to(&config.policy, rules)?;
    match Appended::to(&config.path, &plan.table) {
        Ok(config) => Ok(vec![policy, config]),
        Err(error) => policy.undo().and(Err(error)),
    }
}
