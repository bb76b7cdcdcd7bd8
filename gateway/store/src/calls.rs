//! Reading calls.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_core::command::FollowTask;
use lockgate_core::{
    Call, CallId, CallState, Conclusion, Context, Hold, Screened, StandingGrant, Voter,
};
use lockgate_policy::Policy;
use lockgate_wire::Json;

use crate::sql::ToRow;
use crate::state::layout::{CALLS, GRANTS};
use crate::state::load;
use crate::tx::View;
use crate::{AuditReader, Page, Paging, Reader, Replicas, Result, Store};

/// A call gets its driver far sooner after its start than this.
const UNDRIVEN: Duration = Duration::from_mins(1);

/// A call with all that is kept about it, its result aside. What has been erased is none.
#[derive(Debug, Clone)]
pub struct Story {
    /// The call.
    pub call: Call,
    /// Its arguments, as last edited.
    pub arguments: Option<Json>,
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
    /// Only those that a client polls or a server runs as a task.
    pub tasks: bool,
}

impl Story {
    /// The story of a call of which nothing else is known.
    pub fn of(call: Call) -> Self {
        Self { call, arguments: None, hold: None, context: None, server_task: None }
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
        self.read(move |view| {
            let sql = format!("{CALLS} WHERE id = ?1");
            Ok(stories(view, view.db.all(&sql, &[&id])?)?.pop())
        })
        .await
    }

    /// The calls that match `filter` and pass `keep`, the newest first.
    pub async fn stories(
        &self,
        filter: CallFilter,
        paging: Paging,
        keep: impl Fn(&Story) -> bool + Send + 'static,
    ) -> Result<Page<Story>> {
        self.read_latest(move |view| {
            // No id sorts after this.
            let mut below = CallId::from(paging.cursor.as_deref().unwrap_or("~"));
            let mut found = Vec::new();
            while found.len() as u64 <= paging.size() {
                let calls = filter.select(view, &below, paging.size() + 1)?;
                let Some(last) = calls.last() else { break };
                below = last.id.clone();
                found.extend(stories(view, calls)?.into_iter().filter(&keep));
            }
            Ok(paging.page(found, |story| story.call.id.to_string()))
        })
        .await
    }

    /// The grants whose time is not up, the newest first.
    pub async fn grants(&self) -> Result<Vec<StandingGrant>> {
        let sql = format!("{GRANTS} ORDER BY id DESC");
        let mut grants: Vec<StandingGrant> = self.all(&sql, &[]).await?;
        grants.retain(|grant| grant.is_live(Timestamp::now()));
        Ok(grants)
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
}

impl AuditReader {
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
    /// Only the conditions that are set are written, so that their indexes are used.
    fn select(&self, view: View<'_>, below: &CallId, limit: u64) -> Result<Vec<Call>> {
        let mut sql = format!("{CALLS} WHERE id < ?1");
        let mut params: Vec<&dyn ToRow> = vec![below, &limit];
        let columns: [(_, bool, &dyn ToRow); 3] = [
            ("state", self.state.is_some(), &self.state),
            ("principal", self.principal.is_some(), &self.principal),
            ("run", self.run.is_some(), &self.run),
        ];
        for (column, _, value) in columns.into_iter().filter(|(_, is_set, _)| *is_set) {
            params.push(value);
            sql += &format!(" AND {column} = ?{}", params.len());
        }
        if self.state.is_some_and(|state| !state.is_final()) {
            sql += " AND unfinished = 1";
        }
        if self.approvals {
            sql += " AND id IN (SELECT call FROM holds)";
        }
        if self.tasks {
            sql += " AND (task_until IS NOT NULL OR server_task IS NOT NULL)";
        }
        view.db.all(&(sql + " ORDER BY id DESC LIMIT ?2"), &params)
    }
}

fn stories(view: View<'_>, calls: Vec<Call>) -> Result<Vec<Story>> {
    let ids: Vec<_> = calls.iter().map(|call| call.id.clone()).collect();
    let mut stories = Vec::new();
    for (call, hold) in calls.into_iter().zip(load::holds(view.db, &ids)?) {
        let arguments = view.payload(call.arguments_record, "arguments")?;
        let mut story = Story { arguments, hold, ..Story::of(call) };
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
