//! A person's word on a held call: an approval, an edit or a rejection.

use std::sync::Arc;

use lockgate_audit::Event;
use lockgate_policy::{Ask, Effect, Grant, Subject, Verdicts};

use super::{Decides, Prompt};
use crate::authority::Authority;
use crate::evaluation::require_verdicts;
use crate::state::Change;
use crate::step::names;
use crate::{
    ArgumentDigests, Call, CallId, CallState, Command, Entry, Evaluated, Hold, Narrowing, People,
    Result, Rules, Sealed, Step, Vote, Voter,
};

/// A vote to be cast.
#[derive(Debug, Clone)]
pub struct Ballot {
    /// The call.
    pub call: CallId,
    /// Who made it.
    pub caller: Arc<Subject>,
    /// Who votes.
    pub voter: Voter,
    /// How.
    pub verdict: Verdict,
    /// The version that the voter saw. It may be left out for a call that was never edited.
    pub version: Option<u64>,
    /// Why.
    pub reason: Option<String>,
    /// The rules in force.
    pub rules: Arc<Rules>,
    /// Those who have voted before, as far as they have been looked up.
    pub people: People,
}

/// How somebody votes.
#[derive(Debug, Clone)]
pub enum Verdict {
    /// For the call.
    Approve {
        /// With other arguments, in place of the caller's.
        edit: Option<Box<Edit>>,
        /// And for later calls of the same tool.
        grant: Option<Proposal>,
    },
    /// Against it, which is final.
    Reject,
}

/// The grant that a voter would give.
#[derive(Debug, Clone)]
pub struct Proposal {
    /// One of those that the call's rules offer.
    pub grant: Grant,
    /// What they take away from that.
    pub narrowing: Narrowing,
    /// The arguments of the version that they vote on. An edit brings its own.
    pub arguments: Option<ArgumentDigests>,
}

/// A held call with other arguments.
#[derive(Debug, Clone)]
pub struct Edit {
    evaluated: Evaluated,
    arguments: Sealed,
    place: Option<Sealed>,
}

/// Why a vote was not counted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The id is not that of a call that was held.
    #[error("no call with that id was held")]
    NotFound,
    /// The voter is not among the approvers.
    #[error("this call is not yours to decide")]
    NotTheirs,
    /// The voter is the person behind the call.
    #[error("this call was made by your own agent, so somebody else must decide it")]
    OwnCall,
    /// It no longer waits for votes.
    #[error("the call is already {0}")]
    Settled(CallState),
    /// The voter did not see the arguments that would run.
    #[error("the call is at version {0}; look at it again, and give that version")]
    Stale(u64),
    /// The same person has voted, under this credential or another.
    #[error("you have approved this call already; it waits for somebody else")]
    AlreadyVoted,
    /// A rule that holds it is not `editable`.
    #[error("the rules that hold this call do not let an approver edit it")]
    NotEditable,
    /// A rule that holds it does not list the grant, or that is for the default run.
    #[error(
        "this call cannot have the grant `{0}`: its rules must all list that, and `run` needs a named run"
    )]
    GrantNotPermitted(Grant),
    /// The voter is no approver of the calls that the grant would cover.
    #[error("this call was escalated to you, so you can approve it, but can give no grant")]
    OnlyEscalated,
    /// The grant is to be narrowed to an argument that the call does not have.
    #[error("the call has no argument {0:?} for a grant to be narrowed to")]
    NoSuchArgument(String),
    /// The names of the call's arguments are more than a grant keeps.
    #[error(
        "a grant cannot be narrowed to this call's arguments: their names are over 4 KiB, or its rules no longer offer one"
    )]
    CannotNarrow,
    /// There is no vote of theirs to take back.
    #[error("you have not approved this call as it now is")]
    NotVoted,
    /// It is to be handed to somebody who cannot take it.
    #[error(
        "a call can be handed only to another of its rule's approvers who has yet to vote, and never to the person behind it"
    )]
    NotToThem,
    /// Policy denies the edited call, so the original still waits.
    #[error("policy denies the edited call: {0}")]
    EditDenied(String),
}

impl From<Grant> for Proposal {
    fn from(grant: Grant) -> Self {
        Self { grant, narrowing: Narrowing::default(), arguments: None }
    }
}

impl From<Evaluated> for Box<Edit> {
    fn from(evaluated: Evaluated) -> Self {
        let arguments = evaluated.case.seal("arguments", &evaluated.case.arguments);
        let place = evaluated.case.seal_place();
        Self::new(Edit { evaluated, arguments, place })
    }
}

impl Command for Ballot {
    /// The state that the call is then in.
    type Output = Result<CallState, Refusal>;

    fn step(&self, step: &mut Step<'_>) -> Result<Self::Output> {
        step.check_generation(&self.rules)?;
        let Some((mut call, mut hold)) = step.held_call(&self.call)? else {
            return Ok(Err(Refusal::NotFound));
        };
        if step.is_revoked(self.subject(), &self.rules)? {
            return Ok(Err(Refusal::NotTheirs));
        }
        if let Err(refusal) = self.check(&call, &hold) {
            return Ok(Err(refusal));
        }
        let Verdict::Approve { edit, grant } = &self.verdict else {
            let entry = step.advance(&mut call, CallState::Rejected)?;
            self.sign(entry, &hold).note(self.reason.as_deref());
            return Ok(Ok(call.state));
        };
        if let Err(refusal) = self.check_narrowing() {
            return Ok(Err(refusal));
        }
        if let Some(edit) = edit
            && let Err(refusal) = self.edit(step, edit, &mut call, &mut hold)?
        {
            return Ok(Err(refusal));
        }
        let authority =
            Authority { rules: &self.rules, people: &self.people, caller: &self.caller };
        step.drop_lapsed_votes(&mut hold, &authority)?;

        let mut vote = Vote {
            actor: self.subject().id.to_string(),
            person: Some(self.rules.vault.voter(self.subject())),
            rules: self.open_asks(&hold),
            grant: grant.as_ref().map(|it| it.grant),
            narrowing: grant.as_ref().map(|it| it.narrowing.clone()).unwrap_or_default(),
            time: step.now,
        };
        let is_theirs = |it: &mut Vote| it.is_of(self.subject(), &self.rules.vault);
        let earlier: Vec<Vote> = hold.votes.extract_if(.., is_theirs).collect();
        let counted: Vec<_> = earlier.into_iter().flat_map(|earlier| earlier.rules).collect();
        vote.rules.retain(|rule| !counted.contains(rule));
        if vote.rules.is_empty() && edit.is_none() {
            return Ok(Err(Refusal::AlreadyVoted));
        }
        vote.rules.extend(counted);
        self.count(step, vote, &mut call, hold)?;
        Ok(Ok(call.state))
    }
}

impl Decides for Ballot {
    fn facts(&mut self) -> (Option<&mut Evaluated>, &mut People) {
        let evaluated = match &mut self.verdict {
            Verdict::Approve { edit: Some(edit), .. } => Some(&mut edit.evaluated),
            _ => None,
        };
        (evaluated, &mut self.people)
    }

    fn checked(&self, verdicts: Verdicts) -> Self {
        let mut ballot = self.clone();
        if let Verdict::Approve { edit: Some(edit), .. } = &mut ballot.verdict {
            *edit = edit.evaluated.checked(verdicts).into();
        }
        ballot
    }
}

impl Ballot {
    /// Whether the voter may vote on the call in this way.
    pub fn check(&self, call: &Call, hold: &Hold) -> Result<(), Refusal> {
        if self.open_asks(hold).is_empty() {
            let is_own = self.capacity() == "caller";
            return Err(if is_own { Refusal::OwnCall } else { Refusal::NotTheirs });
        }
        if call.state != CallState::Held {
            return Err(Refusal::Settled(call.state));
        }
        let Verdict::Approve { edit, grant } = &self.verdict else { return Ok(()) };
        let grant = grant.as_ref().map(|proposal| proposal.grant);
        if self.version.unwrap_or(1) != hold.version {
            return Err(Refusal::Stale(hold.version));
        }
        if let Some(grant) = grant.filter(|grant| !hold.grants(call).contains(grant)) {
            return Err(Refusal::GrantNotPermitted(grant));
        }
        if grant.is_some() && hold.is_escalated_to(self.subject(), &self.caller, &self.rules.policy)
        {
            return Err(Refusal::OnlyEscalated);
        }
        if edit.is_some() && !hold.is_editable() {
            return Err(Refusal::NotEditable);
        }
        Ok(())
    }

    /// A name that is misspelt would leave the grant wider than its giver thinks.
    fn check_narrowing(&self) -> Result<(), Refusal> {
        let Verdict::Approve { grant: Some(grant), .. } = &self.verdict else { return Ok(()) };
        for name in &grant.narrowing.same {
            if !self.arguments().ok_or(Refusal::CannotNarrow)?.has(name) {
                return Err(Refusal::NoSuchArgument(name.clone()));
            }
        }
        Ok(())
    }

    /// The arguments that are voted for, if that is with a grant.
    fn arguments(&self) -> Option<&ArgumentDigests> {
        match &self.verdict {
            Verdict::Approve { edit: Some(edit), .. } => edit.evaluated.digests.as_ref(),
            Verdict::Approve { grant: Some(grant), .. } => grant.arguments.as_ref(),
            _ => None,
        }
    }

    /// Puts other arguments in the call's place. They are decided anew, and earlier votes lapse.
    fn edit(
        &self,
        step: &mut Step<'_>,
        edit: &Edit,
        call: &mut Call,
        hold: &mut Hold,
    ) -> Result<Result<(), Refusal>> {
        let case = &edit.evaluated.case;
        let (decision, _) = step.decide_again(&edit.evaluated, call)?;
        if decision.effect == Effect::Deny {
            let reason = format!("{} {}", decision.rules.join(", "), decision.messages.join(" "));
            return Ok(Err(Refusal::EditDenied(reason.trim().to_owned())));
        }
        require_verdicts(&decision)?;
        // A harness's prompt comes last, when the call is claimed, so the hold must not wait for it.
        let comes_last = |ask: &Ask| {
            call.is_builtin()
                && Prompt::answers(ask)
                && hold.asks.iter().all(|held| held.rule != ask.rule)
        };
        let asks: Vec<_> = decision.asks.iter().filter(|ask| !comes_last(ask)).cloned().collect();
        if asks.is_empty() {
            let theirs = self.open_asks(hold);
            hold.asks.retain(|ask| theirs.contains(&ask.rule));
            hold.asks.iter_mut().for_each(leave_to_one);
        } else {
            hold.replace_asks(asks, step.now);
        }
        hold.version += 1;
        hold.votes.clear();

        call.decided(case, &decision);
        call.arguments_digest = edit.arguments.digest;
        call.arguments_record = step.next_index();
        step.save(call);
        let entry = step.log_call(call, Event::CallEdited).decided(case, &decision);
        self.sign(entry, hold).with(&edit.arguments).with_some(edit.place.as_ref());
        Ok(Ok(()))
    }

    fn count(
        &self,
        step: &mut Step<'_>,
        vote: Vote,
        call: &mut Call,
        mut hold: Hold,
    ) -> Result<()> {
        let entry = step.log_call(call, Event::CallVoted);
        self.sign(entry, &hold).note(self.reason.as_deref());
        entry.record.rules = names(&vote.rules);
        entry.record.arguments = Some(call.arguments_digest);
        if let Some(grant) = vote.grant {
            entry.detail("for", grant.to_string());
        }
        hold.votes.push(vote);
        if hold.missing().next().is_none() {
            let entry = step.advance(call, CallState::Approved)?.by(Some(&self.subject().id));
            entry.record.version = Some(hold.version);
            step.give_grant(call, &hold, self.arguments(), &self.subject().id)?;
        }
        step.change(Change::Hold(call.id.clone(), hold));
        Ok(())
    }

    fn open_asks(&self, hold: &Hold) -> Vec<Arc<str>> {
        hold.open_to(&self.voter, &self.caller, &self.rules.policy)
    }

    /// Whose credential the vote comes with.
    fn subject(&self) -> &Subject {
        match &self.voter {
            Voter::Person(voter) => voter,
            Voter::Client => &self.caller,
        }
    }

    fn capacity(&self) -> &'static str {
        let is_caller =
            |it: &Subject| it.id == self.caller.id || it.person() == self.caller.person();
        match &self.voter {
            Voter::Client => "client",
            Voter::Person(voter) if is_caller(voter) => "caller",
            Voter::Person(_) => "approver",
        }
    }

    fn sign<'a>(&self, entry: &'a mut Entry, hold: &Hold) -> &'a mut Entry {
        entry.record.version = Some(hold.version);
        entry.by(Some(&self.subject().id)).detail("as", self.capacity())
    }
}

/// An edit that no rule asks about is approved by its editor alone. A grant reaches calls that the
/// rule does ask about, so that still takes the whole quorum.
fn leave_to_one(ask: &mut Ask) {
    if ask.quorum > 1 {
        ask.grants.clear();
    }
    ask.quorum = 1;
}
