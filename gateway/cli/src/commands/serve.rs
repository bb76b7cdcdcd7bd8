//! `lockgate serve`

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use lockgate_config::Config;
use lockgate_policy::Inventory;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

use crate::allocator;
use crate::gateway::{Gateway, read_policy};
use crate::reload::Reloader;
use crate::signals::Signals;
use crate::terminal::{say, warning};

const LOG_VARIABLE: &str = "LOCKGATE_LOG";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    logging: Logging,
}

#[derive(Debug, clap::Args)]
pub(super) struct Logging {
    /// The form of the log on stderr
    #[arg(long, value_name = "FORMAT", env = "LOCKGATE_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Args {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        self.logging.start()?;
        let config = Config::load(config)?;
        let policy = read_policy(&config.policy)?;
        let servers = config.servers.iter().map(|it| (it.name.to_string(), None)).collect();
        let lints = policy.lint(&Inventory { servers, keys: None, roles: None });
        for unwise in config.warnings.iter().chain(policy.warnings()).chain(&lints) {
            match self.logging.log_format {
                LogFormat::Text => warning(unwise),
                LogFormat::Json => tracing::warn!("{unwise}"),
            }
        }

        let (mut signals, reloader) = (Signals::catch()?, Reloader::new()?);
        let mut gateway = Gateway::start(config, policy).await?;
        gateway.follow_files(reloader);
        allocator::trim();
        tokio::spawn(allocator::keep_trimmed());
        say(format!("agents: {}/mcp", gateway.addresses.agents_url));
        say(format!("admin: {}", gateway.addresses.admin_url));

        signals.received().await;
        let stopped = signals.unless_received(gateway.stop()).await;
        stopped
            .context("a second signal cut the shutdown short; the next start recovers open calls")
    }
}

impl Logging {
    pub(super) fn start(&self) -> Result<()> {
        let filter = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into());
        let filter = filter.with_env_var(LOG_VARIABLE).from_env().with_context(|| {
            format!(
                "{LOG_VARIABLE} is not a filter such as `debug` or `warn,lockgate_engine=debug`"
            )
        })?;
        let colour = anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never;
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
        // Complaining of a closed stderr on stderr would panic.
        let log = log.log_internal_errors(false);
        match self.log_format {
            LogFormat::Text => log.with_ansi(colour).init(),
            LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
        }
        Ok(())
    }
}
