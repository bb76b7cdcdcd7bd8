//! What the bridge remembers of its endpoint: the legacy session, and the tools' headers.

use std::collections::HashMap;
use std::sync::Arc;

use http::{HeaderMap, HeaderValue};
use lockgate_upstream::http::{Endpoint, StandingStream};
use lockgate_wire::framing::Frame;
use lockgate_wire::headers::{self, MirroredArguments, PROTOCOL_VERSION, SESSION_ID};
use lockgate_wire::{Json, Object, Request, method};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

#[derive(Debug)]
pub(super) struct Remote {
    pub(super) endpoint: Arc<Endpoint>,
    /// Held while a lost session is replaced, so that all requests share one handshake.
    pub(super) renewal: tokio::sync::Mutex<()>,
    to_client: mpsc::Sender<Json>,
    session: Mutex<Session>,
    mirrored: Mutex<HashMap<String, MirroredArguments>>,
}

#[derive(Debug, Default)]
struct Session {
    /// The client's `initialize`, to be sent again if the session is lost.
    greeting: Option<Json>,
    headers: HeaderMap,
    stream: Option<AbortOnDropHandle<()>>,
}

impl Remote {
    pub(super) fn new(endpoint: Endpoint, to_client: mpsc::Sender<Json>) -> Self {
        Self {
            endpoint: Arc::new(endpoint),
            renewal: tokio::sync::Mutex::new(()),
            to_client,
            session: Mutex::default(),
            mirrored: Mutex::default(),
        }
    }

    /// Writes a message to the client. If it is gone, the bridge is ending anyway.
    pub(super) async fn show(&self, message: Json) {
        let _ = self.to_client.send(message).await;
    }

    pub(super) fn greeting(&self) -> Option<Json> {
        self.session.lock().greeting.clone()
    }

    pub(super) fn session_headers(&self) -> HeaderMap {
        self.session.lock().headers.clone()
    }

    pub(super) fn begin_session(&self, greeting: Json, id: Option<HeaderValue>, result: &Object) {
        let revision = result.string("protocolVersion").and_then(|date| date.parse().ok());
        let headers = [(SESSION_ID, id), (PROTOCOL_VERSION, revision)].into_iter();
        let headers = headers.filter_map(|(name, value)| Some((name, value?))).collect();
        *self.session.lock() = Session { greeting: Some(greeting), headers, stream: None };
    }

    /// Shows the client all that comes on the session's GET stream.
    pub(super) fn open_stream(&self) {
        let mut session = self.session.lock();
        let opening = StandingStream::open(self.endpoint.clone(), session.headers.clone());
        let to_client = self.to_client.clone();
        session.stream = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let mut stream = opening.await;
            while let Some(frame) = stream.message().await {
                if let Frame::Whole(bytes) = frame
                    && let Ok(message) = Json::parse(bytes)
                {
                    let _ = to_client.send(message).await;
                }
            }
        })));
    }

    pub(super) async fn close(&self) {
        let Session { headers, .. } = std::mem::take(&mut *self.session.lock());
        if headers.contains_key(SESSION_ID) {
            self.endpoint.delete(headers).await;
        }
    }

    /// The headers that mirror a modern request.
    pub(super) fn modern_headers(&self, request: &Request) -> HeaderMap {
        let mut written = HeaderMap::new();
        headers::write(request, &mut written);
        let members = &request.params.members;
        if request.method == method::CALL_TOOL
            && let (Some(tool), Some(arguments)) =
                (members.string("name"), members.get("arguments"))
            && let Some(mirrored) = self.mirrored.lock().get(&*tool)
        {
            mirrored.write(arguments, &mut written);
        }
        written
    }

    pub(super) fn knows_tool(&self, tool: &str) -> bool {
        self.mirrored.lock().contains_key(tool)
    }

    /// A tool that no list shows wants no headers.
    pub(super) fn note_looked_up(&self, tool: String) {
        self.mirrored.lock().entry(tool).or_default();
    }

    pub(super) fn forget_tool(&self, tool: &str) {
        self.mirrored.lock().remove(tool);
    }

    /// Notes which arguments the tools of a `tools/list` result want as headers.
    pub(super) fn learn_tools(&self, page: &Object) {
        let marks = |tool: &Json| {
            let tool = tool.as_object()?;
            Some((
                tool.read("name")?,
                MirroredArguments::of_schema(&tool.read("inputSchema")?).ok()?,
            ))
        };
        let tools = page.get("tools").and_then(Json::as_array).unwrap_or_default();
        self.mirrored.lock().extend(tools.iter().filter_map(marks));
    }
}
