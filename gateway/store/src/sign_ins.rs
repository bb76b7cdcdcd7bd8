//! People's sessions at the console, and the one-time links that begin one. Only keyed digests of
//! their secrets are kept.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use jiff::Timestamp;
use lockgate_audit::{Digest, Event};
use lockgate_config::{ExposeSecret, SecretString};

use crate::sql::from_row;
use crate::{Result, SignIns};

const LINK: &str = "sign-in link";

/// What a browser shows to use its session. Neither half is worth anything alone.
#[derive(Debug, Clone)]
pub struct SessionSecrets {
    /// The half that the browser sends by itself.
    pub cookie: SecretString,
    /// The half that only the console's own script can send.
    pub proof: SecretString,
}

/// A session in force.
#[derive(Debug, Clone)]
pub struct SignIn {
    /// Whose it is.
    pub principal: String,
    /// When it ends.
    pub expires: Timestamp,
}

from_row! { SignIn { principal, expires } }

/// What a person signed in with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SignInMethod {
    /// Their key.
    Key,
    /// A one-time link.
    Link,
    /// The identity provider.
    Sso,
}

impl SignIns {
    /// Begins a session and records it. `key` is the principal's secret, if the config sets it.
    pub async fn sign_in(
        &self,
        principal: String,
        key: Option<&SecretString>,
        method: SignInMethod,
        life: Duration,
    ) -> Result<(SessionSecrets, SignIn)> {
        let secrets = SessionSecrets { cookie: fresh_secret(), proof: fresh_secret() };
        let id = self.session_id(&secrets);
        let key = self.key_mark(key);
        self.write(move |tx| {
            let expires = tx.after(life);
            tx.drop_expired(&["sign_ins"])?;
            let sql = "INSERT INTO sign_ins VALUES (?1, ?2, ?3, ?4)";
            tx.execute(sql, &[&id, &principal, &key, &expires])?;
            let mut record = tx.record_by(&principal, Event::SignedIn);
            record.detail.insert("with".into(), method.as_str().into());
            tx.append(record, &[])?;
            Ok((secrets, SignIn { principal, expires }))
        })
        .await
    }

    /// The session with these secrets, unless it has ended or `key_of` its principal has changed.
    pub async fn signed_in<'a>(
        &self,
        secrets: &SessionSecrets,
        key_of: impl FnOnce(&str) -> Option<&'a SecretString>,
    ) -> Result<Option<SignIn>> {
        let id = self.session_id(secrets);
        let sql = "SELECT principal, expires, key FROM sign_ins WHERE id = ?1 AND expires > ?2";
        let found: Option<(SignIn, _)> = self.one(sql, &[&id, &Timestamp::now()]).await?;
        let Some((session, key)) = found else { return Ok(None) };
        Ok((self.key_mark(key_of(&session.principal)) == key).then_some(session))
    }

    /// Ends a session, and records it if there was one.
    pub async fn sign_out(&self, secrets: &SessionSecrets) -> Result<()> {
        let id = self.session_id(secrets);
        self.write(move |tx| {
            let sql = "SELECT principal FROM sign_ins WHERE id = ?1";
            let Some(principal) = tx.db.one::<String>(sql, &[&id])? else { return Ok(()) };
            tx.execute("DELETE FROM sign_ins WHERE id = ?1", &[&id])?;
            let record = tx.record_by(&principal, Event::SignedOut);
            tx.append(record, &[]).map(drop)
        })
        .await
    }

    /// Makes the token of a link that signs `principal` in once, within `life`.
    pub async fn issue_link(&self, principal: String, life: Duration) -> Result<SecretString> {
        let token = fresh_secret();
        let id = self.fingerprint(LINK, &[token.expose_secret()]);
        self.write(move |tx| {
            let expires = tx.after(life);
            tx.drop_expired(&["sign_in_links"])?;
            let sql = "INSERT INTO sign_in_links VALUES (?1, ?2, ?3)";
            tx.execute(sql, &[&id, &principal, &expires]).map(|_| token)
        })
        .await
    }

    /// Spends a link, and returns whose it was. Of any number of attempts, one at most succeeds.
    pub async fn spend_link(&self, token: &str) -> Result<Option<String>> {
        let id = self.fingerprint(LINK, &[token]);
        let sql = "SELECT principal FROM sign_in_links WHERE id = ?1 AND expires > ?2";
        // A stranger's guess must not cost a turn of the writer.
        let Some(principal) = self.one(sql, &[&id, &Timestamp::now()]).await? else {
            return Ok(None);
        };
        let sql = "DELETE FROM sign_in_links WHERE id = ?1";
        self.write(move |tx| Ok((tx.execute(sql, &[&id])? > 0).then_some(principal))).await
    }

    fn session_id(&self, SessionSecrets { cookie, proof }: &SessionSecrets) -> Digest {
        self.fingerprint("console session", &[cookie.expose_secret(), proof.expose_secret()])
    }

    fn key_mark(&self, key: Option<&SecretString>) -> Option<Digest> {
        key.map(|key| self.fingerprint("session's key", &[key.expose_secret()]))
    }
}

impl SignInMethod {
    fn as_str(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Link => "link",
            Self::Sso => "sso",
        }
    }
}

fn fresh_secret() -> SecretString {
    BASE64.encode(rand::random::<[u8; 32]>()).into()
}
