//! Reading calls.

mod alike;
mod own;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::Record;
use lockgate_core::command::FollowTask;
use lockgate_core::{Call, CallId, CallState, Conclusion, Context, Hold, Screened, Voter};
use lockgate_policy::{Ask, Place, Policy};
use lockgate_wire::Json;

pub use self::own::Among;
use crate::sql::{AsJson, ToRow};
use crate::state::layout::CALLS;
use crate::state::load;
use crate::tx::View;
use crate::{AuditReader, Page, Paging, Reader, Replicas, Result, Store, pending};

/// A call gets its driver far sooner after its start than this.
const UNDRIVEN: Duration = Duration::from_mins(1);

const IS_TASK: &str = "(task_until IS NOT NULL OR server_task IS NOT NULL)";
const HELD: &str = "holds CROSS JOIN calls";

/// A call with all that is kept about it, its result aside. What has been erased is none.
#[derive(Debug, Clone)]
pub struct Story {
    /// The call.
    pub call: Call,
    /// Its arguments, as last edited.
    pub arguments: Option<Json>,
    /// Where it would run with those, if a hook has said.
    pub place: Option<Arc<Place>>,
    /// Its approval, if it was ever held.
    pub hold: Option<Hold>,
    /// Who made it and how, if it was ever held.
    pub context: Option<Context>,
    /// How to find its task at its server, as the engine wrote it.
    pub server_task: Option<Json>,
}

/// Which calls are wanted: those that match every member that is set.
#[derive(Debug, Clone, Default)]
pub struct CallFilter {
    /// In this state.
    pub state: Option<CallState>,
    /// Of this principal.
    pub principal: Option<Arc<str>>,
    /// Of this run.
    pub run: Option<i64>,
    /// Only those that are or were held.
    pub approvals: bool,
    /// Only those that were held for these [`Reader::asks`].
    pub asks: Option<String>,
    /// Only those that a client polls or a server runs as a task.
    pub tasks: bool,
    /// Only those that have ended after long at their server, or were cancelled there.
    pub long: bool,
}

impl Story {
    /// The story of a call of which nothing else is known.
    pub fn of(call: Call) -> Self {
        Self { call, arguments: None, place: None, hold: None, context: None, server_task: None }
    }

    /// Whether an approver has changed the call's arguments.
    pub fn is_edited(&self) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.version > 1)
    }

    /// Why the call was held, unless an edit has brought it under other rules.
    pub fn reasons(&self) -> &[String] {
        match &self.context {
            Some(it) if !self.is_edited() || it.rules == self.call.rules => &it.reasons,
            _ => &[],
        }
    }

    /// The rules that hold the call, and that a vote by `voter` counts for.
    pub fn open_to(&self, voter: &Voter, policy: &Policy) -> Vec<Arc<str>> {
        match (&self.hold, &self.context) {
            (Some(hold), Some(context)) => hold.open_to(voter, &context.subject, policy),
            _ => Vec::new(),
        }
    }
}

impl Reader {
    /// One call.
    pub async fn story(&self, id: CallId) -> Result<Option<Story>> {
        let story = move |view: View<'_>| Ok(stories(view, &[id])?.pop());
        let as_folded = story.clone();
        let (found, is_behind) = self
            .read(move |view| {
                let found = as_folded(view)?;
                let may_be_pending =
                    found.as_ref().is_none_or(|it| it.call.state == CallState::Started);
                Ok((found, may_be_pending && pending::is_behind(view.db)?))
            })
            .await?;
        if is_behind { self.read_latest(story).await } else { Ok(found) }
    }

    /// The calls that match `filter`, the newest first.
    pub async fn stories(&self, filter: CallFilter, paging: Paging) -> Result<Page<Story>> {
        self.stories_among(vec![filter], paging, |_| true).await
    }

    /// The calls that match any of `filters` and pass `keep`, the newest first. Each call that does
    /// not pass is read for nothing, so the filters should leave few such.
    pub async fn stories_among(
        &self,
        filters: Vec<CallFilter>,
        paging: Paging,
        keep: impl Fn(&Story) -> bool + Send + 'static,
    ) -> Result<Page<Story>> {
        self.read_list(move |view| {
            let wanted = paging.size() + 1;
            // No id sorts after this.
            let mut below = CallId::from(paging.cursor.as_deref().unwrap_or("~"));
            let mut found = Vec::new();
            while (found.len() as u64) < wanted {
                let mut ids = BTreeSet::new();
                for filter in &filters {
                    ids.extend(filter.select(view, &below, wanted)?);
                }
                let ids: Vec<_> = ids.into_iter().rev().take(wanted as usize).collect();
                let Some(last) = ids.last() else { break };
                below = last.clone();
                found.extend(stories(view, &ids)?.into_iter().filter(&keep));
            }
            Ok(paging.page(found, |story| story.call.id.to_string()))
        })
        .await
    }

    /// Each set of asks that a call was held for, after the name that a filter knows it by. There
    /// are about as many as the policies have had rules that ask.
    pub async fn asks(&self) -> Result<Vec<(String, Vec<Ask>)>> {
        self.read_list(|view| {
            let sql = "SELECT asks, asks FROM holds WHERE asks > ?1 ORDER BY 1 LIMIT 1";
            let mut all: Vec<(String, _)> = Vec::new();
            while let Some((name, AsJson(asks))) =
                view.db.one(sql, &[&all.last().map_or("", |(name, _)| name)])?
            {
                all.push((name, asks));
            }
            Ok(all)
        })
        .await
    }
}

impl Store {
    /// What came of a call that is over, for its agent.
    pub async fn output(&self, call: &Call) -> Result<Screened<Conclusion>> {
        self.audit.conclusion(call).await.map(Screened::stored)
    }

    /// Some of the calls that wait although their time is up.
    pub async fn overdue(&self) -> Result<Vec<CallId>> {
        let sql = "SELECT call FROM holds WHERE expires <= ?1 LIMIT 1000";
        self.all(sql, &[&Timestamp::now()]).await
    }

    /// Some of the held calls for which a reminder or an escalation is due.
    pub async fn neglected(&self) -> Result<Vec<CallId>> {
        let sql = "SELECT call FROM holds CROSS JOIN calls
            WHERE holds.due <= ?1 AND id = call AND state || '' = 'held' LIMIT 1000";
        self.all(sql, &[&Timestamp::now()]).await
    }
}

impl AuditReader {
    /// The record of a call's latest state, unless that has been archived.
    pub async fn last_record(&self, call: &Call) -> Result<Option<Record>> {
        let sql = "SELECT line FROM records WHERE seq = ?1";
        let line: Option<String> = self.one(sql, &[&call.last_record]).await?;
        Ok(line.and_then(|line| Record::parse(line.as_bytes()).ok()))
    }

    /// The free text of the record with this index, if it has one that is kept.
    pub async fn note(&self, record: u64) -> Result<Option<String>> {
        self.read(move |view| view.note(record)).await
    }

    /// What came of a call that is over.
    pub async fn conclusion(&self, call: &Call) -> Result<Conclusion> {
        let record = call.last_record;
        self.read(move |view| conclusion(view, record)).await
    }
}

impl Replicas {
    /// The unfinished calls whose replica is gone. With them come those that this replica started
    /// long ago, since a commit whose answer was lost has started a call that nobody drives.
    pub async fn unattended(&self) -> Result<Vec<Call>> {
        let sql = format!(
            "{CALLS} WHERE unfinished = 1 AND lease IS NOT NULL AND (
                 (lease <> ?1 AND lease NOT IN (SELECT id FROM leases))
                 OR (lease = ?1 AND state = 'started' AND updated < ?2))"
        );
        let replica = &self.writer.shared.replica;
        let long_ago = Timestamp::now().checked_sub(UNDRIVEN).unwrap_or(Timestamp::MIN);
        self.all(&sql, &[replica, &long_ago]).await
    }
}

fn conclusion(view: View<'_>, record: u64) -> Result<Conclusion> {
    if let Some(note) = view.payload(record, "note")? {
        return Ok(Conclusion::Note(note.read()));
    }
    if let Some(result) = view.payload(record, "result")?.and_then(|it| it.as_object()) {
        return Ok(Conclusion::Reply(Ok(result)));
    }
    let error = view.payload(record, "error")?.and_then(|it| it.read());
    Ok(error.map_or(Conclusion::Note(None), |error| Conclusion::Reply(Err(error))))
}

impl CallFilter {
    /// The first condition that is set leads the search through its index, and `||` or `+` keeps
    /// the planner from those of the others.
    fn select(&self, view: View<'_>, below: &CallId, limit: u64) -> Result<Vec<CallId>> {
        let is_unfinished = self.state.is_some_and(|state| !state.is_final());
        let is_rare = self.state.is_some_and(|state| state != CallState::Completed);
        let is_held = self.approvals || self.asks.is_some();
        let (from, id, leads) = match () {
            () if is_unfinished => ("calls", "id", "unfinished = 1"),
            () if self.tasks => ("calls", "id", IS_TASK),
            () if self.long => ("calls", "id", "was_long = 1"),
            () if self.run.is_some() => ("calls", "id", "run = ?5"),
            () if is_rare => {
                ("calls", "id", "state = ?3 AND unfinished = 0 AND state <> 'completed'")
            }
            () if is_held && self.principal.is_some() => (HELD, "call", "holds.principal = ?4"),
            () if self.asks.is_some() => (HELD, "call", "asks = ?6"),
            () if is_held => (HELD, "call", "true"),
            () if self.principal.is_some() => ("calls", "id", "principal = ?4"),
            () => ("calls", "id", "true"),
        };
        let mut sql = format!(
            "SELECT {id} FROM {from} WHERE {id} = calls.id AND {id} < ?1 AND {leads}
                AND state || '' = coalesce(?3, state) AND run + 0 = coalesce(?5, run)
                AND calls.principal || '' = coalesce(?4, calls.principal)"
        );
        let mut params: Vec<&dyn ToRow> =
            vec![below, &limit, &self.state, &self.principal, &self.run];
        if is_held {
            sql += " AND EXISTS (SELECT 1 FROM holds AS own
                WHERE own.call = calls.id AND own.asks || '' = coalesce(?6, own.asks))";
            params.push(&self.asks);
        }
        if self.long {
            sql += " AND was_long = 1";
        }
        if self.tasks {
            sql += &format!(" AND {IS_TASK}");
        }
        view.db.all(&format!("{sql} ORDER BY {id} DESC LIMIT ?2"), &params)
    }
}

fn stories(view: View<'_>, ids: &[CallId]) -> Result<Vec<Story>> {
    let calls: Vec<Option<Call>> = view.db.one_of(ids, &CALLS.wanted())?;
    let mut stories = Vec::new();
    for (call, hold) in calls.into_iter().zip(load::holds(view.db, ids)?) {
        let Some(call) = call else { continue };
        let arguments = view.payload(call.arguments_record, "arguments")?;
        let mut story = Story { arguments, hold, ..Story::of(call) };
        if story.call.is_builtin() {
            let place = view.payload(story.call.arguments_record, "place")?;
            story.place = place.and_then(|place| place.read());
        }
        if story.hold.is_some() {
            let context = view.payload(story.call.first_record, "context")?;
            story.context = context.and_then(|context| context.read());
        }
        if let Some(record) = story.call.server_task {
            story.server_task = view.payload(record, FollowTask::NAME)?;
        }
        stories.push(story);
    }
    Ok(stories)
}
