//! Posting spans to a collector. A span that finds the queue full, or the collector away, is dropped.

use std::error::Error;
use std::time::Duration;

use http::Request;
use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, Full, Limited};
use lockgate_config::Tracing;
use lockgate_net::HttpClient;
use prometheus_client::metrics::counter::Counter;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::span::{Span, attribute};

const QUEUE: usize = 4096;
const BATCH: usize = 512;
/// How long spans gather before a batch that is not full is posted.
const GATHER: Duration = Duration::from_millis(500);
const POST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the last spans may take to leave when the gateway stops.
const DRAIN: Duration = Duration::from_secs(2);
const LONGEST_ANSWER: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Exporter {
    queue: mpsc::Sender<Span>,
    sample: f64,
    stopping: CancellationToken,
    pub(crate) dropped: Counter,
}

struct Collector {
    client: HttpClient,
    settings: Tracing,
    dropped: Counter,
}

impl Exporter {
    pub(crate) fn start(settings: &Tracing) -> Result<Self, lockgate_net::Error> {
        let client = HttpClient::new(settings.endpoint.ca_file.as_deref())?;
        let (queue, spans) = mpsc::channel(QUEUE);
        let (stopping, dropped) = (CancellationToken::new(), Counter::default());
        let collector = Collector { client, settings: settings.clone(), dropped: dropped.clone() };
        tokio::spawn(collector.feed(spans, stopping.clone()));
        Ok(Self { queue, sample: settings.sample, stopping, dropped })
    }

    /// Whether to begin a trace for a request that brings none.
    pub(crate) fn samples(&self) -> bool {
        rand::random::<f64>() < self.sample
    }

    pub(crate) fn export(&self, span: Span) {
        if self.queue.try_send(span).is_err() {
            self.dropped.inc();
        }
    }

    pub(crate) async fn stop(&self) {
        self.stopping.cancel();
        timeout(DRAIN, self.queue.closed()).await.ok();
    }
}

impl Collector {
    async fn feed(self, mut spans: mpsc::Receiver<Span>, stopping: CancellationToken) {
        let (mut batch, mut was_up) = (Vec::new(), true);
        loop {
            if spans.len() < BATCH {
                stopping.run_until_cancelled(sleep(GATHER)).await;
            }
            tokio::select! {
                biased;
                1.. = spans.recv_many(&mut batch, BATCH) => {}
                () = stopping.cancelled() => return,
            }
            let posted = timeout(POST_TIMEOUT, self.post(&batch)).await;
            let posted = posted.unwrap_or_else(|late| Err(late.into()));
            if let Err(error) = &posted {
                self.dropped.inc_by(batch.len() as u64);
                if was_up {
                    tracing::warn!(%error, "spans are dropped until the collector takes them");
                }
            }
            was_up = posted.is_ok();
            batch.clear();
        }
    }

    async fn post(&self, spans: &[Span]) -> Result<(), Box<dyn Error + Send + Sync>> {
        let (Tracing { endpoint, service, .. }, release) =
            (&self.settings, env!("CARGO_PKG_VERSION"));
        let resource = [attribute("service.name", service), attribute("service.version", release)];
        let scope = json!({
            "scope": { "name": "lockgate", "version": release },
            "spans": Value::from_iter(spans.iter().map(Span::to_otlp)),
        });
        let body = json!({
            "resourceSpans": [{ "resource": { "attributes": resource }, "scopeSpans": [scope] }],
        });
        let mut request = Request::post(endpoint.url.expose().as_str())
            .header(CONTENT_TYPE, "application/json")
            .body(Full::from(body.to_string()))?;
        request.headers_mut().extend(endpoint.headers.clone());
        let (head, body) = self.client.send(request).await?.into_parts();
        // Reading it frees the connection for the next batch.
        Limited::new(body, LONGEST_ANSWER).collect().await.ok();
        if !head.status.is_success() {
            return Err(format!("it answered with HTTP {}", head.status).into());
        }
        Ok(())
    }
}
