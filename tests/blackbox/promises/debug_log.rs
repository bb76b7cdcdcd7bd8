//! `LOCKGATE_LOG=debug` tells a call's story, with its id and none of its content.

use lockgate_tests::{ALLOW_ALL, Gate, Mock, Raw, Tool, json};

use super::{WORD, assert_omits, assert_says, ended};

const RESULT: &str = "quince";

async fn start(policy: &str) -> Gate {
    let pay = Mock::modern().offering([Tool::new("order").saying(|_| RESULT.into())]);
    let setup = Gate::setup().policy(policy).env("LOCKGATE_LOG", "debug");
    setup.server("pay", pay).start().await
}

/// Ends the gateway, whose log must have a line of the call for each step, in this order. A step is
/// given as the words that could tell of it.
async fn assert_story(gate: &mut Gate, call: &str, steps: &[&str]) {
    gate.stop().await;
    let log = gate.log();
    let story: Vec<_> = log.lines().filter(|line| line.contains(call)).collect();
    let mut rest = story.iter();
    for step in steps {
        let is_told = rest.any(|line| step.split('|').any(|word| line.contains(word)));
        assert!(is_told, "no line says {step:?} in its turn: {story:#?}");
    }
    assert_omits(&log, WORD);
    assert_omits(&log, RESULT);
}

const ARRIVAL: &str = "arriv|receiv";
const SENDING: &str = "send|sent";
const END: &str = "ended|end of|complete|fail|unknown";
const ANSWER: &str = "answer|deliver";

#[tokio::test]
async fn an_allowed_call_is_told_from_its_arrival_to_its_answer() {
    let mut gate = start(ALLOW_ALL).await;
    assert_eq!(gate.agent("ci").call("pay__order", json!({"say": WORD})).await.text(), RESULT);
    let call = ended(&gate, "order").await;
    assert_story(&mut gate, &call, &[ARRIVAL, "decid|allow|start", SENDING, END, ANSWER]).await;
}

#[tokio::test]
async fn a_held_call_is_told_with_its_hold_and_its_vote() {
    let mut gate = start("default = 'ask'").await;
    let agent = gate.agent("ci");
    let held = agent.call("pay__order", json!({"say": WORD})).await.held();
    gate.person("lead").approve(&held).await;
    assert_eq!(agent.wait(&held).await.text(), RESULT);
    assert_story(&mut gate, &held, &[ARRIVAL, "held|hold", "vote", SENDING, END, ANSWER]).await;
}

#[tokio::test]
async fn a_denied_call_is_told() {
    let mut gate = start("default = 'deny'").await;
    let denied = gate.agent("ci").call("pay__order", json!({"say": WORD})).await.denied();
    assert_story(&mut gate, &denied, &[ARRIVAL, "denied|deny", ANSWER]).await;
}

#[tokio::test]
async fn a_failed_call_is_told_without_the_body_of_its_failure() {
    let mut gate = start(ALLOW_ALL).await;
    gate.server("pay").intercept(|seen| {
        (seen.method == "tools/call").then(|| Raw::new(500, "text/plain", RESULT))
    });
    assert_says(&gate.agent("ci").call("pay__order", json!({"say": WORD})).await.refusal(), RESULT);
    let call = ended(&gate, "order").await;
    assert_story(&mut gate, &call, &[ARRIVAL, SENDING, END, ANSWER]).await;
}
