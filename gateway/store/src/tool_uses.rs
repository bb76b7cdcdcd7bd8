//! Which run an MCP call belongs to, where only the harness's hook was told.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_policy::Subject;

use crate::{Result, Store};

const PURPOSE: &str = "tool use";
/// Between the hook and the call, a person may be looking at the harness's own prompt.
const LIFE: Duration = Duration::from_hours(24);

impl Store {
    /// Notes the run of a tool use that a hook has announced. The call may come with another of its
    /// person's credentials.
    pub async fn announce_tool_use(
        &self,
        caller: &Subject,
        tool_use: &str,
        run: Arc<str>,
    ) -> Result<()> {
        let id = self.fingerprint(PURPOSE, &[&caller.person(), tool_use]);
        self.write(move |tx| tx.keep("tool_uses", id, run, LIFE)).await
    }

    /// The run of a tool use, if a hook has announced it.
    pub async fn run_of_tool_use(
        &self,
        caller: &Subject,
        tool_use: &str,
    ) -> Result<Option<Arc<str>>> {
        let id = self.fingerprint(PURPOSE, &[&caller.person(), tool_use]);
        let sql = "SELECT run FROM tool_uses WHERE id = ?1 AND expires > ?2";
        self.one(sql, &[&id, &Timestamp::now()]).await
    }
}
