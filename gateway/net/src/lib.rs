//! Outgoing HTTP: connections, TLS, proxies, backoff, and the parts of OAuth that every flow needs.
//!
//! This crate knows nothing of MCP. It never sends a request again of which a byte was written.

mod any_name;
mod backoff;
mod body;
mod client;
mod connector;
mod error;
mod kept;
pub mod oauth;
mod pool;
mod public;
mod retry_after;
mod seldom;
mod tls;

pub use backoff::Backoff;
pub use body::{Body, CODINGS};
pub use client::HttpClient;
pub use error::Error;
pub use hyper_util::client::proxy::matcher::Matcher as Proxies;
pub use retry_after::retry_after;
pub use seldom::is_due;
pub use tls::{Tls, postgres_tls};

type BoxError = Box<dyn std::error::Error + Send + Sync>;
