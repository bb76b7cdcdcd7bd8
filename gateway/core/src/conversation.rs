//! Labels and stops follow a conversation from one principal's run to another's.
//!
//! The live runs that have one name and one person are one conversation. Each keeps its own copy of
//! the labels and of the stop, so a call reads only its own run. Nothing else passes between them.

use std::sync::Arc;

use lockgate_audit::{Digest, Event};
use lockgate_policy::Subject;

use crate::state::Change;
use crate::{DEFAULT_RUN, Label, Owner, Result, Run, Step, StopTarget, Vault};

/// A person, and the name that their runs share.
pub type Conversation = (Digest, Arc<str>);

impl Vault {
    /// Equal for all credentials of one user.
    pub fn person(&self, subject: &Subject) -> Option<Digest> {
        subject.user.as_deref().map(|user| self.user(user))
    }

    /// The same, for an address.
    pub fn user(&self, user: &str) -> Digest {
        self.fingerprint("person", &[Subject::person_named(user).as_bytes()])
    }
}

impl Run {
    /// The conversation that it is part of, until it ends.
    pub fn conversation(&self) -> Option<Conversation> {
        conversation(self.person, &self.name).filter(|_| self.ended.is_none())
    }
}

/// Calls that name no run may be of any conversation.
fn conversation(person: Option<Digest>, name: &Arc<str>) -> Option<Conversation> {
    person.filter(|_| &**name != DEFAULT_RUN).map(|person| (person, name.clone()))
}

impl Step<'_> {
    /// The live runs with this name, of the principal or of its person.
    pub(crate) fn runs_named(
        &self,
        principal: &Arc<str>,
        person: Option<Digest>,
        name: &Arc<str>,
    ) -> Result<Vec<Run>> {
        // Both are asked for before either is needed, so that they are loaded together.
        let own = self.live_run(principal, name);
        let mut runs = self.members(conversation(person, name))?;
        runs.retain(|run| run.principal != *principal);
        runs.extend(own?);
        Ok(runs)
    }

    /// The other runs of a run's conversation.
    pub(crate) fn companions(&self, run: i64) -> Result<Vec<Run>> {
        let mut runs = self.members(self.run(run)?.and_then(|run| run.conversation()))?;
        runs.retain(|other| other.id != run);
        Ok(runs)
    }

    /// Makes a run one of its person's.
    pub(crate) fn join_conversation(&mut self, run: &mut Run, person: Digest) -> Result<()> {
        run.person = Some(person);
        run.person_since = self.next_index();
        self.change(Change::Run(run.clone()));
        for companion in self.companions(run.id)? {
            self.inherit(run, &companion)?;
            self.inherit(&companion, run)?;
        }
        Ok(())
    }

    /// Gives `heir` the labels and the stop of another run.
    pub(crate) fn inherit(&mut self, heir: &Run, from: &Run) -> Result<()> {
        let labels = self.labels(&Owner::Run(from.id))?;
        self.pass_labels(heir, from.id, &labels)?;
        let stop = self.stops().0.iter().find(|stop| stop.target == StopTarget::Run(from.id));
        let Some(actor) = stop.map(|stop| stop.actor.clone()) else { return Ok(()) };
        if let Some(entry) = self.switch(&StopTarget::Run(heir.id), true, &actor)? {
            entry.detail("from_run", from.id);
        }
        Ok(())
    }

    pub(crate) fn pass_labels(&mut self, heir: &Run, from: i64, labels: &[Label]) -> Result<()> {
        let added = self.add_labels(heir.id, labels)?;
        if !added.is_empty() {
            let entry = self.log(Event::RunLabelled).about(&heir.principal, &heir.name);
            entry.detail("from_run", from).detail("labels", added);
        }
        Ok(())
    }

    fn members(&self, conversation: Option<Conversation>) -> Result<Vec<Run>> {
        let Some(conversation) = conversation else { return Ok(Vec::new()) };
        let ids = self.state.conversations.get(&conversation)?;
        ids.iter().filter_map(|id| self.run(*id).transpose()).collect()
    }
}
