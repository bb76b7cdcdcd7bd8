//! The kinds of thing that the writer does: a step of the core, plain statements, and a fold.

use jiff::Timestamp;
use lockgate_core::{Command, Halt, Pending, State};
use tokio::sync::oneshot;

use super::Queued;
use crate::tx::{self, Tx};
use crate::{Error, Result};

/// Something to do in a transaction. It is done again if that is rolled back for another's fault.
pub(crate) trait Work {
    /// Returns false if it needs rows that are not loaded. An error spoils the transaction.
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<bool>;

    /// See [`tx::ask`].
    fn ask(&self, _state: &State, _now: Timestamp) {}
}

/// Work that has been submitted.
pub(super) trait Operation: Work + Send {
    fn is_step(&self) -> bool {
        false
    }

    /// Takes its step ahead of the log, if it is one of an ordinary call.
    fn run_ahead(&mut self, _state: &State, _now: Timestamp) -> Result<Option<Pending>, Halt> {
        Ok(None)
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

/// Only has a transaction begin, which folds all that is pending.
pub(super) struct Fold;

impl<T> Answer<T> {
    pub(super) fn to(sender: oneshot::Sender<Result<T>>) -> Self {
        Self { outcome: Err(Error::Closed), sender }
    }

    fn send(self, committed: Result<()>) {
        self.sender.send(committed.and(self.outcome)).ok();
    }
}

impl<C: Command> Work for Step<C> {
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<bool> {
        let Some(outcome) = tx.try_step(&self.command)? else { return Ok(false) };
        self.answer.outcome = outcome;
        Ok(true)
    }

    fn ask(&self, state: &State, now: Timestamp) {
        tx::ask(&self.command, state, now);
    }
}

impl<C: Command> Operation for Step<C> {
    fn is_step(&self) -> bool {
        true
    }

    #[expect(clippy::disallowed_methods, reason = "the output is kept back until the flush")]
    fn run_ahead(&mut self, state: &State, now: Timestamp) -> Result<Option<Pending>, Halt> {
        let Some((output, pending)) = lockgate_core::step_ahead(state, &self.command, now)? else {
            return Ok(None);
        };
        self.answer.outcome = Ok(output);
        Ok(Some(pending))
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        self.answer.send(committed);
    }
}

impl<F: FnOnce(&mut Tx<'_>) -> Result<T> + Clone, T> Work for Statements<F, T> {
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
}

impl<F: FnOnce(&mut Tx<'_>) -> Result<T> + Clone + Send, T: Send> Operation for Statements<F, T> {
    fn answer(self: Box<Self>, committed: Result<()>) {
        self.answer.send(committed);
    }
}

impl Work for Fold {
    fn run(&mut self, _tx: &mut Tx<'_>) -> Result<bool> {
        Ok(true)
    }
}

impl Operation for Fold {
    fn answer(self: Box<Self>, _committed: Result<()>) {}
}

impl Work for Pending {
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<bool> {
        Ok(tx.try_step(self)?.transpose()?.is_some())
    }

    fn ask(&self, state: &State, now: Timestamp) {
        tx::ask(self, state, now);
    }
}

impl Work for Queued {
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<bool> {
        self.operation.run(tx)
    }

    fn ask(&self, state: &State, now: Timestamp) {
        self.operation.ask(state, now);
    }
}
