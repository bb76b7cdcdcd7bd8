//! What a server says in `WWW-Authenticate`.

use std::collections::BTreeSet;

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use http_auth::ChallengeParser;

/// A set of scopes.
pub(super) type Scopes = BTreeSet<String>;

/// A parameter of the `Bearer` challenge in a response's headers.
pub(super) fn parameter(headers: &HeaderMap, name: &str) -> Option<String> {
    let texts = headers.get_all(WWW_AUTHENTICATE).into_iter().filter_map(|it| it.to_str().ok());
    let mut challenges = texts.flat_map(|it| ChallengeParser::new(it).map_while(Result::ok));
    let bearer = challenges.find(|it| it.scheme.eq_ignore_ascii_case("bearer"))?;
    let (_, value) = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.to_unescaped())
}

/// The scopes that the challenge names, if it names any.
pub(super) fn scopes(headers: &HeaderMap) -> Option<Scopes> {
    let scopes = parameter(headers, "scope")?.split_whitespace().map(String::from).collect();
    Some(scopes).filter(|scopes: &Scopes| !scopes.is_empty())
}

/// The value of a `scope` parameter, if there is to be one.
pub(super) fn scope_parameter(scopes: &Scopes) -> Option<String> {
    (!scopes.is_empty()).then(|| scopes.iter().map(String::as_str).collect::<Vec<_>>().join(" "))
}
