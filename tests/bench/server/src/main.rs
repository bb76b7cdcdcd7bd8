//! An MCP server that costs next to nothing, so that a benchmark measures what stands before it.
//!
//! `bench-server PORT` serves `POST /mcp/N` with N tools. Each repeats its `memo`, followed by
//! `padding` bytes. `GET /calls` says how many calls have run. `/legacy/N` is the same in revision
//! 2025-11-25, and `/private/N` has a list that is for its asker alone.
//!
//! `bench-server PORT TARGET MICROSECONDS` is a [relay] instead.

mod relay;

use std::borrow::Cow;
use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::net::TcpListener;

#[derive(Default)]
struct Server {
    calls: AtomicU64,
    /// The result of `tools/list`, by the kind of server and the number of tools.
    lists: Mutex<HashMap<(Kind, usize), Arc<str>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Modern,
    Legacy,
    Private,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: &'a str,
    #[serde(borrow, default)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
struct Params<'a> {
    #[serde(borrow, default)]
    arguments: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments<'a> {
    /// A borrowed string has no escapes, and so needs none when it is written again.
    memo: &'a str,
    padding: usize,
}

fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [port] => serve(port.parse()?),
        [port, target, delay] => {
            let delay = Duration::from_micros(delay.parse()?);
            Ok(relay::serve(port.parse()?, target.parse()?, delay)?)
        }
        _ => bail!("usage: bench-server PORT [TARGET MICROSECONDS]"),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn serve(port: u16) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let server: &'static Server = Box::leak(Box::default());
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let service = service_fn(|request| server.serve(request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

impl Server {
    async fn serve(&self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
        let (head, body) = request.into_parts();
        let mut response = Response::builder().header(CONTENT_TYPE, "application/json");
        let (status, text) = match (head.method, route(head.uri.path())) {
            (Method::POST, Some((kind, tools))) => {
                if kind == Kind::Legacy && !head.headers.contains_key(SESSION) {
                    response = response.header(SESSION, "bench");
                }
                self.answer(&body.collect().await?.to_bytes(), kind, tools)?
            }
            (Method::GET, None) => (StatusCode::OK, self.calls.load(Relaxed).to_string()),
            _ => (StatusCode::METHOD_NOT_ALLOWED, String::new()),
        };
        Ok(response.status(status).body(text.into())?)
    }

    fn answer(&self, body: &[u8], kind: Kind, tools: usize) -> Result<(StatusCode, String)> {
        let Message { id, method, params } = serde_json::from_slice(body)?;
        let Some(id) = id else { return Ok((StatusCode::ACCEPTED, String::new())) };
        let list;
        let result: Cow<'_, str> = match (method, kind) {
            ("tools/call", _) => self.call(&params.arguments, kind).into(),
            ("tools/list", _) => {
                let mut lists = self.lists.lock().unwrap_or_else(PoisonError::into_inner);
                list = lists.entry((kind, tools)).or_insert_with(|| list_of(kind, tools)).clone();
                (*list).into()
            }
            ("initialize", Kind::Legacy) => GREETING.into(),
            ("ping", Kind::Legacy) => "{}".into(),
            ("server/discover", Kind::Modern | Kind::Private) => DISCOVERY.into(),
            _ => {
                let error = json!({ "code": -32601, "message": "Method not found" });
                let reply = json!({ "jsonrpc": "2.0", "id": id, "error": error });
                return Ok((StatusCode::BAD_REQUEST, reply.to_string()));
            }
        };
        let text = [r#"{"jsonrpc":"2.0","id":"#, id.get(), r#","result":"#, &result, "}"].concat();
        Ok((StatusCode::OK, text))
    }

    fn call(&self, Arguments { memo, padding }: &Arguments<'_>, kind: Kind) -> String {
        self.calls.fetch_add(1, Relaxed);
        let before = r#"{"content":[{"type":"text","text":""#;
        let after = match kind {
            Kind::Legacy => r#""}]}"#,
            Kind::Modern | Kind::Private => r#""}],"resultType":"complete"}"#,
        };
        [before, memo, &"x".repeat(*padding), after].concat()
    }
}

fn route(path: &str) -> Option<(Kind, usize)> {
    let (kind, tools) = path.rsplit_once('/')?;
    let kind = match kind {
        "/mcp" => Kind::Modern,
        "/legacy" => Kind::Legacy,
        "/private" => Kind::Private,
        _ => return None,
    };
    Some((kind, tools.parse().ok()?))
}

const SESSION: &str = "mcp-session-id";

const GREETING: &str = r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},
    "serverInfo":{"name":"bench-server","version":"1"}}"#;

const DISCOVERY: &str = r#"{"resultType":"complete","supportedVersions":["2026-07-28"],
    "capabilities":{"tools":{}},"ttlMs":60000,"cacheScope":"public",
    "_meta":{"io.modelcontextprotocol/serverInfo":{"name":"bench-server","version":"1"}}}"#;

/// Definitions of the usual size, about 500 bytes.
fn list_of(kind: Kind, tools: usize) -> Arc<str> {
    let tool = |number: usize| {
        json!({
            "name": format!("tool_{number}"),
            "description": "Refunds a payment to the account that made it, in whole or in part. \
                The refund shows on the customer's statement with its memo.",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "account": { "type": "string", "description": "The account's id" },
                    "cents": { "type": "integer", "minimum": 1, "description": "The amount" },
                    "memo": { "type": "string", "description": "What the customer is told" },
                    "padding": { "type": "integer", "description": "Bytes to add to the result" },
                },
                "required": ["account", "cents"],
            },
        })
    };
    let tools: Vec<_> = (0..tools).map(tool).collect();
    let mut list = json!({ "tools": tools });
    if kind != Kind::Legacy {
        list["resultType"] = "complete".into();
        list["ttlMs"] = 60_000.into();
        list["cacheScope"] = if kind == Kind::Private { "private" } else { "public" }.into();
    }
    list.to_string().into()
}
