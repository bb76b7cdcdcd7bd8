//! Telling a client where tokens come from: RFC 9728 metadata, and challenges that point to it.

use http::StatusCode;
use lockgate_config::{Oidc, Reach, ServerName};
use lockgate_identity::{AuthError, TokenError};
use lockgate_wire::Json;
use serde_json::json;

use crate::response::{self, Rejection, Response};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// The metadata that `path` asks for, if it does. Any server's name is answered alike, since
/// which servers there are is no business of a stranger's.
pub(crate) fn document(oidc: Option<&Oidc>, path: &str) -> Option<Response> {
    let oidc = oidc?;
    let route = resource(path.strip_prefix(WELL_KNOWN)?)?;
    let issuer = if oidc.server.is_some() { &oidc.resource } else { &oidc.issuer };
    let mut document = json!({
        "resource": format!("{}{route}", oidc.resource),
        "resource_name": "Lockgate",
        "authorization_servers": [issuer],
        "bearer_methods_supported": ["header"],
    });
    if has_scopes(oidc) {
        document["scopes_supported"] = json!(oidc.scopes);
    }
    Some(response::json(StatusCode::OK, Json::from(document)))
}

/// The answer to a request for `path` that was not let in.
pub(crate) fn rejection(oidc: Option<&Oidc>, path: &str, error: &AuthError) -> Rejection {
    let (status, code) = match error {
        AuthError::Store(_) | AuthError::Provider(_) => {
            return Rejection::new(StatusCode::SERVICE_UNAVAILABLE, error);
        }
        AuthError::Token(TokenError::Scope(_)) => {
            (StatusCode::FORBIDDEN, r#", error="insufficient_scope""#)
        }
        // A challenge would send the user round the provider for the same token again.
        AuthError::Token(cause) if cause.is_insufficient() => {
            return Rejection::new(StatusCode::FORBIDDEN, error);
        }
        AuthError::Missing | AuthError::UnknownCertificate => (StatusCode::UNAUTHORIZED, ""),
        _ => (StatusCode::UNAUTHORIZED, r#", error="invalid_token""#),
    };
    let mut challenge = format!(r#"Bearer realm="lockgate"{code}"#);
    if let Some(oidc) = oidc {
        let route = resource(path).unwrap_or("/mcp");
        challenge += &format!(r#", resource_metadata="{}{WELL_KNOWN}{route}""#, oidc.resource);
        if has_scopes(oidc) {
            challenge += &format!(r#", scope="{}""#, oidc.scopes.join(" "));
        }
    }
    Rejection { challenge: challenge.parse().ok().map(Box::new), ..Rejection::new(status, error) }
}

/// The scopes are the provider's. The gateway's own tokens have none.
fn has_scopes(oidc: &Oidc) -> bool {
    oidc.server.is_none() && !oidc.scopes.is_empty()
}

/// `path`, if it is that of a resource. Such a path is safe to quote.
fn resource(path: &str) -> Option<&str> {
    match Reach::of_path(path)? {
        Reach::Server(name) if ServerName::new(name).is_err() => None,
        _ => Some(path.trim_end_matches('/')),
    }
}
