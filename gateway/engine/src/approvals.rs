//! A person's decision on a held call.

mod colleagues;
mod release;

use std::sync::Arc;

use lockgate_core::command::{Ballot, Edit, Proposal, Refusal, TakeBack, Verdict};
use lockgate_core::{Call, CallId, CallState, Hold, Narrowing, People, Vote, Voter};
use lockgate_policy::{Grant, Kind, Place, Subject};
use lockgate_store::Story;
use lockgate_wire::{Json, Object};

pub use self::colleagues::Away;
use crate::Engine;

/// What a person has decided.
#[derive(Debug, Clone, Default)]
pub struct Choice {
    /// For the call, or against it.
    pub approve: bool,
    /// Other arguments to run it with.
    pub arguments: Option<Json>,
    /// A standing grant to give with the approval.
    pub grant: Option<Grant>,
    /// How to narrow that.
    pub narrowing: Narrowing,
    /// The version of the call that they saw.
    pub version: Option<u64>,
    /// Why.
    pub reason: Option<String>,
}

/// Why a person's decision was not taken.
#[derive(Debug, thiserror::Error)]
pub enum VoteError {
    /// The vote does not count.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The edited arguments will not do.
    #[error("{0}")]
    InvalidArguments(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] lockgate_store::Error),
}

impl Engine {
    /// Casts a person's vote, and returns the state that the call is then in. Nothing is sent here:
    /// an approved call runs when its caller waits for it.
    pub async fn vote(
        &self,
        id: CallId,
        voter: Voter,
        choice: Choice,
    ) -> Result<CallState, VoteError> {
        let story = self.reader().story(id).await?.ok_or(Refusal::NotFound)?;
        let grant = match choice.grant {
            Some(grant) => {
                let arguments = self.digest_arguments(&story).await?;
                Some(Proposal { grant, narrowing: choice.narrowing, arguments })
            }
            None => None,
        };
        let Story { call, arguments, place, hold: Some(hold), context, .. } = story else {
            return Err(Refusal::NotFound.into());
        };
        let caller = context.ok_or(Refusal::Settled(call.state))?.subject;
        loop {
            let mut ballot = Ballot {
                call: call.id.clone(),
                caller: caller.clone(),
                voter: voter.clone(),
                verdict: if choice.approve {
                    Verdict::Approve { edit: None, grant: grant.clone() }
                } else {
                    Verdict::Reject
                },
                version: choice.version,
                reason: choice.reason.clone(),
                rules: self.rules(),
                people: People::new(),
            };
            if let Some(edited) = choice.arguments.as_ref().filter(|_| choice.approve) {
                let before = arguments.as_ref().ok_or(Refusal::NotFound)?;
                let edit =
                    self.edit(&ballot, &call, &hold, before, place.as_deref(), edited).await?;
                ballot.verdict = Verdict::Approve { edit, grant: grant.clone() };
            } else if grant.is_some() {
                // The digests are those of the version that was read, so the vote must be for that.
                ballot.check(&call, &hold)?;
            }
            let Some(outcome) = self.decide(&mut ballot, &Object::new(), || true).await? else {
                continue;
            };
            if let (Ok(CallState::Approved), Some(_), Voter::Person(giver)) =
                (&outcome, grant, voter)
            {
                self.release_like(call, giver.id.clone()).await;
            }
            return Ok(outcome?);
        }
    }

    /// Takes a person's vote off a call that has yet to be sent, and returns the state that the call
    /// is then in.
    pub async fn take_back(
        &self,
        call: CallId,
        voter: Arc<Subject>,
        reason: Option<String>,
    ) -> Result<CallState, VoteError> {
        let vault = self.store().vault().clone();
        Ok(self.store().run(TakeBack { call, voter, reason, vault }).await??)
    }

    /// A person's vote on a call, under whichever of their credentials.
    pub fn vote_of<'a>(&self, story: &'a Story, person: &Subject) -> Option<&'a Vote> {
        story.hold.as_ref()?.votes.iter().find(|vote| vote.is_of(person, self.store().vault()))
    }

    /// The call with other arguments, validated as the caller's were. None if they are the same.
    async fn edit(
        &self,
        ballot: &Ballot,
        call: &Call,
        hold: &Hold,
        before: &Json,
        place: Option<&Place>,
        arguments: &Json,
    ) -> Result<Option<Box<Edit>>, VoteError> {
        // Who may not vote learns nothing of the arguments or the schema.
        ballot.check(call, hold)?;
        if arguments.canonical() == before.canonical() {
            return Ok(None);
        }
        if !hold.is_editable() || call.kind == Kind::Resource {
            return Err(Refusal::NotEditable.into());
        }
        if !arguments.is_object() {
            return Err(invalid("`arguments` must be an object"));
        }
        arguments.check_unambiguous().map_err(invalid)?;
        let member = |json: &Json, key| Some(json.as_object()?.get(key)?.canonical());
        let fixed = self.fixed_keys(call);
        if let Some(key) = fixed.iter().find(|key| member(before, key) != member(arguments, key)) {
            return Err(invalid(format!("`{key}` is fixed by the operator, and cannot be edited")));
        }
        let place = place.map(|place| place.for_other_arguments().into());
        let target = self.recall(call, before, place).await?;
        let target = target.ok_or_else(|| invalid("the call's server has left the config"))?;
        target.check(arguments).map_err(invalid)?;
        let evaluated =
            self.evaluate(&ballot.rules, &target, &ballot.caller, call, arguments).await;
        Ok(Some(evaluated.map_err(invalid)?.into()))
    }
}

fn invalid(why: impl ToString) -> VoteError {
    VoteError::InvalidArguments(why.to_string())
}
