//! `lockgate witness`

mod folder;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use axum::Router;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use bytes::Bytes;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use lockgate_audit::witness::Refusal;
use lockgate_audit::{Digest, Keyring};
use lockgate_config::Limits;
use lockgate_server::{Listener, serve_router};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use self::folder::Witness;
use super::audit::verify::keyring;
use super::serve::Logging;
use crate::signals::Signals;
use crate::terminal::say;

/// A request is a proof and a checkpoint, and only gateways connect.
const MAX_REQUEST: usize = 16 << 10;
const MAX_CONNECTIONS: usize = 128;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The keys of a log to follow, as `lockgate audit key` printed them; once for each log
    #[arg(long, value_name = "FILE", required = true)]
    key: Vec<PathBuf>,
    /// Where gateways connect
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8472")]
    listen: SocketAddr,
    /// The folder of its own key, and of the last checkpoint that it has cosigned
    #[arg(long, value_name = "DIR", default_value = "witness")]
    data: PathBuf,
    #[command(flatten)]
    logging: Logging,
}

impl Args {
    pub(crate) async fn run(self) -> Result<()> {
        self.logging.start()?;
        let rings =
            self.key.iter().map(|path| keys_of_one_log(path)).collect::<Result<Vec<_>>>()?;
        let mut keys = rings.iter().flat_map(Keyring::keys).cloned();
        let trusted = Keyring::new(keys.next().context("no key is given")?, keys);
        let witness = Witness::open(&self.data, trusted)
            .with_context(|| format!("cannot use {}", self.data.display()))?;

        let limits =
            Limits { message_size: MAX_REQUEST, connections: MAX_CONNECTIONS, ..Limits::default() };
        let mut signals = Signals::catch()?;
        let listener = Listener::bind_for_any_host(self.listen, &limits)?;
        say(format!("url: {}", listener.url));
        say(format!("key: {}", witness.key()));

        let router = Router::new()
            .route("/add-checkpoint", post(add_checkpoint))
            .route("/{log}/checkpoint", get(latest))
            .with_state(Arc::new(witness));
        let stop = CancellationToken::new();
        // A cosignature leaves only once it is on disk, so any moment is good to end.
        signals.unless_received(serve_router(listener, move || limits, router, stop)).await;
        Ok(())
    }
}

/// A rotation keeps the origin. A key with another is that of a new log, which may have any history.
fn keys_of_one_log(path: &std::path::Path) -> Result<Keyring> {
    let keys = keyring(path)?;
    ensure!(
        keys.keys().array_windows().all(|[a, b]| a.origin() == b.origin()),
        "{} holds the keys of several logs, which no rotation explains; give each log its own --key",
        path.display()
    );
    Ok(keys)
}

async fn add_checkpoint(State(witness): State<Arc<Witness>>, body: Bytes) -> Response {
    let outcome = spawn_blocking(move || witness.add(&body)).await;
    match outcome.map_err(anyhow::Error::from).flatten() {
        Ok(Ok(cosignature)) => cosignature.into_response(),
        Ok(Err(Refusal::OtherSize(size))) => {
            let media_type = [(CONTENT_TYPE, "text/x.tlog.size")];
            (StatusCode::CONFLICT, media_type, format!("{size}\n")).into_response()
        }
        Ok(Err(refusal)) => {
            let status = StatusCode::from_u16(refusal.status()).unwrap_or(StatusCode::BAD_REQUEST);
            (status, format!("{refusal}\n")).into_response()
        }
        Err(error) => failed(&error),
    }
}

/// `log` is the digest of the log's origin.
async fn latest(State(witness): State<Arc<Witness>>, Path(log): Path<Digest>) -> Response {
    match witness.latest(log) {
        Ok(Some(note)) => note.into_response(),
        Ok(None) => StatusCode::NOT_FOUND.into_response(),
        Err(error) => failed(&error.into()),
    }
}

fn failed(error: &anyhow::Error) -> Response {
    tracing::error!("the witness's folder cannot be used: {error:#}");
    StatusCode::INTERNAL_SERVER_ERROR.into_response()
}
