//! What one caller does costs the others neither their time nor their calls.

use std::time::Instant;

use futures_util::future::{join_all, select_all};
use lockgate_tests::http::Request;
use lockgate_tests::{ALLOW_ALL, Gate, Mock, Tool, Value, json, secret};
use rusqlite::Connection;

use super::{assert_omits, assert_says, in_each, operate};

/// The condition reads the run, and takes a step for each pair of items. It is never true.
const COSTLY: &str = r#"
default = "allow"
[[rule]]
name = "pairs"
tools = ["pay/refund"]
when = "!('vetted' in run.labels) && args.items.exists(a, args.items.exists(b, a + b < 0))"
effect = "deny"
"#;

fn items(count: usize) -> Value {
    json!({ "items": vec![1; count] })
}

#[tokio::test]
async fn a_call_overtakes_another_callers_costly_conditions() {
    const CROWD: usize = 24;
    let gate = Gate::start(COSTLY).await;
    let bot = gate.agent("bot");
    let agent = gate.agent("ci");
    for caller in [&bot, &agent] {
        caller.call("pay__refund", items(2)).await.text();
    }

    let mut costly = Vec::new();
    for _ in 0..CROWD {
        costly.push(Box::pin(bot.begin_call("pay__refund", items(250)).await.answer()));
    }
    // By the time that one is answered, the gateway has the others in hand.
    let (_, _, still_out) = select_all(costly).await;
    agent.call("pay__refund", items(2)).await.text();
    join_all(still_out).await;

    let decisions = gate.records("call.").into_iter().filter(|it| it["event"] != "call.ended");
    let later = decisions.rev().take_while(|it| it["principal"] == "key:bot").count();
    assert!(later > 0, "the quick call waited for all {CROWD} costly ones");
}

#[tokio::test]
async fn a_costly_condition_that_reads_the_run_is_denied_on_its_budget() {
    let gate = Gate::start(COSTLY).await;
    let answer = gate.agent("bot").call("pay__refund", items(2000)).await;
    assert_says(&answer.refusal(), "budget");
    answer.denied();
    assert_eq!(gate.server("pay").calls("refund"), 0);
}

#[tokio::test]
async fn probes_cause_about_one_write_a_second_however_many_they_are() {
    const PROBES: u64 = 200;
    in_each(["/readyz", "/metrics"], async |route| {
        let gate = Gate::on_sqlite(ALLOW_ALL).await;
        let url = if route == "/readyz" { gate.url(route) } else { gate.admin_url(route) };
        let bearer = format!("Bearer {}", secret("auditor"));
        let probe = Request::new("GET", &url).header("authorization", &bearer);
        // SQLite changes this number whenever another connection has committed a write.
        let store = Connection::open(gate.store()).unwrap();
        let version = || store.query_row("PRAGMA data_version", [], |row| row.get(0)).unwrap();

        let began = Instant::now();
        let mut versions: Vec<i64> = Vec::new();
        for _ in 0..PROBES {
            assert_eq!(probe.clone().send().await.status, 200);
            versions.push(version());
        }
        versions.dedup();
        // A slow machine only raises the allowance, which has room for the gateway's housework.
        let allowance = 10 + 2 * began.elapsed().as_secs();
        assert!(versions.len() as u64 <= allowance, "{} writes", versions.len());
    })
    .await;
}

#[tokio::test]
async fn a_call_that_the_database_refuses_takes_no_other_call_with_it() {
    let gate = Gate::start(ALLOW_ALL).await;
    let of_bot = r#"LIKE '%"principal":"key:bot"%'"#;
    gate.sql(&if gate.store().exists() {
        format!(
            "CREATE TRIGGER refuse BEFORE INSERT ON records WHEN NEW.line {of_bot}
             BEGIN SELECT RAISE(ABORT, 'refused'); END"
        )
    } else {
        format!("ALTER TABLE records ADD CHECK (line NOT {of_bot}) NOT VALID")
    });

    let agent = gate.agent("ci");
    let bot = gate.agent("bot");
    for _ in 0..10 {
        let pair = async |_| {
            tokio::join!(agent.call("pay__echo", json!({})), bot.call("pay__refund", json!({})))
        };
        for (innocent, refused) in join_all((0..10).map(pair)).await {
            assert_eq!(innocent.text(), "{}");
            assert_says(&refused.refusal(), "cannot keep its records");
        }
    }
    assert_eq!(gate.server("pay").calls("refund"), 0);
    gate.recorded("call.ended", 100).await;
    operate(&gate, "audit verify").await;
}

#[tokio::test]
async fn a_large_result_is_screened_on_a_thread_that_serves_nobody() {
    const APART: &str = "costly work waits its turn";
    let dump = Tool::new("dump").saying(|it| "a".repeat(it["bytes"].as_u64().unwrap() as usize));
    let setup = Gate::setup().policy(ALLOW_ALL).env("LOCKGATE_LOG", "debug");
    let gate = setup.server("pay", Mock::modern().offering([dump])).start().await;
    gate.agent("ci").call("pay__dump", json!({"bytes": 1000})).await.text();
    assert_omits(&gate.log(), APART);
    gate.agent("ci").call("pay__dump", json!({"bytes": 100_000})).await.text();
    gate.logged(APART).await;
}

#[tokio::test]
async fn a_call_cannot_wait_with_more_meta_than_the_writer_seals_at_once() {
    let gate = Gate::start("default = 'ask'").await;
    let call = async |bytes| {
        let params = json!({"name": "pay__echo", "_meta": {"note": "a".repeat(bytes)}});
        gate.agent("ci").in_run(&bytes.to_string()).request("tools/call", params).await
    };
    call(60_000).await.held();
    let refused = call(70_000).await;
    assert_says(&refused.refusal(), "64 KiB of `_meta`");
    refused.denied();
}
