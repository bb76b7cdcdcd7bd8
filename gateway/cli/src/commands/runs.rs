//! `lockgate runs`

use anyhow::{Result, bail};
use lockgate_admin::Problem;
use lockgate_admin::api::runs::{Filter, Label, Run};
use lockgate_admin::api::{Page, Reason, calls, principal_id};
use lockgate_store::{RunOrder, RunState};

use super::stop;
use crate::admin::{Admin, Context, NOTHING, word};
use crate::terminal::{Line, Row, bold, fields, mark, plain, say, table, time};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the runs, the newest first
    List {
        /// Only those of this principal
        #[arg(long)]
        principal: Option<String>,
        /// Only those that are live, stopped or ended
        #[arg(long, value_parser = word::<RunState>)]
        state: Option<RunState>,
        /// Only those with this label
        #[arg(long)]
        label: Option<String>,
        /// Which come first: newest, used, or denials, which leaves out those that have none
        #[arg(long, value_name = "ORDER", value_parser = word::<RunOrder>)]
        sort: Option<RunOrder>,
    },
    /// Show one run, with its labels and its calls
    Show(Which),
    /// Refuse a run's calls, from the next one on
    Stop {
        #[command(flatten)]
        which: Which,
        /// Why, for the log
        #[arg(long)]
        reason: Option<String>,
    },
    /// Let a stopped run go on
    Resume(Which),
    /// End a run, so that its name begins afresh, with no labels
    End(Which),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Which {
    /// The run's id, or else its name
    run: String,
    /// Whose run it is, where several have that name
    #[arg(long)]
    principal: Option<String>,
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let admin = context.admin()?;
        let (run, done): (Run, _) = match self {
            Self::List { principal, state, label, sort } => {
                let filter = Filter { principal, name: None, state, label, sort };
                let runs = admin.all("/runs", &filter).await?;
                return context.list::<Run>(runs, "There are no such runs.");
            }
            Self::Show(which) => {
                let run = which.find(&admin).await?;
                let filter = calls::Filter { run_id: Some(run.id), ..calls::Filter::default() };
                let calls = Page::from_iter(admin.all("/calls", &filter).await?);
                return context.print(&Run { calls: Some(calls), ..run }, show);
            }
            Self::Stop { which, reason } => (
                admin.post(&which.path(&admin, "stop").await?, &Reason { reason }).await?,
                "Stopped",
            ),
            Self::Resume(which) => {
                (admin.post(&which.path(&admin, "resume").await?, NOTHING).await?, "Resumed")
            }
            Self::End(which) => {
                (admin.post(&which.path(&admin, "end").await?, NOTHING).await?, "Ended")
            }
        };
        context.print(&run, |run| say(format!("{done} {}.", title(run))))
    }
}

impl Which {
    async fn path(&self, admin: &Admin, action: &str) -> Result<String> {
        Ok(format!("/runs/{}/{action}", self.find(admin).await?.id))
    }

    /// Agents choose names, so an id comes first: no name can stand in for another's run.
    async fn find(&self, admin: &Admin) -> Result<Run> {
        if let Some(run) = self.by_id(admin).await? {
            return Ok(run);
        }
        let filter = Filter {
            principal: self.principal.clone(),
            name: Some(self.run.clone()),
            ..Filter::default()
        };
        let mut runs: Vec<Run> = admin.all("/runs", &filter).await?;
        if runs.iter().any(|run| run.ended.is_none()) {
            runs.retain(|run| run.ended.is_none());
        }
        let mut owners: Vec<_> = runs.iter().map(|run| run.principal.clone()).collect();
        owners.sort();
        owners.dedup();
        match runs.into_iter().next() {
            Some(newest) if owners.len() == 1 => Ok(newest),
            Some(_) => {
                bail!(
                    "{} each have a run `{}`; choose with --principal",
                    owners.join(", "),
                    self.run
                )
            }
            None => bail!("there is no run `{}`; `lockgate runs list` shows them", self.run),
        }
    }

    async fn by_id(&self, admin: &Admin) -> Result<Option<Run>> {
        let Ok(id) = self.run.parse::<i64>() else { return Ok(None) };
        let owner = self.principal.as_deref().map(principal_id);
        match admin.get::<Run>(&format!("/runs/{id}?limit=1")).await {
            Ok(run) => Ok(owner.is_none_or(|owner| owner == run.principal).then_some(run)),
            Err(error) if error.downcast_ref().is_some_and(|it: &Problem| it.status == 404) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

fn show(run: &Run) {
    say(bold(title(run)));
    let origins = |labels: &[Label]| {
        let each = labels.iter().map(|label| format!("{} (from {})", label.name, label.call));
        plain(each.collect::<Vec<_>>().join(", "))
    };
    fields([
        ("state", state(run)),
        ("stopped", stop::reasons(&run.stops)),
        ("denied calls", plain(run.denied)),
        ("began", plain(time::exact(run.created))),
        ("last call", plain(time::exact(run.last_call))),
        ("ended", plain(run.ended.map(time::exact).unwrap_or_default())),
        ("labels", origins(&run.labels)),
        ("principal's labels", origins(&run.principal_labels)),
    ]);
    if let Some(calls) = &run.calls {
        say("");
        table(&calls.items);
    }
}

fn title(run: &Run) -> String {
    format!("run {} ({}) of {}", run.id, run.name, run.principal)
}

fn state(run: &Run) -> Line {
    mark(match (run.ended, !run.stops.is_empty()) {
        (Some(_), _) => "ended",
        (None, true) => "stopped",
        (None, false) => "live",
    })
}

impl Row for Run {
    const HEADINGS: &[&str] =
        &["ID", "NAME", "PRINCIPAL", "STATE", "STARTED CALLS", "DENIED", "LAST CALL", "LABELS"];

    fn cells(&self) -> Vec<Line> {
        let labels: Vec<_> = self.labels.iter().map(|label| label.name.as_str()).collect();
        vec![
            plain(self.id),
            plain(&self.name),
            plain(&self.principal),
            state(self),
            plain(self.started),
            plain(self.denied),
            plain(time::relative(self.last_call)),
            plain(labels.join(", ")),
        ]
    }
}
