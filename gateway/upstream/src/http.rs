//! HTTP, with no knowledge of sessions.

mod endpoint;
mod standing;
mod stream;
mod turns;

pub(crate) use endpoint::Endpoint;
pub(crate) use standing::StandingStream;
pub(crate) use stream::{EventStream, Resumption};
