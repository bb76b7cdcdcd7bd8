//! Finding records, and following them.

use std::process::Stdio;

use lockgate_tests::{Gate, Mock, each, json, soon};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{POLICY, audit, boundary, echo, parse, traffic};

#[tokio::test]
async fn each_filter_finds_its_records_among_many() {
    let setup = Gate::setup().policy(POLICY).server("pay", Mock::modern());
    let gate = setup.server("mail", Mock::modern()).start().await;
    traffic(&gate, 10).await;
    let from = boundary().await;
    gate.agent("bot").in_run("nightly").call("mail__fail", json!({})).await;
    gate.recorded("call.ended", 11).await;
    let denied = gate.agent("ci").call("pay__refund", json!({ "cents": 5000 })).await.denied();
    let to = boundary().await;
    traffic(&gate, 130).await;

    let both = ["call.ended", "call.started"];
    for (filter, events) in [
        ("--principal bot", &["call.ended", "call.started", "principal.set"][..]),
        ("--run nightly --from 24h", &both),
        ("--server mail --event call.started", &["call.started"]),
        ("--tool fail --principal key:bot --from 2020-01-01", &both),
        ("--tool mail/fail", &["call.ended", "call.started", "tool.pinned"]),
        ("--outcome failed", &["call.ended"]),
        ("--rule refunds --principal bot", &[]),
        ("--event call.denied", &["call.denied"]),
        (&format!("--call {denied}"), &["call.denied"]),
        (&format!("--from {from} --to {to} --principal ci"), &["call.denied"]),
        ("--to 2020-01-01", &[]),
    ] {
        let found = audit(&gate, "auditor", &format!("list {filter} --json")).await.json();
        assert_eq!(each(&found["items"], "event"), events, "{filter}");
    }
    let by_rule = gate.person("auditor").list("/audit?rule=too+much").await;
    assert_eq!(each(&json!(by_rule), "call"), [denied]);
    assert!(
        audit(&gate, "auditor", "list --from 1h --to 2h").await.failure().contains("not after")
    );

    let (mut indexes, mut cursor) = (Vec::new(), String::new());
    loop {
        let path = format!("/audit?event=call.started&limit=50{cursor}");
        let page = gate.person("auditor").get(&path).await;
        indexes.extend(page["items"].as_array().unwrap().iter().map(|it| it["index"].as_u64()));
        let Some(next) = page["next"].as_str() else { break };
        cursor = format!("&cursor={next}");
    }
    assert!(indexes.len() == 141 && indexes.is_sorted_by(|a, b| a > b), "{indexes:?}");
}

#[tokio::test]
async fn following_prints_each_match_once_and_in_order() {
    let gate = Gate::start(POLICY).await;
    let mut expected = vec![echo(&gate, "bot", "before").await];
    let mut command = gate.command("auditor");
    command.args("audit list --follow --principal bot --event call.ended --json".split(' '));
    let mut follower = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    for _ in 0..3 {
        for call in expected.drain(..) {
            let line = soon("a record", lines.next_line()).await.unwrap().unwrap();
            assert_eq!(parse(&line)["call"], call);
        }
        for agent in ["bot", "ci", "bot"] {
            expected.extend(Some(echo(&gate, agent, "later").await).filter(|_| agent == "bot"));
        }
    }
}
