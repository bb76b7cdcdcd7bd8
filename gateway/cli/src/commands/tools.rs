//! `lockgate tools`

pub(super) mod review;

use anyhow::{Result, bail, ensure};
use lockgate_admin::api::Page;
use lockgate_admin::api::tools::{Filter, Flag, Review, Tool, ToolChange};
use lockgate_audit::Digest;
use lockgate_store::PinState;

use crate::admin::{Admin, Context};
use crate::terminal::{Line, Row, bad, bold, dim, good, mark, note, plain, say, time};

/// Stands where a tool's name would.
const INSTRUCTIONS: &str = "@instructions";
const NAME_HELP: &str = "SERVER/TOOL, SERVER/@instructions, or a whole SERVER";
const UNSEEN: &str =
    "no such definition has been seen; look at `lockgate tools list` and `lockgate servers`";

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the definitions that have been seen, and which may be used
    List {
        #[arg(help = NAME_HELP)]
        name: Option<String>,
    },
    /// Show what has changed in the definitions that wait to be accepted
    Diff {
        #[arg(help = NAME_HELP)]
        name: Option<String>,
    },
    /// Accept definitions: they become usable, and their annotations count
    ///
    /// Without --digest it takes, for each tool, the definition that waits, or else the latest. If
    /// several wait, NAME fails and --all accepts all that are on offer.
    ///
    /// A flagged definition needs its digest or its tool's name. One that its server no longer
    /// offers needs its digest. So does a rejected one, unless it is the only one of the tool that
    /// you name.
    Accept {
        #[arg(help = NAME_HELP, required_unless_present = "all")]
        name: Option<String>,
        /// Accept those of every server, even several of one tool, but none that is flagged
        #[arg(long, conflicts_with = "name")]
        all: bool,
        /// Accept only the definition with this digest, as `tools diff` printed it
        #[arg(long)]
        digest: Option<Digest>,
    },
    /// Reject definitions: they are hidden and refused until somebody accepts them again
    Reject {
        #[arg(help = NAME_HELP)]
        name: String,
        /// Reject every definition that has been seen under that name
        #[arg(long, conflicts_with = "digest")]
        all: bool,
        /// Reject only the definition whose digest begins so, as `tools list` printed it
        #[arg(long)]
        digest: Option<String>,
    },
    /// Undo an acceptance: the definition goes back to the state that it had before
    Undo {
        #[arg(help = NAME_HELP)]
        name: String,
        /// Only the definition whose digest begins so, as `tools list` printed it
        #[arg(long)]
        digest: Option<String>,
    },
    /// Take note of the definitions that their servers no longer offer
    ///
    /// They then leave `tools diff` and the console.
    Dismiss {
        #[arg(help = NAME_HELP)]
        name: Option<String>,
    },
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let admin = context.admin()?;
        match self {
            Self::List { name } => {
                let none =
                    "No tool has been seen; `lockgate servers` shows how the servers are doing.";
                context.list::<Tool>(admin.all("/tools", &filter(name)).await?, none)
            }
            Self::Diff { name } => {
                let changes = Page::from_iter(admin.all("/tools/diff", &filter(name)).await?);
                context.print(&changes, |page| match page.items.as_slice() {
                    [] => say("No definition waits to be accepted."),
                    changes => changes.iter().for_each(show),
                })
            }
            Self::Accept { name, digest, all } => {
                let accepted = accept(&admin, &filter(name), digest, all).await?;
                context.list(accepted, "There is nothing new to accept.")
            }
            Self::Reject { name, digest, all } => {
                let rejected = reject(&admin, &name, &digest.unwrap_or_default(), all).await?;
                context.list(rejected, "That has been rejected already.")
            }
            Self::Undo { name, digest } => {
                let undone = undo(&admin, &name, &digest.unwrap_or_default()).await?;
                context.list(undone, "No such definition is accepted.")
            }
            Self::Dismiss { name } => {
                let tools: Vec<Tool> = admin.all("/tools", &filter(name)).await?;
                let gone = tools.iter().filter(|it| it.withdrawn.is_some() && !it.dismissed);
                let dismissed = review(&admin, "/tools/dismiss", gone.collect()).await?;
                context.list(dismissed, "There is nothing to dismiss.")
            }
        }
    }
}

async fn accept(
    admin: &Admin,
    filter: &Filter,
    only: Option<Digest>,
    all: bool,
) -> Result<Vec<Tool>> {
    let mut tools: Vec<Tool> = admin.all("/tools", filter).await?;
    tools.retain(|tool| only.is_none_or(|digest| digest == tool.digest));
    tools.retain(|tool| only.is_some() || !tool.dismissed);
    ensure!(!tools.is_empty(), UNSEEN);
    let is_named = only.is_some() || filter.tool.is_some();
    // What a server has taken back would be usable unseen if it came again.
    let is_meant = |tool: &&Tool| only.is_some() || tool.withdrawn.is_none();
    let mut chosen = Vec::new();
    for definitions in tools.chunk_by(|a, b| (&a.server, &a.tool) == (&b.server, &b.tool)) {
        match definitions {
            // A rejection is undone only where there is no doubt that it is meant.
            [one] if is_named && one.state == PinState::Rejected => chosen.push(one),
            _ => chosen.extend(choose(definitions, all)?),
        }
    }
    chosen.retain(is_meant);
    ensure!(
        !is_named || !chosen.is_empty() || tools.iter().all(|it| it.state != PinState::Rejected),
        "to accept a rejected definition again, give its --digest from `lockgate tools list --json`"
    );
    for Tool { server, tool, digest, flags, .. } in chosen.iter().filter(|it| !it.flags.is_empty())
    {
        let fate = if is_named { " is flagged" } else { " is flagged, so it is left as it is" };
        note(bold(name(server, tool)) + fate);
        flags.iter().flat_map(account).for_each(note);
        if !is_named {
            note(how_to_accept(server, *digest));
        }
    }
    // Nobody has said that they mean this one.
    chosen.retain(|tool| is_named || tool.flags.is_empty());
    review(admin, "/tools/accept", chosen).await
}

/// The start of a digest is enough here: a server gains nothing by making two that begin alike.
async fn reject(admin: &Admin, name: &str, digest: &str, all: bool) -> Result<Vec<Tool>> {
    let mut tools: Vec<Tool> = admin.all("/tools", &filter(Some(name.to_owned()))).await?;
    tools.retain(|tool| tool.digest.to_string().starts_with(digest));
    ensure!(!tools.is_empty(), UNSEEN);
    tools.retain(|tool| tool.state != PinState::Rejected);
    ensure!(
        all || tools.len() <= 1,
        "{name} has {} definitions; look at `lockgate tools list {name}`, and choose with --digest, \
         or give --all",
        tools.len()
    );
    review(admin, "/tools/reject", tools.iter().collect()).await
}

async fn undo(admin: &Admin, name: &str, digest: &str) -> Result<Vec<Tool>> {
    let mut tools: Vec<Tool> = admin.all("/tools", &filter(Some(name.to_owned()))).await?;
    tools.retain(|it| it.state == PinState::Accepted && it.digest.to_string().starts_with(digest));
    ensure!(
        tools.len() <= 1,
        "{name} has {} accepted definitions; look at `lockgate tools list {name}`, and choose with \
         --digest",
        tools.len()
    );
    review(admin, "/tools/undo", tools.iter().collect()).await
}

async fn review(admin: &Admin, route: &str, chosen: Vec<&Tool>) -> Result<Vec<Tool>> {
    let mut reviewed = Vec::new();
    for Tool { server, tool, digest, .. } in chosen.into_iter().cloned() {
        reviewed.push(admin.post(route, &Review { server, tool, digest }).await?);
    }
    Ok(reviewed)
}

/// Of one tool's definitions, oldest first: what waits, or else the latest.
fn choose(definitions: &[Tool], several: bool) -> Result<Vec<&Tool>> {
    let waiting: Vec<_> = definitions.iter().filter(|it| it.state == PinState::Pending).collect();
    match waiting.as_slice() {
        [] => {
            let latest = definitions.iter().rfind(|it| it.state.is_usable());
            Ok(latest.filter(|it| it.state == PinState::Pinned).into_iter().collect())
        }
        // One of them may have come since the person looked.
        [first, _, ..] if !several => bail!(
            "{} has {} definitions waiting; look at `lockgate tools diff`, and choose with --digest",
            name(&first.server, &first.tool),
            waiting.len()
        ),
        _ => Ok(waiting),
    }
}

fn filter(name: Option<String>) -> Filter {
    match name.as_deref().and_then(|name| name.split_once('/')) {
        Some((server, tool)) => {
            let tool = if tool == INSTRUCTIONS { "" } else { tool };
            Filter { server: Some(server.to_owned()), tool: Some(tool.to_owned()), refresh: None }
        }
        None => Filter { server: name, ..Filter::default() },
    }
}

fn show(change: &ToolChange) {
    let what = match (change.withdrawn, change.offered) {
        (None, _) if change.previous.is_some() => " has changed",
        (None, _) => " is new",
        (Some(_), None) => " was offered like this, and has been removed",
        (Some(_), Some(_)) => " was offered like this, and no longer is",
    };
    say(bold(name(&change.server, &change.tool)) + what);
    change.flags.iter().flat_map(account).for_each(say);
    for line in change.diff.lines() {
        say(match line.chars().next() {
            Some('+') => good(line),
            Some('-') => bad(line),
            _ => dim(line),
        });
    }
    say(match change.withdrawn {
        None => how_to_accept(&change.server, change.digest),
        Some(_) => format!("To take note of that: lockgate tools dismiss {}", change.server),
    });
    say("");
}

pub(super) fn account(Flag { why, excerpt, spells }: &Flag) -> Vec<Line> {
    let mut lines = vec![bad(format!("Flagged, since {why}: ")) + excerpt.as_str()];
    lines.extend(spells.iter().map(|spelt| bad("They spell: ") + spelt.as_str()));
    lines
}

/// A server chooses its tools' names, so none goes into a command that is there to be pasted.
pub(super) fn how_to_accept(server: &str, digest: Digest) -> String {
    format!("To accept exactly this: lockgate tools accept {server} --digest {digest}")
}

pub(super) fn name(server: &str, tool: &str) -> String {
    format!("{server}/{}", if tool.is_empty() { INSTRUCTIONS } else { tool })
}

impl Row for Tool {
    const HEADINGS: &[&str] = &["TOOL", "STATE", "FIRST SEEN", "DIGEST"];

    fn cells(&self) -> Vec<Line> {
        vec![
            plain(name(&self.server, &self.tool)),
            mark(self.state.to_string())
                + bad(if self.flags.is_empty() { "" } else { ", flagged" })
                + dim(if self.withdrawn.is_some() { ", no longer offered" } else { "" }),
            plain(time::relative(self.seen)),
            dim(format!("{:.12}", self.digest.to_string())),
        ]
    }
}
