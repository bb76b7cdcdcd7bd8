//! `lockgate servers`

mod add;

use std::path::Path;

use anyhow::Result;
use lockgate_admin::api::servers::Server;
use lockgate_config::ServerName;
use lockgate_upstream::State;

use crate::admin::{NOTHING, Options};
use crate::terminal::{Line, Row, bad, dim, mark, plain, say, time, warning};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Add a server to the config, from a URL, a command or a server.json
    ///
    /// It works on the files and the store, with or without a running gateway.
    Add(Box<add::Args>),
    /// End a server's sessions and processes, so that its next use begins afresh
    ///
    /// This holds at every replica. Running calls get five seconds.
    Restart {
        /// The server's name
        #[arg(value_parser = |name: &str| ServerName::new(name).map_err(|it| it.to_string()))]
        name: ServerName,
    },
}

impl Args {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let context = self.options.with(config);
        match self.command {
            None => {
                let servers: Vec<Server> = context.admin()?.all("/servers", NOTHING).await?;
                for Server { name, warnings, .. } in &servers {
                    warnings.iter().for_each(|it| warning(format!("server {name}: {it}")));
                }
                context.list(servers, "The config has no servers.")
            }
            Some(Command::Add(args)) => args.run(&context).await,
            Some(Command::Restart { name }) => {
                let path = format!("/servers/{name}/restart");
                let server = context.admin()?.post(&path, NOTHING).await?;
                context.print(&server, |Server { name, .. }| say(format!("Restarted {name}.")))
            }
        }
    }
}

impl Row for Server {
    const HEADINGS: &[&str] = &["NAME", "STATE", "SINCE", "REVISION", "SESSIONS", "LAST ERROR"];

    fn cells(&self) -> Vec<Line> {
        let state = match self.state {
            State::Unknown => dim("not yet used"),
            State::Up => mark("up"),
            State::Down => mark("down"),
        };
        let error = self.last_error.as_ref().zip(self.last_error_time);
        let error = error.map(|(error, at)| format!("{error} ({})", time::relative(at)));
        vec![
            plain(&self.name),
            state + bad(if self.stops.is_empty() { "" } else { ", stopped" }),
            plain(self.since.map(time::relative).unwrap_or_default()),
            self.revision.map(plain).unwrap_or_default(),
            plain(self.sessions),
            plain(error.unwrap_or_default()),
        ]
    }
}
