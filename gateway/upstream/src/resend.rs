//! At most once: what may be sent to a server a second time.
//!
//! Two places repeat a message, and both ask here: `Endpoint::send`, after a redirect, a refused token
//! or a closed connection, and `Link`, in a new session.

use lockgate_wire::{differs_only_in_case, method};

/// Whether a message may go out again once a byte of it has been written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resend {
    /// Running it twice does no harm: a handshake, a list, a poll, a notification.
    Harmless,
    /// The server may have acted on it, whatever it answers. The one exception is 404 to a request
    /// with a session id, which the protocol defines as unprocessed.
    Never,
}

impl Resend {
    /// The rule for a request. Nothing is known of what a server's own methods do.
    pub fn of(method: &str) -> Self {
        if is_call(method) || !method::is_known(method) { Self::Never } else { Self::Harmless }
    }
}

pub(crate) fn is_call(method: &str) -> bool {
    let calls = [method::CALL_TOOL, method::GET_PROMPT, method::READ_RESOURCE];
    calls.iter().any(|call| method == *call || differs_only_in_case(method, call))
}
