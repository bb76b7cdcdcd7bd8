//! What the disabling of people means for one credential.

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_policy::Subject;

use crate::tx::View;
use crate::{KeyHash, Principals, Result, Vault};

/// A credential, as the store can tell it from others.
#[derive(Debug, Clone)]
pub struct Credential {
    pub(super) principal: String,
    pub(super) mark: Digest,
    person: Option<Digest>,
    issuer: Issuer,
}

/// Where a credential comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Issuer {
    /// It is a stored key.
    Store,
    /// It is a key of the config, with this secret; or a certificate.
    Config(Option<KeyHash>),
    /// It is a token, or a sign-in.
    Provider,
}

/// Whether a credential's person may use it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// They may, unless it is a token from before they were disabled.
    Good(Option<Cutoff>),
    /// They are disabled.
    Disabled,
    /// It was ended when they were disabled.
    Ended,
}

/// What tells a person's tokens that were ended from those that came later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cutoff {
    /// The latest time that they were disabled.
    pub disabled: Timestamp,
    /// When the latest of the tokens expires that had been seen by then.
    pub seen_until: Option<Timestamp>,
}

/// The admins who would be left after a change. None if the change ends no admin's credential.
#[derive(Debug, Clone, Default)]
pub struct Heirs(pub Option<Vec<Credential>>);

impl Principals {
    /// The credential of `subject`.
    pub fn credential(&self, subject: &Subject, issuer: Issuer) -> Credential {
        let mark = match issuer {
            Issuer::Config(Some(KeyHash(secret))) => mark(&self.vault, &secret.to_string()),
            _ => mark(&self.vault, &subject.id),
        };
        let person = self.vault.person(subject);
        Credential { principal: subject.id.to_string(), mark, person, issuer }
    }

    /// How a credential of the config or the provider stands. A stored key is revoked instead.
    pub async fn standing(&self, credential: Credential) -> Result<Standing> {
        if credential.person.is_none() {
            return Ok(Standing::Good(None));
        }
        self.read(move |view| credential.standing(view)).await
    }
}

impl Credential {
    fn standing(&self, view: View<'_>) -> Result<Standing> {
        let Some(person) = self.person else { return Ok(Standing::Good(None)) };
        let sql = "SELECT disabled, enabled IS NULL,
                (SELECT expires FROM ended_credentials WHERE mark = ?2)
            FROM people
            WHERE person IN (?1, (SELECT person FROM ended_credentials WHERE mark = ?2))";
        let rows: Vec<(Timestamp, (bool, Option<Timestamp>))> =
            view.db.all(sql, &[&person, &self.mark])?;
        let mut latest = None;
        let mut was_ended = false;
        for (disabled, (is_disabled, seen_until)) in rows {
            if is_disabled {
                return Ok(Standing::Disabled);
            }
            latest = latest.max(Some(Cutoff { disabled, seen_until }));
            // The provider issues new credentials under the same name.
            was_ended |= seen_until.is_some() && self.issuer != Issuer::Provider;
        }
        Ok(if was_ended { Standing::Ended } else { Standing::Good(latest) })
    }

    /// Whether it is in force, and will be until somebody ends it.
    fn lasts(&self, view: View<'_>) -> Result<bool> {
        if self.issuer != Issuer::Store {
            return Ok(matches!(self.standing(view)?, Standing::Good(_)));
        }
        let sql = "SELECT revoked IS NULL AND expires IS NULL FROM keys WHERE name = ?1";
        Ok(view.db.one(sql, &[&Subject::key_in(&self.principal)])?.unwrap_or(false))
    }
}

impl Heirs {
    /// This is asked in the change's own transaction, so that two admins cannot end each other.
    pub(crate) fn remain(&self, view: View<'_>) -> Result<bool> {
        let Some(heirs) = &self.0 else { return Ok(true) };
        for heir in heirs {
            if heir.lasts(view)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub(super) fn mark(vault: &Vault, name: &str) -> Digest {
    vault.fingerprint("credential", &[name.as_bytes()])
}
