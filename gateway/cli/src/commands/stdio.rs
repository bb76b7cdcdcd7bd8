//! `lockgate stdio`

mod bridge;
mod post;
mod session;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use lockgate_config::ServerName;
use lockgate_net::HttpClient;
use lockgate_upstream::http::Endpoint;

use crate::remote::{AgentsUrl, agent_headers, sign_in_for};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Offer this tool set, or this server alone under its own names
    #[arg(long, visible_alias = "toolset", value_name = "NAME", value_parser = ServerName::new)]
    server: Option<ServerName>,
    #[command(flatten)]
    url: AgentsUrl,
}

impl Args {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let url = self.url.endpoint(config, self.server.as_ref())?;
        let headers = agent_headers()?;
        let sign_in = sign_in_for(&self.url.listener(config)?, &headers);
        let mut endpoint =
            Endpoint::new(HttpClient::new(None)?, &url.parse()?, headers, bridge::MESSAGE_SIZE)?;
        if let Some(sign_in) = sign_in {
            endpoint = endpoint.with_tokens(Arc::new(sign_in));
        }
        bridge::run(endpoint).await
    }
}
