//! The held calls that are like one another, so that people can be told of them together.

use lockgate_core::{Call, Hold};

use crate::state::load;
use crate::{CallId, Reader, Result};

impl Reader {
    /// The other held calls of the same principal and tool, each with its hold.
    pub async fn held_beside(&self, call: &Call) -> Result<Vec<(CallId, Hold)>> {
        let call = call.clone();
        self.read(move |view| {
            let sql = "SELECT id FROM calls WHERE unfinished = 1 AND state || '' = 'held'
                AND principal || '' = ?1 AND server = ?2 AND tool = ?3 AND id <> ?4";
            let ids: Vec<CallId> =
                view.db.all(sql, &[&call.principal, &call.server, &call.tool, &call.id])?;
            let holds = load::holds(view.db, &ids)?;
            Ok(ids.into_iter().zip(holds).filter_map(|(id, hold)| Some((id, hold?))).collect())
        })
        .await
    }
}
