//! The table `pending`, which keeps ordinary calls off the lock that replicas take turns under.
//!
//! A replica appends to it with one statement, which locks no row but its own lease. Whoever next
//! has the turn folds all that is there into the log before it does anything else.
//!
//! A turn that changes what ordinary calls read says so in every lease, and that refuses the
//! appends which rest on the old rows. It commits only if none of those has got in since its fold.
//! So the order of the log is one in which every step saw all before it.

use std::collections::BTreeSet;

use bytes::Bytes;
use lockgate_core::{Owner, Pending};

use crate::sql::{Connection, Rows};
use crate::tx::{Tx, View};
use crate::{Error, Result, went_back};

const PURPOSE: &str = "pending";
/// Rows that are folded at a time.
const STRIDE: u64 = 64;

/// It is a transaction of its own, so a replica that freezes leaves nothing locked. The lock on the
/// lease has it wait for a turn that is writing there, and then read what that wrote.
const APPEND: &str = "WITH own AS (
        SELECT outdated, NOT string_to_array(outdated, ' ') && string_to_array(?3, ' ') AS is_taken
        FROM leases WHERE id = ?1 AND appended = ?2 FOR UPDATE
    ), noted AS (
        UPDATE leases SET outdated = '', appended = ?2 + is_taken::int FROM own WHERE id = ?1
    ), added AS (
        INSERT INTO pending (id, owners, steps) SELECT txid_current(), ?3, ?4 FROM own WHERE is_taken
    )
    SELECT is_taken, outdated FROM own";
const FOLD: &str = "DELETE FROM pending WHERE id IN (SELECT id FROM pending ORDER BY id LIMIT ?1)
    RETURNING id, steps";
/// The list of a replica that is idle would grow for ever.
const OUTDATE: &str = "UPDATE leases SET outdated =
    CASE WHEN length(outdated || column1) > 1500 THEN 'all' ELSE outdated || ' ' || column1 END
    FROM (?ROWS) AS news";

/// What has come of an append.
pub(crate) struct Appended {
    pub(crate) is_taken: bool,
    /// Whose rows have changed since the last one.
    pub(crate) outdated: BTreeSet<Owner>,
}

/// Writes `steps`, and adds one to the count in the lease. None if that is not `count`.
pub(crate) fn append(
    view: View<'_>,
    replica: &str,
    count: u64,
    steps: &[Pending],
) -> Result<Option<Appended>> {
    let owners = words(&steps.iter().flat_map(|step| step.rests_on.clone()).collect());
    let plain = serde_json::to_vec(steps).map_err(|_| Error::Damaged("a pending step"))?;
    let sealed = Bytes::from(view.vault.seal(PURPOSE, &[&plain]));
    let answer: Option<(bool, String)> =
        view.db.one(APPEND, &[&replica, &count, &owners, &sealed])?;
    Ok(answer.map(|(is_taken, outdated)| Appended { is_taken, outdated: owners_in(&outdated) }))
}

/// Brings the lease of this replica into step with it, where its count is `count` at least. Returns
/// the count that the lease had, if any, and the one that it has now.
pub(crate) fn recount(tx: &mut Tx<'_>, count: u64) -> Result<(Option<u64>, u64)> {
    // An append whose answer was lost may still be under way. This waits for it, or outruns it.
    let sql = "SELECT appended FROM leases WHERE id = ?1 FOR UPDATE";
    let mut found: Option<u64> = tx.db.one(sql, &[tx.replica])?.flatten();
    if found.take_if(|found| *found < count).is_some() {
        went_back::notice(tx, None)?;
    }
    let next = found.unwrap_or(count) + 1;
    tx.execute("UPDATE leases SET appended = ?2 WHERE id = ?1", &[tx.replica, &next])?;
    Ok((found, next))
}

/// Gives all that is pending its place in the log. Rows are taken by deleting them, since one with
/// a lower id may be committed later.
pub(crate) fn fold(tx: &mut Tx<'_>) -> Result<()> {
    loop {
        let mut rows: Vec<(u64, Vec<u8>)> = tx.db.all(FOLD, &[&STRIDE])?;
        let is_last = (rows.len() as u64) < STRIDE;
        rows.sort_unstable_by_key(|(id, _)| *id);
        let mut steps = Vec::new();
        for (id, sealed) in rows {
            let plain = tx.vault.open(PURPOSE, sealed);
            let row = plain.and_then(|plain| serde_json::from_slice::<Vec<Pending>>(&plain).ok());
            steps.extend(row.ok_or_else(|| altered(id))?);
        }
        tx.run_all(&mut steps)?;
        if is_last {
            // The replicas that took these steps have counted them.
            tx.changes.added = Default::default();
            return Ok(());
        }
    }
}

/// Whether the log lacks steps that have been taken.
pub(crate) fn is_behind(db: &dyn Connection) -> Result<bool> {
    Ok(db.one::<i64>("SELECT 1 FROM pending LIMIT 1", &[])?.is_some())
}

/// Has every append wait for the end of this transaction.
pub(crate) fn hold_back(db: &dyn Connection) -> Result<()> {
    db.execute("SELECT 1 FROM leases FOR UPDATE", &[]).map(drop)
}

/// Refuses from now on the appends that rest on what `owners` had before this transaction. Fails
/// with [`Error::Overtaken`] if it is too late for that.
pub(crate) fn outdate(db: &dyn Connection, owners: &BTreeSet<Owner>) -> Result<()> {
    if owners.is_empty() {
        return Ok(());
    }
    let changed = words(owners);
    Rows::of([&changed]).execute(db, OUTDATE)?;
    let sql = "SELECT 1 FROM pending
        WHERE string_to_array(owners, ' ') && string_to_array(?1, ' ') LIMIT 1";
    db.one::<i64>(sql, &[&changed])?.map_or(Ok(()), |_| Err(Error::Overtaken))
}

fn altered(id: u64) -> Error {
    Error::Altered(format!("row {id} of the table `pending` is not as a gateway wrote it"))
}

/// A principal with a space in it makes several words, which only refuses more.
fn words(owners: &BTreeSet<Owner>) -> String {
    owners.iter().map(Owner::to_string).collect::<Vec<_>>().join(" ")
}

fn owners_in(words: &str) -> BTreeSet<Owner> {
    words.split_whitespace().map(Owner::named).collect()
}
