//! Keys made with `keys create`, or by people for their own agents. Only their hashes are kept.

mod rotation;

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_config::KeyKind;
use lockgate_policy::Subject;
pub use rotation::Rotation;
pub(crate) use rotation::rotate;

use crate::sql::{AsJson, row};
use crate::tx::{Tx, View};
use crate::{Heirs, Principals, Result, Urgency, people};

const COLUMNS: &str =
    "name, kind, roles, person, require_run, created, revoked, expires, rotated, maker, label";
const DAY: Duration = Duration::from_hours(24);

/// What is known of a key, its secret aside.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Key {
    /// Its name, which is never given to another key.
    pub name: String,
    /// An agent's or a person's.
    pub kind: KeyKind,
    /// Its roles. Of a key with a maker, those that they chose.
    pub roles: Vec<String>,
    /// The person behind it.
    pub user: Option<String>,
    /// Whether its calls must name a run.
    pub require_run: bool,
    /// When it was made; none for a key of the config.
    pub created: Option<Timestamp>,
    /// When it was revoked.
    pub revoked: Option<Timestamp>,
    /// When it stops working.
    pub expires: Option<Timestamp>,
    /// When it last got another secret.
    pub rotated: Option<Timestamp>,
    /// The principal of the person who made it for their own agent.
    pub maker: Option<String>,
    /// What its maker calls it.
    pub label: Option<String>,
}

/// The hash of a key's secret. Secrets are random and long, so a fast hash is enough.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyHash(pub(crate) Digest);

/// How many keys one person may make for their own agents.
#[derive(Debug, Clone, Copy, Default)]
pub struct Allowance {
    /// How many may be in force.
    pub in_force: u64,
    /// How many may be made in a day. Each stays in the store for good.
    pub a_day: u64,
}

/// Why a key or a person was left as it was.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessRefusal {
    /// There is or was a key of that name.
    Taken,
    /// No such key is in force.
    NotFound,
    /// The key's user is disabled.
    Disabled,
    /// Its maker has used up their [`Allowance`].
    TooMany,
    /// None of the [`Heirs`] is left.
    LastAdmin,
}

impl KeyHash {
    /// The hash of `secret`.
    pub fn of(secret: &str) -> Self {
        Self(Digest::of(secret.as_bytes()))
    }
}

impl Key {
    /// The principal that the key stands for.
    pub fn principal(&self) -> String {
        Subject::id_of_key(&self.name)
    }

    /// Whether it is neither revoked nor expired.
    pub fn is_in_force(&self, now: Timestamp) -> bool {
        self.revoked.is_none() && self.expires.is_none_or(|expires| now < expires)
    }
}

impl Principals {
    /// Adds a key, and returns it as stored. A key with a maker comes with their `allowance`.
    pub async fn create_key(
        &self,
        key: Key,
        hash: KeyHash,
        allowance: Option<Allowance>,
        actor: String,
    ) -> Result<Result<Key, AccessRefusal>> {
        self.write(move |tx| {
            if let Some(user) = &key.user {
                if people::is_disabled(**tx, tx.vault.user(user))? {
                    return Ok(Err(AccessRefusal::Disabled));
                }
                if let Some(allowance) = allowance
                    && allowance.is_used_up(tx, user)?
                {
                    return Ok(Err(AccessRefusal::TooMany));
                }
            }
            create(tx, Key { created: Some(tx.now), revoked: None, ..key }, hash, actor)
        })
        .await
    }

    /// Revokes a key.
    pub async fn revoke_key(
        &self,
        name: String,
        heirs: Heirs,
        actor: String,
    ) -> Result<Result<Key, AccessRefusal>> {
        self.write_ending(move |tx| {
            if !heirs.remain(**tx)? {
                return Ok(Err(AccessRefusal::LastAdmin));
            }
            let revoked = if revoke(tx, &name, &actor)? { named(**tx, &name)? } else { None };
            Ok(revoked.ok_or(AccessRefusal::NotFound))
        })
        .await
    }

    /// The hashes of all secrets that may be in force.
    pub async fn key_hashes(&self) -> Result<HashSet<KeyHash>> {
        let sql = "SELECT hash FROM keys WHERE revoked IS NULL
            UNION ALL SELECT hash FROM old_secrets";
        Ok(self.all(sql, &[]).await?.into_iter().map(KeyHash).collect())
    }

    /// The key that has or had this secret, unless it is revoked. With it comes the end of the
    /// overlap, if the secret has been replaced.
    pub async fn key_with_secret(&self, hash: KeyHash) -> Result<Option<(Key, Option<Timestamp>)>> {
        let sql = format!(
            "SELECT {COLUMNS}, (SELECT expires FROM old_secrets WHERE hash = ?1) FROM keys
            WHERE revoked IS NULL AND name = coalesce(
                (SELECT name FROM keys WHERE hash = ?1),
                (SELECT name FROM old_secrets WHERE hash = ?1))"
        );
        self.one(&sql, &[&hash.0]).await
    }

    /// The key with this name, in force or not.
    pub async fn key_named(&self, name: String) -> Result<Option<Key>> {
        self.read(move |view| named(view, &name)).await
    }

    /// Every key, in force or not, by name.
    pub async fn keys(&self) -> Result<Vec<Key>> {
        self.read(all).await
    }

    /// When each key was last used, by its name.
    pub async fn key_uses(&self) -> Result<Vec<(String, Timestamp)>> {
        self.all("SELECT name, time FROM key_uses", &[]).await
    }

    /// Notes when keys were used, unless another replica has noted a later time.
    pub async fn note_key_uses(&self, uses: Vec<(String, Timestamp)>) -> Result<()> {
        let sql = "INSERT INTO key_uses (name, time) ?ROWS ON CONFLICT (name)
            DO UPDATE SET time = excluded.time WHERE excluded.time > key_uses.time";
        let note = move |tx: &mut Tx<'_>| tx.execute_for(&uses, sql);
        self.writer.submit(Urgency::Soon, note).await.flushed().await
    }
}

impl Allowance {
    fn is_used_up(self, tx: &Tx<'_>, user: &str) -> Result<bool> {
        let sql = "SELECT count(CASE WHEN revoked IS NULL AND expires > ?2 THEN 1 END),
                count(CASE WHEN created > ?3 THEN 1 END)
            FROM keys WHERE maker IS NOT NULL AND person = ?1";
        let counts = tx.db.one(sql, &[&user, &tx.now, &tx.before(DAY)])?;
        let (in_force, today): (u64, u64) = counts.unwrap_or_default();
        Ok(in_force >= self.in_force || today >= self.a_day)
    }
}

pub(crate) fn revoke(tx: &mut Tx<'_>, name: &str, actor: &str) -> Result<bool> {
    let sql = "UPDATE keys SET revoked = ?2 WHERE name = ?1 AND revoked IS NULL";
    let revoked = tx.execute(sql, &[&name, &tx.now])? > 0;
    if revoked {
        let principal = Some(Subject::id_of_key(name));
        tx.log(Record { principal, ..Record::of(Event::KeyRevoked).by(actor) }, None)?;
    }
    Ok(revoked)
}

/// The names of a person's keys. The databases fold case in different ways, so neither is asked to.
pub(crate) fn of_person(view: View<'_>, person: Digest) -> Result<Vec<String>> {
    let sql = "SELECT name, person FROM keys WHERE person IS NOT NULL";
    let mut keys: Vec<(String, String)> = view.db.all(sql, &[])?;
    keys.retain(|(_, user)| view.vault.user(user) == person);
    Ok(keys.into_iter().map(|(name, _)| name).collect())
}

pub(crate) fn all(view: View<'_>) -> Result<Vec<Key>> {
    view.db.all(&format!("SELECT {COLUMNS} FROM keys ORDER BY name"), &[])
}

pub(crate) fn named(view: View<'_>, name: &str) -> Result<Option<Key>> {
    view.db.one(&format!("SELECT {COLUMNS} FROM keys WHERE name = ?1"), &[&name])
}

fn create(
    tx: &mut Tx<'_>,
    key: Key,
    hash: KeyHash,
    actor: String,
) -> Result<Result<Key, AccessRefusal>> {
    let sql = format!(
        "INSERT INTO keys ({COLUMNS}, hash)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT DO NOTHING"
    );
    if tx.execute(&sql, &[&key, &hash.0])? == 0 {
        return Ok(Err(AccessRefusal::Taken));
    }
    let mut record = Record { principal: Some(key.principal()), ..Record::of(Event::KeyCreated) };
    record = record.with("kind", key.kind.as_str()).with("roles", key.roles.clone());
    if let Some(expires) = key.expires {
        record = record.with("expires", format!("{expires:.3}"));
    }
    tx.log(record.by(actor), key.user.as_deref().map(|user| ("user", user.into())))?;
    Ok(Ok(key))
}

row! {
    Key {
        name, kind, roles as AsJson, user, require_run, created, revoked, expires, rotated, maker,
        label
    }
}
