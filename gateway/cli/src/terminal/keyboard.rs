//! Asking the person at the terminal.

use std::io::{self, IsTerminal};

use rustix::termios::{
    LocalModes, OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr,
};

use super::{Line, write};

/// Shows that somebody is there to be asked.
#[derive(Debug)]
pub(crate) struct Keyboard(());

impl Keyboard {
    pub(crate) fn open() -> Option<Self> {
        (io::stdin().is_terminal() && io::stdout().is_terminal()).then_some(Self(()))
    }

    /// Drops what was typed ahead, which cannot be an answer to something not yet shown.
    pub(crate) fn discard_typeahead(&self) {
        let _ = tcflush(io::stdin(), QueueSelector::IFlush);
    }

    /// The next line, trimmed; none at the end of the input.
    pub(crate) async fn ask(&self, prompt: impl Into<Line>) -> Option<String> {
        write(&format!("{} ", prompt.into()));
        let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
        Some(line.ok()??.ok()?.trim().to_owned())
    }

    /// The same, and what is typed is not shown.
    pub(crate) async fn ask_secret(&self, prompt: impl Into<Line>) -> Option<String> {
        let _unseen = Unseen::begin().ok()?;
        self.ask(prompt).await
    }
}

/// Keeps the terminal from showing what is typed, for as long as it lives.
struct Unseen(Termios);

impl Unseen {
    fn begin() -> io::Result<Self> {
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
