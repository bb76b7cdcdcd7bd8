//! Keys made with `keys create`. Only their hashes are kept.

use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_config::KeyKind;
use lockgate_wire::Json;
use serde::{Deserialize, Serialize};

use crate::Sealed;
use crate::sql::{AsJson, Row};
use crate::{Result, Store};

const SELECT: &str = "SELECT name, kind, roles, person, require_run, created, revoked FROM keys";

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

impl Store {
    /// Adds a key, and returns it as stored; none if its name is taken.
    pub async fn create_key(&self, key: Key, hash: KeyHash, actor: String) -> Result<Option<Key>> {
        self.write(move |tx| {
            let key = Key { created: Some(tx.now), revoked: None, ..key };
            let Key { name, kind, roles, user, require_run, created, .. } = &key;
            let sql =
                "INSERT INTO keys VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL) ON CONFLICT DO NOTHING";
            if tx
                .execute(sql, &[name, &hash.0, kind, &AsJson(roles), user, require_run, created])?
                == 0
            {
                return Ok(None);
            }
            let mut record = tx.record_by(&actor, Event::KeyCreated);
            record.principal = Some(key.principal());
            record.detail.insert("kind".into(), kind.as_str().into());
            record.detail.insert("roles".into(), roles.clone().into());
            let user = user.as_deref().map(|it| Sealed::new(tx.vault, "user", &Json::from(it)));
            tx.append(record, user.as_slice())?;
            Ok(Some(key))
        })
        .await
    }

    /// Revokes a key, and returns whether there was one in force with that name.
    pub async fn revoke_key(&self, name: String, actor: String) -> Result<bool> {
        self.write(move |tx| {
            let (sql, now) =
                ("UPDATE keys SET revoked = ?2 WHERE name = ?1 AND revoked IS NULL", tx.now);
            let revoked = tx.execute(sql, &[&name, &now])? > 0;
            if revoked {
                let principal = Some(format!("key:{name}"));
                tx.append(Record { principal, ..tx.record_by(&actor, Event::KeyRevoked) }, &[])?;
            }
            Ok(revoked)
        })
        .await
    }

    /// The key in force that has this hash.
    pub async fn key_by_hash(&self, hash: KeyHash) -> Result<Option<Key>> {
        let sql = format!("{SELECT} WHERE hash = ?1 AND revoked IS NULL");
        self.read(move |view| view.db.one(&sql, &[&hash.0], key)).await
    }

    /// The key with this name, revoked or not.
    pub async fn key_by_name(&self, name: String) -> Result<Option<Key>> {
        self.read(move |view| view.db.one(&format!("{SELECT} WHERE name = ?1"), &[&name], key))
            .await
    }

    /// Every key, revoked ones too.
    pub async fn keys(&self) -> Result<Vec<Key>> {
        self.read(|view| view.db.all(&format!("{SELECT} ORDER BY name"), &[], key)).await
    }
}

fn key(row: &mut Row<'_>) -> Result<Key> {
    Ok(Key {
        name: row.take()?,
        kind: row.take()?,
        roles: row.take::<AsJson<_>>()?.0,
        user: row.take()?,
        require_run: row.take()?,
        created: row.take()?,
        revoked: row.take()?,
    })
}
