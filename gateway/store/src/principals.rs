//! Principals of the identity provider, as last seen. Work that outlives a request has no token to
//! ask.

use std::collections::BTreeMap;

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_config::KeyKind;
use lockgate_policy::Subject;
use serde::{Deserialize, Serialize};

use crate::tx::{Tx, View};
use crate::{Principals, Result, log};

const SELECT: &str = "SELECT id, kind, expires, mapping, subject FROM principals";
/// A `mapping` that no settings have.
const DISOWNED: &str = "";
const WHAT: &str = "a principal";
const PSEUDONYM_BYTES: usize = 16;

/// A principal of the identity provider, as one listener last saw it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SeenPrincipal {
    /// Its id, address and roles.
    pub subject: Subject,
    /// The listener.
    pub kind: KeyKind,
    /// When the latest of its tokens expires.
    pub expires: Timestamp,
    /// Stands for the settings that gave it its roles.
    pub mapping: String,
}

/// What a row keeps sealed.
#[derive(Serialize, Deserialize)]
struct Sighting {
    #[serde(flatten)]
    subject: Subject,
    /// When the row was written. Tokens differ in their lives, so their expiry does not tell.
    noted: Option<Timestamp>,
    /// Whether the log has it so. Earlier releases did not record roles.
    #[serde(default)]
    is_recorded: bool,
}

impl SeenPrincipal {
    /// Whether the provider has refused it since it was last seen.
    pub fn is_disowned(&self) -> bool {
        self.mapping == DISOWNED
    }
}

impl Principals {
    /// A name for an issuer's subject that may stand in records, since it confirms no guess.
    pub fn pseudonym(&self, issuer: &str, subject: &str) -> String {
        hex::encode(&self.fingerprint("principal", &[issuer, subject]).0[..PSEUDONYM_BYTES])
    }

    /// Keeps a principal as just seen. This writes only if that is news.
    pub async fn see_principal(&self, mut seen: SeenPrincipal) -> Result<()> {
        let known = self.seen_principal(seen.subject.id.to_string(), seen.kind).await?;
        seen.expires = known.as_ref().map_or(seen.expires, |it| it.expires.max(seen.expires));
        if known.as_ref() == Some(&seen) {
            return Ok(());
        }
        let SeenPrincipal { subject, kind, expires, mapping } = seen;
        let id = subject.id.clone();
        let sighting = Sighting { subject, noted: Some(Timestamp::now()), is_recorded: true };
        let sealed = self.seal(&purpose(&id, kind), &sighting);
        let sql = "INSERT INTO principals VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT (id, kind) DO UPDATE SET subject = ?3, expires = ?4, mapping = ?5";
        self.write(move |tx| {
            if mapping == DISOWNED {
                log::log_removed(tx, &id, kind)?;
            } else {
                let was = recorded(**tx, &id, kind)?;
                log::log_seen(tx, &sighting.subject, kind, was.as_ref())?;
            }
            if kind == KeyKind::Person {
                // The provider vouches for them again, so its earlier refusal is no longer news.
                let refused = "DELETE FROM principals WHERE id = ?1 AND mapping = ?2";
                tx.execute(refused, &[&id, &DISOWNED])?;
            }
            tx.execute(sql, &[&id, &kind, &sealed, &expires, &mapping]).map(drop)
        })
        .await
    }

    /// Notes that the provider no longer vouches for a principal at the listener of `kind`.
    pub async fn disown(&self, id: String, kind: KeyKind) -> Result<()> {
        match self.seen_principal(id.clone(), kind).await? {
            Some(seen) if seen.is_disowned() => Ok(()),
            Some(_) => self.write(move |tx| disown(tx, &id, kind)).await,
            None => {
                // They may have made keys at the console, before any agent of theirs had a token.
                let Some(person) = self.seen_principal(id, KeyKind::Person).await? else {
                    return Ok(());
                };
                let (expires, mapping) = (Timestamp::UNIX_EPOCH, DISOWNED.into());
                self.see_principal(SeenPrincipal { kind, expires, mapping, ..person }).await
            }
        }
    }

    /// A user as the agents' listener has seen them, if that may be newer than the console's view.
    pub async fn seen_later_as_agent(&self, id: &str) -> Result<Option<SeenPrincipal>> {
        let rows = self.all(&format!("{SELECT} WHERE id = ?1"), &[&id]).await?;
        let sides = rows.into_iter().map(|row| self.open(row)).collect::<Result<Vec<_>>>()?;
        let side = |kind| sides.iter().find(|(seen, _)| seen.kind == kind);
        let Some((agent, noted)) = side(KeyKind::Agent) else { return Ok(None) };
        let is_later = side(KeyKind::Person)
            .is_none_or(|(person, earlier)| earlier < noted || person.expires < agent.expires);
        Ok((is_later || agent.is_disowned()).then(|| agent.clone()))
    }

    /// The principal with this id, if the listener of `kind` has seen it.
    pub async fn seen_principal(&self, id: String, kind: KeyKind) -> Result<Option<SeenPrincipal>> {
        let sql = format!("{SELECT} WHERE id = ?1 AND kind = ?2");
        self.one(&sql, &[&id, &kind]).await?.map(|row| Ok(self.open(row)?.0)).transpose()
    }

    /// Every principal that has been seen, by id.
    pub async fn seen_principals(&self) -> Result<Vec<SeenPrincipal>> {
        let rows = self.all(&format!("{SELECT} ORDER BY id, kind"), &[]).await?;
        rows.into_iter().map(|row| Ok(self.open(row)?.0)).collect()
    }

    fn open(&self, row: Stored) -> Result<(SeenPrincipal, Option<Timestamp>)> {
        let (((id, kind), (expires, mapping)), sealed) = row;
        let Sighting { subject, noted, .. } = self.unseal(WHAT, &purpose(&id, kind), sealed)?;
        Ok((SeenPrincipal { subject, kind, expires, mapping }, noted))
    }
}

/// Tasks, streams, votes, grants and its own keys go by a principal as last seen, which is now stale.
pub(crate) fn disown(tx: &mut Tx<'_>, id: &str, kind: KeyKind) -> Result<()> {
    let sql = "UPDATE principals SET expires = 0, mapping = ?3
        WHERE id = ?1 AND kind = ?2 AND mapping <> ?3";
    if tx.execute(sql, &[&id, &kind, &DISOWNED])? > 0 {
        log::log_removed(tx, id, kind)?;
    }
    Ok(())
}

/// A principal as the log last has it, if it is still vouched for.
fn recorded(view: View<'_>, id: &str, kind: KeyKind) -> Result<Option<Subject>> {
    let sql = "SELECT subject FROM principals WHERE id = ?1 AND kind = ?2 AND mapping <> ?3";
    let Some(sealed) = view.db.one(sql, &[&id, &kind, &DISOWNED])? else { return Ok(None) };
    let plain = view.vault.open(&purpose(id, kind), sealed).unwrap_or_default();
    let sighting = serde_json::from_slice::<Sighting>(&plain).ok();
    Ok(sighting.filter(|it| it.is_recorded).map(|it| it.subject))
}

/// The ids of those that either listener has last seen as this person, each with when the latest
/// of its tokens expires.
pub(crate) fn of_person(view: View<'_>, person: Digest) -> Result<BTreeMap<String, Timestamp>> {
    let mut ids = BTreeMap::new();
    for (((id, kind), (expires, _)), sealed) in view.db.all::<Stored>(SELECT, &[])? {
        // A row that does not open lets nobody in, and must not keep a person from being disabled.
        let plain = view.vault.open(&purpose(&id, kind), sealed).unwrap_or_default();
        let subject = serde_json::from_slice(&plain).ok();
        if subject.and_then(|it| view.vault.person(&it)) == Some(person) {
            let latest = ids.entry(id).or_insert(expires);
            *latest = expires.max(*latest);
        }
    }
    Ok(ids)
}

type Stored = (((String, KeyKind), (Timestamp, String)), Vec<u8>);

/// Ties a sealed subject to its row, so that it cannot be moved to another.
fn purpose(id: &str, kind: KeyKind) -> String {
    format!("principal {id} as {kind}")
}
