//! The HTTP transports: stateless in the modern revision, with sessions and a GET stream before it,
//! and in 2024-11-05 with all replies on one stream.

mod api;

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderValue, StatusCode};
use lockgate_wire::framing::{Event, Frame};
use lockgate_wire::headers::{PROTOCOL_VERSION, SESSION_ID};
use lockgate_wire::{Json, Message, RpcError, code, toward_server};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::api::ApiRequest;
use super::{Connection, Inbox, Owned, Transport};
use crate::http::{Endpoint, EventStream, Response, Resumption, StandingStream, USUAL_HEADERS};
use crate::lost::Suspicion;
use crate::server::Server;
use crate::session::Era;
use crate::{Error, Kind, Resend, Result, Tenant, handshake};

/// A server can restart, and a token be revoked, in any longer silence.
const IDLE: Duration = Duration::from_secs(1);

pub(crate) struct Http {
    pub(crate) era: Era,
    pub(super) endpoint: Arc<Endpoint>,
    /// What the answer to `initialize` carried.
    session: OnceLock<HeaderValue>,
    has_made_task: AtomicBool,
    /// When the server last took a message, unless it has turned one down since.
    accepted_at: Mutex<Option<Instant>>,
    suspicion: Mutex<Suspicion>,
}

/// A connection on which nothing has been sent.
pub(crate) fn open(
    server: &Arc<Server>,
    endpoint: &Arc<Endpoint>,
    tenant: &Tenant,
    era: Era,
) -> Owned {
    let own = if era == Era::Modern { endpoint.clone() } else { endpoint.with_cookies().into() };
    open_at(server, own, tenant, era)
}

fn open_at(server: &Arc<Server>, endpoint: Arc<Endpoint>, tenant: &Tenant, era: Era) -> Owned {
    let http = Http {
        era,
        endpoint,
        session: OnceLock::new(),
        has_made_task: false.into(),
        accepted_at: Mutex::default(),
        suspicion: Mutex::default(),
    };
    // Without a session, tenants differ only if each has its own token.
    let is_shared = era == Era::Modern && !server.config.is_personal();
    let owner = if is_shared { &Tenant::EVERYONE } else { tenant };
    Connection::open(server, owner, Transport::Http(http))
}

/// Opens the stream of the old transport, whose first event says where to post.
pub(crate) async fn open_old_sse(
    server: &Arc<Server>,
    endpoint: &Endpoint,
    tenant: &Tenant,
) -> Result<Owned> {
    let endpoint = endpoint.with_cookies();
    let mut stream = endpoint.listen(HeaderMap::new(), Resumption::default()).await?;
    let post_to = match stream.event().await? {
        Event { name, data: Frame::Whole(url) } if name == "endpoint" => {
            endpoint.sibling(String::from_utf8_lossy(&url).trim())?
        }
        _ => return Err(Error::protocol("its stream does not open with an `endpoint` event")),
    };
    let connection = open_at(server, post_to.into(), tenant, Era::OldSse);
    let reader = Arc::clone(&connection);
    tokio::spawn(async move {
        let error = loop {
            match reader.closed.run_until_cancelled(stream.message()).await {
                Some(Ok(frame)) => {
                    reader.receive(frame.clone(), None);
                    reader.pause_after(&frame).await;
                }
                Some(Err(error)) => break error,
                None => break Error::broken("the gateway closed it"),
            }
        };
        reader.fail(&error);
    });
    Ok(connection)
}

impl Connection {
    /// Whether the server may have dropped the session or the token since it last took a message.
    pub(crate) fn is_in_doubt(&self) -> bool {
        let Some(http) = self.http() else { return false };
        let has_credential = self.server.credentials.is_some() || self.key().is_some();
        let can_lapse = http.era != Era::Modern || has_credential;
        can_lapse && http.accepted_at.lock().is_none_or(|at| at.elapsed() > IDLE)
    }

    pub(crate) fn suspicion(&self) -> Suspicion {
        self.http().map_or(Suspicion::None, |http| *http.suspicion.lock())
    }

    pub(crate) fn clear_suspicion(&self) {
        if let Some(http) = self.http() {
            *http.suspicion.lock() = Suspicion::None;
        }
    }

    /// Notes an error that the server answered with, and takes the session's cookies out of it.
    pub(super) fn note_error(&self, error: RpcError) -> RpcError {
        let Some(http) = self.http() else { return error };
        let suspicion = Suspicion::of(&error.message);
        if suspicion == Suspicion::Blamed || error.code != code::METHOD_NOT_FOUND {
            http.suspect(suspicion);
        }
        http.endpoint.strike_cookies(error)
    }

    /// Whether the server opens a new session, which is ended at once.
    pub(crate) async fn could_be_replaced(&self) -> bool {
        // The old transport's session ends with its stream.
        let Some(http) = self.http().filter(|http| http.era == Era::Legacy) else { return false };
        let trial = open(&self.server, &http.endpoint, &self.tenant, Era::Legacy);
        let opens = handshake::initialize(&trial).await.is_ok();
        self.server.tasks.spawn(Arc::clone(&trial).delete_when_closed());
        opens
    }

    /// Continues a session that another connection began, under request ids that it will not have used.
    pub(crate) fn adopt_session(&self, id: &str) -> Option<()> {
        self.next_id.store(RandomState::new().hash_one(()) >> 12, Ordering::Relaxed);
        self.http()?.session.set(id.parse().ok()?).ok()
    }

    /// The id of the session, which a shutdown will now leave open so that its task can be followed.
    pub(crate) fn keep_session_for_task(&self) -> Option<String> {
        let http = self.http()?;
        http.has_made_task.store(true, Ordering::Relaxed);
        Some(http.session.get()?.to_str().ok()?.to_owned())
    }

    /// Keeps the GET stream of a legacy session open, and deletes the session in the end. Returns
    /// when the server has answered the first GET.
    pub(crate) async fn attend(self: &Arc<Self>) {
        let Some(http) = self.http().filter(|http| http.era == Era::Legacy) else { return };
        self.server.tasks.spawn(self.clone().delete_when_closed());

        let opening = StandingStream::open(http.endpoint.clone(), http.session_headers(self));
        let (answered, first_answer) = oneshot::channel::<()>();
        let connection = self.clone();
        self.in_background(async move {
            let mut stream = opening.await;
            drop(answered);
            while let Some(frame) = stream.message().await {
                connection.receive(frame.clone(), None);
                connection.pause_after(&frame).await;
            }
            if stream.was_open {
                connection.lost.cancel();
            }
        });
        let _ = first_answer.await;
    }

    async fn delete_when_closed(self: Arc<Self>) {
        let Some(http) = self.http().filter(|http| http.session.get().is_some()) else { return };
        self.closed.cancelled().await;
        let outlives_us =
            self.server.stopped.is_cancelled() && http.has_made_task.load(Ordering::Relaxed);
        if !outlives_us {
            http.endpoint.delete(http.session_headers(&self)).await;
        }
    }
}

impl Http {
    pub(crate) fn has_session(&self) -> bool {
        self.era == Era::OldSse || self.session.get().is_some()
    }

    pub(super) async fn post(
        &self,
        connection: &Arc<Connection>,
        message: Json,
        headers: HeaderMap,
        own: Option<&Arc<Inbox>>,
    ) -> Result<()> {
        if let Some(api) = &connection.server.config.openapi {
            let Some(inbox) = own else { return Ok(()) };
            let overrides = &connection.server.config.tools;
            let request = ApiRequest { api, overrides, endpoint: &self.endpoint, inbox };
            return Box::pin(request.answer(connection, &message)).await;
        }
        let headers =
            if self.era == Era::Legacy { self.session_headers(connection) } else { headers };
        let resend = own.map_or(Resend::Harmless, |inbox| inbox.resend);
        let response = self.endpoint.post(headers, message.into_bytes(), resend).await;
        let is_accepted = response.as_ref().is_ok_and(|it| it.status().is_success());
        *self.accepted_at.lock() = is_accepted.then(Instant::now);
        let mut response = response?;
        if !is_accepted {
            return Box::pin(self.read_failure(response, own)).await;
        }
        if self.era == Era::OldSse {
            // Reading the body to its end keeps the connection.
            Endpoint::read_error(response).await;
            return Ok(());
        }

        let is_legacy = self.era == Era::Legacy;
        let is_handshake = connection.revision.get().is_none();
        if is_legacy
            && is_handshake
            && let Some(session) = response.headers().get(SESSION_ID)
        {
            self.session.get_or_init(|| session.clone());
        }
        let Some(inbox) = own else { return Ok(()) };
        if let Some(share) = inbox.share.get() {
            response.extensions_mut().insert(share.clone());
        }
        if Endpoint::is_stream(&response) {
            let stream = self.endpoint.events(response, Resumption::default());
            return self.read_stream(connection, stream, inbox).await;
        }
        if is_legacy && !is_handshake && response.status() == StatusCode::ACCEPTED {
            // The reply will come on the GET stream.
            return Ok(());
        }
        let body = self.endpoint.read(response).await?;
        connection.receive(Frame::Whole(body.clone()), own);
        if !inbox.has_ended() {
            let error = Error::protocol("its body is no response to the request");
            let said = self.endpoint.quote(&body);
            self.suspect(Suspicion::of(&said));
            return Err(error.saying(said));
        }
        Ok(())
    }

    async fn read_stream(
        &self,
        connection: &Arc<Connection>,
        mut stream: EventStream,
        inbox: &Arc<Inbox>,
    ) -> Result<()> {
        while !inbox.has_ended() {
            if inbox.has_messages() {
                // We are polled again only once they have been read.
                tokio::task::yield_now().await;
            }
            match stream.own_message().await {
                Ok(frame) => _ = connection.receive(frame, Some(inbox)),
                Err(_) if self.era == Era::Legacy && stream.resumption().last_id.is_some() => {
                    let headers = self.session_headers(connection);
                    stream = Box::pin(self.endpoint.resume(headers, stream.resumption())).await?;
                }
                Err(broken) => return Err(broken),
            }
        }
        stream.release();
        Ok(())
    }

    /// Tells the request's own error from a refusal of its session or era, and from other faults.
    async fn read_failure(&self, response: Response, own: Option<&Arc<Inbox>>) -> Result<()> {
        let status = response.status();
        // Only what may be sent again can be put off.
        let is_harmless = own.is_some_and(|inbox| inbox.resend == Resend::Harmless);
        let pause = crate::list::pause_asked(status, response.headers()).filter(|_| is_harmless);
        let body = Endpoint::read_error(response).await;
        let mut failure = self.endpoint.failure(status, &body).pausing(pause);
        let suspicion = Suspicion::of(&String::from_utf8_lossy(&body));
        // A server that asks to be left alone gets no further requests.
        if suspicion == Suspicion::Blamed || status != StatusCode::TOO_MANY_REQUESTS {
            self.suspect(suspicion);
        }
        let turned_away = matches!(status.as_u16(), 400 | 404 | 405);

        if let Some(Ok(Message::Response(response))) = toward_server::messages(body).next()
            && let Err(error) = response.reply
        {
            let error = self.endpoint.secrets.strike_error(self.endpoint.strike_cookies(error));
            let answers = response.id.and_then(|id| id.as_number());
            if let Some(inbox) = own.filter(|inbox| Some(inbox.id) == answers)
                && !matches!(status.as_u16(), 401 | 403 | 407)
                && pause.is_none()
                && !(turned_away && self.is_stale(status, &error))
            {
                inbox.end(Ok(Err(error)));
                return Ok(());
            }
            failure = failure.with_rpc((turned_away || pause.is_some()).then_some(error));
        }
        if status == StatusCode::NOT_FOUND && self.session.get().is_some() {
            failure.kind = Kind::SessionEnded;
        } else if turned_away {
            failure.kind = Kind::StaleSession;
        }
        Err(failure)
    }

    /// Whether an error that echoes the request's id is about its session or its era. The legacy
    /// revisions have no code for that, so it takes the words. They decide whether the session is
    /// renewed, and never make a call count as unsent.
    fn is_stale(&self, status: StatusCode, error: &RpcError) -> bool {
        let is_legacy = self.era != Era::Modern;
        let message = error.message.to_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| message.contains(word));
        match error.code {
            code::UNSUPPORTED_REVISION => true,
            code::HEADER_MISMATCH => is_legacy,
            code::INVALID_PARAMS => is_legacy && mentions(&["_meta"]),
            code::METHOD_NOT_FOUND | code::MISSING_CAPABILITY | code::RESOURCE_NOT_FOUND => false,
            _ if status == StatusCode::NOT_FOUND && is_legacy => true,
            code::INTERNAL_ERROR => false,
            _ => mentions(&["session", "initializ", "protocol version", "protocol-version"]),
        }
    }

    fn suspect(&self, suspicion: Suspicion) {
        if self.era != Era::Modern {
            let mut known = self.suspicion.lock();
            *known = suspicion.max(*known);
        }
    }

    fn session_headers(&self, connection: &Connection) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(USUAL_HEADERS);
        if let Some(session) = self.session.get() {
            headers.insert(SESSION_ID, session.clone());
        }
        if let Some(revision) = connection.revision.get() {
            headers.insert(PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()));
        }
        headers
    }
}
