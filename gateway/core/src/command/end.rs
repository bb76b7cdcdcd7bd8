//! The end of a started call: by its driver's word, or by its replica's death.

use std::sync::Arc;

use lockgate_audit::{Event, Outcome, Record};

use super::Finds;
use crate::state::Change;
use crate::{
    Call, CallId, CallState, Command, Conclusion, Entry, Owner, Pending, Result, Screened, Sealed,
    Step, Vault,
};

const LOST: &str = "The gateway stopped before the server had answered.";

/// How a started call has ended. Only the [`crate::Door`] can put a server's words in it.
/// Sending it twice does no harm.
#[derive(Debug, Clone)]
pub struct End {
    /// The call's final state.
    pub state: CallState,
    /// Who cancelled it.
    pub actor: Option<Arc<str>>,
    /// No byte of it reached its server.
    pub unsent: bool,
    /// It is cancelled, and its server does not know that.
    pub(crate) untold: bool,
    /// What its caller is told.
    pub conclusion: Screened<Conclusion>,
    pub(crate) call: CallId,
    pub(crate) principal: Arc<str>,
    pub(crate) run: i64,
    /// Its call was started with labels for its principal.
    pub(crate) labels_principal: bool,
    pub(crate) payloads: Vec<Sealed>,
    pub(crate) finds: Finds,
}

/// Takes over a call, as it was read, that no replica attends to. One that was started becomes
/// unknown, unless its server has a task to ask about. Gives the call if there is more to do for it.
#[derive(Debug)]
pub struct TakeOver(pub Call);

impl End {
    /// The end of a call that has no reply, with the gateway's own account of that.
    pub fn new(call: &Call, vault: &Vault, state: CallState, note: Option<String>) -> Self {
        let seal = |note: &str| Sealed::under(vault, call.payload_mode, "note", &note.into());
        Self {
            state,
            actor: None,
            unsent: false,
            untold: false,
            call: call.id.clone(),
            principal: call.principal.clone(),
            run: call.run.id,
            labels_principal: !call.principal_labels.is_empty(),
            payloads: note.as_deref().map(seal).into_iter().collect(),
            finds: Finds::default(),
            conclusion: Screened::stored(Conclusion::Note(note)),
        }
    }

    /// The same, where no byte of the call has reached its server.
    #[must_use]
    pub fn unsent(self) -> Self {
        Self { unsent: true, ..self }
    }

    /// The same, where its server could not be told to stop.
    #[must_use]
    pub fn untold(self) -> Self {
        Self { untold: true, ..self }
    }

    /// The same, on the word of `actor`.
    #[must_use]
    pub fn by(self, actor: Option<Arc<str>>) -> Self {
        Self { actor, ..self }
    }

    /// Whether later calls depend on what was found in the output.
    pub fn has_finds(&self) -> bool {
        self.finds.are_remembered()
    }

    /// Whether its step may change what later calls read. Even with no finds, it renews the labels
    /// that its call has put on its principal, and carries those of a run that has ended.
    fn may_label(&self, step: &Step<'_>) -> Result<bool> {
        if self.has_finds() || self.labels_principal {
            return Ok(true);
        }
        // Both are asked for before either is needed, so that they are loaded together.
        let labels = step.state.labels.get(&Owner::Principal(self.principal.clone()));
        let has_ended = step.run(self.run)?.is_none_or(|run| run.ended.is_some());
        Ok(has_ended || labels?.iter().any(|label| label.call == self.call))
    }

    /// Puts all that it brings in its record.
    pub(super) fn fill(&self, entry: &mut Entry) {
        entry.by(self.actor.as_deref()).sealed.clone_from(&self.payloads);
        self.finds.fill(entry);
        if self.unsent {
            entry.detail("sent", false);
        }
        if self.untold {
            entry.detail("told", false);
        }
    }
}

impl Command for End {
    type Output = ();

    fn step(&self, step: &mut Step<'_>) -> Result<()> {
        let Some(mut call) = step.call(&self.call)? else { return Ok(()) };
        step.keep_finds(&mut call, &self.finds)?;
        let record = step.next_index();
        let Some(entry) = step.end(&mut call, self.state, self.unsent)? else { return Ok(()) };
        self.fill(entry);
        self.finds.shown.iter().try_for_each(|shown| step.note(call.run.id, record, shown))
    }

    fn step_ahead(&self, step: Step<'_>) -> Result<Option<((), Pending)>> {
        if !CallState::Started.may_become(self.state) || self.may_label(&step)? {
            return Ok(None);
        }
        let mut entry = Entry::of(Record::new(step.now, Event::CallEnded));
        entry.record.principal = Some(self.principal.to_string());
        self.fill(&mut entry);
        Ok(Some(((), Pending::end(self, entry))))
    }
}

impl Command for TakeOver {
    type Output = Option<Call>;

    fn step(&self, step: &mut Step<'_>) -> Result<Option<Call>> {
        let is_as_read = |call: &Call| call.lease == self.0.lease && !call.state.is_final();
        let Some(mut call) = step.call(&self.0.id)?.filter(is_as_read) else { return Ok(None) };
        if call.state == CallState::Started && call.server_task.is_none() {
            step.advance(&mut call, CallState::Unknown)?.note(Some(LOST));
            return Ok(None);
        }
        call.lease = Some(step.state.replica.clone());
        step.save(&call);
        Ok(Some(call))
    }
}

impl Call {
    pub(super) fn is_unsettled(&self) -> bool {
        self.state == CallState::Unknown && self.settled.is_none()
    }
}

impl Step<'_> {
    /// Ends a call as its driver says, unless that has been said before.
    pub(crate) fn end(
        &mut self,
        call: &mut Call,
        state: CallState,
        unsent: bool,
    ) -> Result<Option<&mut Entry>> {
        call.unsent = unsent;
        match (call.state, Outcome::named(state.into())) {
            (CallState::Started, _) => self.advance(call, state).map(Some),
            // Another replica has taken this one for dead, and the call's fate for unknown.
            (_, Some(outcome @ (Outcome::Completed | Outcome::Failed))) if call.is_unsettled() => {
                Ok(Some(self.settle(call, outcome)))
            }
            _ => Ok(None),
        }
    }

    /// Stores the labels and the handles that were found in a call's output.
    pub(super) fn keep_finds(&mut self, call: &mut Call, finds: &Finds) -> Result<()> {
        self.remember(call, finds)?;
        for (per, value) in &finds.handles {
            let owner = Owner::new(*per, &call.principal, call.run.id);
            self.change(Change::Handle(owner, *value, call.id.clone()));
        }
        Ok(())
    }

    pub(super) fn settle(&mut self, call: &mut Call, outcome: Outcome) -> &mut Entry {
        call.settled = Some(outcome);
        call.last_record = self.next_index();
        self.save(call);
        let entry = self.log_call(call, Event::CallSettled);
        entry.record.outcome = Some(outcome);
        entry
    }
}
