//! The filters that `audit list` and `audit export` share.

use anyhow::Result;
use lockgate_admin::api::audit::{Filter, Found};
use lockgate_audit::Outcome;
use serde::Serialize;
use serde::de::IgnoredAny;

use super::Period;
use crate::admin::{Admin, word};
use crate::terminal::warning;

#[derive(Debug, clap::Args)]
pub(super) struct Which {
    #[command(flatten)]
    period: Period,
    /// About this call
    #[arg(long, value_name = "ID")]
    call: Option<String>,
    /// About or by this principal, as `ci` or `key:ci`
    #[arg(long)]
    principal: Option<String>,
    /// About or by this person, under any of their principals
    #[arg(long, value_name = "ADDRESS")]
    user: Option<String>,
    /// About runs of this name
    #[arg(long)]
    run: Option<String>,
    /// About this server
    #[arg(long)]
    server: Option<String>,
    /// About this tool, by its name at its server or as SERVER/TOOL
    #[arg(long)]
    tool: Option<String>,
    /// Decided by this rule
    #[arg(long)]
    rule: Option<String>,
    /// Of this event, such as `call.denied`
    #[arg(long)]
    event: Option<String>,
    /// With this outcome, such as `failed`
    #[arg(long, value_parser = word::<Outcome>)]
    outcome: Option<Outcome>,
}

/// Warns of whatever may have kept a search from finding all that was looked for.
pub(crate) async fn explain(admin: &Admin, path: &str, filter: &impl Serialize) -> Result<()> {
    let query = serde_urlencoded::to_string(filter)?;
    let found: Found<IgnoredAny> = admin.get(&format!("{path}?limit=1&{query}")).await?;
    found.notes.iter().for_each(warning);
    Ok(())
}

impl From<Which> for Filter {
    fn from(which: Which) -> Self {
        let Which { period, call, principal, user, run, server, tool, rule, event, outcome } =
            which;
        let Period { from, to } = period;
        Self {
            from,
            to,
            call,
            principal,
            user,
            run,
            server,
            tool,
            rule,
            event,
            outcome,
            text: None,
            after: None,
        }
    }
}
