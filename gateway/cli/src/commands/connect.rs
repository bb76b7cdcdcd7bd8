//! `lockgate connect`

mod hook_key;
mod journal;
mod write;

use std::path::Path;

use anyhow::{Context, Result};
use lockgate_config::ServerName;
use lockgate_config::connect::{
    Client, HOOK_FOLDER, HOOK_KEY, KEY_VARIABLE, Options, hook_snippet, managed_snippet, snippet,
};

use crate::block_on;
use crate::gateway::own_executable;
use crate::remote::AgentsUrl;
use crate::terminal::{note, paragraph, warning};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[arg(help = format!("One of {}", Client::ALL.map(Client::name).join(", ")))]
    client: Client,
    /// Connect it to this tool set, or to this server alone under the server's own names
    #[arg(long, visible_alias = "toolset", value_name = "NAME", value_parser = ServerName::new)]
    server: Option<ServerName>,
    /// Print the hook that reports requests and guards the client's own tools, and make its key
    #[arg(long, conflicts_with = "server")]
    hook: bool,
    /// Print the settings that hold the client to the gateway and its hook, across a fleet
    #[arg(long, conflicts_with_all = ["server", "hook"])]
    managed: bool,
    /// Edit the client's files: add the gateway with a key, and take out the servers that it offers
    #[arg(long, conflicts_with_all = ["hook", "managed"])]
    write: bool,
    /// Take back all that --write has changed for this client, and revoke its key
    #[arg(long, conflicts_with_all = ["server", "hook", "managed", "write"])]
    undo: bool,
    #[command(flatten)]
    url: AgentsUrl,
}

impl Args {
    /// The snippet stands alone on stdout, so that it can be sent to a file.
    pub(crate) fn run(self, config: &Path) -> Result<()> {
        if self.undo {
            return block_on(write::undo(self.client));
        }
        let url = self.url.endpoint(config, self.server.as_ref())?;
        let (client, options) = (self.client, Options { url, program: own_executable()? });
        if self.write {
            return block_on(write::connect(client, &options, config));
        }
        if self.managed {
            return print_managed(client, &options);
        }
        let hook = hook_snippet(client, &options);
        let offers_hook = hook.is_some() && !self.hook;
        let snippet = if self.hook {
            hook.with_context(|| format!("{client} has no hook that Lockgate can answer"))?
        } else {
            snippet(client, &options)
        };
        note(format!(
            "Put this in {}. The client needs an agent's key as {KEY_VARIABLE}.",
            snippet.place
        ));
        if offers_hook {
            note(format!("For its shell and file edits, see `lockgate connect {client} --hook`."));
        }
        if self.hook {
            block_on(async {
                hook_key::provide(config).await;
                Ok(())
            })?;
        }
        paragraph(snippet.text);
        Ok(())
    }
}

fn print_managed(client: Client, options: &Options) -> Result<()> {
    let snippet = managed_snippet(client, options).with_context(|| {
        format!("there are managed settings for claude-code and codex, not {client}")
    })?;
    let Options { url, program } = options;
    note(format!("Put this in {}, on every machine.", snippet.place));
    note(format!("Each needs this program at {}, where only root can write.", program.display()));
    note(format!("Each person needs a key with the role `harness` in ~/{HOOK_FOLDER}/{HOOK_KEY},"));
    note(format!("and signs in with their client and with `lockgate login --url {url}`."));
    if client != Client::Codex && !url.starts_with("https:") {
        warning(
            "Claude Code takes only an https:// server from an admin, so people must add this one",
        );
    }
    paragraph(snippet.text);
    Ok(())
}
