//! Driving the core: the catalog, waiting, sending, tasks and recovery.
//!
//! The core has the rules of a call's life, and the engine gives them what they lack: servers,
//! callers and time. Start at [`Engine::call`]. The engine speaks one model of MCP, shaped like the
//! modern revision. It knows no listener, transport or database.

mod access;
mod accounts;
mod approvals;
mod audit;
mod call;
mod caller;
mod catalog;
mod checks;
mod clients;
mod feed;
mod hooks;
mod lifecycle;
mod log_keeping;
mod monitoring;
mod outlet;
mod own_tools;
mod people;
mod provenance;
mod relay;
mod reload;
mod replicas;
mod route;
mod tasks;
mod watched;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use accounts::AccountError;
pub use approvals::{Away, Choice, VoteError};
use arc_swap::{ArcSwap, ArcSwapOption};
pub use call::{Answer, CallRequest};
pub use caller::Caller;
pub use catalog::{Missing, Preview, Surveyed, survey};
pub use feed::{Feed, Interests};
pub use hooks::{HookCall, HookReport, HookVerdict};
pub use lifecycle::StartError;
use lockgate_config::Config;
use lockgate_core::Rules;
use lockgate_core::command::Operate;
use lockgate_identity::Identity;
use lockgate_outbox::Clicks;
pub use lockgate_outbox::{Click, ClickError, audience_warnings};
use lockgate_policy::Policy;
pub use lockgate_policy::{HARNESS, Place};
use lockgate_store::{AuditReader, Reader, Sessions, SignIns, Store};
use lockgate_telemetry::Telemetry;
pub use lockgate_telemetry::{CONTENT_TYPE as METRICS_TYPE, TraceHeaders};
pub use lockgate_upstream::Room;
pub use outlet::{Outlet, Presence};
pub use provenance::UserPrompt;
use reload::Edition;
pub use reload::{ReloadError, Trigger};
pub use replicas::Peers;
pub use route::Route;
pub use tasks::TaskWait;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use watched::Watched;

/// A running gateway, without its listeners. Clones are the same gateway.
///
/// A reload replaces what it gives as "in force", so a task that lives long asks anew each time.
#[derive(Debug, Clone)]
pub struct Engine(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    edition: ArcSwap<Edition>,
    /// Why the last reload was refused, if it was.
    refusal: ArcSwapOption<String>,
    store: Store,
    telemetry: Telemetry,
    running: call::RunningCalls,
    remote_requests: call::RemoteRequests,
    turns: call::Turns,
    /// The calls that are out at their servers.
    drivers: TaskTracker,
    /// Comes before `closing`, so that load balancers look elsewhere while calls are still served.
    has_given_notice: AtomicBool,
    closing: CancellationToken,
    /// Comes after `closing`, once the last call has drained.
    left: CancellationToken,
}

impl Engine {
    /// The config in force.
    pub fn config(&self) -> Arc<Config> {
        self.0.edition.load().rules.config.clone()
    }

    /// The policy in force.
    pub fn policy(&self) -> Arc<Policy> {
        self.0.edition.load().rules.policy.clone()
    }

    /// Reads calls, runs, pins, accounts and figures.
    pub fn reader(&self) -> &Reader {
        &self.store().reader
    }

    /// Reads the log and stored results in the clear. It is for people, never for agents.
    pub fn audit(&self) -> &AuditReader {
        &self.store().audit
    }

    /// People's sessions at the console.
    pub fn sign_ins(&self) -> &SignIns {
        &self.store().sign_ins
    }

    /// Legacy clients' sessions.
    pub fn sessions(&self) -> &Sessions {
        &self.store().sessions
    }

    /// Does an operator's bidding, and returns whether that has changed anything.
    pub async fn operate(&self, command: Operate) -> Result<bool, lockgate_store::Error> {
        self.store().run(command).await
    }

    /// Who is who.
    pub fn identity(&self) -> Arc<Identity> {
        self.edition().identity.clone()
    }

    /// What reads the clicks on Slack's buttons, if there are any buttons.
    pub fn slack_clicks(&self) -> Option<Arc<Clicks>> {
        self.edition().outbox.clicks()
    }

    /// Metrics and traces.
    pub fn telemetry(&self) -> &Telemetry {
        &self.0.telemetry
    }

    fn store(&self) -> &Store {
        &self.0.store
    }

    fn rules(&self) -> Arc<Rules> {
        self.0.edition.load().rules.clone()
    }

    fn catalog(&self) -> Arc<catalog::Catalog> {
        self.edition().catalog.clone()
    }
}
