//! Posting one line of the client's, and passing on all that comes back.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode};
use lockgate_upstream::http::{Endpoint, Response as HttpResponse, Resumption};
use lockgate_upstream::{Error, Resend};
use lockgate_wire::framing::Frame;
use lockgate_wire::headers::SESSION_ID;
use lockgate_wire::{
    Json, Message, Notification, Object, Params, Reply, Request, RequestId, Response, RpcError,
    code, meta, method, toward_server,
};

use super::bridge::MESSAGE_SIZE;
use super::session::Remote;

/// Why a line got no answer.
struct Failure(String);

pub(super) struct Post {
    remote: Arc<Remote>,
    line: Json,
    /// The line, if it is one message.
    message: Option<Message>,
    unanswered: Vec<RequestId>,
    /// The bridge's own requests show the client nothing.
    is_own: bool,
    session_id: Option<HeaderValue>,
    last_reply: Option<Reply>,
}

impl Post {
    pub(super) fn new(remote: Arc<Remote>, line: Json) -> Self {
        let members = toward_server::messages(line.clone().into_bytes());
        let unanswered = members.filter_map(|member| match member {
            Ok(Message::Request(request)) => Some(request.id),
            _ => None,
        });
        Self {
            remote,
            message: Message::parse(&line).ok(),
            unanswered: unanswered.collect(),
            line,
            is_own: false,
            session_id: None,
            last_reply: None,
        }
    }

    pub(super) fn is_modern(&self) -> bool {
        self.request().is_some_and(|request| request.params.meta.has(meta::PROTOCOL_VERSION))
    }

    pub(super) async fn run(mut self) {
        if let Err(Failure(cause)) = self.attempt().await {
            self.fail(&cause).await;
        }
    }

    /// Answers each request that is still open with an error.
    pub(super) async fn fail(self, cause: &str) {
        tracing::warn!(cause, "a message was not relayed");
        for id in self.unanswered {
            let reply = Err(RpcError::internal(format!("lockgate stdio: {cause}")));
            self.remote.show(Response { id: Some(id), reply }.to_json()).await;
        }
    }

    /// Posts the line, and once more only after 404 to its session, which says that it has not run.
    async fn attempt(&mut self) -> Result<(), Failure> {
        self.learn_tool().await;
        let headers = self.headers();
        let mut response = self.post(headers.clone()).await?;
        if response.status() == StatusCode::NOT_FOUND && headers.contains_key(SESSION_ID) {
            self.renew_session(&headers).await?;
            response = self.post(self.headers()).await?;
        }
        self.take(response).await
    }

    async fn post(&self, headers: HeaderMap) -> Result<HttpResponse, Error> {
        let resend = match &self.message {
            Some(Message::Request(request)) => Resend::of(&request.method),
            Some(_) => Resend::Harmless,
            // A batch may hold a call.
            None => Resend::Never,
        };
        self.remote.endpoint.post(headers, self.line.clone().into_bytes(), resend).await
    }

    async fn take(&mut self, response: HttpResponse) -> Result<(), Failure> {
        let status = response.status();
        if !status.is_success() {
            return self.take_refusal(status, Endpoint::read_error(response).await).await;
        }
        let endpoint = self.remote.endpoint.clone();
        self.session_id = response.headers().get(SESSION_ID).cloned();
        if self.is(method::INITIALIZED) {
            self.remote.open_stream();
        }
        if !Endpoint::is_stream(&response) {
            let body = endpoint.read(response).await?;
            if !self.unanswered.is_empty() {
                self.pass_on(body).await;
            }
            let silent = Failure("the server's body is no response to the request".into());
            return if self.unanswered.is_empty() { Ok(()) } else { Err(silent) };
        }
        let mut stream = endpoint.events(response, Resumption::default());
        while !self.unanswered.is_empty() {
            match stream.own_message().await {
                Ok(Frame::Whole(bytes)) => self.pass_on(bytes).await,
                Ok(Frame::Oversize { .. }) => {
                    return Err(Failure(format!(
                        "the server's answer is over {MESSAGE_SIZE} bytes"
                    )));
                }
                Err(broken) if self.is_modern() || stream.resumption().last_id.is_none() => {
                    return Err(broken.into());
                }
                Err(_) => stream = endpoint.resume(self.headers(), stream.resumption()).await?,
            }
        }
        stream.release();
        Ok(())
    }

    /// A JSON-RPC error passes as it is, unless the client could not tell which request it is for.
    async fn take_refusal(&mut self, status: StatusCode, body: Bytes) -> Result<(), Failure> {
        let awaits = |id: &RequestId| self.unanswered.contains(id);
        let is_malformed = self.message.is_none() && self.unanswered.is_empty();
        match error_in(body.clone()) {
            Some((id, error)) if is_malformed || id.as_ref().is_some_and(awaits) => {
                if error.code == code::HEADER_MISMATCH
                    && let Some((tool, _)) = self.modern_call()
                {
                    // The tool has changed, so the next call looks it up again.
                    self.remote.forget_tool(&tool);
                }
                self.pass_on(body).await;
                Ok(())
            }
            _ => Err(self.remote.endpoint.failure(status, &body).into()),
        }
    }

    async fn pass_on(&mut self, bytes: Bytes) {
        let Ok(json) = Json::parse(bytes) else { return };
        for message in toward_server::messages(json.clone().into_bytes()) {
            let Ok(Message::Response(Response { id: Some(id), reply })) = message else { continue };
            self.unanswered.retain(|awaited| *awaited != id);
            match &reply {
                Ok(result) if self.is(method::INITIALIZE) => {
                    self.remote.begin_session(self.line.clone(), self.session_id.take(), result);
                }
                Ok(result) if self.is(method::LIST_TOOLS) => self.remote.learn_tools(result),
                _ => {}
            }
            self.last_reply = Some(reply);
        }
        if !self.is_own {
            self.remote.show(json).await;
        }
    }

    async fn renew_session(&self, lost: &HeaderMap) -> Result<(), Failure> {
        let _alone = self.remote.renewal.lock().await;
        if self.remote.session_headers() == *lost
            && let Some(greeting) = self.remote.greeting()
        {
            self.post_own(greeting).await?;
            self.post_own(Notification::new(method::INITIALIZED, Object::new()).to_json()).await?;
        }
        Ok(())
    }

    /// A modern call needs the headers that its tool wants, and cannot be repeated for lack of them.
    /// So a tool that the client has not listed through this bridge is looked up first.
    async fn learn_tool(&self) {
        let Some((tool, call)) = self.modern_call() else { return };
        if self.remote.knows_tool(&tool) {
            return;
        }
        let params = Params { members: Object::new(), meta: call.params.meta.clone() };
        let list = Request { id: 0.into(), method: method::LIST_TOOLS.into(), params };
        // If this fails, the call's own answer says why.
        if self.post_own(list.to_json()).await.is_ok() {
            self.remote.note_looked_up(tool);
        }
    }

    async fn post_own(&self, line: Json) -> Result<(), Failure> {
        let mut own = Self { is_own: true, ..Self::new(self.remote.clone(), line) };
        let response = own.post(own.headers()).await?;
        own.take(response).await?;
        match own.last_reply {
            Some(Err(error)) => Err(Failure(format!("the server answered: {error}"))),
            _ => Ok(()),
        }
    }

    /// The tool's name and the request, if the line is a modern `tools/call`.
    fn modern_call(&self) -> Option<(String, &Request)> {
        let call =
            self.request().filter(|it| it.method == method::CALL_TOOL && self.is_modern())?;
        Some((call.params.members.read("name")?, call))
    }

    fn headers(&self) -> HeaderMap {
        match self.request() {
            Some(request) if self.is_modern() => self.remote.modern_headers(request),
            _ if self.is(method::INITIALIZE) => HeaderMap::new(),
            _ => self.remote.session_headers(),
        }
    }

    fn request(&self) -> Option<&Request> {
        match &self.message {
            Some(Message::Request(request)) => Some(request),
            _ => None,
        }
    }

    fn is(&self, wanted: &str) -> bool {
        matches!(
            &self.message,
            Some(Message::Request(Request { method, .. }) | Message::Notification(Notification { method, .. }))
                if method == wanted
        )
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.details())
    }
}

fn error_in(body: Bytes) -> Option<(Option<RequestId>, RpcError)> {
    match toward_server::messages(body).next()? {
        Ok(Message::Response(Response { id, reply: Err(error) })) => Some((id, error)),
        _ => None,
    }
}
