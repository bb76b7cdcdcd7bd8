//! People who are or were disabled.
//!
//! A row outlives `enable`, since it is what keeps ended the credentials that the store does not
//! hold: those of the config, and the provider's tokens.

mod credential;
mod endings;
mod holdings;

use std::collections::BTreeSet;

pub use credential::{Credential, Cutoff, Heirs, Issuer, Standing};
pub use endings::EndingId;
pub use holdings::Holdings;
use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_policy::Subject;
use serde_json::json;

use crate::sql::row;
use crate::tx::{Tx, View};
use crate::{AccessRefusal, Principals, Result, keys, principals};

pub(crate) const PEOPLE: &str = "SELECT person, address, actor, disabled, enabled FROM people";
/// What a person's id in the log begins with.
pub(crate) const PREFIX: &str = "person:";

/// The latest time that somebody was disabled.
#[derive(Debug, Clone)]
pub struct Disabling {
    pub(crate) person: Digest,
    pub(crate) address: Option<Vec<u8>>,
    /// Who did it.
    pub actor: String,
    /// When.
    pub disabled: Timestamp,
    /// When they were enabled again.
    pub enabled: Option<Timestamp>,
}

row! { Disabling { person, address, actor, disabled, enabled } }

/// A credential of the config or the provider, as it was when its person was disabled.
#[derive(Debug, Clone)]
pub(crate) struct Marked {
    mark: Digest,
    principal: String,
    /// When the latest of its tokens expires.
    expires: Timestamp,
}

row! { Marked { mark, principal, expires } }

impl Principals {
    /// How the log names a person. It confirms no guess at their address.
    pub fn person_id(&self, user: &str) -> String {
        format!("{PREFIX}{}", self.vault.user(user))
    }

    /// Disables a person, and ends all of theirs but their accounts. `configured` are their
    /// credentials in the config.
    pub async fn disable(
        &self,
        user: String,
        configured: Vec<Credential>,
        heirs: Heirs,
        actor: String,
        reason: Option<String>,
    ) -> Result<Result<(), AccessRefusal>> {
        let person = self.vault.user(&user);
        let address = Some(self.vault.seal(&purpose(person), &[user.as_bytes()]));
        let marked = |Credential { mark, principal, .. }| Marked {
            mark,
            principal,
            expires: Timestamp::UNIX_EPOCH,
        };
        let marked = configured.into_iter().map(marked).collect();
        self.write_ending(move |tx| {
            if is_disabled(**tx, person)? {
                return Ok(Ok(()));
            }
            if !heirs.remain(**tx)? {
                return Ok(Err(AccessRefusal::LastAdmin));
            }
            let about = json!({ "user": user, "reason": reason });
            disable(tx, person, address, marked, &actor, Some(about)).map(Ok)
        })
        .await
    }

    /// Lets a person sign in again.
    pub async fn enable(&self, user: String, actor: String, reason: Option<String>) -> Result<()> {
        let person = self.vault.user(&user);
        let about = json!({ "user": user, "reason": reason });
        self.write_ending(move |tx| enable(tx, person, &actor, Some(about))).await
    }

    /// The latest time that this person was disabled, if ever.
    pub async fn disabling(&self, user: &str) -> Result<Option<Disabling>> {
        self.one(&format!("{PEOPLE} WHERE person = ?1"), &[&self.vault.user(user)]).await
    }

    /// The addresses of all who are or were disabled, but for the erased ones.
    pub async fn disabled_users(&self) -> Result<Vec<String>> {
        let rows: Vec<Disabling> = self.all(PEOPLE, &[]).await?;
        let open = |row: Disabling| self.vault.open(&purpose(row.person), row.address?);
        Ok(rows.into_iter().filter_map(|row| String::from_utf8(open(row)?).ok()).collect())
    }

    /// The principals that have called as this person, or were theirs when they were disabled.
    pub async fn past_principals(&self, user: &str) -> Result<Vec<String>> {
        let sql = "SELECT principal FROM runs WHERE person = ?1
            UNION SELECT principal FROM ended_credentials WHERE person = ?1";
        self.all(sql, &[&self.vault.user(user)]).await
    }
}

pub(crate) fn is_disabled(view: View<'_>, person: Digest) -> Result<bool> {
    let sql = "SELECT enabled IS NULL FROM people WHERE person = ?1";
    Ok(view.db.one(sql, &[&person])?.unwrap_or(false))
}

pub(crate) fn disable(
    tx: &mut Tx<'_>,
    person: Digest,
    address: Option<Vec<u8>>,
    mut marked: Vec<Marked>,
    actor: &str,
    about: Option<serde_json::Value>,
) -> Result<()> {
    let sql = "INSERT INTO people VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT (person)
        DO UPDATE SET address = ?2, actor = ?3, disabled = ?4, enabled = NULL";
    tx.execute(sql, &[&person, &address, &actor, &tx.now])?;
    let mut stored = keys::of_person(**tx, person)?;
    // Their subjects at the provider stay theirs, whatever address those come back with.
    for (principal, expires) in principals::of_person(**tx, person)? {
        // What they made under an earlier address has that as its `user`.
        stored
            .extend(tx.db.all::<String>("SELECT name FROM keys WHERE maker = ?1", &[&principal])?);
        marked.push(Marked { mark: credential::mark(tx.vault, &principal), principal, expires });
    }
    // Of two for one mark, the later stays.
    marked.sort_by_key(|it| it.expires);
    for credential in &marked {
        let sql = "INSERT INTO ended_credentials (mark, principal, expires, person)
            VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (mark) DO UPDATE SET principal = ?2, expires = ?3, person = ?4";
        tx.execute(sql, &[credential, &person])?;
    }
    let mut ids: BTreeSet<_> = marked.into_iter().map(|it| it.principal).collect();
    ids.extend(stored.iter().map(|name| Subject::id_of_key(name)));
    let ids = Vec::from_iter(ids);

    let record = record(Event::PersonDisabled, person, actor).with("principals", ids.clone());
    tx.log(record, about.map(|about| ("person", about.into())))?;
    for name in stored {
        keys::revoke(tx, &name, actor)?;
    }
    holdings::end(tx, &ids, actor)
}

pub(crate) fn enable(
    tx: &mut Tx<'_>,
    person: Digest,
    actor: &str,
    about: Option<serde_json::Value>,
) -> Result<()> {
    let sql = "UPDATE people SET enabled = ?2 WHERE person = ?1 AND enabled IS NULL";
    if tx.execute(sql, &[&person, &tx.now])? == 0 {
        return Ok(());
    }
    // A request that was let in just before they were disabled may have begun a session since.
    let ids: Vec<_> = principals::of_person(**tx, person)?.into_keys().collect();
    holdings::end(tx, &ids, actor)?;
    let about = about.map(|about| ("person", about.into()));
    tx.log(record(Event::PersonEnabled, person, actor), about)
}

fn record(event: Event, person: Digest, actor: &str) -> Record {
    Record { principal: Some(format!("{PREFIX}{person}")), ..Record::of(event).by(actor) }
}

/// Ties a sealed address to its row.
fn purpose(person: Digest) -> String {
    format!("address of {person}")
}
