//! Reading grants, and ending those that the store can no longer stand behind.

use jiff::Timestamp;
use lockgate_audit::Erasure;
use lockgate_core::command::{Act, Operate};
use lockgate_core::{CallId, StandingGrant};

use crate::state::layout::GRANTS;
use crate::tx::Tx;
use crate::{Reader, Result};

impl Reader {
    /// The grants that may yet let a call through, the newest first.
    pub async fn grants(&self) -> Result<Vec<StandingGrant>> {
        self.read_list(|view| {
            let sql = "SELECT id FROM calls WHERE unfinished = 1 AND state || '' = 'approved'";
            let unsent: Vec<CallId> = view.db.all(sql, &[])?;
            let is_spent = |grant: &StandingGrant| {
                grant.is_used_up() && !grant.released.iter().any(|call| unsent.contains(call))
            };
            let mut grants: Vec<StandingGrant> =
                view.db.all(&format!("{GRANTS} ORDER BY id DESC"), &[])?;
            grants.retain(|grant| grant.is_live(Timestamp::now()) && !is_spent(grant));
            Ok(grants)
        })
        .await
    }
}

/// A store that has gone back does not know how many calls these have let through since.
pub(crate) fn revoke_counted(tx: &mut Tx<'_>, actor: &str) -> Result<()> {
    revoke(tx, actor, |grant| grant.calls.is_some())
}

/// The digests in these could confirm a guess at erased arguments, which an edit makes its giver's.
pub(crate) fn revoke_narrowed(tx: &mut Tx<'_>, scope: &Erasure, actor: &str) -> Result<()> {
    let is_in_scope = |grant: &StandingGrant| match scope {
        Erasure::Call(id) => grant.call.as_ref().is_some_and(|call| call.as_str() == id),
        Erasure::Principal(id) => *grant.principal == **id || grant.givers.contains(id),
        Erasure::Before(time) => grant.created < *time,
        Erasure::Other(_) => false,
    };
    tx.drop_expired(&["grants"])?;
    revoke(tx, actor, |grant| grant.arguments.is_some() && is_in_scope(grant))
}

fn revoke(tx: &mut Tx<'_>, actor: &str, is_meant: impl Fn(&StandingGrant) -> bool) -> Result<()> {
    tx.save()?;
    let grants: Vec<StandingGrant> = tx.db.all(&format!("{GRANTS} ORDER BY id"), &[])?;
    for grant in grants.into_iter().filter(is_meant) {
        let act = Act::RevokeGrant(grant.principal, grant.id);
        tx.run(&Operate { actor: actor.to_owned(), act, note: None })?;
    }
    Ok(())
}
