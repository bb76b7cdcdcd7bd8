//! The terminal.

use std::io;

use rustix::fs::{FileType, fstat};
use rustix::termios::{
    LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr,
};

/// Drops what was typed and not yet read.
pub fn discard_typeahead() {
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
}

/// Whether stdout goes to the disk.
pub fn is_stdout_a_file() -> io::Result<bool> {
    Ok(FileType::from_raw_mode(fstat(io::stdout())?.st_mode).is_file())
}

/// Keeps the terminal from showing what is typed, for as long as it lives.
#[derive(Debug)]
pub struct Unseen(Termios);

impl Unseen {
    /// Fails where stdin is no terminal.
    pub fn begin() -> io::Result<Self> {
        let before = tcgetattr(io::stdin())?;
        let mut quiet = before.clone();
        quiet.local_modes.remove(LocalModes::ECHO);
        quiet.local_modes.insert(LocalModes::ECHONL);
        tcsetattr(io::stdin(), OptionalActions::Now, &quiet)?;
        Ok(Self(before))
    }
}

impl Drop for Unseen {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
