//! Who is to be told: the same people whose inbox a call waits in.

use std::collections::HashSet;
use std::sync::Arc;

use lockgate_config::KeyKind;
use lockgate_core::{Hold, Rules};
use lockgate_identity::Identity;
use lockgate_policy::{Action, Approver, Ask, Subject};
use lockgate_store::Error;

/// The rules and the people of one version of the config.
#[derive(Debug, Clone)]
pub struct Directory {
    pub(crate) rules: Arc<Rules>,
    identity: Arc<Identity>,
}

/// Credentials of people. One person may have several.
pub(crate) type People = Vec<Arc<Subject>>;

impl Directory {
    /// That of these rules and people.
    pub fn new(rules: &Arc<Rules>, identity: &Arc<Identity>) -> Self {
        Self { rules: rules.clone(), identity: identity.clone() }
    }

    /// Those who can give a vote that a call by `caller` lacks.
    pub(crate) async fn deciders(&self, hold: &Hold, caller: &Subject) -> Result<People, Error> {
        let can_decide = |person: &Subject| {
            hold.missing().any(|(ask, _)| {
                self.rules.policy.may_approve(ask, person, caller)
                    && !self.has_voted(person, hold, ask)
            })
        };
        let known = self.known().await?;
        let mut deciders = self.in_force(&known, can_decide).await?;
        // Somebody whom a rule names must be told before they have ever signed in.
        for user in named_users(hold, caller) {
            let id = Subject::person_named(user).into();
            let newcomer = Subject { id, key: None, user: Some(user.clone()), roles: Vec::new() };
            let is_new = known.iter().all(|it| it.person() != newcomer.person());
            if is_new && can_decide(&newcomer) && self.identity.would_admit(user).await? {
                deciders.push(newcomer.into());
            }
        }
        Ok(deciders)
    }

    /// Those who can accept tools and mend the policy. They may see every call.
    pub(crate) async fn admins(&self) -> Result<People, Error> {
        let is_admin = |person: &Subject| self.rules.policy.permits(person, Action::Manage);
        self.in_force(&self.known().await?, is_admin).await
    }

    /// The principal with this id, if it is a person's and in force.
    pub(crate) async fn person(&self, id: &str) -> Result<Option<Arc<Subject>>, Error> {
        Ok(self.identity.find_person(id).await?.map(|it| it.subject.clone()))
    }

    /// What people know a principal as.
    pub(crate) async fn name(&self, id: &str) -> Result<String, Error> {
        let user = self.person(id).await?.and_then(|person| person.user.clone());
        Ok(user.unwrap_or_else(|| id.to_owned()))
    }

    async fn known(&self) -> Result<People, Error> {
        let principals = self.identity.principals().await?.into_iter();
        Ok(principals
            .filter(|it| it.kind == KeyKind::Person)
            .map(|it| it.subject.clone())
            .collect())
    }

    /// Looking a credential up costs a read, so only those that are wanted are.
    async fn in_force(
        &self,
        known: &People,
        is_wanted: impl Fn(&Subject) -> bool,
    ) -> Result<People, Error> {
        let mut found = Vec::new();
        for person in known {
            // There may be thousands, and calls share this thread.
            tokio::task::coop::consume_budget().await;
            if is_wanted(person) && self.person(&person.id).await?.is_some() {
                found.push(person.clone());
            }
        }
        Ok(found)
    }

    fn has_voted(&self, person: &Subject, hold: &Hold, ask: &Ask) -> bool {
        let mut votes = hold.votes.iter().filter(|vote| vote.rules.contains(&ask.rule));
        votes.any(|vote| vote.is_of(person, &self.rules.vault))
    }
}

fn named_users<'a>(hold: &'a Hold, caller: &'a Subject) -> HashSet<&'a String> {
    let approvers = hold.missing().flat_map(|(ask, _)| ask.present_approvers());
    let users = approvers.filter_map(|approver| match approver {
        Approver::User(user) => Some(user),
        Approver::Caller => caller.user.as_ref(),
        _ => None,
    });
    users.collect()
}
