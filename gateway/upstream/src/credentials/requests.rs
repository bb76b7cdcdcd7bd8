//! Requests about a server's tokens. Each passes here, and goes only to an allowed origin.

use std::time::Duration;

use bytes::Bytes;
use futures_util::TryFutureExt;
use http::header::{ACCEPT, LOCATION};
use http::{HeaderMap, Request, Response, request};
use lockgate_config::{OAuth, ServerName};
use serde::de::DeserializeOwned;
use tokio_util::task::TaskTracker;
use url::Url;

use super::{CredentialError, Result};
use crate::http::Endpoint;
use crate::{Error, Resend};

/// How long one request may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(20);
const MAX_REDIRECTS: usize = 3;
const LARGEST_ANSWER: usize = 1 << 20;

/// The way to one server's authorization server.
pub(crate) struct OAuthClient {
    pub(crate) server: ServerName,
    pub(crate) config: OAuth,
    /// The server itself, with no token.
    pub(crate) endpoint: Endpoint,
    /// The work that a shutdown waits for.
    /// Whether the server is a REST API, to which a POST could be a write.
    pub(crate) is_api: bool,
    pub(crate) tasks: TaskTracker,
}

impl OAuthClient {
    /// The server's URL, without what is no part of its name.
    pub(super) fn server_url(&self) -> Url {
        let mut url = self.endpoint.url.clone();
        url.set_query(None);
        url
    }

    /// `text` as a URL, if the config allows its origin.
    pub(super) fn allowed(&self, what: &str, text: &str) -> Result<Url> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| no_url(what))?;
        if self.config.origins.contains(&url.origin()) {
            return Ok(url);
        }
        Err(CredentialError::Unreachable(format!(
            "{what} is at {}, which the config does not allow; if you trust it, add it to `oauth.allowed_origins`",
            url.origin().ascii_serialization()
        )))
    }

    /// The headers of the server's answer to a harmless request with no token.
    pub(super) async fn challenge(&self) -> Result<HeaderMap> {
        if self.is_api {
            let mut get = Request::default();
            *get.uri_mut() = self.endpoint.uri.clone();
            let sent = in_time("the server", self.endpoint.send_once(get)).await?;
            return Ok(sent.response.headers().clone());
        }
        let list = Bytes::from_static(br#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#);
        let asking = self.endpoint.post(HeaderMap::new(), list, Resend::Harmless);
        Ok(in_time("the server", asking).await?.headers().clone())
    }

    /// The first of these documents that exists.
    pub(super) async fn first_of<T: DeserializeOwned>(
        &self,
        what: &str,
        mut urls: Vec<String>,
    ) -> Result<Option<T>> {
        urls.dedup();
        for url in urls {
            let response = self.get(what, url).await?;
            if response.status().is_server_error() {
                let cause =
                    format!("cannot ask {what}: it answered with HTTP {}", response.status());
                return Err(CredentialError::Unreachable(cause));
            }
            // Some sites answer every path with their home page.
            if let Some(document) = parse(&response) {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }

    async fn get(&self, what: &str, mut url: String) -> Result<Response<Bytes>> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(what, &url, Request::builder(), String::new()).await?;
            let location = response.headers().get(LOCATION);
            let location = location.filter(|_| response.status().is_redirection());
            match location.and_then(|it| Url::parse(&url).ok()?.join(it.to_str().ok()?).ok()) {
                Some(next) => url = next.into(),
                None => return Ok(response),
            }
        }
        Err(CredentialError::unusable(format!("{what} redirects over {MAX_REDIRECTS} times")))
    }

    /// It follows no redirect, since what it sends may be secret.
    pub(super) async fn send(
        &self,
        what: &str,
        url: &str,
        request: request::Builder,
        body: String,
    ) -> Result<Response<Bytes>> {
        let request =
            request.uri(self.allowed(what, url)?.as_str()).header(ACCEPT, "application/json");
        let request = request.body(body.into()).map_err(|_| no_url(what))?;
        in_time(what, self.endpoint.client.fetch(request, LARGEST_ANSWER).err_into()).await
    }
}

/// The body of a success, if it is such a document. A parser's error could quote a token, so none is kept.
pub(super) fn parse<T: DeserializeOwned>(response: &Response<Bytes>) -> Option<T> {
    serde_json::from_slice(response.body()).ok().filter(|_| response.status().is_success())
}

async fn in_time<T>(what: &str, work: impl Future<Output = Result<T, Error>>) -> Result<T> {
    let late = || Error::broken(&format!("no answer within {} seconds", PATIENCE.as_secs()));
    let outcome = tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| Err(late()));
    outcome.map_err(|cause| {
        CredentialError::Unreachable(format!("cannot ask {what}: {}", cause.details()))
    })
}

fn no_url(what: &str) -> CredentialError {
    CredentialError::Unusable(format!("{what} has no valid URL"))
}
