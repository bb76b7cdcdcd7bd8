//! Asking outside checks. Only the task of the call that needs a verdict waits for it, and holds
//! no lock meanwhile.

pub(crate) mod endpoint;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::join_all;
use http::StatusCode;
use lockgate_config::{Check, Config, Endpoint, HumanDuration};
use lockgate_core::Query;
use lockgate_net::{Error, HttpClient};
use lockgate_policy::{Verdict, Verdicts};
use tokio::time::timeout;
use tracing::{debug, warn};

use crate::{Engine, StartError};

const LONGEST_ANSWER: usize = 1 << 20;

/// The connections to the checks of one config, by the further roots that they trust.
#[derive(Debug)]
pub(crate) struct Clients(BTreeMap<Option<PathBuf>, HttpClient>);

/// Why a check has given no verdict. The model is told this, so it names no address.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("it is not in the config")]
    Unknown,
    #[error("it did not answer within {0}")]
    Slow(HumanDuration),
    #[error("it could not be reached")]
    Unreachable(#[source] Error),
    #[error("its answer is over 1 MiB, or damaged")]
    Unreadable(#[source] Error),
    #[error("it answered with HTTP {0}")]
    Status(StatusCode),
    #[error("its answer {0}")]
    Answer(&'static str),
}

impl Engine {
    /// A verdict for each check of `query`. All are asked at once about the same content, so that
    /// none can blind another with a mask.
    pub(crate) async fn consult(&self, query: &Arc<Query>) -> Verdicts {
        let verdicts = query.checks().map(async |(name, check)| {
            let verdict = self.ask_check(query, name, check).await.unwrap_or_else(|failure| {
                let cause = std::error::Error::source(&failure).map(ToString::to_string);
                warn!(check = %name, cause, "a check failed: {failure}");
                Verdict::failed(&failure.to_string())
            });
            (name.clone(), verdict)
        });
        join_all(Vec::from_iter(verdicts)).await.into_iter().collect()
    }

    async fn ask_check(
        &self,
        query: &Arc<Query>,
        name: &Arc<str>,
        check: Option<&Check>,
    ) -> Result<Verdict, Failure> {
        let Check { endpoint, timeout: limit } = check.ok_or(Failure::Unknown)?;
        debug!(check = %name, principal = %query.principal(), "asking a check");
        let client = self.edition().checks.of(endpoint)?;
        let body = Bytes::from(query.request(name).text().to_owned());
        let answer = timeout(*limit, post(&client, endpoint, body)).await;
        let answer = answer.map_err(|_| Failure::Slow(HumanDuration(*limit)))??;

        let size = query.size() + answer.len();
        let inputs = (query.clone(), name.clone());
        let read = move || inputs.0.read(&inputs.1, &answer);
        let verdict = self.compute(query.principal(), size, read).await;
        verdict.unwrap_or(Err("could not be read")).map_err(Failure::Answer)
    }
}

impl Clients {
    pub(crate) fn new(config: &Config) -> Result<Self, StartError> {
        let clients = config.checks.iter().map(|(name, check)| {
            let ca_file = check.endpoint.ca_file.clone();
            let client = HttpClient::new(ca_file.as_deref());
            Ok((ca_file, client.map_err(|cause| StartError::Check(name.clone(), cause))?))
        });
        clients.collect::<Result<_, _>>().map(Self)
    }

    /// A call that began before a reload may need a check that has left the config since.
    fn of(&self, Endpoint { ca_file, .. }: &Endpoint) -> Result<HttpClient, Error> {
        self.0.get(ca_file).cloned().map_or_else(|| HttpClient::new(ca_file.as_deref()), Ok)
    }
}

/// The body of a 200.
async fn post(client: &HttpClient, endpoint: &Endpoint, body: Bytes) -> Result<Bytes, Failure> {
    let response = endpoint::post(client, endpoint, body, LONGEST_ANSWER).await?;
    match response.status() {
        StatusCode::OK => Ok(response.into_body()),
        status => Err(Failure::Status(status)),
    }
}

impl From<Error> for Failure {
    fn from(cause: Error) -> Self {
        match cause {
            Error::Unreadable(_) => Self::Unreadable(cause),
            _ => Self::Unreachable(cause),
        }
    }
}
