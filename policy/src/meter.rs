//! Bounding the work that a caller's arguments can cause. It counts steps and bytes, never time, so
//! every replica and every replay comes to the same end.
//!
//! The interpreters of CEL and JSON Schema have no limit and no way to be interrupted, and their
//! hooks are given no state. So the meter belongs to the thread, and running out unwinds to
//! [`within`]. An error would not do: `||`, `exists`, `anyOf` and the like absorb errors.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// The bytes that one piece of work may build, whether or not it keeps them.
const MEMORY: usize = 128 << 20;
/// Copying, hashing or searching this many bytes takes about as long as a step.
const BYTES_A_STEP: usize = 32;
/// The steps of work that is not worth another thread.
const CHEAP: usize = 20_000;

thread_local! {
    static LIMIT: Cell<usize> = const { Cell::new(0) };
    /// What is left for all the work under [`if_cheap`].
    static ALLOWANCE: Cell<Option<usize>> = const { Cell::new(None) };
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static BUILT: Cell<usize> = const { Cell::new(0) };
}

/// The part of a budget that ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum OverBudget {
    #[error("it goes over its cost budget of {} million steps", .0 / 1_000_000)]
    Steps(usize),
    #[error("it goes over its cost budget of {} MiB", MEMORY >> 20)]
    Memory,
}

/// Why work did not come to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Stopped {
    #[error(transparent)]
    OverBudget(OverBudget),
    #[error("{0}")]
    Failed(String),
    #[error("the interpreter failed")]
    Panic,
}

/// What some work took, so that it can be paid for again without being done again.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    steps: usize,
    built: usize,
}

impl Cost {
    pub(crate) fn of<T>(work: impl FnOnce() -> T) -> (T, Self) {
        let steps = STEPS.get();
        let built = BUILT.get();
        let outcome = work();
        (outcome, Self { steps: STEPS.get() - steps, built: BUILT.get() - built })
    }

    pub(crate) fn pay(self) {
        spend(self.steps);
        build(self.built);
    }
}

/// What `work` gives, unless its conditions and schemas take more than about a millisecond in all.
/// They are cut short then, so `work` must keep nothing of them but what it returns.
pub fn if_cheap<T>(work: impl FnOnce() -> T) -> Option<T> {
    if_within(CHEAP, work)
}

/// [`if_cheap`], for so many steps in all.
pub(crate) fn if_within<T>(steps: usize, work: impl FnOnce() -> T) -> Option<T> {
    let _reset = Reset;
    ALLOWANCE.set(Some(steps));
    let outcome = work();
    (ALLOWANCE.get() > Some(0)).then_some(outcome)
}

/// Ends an allowance, even if its work panics.
struct Reset;

impl Drop for Reset {
    fn drop(&mut self) {
        ALLOWANCE.set(None);
    }
}

/// Does `work` on a fresh budget of `steps`. It must not be called from within such work.
pub(crate) fn within<T>(steps: usize, work: impl FnOnce() -> T) -> Result<T, Stopped> {
    LIMIT.set(ALLOWANCE.get().map_or(steps, |left| left.min(steps)));
    STEPS.set(0);
    BUILT.set(0);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    ALLOWANCE.set(ALLOWANCE.get().map(|left| left.saturating_sub(STEPS.get())));
    outcome.map_err(|cause| cause.downcast().map_or(Stopped::Panic, |stopped| *stopped))
}

pub(crate) fn spend(steps: usize) {
    STEPS.set(STEPS.get().saturating_add(steps));
    if STEPS.get() > LIMIT.get() {
        stop(OverBudget::Steps(LIMIT.get()));
    }
}

/// Pays for one quick pass over `bytes`.
pub(crate) fn scan(bytes: usize) {
    spend(bytes / BYTES_A_STEP);
}

/// Pays for memory.
pub(crate) fn build(bytes: usize) {
    BUILT.set(BUILT.get().saturating_add(bytes));
    if BUILT.get() > MEMORY {
        stop(OverBudget::Memory);
    }
}

/// Ends the work, whatever stands around this part of it. `cause` must quote no caller.
pub(crate) fn fail(cause: impl Into<String>) -> ! {
    resume_unwind(Box::new(Stopped::Failed(cause.into())))
}

/// Unlike a panic, this runs no hook and prints nothing.
fn stop(over: OverBudget) -> ! {
    resume_unwind(Box::new(Stopped::OverBudget(over)))
}
