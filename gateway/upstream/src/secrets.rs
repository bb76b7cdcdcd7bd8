//! Keeping secrets out of what a server says about a failure.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use lockgate_wire::{Json, RpcError};
use moka::sync::Cache;
use url::Url;

use crate::user_keys::SessionKey;

/// Shorter values are settings such as `1` or `on`, and would match inside any text.
const SHORTEST: usize = 4;
/// Shorter parts of a path or a value are words such as `mcp` or `Bearer`.
const SHORTEST_PART: usize = 8;
/// Far more than anybody is shown, so that guards find whole whatever begins in the part that is.
const EXCERPT_BYTES: usize = 8192;
/// One of these is in the name of a header or a parameter that carries a credential.
const CREDENTIAL_WORDS: [&str; 7] = ["auth", "cookie", "key", "pass", "secret", "session", "token"];

/// Every value that a server was given.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// The longest first, so that no part of one is left behind.
    configured: Vec<String>,
    /// The tokens that it has been sent of late. Clones share them.
    tokens: Option<Cache<String, ()>>,
    key: Option<Arc<SessionKey>>,
}

impl Secrets {
    pub(crate) fn of(values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut configured = Vec::new();
        for value in values.into_iter().map(Into::into).filter(|value| value.len() >= SHORTEST) {
            // A server may quote the token without its scheme, one line of a key, or a password
            // out of a URL. The folders of a search path are no secrets each.
            let parts = value.split(|it: char| it.is_whitespace() || matches!(it, ':' | '@'));
            let is_secret = |part: &&str| part.len() >= SHORTEST_PART && !value.starts_with('/');
            configured.extend(parts.filter(is_secret).map(String::from));
            configured.push(value.escape_default().to_string());
            configured.push(value);
        }
        configured.sort_by_key(|secret| Reverse(secret.len()));
        Self { configured, tokens: None, key: None }
    }

    pub(crate) fn of_endpoint(url: &Url, headers: &HeaderMap) -> Self {
        let headers = headers.values().map(|it| String::from_utf8_lossy(it.as_bytes()));
        let path = url.path().split('/').filter(|part| part.len() >= SHORTEST_PART);
        let query = url.query().unwrap_or_default().split(['&', '=']);
        let decoded = url.query_pairs().map(|(_, value)| value);
        Self::of(path.chain(query).map(From::from).chain(decoded).chain(headers))
    }

    /// Only what is surely a credential. A success may well hold a tenant's id or a version.
    pub(crate) fn of_credentials(url: &Url, headers: &HeaderMap, token: Option<&str>) -> Self {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.as_str().into(), String::from_utf8_lossy(value.as_bytes())));
        let is_credential = |name: &str| CREDENTIAL_WORDS.iter().any(|word| name.contains(word));
        let named =
            url.query_pairs().chain(headers).filter(|it| is_credential(&it.0.to_lowercase()));
        let values = named.map(|(_, value)| value).chain(token.map(From::from));
        Self::of(values.filter(|value| value.len() >= SHORTEST_PART))
    }

    /// These and `more`.
    pub(crate) fn and(&self, more: Vec<String>) -> Self {
        let mut all = Self::of(more).configured;
        all.extend_from_slice(&self.configured);
        all.sort_by_key(|secret| Reverse(secret.len()));
        Self { configured: all, tokens: self.tokens.clone(), key: self.key.clone() }
    }

    /// These and a user's own key.
    pub(crate) fn and_key(&self, key: &Arc<SessionKey>) -> Self {
        Self { key: Some(key.clone()), ..self.and(vec![key.expose().to_owned()]) }
    }

    pub(crate) fn expect_tokens(&mut self) {
        self.tokens = Some(Cache::builder().time_to_idle(Duration::from_hours(2)).build());
    }

    pub(crate) fn note_token(&self, token: &str) {
        if let Some(tokens) = &self.tokens {
            tokens.get_with_by_ref(token, || ());
        }
    }

    /// The beginning of some output, as one line without the secrets.
    pub(crate) fn quote(&self, output: impl AsRef<[u8]>) -> String {
        excerpt(&self.strike(&String::from_utf8_lossy(output.as_ref())))
    }

    pub(crate) fn strike(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if let Some(key) = &self.key {
            text = String::from_utf8_lossy(&key.strike(text.into())).into();
        }
        for (token, ()) in self.tokens.iter().flatten() {
            text = text.replace(&*token, "***");
        }
        self.configured.iter().fold(text, |text, secret| text.replace(secret, "***"))
    }

    pub(crate) fn strike_error(&self, error: RpcError) -> RpcError {
        let data = error.data.and_then(|data| Json::parse(self.strike(data.text())).ok());
        RpcError { code: error.code, message: self.strike(&error.message), data }
    }
}

/// The beginning of some output, as one line.
pub(crate) fn excerpt(text: &str) -> String {
    let mut text = text.trim();
    if text.len() > EXCERPT_BYTES {
        // No detector would know the first half of a secret, so a word that is cut goes whole.
        let is_word = |it: char| it.is_ascii_alphanumeric() || "-_.+/=".contains(it);
        text = text[..text.floor_char_boundary(EXCERPT_BYTES)].trim_end_matches(is_word);
    }
    text.replace(char::is_control, " ")
}

/// Applies the built-in detectors, which read JSON.
pub(crate) fn mask(text: &str) -> String {
    let json = Json::from(text);
    serde_json::from_str(&lockgate_policy::mask_secrets(json.text())).unwrap_or_default()
}
