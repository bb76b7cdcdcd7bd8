//! Cutting byte streams into messages.
//!
//! A framer consumes the chunk that it is given and looks at each byte a fixed number of times.
//! What it yields does not depend on where the chunks were cut.

mod events;
mod frame;
mod lines;

use bytes::Bytes;

use crate::{Json, JsonError};

pub use events::{Event, Events};
pub use frame::Frame;
pub use lines::Lines;

#[cfg(test)]
mod tests;

/// Some servers, mostly on Windows, begin their output with it.
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Reads a server's message. As in the TypeScript SDK, a byte that is not UTF-8 becomes U+FFFD.
pub(crate) fn parse(message: Bytes) -> Result<Json, JsonError> {
    let message = unmarked(message);
    match Json::parse(message.clone()) {
        Err(JsonError::Encoding) => Json::parse(String::from_utf8_lossy(&message).into_owned()),
        parsed => parsed,
    }
}

/// A message without the byte order mark that may precede it.
fn unmarked(message: Bytes) -> Bytes {
    if message.starts_with(BYTE_ORDER_MARK) {
        message.slice(BYTE_ORDER_MARK.len()..)
    } else {
        message
    }
}
