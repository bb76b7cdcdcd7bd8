//! `lockgate audit approval`

use anyhow::Result;
use lockgate_admin::api::audit::{ApprovalEvidence, ApprovalStep, ArgumentsSeen};

use crate::admin::{Context, segment};
use crate::commands::calls::{deciders, target};
use crate::terminal::{self, Line, Row, bold, dim, fields, mark, plain, say, table, time, warning};

const GONE: &str = "  Its text is archived or erased.";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The call's id
    call: String,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let path = format!("/audit/approvals/{}", segment(&self.call));
        let evidence: ApprovalEvidence = context.admin()?.get(&path).await?;
        evidence.archived.iter().for_each(warning);
        context.print(&evidence, show)
    }
}

fn show(evidence: &ApprovalEvidence) {
    let ApprovalEvidence { principal, server, tool, summary, .. } = evidence;
    say(bold(principal) + " called " + bold(target(server, tool)));
    fields([("held by", plain(summary.held_by.join(", ")))].into_iter().chain(deciders(summary)));
    if summary.approved_by.is_empty() {
        say("  No votes have approved it.");
    }
    for (number, version) in (1..).zip(&evidence.versions) {
        heading(format!("Version {number} of the arguments"));
        show_version(version);
    }
    for (version, text) in &evidence.policies {
        heading(format!("Policy {version}"));
        match text {
            Some(text) => terminal::toml(text),
            None => say(GONE),
        }
    }
    for (digest, definition) in &evidence.definitions {
        heading(format!("Tool {:.12}", digest.to_string()));
        match definition {
            Some(definition) => terminal::value("definition", definition),
            None => say(GONE),
        }
    }
}

fn show_version(ArgumentsSeen { arguments, loss, steps, .. }: &ArgumentsSeen) {
    if let Some(loss) = loss {
        say(format!("  In the log they are {loss}."));
    }
    if let Some(arguments) = arguments {
        terminal::value("arguments", arguments);
    }
    table(steps);
}

fn heading(text: String) {
    say("");
    say(bold(text));
}

impl Row for ApprovalStep {
    const HEADINGS: &[&str] = &["INDEX", "TIME", "EVENT", "BY", "POLICY", "TOOL", "DETAIL"];

    fn cells(&self) -> Vec<Line> {
        let detail = [
            self.counted.then(|| "met the quorum".to_owned()),
            self.own.then(|| "its caller".to_owned()),
            self.policy_in_force.as_ref().map(|version| format!("{version} was in force")),
            self.reason.clone(),
        ];
        vec![
            dim(self.index),
            plain(time::exact(self.time)),
            mark(&self.event),
            plain(self.actor.as_deref().unwrap_or_default()),
            dim(self.policy.as_deref().unwrap_or_default()),
            dim(self.definition.map(|it| format!("{:.12}", it.to_string())).unwrap_or_default()),
            plain(detail.into_iter().flatten().collect::<Vec<_>>().join("; ")),
        ]
    }
}
