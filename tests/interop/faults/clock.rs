//! A clock that jumps, by libfaketime. As on a real machine, the monotonic clock does not.

use jiff::{SignedDuration, Timestamp};
use lockgate_tests::{Gate, Postgres, Setup, Value, eventually, installed, json, string};

use super::{call, setup};

const HOUR: i64 = 3600;
const YEAR: i64 = 365 * 24 * HOUR;
const POLICY: &str = r#"
    expires = "1h"
    grants = ["1h"]

    [[budget]]
    name = "one an hour"
    tools = ["pay/echo"]
    amount = "args.cents"
    limit = 1
    window = "1h"
"#;

async fn start(setup: Setup) -> Gate {
    let setup = setup.file("clock", "+0");
    let (library, clock) = (installed("libfaketime.so"), setup.path("clock"));
    let setup = setup
        .env("LD_PRELOAD", library.to_str().unwrap())
        .env("FAKETIME_TIMESTAMP_FILE", clock.to_str().unwrap())
        .env("FAKETIME_NO_CACHE", "1")
        .env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    setup.start().await
}

/// Sets the gateway's clock that many seconds ahead of the true one.
fn set_clock(gate: &Gate, seconds: i64) {
    gate.write("next clock", &format!("{seconds:+}"));
    std::fs::rename(gate.path("next clock"), gate.path("clock")).unwrap();
}

/// Whether a time is that many seconds from the true one, give or take a slow test.
fn is_about(time: &Value, seconds: i64) -> bool {
    let ahead = string(time).parse::<Timestamp>().unwrap().duration_since(Timestamp::now());
    (ahead - SignedDuration::from_secs(seconds)).abs() < SignedDuration::from_mins(10)
}

async fn give_grant(gate: &Gate, key: &str) {
    let held = call(&gate.agent(key), "refund", 0).await.held();
    gate.cli("lead", &["approvals", "approve", &held, "--grant", "1h"]).await.ok();
    gate.agent(key).wait(&held).await.text();
}

#[tokio::test]
async fn whatever_the_clock_does_calls_pass_and_are_recorded_and_the_log_verifies() {
    let jumps = [0, 50 * YEAR, -20 * YEAR, HOUR, -HOUR, 0];
    let mut gate = start(setup(POLICY)).await;
    let agent = gate.agent("ci");
    let running = agent.begin_call("pay__block", json!({})).await;
    gate.server("pay").called("block", 1).await;
    for seconds in jumps {
        set_clock(&gate, seconds);
        call(&agent, "echo", 0).await.text();
        assert!(is_about(&gate.records("call.started").pop().unwrap()["time"], seconds));
        let held = call(&agent, "refund", 1).await.held();
        gate.person("lead").approve(&held).await;
        assert_eq!(agent.wait(&held).await.text(), "refunded 1");
        gate.person("auditor").get("/statistics?period=hour").await;
    }
    gate.server("pay").release("block");
    running.answer().await.text();

    gate.kill_and_restart().await;
    let found = gate.person("auditor").list("/audit?event=call.started&tool=echo").await;
    assert_eq!(found.len(), jumps.len());
    gate.cli("auditor", &["audit", "verify"]).await.ok();
    gate.cli("auditor", &["audit", "export", "--out", "bundle"]).await.ok();
    gate.cli("auditor", &["audit", "verify", "bundle", "--key", "bundle/key"]).await.ok();
}

#[tokio::test]
async fn what_lapses_as_the_clock_jumps_ahead_stays_so_when_it_returns() {
    let gate = start(setup(POLICY)).await;
    let agent = gate.agent("ci");
    let approved = call(&agent, "refund", 1).await.held();
    gate.person("lead").approve(&approved).await;
    give_grant(&gate, "bot").await;

    set_clock(&gate, 2 * HOUR);
    agent.wait(&approved).await.in_state("expired");
    call(&gate.agent("bot"), "refund", 2).await.held();
    eventually("the grant's removal", async || (gate.count("grants") == 0).then_some(())).await;

    set_clock(&gate, 0);
    agent.wait(&approved).await.in_state("expired");
    call(&gate.agent("bot"), "refund", 3).await.held();
    assert_eq!(gate.server("pay").calls("refund"), 1);
}

#[tokio::test]
async fn what_dates_from_a_clock_that_was_ahead_counts_from_when_it_is_put_right() {
    let postgres = Postgres::start(None);
    let on_postgres = setup(POLICY).postgres(&postgres.database());
    for (setup, is_restarted) in
        [(setup(POLICY), false), (setup(POLICY), true), (on_postgres, false)]
    {
        let mut gate = start(setup).await;
        let (agent, auditor) = (gate.agent("ci"), gate.person("auditor"));
        call(&agent, "echo", 0).await.text();
        set_clock(&gate, YEAR);
        gate.logged("the clock has jumped").await;
        call(&agent, "echo", 1).await.text();
        let held = call(&agent, "refund", 1).await.held();
        give_grant(&gate, "bot").await;

        if is_restarted {
            gate.kill().await;
        }
        set_clock(&gate, 0);
        if is_restarted {
            gate.restart().await;
        }
        let is_redated = async || is_about(&auditor.list("/grants").await[0]["expires"], HOUR);
        eventually("the grant's new end", async || is_redated().await.then_some(())).await;
        call(&agent, "echo", 1).await.denied();
        assert_eq!(call(&agent, "refund", 1).await.held(), held);

        set_clock(&gate, 2 * HOUR);
        agent.wait(&held).await.in_state("expired");
        call(&gate.agent("bot"), "refund", 2).await.held();
    }
}

/// The ways in which a gateway can come to the far side of a jump.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Running,
    Restarted,
    Rebooted,
}

async fn jump(gate: &mut Gate, way: Way, seconds: i64) {
    if way == Way::Running {
        return set_clock(gate, seconds);
    }
    gate.stop().await;
    if way == Way::Rebooted {
        gate.sql("DELETE FROM boots");
    }
    set_clock(gate, seconds);
    // The first record under the new clock is not a gateway's.
    gate.cli("none", &["keys", "create", &format!("at{seconds}"), "--offline"]).await.ok();
    gate.restart().await;
}

#[tokio::test]
async fn a_jump_ahead_refills_no_budget_and_frees_no_key_and_lifts_no_label() {
    const MEMORY: &str = "
        [[rule]]\nname = 'once'\ntools = ['pay/fail']\neffect = 'allow'\nonce = '1h'
        [[rule]]\nname = 'see'\ntools = ['pay/fail']\nlabel = ['seen']
        [[rule]]\nname = 'seen'\ntools = ['pay/block']\nwhen = \"'seen' in run.labels\"\neffect = 'deny'";
    let postgres = Postgres::start(None);
    let policy = format!("{POLICY}{MEMORY}");
    for (setup, way) in [
        (setup(&policy), Way::Running),
        (setup(&policy), Way::Restarted),
        (setup(&policy), Way::Rebooted),
        (setup(&policy).postgres(&postgres.database()), Way::Running),
    ] {
        let mut gate = start(setup).await;
        let agent = gate.agent("ci");
        let keyed = gate.agent("ci").header("Idempotency-Key", "the key");
        call(&keyed, "echo", 1).await.text();
        call(&agent, "fail", 0).await;

        for seconds in [YEAR, 0] {
            jump(&mut gate, way, seconds).await;
            call(&agent, "echo", 1).await.denied();
            assert_eq!(call(&keyed, "echo", 1).await.text(), r#"{"cents":1}"#);
            call(&agent, "fail", 0).await;
            call(&agent, "block", 0).await.denied();
            assert_eq!(gate.server("pay").seen("tools/call").len(), 2, "{way:?}");
        }
        // With the clock put right, each ends when it would have.
        let within_a_day = Timestamp::now().as_millisecond() + 24 * HOUR * 1000;
        assert_eq!(gate.count(&format!("idempotency WHERE expires < {within_a_day}")), 1);
        assert_eq!(gate.count(&format!("charges WHERE time < {within_a_day}")), 1);
        assert_eq!(gate.records("clock.jumped").len(), 2, "{way:?}");
    }
}

#[tokio::test]
async fn retention_goes_by_the_time_that_has_passed_and_not_by_a_jump() {
    for way in [Way::Running, Way::Restarted, Way::Rebooted] {
        let mut gate = start(setup("").config("audit.retention = '1h'")).await;
        call(&gate.agent("ci"), "echo", 1).await.text();
        let id = string(&gate.recorded("call.ended", 1).await["call"]);
        jump(&mut gate, way, YEAR).await;
        gate.recorded("clock.jumped", 1).await;
        // Each start begins a pass.
        gate.stop().await;
        gate.restart().await;
        assert_eq!(gate.agent("ci").wait(&id).await.text(), r#"{"cents":1}"#);
        assert!(gate.records("audit.erased").is_empty(), "{way:?}");

        gate.stop().await;
        gate.configure("audit.retention = '1s'");
        gate.restart().await;
        let is_gone = async || gate.count("payloads WHERE live = 1 AND name = 'result'") == 0;
        eventually("the erasure", async || is_gone().await.then_some(())).await;
    }
}

#[tokio::test]
async fn a_weekend_with_the_machine_off_is_time_that_has_passed() {
    let mut gate = start(setup(POLICY)).await;
    call(&gate.agent("ci"), "echo", 1).await.text();
    jump(&mut gate, Way::Rebooted, 72 * HOUR).await;
    call(&gate.agent("ci"), "echo", 1).await.text();
}
