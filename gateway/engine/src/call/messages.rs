//! What a model is told of a call. It always says whether anything ran, and what to do next.

use std::fmt::Display;

use lockgate_core::command::Prompt;
use lockgate_core::{Call, CallId, CallState, Conclusion, Hold, Stopped};
use lockgate_policy::{Kind, Side};
use lockgate_store::Story;
use lockgate_upstream::Loss;
use lockgate_wire::{Json, Object, Reply, RpcError, code, toward_client};
use serde_json::json;

use super::Fault;
use crate::Route;
use crate::catalog::search::{CALL, FIND};
use crate::clients::Shows;
use crate::own_tools::WAIT;

pub(super) const NO_SUCH_CALL: &str = "You have no call with that id.";
pub(super) const STOPPING: &str = "The gateway is stopping. Nothing has run.";
pub(crate) const GIVEN_UP: &str = "This call was cancelled before it was sent. Nothing has run.";
pub(crate) const BUILT_IN: &str =
    "That call is of one of your own tools. Use the tool again, with the same input.";
const META_KEY: &str = "lockgate/call";
/// Outside the range that JSON-RPC reserves: a prompt or a resource that has no result to give.
const NO_RESULT: i64 = -31000;

/// The reply for a call that is over, to a request of `kind`.
pub(super) fn outcome(kind: Kind, call: &Call, conclusion: Conclusion) -> Reply {
    match conclusion {
        // A prompt or a resource that is picked up by the tool that waits.
        Conclusion::Reply(Ok(result)) if kind != call.kind => {
            Ok(toward_client::text_result(result.to_json().text()))
        }
        Conclusion::Reply(reply) => reply,
        Conclusion::Note(note) => no_result(kind, call, &describe(call, note.as_deref())),
    }
}

/// The reply for a call that is not over.
pub(super) fn pending(kind: Kind, route: &Route, story: &Story, obstacle: Option<String>) -> Reply {
    let call = &story.call;
    let text = match obstacle {
        _ if call.state == CallState::Started => {
            format!("This call is running, and has no result yet. {}", how_to_wait(route, call))
        }
        Some(obstacle) => format!("This call is approved. {obstacle} {}", how_to_wait(route, call)),
        None => format!("{} Nothing has run yet. {}", status(story), how_to_wait(route, call)),
    };
    no_result(kind, call, &text)
}

/// The reply for a request that got no call as far as the store.
pub(super) fn fault(kind: Kind, route: &Route, fault: Fault) -> Reply {
    let text = match fault {
        Fault::Request(error) => return Err(error),
        Fault::Store(error) => {
            format!("The gateway cannot keep its records, so it refuses the call ({error}).")
        }
        Fault::Later { ref call, .. } => format!("{fault} Later, {}.", waiting(route, call)),
        other => other.to_string(),
    };
    if kind == Kind::Tool {
        Ok(toward_client::error_result(&text))
    } else {
        Err(RpcError::new(code::INTERNAL_ERROR, text))
    }
}

/// For a stored call that the store now fails to show.
pub(super) fn untold(call: &CallId, cause: &lockgate_store::Error) -> Fault {
    let why = format!(
        "The gateway cannot reach its records ({cause}), so it cannot say whether this call has run."
    );
    Fault::Later { why, call: call.clone() }
}

/// For a call that may have run, whose output a stop keeps back.
pub(super) fn withheld(call: &Call, stopped: Stopped) -> Fault {
    let why = format!("{stopped} What comes of this call is kept until they resume.");
    Fault::Later { why, call: call.id.clone() }
}

/// For what `lockgate__call` has named, if a direct call of that would be invalid.
pub(super) fn not_callable(error: &RpcError) -> String {
    let why = error.message.trim_end_matches('.');
    format!("{why}. Nothing has run. {FIND} gives tools' names and schemas.")
}

/// For a call that could not be sent.
pub(super) fn unavailable(server: &str, cause: &dyn Display) -> String {
    format!("The server `{server}` is not available: {cause}. Nothing has run.")
}

/// Where a call stands that is not over, in a sentence or two.
pub(crate) fn status(story: &Story) -> String {
    let Some(hold) = story.hold.as_ref().filter(|_| story.call.state == CallState::Held) else {
        return format!("This call is {}.", story.call.state);
    };
    let sentences = [format!("This call is held for approval by {}.", approvers(hold))].into_iter();
    sentences.chain(story.reasons().iter().cloned()).collect::<Vec<_>>().join(" ")
}

/// Why a call that is over has no result to give.
pub(crate) fn describe(call: &Call, note: Option<&str>) -> String {
    let rules = if call.rules.is_empty() {
        String::new()
    } else {
        format!(" (rule: {})", call.rules.join(", "))
    };
    let (what, advice) = match (call.state, call.settled) {
        (_, Some(outcome)) => (format!("An operator has settled this call as {outcome}."), ""),
        (CallState::Denied, _) => {
            (format!("Lockgate denied this call{rules}."), "Nothing has run.")
        }
        (CallState::Rejected, _) => (
            "A person rejected this call.".into(),
            "Nothing has run. Do not try it again unless the user asks.",
        ),
        (CallState::Expired, _) => (
            "This call expired before it was approved and collected.".into(),
            "Nothing has run. Calling again asks anew.",
        ),
        (CallState::Withdrawn, _) => ("This call was withdrawn.".into(), "Nothing has run."),
        (CallState::Cancelled, _) if call.unsent => {
            ("This call was cancelled before it was sent.".into(), "Nothing has run.")
        }
        (CallState::Cancelled, _) => {
            ("This call was cancelled after it was sent.".into(), "It may have run.")
        }
        (CallState::Unknown, _) => (
            "The outcome of this call is unknown.".into(),
            "It may or may not have run, and will not be sent again. Check before you repeat it.",
        ),
        (CallState::Delegated, _) => {
            ("This same call was allowed already, and left to the harness to run.".into(), "")
        }
        (CallState::Started, _) => ("This call may have run.".into(), ""),
        (CallState::Failed, _) => ("This call failed.".into(), ""),
        _ if call.is_builtin() => ("This same call has run already.".into(), ""),
        _ if note.is_none() => ("This call ran, but its result is no longer kept.".into(), ""),
        _ => ("This call ran, but its result is withheld.".into(), ""),
    };
    // A guard's note begins by saying the same, for those who get it alone.
    let is_said = call.state == CallState::Completed;
    let rest = note.filter(|_| is_said).and_then(|it| it.strip_prefix(Side::Results.withheld()));
    let note = rest.map(str::trim_start).or(note);
    // A person's words need not be a sentence, and must not read as the gateway's.
    let is_a_persons = call.state == CallState::Rejected || call.settled.is_some();
    let quoted = note.filter(|_| is_a_persons).map(|note| format!("They wrote: \"{note}\"."));
    let sentences = [&what, quoted.as_deref().or(note).unwrap_or_default(), advice];
    sentences.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(" ")
}

/// What the person at the harness is asked.
pub(super) fn question(story: &Story) -> String {
    let Story { call, arguments, .. } = story;
    let arguments = arguments.as_ref().map_or("", Json::text);
    let visible = arguments.chars().map(|it| {
        if it.is_ascii() || it.is_alphanumeric() {
            it.to_string()
        } else {
            it.escape_unicode().to_string()
        }
    });
    format!(
        "Lockgate asks ({}): run {}/{} with {}?",
        call.rules.join(", "),
        call.server,
        call.tool,
        visible.collect::<String>()
    )
}

/// The same beside a harness's own tool, which the harness shows. With nobody to ask, the model is
/// told this.
pub(crate) fn prompt(Prompt { rules, reasons }: &Prompt) -> String {
    let asks = format!("Lockgate's policy needs the user's approval (rule: {}).", rules.join(", "));
    [&[asks], &reasons[..]].concat().join(" ")
}

/// Adds the gateway's word on a `topic` to a reply, where the client will show it to its model.
pub(super) fn remark(reply: &mut Reply, call: &Call, topic: &str, text: &str, shows: Shows) {
    let result = match reply {
        Ok(result) => result,
        Err(error) => return error.message = format!("{} ({text})", error.message),
    };
    match (result.get("structuredContent").cloned(), shows) {
        (None, _) if !result.has("content") => {}
        (None, _) | (_, Shows::Text) => toward_client::append_text(result, text),
        (Some(_), Shows::Resources) => {
            let uri = format!("lockgate://calls/{}/{topic}", call.id);
            let block = json!({ "type": "resource", "resource": { "uri": uri, "text": text } });
            toward_client::append_block(result, block.into());
        }
        (Some(structured), Shows::Nothing) => {
            result.remove("structuredContent");
            toward_client::append_text(result, structured.text());
            toward_client::append_text(result, text);
        }
    }
}

/// For the first tool call in a session that replaces one with state.
pub(super) fn state_lost(server: &str, loss: Loss) -> String {
    format!(
        "Lockgate: this call ran in a new session of the server `{server}`. Your last one is gone, \
         with any state that earlier calls left in it, because {loss}."
    )
}

/// Says that an approver has edited a call, unless that call came to nothing. Otherwise the model
/// would try the original again.
pub(super) fn edit(story: &Story, shown: impl Fn(&Json) -> Json) -> Option<String> {
    use CallState::{Denied, Expired, Rejected, Withdrawn};
    let sent = !matches!(story.call.state, Denied | Expired | Rejected | Withdrawn);
    let arguments = shown(story.arguments.as_ref().filter(|_| story.is_edited() && sent)?);
    Some(format!(
        "An approver edited the arguments of this call, on purpose. It was approved as: {arguments}"
    ))
}

fn how_to_wait(route: &Route, call: &Call) -> String {
    let repeat = if call.open {
        ", or repeat this same call: it will not run twice."
    } else {
        ". Do not repeat the call: it could run again."
    };
    format!("To get its result, {}{repeat}", waiting(route, &call.id))
}

/// A model can call only what it was listed, and a set with `search` does not list the tool that waits.
fn waiting(route: &Route, call: &CallId) -> String {
    let arguments = format!(r#"{{"id": "{call}"}}"#);
    if route.searches() {
        return format!(r#"call {CALL} with {{"name": "{WAIT}", "arguments": {arguments}}}"#);
    }
    format!("call {WAIT} with {arguments}")
}

fn approvers(hold: &Hold) -> String {
    let missing = hold.missing().map(|(ask, count)| {
        let who: Vec<_> = ask.present_approvers().map(ToString::to_string).collect();
        let many = if count > 1 { format!("{count} of ") } else { String::new() };
        format!("{many}{} (rule: {})", who.join(" or "), ask.rule)
    });
    missing.collect::<Vec<_>>().join(" and ")
}

fn no_result(kind: Kind, call: &Call, text: &str) -> Reply {
    let about = json!({ "id": call.id, "state": call.state, "rules": call.rules });
    if kind == Kind::Tool {
        return Ok(
            toward_client::error_result(text).with("_meta", Object::new().with(META_KEY, about))
        );
    }
    // Under its key too, so that one path finds it in a result and in an error.
    let mut data = about.clone();
    data[META_KEY] = about;
    Err(RpcError::new(NO_RESULT, text).with_data(data))
}
