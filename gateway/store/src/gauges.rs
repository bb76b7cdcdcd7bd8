//! What the store can say of itself to a monitor.

use lockgate_audit::Event;

use crate::{CallState, LogFeed, Reader, Result, log};

/// The work that is outstanding, on all replicas.
#[derive(Debug)]
pub struct Backlog {
    /// How many calls are held, approved and started.
    pub calls: Vec<(CallState, u64)>,
    /// How many records each follower of the log has yet to deal with.
    pub deliveries: Vec<(String, u64)>,
}

impl Reader {
    /// The work that is outstanding now.
    pub async fn backlog(&self) -> Result<Backlog> {
        self.read(|view| {
            let count = |state: CallState| {
                let sql = "SELECT count(*) FROM calls WHERE unfinished = 1 AND state = ?1";
                Ok((state, view.db.one(sql, &[&state])?.unwrap_or_default()))
            };
            let states = [CallState::Held, CallState::Approved, CallState::Started];
            let size = log::frontier(view)?.size();
            // A witness is sent the log only now and then, so it is always behind.
            let sql = format!(
                "SELECT reader, CASE WHEN next < ?1 THEN ?1 - next ELSE 0 END FROM cursors
                 WHERE reader NOT LIKE '{}%'",
                LogFeed::WITNESS_PREFIX
            );
            let deliveries = view.db.all(&sql, &[&size])?;
            Ok(Backlog { calls: states.into_iter().map(count).collect::<Result<_>>()?, deliveries })
        })
        .await
    }

    /// How many records of each event this process has committed.
    pub fn appended(&self) -> Vec<(&'static Event, u64)> {
        let counts = self.watchers.appended.lock();
        Event::ALL.iter().map(|event| (event, counts.get(event).copied().unwrap_or(0))).collect()
    }
}
