//! `lockgate calls`

mod own;

use anyhow::Result;
use lockgate_admin::api::calls::{
    Call, CallSummary, Cancellation, Deed, Filter, Settle, UsedGrant,
};
use lockgate_admin::api::own_calls::{self, OwnCall};
use lockgate_audit::Outcome;
use lockgate_core::CallState;
use lockgate_store::Among;
use lockgate_wire::Json;

use super::audit::which::explain;
use crate::admin::{Context, segment, word};
use crate::terminal::{self, Line, Row, bad, bold, dim, fields, mark, plain, say, time};

/// How many characters of a call's arguments a table shows.
const GLIMPSE: usize = 48;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the latest calls
    List {
        #[command(flatten)]
        which: Which,
        /// How many at most
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
    },
    /// List your own agents' calls, with whom they wait for or why they were refused; needs no role
    Mine {
        /// Which: all, waiting or refused
        #[arg(long, value_name = "WHICH", value_parser = word::<Among>)]
        show: Option<Among>,
        /// How many at most
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
    },
    /// Show one call, with what came of it
    Show {
        /// The call's id
        id: String,
    },
    /// Record what came of a call of unknown fate
    Settle {
        /// The call's id
        id: String,
        /// What came of it
        #[arg(long, value_parser = ["completed", "failed", "cancelled"])]
        outcome: String,
        /// How you know, for the log and the model
        #[arg(long)]
        note: String,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Which {
    /// Only those in this state, such as `started` or `unknown`
    #[arg(long, value_parser = word::<CallState>)]
    state: Option<CallState>,
    /// Only those of this principal
    #[arg(long)]
    principal: Option<String>,
    /// Only those of this person, under any of their principals
    #[arg(long, value_name = "ADDRESS")]
    user: Option<String>,
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let admin = context.admin()?;
        match self {
            Self::List { which, limit } => {
                let filter = Filter::from(which);
                let calls = admin.first(limit, "/calls", &filter).await?;
                let is_all = calls.len() < limit;
                context.list::<Call>(calls, "There are no such calls.")?;
                if is_all { explain(&admin, "/calls", &filter).await } else { Ok(()) }
            }
            Self::Mine { show, limit } => {
                let calls = admin.first(limit, "/own-calls", &own_calls::Filter { show }).await?;
                context.list::<OwnCall>(calls, "Your agents have made no such calls.")
            }
            Self::Show { id } => {
                context.print(&admin.get(&format!("/calls/{}", segment(&id))).await?, show)
            }
            Self::Settle { id, outcome, note } => {
                let outcome: Outcome = word(&outcome)?;
                let path = format!("/calls/{}/settle", segment(&id));
                let call: Call = admin.post(&path, &Settle { outcome, note }).await?;
                context.print(&call, |call| say(format!("Settled {} as {outcome}.", call.id)))
            }
        }
    }
}

pub(super) fn show(call: &Call) {
    say(bold(&call.principal) + " called " + bold(target(&call.server, &call.tool)));
    let facts = [
        ("id", plain(&call.id)),
        ("state", state(call)),
        ("settled as", call.settled.map(mark).unwrap_or_default()),
        ("run", plain(&call.run) + dim(format!(" ({})", call.run_id))),
        ("folder", plain(call.cwd.as_deref().unwrap_or_default())),
        ("rules", plain(call.rules.join(", "))),
        ("made", plain(time::exact(call.created))),
        ("updated", plain(time::exact(call.updated))),
        ("task until", plain(call.task_until.map(time::exact).unwrap_or_default())),
        ("progress", plain(call.message.as_deref().unwrap_or_default())),
        ("note", plain(call.note.as_deref().unwrap_or_default())),
    ];
    fields(facts.into_iter().chain(call.summary.iter().flat_map(deciders)));
    let values = [("arguments", &call.arguments), ("result", &call.result), ("error", &call.error)];
    for (heading, value) in values {
        value.iter().for_each(|value| terminal::value(heading, value));
    }
}

pub(super) fn deciders(summary: &CallSummary) -> [(&'static str, Line); 6] {
    let people = |deeds: &[Deed]| {
        plain(deeds.iter().map(|deed| deed.actor.as_str()).collect::<Vec<_>>().join(", "))
    };
    let grant = |UsedGrant { id, call, givers, .. }: &UsedGrant| match call {
        Some(call) => format!("{id}, given by {} with call {call}", givers.join(", ")),
        None => format!("{id}, whose record is archived"),
    };
    let settler = summary.settlement.as_ref().map(|it| it.actor.as_deref().unwrap_or("its server"));
    [
        ("edited by", people(&summary.edited_by)),
        ("approved by", people(&summary.approved_by)),
        ("rejected by", plain(summary.rejected_by.as_deref().unwrap_or_default())),
        ("denied by", plain(summary.denied_by.as_deref().unwrap_or_default())),
        ("by grant", plain(summary.grants.iter().map(grant).collect::<Vec<_>>().join("; "))),
        ("settled by", plain(settler.unwrap_or_default())),
    ]
}

fn state(call: &Call) -> Line {
    let is_untold = call.cancellation == Some(Cancellation::Untold);
    mark(call.state) + bad(if is_untold { ", server not told" } else { "" })
}

/// `SERVER/TOOL`, as a policy writes it. A resource has no name but its argument.
pub(super) fn target(server: &str, tool: &str) -> String {
    if tool.is_empty() { server.to_owned() } else { format!("{server}/{tool}") }
}

/// The beginning of some arguments.
pub(super) fn glimpse(arguments: Option<&Json>) -> Line {
    let text = arguments.map_or("(erased)", Json::text);
    let start: String = text.chars().take(GLIMPSE).collect();
    let rest = if start.len() < text.len() { "…" } else { "" };
    dim(start + rest)
}

impl From<Which> for Filter {
    fn from(Which { state, principal, user }: Which) -> Self {
        Self { state, principal, user, settled: None, run_id: None }
    }
}

impl Row for Call {
    const HEADINGS: &[&str] = &["ID", "STATE", "PRINCIPAL", "RUN", "CALL", "MADE", "ARGUMENTS"];

    fn cells(&self) -> Vec<Line> {
        vec![
            plain(&self.id),
            state(self),
            plain(&self.principal),
            plain(&self.run),
            plain(target(&self.server, &self.tool)),
            plain(time::relative(self.created)),
            glimpse(self.arguments.as_ref()),
        ]
    }
}
