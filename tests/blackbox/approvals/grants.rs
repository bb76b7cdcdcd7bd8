//! Approvals that reach beyond one call.

use lockgate_tests::{Agent, Gate, eventually, json};

use super::{asking, refund, vote};

/// Has a refund held, and approves it with a grant.
async fn grant(gate: &Gate, agent: &Agent, grant: &str) {
    let held = refund(agent, 1).await.held();
    assert_eq!(vote(&gate.person("lead"), &held, json!({ "grant": grant })).await, 200);
    assert_eq!(agent.wait(&held).await.text(), "refunded 1");
}

#[tokio::test]
async fn a_grant_for_the_run_covers_that_tool_in_that_run_alone() {
    let mut gate = Gate::start(&asking("grants = ['run']").replace("pay/refund", "pay/*")).await;
    let agent = gate.agent("ci").in_run("one");
    grant(&gate, &agent, "run").await;
    gate.kill_and_restart().await;
    assert_eq!(refund(&agent, 2).await.text(), "refunded 2");
    agent.call("pay__echo", json!({})).await.held();
    refund(&gate.agent("ci").in_run("two"), 2).await.held();
    refund(&gate.agent("bot").in_run("one"), 2).await.held();
}

#[tokio::test]
async fn the_default_run_is_no_one_conversation_and_so_gets_no_grant() {
    let mut gate = Gate::start(&asking("grants = ['run', '1h']")).await;
    let (agent, lead) = (gate.agent("ci"), gate.person("lead"));
    let held = refund(&agent, 1).await.held();
    assert_eq!(lead.list("/approvals").await[0]["grants"], json!(["1h"]));
    assert_eq!(vote(&lead, &held, json!({"grant": "run"})).await, 403);

    // Nor does one count that an earlier release has given.
    grant(&gate, &gate.agent("bot").in_run("one"), "run").await;
    gate.stop().await;
    gate.sql("UPDATE runs SET name = 'default' WHERE name = 'one'");
    gate.restart().await;
    refund(&gate.agent("bot"), 2).await.held();
}

#[tokio::test]
async fn a_grant_for_a_time_is_listed_logged_and_revocable() {
    let gate = Gate::start(&asking("grants = ['1h']")).await;
    grant(&gate, &gate.agent("ci").in_run("one"), "1h").await;
    assert_eq!(refund(&gate.agent("ci").in_run("two"), 2).await.text(), "refunded 2");
    let id = gate.person("admin").list("/grants").await[0]["id"].clone();
    assert_eq!(gate.recorded("call.started", 2).await["detail"]["grants"], json!([id]));

    let revoke = format!("/grants/{id}/revoke");
    assert_eq!(gate.person("finance").post(&revoke, json!({})).await.status, 403);
    assert_eq!(gate.person("lead").post(&revoke, json!({})).await.status, 200);
    refund(&gate.agent("ci"), 3).await.held();
    let events = lockgate_tests::each(&gate.records("grant.").into(), "event");
    assert_eq!(events, ["grant.given", "grant.revoked"]);
}

#[tokio::test]
async fn a_grant_ends_with_its_time() {
    let gate = Gate::start(&asking("grants = ['1s']")).await;
    grant(&gate, &gate.agent("ci"), "1s").await;
    let none = async || gate.person("admin").list("/grants").await.is_empty().then_some(());
    eventually("the grant's end", none).await;
    refund(&gate.agent("ci"), 2).await.held();
}

#[tokio::test]
async fn a_rule_must_permit_the_grant_and_other_rules_still_apply() {
    let others = "[[rule]]\nname = 'big'\nwhen = 'args.cents > 100'\neffect = 'ask'
                  [[rule]]\nname = 'huge'\nwhen = 'args.cents > 5000'\neffect = 'deny'";
    let gate = Gate::start(&asking(&format!("grants = ['run']\n{others}"))).await;
    let agent = gate.agent("ci").in_run("one");
    for (cents, grant) in [(2, "1h"), (200, "run")] {
        let held = refund(&agent, cents).await.held();
        assert_eq!(vote(&gate.person("lead"), &held, json!({ "grant": grant })).await, 403);
    }
    grant(&gate, &agent, "run").await;
    refund(&agent, 300).await.held();
    refund(&agent, 9000).await.denied();
}

#[tokio::test]
async fn one_voter_of_a_quorum_cannot_give_a_grant_alone() {
    let gate = Gate::start(&asking("grants = ['run']\nquorum = 2")).await;
    let agent = gate.agent("ci").in_run("one");
    let held = refund(&agent, 1).await.held();
    gate.person("finance").approve(&held).await;
    assert_eq!(vote(&gate.person("lead"), &held, json!({"grant": "run"})).await, 200);
    refund(&agent, 2).await.held();
}
