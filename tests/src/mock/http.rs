//! A mock over HTTP: Streamable, with or without TLS, and the old transport.

use std::convert::Infallible;
use std::fs;
use std::sync::Arc;

use axum::BoxError;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{Request, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::{Mock, Raw, Seen, Transport};

const JSON: &str = "application/json";
const SSE: &str = "text/event-stream";

pub(super) fn listen(mock: &Mock, stop: &CancellationToken) -> JoinHandle<()> {
    let listener = std::net::TcpListener::bind(mock.0.port.address()).unwrap();
    listener.set_nonblocking(true).unwrap();
    let listener = TcpListener::from_std(listener).unwrap();
    let tls = (mock.0.transport == Transport::Https).then(|| acceptor(mock));
    let (mock, stop) = (mock.clone(), stop.clone());
    tokio::spawn(async move {
        let mut connections = JoinSet::new();
        while let Some(Ok((socket, _))) = stop.run_until_cancelled(listener.accept()).await {
            let _ = socket.set_nodelay(true);
            let (mock, tls) = (mock.clone(), tls.clone());
            connections.spawn(async move {
                match tls {
                    Some(tls) => serve(mock, tls.accept(socket).await.ok()?).await,
                    None => serve(mock, socket).await,
                }
            });
        }
        connections.shutdown().await;
    })
}

async fn serve(mock: Mock, socket: impl AsyncRead + AsyncWrite + Unpin) -> Option<()> {
    let service = service_fn(|request| respond(mock.clone(), request));
    http1::Builder::new().serve_connection(TokioIo::new(socket), service).await.ok()
}

async fn respond(mock: Mock, request: Request<Incoming>) -> Result<Response, BoxError> {
    let (head, body) = request.into_parts();
    let raw = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into();
    let named = head.headers.get("mcp-session-id").and_then(|id| id.to_str().ok());
    let session = named.or(head.uri.query()).map(str::to_owned);
    let path = head.uri.path().to_owned();
    let mut seen = Seen { headers: head.headers, path, ..Seen::new(raw, session) };
    if head.method != "POST" {
        seen.method = head.method.to_string();
    }
    Ok(match mock.arrived(&seen) {
        Some(raw) if raw.hangs_up => return Err("told to hang up".into()),
        Some(raw) => as_told(raw),
        None if mock.0.transport == Transport::OldSse => old_sse(&mock, seen),
        None if mock.revision_for(&seen).is_modern() => modern(&mock, seen).await,
        None => legacy(&mock, seen).await,
    })
}

async fn modern(mock: &Mock, seen: Seen) -> Response {
    if seen.message.is_null() {
        return StatusCode::METHOD_NOT_ALLOWED.into_response();
    }
    let listens = seen.method == "subscriptions/listen";
    let (outlet, mut messages) = mpsc::unbounded_channel();
    mock.receive(Seen { session: None, ..seen }, outlet);
    let Some(first) = messages.recv().await else { return StatusCode::ACCEPTED.into_response() };
    let status = match first["error"]["code"].as_i64() {
        Some(-32601) => 404,
        Some(-32022..=-32020) => 400,
        _ => {
            let messages = stream::iter([first]).chain(all(messages));
            return if listens { events(messages) } else { reply(mock, None, messages).await };
        }
    };
    as_told(Raw::new(status, JSON, first.to_string()))
}

async fn legacy(mock: &Mock, mut seen: Seen) -> Response {
    if seen.method == "initialize" {
        let session = seen.session.insert(mock.fresh_name("session"));
        mock.state().sessions.insert(session.clone(), None);
    }
    let Some(session) = seen.session.clone() else {
        return (StatusCode::BAD_REQUEST, "No session").into_response();
    };
    if !mock.state().sessions.contains_key(&session) {
        return (StatusCode::NOT_FOUND, "No such session").into_response();
    }
    let (outlet, messages) = mpsc::unbounded_channel();
    let mut response = match seen.method.as_str() {
        "GET" => {
            mock.state().sessions.insert(session.clone(), Some(outlet));
            events(all(messages))
        }
        "DELETE" => {
            mock.state().sessions.remove(&session);
            StatusCode::OK.into_response()
        }
        method if method == "response" || seen.message.get("id").is_none() => {
            mock.receive(seen, outlet);
            StatusCode::ACCEPTED.into_response()
        }
        _ => {
            mock.receive(seen, outlet);
            reply(mock, Some(&session), all(messages)).await
        }
    };
    response.headers_mut().insert("mcp-session-id", session.parse().unwrap());
    response
}

fn old_sse(mock: &Mock, seen: Seen) -> Response {
    if seen.method == "GET" {
        let (session, (outlet, messages)) = (mock.fresh_name("session"), mpsc::unbounded_channel());
        let endpoint = format!("event: endpoint\ndata: /messages?{session}\n\n");
        mock.state().sessions.insert(session, Some(outlet));
        return body(200, SSE, stream::iter([endpoint.into()]).chain(all(messages).map(event)));
    }
    let Some(session) = &seen.session else {
        return StatusCode::METHOD_NOT_ALLOWED.into_response();
    };
    let Some(outlet) = mock.state().sessions.get(session).cloned().flatten() else {
        return StatusCode::NOT_FOUND.into_response();
    };
    mock.receive(seen, outlet);
    StatusCode::ACCEPTED.into_response()
}

/// A reply as JSON has room for the response alone. The rest goes to the session's own stream.
async fn reply(
    mock: &Mock,
    session: Option<&str>,
    mut messages: impl Stream<Item = Value> + Send + Unpin + 'static,
) -> Response {
    if mock.0.transport != Transport::Json {
        return events(messages);
    }
    while let Some(message) = messages.next().await {
        if message.get("method").is_none() {
            return as_told(Raw::new(200, JSON, message.to_string()));
        }
        let stream = session.and_then(|it| mock.state().sessions.get(it).cloned().flatten());
        stream.map(|stream| stream.send(message));
    }
    StatusCode::ACCEPTED.into_response()
}

fn as_told(raw: Raw) -> Response {
    // Yielding after each chunk has it flushed alone.
    let chunks = stream::iter(raw.chunks).then(async |chunk| {
        tokio::task::yield_now().await;
        chunk
    });
    let rest = stream::pending().take(usize::from(raw.stays_open));
    let mut response = body(raw.status, raw.content_type, chunks.chain(rest));
    for (name, value) in raw.headers {
        response.headers_mut().append(name, value.parse().unwrap());
    }
    response
}

fn all(mut messages: UnboundedReceiver<Value>) -> impl Stream<Item = Value> + Unpin {
    stream::poll_fn(move |context| messages.poll_recv(context))
}

fn events(messages: impl Stream<Item = Value> + Send + 'static) -> Response {
    body(200, SSE, messages.map(event))
}

fn event(message: Value) -> Bytes {
    format!("event: message\ndata: {message}\n\n").into()
}

fn body(status: u16, kind: &str, chunks: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let body = Body::from_stream(chunks.map(Ok::<_, Infallible>));
    Response::builder().status(status).header("content-type", kind).body(body).unwrap()
}

fn acceptor(mock: &Mock) -> TlsAcceptor {
    let identity = mock.0.folder.path().join("server.pem");
    if !identity.exists() {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "A mock's authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap());
        let (authority, key) = (authority.unwrap(), KeyPair::generate().unwrap());
        let server = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        let server = server.signed_by(&key, &authority).unwrap();
        fs::write(mock.ca_file(), authority.pem()).unwrap();
        fs::write(&identity, server.pem() + &key.serialize_pem()).unwrap();
    }
    let certificate = CertificateDer::from_pem_file(&identity).unwrap();
    let key = PrivateKeyDer::from_pem_file(&identity).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    Arc::new(config.with_single_cert(vec![certificate], key).unwrap()).into()
}
