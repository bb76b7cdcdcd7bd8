//! Requests about a server's tokens. Each passes here, and goes only to an allowed origin.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Method, Request, Response};
use http_body_util::Full;
use lockgate_config::{OAuth, ServerName};
use lockgate_net::HttpClient;
use serde::de::DeserializeOwned;
use tokio_util::task::TaskTracker;
use url::Url;

use super::challenge::Challenge;
use super::{CredentialError, Result};
use crate::Error;
use crate::http::Endpoint;

/// How long one request may take.
pub(super) const PATIENCE: Duration = Duration::from_secs(20);
const MAX_REDIRECTS: usize = 3;

/// The way to one server's authorization server.
#[derive(Debug)]
pub(crate) struct Authority {
    pub(crate) server: ServerName,
    pub(crate) oauth: OAuth,
    /// The server itself, with no token.
    pub(crate) endpoint: Arc<Endpoint>,
    pub(crate) client: HttpClient,
    /// The work that a shutdown waits for.
    pub(crate) endings: TaskTracker,
}

impl Authority {
    /// The server's URL, without what is no part of its name.
    pub(super) fn server_url(&self) -> Url {
        let mut url = self.endpoint.url().clone();
        url.set_query(None);
        url
    }

    /// `text` as a URL, if the config allows its origin.
    pub(super) fn allowed(&self, what: &'static str, text: &str) -> Result<Url> {
        let is_plain = |url: &Url| matches!(url.scheme(), "http" | "https");
        let url = Url::parse(text).ok().filter(is_plain);
        let url =
            url.ok_or_else(|| CredentialError::unusable(format!("{what} has no valid URL")))?;
        if self.oauth.origins.contains(&url.origin()) {
            return Ok(url);
        }
        Err(CredentialError::NotAllowed { what, origin: url.origin().ascii_serialization() })
    }

    /// What the server says to a harmless request with no token.
    pub(super) async fn challenge(&self) -> Result<Challenge> {
        let list = Bytes::from_static(br#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#);
        let response = in_time("the server", self.endpoint.post(HeaderMap::new(), list)).await?;
        Ok(Challenge::of(response.headers()))
    }

    /// The first of these documents that exists.
    pub(super) async fn first_of<T: DeserializeOwned>(
        &self,
        what: &'static str,
        urls: impl IntoIterator<Item = String>,
    ) -> Result<Option<T>> {
        for url in urls {
            let response = self.get(what, url).await?;
            let status = response.status();
            if status.is_server_error() {
                let cause = Box::new(Error::Status { status, detail: String::new() });
                return Err(CredentialError::Network { what, cause });
            }
            // Some sites answer every path with their home page.
            if let Some(document) = parse(&response).filter(|_| status.is_success()) {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }

    /// Sends what may be secret, and so follows no redirect.
    pub(super) async fn post(
        &self,
        what: &'static str,
        url: &str,
        authorization: Option<HeaderValue>,
        (media_type, body): (&'static str, String),
    ) -> Result<Response<Bytes>> {
        let mut request = Request::new(Full::from(body));
        *request.method_mut() = Method::POST;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
        request.headers_mut().extend(authorization.map(|value| (AUTHORIZATION, value)));
        self.send(what, url, request).await
    }

    async fn get(&self, what: &'static str, mut url: String) -> Result<Response<Bytes>> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(what, &url, Request::default()).await?;
            let location = response.headers().get(LOCATION);
            let location = location.filter(|_| response.status().is_redirection());
            match location.and_then(|it| Url::parse(&url).ok()?.join(it.to_str().ok()?).ok()) {
                Some(next) => url = next.into(),
                None => return Ok(response),
            }
        }
        Err(CredentialError::unusable(format!("{what} redirects over {MAX_REDIRECTS} times")))
    }

    async fn send(
        &self,
        what: &'static str,
        url: &str,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Bytes>> {
        let invalid = |_| CredentialError::unusable(format!("{what} has no valid URL"));
        *request.uri_mut() = self.allowed(what, url)?.as_str().parse().map_err(invalid)?;
        let accept = HeaderValue::from_static("application/json");
        request.headers_mut().insert(ACCEPT, accept);
        in_time(what, async {
            let (head, body) = self.client.send(request).await?.into_parts();
            Ok(Response::from_parts(head, self.endpoint.read(Response::new(body)).await?))
        })
        .await
    }
}

/// The body, if it is such a document. A parser's error could quote a token, so none is kept.
pub(super) fn parse<T: DeserializeOwned>(response: &Response<Bytes>) -> Option<T> {
    serde_json::from_slice(response.body()).ok()
}

async fn in_time<T>(what: &'static str, work: impl Future<Output = Result<T, Error>>) -> Result<T> {
    let late = || Error::Broken(format!("no answer within {} seconds", PATIENCE.as_secs()));
    let outcome = tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| Err(late()));
    outcome.map_err(|cause| CredentialError::Network { what, cause: Box::new(cause) })
}
