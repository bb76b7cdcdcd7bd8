//! `lockgate doctor`

mod clients;
mod gateway;
mod report;

use std::path::Path;

use anyhow::{Result, ensure};

use self::report::Report;
use crate::remote::AgentsUrl;
use crate::terminal::{self, count};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    url: AgentsUrl,
}

impl Args {
    pub(crate) async fn run(self, path: &Path) -> Result<()> {
        let mut report = Report::new(self.json);
        let listener = self.url.listener(path);
        // A laptop has only the address of its company's gateway.
        let is_elsewhere = !path.exists() && listener.is_ok();
        let config = if is_elsewhere { None } else { gateway::config(path, &mut report) };
        if let Some(config) = &config {
            gateway::store(config, &mut report).await;
            gateway::sandbox(config, &mut report);
            gateway::servers(config, &mut report).await;
        }
        match &listener {
            Ok(listener) => gateway::listener(listener, &mut report).await,
            Err(cause) if config.is_some() => report.fault("gateway", cause, "Give --url."),
            Err(_) => {}
        }
        clients::all(path, listener.ok().as_deref(), &mut report).await?;

        if self.json {
            terminal::json(&report)?;
        }
        ensure!(report.faults() == 0, "the doctor found {}", count(report.faults(), "fault"));
        Ok(())
    }
}
