//! A call becomes a task: for its client, or at its server.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Digest, Event};
use lockgate_wire::Json;

use crate::state::Change;
use crate::{CallId, Case, Command, Repeat, Result, Sealed, Step};

/// Lets a client poll a call. Gives false if it could already.
#[derive(Debug)]
pub struct MakeTask {
    /// The call.
    pub call: CallId,
    /// For how long.
    pub life: Duration,
}

/// Notes how to find the task that a server has made of a call, so that it is followed across a
/// restart.
#[derive(Debug)]
pub struct FollowTask {
    call: CallId,
    task: Sealed,
    open_as: Option<Digest>,
}

impl Command for MakeTask {
    type Output = bool;

    fn step(&self, step: &mut Step<'_>) -> Result<bool> {
        let Some(mut call) = step.call(&self.call)?.filter(|call| !call.is_polled(step.now)) else {
            return Ok(false);
        };
        call.task_until = Some(step.after(self.life));
        // The replica that makes a task of a waiting call stands in for its client.
        if call.state.is_waiting() {
            call.lease = Some(step.state.replica.clone());
        }
        if call.server_task.is_none() {
            step.log_call(&call, Event::TaskCreated);
        }
        step.save(&call);
        Ok(true)
    }
}

impl FollowTask {
    /// The name of the working copy that holds the task.
    pub const NAME: &str = "task";

    /// With `opens`, the call's repeats join it from now on.
    pub fn new(call: CallId, case: &Case, task: &Json, opens: bool) -> Self {
        let task = Sealed::unlogged(&case.rules.vault, Self::NAME, task);
        Self { call, task, open_as: opens.then(|| case.fingerprint()) }
    }
}

impl Command for FollowTask {
    type Output = ();

    fn step(&self, step: &mut Step<'_>) -> Result<()> {
        let Some(mut call) = step.call(&self.call)? else { return Ok(()) };
        if let Some(fingerprint) = self.open_as.filter(|_| !call.open) {
            let unnoted =
                Repeat { call: call.id.clone(), started: 0, once_until: Timestamp::default() };
            let repeat = match step.repeat(call.run.id, fingerprint)? {
                Some(own) if own.call == call.id => own,
                Some(other) => Repeat { started: other.started, ..unnoted },
                None => unnoted,
            };
            step.change(Change::Repeat(call.run.id, fingerprint, repeat));
            call.fingerprint = Some(fingerprint);
            call.open = true;
        }
        call.server_task = Some(step.next_index());
        step.log_call(&call, Event::TaskCreated).detail("by", "server").with(&self.task);
        step.save(&call);
        Ok(())
    }
}
