//! A REST API in the place of a stateless server. The gateway answers MCP's requests from the API's
//! document, and only a call goes out.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use http::header::LOCATION;
use http::{Request, StatusCode};
use lockgate_config::ToolOverride;
use lockgate_openapi::{Api, Operation};
use lockgate_wire::framing::Frame;
use lockgate_wire::{Json, ListKind, Message, Object, Reply, Revision, RpcError, method};
use serde_json::json;
use url::{Position, Url};

use crate::connection::{Connection, Inbox};
use crate::http::{Endpoint, Response, Sent};
use crate::{Error, Kind, Result};

const MAX_REDIRECTS: usize = 5;

/// One request to an API.
pub(super) struct ApiRequest<'a> {
    pub(super) api: &'a Api,
    pub(super) overrides: &'a BTreeMap<String, ToolOverride>,
    pub(super) endpoint: &'a Endpoint,
    pub(super) inbox: &'a Arc<Inbox>,
}

impl ApiRequest<'_> {
    /// The reply comes in as any server's does, so a user's key is struck from it, and it counts
    /// against its caller's room.
    pub(super) async fn answer(&self, connection: &Arc<Connection>, message: &Json) -> Result<()> {
        let Ok(Message::Request(request)) = Message::parse(message) else {
            return Err(Error::new(Kind::Setup, "an API takes only requests"));
        };
        let reply = self.reply(&request.method, &request.params.members).await?;
        let response = lockgate_wire::Response { id: Some(request.id), reply }.to_json();
        connection.receive(Frame::Whole(response.into_bytes()), Some(self.inbox));
        if !self.inbox.has_ended() {
            return Err(Error::protocol("its answer cannot be used"));
        }
        Ok(())
    }

    async fn reply(&self, method: &str, params: &Object) -> Result<Reply> {
        let result = match method {
            method::DISCOVER => {
                self.endpoint.check_token().await?;
                Object::new()
                    .with("supportedVersions", json!([Revision::MODERN.as_str()]))
                    .with("capabilities", json!({ "tools": {} }))
            }
            // No request is known to be harmless to every API, but a connection is.
            method::PING => self.endpoint.reach().await.map(|()| Object::new())?,
            method::CALL_TOOL => return self.call(params).await,
            _ if method == ListKind::Tools.method() => {
                Object::new().with("tools", Json::array(self.api.tools()))
            }
            _ => return Ok(Err(RpcError::method_not_found(method))),
        };
        Ok(Ok(result))
    }

    async fn call(&self, params: &Object) -> Result<Reply> {
        let name = params.string("name").unwrap_or_default();
        let Some(operation) = self.api.operation(&name) else {
            return Ok(Err(RpcError::invalid_params("The API has no such operation")));
        };
        let request =
            match self.api.request(operation, &params.object("arguments").unwrap_or_default()) {
                Ok(request) => request,
                Err(cause) => return Ok(Ok(lockgate_openapi::refusal(&cause))),
            };
        let is_read =
            operation.is_read() && !self.overrides.get(&*name).is_some_and(ToolOverride::writes);
        let sent = match is_read {
            true => self.read(request).await?,
            false => self.write(request).await?,
        };
        self.result(operation, is_read, sent).await.map(Ok)
    }

    /// Follows redirects as long as they stay under the server's `url`.
    async fn read(&self, mut request: Request<Bytes>) -> Result<Sent> {
        let mut sent = self.endpoint.send_once(request.clone()).await?;
        for _ in 0..MAX_REDIRECTS {
            let Some(target) = self.redirect(&request, &sent.response) else { break };
            *request.uri_mut() = target;
            sent = self.endpoint.send_once(request.clone()).await.map_err(Error::after_start)?;
        }
        Ok(sent)
    }

    fn redirect(&self, request: &Request<Bytes>, response: &Response) -> Option<http::Uri> {
        if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
            return None;
        }
        let location = response.headers().get(LOCATION)?.to_str().ok()?;
        let target = Url::parse(&request.uri().to_string()).ok()?.join(location).ok()?;
        let base = self.endpoint.url[..Position::AfterPath].trim_end_matches('/');
        let target = &target[..Position::AfterQuery];
        target.strip_prefix(base)?.starts_with('/').then(|| target.parse().ok())?
    }

    /// Fails where the status does not tell whether the write has happened, so that the call ends
    /// as `unknown`.
    async fn write(&self, request: Request<Bytes>) -> Result<Sent> {
        let sent = self.endpoint.send_once(request).await?;
        let status = sent.response.status();
        if status.is_success() || status.is_client_error() || status == StatusCode::SEE_OTHER {
            return Ok(sent);
        }
        let said = match sent.response.headers().get(LOCATION) {
            Some(location) => [b"Location: ", location.as_bytes()].concat().into(),
            None => Endpoint::read_error(sent.response).await,
        };
        Err(self.endpoint.failure(status, &said))
    }

    async fn result(&self, operation: &Operation, is_read: bool, sent: Sent) -> Result<Object> {
        let Sent { mut response, credentials, refusal } = sent;
        if let Some(share) = self.inbox.share.get() {
            response.extensions_mut().insert(share.clone());
        }
        let mut whole = http::Response::new(Bytes::new());
        *whole.status_mut() = response.status();
        *whole.headers_mut() = response.headers().clone();
        let body = match refusal {
            Some(refusal) => Ok(refusal.to_string().into()),
            None => self.endpoint.read(response).await,
        };
        *whole.body_mut() = match body {
            Ok(body) => body,
            // A model that takes a write for failed sends it again.
            Err(cause) if whole.status().is_success() && !is_read => {
                return Ok(operation.result_without_body(whole.status(), &cause.to_string()));
            }
            Err(cause) => return Err(cause.after_start()),
        };
        // Many an API has an operation that shows its caller's request or session.
        let secrets =
            if whole.status().is_success() { &credentials } else { &self.endpoint.secrets };
        Ok(operation.result(&whole, &|text| secrets.strike(text)))
    }
}
