//! Lists of runs. A page costs the same however many runs there are.

use lockgate_core::Run;
use serde::{Deserialize, Serialize};

use super::{RunMemory, recall};
use crate::state::layout::RUNS;
use crate::{Page, Paging, Reader, Result};

/// No index finds runs by their state or a label, so a page looks through this many for those.
const WINDOW: u64 = 5000;

const IS_STOPPED: &str = "EXISTS (SELECT 1 FROM stops
    WHERE target IN ('all', 'store', 'principal:' || runs.principal, 'run:' || runs.id))";
const HAS_LABEL: &str = "EXISTS (SELECT 1 FROM labels
    WHERE owner IN ('run:' || runs.id, runs.principal) AND label = ?6 AND expires > ?7)";

/// Which runs are wanted: those that match every member that is set.
#[derive(Debug, Clone, Default)]
pub struct RunFilter {
    /// Of this principal.
    pub principal: Option<String>,
    /// Of this name.
    pub name: Option<String>,
    /// In this state.
    pub state: Option<RunState>,
    /// With this label, their own or their principal's.
    pub label: Option<String>,
    /// In which order.
    pub order: RunOrder,
}

/// Where a run stands.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    /// It can make calls.
    Live,
    /// A stop refuses its calls: its own, its principal's or everybody's.
    Stopped,
    /// Its name has become free.
    Ended,
}

/// Which runs come first.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunOrder {
    /// Those that began last.
    #[default]
    Newest,
    /// Those that were used last, to the minute.
    Used,
    /// Those with the most denied calls. One that has none is left out.
    Denials,
}

impl Reader {
    /// The runs that match. By state or label, a page may be short or empty and still have a next.
    pub async fn runs(&self, filter: RunFilter, paging: Paging) -> Result<Page<RunMemory>> {
        self.read_list(move |view| {
            let RunFilter { principal, name, state, label, .. } = &filter;
            let size = paging.size();
            let is_indexed =
                state.is_none() && label.is_none() && (name.is_none() || principal.is_none());
            let limit = if is_indexed { size + 1 } else { WINDOW };
            let below = paging.cursor.as_deref().map_or((i64::MAX, i64::MAX), place);
            let now = jiff::Timestamp::now();
            let seen: Vec<((i64, i64), bool)> =
                view.db.all(&filter.query(), &[&below, &limit, principal, name, label, &now])?;

            let matching = seen.iter().filter(|(_, matches)| *matches).map(|(place, _)| *place);
            let cursor = |(key, id): &(i64, i64)| format!("{key}.{id}");
            let Page { items, next } = paging.page(matching.collect(), cursor);
            let unseen = seen.last().filter(|_| seen.len() as u64 == limit);
            let next = next.or(unseen.map(|(place, _)| cursor(place)));

            let ids: Vec<_> = items.iter().map(|(_, id)| *id).collect();
            let runs: Vec<Option<Run>> = view.db.one_of(&ids, &RUNS.wanted())?;
            let items = runs.into_iter().flatten().map(|run| recall(view, run));
            Ok(Page { items: items.collect::<Result<_>>()?, next })
        })
        .await
    }
}

impl RunFilter {
    /// Walks one index, and gives each run's place in it with whether the run matches.
    fn query(&self) -> String {
        let leads = match (&self.name, &self.principal) {
            (Some(_), _) => "name = ?5",
            (_, Some(_)) => "principal = ?4",
            _ => "true",
        };
        let (key, follows, order) = match self.order {
            RunOrder::Newest => ("id", "id < ?2", ""),
            RunOrder::Used => ("last_call", "(last_call, id) < (?1, ?2)", "last_call DESC,"),
            RunOrder::Denials => {
                ("denied", "denied > 0 AND (denied, id) < (?1, ?2)", "denied DESC,")
            }
        };
        let is_in_state = match self.state {
            None => "true".to_owned(),
            Some(RunState::Live) => format!("ended IS NULL AND NOT {IS_STOPPED}"),
            Some(RunState::Stopped) => format!("ended IS NULL AND {IS_STOPPED}"),
            Some(RunState::Ended) => "ended IS NOT NULL".to_owned(),
        };
        format!(
            "SELECT {key}, id, principal = coalesce(?4, principal) AND name = coalesce(?5, name)
                AND {is_in_state} AND (coalesce(?6, '') = '' OR {HAS_LABEL})
             FROM runs WHERE {leads} AND {follows} ORDER BY {order} id DESC LIMIT ?3"
        )
    }
}

/// A cursor is `KEY.ID`, or only the id where that is the key. Any other lies past the end.
fn place(cursor: &str) -> (i64, i64) {
    let (key, id) = cursor.split_once('.').unwrap_or((cursor, cursor));
    (key.parse().unwrap_or(0), id.parse().unwrap_or(0))
}
