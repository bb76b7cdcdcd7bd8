//! Grants for certain values or a number of calls, and the waiting calls that a grant releases.

use futures_util::future::join_all;
use lockgate_tests::{Agent, Answer, Gate, Value, each, json};

use super::hooks::{denial, hook, shell};
use super::{asking, assert_says, refund, state, vote};

fn echoes(terms: &str) -> String {
    asking(&format!("grants = ['run', '1h']\n{terms}")).replace("pay/refund", "pay/*")
}

async fn echo(agent: &Agent, arguments: Value) -> Answer {
    agent.call("pay__echo", arguments).await
}

#[tokio::test]
async fn a_grant_for_some_values_covers_only_those_and_keeps_none_of_them() {
    let mut gate = Gate::on_sqlite(&echoes("editable = true")).await;
    let (agent, lead) = (gate.agent("ci").hold(0), gate.person("lead"));
    let mail = |to: &str, n: u64| json!({"to": to, "cents": 500, "n": n});
    let first = echo(&agent, mail("ann@corp.example", 1)).await.held();
    let like = echo(&agent, mail("ann@corp.example", 2)).await.held();
    let unlike = echo(&agent, mail("eve@corp.example", 3)).await.held();
    let strangers = echo(&gate.agent("bot").hold(0), mail("ann@corp.example", 4)).await.held();

    for (body, status) in [
        (json!({"grant": "1h", "same": ["too"]}), 422),
        (json!({"same": ["to"]}), 400),
        (json!({"grant": "1h", "calls": 0}), 400),
    ] {
        assert_eq!(vote(&lead, &first, body).await, status);
    }
    let args = ["approvals", "approve", &first, "--grant", "1h", "--same", "to", "--same", "cents"];
    let said = gate.cli("lead", &args).await.ok();
    assert_says(&said, &["with the same `cents` and `to`, for 1h", "released 1 waiting call"]);
    let grant = lead.list("/grants").await.remove(0);
    assert_eq!(grant["values"], json!({"to": "ann@corp.example", "cents": 500}));
    assert_eq!(gate.events(&like), ["call.held", "call.approved"]);
    assert_eq!(gate.recorded("call.approved", 2).await["detail"]["grants"], json!([grant["id"]]));
    assert_eq!(state(&gate, &unlike).await, "held");
    assert_eq!(state(&gate, &strangers).await, "held");

    gate.kill_and_restart().await;
    assert_says(&agent.wait(&like).await.text(), &["ann@corp.example"]);
    echo(&agent, json!({"cents": 500.0, "to": "ann@corp.example"})).await.text();
    for other in [
        json!({"to": "ann@corp.example", "cents": "500"}),
        json!({"to": "ann@corp.example"}),
        json!({"to": "ann@corp.example", "cents": 500, "bcc": "eve@corp.example"}),
    ] {
        echo(&agent, other).await.held();
    }
    for file in ["data/lockgate.db", "data/lockgate.db-wal"] {
        let bytes = std::fs::read(gate.path(file)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains("ann@corp"), "{file}");
    }

    // With an edit, the values are those that the approver wrote.
    let edited = json!({"grant": "1h", "same": ["to"], "arguments": mail("bob@corp.example", 3)});
    assert_eq!(vote(&lead, &unlike, edited).await, 200);
    echo(&agent, mail("bob@corp.example", 5)).await.text();
    echo(&agent, mail("eve@corp.example", 5)).await.held();

    gate.cli("admin", &["audit", "erase", "--call", &first]).await.ok();
    assert_eq!(each(&lead.list("/grants").await.into(), "call"), [unlike]);
    echo(&agent, mail("ann@corp.example", 6)).await.held();
}

#[tokio::test]
async fn a_grant_for_a_command_holds_in_one_folder() {
    let gate = Gate::start(&echoes("").replace("pay/*", "builtin/Bash")).await;
    let build = |cwd: &str, n: u64| {
        let mut input = shell("make clean");
        input["cwd"] = cwd.into();
        input["tool_input"]["description"] = format!("Try {n}").into();
        input
    };
    denial(&hook(&gate, &build("/a", 1)).await);
    let lead = gate.person("lead");
    let terms = json!({"grant": "1h", "same": ["command"]});
    assert_eq!(vote(&lead, &lead.next_held().await, terms).await, 200);
    assert_eq!(hook(&gate, &build("/a", 2)).await, json!({}));
    assert_says(&denial(&hook(&gate, &build("/b", 2)).await), &["held for approval"]);
}

#[tokio::test]
async fn a_grant_for_a_number_of_calls_releases_the_oldest_and_is_never_exceeded() {
    let gate = Gate::start(&echoes("")).await;
    let (agent, lead) = (gate.agent("ci").hold(0), gate.person("lead"));
    let mut held = Vec::new();
    for cents in 0..5 {
        held.push(refund(&agent, cents).await.held());
    }
    assert_eq!(vote(&lead, &held[0], json!({"grant": "1h", "calls": 2})).await, 200);
    let states = join_all(held.iter().map(|call| state(&gate, call))).await;
    assert_eq!(states, ["approved", "approved", "approved", "held", "held"]);
    let late = refund(&agent, 5).await.held();
    assert_eq!(lead.list("/grants").await[0]["calls_left"], 0);
    for call in &held[..3] {
        agent.clone().hold(5).wait(call).await.text();
    }
    assert!(lead.list("/grants").await.is_empty());

    // Two more are released, and thirty race for the three that are left.
    assert_eq!(vote(&lead, &late, json!({"grant": "1h", "calls": 5})).await, 200);
    join_all((100..130).map(|cents| refund(&agent, cents))).await;
    assert_eq!(gate.server("pay").calls("refund"), 3 + 3);
    assert_eq!(lead.list("/approvals?state=held").await.len(), 27);

    // What it has released, and what has yet to be sent, waits again as soon as it is revoked.
    let revoke = format!("/grants/{}/revoke", lead.list("/grants").await[0]["id"]);
    assert_eq!(lead.post(&revoke, json!({})).await.status, 200);
    assert_eq!(gate.events(&held[3]), ["call.held", "call.approved", "call.held"]);
    assert_eq!(state(&gate, &late).await, "approved");
}

#[tokio::test]
async fn a_quorum_gives_the_narrowest_of_its_terms_and_any_giver_revokes() {
    let gate = Gate::start(&echoes("quorum = 2")).await;
    let agent = gate.agent("ci").hold(0).in_run("one");
    let (lead, finance) = (gate.person("lead"), gate.person("finance"));
    let first = echo(&agent, json!({"a": 1, "b": 1, "c": 1})).await.held();
    let second = echo(&agent, json!({"a": 1, "b": 1, "c": 2})).await.held();
    vote(&lead, &first, json!({"grant": "run", "same": ["a"], "calls": 9})).await;
    assert_eq!(state(&gate, &second).await, "held");
    vote(&finance, &first, json!({"grant": "1h", "same": ["b"], "calls": 20})).await;
    let terms = json!({"in_run": true, "time": "1h", "same": ["a", "b"], "calls": 9});
    assert_eq!(lead.get(&format!("/approvals/{first}")).await["granting"]["terms"], terms);
    assert_eq!(state(&gate, &second).await, "approved");
    echo(&agent.clone().in_run("two"), json!({"a": 1, "b": 1})).await.held();
    let other = echo(&agent, json!({"a": 2, "b": 1})).await.held();

    let id = lead.list("/grants").await[0]["id"].to_string();
    assert_says(&gate.cli("lead", &["grants", "list"]).await.ok(), &["one", "finance@example.com"]);
    gate.cli("lead", &["grants", "revoke", &id]).await.ok();

    finance.approve(&other).await;
    let said = gate.cli("lead", &["approvals", "approve", &other, "--grant", "1h"]).await.ok();
    assert_says(&said, &["No grant is given: key:finance approved without one"]);
}

#[tokio::test]
async fn a_grant_takes_the_place_of_its_twin() {
    let gate = Gate::start(&echoes("editable = true")).await;
    let (agent, lead) = (gate.agent("ci").hold(0), gate.person("lead"));
    let (first, second) = (refund(&agent, 1).await.held(), refund(&agent, 2).await.held());
    // An edited call is never released, so it can be given a grant of its own.
    vote(&lead, &second, json!({"arguments": {"cents": 3}})).await;
    lead.post(&format!("/approvals/{second}/take-back"), json!({})).await;
    vote(&lead, &first, json!({"grant": "1h"})).await;
    assert_eq!(vote(&lead, &second, json!({"grant": "1h", "version": 2})).await, 200);
    let grants = lead.list("/grants").await;
    assert_eq!(grants.len(), 1);
    assert_eq!(gate.recorded("grant.revoked", 1).await["detail"]["replaced_by"], grants[0]["id"]);
}
