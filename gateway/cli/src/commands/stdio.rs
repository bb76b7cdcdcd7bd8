//! `lockgate stdio`

mod bridge;
mod post;
mod session;

use std::path::Path;

use anyhow::Result;
use lockgate_config::ServerName;

use crate::remote::{AgentsUrl, agent_headers};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Offer this server alone, under its own names
    #[arg(long, value_name = "NAME", value_parser = ServerName::new)]
    server: Option<ServerName>,
    #[command(flatten)]
    url: AgentsUrl,
}

impl Args {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let url = self.url.endpoint(config, self.server.as_ref())?;
        bridge::run(&url, agent_headers()?).await
    }
}
