//! Taking back an approval, handing a call over, and deputies.

use futures_util::future::join;
use lockgate_tests::{Gate, Mock, Person, Value, each, json};

use super::{asking, assert_says, refund, state, vote};

/// `ann` is the person behind the agent `anns`, and `laptop` is a second key of `lead`'s.
async fn team(terms: &str) -> Gate {
    let person = |user: &str, role: &str| {
        format!("kind = 'person'\nroles = ['{role}']\nuser = '{user}@example.com'")
    };
    let others = "[[rule]]\nname = 'echoes'\ntools = ['pay/echo']\neffect = 'ask'
                  approvers = ['role:finance-lead']";
    Gate::setup()
        .policy(&asking(&format!("{terms}\n{others}")))
        .server("pay", Mock::modern())
        .key("anns", "user = 'ann@example.com'")
        .key("ann", &person("ann", "approver"))
        .key("laptop", &person("lead", "approver"))
        .start()
        .await
}

async fn take_back(person: &Person, call: &str) -> u16 {
    person.post(&format!("/approvals/{call}/take-back"), json!({})).await.status
}

async fn hand_over(person: &Person, call: &str, to: &str) -> u16 {
    person.post(&format!("/approvals/{call}/hand-over"), json!({ "to": to })).await.status
}

async fn seen(person: &Person, call: &str) -> Value {
    person.get(&format!("/approvals/{call}")).await
}

#[tokio::test]
async fn an_approval_is_taken_back_with_its_grant_until_the_call_is_sent() {
    let gate = team("grants = ['1h']").await;
    let (agent, lead) = (gate.agent("ci").hold(0), gate.person("lead"));
    let (call, sibling) = (refund(&agent, 1).await.held(), refund(&agent, 2).await.held());
    let expires = seen(&lead, &call).await["expires"].take();
    assert_eq!(take_back(&lead, &call).await, 409);
    vote(&lead, &call, json!({"grant": "1h"})).await;
    assert_eq!(take_back(&gate.person("finance"), &call).await, 409);

    let said = gate.cli("laptop", &["approvals", "take-back", &call]).await.ok();
    assert_says(&said, &["taken back", "needs 1 vote"]);
    assert_eq!(gate.events(&call), ["call.held", "call.voted", "call.approved", "call.held"]);
    let record = gate.recorded("vote.withdrawn", 1).await;
    assert_eq!([&record["actor"], &record["detail"]["voter"]], ["key:laptop", "key:lead"]);
    assert_eq!(seen(&lead, &call).await["expires"], expires);
    assert_eq!(state(&gate, &sibling).await, "held");
    agent.wait(&call).await.held();
    refund(&agent, 3).await.held();

    lead.approve(&call).await;
    assert_eq!(agent.clone().hold(5).wait(&call).await.text(), "refunded 1");
    let refused = gate.cli("lead", &["approvals", "take-back", &call]).await.failure();
    assert_says(&refused, &["already completed"]);

    // Whoever is told that it was taken back can rely on that.
    for cents in 10..30 {
        let call = refund(&agent, cents).await.held();
        lead.approve(&call).await;
        let (status, _) = join(take_back(&lead, &call), agent.wait(&call)).await;
        let has_started = gate.events(&call).iter().any(|event| event == "call.started");
        assert_eq!(status, if has_started { 409 } else { 200 });
    }
}

#[tokio::test]
async fn a_call_is_handed_only_to_another_approver_and_brings_them_no_second_vote() {
    let gate = team("quorum = 2\napprovers = ['role:approver', 'caller']").await;
    let (lead, finance) = (gate.person("lead"), gate.person("finance"));
    let call = refund(&gate.agent("anns").hold(0), 1).await.held();
    let takers = lead.list(&format!("/approvals/{call}/colleagues")).await;
    assert_eq!(each(&takers.into(), "user"), ["finance@example.com"]);
    for to in ["ann", "ann@example.com", "anns", "laptop", "admin", "nobody"] {
        assert_eq!(hand_over(&lead, &call, to).await, 403, "{to}");
    }
    assert_eq!(hand_over(&gate.person("admin"), &call, "finance").await, 403);

    let to = "Finance@example.com";
    let args = ["approvals", "hand-over", &call, "--to", to, "--reason", "Your customer"];
    gate.cli("lead", &args).await.ok();
    assert_eq!(hand_over(&lead, &call, "finance").await, 200);
    assert_eq!(gate.events(&call), ["call.held", "call.handed_over"]);
    let record = gate.recorded("call.handed_over", 1).await;
    assert_eq!([&record["actor"], &record["detail"]["to"]], ["key:lead", "key:finance"]);
    let shown = gate.cli("finance", &["approvals", "show", &call]).await.ok();
    assert_says(&shown, &["you, by lead@example.com (Your customer)"]);

    assert_eq!(finance.approve(&call).await["handed"], json!([]));
    assert_eq!(vote(&finance, &call, json!({})).await, 409);
    assert_eq!(hand_over(&lead, &call, "finance").await, 403);
    assert_eq!(lead.approve(&call).await["state"], "approved");
    assert_eq!(hand_over(&lead, &call, "finance").await, 409);
}

#[tokio::test]
async fn a_deputy_is_shown_the_calls_that_their_own_rules_let_them_decide() {
    let mut gate = team("quorum = 2").await;
    let (lead, ann) = (gate.person("lead"), gate.person("ann"));
    let away = async |deputy, until| {
        gate.cli("lead", &["approvals", "away", "--deputy", deputy, "--until", until]).await
    };
    for deputy in ["admin", "laptop", "ci"] {
        assert_says(&away(deputy, "7d").await.failure(), &["choose ann@example.com or finance@"]);
    }
    assert_says(&away("ann", "2001-01-01").await.failure(), &["must lie ahead"]);
    assert_says(&away("ann", "7d").await.ok(), &["ann@example.com stands in for you"]);
    gate.kill_and_restart().await;

    let shared = refund(&gate.agent("ci").hold(0), 1).await.held();
    let own = refund(&gate.agent("anns").hold(0), 1).await.held();
    let leads = gate.agent("ci").hold(0).call("pay__echo", json!({})).await.held();
    let inbox = ann.list("/approvals?state=held").await;
    assert_eq!(inbox.len(), 1);
    assert_eq!(inbox[0]["stands_in_for"][0]["user"], "lead@example.com");
    for call in [&own, &leads] {
        assert_eq!(vote(&ann, call, json!({})).await, 403);
    }
    assert_eq!(ann.approve(&shared).await["state"], "held");
    assert_eq!(vote(&ann, &shared, json!({})).await, 409);

    assert_says(&gate.cli("laptop", &["approvals", "back"]).await.ok(), &["You are not away"]);
    assert_eq!(ann.get("/deputy").await["stands_in_for"], json!([]));
    assert_eq!(lead.post("/deputy/dismiss", json!({})).await.status, 200);
    let events = each(&gate.records("deputy.").into(), "event");
    assert_eq!(events, ["deputy.named", "deputy.dismissed"]);
}
