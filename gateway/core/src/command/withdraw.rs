//! The ways in which a call that waits comes to nothing, rejection aside.

use std::sync::Arc;

use crate::{CallId, CallState, Command, Result, Step};

/// Lets a call lapse if its time is up.
#[derive(Debug)]
pub struct Expire(pub CallId);

/// Takes back a call that has not been sent. Gives whether it did.
#[derive(Debug)]
pub struct Withdraw {
    /// The call.
    pub call: CallId,
    /// Who takes it back.
    pub actor: Option<Arc<str>>,
}

/// Refuses a call that waits, and can no longer be sent. Gives whether it did.
#[derive(Debug)]
pub struct Deny {
    /// The call.
    pub call: CallId,
    /// Why, for the model.
    pub reason: &'static str,
}

impl Command for Expire {
    type Output = ();

    fn step(&self, step: &mut Step<'_>) -> Result<()> {
        step.held_call(&self.0).map(drop)
    }
}

impl Command for Withdraw {
    type Output = bool;

    fn step(&self, step: &mut Step<'_>) -> Result<bool> {
        match step.held_call(&self.call)? {
            Some((mut call, _)) if call.state.is_waiting() => {
                step.advance(&mut call, CallState::Withdrawn)?.by(self.actor.as_deref());
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}

impl Command for Deny {
    type Output = bool;

    // Expiry does not come first here, since the reason may be that the call has run after all.
    fn step(&self, step: &mut Step<'_>) -> Result<bool> {
        match step.call(&self.call)? {
            Some(mut call) if call.state.is_waiting() => {
                step.overrule(&mut call, "gateway")?.note(Some(self.reason));
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}
