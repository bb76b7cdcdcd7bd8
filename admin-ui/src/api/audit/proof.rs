//! Keys, checkpoints, receipts, and checking the live store.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use lockgate_audit::{Digest, Keyring, Receipt};
use lockgate_engine::Engine;
use lockgate_policy::Action;
use lockgate_store::Verification;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::stream::Stream;
use super::{archives, caveats};
use crate::api::{Nothing, Routes};
use crate::auth::Person;
use crate::extract::{Body, Path, Query};
use crate::problem::{Problem, Result};

const LINES: &str = "application/jsonl";

/// The keys that verify the log's checkpoints.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct VerifierKeys {
    /// In signed-note form, the current one first.
    pub keys: Vec<String>,
}

/// What a rotation has left.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Rotation {
    /// The verifier keys, the new one first.
    pub keys: Vec<String>,
    /// The old key's last checkpoint, whose last record names the new key.
    pub checkpoint: String,
}

/// The log's signed word on its size and root.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SignedCheckpoint {
    /// The number of records.
    pub size: u64,
    /// The C2SP note.
    pub checkpoint: String,
}

/// The proof that a longer log begins with a shorter one.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Consistency {
    /// As in RFC 6962, in hex.
    #[schema(value_type = Vec<String>)]
    pub proof: Vec<Digest>,
}

/// A line of the answer to a check of the store.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verifying {
    /// This many records are done, of this many.
    Progress(u64, u64),
    /// The last line: what was found.
    Result(Verification),
    /// The last line: why the check could not be made.
    Error(String),
}

#[derive(Debug, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Sizes {
    /// The size of the shorter log.
    old: u64,
    /// The size of the longer one.
    size: u64,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ReadAudit, routes!(verifier_keys))
        .route(Action::Manage, routes!(rotate_signing_key))
        .route(Action::ReadAudit, routes!(sign_checkpoint))
        .route(Action::ReadAudit, routes!(prove_consistency))
        .route(Action::ReadAudit, routes!(prove_call))
        .route(Action::ReadAudit, routes!(verify_store))
        .route(Action::ReadAudit, routes!(latest_verification))
}

/// The keys that verify the log's checkpoints.
#[utoipa::path(get, path = "/audit/key", tag = "audit",
    responses((status = OK, body = VerifierKeys)))]
async fn verifier_keys(State(engine): State<Engine>) -> Result<Json<VerifierKeys>> {
    Ok(Json(VerifierKeys { keys: spelled(&engine.audit().verifier_keys().await?) }))
}

/// Has a new key sign from now on. Old checkpoints still verify.
#[utoipa::path(post, path = "/audit/rotate", tag = "audit",
    responses((status = OK, body = Rotation)))]
async fn rotate_signing_key(
    State(engine): State<Engine>,
    admin: Person,
    _: Body<Nothing>,
) -> Result<Json<Rotation>> {
    let (keys, checkpoint) = engine.rotate_signing_key(admin.actor()).await?;
    Ok(Json(Rotation { keys: spelled(&keys), checkpoint }))
}

/// Signs the log as it stands.
#[utoipa::path(post, path = "/audit/checkpoint", tag = "audit",
    responses((status = OK, body = SignedCheckpoint)))]
async fn sign_checkpoint(
    State(engine): State<Engine>,
    _: Body<Nothing>,
) -> Result<Json<SignedCheckpoint>> {
    let (size, checkpoint) = engine.checkpoint().await?;
    Ok(Json(SignedCheckpoint { size, checkpoint }))
}

/// The proof that the log at one size begins with the log at an older one.
#[utoipa::path(get, path = "/audit/consistency", tag = "audit", params(Sizes),
    responses((status = OK, body = Consistency)))]
async fn prove_consistency(
    State(engine): State<Engine>,
    Query(Sizes { old, size }): Query<Sizes>,
) -> Result<Json<Consistency>> {
    let proof = engine.audit().consistency(old, size).await?;
    proof.map(|proof| Json(Consistency { proof })).ok_or_else(|| {
        Problem::not_found(format!("the store does not hold the records from {old} to {size}"))
    })
}

/// A receipt for one call, which verifies offline and reveals no other call.
#[utoipa::path(post, path = "/audit/receipts/{id}", tag = "audit",
    params(("id" = String, Path, description = "The call's id")),
    responses((status = OK, body = Object)))]
async fn prove_call(
    State(engine): State<Engine>,
    auditor: Person,
    Path(id): Path<String>,
    _: Body<Nothing>,
) -> Result<Json<Receipt>> {
    engine.ask_witnesses().await;
    let Some(receipt) = engine.audit().receipt(id.as_str().into()).await? else {
        return Err(archives::no_such_call(&engine, &id).await?);
    };
    let what = serde_json::json!({ "format": "receipt", "call": id });
    engine.record_export(auditor.actor(), what).await?;
    Ok(Json(receipt))
}

/// Checks the store's records against its tree, checkpoints, payloads, index and witnesses.
///
/// The answer is JSON Lines: `{"progress":[DONE,TOTAL]}` now and then, and at last `{"result":…}`,
/// whose `fault` is null if all is well, or `{"error":CAUSE}`.
#[utoipa::path(post, path = "/audit/verify", tag = "audit",
    responses((status = OK, body = String, content_type = LINES)))]
async fn verify_store(State(engine): State<Engine>, auditor: Person, _: Body<Nothing>) -> Response {
    let ((stream, response), actor) = (Stream::open(LINES), auditor.actor());
    let watcher = stream.clone();
    let progress = move |done, total| watcher.offer(Verifying::Progress(done, total).line());
    tokio::spawn(async move {
        let found = verify(&engine, actor, progress).await;
        let last = found.map_or_else(|it| Verifying::Error(it.to_string()), Verifying::Result);
        stream.finish(Ok(last.line())).await;
    });
    response
}

async fn verify(
    engine: &Engine,
    actor: String,
    progress: impl FnMut(u64, u64) + Send + 'static,
) -> Result<Verification, lockgate_store::Error> {
    let found = engine.verify(actor, progress).await?;
    let objection = caveats::objection(engine).await?;
    Ok(Verification { fault: found.fault.or(objection), ..found })
}

/// What the latest check of the store found; null if there has been none.
#[utoipa::path(get, path = "/audit/verification", tag = "audit",
    responses((status = OK, body = Object)))]
async fn latest_verification(State(engine): State<Engine>) -> Result<Json<Option<Verification>>> {
    Ok(Json(engine.audit().verification().await?))
}

impl Verifying {
    fn line(&self) -> Vec<u8> {
        format!("{}\n", lockgate_wire::Json::of(self).text()).into()
    }
}

fn spelled(keyring: &Keyring) -> Vec<String> {
    keyring.keys().iter().map(ToString::to_string).collect()
}
