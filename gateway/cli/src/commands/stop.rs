//! `lockgate stop` and `lockgate resume`

use std::path::Path;

use anyhow::Result;
use lockgate_admin::api::Page;
use lockgate_admin::api::stops::{self, NewStop};
use lockgate_core::StopTarget;

use crate::admin::{Context, NOTHING, Options, segment};
use crate::terminal::{Line, Row, bad, note, plain, time};

#[derive(Debug, clap::Args)]
pub(crate) struct Stop {
    #[command(flatten)]
    whose: Whose,
    /// Why, for the log
    #[arg(long, requires = "Whose")]
    reason: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Resume {
    #[command(flatten)]
    whose: Whose,
    /// Everybody's calls, after the store has gone back in time
    #[arg(long, conflicts_with = "Whose")]
    store: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Debug, clap::Args)]
#[group(multiple = false)]
struct Whose {
    /// Everybody's calls
    #[arg(long)]
    all: bool,
    /// The calls of this principal, as `ci` or `key:ci`
    #[arg(long)]
    principal: Option<String>,
    /// The calls to this server
    #[arg(long)]
    server: Option<String>,
}

impl Stop {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let context = self.options.with(config);
        let Some(target) = self.whose.target() else { return only_list(&context).await };
        let stop = NewStop { target, reason: self.reason };
        list(&context, context.admin()?.post("/stops", &stop).await?)
    }
}

impl Resume {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let context = self.options.with(config);
        let target = self.whose.target().or(self.store.then_some(StopTarget::Store));
        let Some(target) = target else { return only_list(&context).await };
        if self.store {
            tell_losses(&context.admin()?.get("/stops").await?);
        }
        let path = format!("/stops/{}/lift", segment(&target.to_string()));
        list(&context, context.admin()?.post(&path, NOTHING).await?)
    }
}

impl Whose {
    fn target(self) -> Option<StopTarget> {
        let one = self.principal.map(StopTarget::Principal).or(self.server.map(StopTarget::Server));
        one.or(self.all.then_some(StopTarget::All))
    }
}

async fn only_list(context: &Context) -> Result<()> {
    list(context, context.admin()?.get("/stops").await?)?;
    note("This changed nothing. To do so, add --all, --principal NAME or --server NAME.");
    Ok(())
}

fn list(context: &Context, stops: Page<stops::Stop>) -> Result<()> {
    tell_losses(&stops);
    context.list(stops.items, "Nothing is stopped.")
}

fn tell_losses(stops: &Page<stops::Stop>) {
    stops.items.iter().filter_map(|stop| stop.lost.as_deref()).for_each(note);
}

/// Who has set each of these stops, and why.
pub(super) fn reasons(stops: &[stops::Stop]) -> Line {
    let each = stops.iter().map(|stop| {
        let reason = stop.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        format!("{}, by {}{reason}", target(stop), stop.actor)
    });
    plain(each.collect::<Vec<_>>().join("; "))
}

fn target(stop: &stops::Stop) -> String {
    match &stop.run {
        Some(run) => format!("{} ({} of {})", stop.target, run.name, run.principal),
        None => stop.target.to_string(),
    }
}

impl Row for stops::Stop {
    const HEADINGS: &[&str] = &["STOPPED", "BY", "SINCE", "REASON"];

    fn cells(&self) -> Vec<Line> {
        vec![
            bad(target(self)),
            plain(&self.actor),
            plain(time::exact(self.time)),
            plain(self.reason.as_deref().unwrap_or_default()),
        ]
    }
}
