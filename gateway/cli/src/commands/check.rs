//! `lockgate check`

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use futures_util::future::join_all;
use lockgate_config::{Config, ServerConfig};
use lockgate_policy::{InputSchema, Inventory, Offer, Policy};
use lockgate_upstream::{Error, Link, Upstream};
use lockgate_wire::{ListKind, Mender, Object};

use crate::gateway::{own_executable, read_policy};
use crate::terminal::{bad, count, dim, good, note, say, warning};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Also start or reach every server, and hold the policy against what it offers; this also
    /// warns of flawed schemas
    #[arg(long)]
    connect: bool,
}

impl Args {
    pub(crate) async fn run(self, path: &Path) -> Result<()> {
        let (config, policy, warnings) = load(path)?;
        warnings.iter().for_each(warning);

        let mut servers: BTreeMap<_, _> =
            config.servers.iter().map(|it| (it.name.to_string(), None)).collect();
        let mut faults = 0;
        if self.connect {
            let (personal, common): (Vec<_>, Vec<_>) =
                config.servers.iter().partition(|server| server.is_personal());
            for name in personal.iter().map(|server| &server.name) {
                warning(format!("server {name} is left out: it answers only to a caller's token"));
            }
            let offers = join_all(common.iter().map(|it| survey(&config, it))).await;
            for (server, mut offer) in common.into_iter().zip(offers) {
                if let Ok(offer) = &mut offer {
                    faults += apply_config(&config, server, offer);
                }
                show(server, &offer);
                faults += usize::from(offer.is_err());
                servers.insert(server.name.to_string(), offer.ok());
            }
        }
        // One policy may serve several configs, so only a check against the servers is strict.
        let mut inventory = Inventory { servers, keys: None, roles: None };
        let lints = policy.lint(&inventory);
        if self.connect {
            lints.iter().for_each(|lint| note(lint.to_string()));
            faults += lints.len();
        } else {
            lints.iter().for_each(warning);
        }

        // The store, which is not opened here, may hold the key or the role that a rule names.
        inventory.keys = Some(config.keys.iter().map(|key| key.name.clone()).collect());
        inventory.roles = Some(config.roles().cloned().collect());
        for lint in policy.lint(&inventory).iter().filter(|lint| !lints.contains(lint)) {
            warning(format!("{lint} (in the config; keys in the store are not looked at)"));
        }

        ensure!(faults == 0, "the check found {}", count(faults, "fault"));
        let rules = count(policy.summary().rules.len(), "rule");
        let servers = count(config.servers.len(), "server");
        say(good("ok") + format!(" {}: {servers}, {rules}", path.display()));
        Ok(())
    }
}

/// The config and its policy, if a gateway would start with them, and what is unwise in them.
pub(super) fn load(path: &Path) -> Result<(Config, Policy, Vec<String>)> {
    let config = Config::load(path)?;
    let policy = read_policy(&config.policy)?;
    policy.find_checks(config.checks.keys().map(String::as_str))?;
    config.agents.tls.iter().chain(&config.admin.tls).try_for_each(lockgate_server::check_tls)?;
    let unwise = config.warnings.iter().chain(policy.warnings());
    let mut warnings: Vec<_> = unwise.map(ToString::to_string).collect();
    warnings.extend(
        lockgate_engine::audience_warnings(&config, &policy).iter().map(ToString::to_string),
    );
    Ok((config, policy, warnings))
}

pub(super) async fn survey(config: &Config, server: &Arc<ServerConfig>) -> Result<Offer> {
    let options = lockgate_upstream::Options::new(config, own_executable()?);
    let upstream = Upstream::new(server.clone(), &options, Arc::new(drop))?;
    let tenant = upstream.tenant(&"check".into(), &"check".into());
    let offer = async { offer(server, &upstream.connect(&tenant).await?).await }.await;
    // An API's tools come from its document, so nothing has reached it yet.
    if server.openapi.is_some() {
        upstream.probe().await;
    }
    let outage = upstream.health().last_fault.filter(|_| upstream.is_down());
    upstream.shutdown().await;
    let offer = offer.map_err(|error| anyhow!(error.details()))?;
    outage.map_or(Ok(offer), |fault| Err(anyhow!(fault.message)))
}

async fn offer(server: &ServerConfig, link: &Link) -> Result<Offer, Error> {
    let mut offer = Offer::default();
    for kind in ListKind::ALL {
        let list = link.list(kind).await?;
        for item in list.items.iter().filter_map(|item| item.definition()?.as_object()) {
            let Some(name) = item.read::<String>(kind.key()) else { continue };
            match kind {
                ListKind::Tools => {
                    for flaw in flaws(&item).iter().filter(|_| server.offers(&name)) {
                        warning(format!("tool {}/{name}: {flaw}", server.name));
                    }
                    offer.tools.insert(name, item.read("inputSchema").unwrap_or_default());
                }
                ListKind::Prompts => offer.prompts.push(name),
                ListKind::Resources | ListKind::Templates => offer.resources.push(name),
            }
        }
    }
    Ok(offer)
}

/// Keeps the tools that are offered. Tells where the config does not fit them, and how often.
fn apply_config(config: &Config, server: &ServerConfig, offer: &mut Offer) -> usize {
    let mut faults = server.override_faults(&offer.tools);
    offer.tools.retain(|name, _| server.offers(name));
    let names = offer.tools.keys().cloned().collect();
    faults.extend(config.tool_sets.values().flat_map(|set| set.faults(&server.name, &names)));
    faults.iter().for_each(|fault| note(bad("error: ") + fault.clone()));
    faults.len()
}

/// What is wrong with a tool's schemas. None of it keeps the tool from being listed or called.
fn flaws(tool: &Object) -> Vec<String> {
    let input = InputSchema::new(tool.read("inputSchema").unwrap_or_default(), true);
    let mut flaws = Vec::from_iter(input.flaws().iter().map(|it| format!("in inputSchema, {it}")));
    flaws.extend(Mender::default().mend(ListKind::Tools, &mut tool.clone()));
    flaws
}

fn show(server: &ServerConfig, offer: &Result<Offer>) {
    match offer {
        Ok(Offer { tools, prompts, resources }) => {
            let counts =
                [(tools.len(), "tool"), (prompts.len(), "prompt"), (resources.len(), "resource")];
            let counts = counts.map(|(number, noun)| count(number, noun)).join(", ");
            say(good("ok") + format!(" server {}: ", server.name) + dim(counts));
        }
        Err(error) => note(bad("error: ") + format!("server {}: {error}", server.name)),
    }
}
