//! `lockgate init`

mod draft;
mod keys;
mod servers;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use lockgate_admin::sign_in_link;
use lockgate_config::connect::{Client, KEY_VARIABLE, Places};
use lockgate_config::{Addresses, ImportContext, Source, says_anything, starter};
use lockgate_system::private_file;

use self::draft::Draft;
pub(super) use self::keys::FirstKeys;
use crate::clients;
use crate::questions::{Questions, stated};
use crate::remote::ADMIN_KEY_VARIABLE;
use crate::signals::Signals;
use crate::terminal::{bold, dim, fields, plain, say, warning};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A client's own file of MCP servers or permissions to carry over; may be repeated
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// Look for such files in this folder and the home folder [default in a terminal, without --from]
    #[arg(long)]
    find: bool,
    /// Do not look for any
    #[arg(long, conflicts_with = "find")]
    no_find: bool,
    /// Accept the servers' tools, except those that are flagged
    #[arg(long)]
    accept: bool,
    /// Accept none
    #[arg(long, conflicts_with = "accept")]
    no_accept: bool,
    /// Start or reach no server [default with neither a terminal, --find nor --accept]
    #[arg(long, conflicts_with = "accept")]
    no_connect: bool,
    /// Where servers cannot be confined, run them unconfined
    #[arg(long)]
    unconfined: bool,
    /// Add rules for the shell and the file tools of Claude Code and Codex
    #[arg(long)]
    coding_agent: bool,
}

impl Args {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let mut signals = Signals::catch()?;
        let done = signals.unless_received(self.set_up(config)).await;
        done.context("interrupted, so nothing was changed")?
    }

    async fn set_up(&self, config: &Path) -> Result<()> {
        let beside = |name| config.with_file_name(name);
        // Many a project has a `data` of its own.
        let is_taken = beside("data").exists() && !beside("data/secret").exists();
        let data_dir = if is_taken { "lockgate-data" } else { "data" };
        let [policy, data] = ["policy.toml", data_dir].map(beside);
        if let Some(path) = [config, &policy, &data].iter().find(|it| it.symlink_metadata().is_ok())
        {
            bail!(
                "{} exists, and init never overwrites; use another folder, as with --config \
                 gateway/lockgate.toml. To start anew, first give each client its servers back \
                 with `lockgate connect CLIENT --undo`",
                path.display()
            );
        }
        let ask = Questions::new(false);
        let context = ImportContext::of_process(config)?;
        let finds = self.find || (ask.can_be_asked() && self.from.is_empty() && !self.no_find);
        let imports = self.imports(finds, &context)?;
        let mut starter = starter(&imports, &context)?;
        starter.set_data_dir(data_dir);
        if self.coding_agent {
            starter.add_coding_agent();
        }
        starter.notes.iter().for_each(|note| say(format!("  - {note}")));
        servers::settle_confinement(&mut starter, &ask, self.unconfined.then_some(true)).await?;

        let mut draft = Draft::default();
        draft.create(config, &starter.config, private_file())?;
        draft.create(&policy, &starter.policy, File::options())?;
        draft.will_make(&data);
        let keys = FirstKeys::issue(&data).await?;
        // The folder is often in a project, and `git add .` must not publish the secret.
        draft.create(&data.join(".gitignore"), "*\n", File::options())?;
        let connects = !self.no_connect && (ask.can_be_asked() || self.find || self.accept);
        if connects && !starter.servers.is_empty() {
            let accepts = stated(self.accept, self.no_accept);
            servers::try_out(&mut starter, config, &ask, accepts).await?;
        }
        draft.keep();

        say(format!("Wrote {} and {}.", config.display(), policy.display()));
        if !imports.is_empty() && clients::is_in_a_repository(config) {
            hide_from_git(config);
        }
        hand_over(config, &keys);
        self.advise(config, &context, !starter.servers.is_empty());
        Ok(())
    }

    fn imports(&self, finds: bool, context: &ImportContext) -> Result<Vec<Source>> {
        let mut imports = Vec::new();
        for path in &self.from {
            imports.push(Source::read(path)?);
        }
        if finds {
            // One that cannot be read may forbid something, so it is never passed over.
            for path in Places::of_process()?.all() {
                let source = clients::read(&path)?;
                if says_anything(&source, context)? {
                    imports.push(source);
                }
            }
            if imports.is_empty() {
                say("No client has a server in this folder or the home folder.");
            }
        }
        Ok(imports)
    }

    fn advise(&self, config: &Path, context: &ImportContext, has_servers: bool) {
        let client = clients::with_servers(context).unwrap_or(Client::ClaudeCode);
        let connect = format!("lockgate connect {client} --write");
        let steps = [
            ("lockgate servers add", if has_servers { "" } else { "give it a server" }),
            ("lockgate serve", "run the gateway"),
            (&connect, "point that client at it; --help lists the others"),
            ("lockgate doctor", "check it all, if something does not work"),
        ];
        say("");
        say(bold("Next"));
        fields(steps.map(|(command, job)| (command, plain(job))));
        if config != Path::new("lockgate.toml") {
            say(dim(format!("  Give each --config {}", config.display())));
        }
        if !self.coding_agent {
            say(dim(
                "  For a coding agent's shell and files too, use `lockgate init --coding-agent` in a new folder.",
            ));
        }
    }
}

/// An imported secret may come from a file that git never saw.
fn hide_from_git(config: &Path) {
    let (file, name) =
        (config.with_file_name(".gitignore"), config.file_name().unwrap_or_default());
    let opened = File::options().append(true).create(true).open(&file);
    match opened.and_then(|mut file| writeln!(file, "\n/{}", name.display())) {
        Ok(()) => say(format!("The config may hold secrets, so it is now in {}.", file.display())),
        Err(cause) => {
            warning(format!("keep the config out of git: cannot write {}: {cause}", file.display()))
        }
    }
}

fn hand_over(config: &Path, keys: &FirstKeys) {
    if let Ok(Addresses { admin_url, .. }) = Addresses::load(config) {
        say("");
        say(bold("Approve calls in the console")
            + ", once the gateway runs. This link signs in once, within a day.");
        say(format!("  {}", sign_in_link(&admin_url, &keys.link)));
    }
    say("");
    say(bold("Keys for scripts")
        + ", shown only now. The second approves, so keep it from every agent.");
    say(format!("  export {KEY_VARIABLE}={}", keys.agent.secret));
    say(format!("  export {ADMIN_KEY_VARIABLE}={}", keys.person.secret));
}
