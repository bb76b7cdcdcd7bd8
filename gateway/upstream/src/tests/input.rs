use lockgate_wire::code;
use serde_json::{Value, json};

use super::calls::{legacy, modern};
use super::mock::{Hit, Mock};
use super::rig::Rig;

pub(super) fn elicitation(id: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": {"message": "?"}})
}

#[tokio::test]
async fn modern_rounds_echo_the_state_and_only_that() {
    let mock = modern(|hit| async {
        let result = match hit.nth {
            1 => json!({"resultType": "input_required", "requestState": "one"}),
            2 => {
                json!({"resultType": "input_required", "inputRequests": {"name": elicitation("")}})
            }
            _ => json!({}),
        };
        hit.result(result).await;
    });
    let mock = mock.await;
    let rig = Rig::http(&mock.url(), "");
    let mut call = rig.call("greet").await;
    assert_eq!(call.asked().await, ["name"]);
    rig.accept(&mut call, "name").await;
    call.result().await;
    let [second, third] = [1, 2].map(|nth| mock.all("tools/call")[nth].body["params"].clone());
    assert_eq!((&second["requestState"], third.get("requestState")), (&json!("one"), None));
    assert_eq!(third["inputResponses"], json!({"name": {"action": "accept"}}));
}

#[tokio::test]
async fn legacy_requests_that_come_together_make_one_round_and_the_rest_is_asked_again() {
    let mock = legacy(|mut hit| async {
        hit.open_stream().await;
        hit.write(&format!("data: {}\n\ndata: {}\n\n", elicitation("a"), elicitation("b"))).await;
        let last = hit.mock.nth("response", 2).await.body;
        hit.finish(json!({"last": last["id"]})).await;
    });
    let rig = Rig::http(&mock.await.url(), "");
    let mut call = rig.call("greet").await;
    assert_eq!(call.asked().await, ["a", "b"]);
    rig.accept(&mut call, "b").await;
    assert_eq!(call.asked().await, ["a"]);
    rig.accept(&mut call, "a").await;
    assert_eq!(call.result().await, json!({"last": "a"}));
}

#[tokio::test]
async fn a_call_that_fails_for_a_capability_says_which() {
    let mock = legacy(|mut hit| async {
        hit.open_stream().await;
        hit.event(json!({"id": 0, "method": "sampling/createMessage"})).await;
        let refused = hit.mock.nth("response", 1).await.body["error"].is_object();
        hit.finish(json!({"isError": refused})).await;
    });
    let reply = Rig::http(&mock.await.url(), "").call("think").await.reply().await;
    assert_eq!(reply.unwrap_err().code, code::MISSING_CAPABILITY);
}

#[tokio::test]
async fn a_request_on_the_shared_stream_reaches_a_call_only_if_it_is_the_only_one() {
    let mock = Mock::start(|mut hit: Hit| async {
        match hit.what() {
            "GET" => {
                hit.open_stream().await;
                for (calls, id) in [(1, "alone"), (2, "ambiguous")] {
                    hit.mock.nth("tools/call", calls).await;
                    hit.event(elicitation(id)).await;
                }
                hit.hang().await;
            }
            "tools/call" => {
                let refusal = hit.mock.nth("response", 1).await.body;
                hit.result(json!({"refused": refusal["id"], "code": refusal["error"]["code"]}))
                    .await;
            }
            _ => hit.legacy().await,
        }
    });
    let rig = Rig::http(&mock.await.url(), "");
    let mut first = rig.call("a").await;
    assert_eq!(first.asked().await, ["alone"]);
    let expected = json!({"refused": "ambiguous", "code": code::INVALID_REQUEST});
    assert_eq!(rig.call("b").await.result().await, expected);
    assert_eq!(first.result().await, expected);
}
