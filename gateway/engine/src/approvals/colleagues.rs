//! What approvers do among themselves: handing a call over, and standing in for each other.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use lockgate_config::KeyKind;
use lockgate_core::command::{HandOver, Refusal};
use lockgate_core::{CallState, Halt, Stale};
use lockgate_policy::Subject;
use lockgate_store::{Error, Story};

use super::VoteError;
use crate::Engine;

/// Somebody who is away, and their deputy, as both are today.
#[derive(Debug, Clone)]
pub struct Away {
    /// Who is away.
    pub person: Arc<Subject>,
    /// Who stands in for them.
    pub deputy: Arc<Subject>,
    /// When they are back.
    pub until: Timestamp,
}

impl Engine {
    /// Whether a held call can go from one approver to another, by hand or as to their deputy.
    pub fn may_pass(&self, story: &Story, from: &Subject, to: &Subject) -> bool {
        let (Some(hold), Some(context)) = (&story.hold, &story.context) else { return false };
        story.call.state == CallState::Held
            && hold.may_pass(from, to, &context.subject, &self.rules())
    }

    /// The people to whom `from` can hand a call.
    pub async fn takers(&self, story: &Story, from: &Subject) -> Result<Vec<Arc<Subject>>, Error> {
        self.people_who(|it| self.may_pass(story, from, it)).await
    }

    /// Asks `to` to decide a call. It stays open to all of its approvers.
    pub async fn hand_over(
        &self,
        story: &Story,
        from: Arc<Subject>,
        to: Arc<Subject>,
        reason: Option<String>,
    ) -> Result<(), VoteError> {
        let context = story.context.as_ref().ok_or(Refusal::Settled(story.call.state))?;
        let (call, caller) = (story.call.id.clone(), context.subject.clone());
        let mut command = HandOver { call, caller, from, to, reason, rules: self.rules() };
        loop {
            match self.store().run(command.clone()).await {
                Err(Error::Halted(Halt::Stale(Stale::Rules))) => command.rules = self.rules(),
                outcome => return Ok(outcome??),
            }
        }
    }

    /// The people who approve for a rule that `person` approves for, and so can be their deputy.
    pub async fn colleagues(&self, person: &Subject) -> Result<Vec<Arc<Subject>>, Error> {
        let policy = self.policy();
        let anybody = Subject { id: "".into(), key: None, user: None, roles: Vec::new() };
        let mut asks = policy.asks();
        asks.retain(|ask| policy.may_approve(ask, person, &anybody));
        let shares_one = |other: &Subject| {
            other.person() != person.person()
                && asks.iter().any(|ask| policy.may_approve(ask, other, &anybody))
        };
        self.people_who(shares_one).await
    }

    /// All who are away, and whose deputy is still here.
    pub async fn away(&self) -> Result<Vec<Away>, Error> {
        let identity = self.identity();
        let mut away = Vec::new();
        for absence in self.reader().absences().await? {
            if let Some(person) = identity.find_person(&absence.principal).await?
                && let Some(deputy) = identity.find_person(&absence.deputy).await?
            {
                let (person, deputy) = (person.subject.clone(), deputy.subject.clone());
                away.push(Away { person, deputy, until: absence.until });
            }
        }
        Ok(away)
    }

    /// Has one of a person's [colleagues](Self::colleagues) stand in for them.
    pub async fn name_deputy(&self, away: &Away) -> Result<(), Error> {
        self.store().name_deputy(&away.person, away.deputy.id.clone(), away.until).await
    }

    /// Notes that a person is back early. Returns whether they were away.
    pub async fn dismiss_deputy(&self, person: &Subject) -> Result<bool, Error> {
        self.store().dismiss_deputy(person).await
    }

    /// The people's principals that are in force and pass `test`, in the order of their persons.
    async fn people_who(
        &self,
        test: impl Fn(&Subject) -> bool,
    ) -> Result<Vec<Arc<Subject>>, Error> {
        let identity = self.identity();
        let mut found = BTreeMap::new();
        for known in identity.principals().await? {
            if known.kind == KeyKind::Person
                && test(&known.subject)
                && let Some(today) = identity.find_person(known.id()).await?
                && test(&today.subject)
            {
                found.insert((today.subject.person(), today.id().clone()), today.subject.clone());
            }
        }
        Ok(found.into_values().collect())
    }
}
