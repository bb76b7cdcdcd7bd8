//! The calls that one person's agents have made.

use std::collections::BTreeSet;

use lockgate_core::CallId;
use serde::{Deserialize, Serialize};

use super::{Story, stories};
use crate::{Page, Paging, Reader, Result};

/// Which of a person's calls are wanted.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Among {
    /// All.
    #[default]
    All,
    /// Those that are held, or approved and not yet collected.
    Waiting,
    /// Those that were denied or rejected, or have expired.
    Refused,
}

impl Reader {
    /// The calls that `principals` made while `user` was behind them, the newest first.
    pub async fn calls_of(
        &self,
        user: String,
        principals: BTreeSet<String>,
        among: Among,
        paging: Paging,
    ) -> Result<Page<Story>> {
        // Each has an index. `||` keeps the planner to the few unfinished calls.
        let leads = match among {
            Among::All => "principal = ?3",
            Among::Waiting => "unfinished = 1 AND state <> 'started' AND principal || '' = ?3",
            Among::Refused => "principal = ?3 AND state IN ('denied', 'rejected', 'expired')",
        };
        let sql = format!(
            "SELECT id FROM calls WHERE id < ?1 AND {leads} AND first_record >= (
                SELECT person_since FROM runs WHERE runs.id = calls.run AND person = ?4)
             ORDER BY id DESC LIMIT ?2"
        );
        self.read_list(move |view| {
            let person = view.vault.user(&user);
            // No id sorts after this.
            let below = paging.cursor.as_deref().unwrap_or("~");
            let wanted = paging.size() + 1;
            let mut ids = BTreeSet::<CallId>::new();
            for principal in &principals {
                ids.extend(view.db.all::<CallId>(&sql, &[&below, &wanted, principal, &person])?);
            }
            let ids: Vec<_> = ids.into_iter().rev().take(wanted as usize).collect();
            Ok(paging.page(stories(view, &ids)?, |story| story.call.id.to_string()))
        })
        .await
    }
}
