//! People's sessions at the console, and the one-time links that begin one. Only keyed digests of
//! their secrets are kept.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_config::{ExposeSecret, SecretString};
use lockgate_net::oauth::random_token;

use crate::sql::row;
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

row! { SignIn { principal, expires } }

/// What a person signed in with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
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
        let secrets =
            SessionSecrets { cookie: random_token().into(), proof: random_token().into() };
        let id = self.session_id(&secrets);
        let key = self.key_mark(key);
        // This may be an operator who has come about a full disk.
        self.writer.shared.room.make();
        self.write(move |tx| {
            tx.keep("sign_ins", id, (&principal, key), life)?;
            tx.log(
                Record::of(Event::SignedIn).by(&principal).with("with", method.to_string()),
                None,
            )?;
            Ok((secrets, SignIn { principal, expires: tx.after(life) }))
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
            let sql = "DELETE FROM sign_ins WHERE id = ?1 RETURNING principal";
            let Some(principal) = tx.db.one::<String>(sql, &[&id])? else { return Ok(()) };
            tx.log(Record::of(Event::SignedOut).by(principal), None)
        })
        .await
    }

    /// Makes the token of a link that signs `principal` in once, within `life`.
    pub async fn issue_link(&self, principal: String, life: Duration) -> Result<SecretString> {
        let token = SecretString::from(random_token());
        let id = self.fingerprint(LINK, &[token.expose_secret()]);
        self.write(move |tx| tx.keep("sign_in_links", id, principal, life)).await?;
        Ok(token)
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
