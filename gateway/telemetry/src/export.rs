//! Posting spans to a collector. A span that finds the queue full, or the collector away
//! for long, is dropped.
//!
//! The SDK makes the spans and `opentelemetry-proto` encodes them. Its batch processor does not say
//! how many it drops, and the stock exporter takes settings from the environment, so the queue and
//! the POST are ours.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Request, Response};
use lockgate_config::Tracing;
use lockgate_net::{Backoff, HttpClient, retry_after};
use opentelemetry::trace::TracerProvider;
use opentelemetry::{Context, InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::transform::trace::tonic::group_spans_by_resource_and_scope;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{
    Sampler, SdkTracer, SdkTracerProvider, Span, SpanData, SpanLimits, SpanProcessor,
};
use prometheus_client::metrics::counter::Counter;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

const RELEASE: &str = env!("CARGO_PKG_VERSION");
const QUEUE: usize = 4096;
const BATCH: usize = 512;
/// How long spans gather before a batch that is not full is posted.
const GATHER: Duration = Duration::from_millis(500);
const POST_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the last spans may take to leave when the gateway stops.
const DRAIN: Duration = Duration::from_secs(2);
const LONGEST_ANSWER: usize = 64 << 10;
const RETRIES: usize = 4;
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

type Result<T, E = Box<dyn Error + Send + Sync>> = std::result::Result<T, E>;

#[derive(Debug)]
pub(crate) struct Exporter {
    pub(crate) tracer: SdkTracer,
    pub(crate) dropped: Counter,
    spans: mpsc::Sender<SpanData>,
    stopping: CancellationToken,
}

/// Takes each span as it ends.
#[derive(Debug)]
struct Queue {
    spans: mpsc::Sender<SpanData>,
    dropped: Counter,
}

struct Collector {
    client: HttpClient,
    settings: Tracing,
    resource: Resource,
    dropped: Counter,
}

impl Exporter {
    pub(crate) fn start(settings: &Tracing) -> Result<Self, lockgate_net::Error> {
        let client = HttpClient::new(settings.endpoint.ca_file.as_deref())?;
        let resource = Resource::builder_empty()
            .with_service_name(settings.service.clone())
            .with_attribute(KeyValue::new("service.version", RELEASE))
            .build();
        let (spans, queued) = mpsc::channel(QUEUE);
        let stopping = CancellationToken::new();
        let dropped = Counter::default();
        let collector =
            Collector { client, settings: settings.clone(), resource, dropped: dropped.clone() };
        tokio::spawn(collector.feed(queued, stopping.clone()));

        // Sampler and limits are set, or the SDK would take them from the environment.
        let provider = SdkTracerProvider::builder()
            .with_sampler(Sampler::ParentBased(Box::new(Sampler::TraceIdRatioBased(
                settings.sample,
            ))))
            .with_span_limits(SpanLimits::default())
            .with_span_processor(Queue { spans: spans.clone(), dropped: dropped.clone() })
            .build();
        let scope = InstrumentationScope::builder("lockgate").with_version(RELEASE).build();
        Ok(Self { tracer: provider.tracer_with_scope(scope), dropped, spans, stopping })
    }

    pub(crate) async fn stop(&self) {
        self.stopping.cancel();
        timeout(DRAIN, self.spans.closed()).await.ok();
    }
}

/// Nothing here may block, so the last spans leave in [`Exporter::stop`].
impl SpanProcessor for Queue {
    fn on_start(&self, _: &mut Span, _: &Context) {}

    fn on_end(&self, span: SpanData) {
        if self.spans.try_send(span).is_err() {
            self.dropped.inc();
        }
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    fn shutdown_with_timeout(&self, _: Duration) -> OTelSdkResult {
        Ok(())
    }
}

impl Collector {
    async fn feed(self, mut spans: mpsc::Receiver<SpanData>, stopping: CancellationToken) {
        let mut was_up = true;
        loop {
            if spans.len() < BATCH {
                stopping.run_until_cancelled(sleep(GATHER)).await;
            }
            let mut batch = Vec::new();
            tokio::select! {
                biased;
                1.. = spans.recv_many(&mut batch, BATCH) => {}
                () = stopping.cancelled() => return,
            }
            let count = batch.len() as u64;
            let posted = self.deliver(batch, &stopping).await;
            if let Err(error) = &posted {
                self.dropped.inc_by(count);
                if was_up {
                    tracing::warn!(%error, "spans are dropped until the collector takes them");
                }
            }
            was_up = posted.is_ok();
        }
    }

    /// Tries again where OTLP allows it. Newer spans wait in the queue meanwhile.
    async fn deliver(&self, spans: Vec<SpanData>, stopping: &CancellationToken) -> Result<()> {
        let resource_spans = group_spans_by_resource_and_scope(spans, &(&self.resource).into());
        let body = Bytes::from(serde_json::to_vec(&ExportTraceServiceRequest { resource_spans })?);
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        let mut retries = 0..RETRIES;
        loop {
            let (failure, asked) = match self.post(body.clone()).await {
                Ok(answer) if answer.status().is_success() => return Ok(()),
                Ok(answer) => {
                    let failure = format!("it answered with HTTP {}", answer.status()).into();
                    if !matches!(answer.status().as_u16(), 429 | 502..=504) {
                        return Err(failure);
                    }
                    (failure, retry_after(answer.headers()))
                }
                Err(failure) => (failure, None),
            };
            let pause = backoff.next_pause().max(asked.unwrap_or_default().min(LONGEST_PAUSE));
            if retries.next().is_none()
                || stopping.run_until_cancelled(sleep(pause)).await.is_none()
            {
                return Err(failure);
            }
        }
    }

    async fn post(&self, body: Bytes) -> Result<Response<Bytes>> {
        let endpoint = &self.settings.endpoint;
        let mut request = Request::post(endpoint.url.expose().as_str())
            .header(CONTENT_TYPE, "application/json")
            .body(body.into())?;
        request.headers_mut().extend(endpoint.headers.clone());
        Ok(timeout(POST_TIMEOUT, self.client.fetch(request, LONGEST_ANSWER)).await??)
    }
}
