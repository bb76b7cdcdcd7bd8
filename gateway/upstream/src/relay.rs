//! Letting a stdio client of either era use a Streamable HTTP endpoint.
//!
//! Messages pass as they are. The relay adds only what HTTP needs and stdio lacks.

mod errand;
mod remote;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use lockgate_net::HttpClient;
use lockgate_wire::framing::Frame;
use lockgate_wire::{Json, Message, RequestId, Response, RpcError, code, method};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use url::Url;

use errand::Errand;
use remote::Remote;

use crate::Error;
use crate::http::Endpoint;
use crate::lines::LineReader;

/// Above what a gateway takes by default, so that its own limit is the one that speaks.
const MESSAGE_SIZE: usize = 128 << 20;
const MAX_IN_FLIGHT: usize = 1024;
const OUTPUT_QUEUE: usize = 16;
/// How long requests may go on after the end of the input.
const DRAIN: Duration = Duration::from_secs(5);

/// Relays the messages of `input` to `url`, with `headers`, and all answers to `output`, until
/// `input` ends. A request that fails is answered with an error that names the cause.
pub async fn relay(
    url: &str,
    headers: HeaderMap,
    input: impl AsyncRead,
    output: impl AsyncWrite,
) -> Result<(), Error> {
    let url = Url::parse(url).map_err(|cause| Error::Setup(format!("invalid URL: {cause}")))?;
    let endpoint = Endpoint::new(HttpClient::new(None)?, &url, headers, MESSAGE_SIZE)?;
    let (to_client, queue) = mpsc::channel(OUTPUT_QUEUE);
    let relay = Relay {
        remote: Arc::new(Remote::new(endpoint, to_client)),
        errands: JoinSet::new(),
        requests: HashMap::new(),
        listeners: JoinSet::new(),
    };
    let writing = async {
        let failed = |cause| Error::Setup(format!("cannot write to the client: {cause}"));
        write(queue, output).await.map_err(failed)
    };
    let reading = async {
        relay.read(input).await;
        Ok(())
    };
    tokio::try_join!(reading, writing).map(drop)
}

struct Relay {
    remote: Arc<Remote>,
    errands: JoinSet<()>,
    /// Subscriptions, which never end by themselves.
    listeners: JoinSet<()>,
    /// What can be cancelled, and whether it is modern.
    requests: HashMap<RequestId, (AbortHandle, bool)>,
}

impl Relay {
    async fn read(mut self, input: impl AsyncRead) {
        let mut lines = LineReader::new(Box::pin(input), MESSAGE_SIZE);
        while let Some(line) = lines.next().await {
            let parsed = match line {
                Frame::Whole(line) => Json::parse(line).map_err(|cause| cause.to_string()),
                Frame::Oversize { .. } => Err(format!("the line is over {MESSAGE_SIZE} bytes")),
            };
            match parsed {
                Ok(json) => self.pass(json).await,
                Err(cause) => {
                    let error = RpcError::new(code::PARSE_ERROR, format!("Parse error: {cause}"));
                    self.remote.show(Response { id: None, reply: Err(error) }.to_json()).await;
                }
            }
        }
        let _ = tokio::time::timeout(DRAIN, self.errands.join_all()).await;
        self.listeners.shutdown().await;
        self.remote.close().await;
    }

    async fn pass(&mut self, json: Json) {
        while self.errands.try_join_next().or_else(|| self.listeners.try_join_next()).is_some() {}
        self.requests.retain(|_, (errand, _)| !errand.is_finished());

        let message = Message::parse(&json).ok();
        let errand = Errand::new(self.remote.clone(), json);
        let is_full = self.errands.len() + self.listeners.len() >= MAX_IN_FLIGHT;
        match message {
            // What follows these needs the session that they make.
            Some(Message::Request(it)) if it.method == method::INITIALIZE => errand.run().await,
            Some(Message::Notification(it)) if it.method == method::INITIALIZED => {
                errand.run().await
            }
            Some(Message::Notification(it)) if it.method == method::CANCELLED => {
                let id = it.params.members.get("requestId").and_then(RequestId::new);
                let Some((request, is_modern)) = id.and_then(|id| self.requests.remove(&id)) else {
                    return;
                };
                // In the modern revision, closing the stream is the cancellation.
                self.errands.spawn(async move {
                    if !is_modern {
                        errand.run().await;
                    }
                    request.abort();
                });
            }
            Some(Message::Request(_)) | None if is_full => {
                errand.fail(&Error::Setup(format!("{MAX_IN_FLIGHT} requests are in flight"))).await;
            }
            Some(Message::Request(request)) => {
                let listens = request.method == method::LISTEN;
                let set = if listens { &mut self.listeners } else { &mut self.errands };
                let is_modern = errand.is_modern();
                self.requests.insert(request.id, (set.spawn(errand.run()), is_modern));
            }
            _ if is_full => errand.run().await,
            _ => drop(self.errands.spawn(errand.run())),
        }
    }
}

async fn write(mut queue: mpsc::Receiver<Json>, output: impl AsyncWrite) -> std::io::Result<()> {
    let mut output = pin!(output);
    while let Some(message) = queue.recv().await {
        output.write_all(message.text().as_bytes()).await?;
        output.write_all(b"\n").await?;
        output.flush().await?;
    }
    Ok(())
}
