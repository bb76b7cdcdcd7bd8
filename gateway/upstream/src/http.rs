//! MCP's messages over HTTP, with no knowledge of sessions. `lockgate stdio` uses this too.

mod cookies;
mod endpoint;
mod standing;
mod stream;

pub(crate) use endpoint::Sent;
pub use endpoint::{Endpoint, Response};
pub use standing::StandingStream;
pub use stream::{EventStream, Resumption};

/// A request has no more than this many, but for those of the config.
pub(crate) const USUAL_HEADERS: usize = 12;
