//! The steps of ordinary calls, which replicas take side by side.
//!
//! An ordinary call is allowed as it arrives, in a run that is under way, and changes nothing but
//! its own row and its tally. No other ordinary call reads those, so its steps need no turn: they
//! are written as [`Pending`], and get their places in the log later.
//!
//! Such a step must not come after a change that it has not seen. So each names the [`Owner`]s
//! whose rows it has read, and each step in turn names those whose rows it has changed.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::Record;
use serde::{Deserialize, Serialize};

use crate::command::{End, Finds};
use crate::state::Change;
use crate::{Call, CallId, CallState, Command, Effects, Entry, Owner, Result, Sealed, State, Step};

/// A database may refuse to index a longer name, and nothing that is pending may be refused.
const LONGEST_TOOL: usize = 1024;
/// Payloads of more bytes are not worth writing twice.
const LARGEST_PAYLOADS: u64 = 64 << 10;

/// A step that has been taken, and has yet to get its place in the log. As a command, it gets that.
///
/// A crash may leave one for a later release to read, so a field that any part of it gains needs a
/// default.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pending {
    advance: Advance,
    /// Its record. That of an end has only what the call's row does not say.
    pub record: Record,
    /// The payloads that it brings.
    pub sealed: Vec<Sealed>,
    /// Those whose rows it has read.
    #[serde(skip)]
    pub rests_on: Vec<Owner>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Advance {
    Start(Box<Call>),
    End { call: CallId, state: CallState, unsent: bool },
}

/// What `command` comes to, if its step is that of an ordinary call.
pub fn step_ahead<C: Command>(
    state: &State,
    command: &C,
    now: Timestamp,
) -> Result<Option<(C::Output, Pending)>> {
    let taken = command.step_ahead(Step::new(state, now))?;
    Ok(taken.filter(|(_, pending)| pending.size() <= LARGEST_PAYLOADS))
}

impl Pending {
    /// These effects, if they are the start of an ordinary call and no more.
    pub(crate) fn start(Effects { mut changes, entries }: Effects) -> Option<Self> {
        changes.retain(|change| !matches!(change, Change::Tally(..)));
        let Ok([Change::Call(call)]) = <[_; 1]>::try_from(changes) else { return None };
        let Ok([Entry { record, sealed, unsealed }]) = <[_; 1]>::try_from(entries) else {
            return None;
        };
        let is_ordinary = call.state == CallState::Started
            && call.tool.len() <= LONGEST_TOOL
            && unsealed.is_empty();
        let rests_on = owners(call.run.id, &call.principal);
        is_ordinary.then_some(Self { advance: Advance::Start(call), record, sealed, rests_on })
    }

    pub(crate) fn end(end: &End, Entry { record, sealed, .. }: Entry) -> Self {
        let advance = Advance::End { call: end.call.clone(), state: end.state, unsent: end.unsent };
        Self { advance, record, sealed, rests_on: owners(end.run, &end.principal) }
    }

    /// The bytes of its payloads.
    pub fn size(&self) -> u64 {
        self.sealed.iter().map(Sealed::size).sum()
    }

    /// Whether it starts a call.
    pub fn is_start(&self) -> bool {
        matches!(self.advance, Advance::Start(_))
    }

    fn place_start(&self, step: &mut Step<'_>, call: &Call) -> Result<()> {
        // Whoever can write to the database could put a row back that has had its place.
        if step.state.calls.get(&call.id)?.is_some() {
            return Ok(());
        }
        let index = step.next_index();
        let call = Call {
            first_record: index,
            arguments_record: index,
            last_record: index,
            ..call.clone()
        };
        step.tally(&call, None)?;
        step.save(&call);
        step.append(self.record.clone()).sealed.clone_from(&self.sealed);
        Ok(())
    }
}

fn owners(run: i64, principal: &Arc<str>) -> Vec<Owner> {
    vec![Owner::Run(run), Owner::Principal(principal.clone()), Owner::All]
}

impl Command for Pending {
    type Output = ();

    fn step(&self, step: &mut Step<'_>) -> Result<()> {
        step.now = self.record.time;
        let (call, state, unsent) = match &self.advance {
            Advance::Start(call) => return self.place_start(step, call),
            Advance::End { call, state, unsent } => (call, *state, *unsent),
        };
        let Some(mut call) = step.call(call)? else { return Ok(()) };
        step.remember(&mut call, &Finds::default())?;
        if let Some(entry) = step.end(&mut call, state, unsent)? {
            entry.record.actor.clone_from(&self.record.actor);
            entry.record.rules.clone_from(&self.record.rules);
            entry.record.detail.clone_from(&self.record.detail);
            entry.sealed.clone_from(&self.sealed);
        }
        Ok(())
    }
}

impl Change {
    /// Whose row it changes, if that is one which a step ahead may read.
    pub(crate) fn outdates(&self) -> Option<Owner> {
        match self {
            Self::Run(run) => Some(Owner::Run(run.id)),
            Self::Repeat(run, ..) => Some(Owner::Run(*run)),
            Self::Labels(owner, _) => Some(owner.clone()),
            Self::Stops(_) => Some(Owner::All),
            Self::Call(_)
            | Self::Hold(..)
            | Self::Grants(..)
            | Self::Tally(..)
            | Self::Charge(..)
            | Self::Handle(..)
            | Self::Note(..)
            | Self::Binding(..) => None,
        }
    }
}
