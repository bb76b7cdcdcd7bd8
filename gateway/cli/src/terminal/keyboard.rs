//! Asking the person at the terminal.

use std::io::{self, IsTerminal};

use lockgate_system::Unseen;

use super::{Line, dim, write};

/// Shows that somebody is there to be asked.
#[derive(Debug)]
pub(crate) struct Keyboard(());

impl Keyboard {
    pub(crate) fn open() -> Option<Self> {
        (io::stdin().is_terminal() && io::stdout().is_terminal()).then_some(Self(()))
    }

    /// Drops what was typed ahead, which cannot be an answer to something not yet shown.
    pub(crate) fn discard_typeahead(&self) {
        lockgate_system::discard_typeahead();
    }

    /// The next line, trimmed; none at the end of the input.
    pub(crate) async fn ask(&self, prompt: impl Into<Line>) -> Option<String> {
        write(&format!("{} ", prompt.into()));
        let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
        Some(line.ok()??.ok()?.trim().to_owned())
    }

    /// Asks until the answer is yes or no. An empty line means `usual`.
    pub(crate) async fn confirm(&self, question: Line, usual: bool) -> Option<bool> {
        self.discard_typeahead();
        let prompt = question + dim(if usual { " [Y/n]" } else { " [y/N]" });
        loop {
            match self.ask(prompt.clone()).await?.to_lowercase().as_str() {
                "y" | "yes" => return Some(true),
                "n" | "no" => return Some(false),
                "" => return Some(usual),
                _ => {}
            }
        }
    }

    /// Like `ask`, and what is typed is not shown.
    pub(crate) async fn ask_secret(&self, prompt: impl Into<Line>) -> Option<String> {
        let _unseen = Unseen::begin().ok()?;
        self.ask(prompt).await
    }
}
