//! The lists that every principal may be shown, kept so that no server need be started for them.

use lockgate_audit::Digest;
use lockgate_wire::Json;

use crate::{Pins, Result};

/// Names one list of one server.
#[derive(Debug, Clone)]
pub struct ListKey {
    /// Whose list it is.
    pub server: String,
    /// Which of its lists.
    pub part: String,
    /// Stands for how the server is reached. A list that was kept under other settings is not found.
    pub settings: Digest,
}

impl Pins {
    /// The list that was last kept.
    pub async fn list(&self, key: ListKey) -> Result<Option<Json>> {
        let sql = "SELECT list FROM lists WHERE server = ?1 AND part = ?2 AND settings = ?3";
        self.read(move |view| view.db.one(sql, &[&key.server, &key.part, &key.settings])).await
    }

    /// Keeps `list` in place of the last, or else forgets that.
    pub async fn keep_list(&self, key: ListKey, list: Option<Json>) -> Result<()> {
        self.write(move |tx| {
            let ListKey { server, part, settings } = &key;
            tx.execute("DELETE FROM lists WHERE server = ?1 AND part = ?2", &[server, part])?;
            if let Some(list) = &list {
                let sql = "INSERT INTO lists VALUES (?1, ?2, ?3, ?4)";
                tx.execute(sql, &[server, part, settings, list])?;
            }
            Ok(())
        })
        .await
    }
}
