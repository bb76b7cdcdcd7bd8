//! Reading what policy remembers: runs, budgets and stops.

mod runs;
mod spending;

use std::cmp::Reverse;

use jiff::Timestamp;
use lockgate_core::{Label, Owner, Run, StopTarget, Stops};
use lockgate_policy::{BudgetSummary, Per, Tallies};

pub use self::runs::{RunFilter, RunOrder, RunState};
pub use self::spending::Spending;
use crate::state::layout::RUNS;
use crate::state::load;
use crate::tx::View;
use crate::{Reader, Result, Store};

/// Each owner is found with one look, however many charges it has.
const ALL_SPENDERS: &str = "RECURSIVE spenders (owner) AS (
    SELECT min(owner) FROM charges WHERE budget = ?1
    UNION ALL SELECT (SELECT min(owner) FROM charges WHERE budget = ?1 AND owner > spenders.owner)
    FROM spenders WHERE owner IS NOT NULL)";
/// There are ever more runs, and only those in use can still go over a budget.
const SPENDING_RUNS: &str = "spenders (owner) AS (
    SELECT 'run:' || id FROM (
        SELECT id, ended FROM runs ORDER BY last_call DESC, id DESC LIMIT 1000
    ) AS latest WHERE ended IS NULL)";

/// A run, with all that policy remembers of it.
#[derive(Debug, Clone)]
pub struct RunMemory {
    /// The run, with the exact time of its latest call.
    pub run: Run,
    /// Whether an operator has stopped it.
    pub stopped: bool,
    /// How many of its calls were denied.
    pub denied: u64,
    /// Its labels.
    pub labels: Vec<Label>,
    /// Its principal's labels.
    pub principal_labels: Vec<Label>,
    /// Its calls, by tool.
    pub tools: Tallies,
}

impl Store {
    /// The id of the principal's run that now has this name.
    pub async fn run_id(&self, principal: &str, name: &str) -> Result<Option<i64>> {
        let sql = "SELECT id FROM runs WHERE principal = ?1 AND name = ?2 AND ended IS NULL";
        self.one(sql, &[&principal, &name]).await
    }
}

impl Reader {
    /// One run.
    pub async fn run_by_id(&self, id: i64) -> Result<Option<RunMemory>> {
        let sql = format!("{RUNS} WHERE id = ?1");
        self.read_latest(move |view| {
            view.db.one(&sql, &[&id])?.map(|run| recall(view, run)).transpose()
        })
        .await
    }

    /// The stops in force.
    pub async fn stops(&self) -> Result<Stops> {
        self.read(|view| load::stops(view.db)).await
    }

    /// Those who have charges within a budget's window, with their millionths, the largest first.
    /// Of runs, only the thousand that were used last are looked at.
    pub async fn spenders(&self, budget: BudgetSummary) -> Result<Vec<(String, i64)>> {
        let since = budget.window.and_then(|window| Timestamp::now().checked_sub(window).ok());
        let spenders = if budget.per == Per::Run { SPENDING_RUNS } else { ALL_SPENDERS };
        let sql = format!(
            "WITH {spenders} SELECT owner,
                (SELECT total FROM charges WHERE budget = ?1 AND owner = spenders.owner
                    ORDER BY time DESC LIMIT 1),
                (SELECT total FROM charges WHERE budget = ?1 AND owner = spenders.owner
                    AND time <= ?2 ORDER BY time DESC LIMIT 1)
            FROM spenders WHERE EXISTS (
                SELECT 1 FROM charges WHERE budget = ?1 AND owner = spenders.owner AND time > ?2)"
        );
        let name = budget.name.clone();
        let totals =
            self.read_list(move |view| view.db.all(&sql, &[&name, &since.unwrap_or_default()]));
        let totals: Vec<(String, (i64, Option<i64>))> = totals.await?;
        let mut spenders = Vec::new();
        for (owner, (total, before)) in totals {
            // An earlier policy may have shared the budget otherwise.
            if sharing(&owner) == budget.per {
                spenders.push((owner, total.wrapping_sub(before.unwrap_or_default())));
            }
        }
        spenders.sort_by_key(|(_, spent)| Reverse(*spent));
        Ok(spenders)
    }
}

fn recall(view: View<'_>, mut run: Run) -> Result<RunMemory> {
    let labels = |owner| {
        let labels = load::labels(view.db, &[owner])?.into_iter().flatten();
        Ok::<_, crate::Error>(labels.filter(|label| label.is_live(Timestamp::now())).collect())
    };
    let sql = "SELECT created FROM calls WHERE run = ?1 ORDER BY id DESC LIMIT 1";
    run.last_call = run.last_call.max(view.db.one(sql, &[&run.id])?.unwrap_or_default());
    Ok(RunMemory {
        stopped: load::stops(view.db)?.has(&StopTarget::Run(run.id)),
        denied: view.db.one("SELECT denied FROM runs WHERE id = ?1", &[&run.id])?.unwrap_or(0),
        labels: labels(Owner::Run(run.id))?,
        principal_labels: labels(Owner::Principal(run.principal.clone()))?,
        tools: load::histories(view.db, &[run.id])?.pop().unwrap_or_default(),
        run,
    })
}

/// The kind of an [`Owner`] that is stored under this name.
fn sharing(owner: &str) -> Per {
    match owner {
        "all" => Per::All,
        _ if owner.starts_with("run:") => Per::Run,
        _ => Per::Principal,
    }
}
