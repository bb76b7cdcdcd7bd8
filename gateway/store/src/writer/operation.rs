//! The two kinds of thing that the writer does: a step of the core, and plain statements.

use jiff::Timestamp;
use lockgate_core::{Command, State};
use tokio::sync::oneshot;

use crate::tx::{self, Tx};
use crate::{Error, Result};

/// Something to do in a transaction. It is done again if that is rolled back for another's fault.
pub(super) trait Operation: Send {
    /// Returns false if it needs rows that are not loaded. An error spoils the transaction.
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<bool>;

    /// See [`tx::is_ready`].
    fn is_ready(&self, _state: &State, _now: Timestamp) -> bool {
        true
    }

    /// The outcome is kept back until here, so that no permit is seen before its flush.
    fn answer(self: Box<Self>, committed: Result<()>);
}

/// Where an operation's outcome waits, and goes.
pub(super) struct Answer<T> {
    outcome: Result<T>,
    sender: oneshot::Sender<Result<T>>,
}

pub(super) struct Step<C: Command> {
    pub(super) command: C,
    pub(super) answer: Answer<C::Output>,
}

pub(super) struct Statements<F, T> {
    pub(super) work: F,
    /// They are frequent, and touch no table of the core's.
    pub(super) keeps_state: bool,
    pub(super) answer: Answer<T>,
}

impl<T> Answer<T> {
    pub(super) fn to(sender: oneshot::Sender<Result<T>>) -> Self {
        Self { outcome: Err(Error::Closed), sender }
    }

    fn send(self, committed: Result<()>) {
        self.sender.send(committed.and(self.outcome)).ok();
    }
}

impl<C: Command> Operation for Step<C> {
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<bool> {
        let Some(outcome) = tx.try_step(&self.command)? else { return Ok(false) };
        self.answer.outcome = outcome;
        Ok(true)
    }

    fn is_ready(&self, state: &State, now: Timestamp) -> bool {
        tx::is_ready(&self.command, state, now)
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        self.answer.send(committed);
    }
}

impl<F: FnOnce(&mut Tx<'_>) -> Result<T> + Clone + Send, T: Send> Operation for Statements<F, T> {
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<bool> {
        if !self.keeps_state {
            tx.save()?;
        }
        let before = tx.changed_rows.get();
        self.answer.outcome = Ok(self.work.clone()(tx)?);
        if !self.keeps_state && tx.changed_rows.get() > before {
            tx.forget_state()?;
        }
        Ok(true)
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        self.answer.send(committed);
    }
}
