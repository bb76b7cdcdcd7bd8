//! Keys made with `keys create`. Only their hashes are kept.

use std::collections::HashSet;

use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_config::KeyKind;
use serde::{Deserialize, Serialize};

use crate::sql::{AsJson, Params, row};
use crate::tx::Tx;
use crate::{Principals, Result};

const COLUMNS: &str = "name, kind, roles, person, require_run, created, revoked";

/// What is known of a key, its secret aside.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    /// Its name, which is never given to another key.
    pub name: String,
    /// An agent's or a person's.
    #[serde(default)]
    pub kind: KeyKind,
    /// Its roles.
    #[serde(default)]
    pub roles: Vec<String>,
    /// The person behind it.
    pub user: Option<String>,
    /// Whether its calls must name a run.
    #[serde(default)]
    pub require_run: bool,
    /// When it was made; none for a key of the config.
    pub created: Option<Timestamp>,
    /// When it was revoked.
    pub revoked: Option<Timestamp>,
}

/// The hash of a key's secret. Secrets are random and long, so a fast hash is enough.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyHash(Digest);

/// Which keys are wanted.
#[derive(Debug, Clone, Copy)]
pub enum KeyFilter<'a> {
    /// Every key, revoked ones too.
    All,
    /// The key with this name, revoked or not.
    Named(&'a str),
    /// The key in force that has this hash.
    InForce(KeyHash),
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
        format!("key:{}", self.name)
    }
}

impl Principals {
    /// Adds a key, and returns it as stored; none if its name is taken.
    pub async fn create_key(&self, key: Key, hash: KeyHash, actor: String) -> Result<Option<Key>> {
        self.write(move |tx| {
            let key = Key { created: Some(tx.now), revoked: None, ..key };
            let sql = format!(
                "INSERT INTO keys ({COLUMNS}, hash) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
                 ON CONFLICT DO NOTHING"
            );
            if tx.execute(&sql, &[&key, &hash.0])? == 0 {
                return Ok(None);
            }
            let record =
                Record { principal: Some(key.principal()), ..Record::of(Event::KeyCreated) };
            let record = record.with("kind", key.kind.as_str()).with("roles", key.roles.clone());
            tx.log(record.by(actor), key.user.as_deref().map(|user| ("user", user.into())))?;
            Ok(Some(key))
        })
        .await
    }

    /// Revokes a key, and returns whether there was one in force with that name.
    pub async fn revoke_key(&self, name: String, actor: String) -> Result<bool> {
        self.write(move |tx| revoke(tx, &name, &actor)).await
    }

    /// The hashes of the keys in force.
    pub async fn key_hashes(&self) -> Result<HashSet<KeyHash>> {
        let hashes: Vec<Digest> =
            self.all("SELECT hash FROM keys WHERE revoked IS NULL", &[]).await?;
        Ok(hashes.into_iter().map(KeyHash).collect())
    }

    /// The keys that match, by name.
    pub async fn keys(&self, filter: KeyFilter<'_>) -> Result<Vec<Key>> {
        let (clause, params): (_, Params<'_>) = match &filter {
            KeyFilter::All => ("ORDER BY name", &[]),
            KeyFilter::Named(name) => ("WHERE name = ?1", &[name]),
            KeyFilter::InForce(hash) => ("WHERE hash = ?1 AND revoked IS NULL", &[&hash.0]),
        };
        self.all(&format!("SELECT {COLUMNS} FROM keys {clause}"), params).await
    }
}

pub(crate) fn revoke(tx: &mut Tx<'_>, name: &str, actor: &str) -> Result<bool> {
    let sql = "UPDATE keys SET revoked = ?2 WHERE name = ?1 AND revoked IS NULL";
    let revoked = tx.execute(sql, &[&name, &tx.now])? > 0;
    if revoked {
        let principal = Some(format!("key:{name}"));
        tx.log(Record { principal, ..Record::of(Event::KeyRevoked).by(actor) }, None)?;
    }
    Ok(revoked)
}

row! { Key { name, kind, roles as AsJson, user, require_run, created, revoked } }
