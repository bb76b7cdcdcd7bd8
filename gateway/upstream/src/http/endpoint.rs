//! One URL with its credentials, which never leave its origin.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, mem};

use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use lockgate_config::UserKey;
use lockgate_net::{Body, CODINGS, HttpClient};
use lockgate_wire::RpcError;
use lockgate_wire::headers::{LAST_EVENT_ID, has_content_type};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tracing::debug;
use url::Url;

use super::cookies::Cookies;
use super::stream::{BodyReader, EventStream, Resumption};
use crate::credentials::{TokenSupply, header};
use crate::secrets::{Secrets, excerpt};
use crate::user_keys::SessionKey;
use crate::{Error, Kind, Resend, Result};

const EVENT_STREAM: &str = "text/event-stream";
const ANSWERS: HeaderValue = HeaderValue::from_static("application/json, text/event-stream");
/// Room for three redirects, a new token and a closed connection.
const MAX_RESENDS: usize = 5;
const RESUME_ATTEMPTS: usize = 3;
const DELETE_TIMEOUT: Duration = Duration::from_secs(2);
const ERROR_BODY_LIMIT: usize = 64 << 10;
/// How many of a server's large messages are read at once.
const LARGE_READS: usize = 16;

/// A response whose body is still to be read.
pub type Response = http::Response<Incoming>;

/// What came of [`Endpoint::send_once`].
pub(crate) struct Sent {
    pub(crate) response: Response,
    /// Those that went with the request.
    pub(crate) credentials: Secrets,
    /// What the user can do, if the server has refused a credential that cannot be renewed.
    pub(crate) refusal: Option<Error>,
}

/// Where a server takes messages. Its path and its headers may hold secrets.
#[derive(Clone, derive_more::Debug)]
#[debug("{:?}", url.origin())]
pub struct Endpoint {
    pub(crate) client: HttpClient,
    pub(crate) url: Url,
    pub(crate) secrets: Secrets,
    pub(crate) key: Option<Arc<SessionKey>>,
    pub(crate) uri: Uri,
    /// Where `url` has redirected to, so that a call, which follows no redirect, goes straight there.
    target: Arc<Mutex<Uri>>,
    headers: HeaderMap,
    bearer: Option<Arc<dyn TokenSupply>>,
    /// None without a session: a stateless connection serves many principals.
    cookies: Option<Arc<Mutex<Cookies>>>,
    limit: usize,
    large_reads: Arc<Semaphore>,
}

impl Endpoint {
    /// `headers` go with every request. No message may have more than `limit` bytes.
    pub fn new(client: HttpClient, url: &Url, headers: HeaderMap, limit: usize) -> Result<Self> {
        let uri = to_uri(url)?;
        Ok(Self {
            client,
            url: url.clone(),
            secrets: Secrets::of_endpoint(url, &headers),
            target: Arc::new(uri.clone().into()),
            uri,
            headers,
            bearer: None,
            key: None,
            cookies: None,
            limit,
            large_reads: Semaphore::new(LARGE_READS).into(),
        })
    }

    /// The same, with a token from `supply` in each request.
    #[must_use]
    pub fn with_tokens(mut self, supply: Arc<dyn TokenSupply>) -> Self {
        self.secrets.expect_tokens();
        Self { bearer: Some(supply), ..self }
    }

    /// The same for a new session, which learns its own redirects.
    pub(crate) fn for_session(
        &self,
        bearer: Option<Arc<dyn TokenSupply>>,
        key: Option<Arc<SessionKey>>,
    ) -> Result<Arc<Self>> {
        let mut own = Self { bearer, target: Arc::new(self.uri.clone().into()), ..self.clone() };
        if let Some(key) = &key
            && let UserKey::Header { name, prefix } = key.place()
        {
            own.headers.insert(name, header(&format!("{prefix}{}", key.expose()))?);
            own.secrets = own.secrets.and_key(key);
        }
        Ok(Arc::new(Self { key, ..own }))
    }

    /// The same for one session alone, which keeps the cookies that it is given.
    pub(crate) fn with_cookies(&self) -> Self {
        Self { cookies: Some(Arc::default()), ..self.clone() }
    }

    /// Another URL of the same origin, with the same credentials.
    pub(crate) fn sibling(&self, reference: &str) -> Result<Self> {
        let target = self.resolve(&self.uri, reference)?;
        Ok(Self { target: Arc::new(target.into()), ..self.clone() })
    }

    /// Sends one message. A response of any status is a success here.
    pub async fn post(
        &self,
        mut headers: HeaderMap,
        message: Bytes,
        resend: Resend,
    ) -> Result<Response> {
        headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        headers.insert(ACCEPT, ANSWERS);
        self.send(Method::POST, headers, message, resend).await
    }

    /// Sends a request for a URL of the same origin, and never a second time. The configured
    /// headers replace its own, but for that which says what its body is.
    pub(crate) async fn send_once(&self, request: Request<Bytes>) -> Result<Sent> {
        let mut request = request.map(Full::new);
        *request.uri_mut() = self.resolve(&self.uri, &request.uri().to_string())?;
        let headers = request.headers_mut();
        let media_type = headers.remove(CONTENT_TYPE);
        headers.extend(self.headers.clone());
        headers.extend(media_type.map(|value| (CONTENT_TYPE, value)));
        headers.entry(ACCEPT_ENCODING).or_insert(CODINGS);
        let mut token = self.authorize(&mut request, None).await?;
        let credentials = Secrets::of_credentials(&self.url, &self.headers, token.as_deref());
        let response = self.write(&mut request, Resend::Never).await?;
        let mut refusal = None;
        if response.status().is_client_error() {
            // A new token serves the next call.
            refusal = self.mend(&mut request, &response, &mut token).await.err();
        }
        Ok(Sent { response, credentials, refusal })
    }

    /// Fails if it takes a token, and there is none to be had. Sends nothing to the server.
    pub(crate) async fn check_token(&self) -> Result<()> {
        self.authorize(&mut Request::default(), None).await.map(drop)
    }

    /// Fails if no connection can be made. Sends no request.
    pub(crate) async fn reach(&self) -> Result<()> {
        Ok(self.client.reach(&self.uri).await?)
    }

    /// Opens a stream of events, or resumes one.
    pub(crate) async fn listen(
        &self,
        mut headers: HeaderMap,
        from: Resumption,
    ) -> Result<EventStream> {
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        headers.extend(from.last_id.clone().map(|id| (LAST_EVENT_ID, id)));
        let response = self.send(Method::GET, headers, Bytes::new(), Resend::Harmless).await?;
        if !response.status().is_success() {
            return Err(self.failure(response.status(), &Self::read_error(response).await));
        }
        if !Self::is_stream(&response) {
            return Err(Error::protocol("it answered GET with no event stream"));
        }
        Ok(self.events(response, from))
    }

    /// Takes up the broken stream of a request that the server has accepted.
    pub async fn resume(&self, headers: HeaderMap, from: Resumption) -> Result<EventStream> {
        let mut attempts = 1..RESUME_ATTEMPTS;
        loop {
            from.pause().await;
            match self.listen(headers.clone(), from.clone()).await {
                Err(error) if !denies_stream(&error) && attempts.next().is_some() => {}
                resumed => return resumed.map_err(Error::after_start),
            }
        }
    }

    /// Ends a session. A server that misses this forgets the session in its own time.
    pub async fn delete(&self, headers: HeaderMap) {
        let deleting = self.send(Method::DELETE, headers, Bytes::new(), Resend::Harmless);
        let _ = timeout(DELETE_TIMEOUT, deleting).await;
    }

    /// Whether the body is for [`Self::events`], and not for [`Self::read`].
    pub fn is_stream(response: &Response) -> bool {
        has_content_type(response.headers(), EVENT_STREAM)
    }

    /// The events of a response.
    pub fn events(&self, response: Response, from: Resumption) -> EventStream {
        EventStream::new(BodyReader::new(response, &self.large_reads), self.limit, from)
    }

    /// The whole body of a response. One that comes in one chunk is not copied.
    pub async fn read(&self, response: Response) -> Result<Bytes> {
        let mut body = BodyReader::new(response, &self.large_reads);
        let announced = body.announced();
        let mut whole = Vec::new();
        while announced.max(whole.len()) <= self.limit {
            let Some(chunk) = body.chunk(announced.max(whole.len())).await? else {
                return Ok(whole.into());
            };
            if chunk.len() == announced && announced > 0 {
                return Ok(chunk);
            }
            whole.reserve(announced.saturating_sub(whole.len()));
            whole.extend_from_slice(&chunk);
        }
        Err(Error::oversize(self.limit))
    }

    /// The body of a failed response, or nothing if it is long or cannot be read.
    pub async fn read_error(response: Response) -> Bytes {
        Body::of(response).whole(ERROR_BODY_LIMIT).await.unwrap_or_default()
    }

    /// The error for a response that is no success.
    pub fn failure(&self, status: StatusCode, body: &[u8]) -> Error {
        let message = format!("the server answered with HTTP {status}");
        Error::new(Kind::Status(status.as_u16()), message).saying(self.quote(body))
    }

    /// The beginning of a body, as one line without what the server was given.
    pub(crate) fn quote(&self, body: &[u8]) -> String {
        self.secrets.and(self.cookie_texts()).quote(body)
    }

    pub(crate) fn strike_cookies(&self, error: RpcError) -> RpcError {
        let texts = self.cookie_texts();
        if texts.is_empty() { error } else { Secrets::of(texts).strike_error(error) }
    }

    fn cookie_texts(&self) -> Vec<String> {
        self.cookies.as_ref().map(|cookies| cookies.lock().secrets()).unwrap_or_default()
    }

    /// The one place that writes to an MCP server over HTTP.
    async fn send(
        &self,
        method: Method,
        mut headers: HeaderMap,
        body: Bytes,
        resend: Resend,
    ) -> Result<Response> {
        let mut request = Request::new(Full::new(body));
        *request.method_mut() = method;
        *request.uri_mut() = self.target.lock().clone();
        for (name, value) in &self.headers {
            headers.entry(name).or_insert_with(|| value.clone());
        }
        headers.entry(ACCEPT_ENCODING).or_insert(CODINGS);
        *request.headers_mut() = headers;
        let mut token = self.authorize(&mut request, None).await?;

        let mut may_cross = resend == Resend::Harmless;
        for _ in 0..=MAX_RESENDS {
            let response = match self.write(&mut request, resend).await {
                // It may have crossed with the close of a kept connection.
                Err(lockgate_net::Error::Broken(_)) if mem::take(&mut may_cross) => continue,
                response => response?,
            };
            if response.status().is_success() {
                return Ok(response);
            }
            let mended = Box::pin(self.mend(&mut request, &response, &mut token)).await;
            if resend == Resend::Never {
                // What was learned serves the next call. This one may have run.
                mended.map_err(Error::after_start)?;
                return Ok(response);
            }
            if !mended? {
                return Ok(response);
            }
        }
        Err(Error::new(Kind::Setup, "the server redirects too often"))
    }

    /// A request that is never sent again gives up its headers.
    async fn write(
        &self,
        request: &mut Request<Full<Bytes>>,
        resend: Resend,
    ) -> Result<Response, lockgate_net::Error> {
        let headers = match resend {
            Resend::Harmless => request.headers().clone(),
            Resend::Never => mem::take(request.headers_mut()),
        };
        let mut copy = Request::new(request.body().clone());
        copy.method_mut().clone_from(request.method());
        copy.uri_mut().clone_from(request.uri());
        *copy.headers_mut() = headers;
        if let Some(cookies) = &self.cookies {
            cookies.lock().attach(request.uri(), copy.headers_mut());
        }
        let response = self.client.send(copy).await?;
        if let Some(cookies) = &self.cookies {
            cookies.lock().keep(request.uri(), response.headers());
        }
        Ok(response)
    }

    /// Puts a token on the request, in place of one that the server has `refused`, and returns it.
    async fn authorize(
        &self,
        request: &mut Request<Full<Bytes>>,
        refused: Option<String>,
    ) -> Result<Option<String>> {
        let Some(bearer) = &self.bearer else { return Ok(None) };
        let token = bearer.token(refused).await?;
        self.secrets.note_token(&token);
        request.headers_mut().insert(AUTHORIZATION, header(&format!("Bearer {token}"))?);
        Ok(Some(token))
    }

    /// Follows a redirect, or replaces the `first_token`. True if the request may now fare better.
    async fn mend(
        &self,
        request: &mut Request<Full<Bytes>>,
        response: &Response,
        first_token: &mut Option<String>,
    ) -> Result<bool> {
        if let Some(key) = &self.key
            && response.status() == StatusCode::UNAUTHORIZED
        {
            return Err(key.refused());
        }
        let location = response.headers().get(LOCATION).and_then(|it| it.to_str().ok());
        match (response.status().as_u16(), location, &self.bearer) {
            // The other redirects would make a GET of a POST.
            (307 | 308, Some(location), _) => {
                debug!("the server redirects");
                *request.uri_mut() = self.resolve(request.uri(), location)?;
                if request.method() == Method::POST {
                    *self.target.lock() = request.uri().clone();
                }
                Ok(true)
            }
            (401, ..) if first_token.is_some() => {
                debug!("renewing a token that the server refused");
                self.authorize(request, first_token.take()).await?;
                Ok(true)
            }
            (401 | 403, _, Some(bearer)) => {
                match bearer.remedy(response.status(), response.headers()).await {
                    Some(remedy) => Err(remedy.into()),
                    None => Ok(false),
                }
            }
            _ => Ok(false),
        }
    }

    fn resolve(&self, base: &Uri, reference: &str) -> Result<Uri> {
        let url = Url::parse(&base.to_string()).and_then(|base| base.join(reference));
        let url = url.map_err(invalid_url)?;
        if url.origin() != self.url.origin() {
            let message =
                "the server points to another origin; if you trust it, make that its `url`";
            let origin = url.origin().ascii_serialization();
            return Err(Error::new(Kind::Setup, message).saying(excerpt(&origin)));
        }
        to_uri(&url)
    }
}

/// Whether asking for a stream again would be refused again.
pub(super) fn denies_stream(error: &Error) -> bool {
    matches!(
        error.kind,
        Kind::Status(400 | 404 | 405 | 406 | 501)
            | Kind::Protocol
            | Kind::Setup
            | Kind::NeedsAccount
    )
}

fn to_uri(url: &Url) -> Result<Uri> {
    url.as_str().parse().map_err(invalid_url)
}

fn invalid_url(cause: impl fmt::Display) -> Error {
    Error::new(Kind::Setup, format!("the server's URL is invalid: {cause}"))
}
