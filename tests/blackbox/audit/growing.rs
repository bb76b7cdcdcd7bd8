//! Nothing grows without a bound: not the store, nor its journal, nor one agent's part of it.

use lockgate_tests::{Gate, Mock, each, json};

use super::{audit, traffic};

const MEMORY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["pay/refund"]
    effect = "ask"

    [[rule]]
    name = "taint"
    tools = ["pay/fail"]
    label = ["tainted"]

    [[rule]]
    name = "no leaks"
    when = "'tainted' in run.labels"
    effect = "deny"

    [[budget]]
    name = "a run's"
    tools = ["pay/echo"]
    when = "has(args.cents)"
    amount = "args.cents"
    limit = 10
    per = "run"

    [[budget]]
    name = "a moment's"
    tools = ["pay/echo"]
    amount = "1"
    limit = 100000
    window = "1ms"
"#;

#[tokio::test]
async fn archiving_leaves_of_a_run_only_its_labels_its_stop_and_its_spending() {
    let gate = Gate::start(MEMORY).await;
    let run = |name: &str| gate.agent("ci").in_run(name);
    run("labelled").call("pay__fail", json!({})).await;
    for _ in 0..2 {
        run("spent").call("pay__echo", json!({ "cents": 5 })).await.text();
    }
    run("stopped").call("pay__echo", json!({})).await.text();
    gate.cli("admin", &["runs", "stop", "stopped"]).await.ok();
    for n in 0..20 {
        let agent = run(&format!("done {n}"));
        let held = agent.call("pay__refund", json!({ "cents": n })).await.held();
        gate.person("lead").approve(&held).await;
        agent.wait(&held).await.text();
        agent.call("pay__echo", json!({})).await.text();
    }
    traffic(&gate, 130).await;
    // A charge is kept for a minute past its window.
    gate.sql("UPDATE charges SET time = time - 3600000");

    audit(&gate, "admin", "archive --before 0s --out old").await.ok();
    for rows in ["holds", "votes", "repeats", "runs WHERE name LIKE 'done%'"] {
        assert_eq!(gate.count(rows), 0, "{rows}");
    }
    assert_eq!(gate.count("calls WHERE run_name <> 'default'"), 0);
    assert_eq!(gate.count("tallies WHERE run NOT IN (SELECT run FROM calls)"), 0);
    assert_eq!(gate.count("charges"), 1);

    run("labelled").call("pay__echo", json!({})).await.denied();
    run("spent").call("pay__echo", json!({ "cents": 1 })).await.denied();
    run("stopped").call("pay__echo", json!({})).await.denied();
    run("done 1").call("pay__echo", json!({ "cents": 1 })).await.text();
    audit(&gate, "auditor", "verify").await.ok();
}

#[tokio::test]
async fn a_policy_that_counts_a_runs_calls_keeps_them_until_it_has_long_been_idle() {
    let policy = "default = 'allow'\n[[rule]]\nname = 'twice'\ntools = ['pay/refund']
        when = 'run.repeats >= 1'\neffect = 'deny'";
    let mut gate = Gate::start(policy).await;
    let refund = async |gate: &Gate| {
        gate.agent("ci").in_run("long").call("pay__refund", json!({ "cents": 1 })).await
    };
    refund(&gate).await.text();
    traffic(&gate, 130).await;
    audit(&gate, "admin", "archive --before 0s --out first").await.ok();
    refund(&gate).await.denied();

    traffic(&gate, 260).await;
    gate.sql("UPDATE runs SET last_call = 1 WHERE name = 'long'");
    gate.kill_and_restart().await;
    audit(&gate, "admin", "archive --before 0s --out second").await.ok();
    assert_eq!((gate.count("runs WHERE name = 'long'"), gate.count("repeats")), (0, 0));
}

#[tokio::test]
async fn a_call_of_unknown_fate_that_still_answers_its_repeats_is_not_archived() {
    let mut gate = Gate::start(&MEMORY.replace("pay/refund", "pay/block")).await;
    let held = gate.agent("ci").call("pay__block", json!({})).await.held();
    gate.person("lead").approve(&held).await;
    let _running = gate.agent("ci").begin_call("pay__block", json!({})).await;
    gate.server("pay").called("block", 1).await;
    gate.kill_and_restart().await;
    traffic(&gate, 130).await;
    let kept = audit(&gate, "admin", "archive --before 0s --out old --json").await.json();
    assert!(kept["obstacle"].to_string().contains(&held), "{kept}");
    gate.agent("ci").call("pay__block", json!({})).await.in_state("unknown");
}

#[tokio::test]
async fn an_agent_that_has_stored_a_days_worth_is_refused_and_no_other_is() {
    let setup = Gate::setup().server("pay", Mock::modern());
    let mut gate = setup.config("limits.stored_per_day = '1MiB'").start().await;
    let large = json!({ "text": "x".repeat(300_000) });
    for _ in 0..2 {
        gate.agent("ci").call("pay__echo", large.clone()).await.text();
    }
    for _ in 0..2 {
        let refusal = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
        assert!(refusal.contains("limits.stored_per_day"), "{refusal}");
        gate.agent("bot").call("pay__echo", json!({})).await.text();
        gate.stop().await;
        gate.restart().await;
    }
    gate.logged("for want of room").await;
    assert_eq!(gate.server("pay").calls("echo"), 4);
    assert_eq!(gate.records("call.started").len(), 4);
}

#[tokio::test]
async fn an_export_that_nobody_reads_keeps_nothing_in_the_journal() {
    let gate = Gate::on_sqlite("default = 'allow'").await;
    let agent = gate.agent("ci");
    for _ in 0..12 {
        agent.call("pay__echo", json!({ "text": "x".repeat(1 << 20) })).await.text();
    }
    let unread = gate.person("auditor").post("/audit/export", json!({})).await;
    assert_eq!(unread.status, 200);

    // An erasure is complete only once the journal has been emptied.
    let erased = audit(&gate, "admin", "erase --principal ci --json").await.json();
    assert_eq!(erased["complete"], true);
    let bundle = unread.text().await;
    assert!(bundle.ends_with("\nend\n") && bundle.contains("\nerasures"), "it is not whole");
}

#[tokio::test]
async fn an_approver_is_shown_old_approvals_without_a_look_at_the_others() {
    let policy = "[[rule]]\nname = 'money'\ntools = ['pay/refund']\neffect = 'ask'\napprovers = ['role:finance']
        [[rule]]\nname = 'own'\ntools = ['pay/echo']\neffect = 'ask'\napprovers = ['caller']
        [[rule]]\nname = 'lead'\ntools = ['pay/fail']\neffect = 'ask'\napprovers = ['key:lead']";
    let setup = Gate::setup().policy(policy).server("pay", Mock::modern());
    let gate = setup.key("leads", "user = 'lead@example.com'").start().await;
    let own = gate.agent("leads").call("pay__echo", json!({})).await.held();
    let named = gate.agent("ci").call("pay__fail", json!({})).await.held();
    let others = gate.agent("ci").call("pay__refund", json!({ "cents": 1 })).await.held();
    gate.person("finance").reject(&others, "no").await;
    gate.agent("ci").call("pay__echo", json!({})).await.held();

    // Reading this call would fail the list.
    gate.sql(&format!("UPDATE calls SET rules = 'damaged' WHERE id = '{others}'"));
    let listed = gate.person("lead").list("/approvals").await;
    assert_eq!(each(&json!(listed), "id"), [named, own]);
}
