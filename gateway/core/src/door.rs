//! The one door between agents and servers.
//!
//! `upstream` hands out what a server has said only as [`FromServer`], and takes what an agent has
//! said only as [`ToServer`] or in a [`crate::Permit`]. This module alone opens the one and makes
//! the other. So code that passes something on unscreened does not compile:
//!
//! ```compile_fail,E0616
//! fn leak(reply: lockgate_core::FromServer<String>) -> String {
//!     reply.0
//! }
//! ```
//! ```compile_fail,E0423
//! fn smuggle(answer: String) -> lockgate_core::ToServer<String> {
//!     lockgate_core::ToServer(answer)
//! }
//! ```

mod catalog;
mod content;
mod part;

use std::borrow::Cow;
use std::sync::Arc;

pub use content::Measured;
use content::{Content, name_of};
use lockgate_audit::Event;
use lockgate_policy::{Blank, Inspection, Kind, Side, Verdicts, mask_secrets};
use lockgate_wire::{InputRequest, InputResponse, Json, Object, Params, Reply, RpcError};
pub use part::Awaiting;
use part::Part;

use crate::command::{Crossing, End, Finds, Origin};
use crate::step::names;
use crate::{Call, CallId, CallState, Case, Conclusion, Query};

const UNMASKABLE: &str = "It could not be masked, so it is withheld.";
/// How many characters of a failure's text are passed on.
const EXCERPT: usize = 500;

/// Something that a server has said. It can be neither read, printed nor serialized.
#[derive(Clone, PartialEq, Eq, Hash, derive_more::Debug)]
#[debug("FromServer(..)")]
pub struct FromServer<T>(T);

/// Something of an agent's that has been screened, and may go to a server.
#[derive(Debug, Clone, Default)]
pub struct ToServer<T>(T);

/// A call's outcome, as guards have left it. It has yet to pass the stops.
#[derive(Debug, Clone)]
pub struct Screened<T>(T);

/// Shows that no stop covers a call's output, and that whoever gets it has its labels.
#[derive(Debug)]
pub struct Clearance(pub(crate) ());

/// The door for the traffic of one call, or of one request that is no call.
#[derive(Debug, Clone)]
pub struct Door {
    case: Arc<Case>,
    origin: Origin,
    /// What checks have said of the one thing that is being screened again.
    verdicts: Verdicts,
}

/// What guards have made of something.
struct Screening<T> {
    /// Masked. None if it could not be.
    value: Option<T>,
    /// Why it must not pass.
    blocked: Option<String>,
    finds: Finds,
}

impl<T> FromServer<T> {
    /// Marks `value` as a server's.
    pub fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T: Content> FromServer<T> {
    /// For what belongs to no caller, such as a server's complaint about its lists. No rule applies
    /// to that, so the built-in detectors do.
    pub fn without_secrets(self) -> Option<T> {
        without_secrets(self.0)
    }
}

impl<T> ToServer<T> {
    /// The thing itself.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Screened<T> {
    /// For what the store has kept, which was screened on its way there.
    pub fn stored(value: T) -> Self {
        Self(value)
    }

    /// The outcome, for the agent.
    pub fn release(self, _: &Clearance) -> T {
        self.0
    }
}

impl Screened<Conclusion> {
    /// The reply without any of its words: only whether it is an error, and that error's code.
    pub fn outline(&self) -> Option<Reply> {
        let Conclusion::Reply(reply) = &self.0 else { return None };
        Some(match reply {
            Ok(result) => {
                Ok(Object::new()
                    .with_some("isError", result.is_true("isError").then_some(Json::TRUE)))
            }
            Err(error) => Err(RpcError::new(error.code, "")),
        })
    }

    /// About how many bytes its result has.
    pub fn size(&self) -> usize {
        if let Conclusion::Reply(Ok(result)) = &self.0 { result.size_hint() } else { 0 }
    }
}

impl Door {
    /// For a call that `case` has started.
    pub fn of_call(case: Arc<Case>, call: &Call) -> Self {
        let origin = Origin::Call { id: call.id.clone(), run: call.run.id };
        Self { case, origin, verdicts: Verdicts::default() }
    }

    /// For a request or a notification with this `method`. The rules that cover `case` apply.
    pub fn of_request(case: Arc<Case>, method: &str) -> Self {
        let id = CallId::mint(case.facts().now);
        let origin = Origin::Request { id, method: method.into() };
        Self { case, origin, verdicts: Verdicts::default() }
    }

    /// What it screens by.
    pub fn case(&self) -> &Arc<Case> {
        &self.case
    }

    /// A server's notification or remark. There can be any number, so they are not recorded.
    pub fn notice<T: Content>(&self, FromServer(notice): FromServer<T>) -> Crossing<T> {
        self.cross(notice, Part::Notification, None, |it| it)
    }

    /// The server's questions to the client.
    pub fn questions(&self, asked: FromServer<Vec<InputRequest>>) -> Crossing<Vec<InputRequest>> {
        self.cross(asked.0, Part::Questions, Some((Event::CallAsked, "questions")), |it| it)
    }

    /// The client's answers.
    pub fn answers(&self, answers: Vec<InputResponse>) -> Crossing<ToServer<Vec<InputResponse>>> {
        let record = (!answers.is_empty()).then_some((Event::CallAnswered, "answers"));
        let mut crossing = self.cross(answers, Part::Answers, record, ToServer);
        // A model may have written them, and a server may keep them as it does arguments.
        if let Ok(ToServer(answers)) = &crossing.value
            && self.case.scope.notes_arguments()
        {
            let answers = answers.text().read().unwrap_or_default();
            crossing.sent = Some(self.case.rules.vault.word_key().sent(&answers));
        }
        crossing
    }

    /// The `_meta` that goes with a call.
    pub fn meta(&self, meta: Object) -> Crossing<ToServer<Object>> {
        self.cross(meta, Part::Meta, None, ToServer)
    }

    /// A request that is no call. It earns the labels that a call of its target would.
    pub fn request(&self, params: Params) -> Crossing<ToServer<Params>> {
        let record = Some((Event::RequestSent, "arguments"));
        let mut crossing = self.cross(params, Part::Request, record, ToServer);
        let Ok(decision) = self.case.scope.decide(&self.case.facts(), &mut Blank);
        crossing.finds.labels.extend(decision.labels);
        crossing.finds.principal_labels.extend(decision.principal_labels);
        crossing
    }

    /// The server's reply to such a request.
    pub fn response(&self, FromServer(reply): FromServer<Reply>) -> Crossing<Reply> {
        let record = Some((Event::RequestAnswered, name_of(&reply)));
        let part = Part::of(&reply);
        self.cross(speaking_for_itself(reply), part, record, |it| it)
    }

    /// The failure of such a request. See [`Self::failure`].
    pub fn no_response(&self, note: &str, said: Option<FromServer<String>>) -> Crossing<Reply> {
        let text = said.map_or(note.to_owned(), |said| format!("{note} It said: {}", said.0));
        let record = Some((Event::RequestAnswered, "error"));
        self.cross(text, Part::Failure, record, |text| {
            Err(RpcError::internal(format_args!("{text:.EXCERPT$}")))
        })
    }

    /// The end of a call that its server has answered.
    pub fn reply(&self, call: &Call, reply: FromServer<Reply>) -> End {
        self.reply_with(call, reply, |_| {})
    }

    /// The same, where `remark` adds the gateway's own words to what guards have left.
    pub fn reply_with(
        &self,
        call: &Call,
        FromServer(reply): FromServer<Reply>,
        remark: impl FnOnce(&mut Reply),
    ) -> End {
        let succeeded = reply.as_ref().is_ok_and(|result| !result.is_true("isError"));
        let state = if succeeded { CallState::Completed } else { CallState::Failed };
        let part = Part::of(&reply);
        let Screening { value, blocked, finds } = self.screen(speaking_for_itself(reply), part);
        let is_blocked = blocked.is_some();
        let mut end = End { finds, ..End::new(call, &self.case.rules.vault, state, blocked) };
        if let Some(mut reply) = value {
            remark(&mut reply);
            end.payloads.push(self.case.seal(name_of(&reply), &reply.text()));
            if !is_blocked {
                end.conclusion = Screened(Conclusion::Reply(reply));
            }
        }
        end
    }

    /// The end of a call that has no reply. `note` is the gateway's own account of that, and `said`
    /// is whatever the server sent instead, such as the body of an HTTP error.
    pub fn failure(
        &self,
        call: &Call,
        state: CallState,
        mut note: String,
        said: Option<FromServer<String>>,
    ) -> End {
        let mut finds = Finds::default();
        if let Some(FromServer(said)) = said {
            let screening = self.screen(said, Part::Failure);
            finds = screening.finds.narrowing();
            match (screening.value, screening.blocked) {
                // A secret that was cut in two would not be found, so cutting comes last.
                (Some(said), None) => note += &format!(" It said: {said:.EXCERPT$}"),
                _ => note += " What it said is withheld.",
            }
        }
        End { finds, ..End::new(call, &self.case.rules.vault, state, Some(note)) }
    }

    fn cross<T: Content, U>(
        &self,
        value: T,
        part: Part,
        record: Option<(Event, &'static str)>,
        wrap: fn(T) -> U,
    ) -> Crossing<U> {
        let Screening { value, blocked, finds } = self.screen(value, part);
        let finds = finds.narrowing();
        let record = record.map(|(event, name)| {
            let text = value.as_ref().map_or(Json::NULL, T::text);
            (event, self.case.seal(name, &text).without_copy())
        });
        let value = match (value, blocked) {
            (Some(value), None) => Ok(wrap(value)),
            (_, blocked) => Err(blocked.unwrap_or_default()),
        };
        let origin = self.origin.clone();
        Crossing { case: self.case.clone(), origin, value, finds, record, sent: None }
    }

    fn screen<T: Content>(&self, value: T, part: Part) -> Screening<T> {
        let Case { scope, kind, .. } = &*self.case;
        let facts = self.case.facts();
        let mut inspection = match part.side() {
            Side::Results if scope.inspects_results() => scope.inspect(&facts, value.text().text()),
            Side::Arguments if scope.inspects_arguments() => {
                scope.inspect_input(&facts, value.text().text())
            }
            _ => Inspection::default(),
        };
        let mut value = match inspection.masked.take() {
            Some(masked) => mask(value, masked),
            None => Some(value),
        };
        // Few rules are written with anything but calls in mind, so the detectors need none there.
        // A method of the server's own may well have to be given a token, though.
        let is_own_method = *kind == Kind::Tool && part.side() == Side::Arguments;
        let is_no_call = matches!(self.origin, Origin::Request { .. });
        if (is_no_call && !is_own_method) || part == Part::Failure {
            value = value.and_then(without_secrets);
        }
        let (value, query) = value.map_or((None, None), |it| self.check(it, part, &mut inspection));
        if value.is_none() {
            inspection.block(UNMASKABLE.to_owned());
        }
        let blocked = inspection.blocked.take();
        Screening { value, blocked, finds: self.finds(inspection, query) }
    }

    fn finds(&self, inspection: Inspection, query: Option<Query>) -> Finds {
        let handles = inspection.handles.iter();
        let note = |(source, values): &(_, Vec<_>)| {
            self.case.rules.vault.word_key().source(source, values)
        };
        Finds {
            rules: names(&inspection.rules),
            blocked_by: names(&inspection.blocked_by),
            handles: handles
                .map(|it| (it.per, self.case.handle_fingerprint(&it.name, &it.value)))
                .collect(),
            shown: inspection.shown.iter().map(note).collect(),
            checks: self.verdicts.clone(),
            query: query.map(Arc::new),
            labels: inspection.labels,
            principal_labels: inspection.principal_labels,
        }
    }
}

/// Only the gateway speaks for the gateway.
fn speaking_for_itself(mut reply: Reply) -> Reply {
    if let Ok(result) = &mut reply {
        result.edit("_meta", |meta| meta.retain(|key| !key.starts_with("lockgate/")));
    }
    reply
}

fn without_secrets<T: Content>(value: T) -> Option<T> {
    match mask_secrets(value.text().text()) {
        Cow::Borrowed(_) => Some(value),
        Cow::Owned(masked) => mask(value, masked),
    }
}

fn mask<T: Content>(value: T, masked: String) -> Option<T> {
    value.masked_as(&Json::parse(masked).ok()?)
}
