//! What a server says in `WWW-Authenticate`.

use std::collections::BTreeSet;

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use http_auth::ChallengeParser;

/// A set of scopes.
pub(super) type Scopes = BTreeSet<String>;

/// A server's `Bearer` challenge.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Challenge {
    pub(super) resource_metadata: Option<String>,
    /// Never empty.
    pub(super) scopes: Option<Scopes>,
    /// Whether the error is `insufficient_scope`.
    pub(super) wants_scope: bool,
}

impl Challenge {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let texts = headers.get_all(WWW_AUTHENTICATE).into_iter().filter_map(|it| it.to_str().ok());
        let mut challenges = texts.flat_map(|it| ChallengeParser::new(it).map_while(Result::ok));
        let Some(bearer) = challenges.find(|it| it.scheme.eq_ignore_ascii_case("bearer")) else {
            return Self::default();
        };
        let parameter = |name: &str| {
            let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let words = |text: String| text.split_whitespace().map(String::from).collect::<Scopes>();
        Self {
            resource_metadata: parameter("resource_metadata"),
            scopes: parameter("scope").map(words).filter(|scopes| !scopes.is_empty()),
            wants_scope: parameter("error").is_some_and(|error| error == "insufficient_scope"),
        }
    }
}

/// The value of a `scope` parameter, if there is to be one.
pub(super) fn scope_parameter(scopes: &Scopes) -> Option<String> {
    (!scopes.is_empty()).then(|| scopes.iter().map(String::as_str).collect::<Vec<_>>().join(" "))
}
