//! Like calls, and one vote on many, through the API and at the command line.

use lockgate_tests::{Gate, Value, json};

use super::{asking, assert_says, refund};

#[tokio::test]
async fn each_call_of_a_decision_gets_the_status_that_it_would_have_had_alone() {
    let gate = Gate::start(&asking("editable = true\nquorum = 2")).await;
    let (ci, lead) = (gate.agent("ci"), gate.person("lead"));
    let mut ids = Vec::new();
    for cents in 1..=4 {
        ids.push(refund(&ci, cents).await.held());
    }
    let others = refund(&gate.agent("bot"), 1).await.held();
    let edit = json!({"arguments": {"cents": 9}});
    gate.person("finance").post(&format!("/approvals/{}/approve", ids[1]), edit).await;
    lead.reject(&ids[2], "No").await;
    let group = async |id: &str| lead.get(&format!("/approvals/{id}")).await["group"].take();
    assert_eq!(group(&ids[0]).await, group(&ids[3]).await);
    assert_ne!(group(&ids[0]).await, group(&others).await);
    assert_eq!(group(&ids[1]).await, Value::Null);

    let named = [&*ids[0], &*ids[1], &*ids[2], "none", &*ids[3], &*ids[0]];
    let calls = named.map(|id| json!({"id": id, "version": 1}));
    let vote = json!({"verdict": "approve", "reason": "Checked", "calls": calls});
    let answer = async |person| gate.person(person).post("/approvals/decide", vote.clone()).await;
    let items = |statuses: [u16; 6]| {
        let items = named.iter().zip(statuses).map(|(id, it)| json!({"id": id, "status": it}));
        json!({"items": items.collect::<Vec<_>>()})
    };
    assert_eq!(answer("auditor").await.json().await, items([403, 403, 403, 404, 403, 403]));
    assert_eq!(answer("lead").await.json().await, items([200, 409, 409, 404, 200, 409]));
    assert_eq!(gate.events(&ids[3]), ["call.held", "call.voted"]);

    let too_many = json!({"verdict": "reject", "calls": vec![json!({"id": ids[3]}); 1001]});
    assert_eq!(lead.post("/approvals/decide", too_many).await.status, 400);
    assert_eq!(gate.events(&ids[3]), ["call.held", "call.voted"]);
}

#[tokio::test]
async fn a_terminal_shows_what_differs_and_decides_only_the_calls_that_it_showed() {
    let gate = Gate::start(&asking("editable = true\nquorum = 2")).await;
    let (ci, run) = (gate.agent("ci"), async |args: &[&str]| gate.cli("lead", args).await);
    let (first, edited) = (refund(&ci, 701).await.held(), refund(&ci, 702).await.held());
    let command = format!("lockgate approvals decide approve {first} {edited}\n");
    assert_says(&run(&["approvals", "groups"]).await.ok(), &["1  701\n", "2  702\n", &command]);

    let edit = ["approvals", "approve", &edited, "--arguments", r#"{"cents":5}"#];
    gate.cli("finance", &edit).await.ok();
    let reject = ["approvals", "decide", "reject", &first, &edited, "--reason", "Twice"];
    assert_says(&run(&reject).await.failure(), &["1 of 2 votes not counted"]);
    assert_says(&run(&["approvals", "show", &first]).await.ok(), &["by key:lead: Twice"]);
    let shown = run(&["approvals", "show", &edited]).await.ok();
    assert_says(&shown, &["held", "edited by key:finance", "- cents: 702", "+ cents: 5"]);
}
