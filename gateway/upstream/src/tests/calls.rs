use lockgate_wire::code;
use lockgate_wire::headers::MirroredArguments;
use serde_json::json;

use super::mock::{Hit, Mock};
use super::rig::{Rig, context};
use crate::{Context, Event};

/// A modern server that leaves its calls to `script`.
pub(super) async fn modern<F: Future<Output = ()> + Send + 'static>(script: fn(Hit) -> F) -> Mock {
    Mock::start(move |hit: Hit| async move {
        if is_scripted(&hit) { script(hit).await } else { hit.modern().await }
    })
    .await
}

/// A legacy server that leaves its calls to `script`.
pub(super) async fn legacy<F: Future<Output = ()> + Send + 'static>(script: fn(Hit) -> F) -> Mock {
    Mock::start(move |hit: Hit| async move {
        if is_scripted(&hit) { script(hit).await } else { hit.legacy().await }
    })
    .await
}

fn is_scripted(hit: &Hit) -> bool {
    matches!(hit.what(), "tools/call" | "tasks/get" | "tasks/result")
        || !hit.seen.header("last-event-id").is_empty()
}

#[tokio::test]
async fn a_modern_call_carries_the_permit_the_client_and_its_headers() {
    let mock = Mock::start(Hit::modern).await;
    let schema = json!({"properties": {"n": {"type": "integer", "x-mcp-header": "N"}}});
    let mirrored = MirroredArguments::of_schema(&schema).unwrap().into();
    let with = Context { mirrored, tasks: false, ..context() };
    let arguments = json!({"n": 9007199254740995_u64});
    Rig::http(&mock.url(), "").call_with("find", arguments.clone(), with).await.result().await;
    let call = mock.nth("tools/call", 1).await;
    assert_eq!([call.header("mcp-name"), call.header("mcp-param-n")], ["find", "9007199254740995"]);
    assert_eq!(call.body["params"]["arguments"], arguments);
    let declared = &call.body["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    assert_eq!(*declared, json!({"elicitation": {"form": {}, "url": {}}}));
}

#[tokio::test]
async fn a_call_cannot_be_sent_without_a_permit() {
    let mock = Mock::start(Hit::modern).await;
    let link = Rig::http(&mock.url(), "").connect("a").await.unwrap();
    for method in ["tools/call", "Tools/Call", "prompts/get", "resources/read"] {
        assert!(link.request(method, Default::default(), &context().client).await.is_err());
        assert_eq!(mock.count(method), 0);
    }
}

#[tokio::test]
async fn calls_that_are_refused_for_a_lost_session_share_one_handshake() {
    let mock = legacy(|hit| async {
        let lost = json!({"code": -32001, "message": "Session not found"});
        match hit.seen.header("mcp-session-id") {
            "s1" if hit.nth == 1 => hit.respond(404, "", "").await,
            "s1" => hit.error(404, lost).await,
            _ => hit.result(json!({})).await,
        }
    });
    let mock = mock.await;
    let rig = Rig::http(&mock.url(), "");
    let (mut first, mut second) = (rig.call("a").await, rig.call("b").await);
    tokio::join!(first.result(), second.result());
    assert_eq!((mock.count("initialize"), mock.count("tools/call")), (2, 4));
}

#[tokio::test]
async fn a_call_that_may_have_run_is_never_sent_again() {
    let mock = legacy(|mut hit| async {
        match hit.seen.body["params"]["name"].as_str() {
            Some("hangs up") => {}
            Some("fails") => hit.respond(502, "", "").await,
            Some("cannot be resumed") => {
                hit.open_stream().await;
                hit.write("id: 1\nretry: 1\ndata:\n\n").await;
            }
            _ => hit.respond(404, "", "").await,
        }
    });
    let mock = mock.await;
    let rig = Rig::http(&mock.url(), "");
    for tool in ["hangs up", "fails", "cannot be resumed"] {
        assert!(rig.call(tool).await.failure().await.may_have_run(), "{tool}");
    }
    assert_eq!((mock.count("initialize"), mock.count("tools/call")), (1, 3));
}

#[tokio::test]
async fn a_calls_own_error_under_status_400_is_its_reply() {
    let mock = modern(|hit| hit.error(400, json!({"code": -32021, "message": "session"}))).await;
    let reply = Rig::http(&mock.url(), "").call("find").await.reply().await;
    assert_eq!(reply.unwrap_err().code, code::MISSING_CAPABILITY);
    assert_eq!(mock.count("tools/call"), 1);
}

#[tokio::test]
async fn a_broken_legacy_stream_is_resumed_from_its_last_event() {
    let mock = legacy(|mut hit| async {
        hit.open_stream().await;
        if hit.what() == "tools/call" {
            return hit.write("id: e1\nretry: 1\ndata:\n\n").await;
        }
        let id = hit.mock.nth("tools/call", 1).await.body["id"].clone();
        hit.event(json!({"id": id, "result": {"from": hit.seen.header("last-event-id")}})).await;
        hit.hang().await;
    });
    let rig = Rig::http(&mock.await.url(), "");
    assert_eq!(rig.call("find").await.result().await, json!({"from": "e1"}));
}

async fn progress_then_silence(mut hit: Hit) {
    hit.open_stream().await;
    let params = json!({"progressToken": hit.seen.body["params"]["_meta"]["progressToken"]});
    hit.event(json!({"method": "notifications/progress", "params": params})).await;
    hit.hang().await;
}

#[tokio::test]
async fn each_era_is_told_of_a_cancellation_in_its_own_way() {
    for (mock, sign) in [
        (modern(progress_then_silence).await, "closed"),
        (legacy(progress_then_silence).await, "notifications/cancelled"),
    ] {
        let rig = Rig::http(&mock.url(), "");
        let mut call = rig.call("find").await;
        assert!(matches!(call.event().await, Event::Notification(_)));
        call.cancel().await;
        let told = mock.nth(sign, 1).await.body;
        let id = told["params"].get("requestId").unwrap_or(&told["id"]);
        assert_eq!(*id, mock.nth("tools/call", 1).await.body["id"]);
    }
}

#[tokio::test]
async fn a_silent_call_fails_with_the_name_of_its_limit() {
    let mock = modern(Hit::hang).await;
    let rig = Rig::http(&mock.url(), "idle_timeout = '50ms'");
    let error = rig.call("find").await.failure().await;
    assert!(error.to_string().contains("`idle_timeout`"), "{error}");
}

#[tokio::test]
async fn an_oversize_reply_names_the_limit() {
    let mock = modern(|hit| hit.result(json!({"text": "x".repeat(1 << 18)}))).await;
    let error = Rig::http(&mock.url(), "").call("find").await.failure().await;
    assert_eq!(
        error.to_string(),
        "the server's answer is over the limit of 262144 bytes (limits.message_size)"
    );
}
