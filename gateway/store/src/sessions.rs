//! Legacy clients' sessions, kept so that they outlive a restart. Their state is the listener's.

use lockgate_wire::Json;

use crate::writer::Urgency;
use crate::{Result, Sessions};

impl Sessions {
    /// Saves a session as just used, and forgets all but the principal's `limit` latest ones.
    pub async fn save_session(
        &self,
        id: String,
        principal: String,
        state: Json,
        limit: u64,
    ) -> Result<()> {
        self.write(move |tx| {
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
            let sql = "UPDATE sessions SET used = ?2 WHERE id = ?1";
            self.writer.submit(Urgency::Soon, move |tx| tx.execute(sql, &[&id, &tx.now])).await;
        }
        Ok(state)
    }

    /// Forgets a session.
    pub async fn end_session(&self, id: String) -> Result<()> {
        self.execute("DELETE FROM sessions WHERE id = ?1", &[&id]).await
    }
}
