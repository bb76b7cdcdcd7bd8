//! What is kept about a call while it waits for people.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_policy::{Approver, Ask, Grant, Kind, Policy, Subject, Targets, Verdicts};
use lockgate_wire::{Client, Object};
use serde::{Deserialize, Serialize};

use crate::{Call, DEFAULT_RUN, Narrowing, Reach, Vault};

/// The approval of a call that is or was held.
#[derive(Debug, Clone)]
pub struct Hold {
    /// Whose call it is.
    pub principal: Arc<str>,
    /// The approvals that it needs, all of them.
    pub asks: Vec<Ask>,
    /// 1, and one more for each edit.
    pub version: u64,
    /// When it lapses, while it waits.
    pub expires: Option<Timestamp>,
    /// When it began to wait for its asks. Escalations count from here.
    pub since: Timestamp,
    /// When its approvers were last reminded, or else when it was held.
    pub reminded: Timestamp,
    /// The votes for this version.
    pub votes: Vec<Vote>,
    /// Who has handed it to whom.
    pub handed: Vec<Handed>,
}

/// What is needed to judge and send a held call when its request is long gone.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Context {
    /// Who made it.
    pub subject: Arc<Subject>,
    /// With which client.
    pub client: Arc<Client>,
    /// The `_meta` that goes to the server with it.
    pub meta: Object,
    /// Why it was held, in the policy's words.
    pub reasons: Vec<String>,
    /// The rules that gave those reasons.
    #[serde(default)]
    pub rules: Vec<String>,
    /// Its targets, with what vouched for each when it was held.
    #[serde(default, skip_serializing_if = "Targets::is_empty")]
    pub targets: Targets,
    /// What checks said of it.
    #[serde(default, skip_serializing_if = "Verdicts::is_empty")]
    pub checks: Verdicts,
    /// The rules and budgets whose conditions it met before a check masked it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub met: Vec<Arc<str>>,
}

/// One person's approval.
#[derive(Debug, Clone)]
pub struct Vote {
    /// The principal that they voted as.
    pub actor: String,
    /// The same for all credentials of one person. None once it has been erased.
    pub person: Option<Digest>,
    /// The asks that the vote counts for.
    pub rules: Vec<Arc<str>>,
    /// The standing grant that they would give.
    pub grant: Option<Grant>,
    /// How they would narrow that.
    pub narrowing: Narrowing,
    /// When they voted.
    pub time: Timestamp,
}

/// Who votes.
#[derive(Debug, Clone)]
pub enum Voter {
    /// A person, with a person's credential.
    Person(Arc<Subject>),
    /// Whoever answered the harness's own prompt.
    Client,
}

/// That one approver has asked another to decide a call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Handed {
    /// Who asked.
    pub from: Arc<str>,
    /// Whom.
    pub to: Arc<str>,
    /// When.
    pub time: Timestamp,
    /// The record that has their reason.
    pub record: u64,
}

impl Hold {
    /// The asks that lack votes, each with how many.
    pub fn missing(&self) -> impl Iterator<Item = (&Ask, usize)> {
        let lacking = self.asks.iter().map(|ask| (ask, self.lacks(ask)));
        lacking.filter(|(_, votes)| *votes > 0)
    }

    /// Whether an approver may change the arguments.
    pub fn is_editable(&self) -> bool {
        self.asks.iter().all(|ask| ask.editable)
    }

    /// The standing grants that every ask permits. None is for the default run, which all of a
    /// principal's conversations may share.
    pub fn grants(&self, call: &Call) -> Vec<Grant> {
        if call.kind != Kind::Tool {
            return Vec::new();
        }
        let mut grants = self.asks.first().map(|ask| ask.grants.clone()).unwrap_or_default();
        grants.retain(|grant| self.asks.iter().all(|ask| ask.grants.contains(grant)));
        grants.retain(|grant| *grant != Grant::Run || *call.run.name != *DEFAULT_RUN);
        grants
    }

    /// What all votes so far would grant: the narrowest of each term. None if one would not.
    pub fn agreed_grant(&self, call: &Call) -> Option<Reach> {
        let offered = self.grants(call);
        let mut reach = Reach::default();
        for vote in &self.votes {
            let grant = vote.grant.filter(|grant| offered.contains(grant))?;
            reach.limit_to(grant, &vote.narrowing);
        }
        (!self.votes.is_empty()).then_some(reach)
    }

    /// The asks that a vote by `voter` counts for, on a call by `caller`.
    pub fn open_to(&self, voter: &Voter, caller: &Subject, policy: &Policy) -> Vec<Arc<str>> {
        let counts = |ask: &&Ask| match voter {
            Voter::Person(voter) => policy.may_approve(ask, voter, caller),
            Voter::Client => ask.approvers.contains(&Approver::Client),
        };
        self.asks.iter().filter(counts).map(|ask| ask.rule.clone()).collect()
    }

    /// How many more votes `ask` needs.
    pub(crate) fn lacks(&self, ask: &Ask) -> usize {
        let votes = self.votes.iter().filter(|vote| vote.rules.contains(&ask.rule));
        (ask.quorum as usize).saturating_sub(votes.count())
    }

    /// Takes `rule` from the votes that `keep` turns down.
    pub(crate) fn retain_votes(&mut self, rule: &str, keep: impl Fn(&Vote) -> bool) {
        for vote in self.votes.iter_mut().filter(|vote| !keep(vote)) {
            vote.rules.retain(|counted| **counted != *rule);
        }
        self.votes.retain(|vote| !vote.rules.is_empty());
    }
}

impl Vote {
    /// A principal may change its address, and a person may have several principals.
    pub fn is_of(&self, voter: &Subject, vault: &Vault) -> bool {
        *self.actor == *voter.id || self.person == Some(vault.voter(voter))
    }
}

impl Vault {
    /// The same for all credentials of one approver, whether or not they have a `user`.
    pub fn voter(&self, subject: &Subject) -> Digest {
        self.fingerprint("voter", &[subject.person().as_bytes()])
    }
}
