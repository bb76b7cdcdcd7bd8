//! Legacy clients' sessions, kept so that they outlive a restart. Their state is the listener's.

use std::mem;

use jiff::Timestamp;
use lockgate_wire::Json;

use crate::backend::Backend;
use crate::tx::Tx;
use crate::{Result, Sessions};

/// When each of some sessions was last used.
#[derive(Clone)]
pub(crate) struct Uses(Vec<(String, Timestamp)>);

impl Backend {
    /// The uses of sessions since the last time. A write for each would have every call take a turn.
    pub(crate) fn take_session_uses(&self) -> Uses {
        Uses(mem::take(&mut *self.session_uses.lock()).into_iter().collect())
    }
}

impl Uses {
    pub(crate) fn save(&self, tx: &Tx<'_>) -> Result<()> {
        let sql = "UPDATE sessions SET used = column2 FROM (?ROWS) AS uses
            WHERE id = column1 AND used < column2";
        tx.execute_for(&self.0, sql)
    }
}

impl Sessions {
    /// Saves a session as just used, and forgets all but the principal's `limit` latest ones.
    pub async fn save_session(
        &self,
        id: String,
        principal: String,
        state: Json,
        limit: u64,
    ) -> Result<()> {
        let uses = self.take_session_uses();
        self.write(move |tx| {
            uses.save(tx)?;
            tx.execute(
                "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT (id) DO UPDATE SET state = ?3, used = ?4",
                &[&id, &principal, &state, &tx.now],
            )?;
            tx.execute(
                "DELETE FROM sessions WHERE principal = ?1 AND used < (
                     SELECT used FROM sessions WHERE principal = ?1 ORDER BY used DESC LIMIT 1 OFFSET ?2)",
                &[&principal, &limit.saturating_sub(1)],
            )
            .map(drop)
        })
        .await
    }

    /// The state of a session, if it is this principal's. The session counts as just used.
    pub async fn resume_session(&self, id: String, principal: String) -> Result<Option<Json>> {
        let sql = "SELECT state FROM sessions WHERE id = ?1 AND principal = ?2";
        let state = self.one(sql, &[&id, &principal]).await?;
        if state.is_some() {
            self.session_uses.lock().insert(id, Timestamp::now());
        }
        Ok(state)
    }

    /// Forgets a session.
    pub async fn end_session(&self, id: String) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE id = ?1", &[&id]).await
    }
}
