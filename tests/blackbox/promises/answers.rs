//! All that a client sends about a call is treated as its arguments: its answers and its `_meta`.

use std::sync::mpsc;

use lockgate_tests::{
    ALLOW_ALL, Agent, Gate, Mock, Pending, Raw, Revision, Tool, Transport, Value,
};
use lockgate_tests::{eventually, json};

use super::{Export, STOPPED, WORD, assert_masked, assert_omits, assert_says};
use super::{finding, heard_by_server, in_each, labels_of, operate, token};

const ELICIT: &str = "elicitation/create";
const SAMPLE: &str = "sampling/createMessage";
const ROOTS: &str = "roots/list";
const MASKING: &str = "in = ['arguments']\nmask = true";

/// How a client gives its answer.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    /// In `inputResponses`, as it repeats its request.
    Round,
    /// As the response to a request of the server's.
    Response,
    /// By `tasks/update`.
    Update,
}

const WAYS: [Way; 3] = [Way::Round, Way::Response, Way::Update];

/// A call whose server waits for the client's answer.
struct Asked {
    agent: Agent,
    method: &'static str,
    place: Place,
}

enum Place {
    Round { key: String, state: Value },
    Response { request: Value, call: Pending },
    Update { key: String, task: String },
}

/// A server whose tool `ask` puts that question, and echoes the answer.
fn asking(era: Revision, method: &str) -> Mock {
    let params = match method {
        ELICIT => json!({"message": "Who?", "requestedSchema": {}}),
        SAMPLE => json!({"messages": [], "maxTokens": 9}),
        _ => json!({}),
    };
    Mock::new(era, Transport::Http).offering([Tool::new("ask").asking(method, params)])
}

/// A gateway before a server that asks "Who?", and that does so as a task if `way` needs one.
async fn start(policy: &str, way: Way) -> Gate {
    Gate::setup().policy(policy).server("pay", eliciting(way)).start().await
}

fn eliciting(way: Way) -> Mock {
    let tool = Tool::new("ask").eliciting();
    Mock::modern().offering([if way == Way::Update { tool.as_task() } else { tool }])
}

fn able(gate: &Gate) -> Agent {
    gate.agent("ci")
        .in_run("job")
        .declaring(json!({"elicitation": {}, "sampling": {}, "roots": {}}))
}

fn only_key(asked: &Value) -> String {
    asked["inputRequests"].as_object().unwrap().keys().next().unwrap().clone()
}

/// Polls a task until it has none of these statuses, or the poll is refused.
async fn poll_past(agent: &Agent, task: &str, statuses: &[&str]) -> Value {
    let news = async || {
        let poll = agent.request("tasks/get", json!({ "taskId": task })).await.message;
        statuses.iter().all(|status| poll["result"]["status"] != *status).then_some(poll)
    };
    eventually("news of the task", news).await
}

impl Asked {
    async fn by(gate: &Gate, way: Way, method: &'static str) -> Self {
        let mut agent = able(gate);
        let place = match way {
            Way::Round => {
                let asked = agent.call("pay__ask", json!({})).await.result();
                Place::Round { key: only_key(&asked), state: asked["requestState"].clone() }
            }
            Way::Response => {
                agent = agent.speaking(Revision::LEGACY);
                let mut call = agent.begin_call("pay__ask", json!({})).await;
                Place::Response { request: call.next_of(method).await, call }
            }
            Way::Update => {
                agent = agent.with_tasks();
                let task = agent.call("pay__ask", json!({})).await.task();
                let poll = poll_past(&agent, &task, &["working"]).await;
                Place::Update { key: only_key(&poll["result"]), task }
            }
        };
        Self { agent, method, place }
    }

    /// Answers with `text`, and gives all that the model is then told.
    async fn answer(self, text: &str) -> String {
        let Self { agent, method, place } = self;
        let answer = match method {
            ELICIT => json!({"action": "accept", "content": {"name": text}}),
            SAMPLE => {
                json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": text}})
            }
            _ => json!({"roots": [{"uri": "file:///a", "name": text}]}),
        };
        match place {
            Place::Round { key, state } => {
                let round = json!({
                    "name": "pay__ask", "arguments": {},
                    "inputResponses": {key: answer}, "requestState": state,
                });
                agent.request("tools/call", round).await.raw
            }
            Place::Response { request, call } => {
                agent.respond(&request, answer).await;
                call.answer().await.raw
            }
            Place::Update { key, task } => {
                let update = json!({"taskId": task, "inputResponses": {key: answer}});
                let updated = agent.request("tasks/update", update).await;
                if updated.message.get("error").is_some() {
                    return updated.raw;
                }
                poll_past(&agent, &task, &["working", "input_required"]).await.to_string()
            }
        }
    }
}

#[tokio::test]
async fn each_kind_of_answer_is_masked_in_every_pairing_of_eras() {
    let mut cases = Vec::new();
    for era in Revision::ERAS {
        for way in [Way::Round, Way::Response] {
            cases.extend([ELICIT, SAMPLE, ROOTS].map(|method| (era, way, method)));
        }
    }
    in_each(cases, async |(era, way, method)| {
        let setup = Gate::setup().policy(&finding(MASKING));
        let gate = setup.server("pay", asking(era, method)).start().await;
        Asked::by(&gate, way, method).await.answer(&token()).await;
        assert_masked(&heard_by_server(&gate));
    })
    .await;
}

#[tokio::test]
async fn an_answer_is_masked_for_server_and_log_and_earns_the_rules_labels() {
    in_each(WAYS, async |way| {
        let gate = start(&finding(&format!("{MASKING}\nlabel = ['sent a secret']")), way).await;
        Asked::by(&gate, way, ELICIT).await.answer(&token()).await;
        assert_masked(&heard_by_server(&gate));
        assert_masked(&Export::of(&gate).await.text());
        assert_eq!(labels_of(&gate, "job").await, ["sent a secret"]);
    })
    .await;
}

#[tokio::test]
async fn an_answer_that_a_rule_denies_or_asks_about_is_not_sent_and_cancels_its_call() {
    let cases = WAYS.into_iter().flat_map(|way| [(way, "deny"), (way, "ask")]);
    in_each(cases, async |(way, effect)| {
        let gate = start(&finding(&format!("in = ['arguments']\neffect = '{effect}'")), way).await;
        let told = Asked::by(&gate, way, ELICIT).await.answer(&token()).await;
        assert_omits(&heard_by_server(&gate), &token());
        assert_says(&told, "cancelled");
        assert_eq!(gate.recorded("call.ended", 1).await["outcome"], "cancelled");
        if effect == "deny" {
            assert_omits(&Export::of(&gate).await.text(), &token());
        }
    })
    .await;
}

#[tokio::test]
async fn a_question_is_recorded_and_so_is_its_answer_with_no_rule_that_looks() {
    in_each(WAYS, async |way| {
        let gate = start(ALLOW_ALL, way).await;
        assert_says(&Asked::by(&gate, way, ELICIT).await.answer(WORD).await, WORD);

        let call = gate.recorded("call.ended", 1).await["call"].take();
        let events = gate.events(call.as_str().unwrap());
        let mut story = events.iter().map(String::as_str);
        let expected = ["call.started", "call.asked", "call.answered", "call.ended"];
        assert!(expected.iter().all(|event| story.any(|it| it == *event)), "{events:?}");
        let log = Export::of(&gate).await;
        assert_says(&log.payload("call.asked", "questions"), "Who?");
        assert_says(&log.payload("call.answered", "answers"), WORD);
    })
    .await;
}

#[tokio::test]
async fn an_answer_is_on_disk_before_its_server_sees_it() {
    in_each(WAYS, async |way| {
        let gate = Gate::setup().sqlite().server("pay", eliciting(way)).start().await;
        let store = gate.store();
        let (on_arrival, recorded) = mpsc::channel();
        gate.server("pay").intercept(move |seen| {
            if seen.raw.contains(WORD) {
                on_arrival.send(Gate::records_in(&store, "call.answered").len()).ok();
            }
            None
        });
        Asked::by(&gate, way, ELICIT).await.answer(WORD).await;
        assert_eq!(recorded.try_recv(), Ok(1));
    })
    .await;
}

#[tokio::test]
async fn an_error_that_a_client_gives_for_an_answer_is_masked() {
    let setup = Gate::setup().policy(&finding(MASKING));
    let gate = setup.server("pay", asking(Revision::LEGACY, ELICIT)).start().await;
    let agent = able(&gate).speaking(Revision::LEGACY);
    let mut call = agent.begin_call("pay__ask", json!({})).await;
    let request = call.next_of(ELICIT).await;
    let error = json!({"code": 1, "message": token()});
    let response = json!({"jsonrpc": "2.0", "id": request["id"], "error": error});
    agent.post(&response).await.send().await;
    call.answer().await;
    assert_masked(&heard_by_server(&gate));
}

/// A first round of a call, with a token in an answer that nobody has asked for.
fn unasked() -> Value {
    let answer = json!({"action": "accept", "content": {"name": token()}});
    json!({"name": "pay__echo", "inputResponses": {"question": answer}})
}

#[tokio::test]
async fn an_answer_that_nobody_asked_for_is_masked_and_recorded() {
    let gate = Gate::start(&finding(MASKING)).await;
    able(&gate).request("tools/call", unasked()).await.text();
    assert_masked(&heard_by_server(&gate));
    assert_masked(&Export::of(&gate).await.payload("call.answered", "answers"));
}

#[tokio::test]
async fn a_rule_that_denies_finds_a_secret_in_an_unasked_answer_or_in_meta() {
    let in_meta = json!({"name": "pay__echo", "_meta": {"acme/note": token()}});
    let in_key = json!({"name": "pay__echo", "inputResponses": {token(): {"action": "decline"}}});
    in_each([unasked(), in_key, in_meta], async |params| {
        let gate = Gate::start(&finding("in = ['arguments']\neffect = 'deny'")).await;
        let answer = able(&gate).request("tools/call", params).await;
        assert_omits(&heard_by_server(&gate), &token());
        assert_says(&answer.refusal(), "secrets");
        assert_omits(&Export::of(&gate).await.text(), &token());
    })
    .await;
}

#[tokio::test]
async fn a_secret_in_meta_is_masked_in_every_kind_of_call() {
    let cases = [
        ("tools/call", "name", "pay__echo"),
        ("prompts/get", "name", "pay__help"),
        ("resources/read", "uri", "mock://readme"),
    ];
    in_each(cases, async |(method, key, name)| {
        let gate = Gate::start(&finding(MASKING)).await;
        let params = json!({key: name, "_meta": {"acme/note": token()}});
        gate.agent("ci").request(method, params).await.result();
        assert_masked(&heard_by_server(&gate));
    })
    .await;
}

#[tokio::test]
async fn a_secret_in_the_meta_of_a_held_call_is_masked_for_server_and_log() {
    let gate = Gate::start(&finding(MASKING).replace("'allow'", "'ask'")).await;
    let agent = gate.agent("ci");
    let params = json!({"name": "pay__echo", "_meta": {"acme/note": token()}});
    let held = agent.request("tools/call", params).await.held();
    gate.person("lead").approve(&held).await;
    agent.wait(&held).await.text();
    assert_masked(&heard_by_server(&gate));
    assert_omits(&Export::of(&gate).await.text(), &token());
}

#[tokio::test]
async fn a_rule_that_denies_finds_a_secret_in_the_key_of_a_question() {
    let gate = Gate::start(&finding("in = ['results']\neffect = 'deny'")).await;
    gate.server("pay").intercept(|seen| {
        let question =
            json!({"method": ELICIT, "params": {"message": "Who?", "requestedSchema": {}}});
        let round = json!({"resultType": "input_required", "inputRequests": {token(): question}});
        (seen.method == "tools/call").then(|| Raw::result(seen, round))
    });
    let answer = able(&gate).call("pay__echo", json!({})).await;
    assert_omits(&answer.raw, &token());
    assert_says(&answer.refusal(), "withheld");
}

#[tokio::test]
async fn an_answer_is_not_passed_on_under_a_stop() {
    in_each(WAYS, async |way| {
        let mut gate = start(ALLOW_ALL, way).await;
        let asked = Asked::by(&gate, way, ELICIT).await;
        operate(&gate, "stop --all").await;
        let told = asked.answer(WORD).await;
        // Whatever was still on its way has arrived once the gateway has ended.
        gate.stop().await;
        assert_omits(&heard_by_server(&gate), WORD);
        assert_says(&told, STOPPED);
    })
    .await;
}

#[tokio::test]
async fn a_question_is_not_passed_on_under_a_stop() {
    in_each(Revision::ERAS, async |era| {
        let pay = Mock::modern().offering([Tool::new("ask").blocking().eliciting()]);
        let gate = Gate::setup().server("pay", pay).start().await;
        let mut call = able(&gate).speaking(era).begin_call("pay__ask", json!({})).await;
        gate.server("pay").called("ask", 1).await;
        operate(&gate, "stop --all").await;
        gate.server("pay").release("ask");

        let told = call.next().await.to_string();
        assert_omits(&told, "Who?");
        assert_says(&told, STOPPED);
    })
    .await;
}

#[tokio::test]
async fn a_poll_shows_no_question_under_a_stop() {
    let gate = start(ALLOW_ALL, Way::Update).await;
    let agent = able(&gate).with_tasks();
    let task = agent.call("pay__ask", json!({})).await.task();
    assert_says(&poll_past(&agent, &task, &["working"]).await.to_string(), "Who?");
    operate(&gate, "stop --all").await;
    assert_omits(&agent.request("tasks/get", json!({ "taskId": task })).await.raw, "Who?");
}

#[tokio::test]
async fn a_question_that_is_polled_from_another_run_brings_its_labels_along() {
    let policy =
        "default = 'allow'\nrule = [{ name = 'web', tools = ['pay/ask'], label = ['web'] }]";
    let tools = [Tool::new("echo"), Tool::new("ask").eliciting().as_task()];
    let setup = Gate::setup().policy(policy);
    let gate = setup.server("pay", Mock::modern().offering(tools)).start().await;
    let task = able(&gate).with_tasks().call("pay__ask", json!({})).await.task();
    let other = able(&gate).in_run("other").with_tasks();
    other.call("pay__echo", json!({})).await.text();

    assert_says(&poll_past(&other, &task, &["working"]).await.to_string(), "Who?");
    assert_eq!(labels_of(&gate, "other").await, ["web"]);
}
