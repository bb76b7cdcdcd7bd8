//! The cookies of one session, by which a load balancer finds its node again.

use std::collections::VecDeque;
use std::convert::Infallible;

use cookie_store::{Cookie, CookieStore};
use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue, Uri};
use url::Url;

/// What RFC 6265, section 6.1, asks a client to keep.
const MAX_COOKIES: usize = 50;
const MAX_LENGTH: usize = 4096;
/// A shorter value is a word such as `a` or `true`, and tells nothing without its name.
const SHORTEST_SECRET: usize = 8;

#[derive(Default)]
pub(super) struct Cookies {
    store: CookieStore,
    /// The latest, as `NAME=VALUE`. A server may quote one as it replaces it.
    recent: VecDeque<String>,
}

impl Cookies {
    /// Keeps what the answer to a request for `uri` sets.
    pub(super) fn keep(&mut self, uri: &Uri, headers: &HeaderMap) {
        let texts = headers.get_all(SET_COOKIE).iter().filter_map(|it| it.to_str().ok());
        for text in texts.filter(|text| text.len() <= MAX_LENGTH) {
            let Some(url) = to_url(uri) else { return };
            let Ok(cookie) = Cookie::parse(text, &url) else { continue };
            self.remember(cookie.stripped().to_string());
            // One that is for another domain, or has expired, is not kept.
            let _ = self.store.insert(cookie.into_owned(), &url);
            if self.store.iter_any().count() > MAX_COOKIES {
                let live = self.store.iter_unexpired().take(MAX_COOKIES).cloned();
                let Ok(store) = CookieStore::from_cookies(live.map(Ok::<_, Infallible>), false);
                self.store = store;
            }
        }
    }

    /// Adds those that are for `uri` to any that the config gives.
    pub(super) fn attach(&self, uri: &Uri, headers: &mut HeaderMap) {
        if self.recent.is_empty() {
            return;
        }
        let Some(url) = to_url(uri) else { return };
        let kept: Vec<_> = self.store.get_request_values(&url).collect();
        let given = headers.get(COOKIE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let given = given.split(';').filter_map(|pair| pair.trim().split_once('='));
        let given = given.filter(|(name, _)| kept.iter().all(|(newer, _)| newer != name));
        let pairs = given.chain(kept.iter().copied());
        let pairs: Vec<_> = pairs.map(|(name, value)| format!("{name}={value}")).collect();
        if !kept.is_empty()
            && let Ok(mut value) = HeaderValue::try_from(pairs.join("; "))
        {
            value.set_sensitive(true);
            headers.insert(COOKIE, value);
        }
    }

    /// The texts that must not be passed on.
    pub(super) fn secrets(&self) -> Vec<String> {
        let mut secrets = Vec::new();
        let live = self.store.iter_unexpired().map(|cookie| cookie.stripped().to_string());
        for pair in live.chain(self.recent.iter().cloned()) {
            let value = pair.split_once('=').map(|(_, value)| value.trim_matches('"'));
            secrets.extend(value.filter(|it| it.len() >= SHORTEST_SECRET).map(String::from));
            secrets.push(pair);
        }
        secrets
    }

    fn remember(&mut self, pair: String) {
        self.recent.retain(|known| *known != pair);
        self.recent.truncate(MAX_COOKIES);
        self.recent.push_front(pair);
    }
}

fn to_url(uri: &Uri) -> Option<Url> {
    uri.to_string().parse().ok()
}
