//! Calls, denials, latency and waiting approvals over time.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use lockgate_audit::Measure;
use lockgate_engine::Engine;
use lockgate_policy::Action;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::extract::Query;
use crate::problem::Result;

/// What happened in a period that ends now.
#[derive(Debug, Serialize, ToSchema)]
struct Statistics {
    /// The whole period.
    total: Step,
    /// Its equal steps, the last of which is under way.
    steps: Vec<Step>,
    /// For each rule, how many calls it matched.
    rules: BTreeMap<String, i64>,
    /// Whether part of the log has yet to be added up, as just after an upgrade.
    behind: bool,
}

/// What happened in a stretch of time.
#[derive(Debug, Serialize, ToSchema)]
struct Step {
    /// When it begins.
    start: Timestamp,
    /// Calls that started at once.
    allowed: i64,
    /// Calls that were held when they came.
    held: i64,
    /// Calls that were denied when they came.
    denied: i64,
    /// Started calls that failed, or whose fate is unknown.
    failed: i64,
    /// Calls that wait for people at its end.
    waiting: i64,
    /// The median time from a call's start to its result, rounded down by under a quarter.
    p50_ms: Option<u64>,
    /// The 95th percentile of that time.
    p95_ms: Option<u64>,
}

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// `hour`, `day` (the default), `week` or `month`.
    #[serde(default)]
    #[param(value_type = Option<String>)]
    period: Period,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Period {
    Hour,
    #[default]
    Day,
    Week,
    Month,
}

type Sums = BTreeMap<Measure, i64>;

pub(super) fn routes() -> Routes {
    Routes::default().route(Action::ReadState, routes!(show_statistics))
}

/// The latest hour, day, week or 30 days, added up from the log.
#[utoipa::path(get, path = "/statistics", tag = "statistics", params(Filter),
    responses((status = OK, body = Statistics)))]
async fn show_statistics(
    State(engine): State<Engine>,
    Query(Filter { period }): Query<Filter>,
) -> Result<Json<Statistics>> {
    let (minutes, count) = match period {
        Period::Hour => (1, 60),
        Period::Day => (30, 48),
        Period::Week => (3 * 60, 56),
        Period::Month => (12 * 60, 60),
    };
    // A store that cannot be written is just when people look, so the older sums still serve.
    let behind = engine.add_up().await.unwrap_or(true);
    Ok(Json(Statistics::of(engine.reader().statistics(minutes, count).await?, behind)))
}

impl Statistics {
    fn of(stored: lockgate_store::Statistics, behind: bool) -> Self {
        let (mut steps, mut all, mut waiting) = (Vec::new(), Sums::new(), stored.waiting);
        for (start, sums) in stored.steps.into_iter().rev() {
            steps.push(Step::of(start, &sums, waiting));
            waiting -= sums.get(&Measure::Waiting).unwrap_or(&0);
            sums.into_iter().for_each(|(measure, sum)| *all.entry(measure).or_default() += sum);
        }
        steps.reverse();
        let start = steps.first().map(|step| step.start).unwrap_or_default();
        let total = Step::of(start, &all, stored.waiting);
        let rules = all.into_iter().filter_map(|(measure, sum)| match measure {
            Measure::Rule(name) => Some((name, sum)),
            _ => None,
        });
        Self { total, steps, rules: rules.collect(), behind }
    }
}

impl Step {
    fn of(start: Timestamp, sums: &Sums, waiting: i64) -> Self {
        let sum = |measure| sums.get(&measure).copied().unwrap_or_default();
        Self {
            start,
            allowed: sum(Measure::Allowed),
            held: sum(Measure::Held),
            denied: sum(Measure::Denied),
            failed: sum(Measure::Failed),
            waiting,
            p50_ms: percentile(sums, 50),
            p95_ms: percentile(sums, 95),
        }
    }
}

fn percentile(sums: &Sums, percent: i64) -> Option<u64> {
    let classes = sums.iter().filter_map(|(measure, calls)| match measure {
        Measure::Took(milliseconds) => Some((*milliseconds, *calls)),
        _ => None,
    });
    let all: i64 = classes.clone().map(|(_, calls)| calls).sum();
    let mut seen = 0;
    classes.into_iter().find_map(|(milliseconds, calls)| {
        seen += calls;
        (seen * 100 >= all * percent).then_some(milliseconds)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_class_of_its_nearest_rank() {
        let sums = Sums::from([(Measure::Took(2), 94), (Measure::Took(80), 6), (Measure::Held, 9)]);
        assert_eq!([50, 94, 95].map(|it| percentile(&sums, it)), [2, 2, 80].map(Some));
        assert_eq!(percentile(&Sums::new(), 50), None);
    }

    #[test]
    fn the_waiting_calls_of_each_step_are_worked_back_from_those_of_now() {
        let step = |change| (Timestamp::UNIX_EPOCH, Sums::from([(Measure::Waiting, change)]));
        let stored = lockgate_store::Statistics { steps: [3, -4, 1].map(step).into(), waiting: 2 };
        let steps = Statistics::of(stored, false).steps;
        assert_eq!(steps.iter().map(|step| step.waiting).collect::<Vec<_>>(), [5, 1, 2]);
    }
}
