//! What differs between operating systems.
//!
//! The gateway runs on Unix. Windows has only the commands that speak to one, so it has a stand-in
//! for whatever only a gateway needs.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// Fails where no gateway can run, since its files could not be kept private there.
pub fn require_unix() -> io::Result<()> {
    let cause = "the gateway runs on Linux and macOS; here, use one by its --url";
    cfg!(unix).then_some(()).ok_or_else(|| io::Error::new(io::ErrorKind::Unsupported, cause))
}

/// The bytes of a file system.
#[derive(Debug, Clone, Copy)]
pub struct Space {
    /// All of them.
    pub size: u64,
    /// Those that this process may still use.
    pub available: u64,
}
