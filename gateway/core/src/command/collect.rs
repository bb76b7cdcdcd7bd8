//! Handing a stored call's output to a request, which need not be the one that made the call.

use std::sync::Arc;

use crate::{CallId, Clearance, Command, Result, Step, Stopped};

/// Asks for leave to hand out a call's output. It is refused under a stop, and it takes its labels
/// along, for as long as it can be collected.
#[derive(Debug)]
pub struct Collect {
    /// The call.
    pub call: CallId,
    /// The name of the run that gets the output.
    pub run: Arc<str>,
    /// The call's outcome reaches its caller with this, so a repeat is a new call from now on.
    pub delivers: bool,
}

impl Command for Collect {
    type Output = Result<Clearance, Stopped>;

    fn step(&self, step: &mut Step<'_>) -> Result<Self::Output> {
        // A call that has been archived has no output left.
        let Some(mut call) = step.call(&self.call)? else { return Ok(Ok(Clearance(()))) };
        let mut cleared = Ok(Clearance(()));
        if call.state.may_have_output() {
            cleared = step.clear(&call, &self.run)?;
            if cleared.is_ok() {
                step.carry_labels(&call, &[], &self.run)?;
                step.label_principal(&call.principal, &call.principal_labels, &call.id)?;
            }
        }
        // An outcome that a stop keeps back has yet to be delivered, and so stays in the store.
        if self.delivers && call.state.is_final() && call.open != cleared.is_err() {
            call.open = cleared.is_err();
            step.save(&call);
        }
        Ok(cleared)
    }
}
