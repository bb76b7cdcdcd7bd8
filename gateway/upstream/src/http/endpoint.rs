//! One URL with its credentials, which never leave its origin.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use lockgate_net::HttpClient;
use lockgate_wire::headers::{LAST_EVENT_ID, has_content_type};
use tokio::time::timeout;
use url::Url;

use super::turns::{Turn, Turns};
use super::{EventStream, Resumption};
use crate::Error;
use crate::credentials::Bearer;
use crate::secrets::Secrets;

const EVENT_STREAM: &str = "text/event-stream";
const MAX_REDIRECTS: usize = 3;
const RESUME_ATTEMPTS: usize = 3;
const DELETE_TIMEOUT: Duration = Duration::from_secs(2);
const ERROR_BODY_LIMIT: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Endpoint {
    client: HttpClient,
    url: Url,
    uri: Uri,
    headers: HeaderMap,
    bearer: Option<Bearer>,
    secrets: Secrets,
    limit: usize,
    turns: Turns,
}

impl Endpoint {
    /// `headers` go with every request. No message may have more than `limit` bytes.
    pub(crate) fn new(
        client: HttpClient,
        url: &Url,
        headers: HeaderMap,
        limit: usize,
    ) -> Result<Self, Error> {
        let secrets = Secrets::of_endpoint(url, &headers);
        let (uri, url) = (to_uri(url)?, url.clone());
        Ok(Self { client, uri, url, headers, bearer: None, secrets, limit, turns: Turns::new() })
    }

    /// The same URL, with the tokens of `bearer`.
    pub(crate) fn bearing(&self, bearer: Bearer) -> Self {
        let secrets = self.secrets.clone().with(Some(bearer.issued()));
        Self { bearer: Some(bearer), secrets, ..self.clone() }
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    /// Another URL of the same origin, with the same credentials.
    pub(crate) fn sibling(&self, reference: &str) -> Result<Self, Error> {
        let url = same_origin(&self.url, reference)?;
        Ok(Self { uri: to_uri(&url)?, url, ..self.clone() })
    }

    /// Sends one message. A response of any status is a success here.
    pub(crate) async fn post(
        &self,
        mut headers: HeaderMap,
        message: Bytes,
    ) -> Result<Response<Incoming>, Error> {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        self.send(Method::POST, &headers, message).await
    }

    /// Opens a stream of events, or resumes one.
    pub(crate) async fn listen(
        &self,
        mut headers: HeaderMap,
        from: Resumption,
    ) -> Result<EventStream, Error> {
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        headers.extend(from.last_id.clone().map(|id| (LAST_EVENT_ID, id)));
        let response = self.send(Method::GET, &headers, Bytes::new()).await?;
        if !response.status().is_success() {
            return Err(self.failure(response).await);
        }
        if !Self::is_stream(&response) {
            return Err(Error::Protocol("it answered GET with no event stream".into()));
        }
        Ok(self.events(response, from))
    }

    /// Takes up the broken stream of a request that the server has accepted.
    pub(crate) async fn resume(
        &self,
        headers: &HeaderMap,
        from: Resumption,
    ) -> Result<EventStream, Error> {
        let mut attempts = 1..RESUME_ATTEMPTS;
        loop {
            from.pause().await;
            match self.listen(headers.clone(), from.clone()).await {
                Err(error) if !error.denies_stream() && attempts.next().is_some() => {}
                resumed => return resumed.map_err(Error::after_start),
            }
        }
    }

    /// Ends a session. A server that misses this forgets the session in its own time.
    pub(crate) async fn delete(&self, headers: &HeaderMap) {
        let _ = timeout(DELETE_TIMEOUT, self.send(Method::DELETE, headers, Bytes::new())).await;
    }

    pub(crate) fn is_stream(response: &Response<Incoming>) -> bool {
        has_content_type(response.headers(), EVENT_STREAM)
    }

    pub(crate) fn events(&self, response: Response<Incoming>, from: Resumption) -> EventStream {
        EventStream::new(response.into_body(), self.limit, self.turns.join(), from)
    }

    /// The whole body of a response.
    pub(crate) async fn read(&self, response: Response<Incoming>) -> Result<Bytes, Error> {
        collect(response.into_body(), self.limit, Some(self.turns.join())).await
    }

    /// The body of a failed response, or nothing if it is long or cannot be read.
    pub(crate) async fn read_error(response: Response<Incoming>) -> Bytes {
        collect(response.into_body(), ERROR_BODY_LIMIT, None).await.unwrap_or_default()
    }

    /// What follows the status in the text of an error.
    pub(crate) fn detail(&self, body: &[u8]) -> String {
        let excerpt = self.secrets.excerpt(body);
        if excerpt.is_empty() { excerpt } else { format!(": {excerpt}") }
    }

    pub(crate) async fn failure(&self, response: Response<Incoming>) -> Error {
        let status = response.status();
        Error::Status { status, detail: self.detail(&Self::read_error(response).await) }
    }

    async fn send(
        &self,
        method: Method,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response<Incoming>, Error> {
        match &self.bearer {
            None => self.follow(method, headers, body).await,
            Some(bearer) => Box::pin(self.send_as(bearer, method, headers.clone(), body)).await,
        }
    }

    /// A request that is refused with 401 has not run, so it goes once more, with a newer token.
    async fn send_as(
        &self,
        bearer: &Bearer,
        method: Method,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> Result<Response<Incoming>, Error> {
        let token = bearer.authorization(None).await?;
        headers.insert(AUTHORIZATION, token.clone());
        let mut response = self.follow(method.clone(), &headers, body.clone()).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            headers.insert(AUTHORIZATION, bearer.authorization(Some(&token)).await?);
            response = self.follow(method, &headers, body).await?;
        }
        let remedy = match response.status() {
            StatusCode::UNAUTHORIZED => bearer.remedy(None),
            StatusCode::FORBIDDEN => bearer.remedy(Some(response.headers())),
            _ => return Ok(response),
        };
        remedy.await.map_or(Ok(response), Err)
    }

    async fn follow(
        &self,
        method: Method,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response<Incoming>, Error> {
        let mut moved_to = None;
        for _ in 0..=MAX_REDIRECTS {
            let mut request = Request::new(Full::new(body.clone()));
            *request.method_mut() = method.clone();
            *request.uri_mut() = moved_to.as_ref().map_or_else(|| Ok(self.uri.clone()), to_uri)?;
            *request.headers_mut() = headers.clone();
            for (name, value) in &self.headers {
                if !headers.contains_key(name) {
                    request.headers_mut().append(name, value.clone());
                }
            }
            let response = self.client.send(request).await?;
            let Some(location) = redirect(&response) else { return uncompressed(response) };
            moved_to = Some(same_origin(moved_to.as_ref().unwrap_or(&self.url), location)?);
        }
        Err(Error::Setup(format!("the server redirects more than {MAX_REDIRECTS} times")))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Endpoint").field(&self.url.origin().ascii_serialization()).finish()
    }
}

/// Only these two statuses say that the request was not acted on, and is to be sent as it is.
fn redirect(response: &Response<Incoming>) -> Option<&str> {
    match response.status() {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => {
            response.headers().get(LOCATION)?.to_str().ok()
        }
        _ => None,
    }
}

/// The gateway asks for no compression, and unpacks none.
fn uncompressed(response: Response<Incoming>) -> Result<Response<Incoming>, Error> {
    let coding = response.headers().get(CONTENT_ENCODING);
    let is_packed = coding.is_some_and(|it| !it.as_bytes().eq_ignore_ascii_case(b"identity"));
    if is_packed && response.status() == StatusCode::OK {
        return Err(Error::Protocol("its answer is compressed, which was not asked for".into()));
    }
    Ok(response)
}

fn same_origin(base: &Url, reference: &str) -> Result<Url, Error> {
    let url = (base.join(reference))
        .map_err(|cause| Error::Setup(format!("the server points to an invalid URL: {cause}")))?;
    if url.origin() != base.origin() {
        let origin = url.origin().ascii_serialization();
        return Err(Error::Setup(format!(
            "the server points to another origin, {origin}; if you trust it, make that its `url`"
        )));
    }
    Ok(url)
}

fn to_uri(url: &Url) -> Result<Uri, Error> {
    url.as_str().parse().map_err(|cause| Error::Setup(format!("the URL is invalid: {cause}")))
}

/// A body that comes in one chunk, as a small one does, is not copied.
async fn collect(mut body: Incoming, limit: usize, mut turn: Option<Turn>) -> Result<Bytes, Error> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if announced > limit {
        return Err(Error::oversize(limit));
    }
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame.map_err(|cause| Error::broken(&cause))?.into_data() else { continue };
        if whole.len().saturating_add(chunk.len()) > limit {
            return Err(Error::oversize(limit));
        }
        if whole.is_empty() && body.is_end_stream() {
            return Ok(chunk);
        }
        if let Some(turn) = &mut turn {
            turn.go_on(announced.max(whole.len() + chunk.len())).await;
        }
        whole.reserve(announced.saturating_sub(whole.len()));
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.into())
}
