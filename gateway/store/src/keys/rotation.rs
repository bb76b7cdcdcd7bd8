//! Giving a key another secret. Its name, and so its principal, stays.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_policy::Subject;

use super::{AccessRefusal, Key, KeyHash, named};
use crate::tx::Tx;
use crate::{Heirs, Principals, Result};

/// What becomes of a key.
#[derive(Debug, Clone, Copy)]
pub struct Rotation {
    /// How long its earlier secrets go on working, at most.
    pub overlap: Duration,
    /// When it expires from now on, if that is to change.
    pub expires: Option<Timestamp>,
}

impl Principals {
    /// Gives a key in force the secret with this hash, and returns it as stored.
    pub async fn rotate_key(
        &self,
        name: String,
        hash: KeyHash,
        rotation: Rotation,
        heirs: Heirs,
        actor: String,
    ) -> Result<Result<Key, AccessRefusal>> {
        self.write_ending(move |tx| {
            // What an expired key has lost must not come back with a later expiry.
            if !named(**tx, &name)?.is_some_and(|key| key.is_in_force(tx.now)) {
                return Ok(Err(AccessRefusal::NotFound));
            }
            if !heirs.remain(**tx)? {
                return Ok(Err(AccessRefusal::LastAdmin));
            }
            rotate(tx, &name, hash, rotation, &actor)?;
            Ok(named(**tx, &name)?.ok_or(AccessRefusal::NotFound))
        })
        .await
    }
}

pub(crate) fn rotate(
    tx: &mut Tx<'_>,
    name: &str,
    KeyHash(hash): KeyHash,
    Rotation { overlap, expires }: Rotation,
    actor: &str,
) -> Result<()> {
    let until = tx.after(overlap);
    let principal = Subject::id_of_key(name);
    let sql = "INSERT INTO old_secrets SELECT hash, name, ?2 FROM keys WHERE name = ?1";
    tx.execute(sql, &[&name, &until])?;
    let sql = "UPDATE old_secrets SET expires = ?2 WHERE name = ?1 AND expires > ?2";
    tx.execute(sql, &[&name, &until])?;
    // Whoever had an earlier secret may have signed in with it.
    for table in ["sign_ins", "sign_in_links"] {
        let sql = format!("UPDATE {table} SET expires = ?2 WHERE principal = ?1 AND expires > ?2");
        tx.execute(&sql, &[&principal, &until])?;
    }
    let sql = "UPDATE keys SET hash = ?2, rotated = ?3, expires = coalesce(?4, expires)
        WHERE name = ?1";
    tx.execute(sql, &[&name, &hash, &tx.now, &expires])?;

    let mut record = Record { principal: Some(principal), ..Record::of(Event::KeyRotated) };
    record = record.with("overlap_until", format!("{until:.3}"));
    if let Some(expires) = expires {
        record = record.with("expires", format!("{expires:.3}"));
    }
    tx.log(record.by(actor), None)
}
