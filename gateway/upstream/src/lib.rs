//! Reaching MCP servers.
//!
//! This crate owns every difference of era, transport and form of Tasks on the servers' side, and
//! the sessions and processes that come with them. It knows nothing of policy or of the clients'
//! connections. A call is sent only for a [`lockgate_store::Permit`], and nothing that may have
//! run is ever sent again.
//!
//! From the top: an [`Upstream`] keeps a `pool` of sessions and lends each as a [`Link`]. A
//! `handshake` makes a `session` of a `connection`, on which each request is a flight. An
//! [`Exchange`] strings the flights of one call together.

mod connection;
mod credentials;
mod error;
mod exchange;
mod handshake;
mod http;
mod lines;
mod link;
mod list;
mod listen;
mod notice;
mod pace;
mod pool;
mod relay;
mod secrets;
mod server;
mod session;
mod subscription;
mod supervisor;
#[cfg(test)]
mod tests;
mod upstream;

pub use credentials::{
    Accounts, Callback, CredentialError, Flow, Holder, Keeping, client_metadata,
};
pub use error::Error;
pub use exchange::{Context, Event, Exchange, ServerTask};
pub use link::Link;
pub use list::Listing;
pub use lockgate_wire::toward_server::Description;
pub use notice::{Notice, Tenant};
pub use pool::{Health, State};
pub use relay::relay;
pub use subscription::Subscription;
pub use supervisor::{SUPERVISE_COMMAND, supervise};
pub use upstream::{Options, Upstream};

/// The pauses between attempts to get a server back.
fn backoff() -> lockgate_net::Backoff {
    lockgate_net::Backoff::up_to(std::time::Duration::from_secs(30))
}
