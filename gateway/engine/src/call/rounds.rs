//! Asking the client something in mid-call, and carrying on with its answer.

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_core::{CallId, CallState, Voter};
use lockgate_store::Story;
use lockgate_wire::{InputRequest, Json, Object, RpcError, method};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::running::Round;
use super::{Answer, Attempt, CallRequest, DriverRequest, Fault, messages};
use crate::{Choice, Presence, VoteError};

const APPROVAL_KEY: &str = "lockgate_approval";
const LATE: &str = "The server's request was not answered in time (waiting.input), so its \
    `requestState` has expired. The call had been sent, and may have run in part.";

/// A `requestState`, before it is sealed.
#[derive(Serialize, Deserialize)]
struct State {
    call: CallId,
    question: Question,
    /// A later round is the same request, with the same arguments.
    request: Digest,
    expires: Timestamp,
}

#[derive(Serialize, Deserialize)]
enum Question {
    /// The server's, in its round of that number.
    Round(u32),
    /// The gateway's: whether that version of the call may run.
    Approval(u64),
}

impl Attempt<'_> {
    /// Hands the client a round of the server's requests.
    pub(super) fn round(&self, call: &CallId, round: Round) -> Answer {
        let state = self.seal(call, Question::Round(round.number));
        Answer::Input { requests: round.requests, state }
    }

    /// The harness's own prompt, if a rule lets that approve and it has not been shown yet.
    pub(super) fn prompt(&self, story: &Story) -> Option<Answer> {
        let hold = story.hold.as_ref().filter(|_| story.call.state == CallState::Held)?;
        let theirs = story.open_to(&Voter::Client, &self.engine.policy());
        let voted = hold.votes.iter().any(|vote| *vote.actor == *story.call.principal);
        if self.prompted
            || self.request.as_task
            || voted
            || !hold.missing().any(|(ask, _)| theirs.contains(&ask.rule))
        {
            return None;
        }
        // Some harnesses accept a form with no fields unasked, so consent has to be ticked.
        let schema = json!({
            "type": "object",
            "properties": { "approve": { "type": "boolean", "title": "Approve this call" } },
            "required": ["approve"],
        });
        let form = Object::new()
            .with("message", messages::question(story).as_str())
            .with("requestedSchema", schema);
        let request = InputRequest {
            key: APPROVAL_KEY.into(),
            method: method::ELICIT.into(),
            params: form.into(),
        };
        self.caller.client.check_can_answer(&request).ok()?;
        Some(Answer::Input {
            requests: vec![request],
            state: self.seal(&story.call.id, Question::Approval(hold.version)),
        })
    }

    /// Carries a call on with the answers to a round.
    pub(super) async fn resume(mut self, state: &str) -> Result<Answer, Fault> {
        let State { call, question, expires, .. } = self.open(state)?;
        let story = self.engine.reader().story(call.clone()).await.map_err(Fault::about(&call))?;
        let story = story.filter(|story| self.caller.owns(&story.call)).ok_or_else(spent)?;
        let is_in_time = Timestamp::now() < expires;
        match question {
            Question::Round(_) if !is_in_time => return Err(RpcError::invalid_params(LATE).into()),
            Question::Round(_) if self.outlet.presence() == Presence::Cancelled => {}
            Question::Round(round) => {
                // The server may have more to say as soon as it has its answers.
                if let Some(running) = self.engine.0.running.get(&call)
                    && self.caller.run_name() == story.call.run.name
                {
                    running.listen(self.outlet);
                }
                let responses = self.request.responses.clone();
                let answer = DriverRequest::Answer { round, responses };
                let report = self.engine.ask_driver(&story.call, answer).await;
                report.filter(|report| report.accepted).ok_or_else(spent)?;
            }
            Question::Approval(version) if story.call.open => {
                if let Some(approve) = self.verdict().filter(|_| is_in_time) {
                    let choice = Choice { approve, version: Some(version), ..Choice::default() };
                    // A refusal means that the call has moved on, which attending it will show.
                    let voted = self.engine.vote(call.clone(), Voter::Client, choice).await;
                    if let Err(VoteError::Store(error)) = voted {
                        return Err(error.into());
                    }
                }
                self.prompted = true;
            }
            Question::Approval(_) => return Err(spent().into()),
        }
        self.attend(&call).await
    }

    /// A prompt that was dismissed, or accepted without a tick either way, is no vote.
    fn verdict(&self) -> Option<bool> {
        let response =
            self.request.responses.iter().find(|response| response.key == APPROVAL_KEY)?;
        let answer = response.reply.as_ref().ok()?;
        match &*answer.string("action")? {
            "accept" => answer.object("content")?.read("approve"),
            "decline" => Some(false),
            _ => None,
        }
    }

    fn seal(&self, call: &CallId, question: Question) -> String {
        let life = self.engine.config().waiting.input;
        let expires = Timestamp::now().checked_add(life).unwrap_or(Timestamp::MAX);
        let state = State { call: call.clone(), question, request: self.request_digest(), expires };
        self.engine.store().vault().seal_token(&self.purpose(), Json::of(&state).text().as_bytes())
    }

    fn open(&self, token: &str) -> Result<State, RpcError> {
        let plain = self.engine.store().vault().open_token(&self.purpose(), token);
        let state: State = (plain.and_then(|plain| serde_json::from_slice(&plain).ok()))
            .ok_or_else(|| {
                RpcError::invalid_params("`requestState` was not issued to you by this gateway")
            })?;
        if state.request != self.request_digest() {
            return Err(RpcError::invalid_params(
                "`requestState` is of another request: a later round cannot change the name or the arguments",
            ));
        }
        Ok(state)
    }

    /// Binds a state to its principal.
    fn purpose(&self) -> String {
        format!("request state of {}", self.caller.principal.id())
    }

    fn request_digest(&self) -> Digest {
        let CallRequest { kind, name, arguments, .. } = self.request;
        Digest::of(format!("{kind} {name:?} {}", arguments.canonical()).as_bytes())
    }
}

fn spent() -> RpcError {
    RpcError::invalid_params("`requestState` has been used already, or its call is over")
}
