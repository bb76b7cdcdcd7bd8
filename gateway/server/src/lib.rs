//! The listeners, MCP's HTTP transports, and hooks.
//!
//! This crate owns connections, sessions and streams. It turns each request into one for the
//! engine, and never decides a call, nor speaks to a server.

mod hook;
mod listener;
mod mcp;
mod metadata;
mod oauth;
mod quota;
mod request;
mod response;
mod router;
mod routes;

pub use listener::{Listener, check_tls};
pub use router::serve_router;
pub use routes::serve_agents;
