//! Asking an OpenAI-compatible endpoint what texts mean, and leaving it alone while it fails.

use std::time::Duration;

use http::StatusCode;
use lockgate_audit::Digest;
use lockgate_config::{HumanDuration, Search};
use lockgate_net::{Backoff, HttpClient};
use lockgate_search::Vector;
use lockgate_wire::Json;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, timeout};
use tracing::{debug, info, warn};

use crate::catalog::weight;
use crate::checks::endpoint;

/// How many texts go in one request. Some servers take no more.
const BATCH: usize = 32;
/// No search waits this long for a batch, so a slow model may take its time.
const BATCH_TIMEOUT: Duration = Duration::from_mins(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// How many bytes of a text are sent. A description says first what its tool is for.
const LONG: usize = 1000;
/// The same for a server that refuses what its model cannot hold. Small models hold 256 tokens.
const SHORT: usize = 250;
/// What one number may take of an answer, if that is indented.
const NUMBER: usize = 48;
/// The size of the tools' vectors that are kept, in bytes.
const CAPACITY: u64 = 64 << 20;

/// The endpoint of `[search]`.
#[derive(Debug)]
pub(super) struct Embedder {
    pub(super) settings: Search,
    client: HttpClient,
    /// By the digest of a tool's text. Queries are not kept.
    known: Cache<Digest, Vector>,
    outage: Mutex<Option<Outage>>,
    /// Directories take turns, so what they have in common is asked for once.
    pub(super) turn: tokio::sync::Mutex<()>,
}

#[derive(Debug)]
struct Outage {
    backoff: Backoff,
    retry_at: Instant,
}

/// It quotes nothing of an answer, which may repeat the request's key.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("it did not answer within {0}")]
    Slow(HumanDuration),
    #[error(transparent)]
    Net(#[from] lockgate_net::Error),
    #[error("it answered with HTTP {0}")]
    Status(StatusCode),
    #[error("its answer does not have one `embedding` for each input")]
    Answer,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Embedder {
    pub(super) fn new(settings: &Search) -> Result<Self, lockgate_net::Error> {
        let known = Cache::builder()
            .max_capacity(CAPACITY)
            .weigher(|_, vector: &Vector| weight(vector.dimensions()))
            .eviction_policy(EvictionPolicy::lru());
        Ok(Self {
            client: HttpClient::new(settings.endpoint.ca_file.as_deref())?,
            settings: settings.clone(),
            known: known.build(),
            outage: Mutex::default(),
            turn: Default::default(),
        })
    }

    /// Whether it has failed too lately to be asked again.
    pub(super) fn is_paused(&self) -> bool {
        self.outage.lock().as_ref().is_some_and(|it| Instant::now() < it.retry_at)
    }

    /// The vector of a query, which has been masked.
    pub(super) async fn query(&self, text: &str) -> Option<Vector> {
        match self.ask(&[text], self.settings.timeout).await {
            // One caller's odd query must not take meaning from everybody's searches.
            Err(failure) if failure.is_about_the_input() => {
                warn!("one search goes by words: [search] refused its query: {failure}");
                None
            }
            outcome => self.note(outcome)?.pop(),
        }
    }

    /// The vectors of tools' texts, if all are at hand.
    pub(super) fn recall(&self, texts: &[String]) -> Option<Vec<Vector>> {
        texts.iter().map(|text| self.known.get(&key(text))).collect()
    }

    /// The same, asking for those that are not. What has come is kept, even if the rest fails.
    pub(super) async fn fetch(&self, texts: &[String], progress: impl Fn()) -> Option<Vec<Vector>> {
        let mut vectors = Vec::from_iter(texts.iter().map(|text| self.known.get(&key(text))));
        let missing = Vec::from_iter((0..texts.len()).filter(|at| vectors[*at].is_none()));
        debug!(tools = missing.len(), "asking for embeddings");
        for batch in missing.chunks(BATCH) {
            let inputs = Vec::from_iter(batch.iter().map(|at| texts[*at].as_str()));
            let answered = self.note(self.ask(&inputs, BATCH_TIMEOUT).await)?;
            for (at, vector) in batch.iter().zip(answered) {
                self.known.insert(key(&texts[*at]), vector.clone());
                vectors[*at] = Some(vector);
            }
            progress();
        }
        vectors.into_iter().collect()
    }

    /// For when another model has begun to answer under the same name.
    pub(super) fn start_over(&self) {
        self.known.invalidate_all();
        self.pause(&"its vectors have changed their length");
    }

    async fn ask(&self, texts: &[&str], limit: Duration) -> Result<Vec<Vector>, Failure> {
        let asking = async {
            match self.post(texts, LONG).await {
                Err(failure) if failure.is_about_the_input() => self.post(texts, SHORT).await,
                outcome => outcome,
            }
        };
        timeout(limit, asking).await.map_err(|_| Failure::Slow(HumanDuration(limit)))?
    }

    async fn post(&self, texts: &[&str], bytes: usize) -> Result<Vec<Vector>, Failure> {
        let Search { endpoint, model, .. } = &self.settings;
        let input = Vec::from_iter(texts.iter().map(|it| &it[..it.floor_char_boundary(bytes)]));
        let body = Json::of(&json!({ "model": model, "input": input })).into_bytes();
        let limit = texts.len() * Vector::MAX_DIMENSIONS * NUMBER;
        let response = endpoint::post(&self.client, endpoint, body, limit).await?;
        if response.status() != StatusCode::OK {
            return Err(Failure::Status(response.status()));
        }
        let vectors = vectors_in(response.body()).filter(|it| it.len() == texts.len());
        vectors.ok_or(Failure::Answer)
    }

    fn note(&self, outcome: Result<Vec<Vector>, Failure>) -> Option<Vec<Vector>> {
        let vectors = outcome.inspect_err(|failure| self.pause(failure)).ok()?;
        if self.outage.lock().take().is_some() {
            info!("the endpoint of [search] answers again");
        }
        Some(vectors)
    }

    fn pause(&self, cause: &dyn std::fmt::Display) {
        let mut outage = self.outage.lock();
        let outage = outage.get_or_insert_with(|| {
            warn!("search goes by words while the endpoint of [search] fails: {cause}");
            Outage { backoff: Backoff::up_to(LONGEST_PAUSE), retry_at: Instant::now() }
        });
        // Requests that fail together count as one failure.
        if outage.retry_at <= Instant::now() {
            outage.retry_at = Instant::now() + outage.backoff.next_pause();
        }
    }
}

impl Failure {
    fn is_about_the_input(&self) -> bool {
        matches!(self, Self::Status(status) if matches!(status.as_u16(), 400 | 413 | 422))
    }
}

fn key(text: &str) -> Digest {
    Digest::of(text.as_bytes())
}

/// In the order of the inputs.
fn vectors_in(body: &[u8]) -> Option<Vec<Vector>> {
    let Answer { mut data } = serde_json::from_slice(body).ok()?;
    data.sort_by_key(|it| it.index);
    data.iter().map(|it| Vector::new(&it.embedding)).collect()
}
