//! `lockgate audit access`

use anyhow::{Context as _, Result};
use lockgate_admin::api::audit::Moment;
use lockgate_admin::api::audit::access::{
    AccessQuestion, PastPrincipal, PossibleApprover, PossibleCaller, ToolAccess,
};

use crate::admin::Context;
use crate::terminal::{Line, Row, bold, note, plain, say, table, time};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The tool, by its server's own name for it
    #[arg(value_name = "SERVER/TOOL")]
    target: String,
    /// At this time: 24h, 2026-12-01 (in UTC) or RFC 3339 [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<Moment>,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let (server, tool) =
            self.target.split_once('/').context("write the tool as SERVER/TOOL")?;
        let question = AccessQuestion { server: server.into(), tool: tool.into(), at: self.at };
        let path = format!("/audit/access?{}", serde_urlencoded::to_string(question)?);
        context.print(&context.admin()?.get(&path).await?, show)
    }
}

fn show(ToolAccess { at, policy, uncertain, callers, approvals, notes }: &ToolAccess) {
    let at = time::exact(*at);
    match policy {
        None => say(format!("The log cannot tell who had access at {at}.")),
        Some(_) if callers.is_empty() && *uncertain => {
            say(format!("Nobody is known to have been able to call it at {at}."));
        }
        Some(_) if callers.is_empty() => say(format!("Nobody could have called it at {at}.")),
        Some(version) => {
            say(bold(format!("Could have called it at {at}, under the policy {version}:")));
            table(callers);
        }
    }
    for approvers in approvals {
        let named = approvers.named.join(", ");
        say("");
        say(bold(format!(
            "Could have approved under `{}`, which took {} of {named}:",
            approvers.rule, approvers.quorum
        )));
        match approvers.people.as_slice() {
            [] => say("Nobody who is known to the log."),
            people => table(people),
        }
    }
    notes.iter().for_each(|it| note(format!("Note: {it}.")));
}

fn cells(who: &PastPrincipal) -> Vec<Line> {
    let absent = if who.user_unknown { "(unknown)" } else { "" };
    vec![
        plain(&who.principal),
        plain(who.user.as_deref().unwrap_or(absent)),
        plain(who.roles.join(", ")),
        plain(&who.source),
    ]
}

impl Row for PossibleCaller {
    const HEADINGS: &[&str] = &["PRINCIPAL", "USER", "ROLES", "FROM", "EFFECT", "RULES"];

    fn cells(&self) -> Vec<Line> {
        let effects: Vec<_> = self.effects.iter().map(|effect| effect.as_str()).collect();
        let stopped = if self.stopped { ", but stopped" } else { "" };
        let mut cells = cells(&self.who);
        cells.extend([plain(effects.join(" or ") + stopped), plain(self.rules.join(", "))]);
        cells
    }
}

impl Row for PossibleApprover {
    const HEADINGS: &[&str] = &["PRINCIPAL", "USER", "ROLES", "FROM", "CALLS"];

    fn cells(&self) -> Vec<Line> {
        let mut cells = cells(&self.who);
        cells.push(plain(&self.calls));
        cells
    }
}
