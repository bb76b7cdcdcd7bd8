//! Why a request got no response.

/// Why a request got no response. The text holds no URL's path.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// A certificate or a key cannot be used.
    #[error("{0}")]
    Setup(String),
    /// No connection was made, so no byte of the request was written.
    #[error("cannot reach {0}")]
    Unreachable(String),
    /// The same, for a failed TLS handshake.
    #[error("cannot reach {peer}: {cause}")]
    Tls {
        /// Its host and port.
        peer: String,
        /// It may quote the names in the peer's certificate.
        cause: String,
    },
    /// The request may have been received.
    #[error("the connection to the server broke: {0}")]
    Broken(String),
    /// The request was received, and the body of its response is of no use.
    #[error("the server's answer cannot be read: {0}")]
    Unreadable(String),
}

impl Error {
    /// A failure to write a request, or to read its response.
    pub fn broken(cause: &dyn std::error::Error) -> Self {
        Self::Broken(chain(cause))
    }
}

/// An error and all its causes, in one line.
pub(crate) fn chain(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
