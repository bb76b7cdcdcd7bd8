//! What a principal's next call would find spent, and labelled.

use jiff::Timestamp;
use lockgate_core::Owner;
use lockgate_policy::{BudgetSummary, Per};

use crate::state::load;
use crate::{Reader, Result};

/// What a principal brings to a call.
#[derive(Debug, Clone, Default)]
pub struct Spending {
    /// Each budget, with the millionths that count against it now.
    pub budgets: Vec<(BudgetSummary, i64)>,
    /// The labels that follow the principal into all its runs.
    pub labels: Vec<String>,
}

impl Reader {
    /// What a call of `principal` in the run of this name would find.
    pub async fn spending(
        &self,
        principal: String,
        run: &'static str,
        budgets: Vec<BudgetSummary>,
    ) -> Result<Spending> {
        self.read_latest(move |view| {
            let now = Timestamp::now();
            let sql = "SELECT id FROM runs WHERE principal = ?1 AND name = ?2 AND ended IS NULL";
            let run = view.db.one(sql, &[&principal, &run])?.map(Owner::Run);
            let principal = Owner::Principal(principal.into());
            let mut spending = Spending::default();
            for budget in budgets {
                let owner = match (budget.per, &run) {
                    (Per::All, _) => Owner::All.to_string(),
                    (Per::Principal, _) => principal.to_string(),
                    (Per::Run, Some(run)) => run.to_string(),
                    (Per::Run, None) => continue,
                };
                let total_at = |time: Timestamp| {
                    let sql = "SELECT total FROM charges WHERE budget = ?1 AND owner = ?2
                        AND time <= ?3 ORDER BY time DESC LIMIT 1";
                    let total = view.db.one::<i64>(sql, &[&budget.name, &owner, &time]);
                    total.map(Option::unwrap_or_default)
                };
                let since = budget.window.and_then(|window| now.checked_sub(window).ok());
                let lapsed = total_at(since.unwrap_or_default())?;
                let spent = total_at(Timestamp::MAX)?.wrapping_sub(lapsed);
                spending.budgets.push((budget, spent));
            }
            let labels = load::labels(view.db, &[principal])?.into_iter().flatten();
            spending.labels = labels.filter(|it| it.is_live(now)).map(|it| it.name).collect();
            Ok(spending)
        })
        .await
    }
}
