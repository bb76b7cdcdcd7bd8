//! How a browser carries its session: half in a cookie, which no script can read, and half in a
//! header, which no other page can send. The header stops forged requests, and the use of a cookie
//! that the browser has handed to another port of this host.

use axum::http::header::{COOKIE, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use lockgate_config::{Config, ExposeSecret, SecretString};
use lockgate_policy::Subject;
use lockgate_store::SessionSecrets;

use crate::api::PREFIX;
use crate::problem::{Problem, Result};

pub(crate) const COOKIE_NAME: &str = "lockgate_session";
pub(crate) const PROOF_HEADER: &str = "Lockgate-Proof";

/// The secrets that a request shows; none if it has no cookie.
pub(crate) fn secrets(headers: &HeaderMap) -> Result<Option<SessionSecrets>> {
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    let value = |pair: &str| Some(pair.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('=')?.into());
    let Some(cookie) = lines.into_iter().find_map(|line| line.split(';').find_map(value)) else {
        return Ok(None);
    };
    let proof = headers.get(PROOF_HEADER).and_then(|proof| proof.to_str().ok());
    let unproven = || Problem::forbidden(format!("a session needs its {PROOF_HEADER} header"));
    Ok(Some(SessionSecrets { cookie, proof: proof.ok_or_else(unproven)?.into() }))
}

/// The `Set-Cookie` that answers `request`: it begins a session or, with no secrets, ends one.
pub(crate) fn cookie(
    config: &Config,
    request: &HeaderMap,
    secrets: Option<&SessionSecrets>,
) -> String {
    let (value, seconds) =
        secrets.map_or(("", 0), |it| (it.cookie.expose_secret(), config.admin_session.as_secs()));
    // A proxy may end TLS, so the page's own origin tells more than the socket does.
    let is_secure = request.get(ORIGIN).is_some_and(|it| it.as_bytes().starts_with(b"https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    format!(
        "{COOKIE_NAME}={value}; Path={PREFIX}; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"
    )
}

/// The secret of a principal's key, if the config sets it. Sessions end when it changes.
pub(crate) fn configured_secret<'a>(
    config: &'a Config,
    principal: &str,
) -> Option<&'a SecretString> {
    let name = Subject::key_in(principal)?;
    config.keys.iter().find(|key| key.name == name).map(|key| &key.secret)
}

pub(crate) fn ended() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "the session has ended; sign in again")
}
