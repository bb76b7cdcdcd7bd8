//! The process's memory and descriptors under a flood, as Linux reports them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures_util::future::join_all;
use lockgate_tests::{Answer, Gate, Mock, Raw, Revision, Tool, eventually, json};
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::crowds::{asking, big, with_people};
use super::line::{self, Line};
use super::rogue::Rogue;
use super::{assert_says, limited, others_are_served};

const MIB: usize = 1 << 20;

/// The most memory that the gateway has had.
fn peak(gate: &Gate) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", gate.pid())).unwrap();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    kibibytes.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

/// The peak of a gateway that has done a little of everything.
async fn warm(gate: &Gate) -> usize {
    others_are_served(gate).await;
    peak(gate)
}

#[track_caller]
fn assert_grew_less(gate: &Gate, before: usize, mebibytes: usize) {
    let grown = (peak(gate) - before) / MIB;
    println!("the peak grew by {grown} MiB");
    assert!(grown < mebibytes, "the peak grew by {grown} MiB");
}

#[tokio::test]
async fn bodies_just_under_the_limit_on_many_connections_take_one_share_of_memory() {
    let body = vec![b' '; 16 * MIB - 1];
    for listener in 0..2 {
        let gate = limited("").start().await;
        let before = warm(&gate).await;
        let framing = format!("expect: 100-continue\r\ncontent-length: {}", 16 * MIB);
        let (url, head) = &line::posts(&gate, &framing)[listener];
        let mut unfinished = Vec::new();
        for _ in 0..64 {
            let mut line = Line::open(url).await;
            let word = line.ask(head).await;
            line.send(&body).await;
            if word.starts_with("HTTP/1.1 100") {
                unfinished.push(line);
            } else {
                assert_says(&word, &["HTTP/1.1 429", "limits.bytes_in_flight"]);
            }
        }
        assert_eq!(unfinished.len(), 16);
        others_are_served(&gate).await;
        assert_grew_less(&gate, before, 256 + 48);
    }
}

#[tokio::test]
async fn whole_calls_that_hang_at_their_server_take_a_few_shares_of_memory() {
    let rogue = Rogue::start().await;
    let gate = rogue.behind(limited("message_size = '2MiB'\nbytes_in_flight = '32MiB'"));
    let gate = gate.start().await;
    let before = warm(&gate).await;
    let (call, mut open) = (line::call("rogue__hang", json!({ "x": "x".repeat(MIB) })), Vec::new());
    for _ in 0..200 {
        let mut line = Line::saying(&gate.url(""), &call).await;
        tokio::select! {
            () = rogue.called(open.len() + 1) => open.push(line),
            head = line.head() => match head.starts_with("HTTP/1.1 200") {
                true => open.push(line),
                false => assert_says(&line.rest().await, &["limits.bytes_in_flight"]),
            }
        }
    }
    assert_eq!(open.len(), 15);
    others_are_served(&gate).await;
    assert_grew_less(&gate, before, 128);
}

#[tokio::test]
async fn a_message_of_millions_of_values_is_refused_before_it_is_parsed() {
    let gate = limited("").start().await;
    let before = warm(&gate).await;
    let agent = gate.agent("ci").speaking(Revision("2025-03-26"));
    let call =
        agent.message("tools/call", json!({ "name": "pay__echo", "arguments": { "a": "A" } }));
    let (request, call) = (agent.post(&call).await, call.to_string());
    let many = |item: &str, count| format!("[{}0]", item.repeat(count));
    for (body, limit) in [
        (many("0,", 2 * MIB), "limits.batch"),
        (call.replace("\"A\"", &many("0,", 4 * MIB)), "limits.bytes_in_flight"),
        (call.replace("\"A\"", &many(r#"{"a":0},"#, MIB)), "limits.bytes_in_flight"),
    ] {
        assert_says(&Answer::to(request.clone().body(body)).await.raw, &[limit]);
    }
    assert_grew_less(&gate, before, 64);
}

#[tokio::test]
async fn a_server_that_finishes_none_of_its_large_answers_has_only_some_of_them_read() {
    for tool in ["rogue__unfinished_body", "rogue__unfinished_event"] {
        let rogue = Rogue::start().await;
        let gate = rogue.behind(limited("")).start().await;
        let (before, mut calls) = (warm(&gate).await, Vec::new());
        for n in 0..48 {
            calls.push(gate.agent("ci").begin_call(tool, json!({ "n": n })).await);
        }
        rogue.called(48).await;
        rogue.poured(16).await;
        others_are_served(&gate).await;
        assert_eq!(gate.agent("bot").call("rogue__well", json!({})).await.text(), "well");
        assert_grew_less(&gate, before, 16 * 8 + 128);
    }
}

/// Each person gets a private list of 247 kB.
async fn list_for(people: usize, are_equal: bool, mebibytes: usize) {
    let field = |n| (format!("field{n}"), json!({ "type": "string", "description": "Some text" }));
    let fields: serde_json::Map<_, _> = (0..22).map(field).collect();
    let schema = json!({ "type": "object", "properties": fields });
    let tool = |n| json!({ "name": format!("tool{n}"), "inputSchema": schema });
    let tools = (0..197).map(tool).collect::<serde_json::Value>().to_string();
    let (many, lists) = (Mock::modern(), AtomicUsize::new(0));
    many.intercept(move |seen| {
        let ttl = 600_000 + lists.fetch_add(usize::from(!are_equal), Relaxed);
        let list = format!(r#"{{"tools":{tools},"ttlMs":{ttl},"cacheScope":"private"}}"#);
        (seen.method == "tools/list").then(|| Raw::result(seen, list))
    });
    let gate = with_people(limited(""), people).server("many", many).start().await;
    let before = warm(&gate).await;
    for person in 0..people {
        let agent = gate.agent(&format!("p{person}")).on("/mcp/many");
        assert!(agent.tools().await.len() >= 197);
    }
    assert_grew_less(&gate, before, mebibytes);
}

#[tokio::test]
async fn private_copies_of_a_list_take_little_more_than_their_text() {
    list_for(24, true, 32).await;
}

#[tokio::test]
#[ignore = "a measurement, which takes minutes"]
async fn crowd_with_equal_lists() {
    list_for(300, true, 64).await;
}

#[tokio::test]
#[ignore = "a measurement, which takes minutes"]
async fn crowd_with_different_lists() {
    list_for(300, false, 160).await;
}

#[tokio::test]
#[ignore = "a measurement, which takes minutes"]
async fn crowd_with_unread_answers() {
    let gate = with_people(limited("client_timeout = '1h'"), 300).server("big", big());
    let gate = gate.config("servers.big = { share = 'all', idle_timeout = '10m' }").start().await;
    let before = warm(&gate).await;
    let _deaf = join_all((0..300).map(|person| asking(&gate, person))).await;
    for ended in (31..=301).step_by(30) {
        gate.recorded("call.ended", ended).await;
    }
    assert!(gate.records("call.ended").iter().all(|it| it["outcome"] == "completed"));
    assert_grew_less(&gate, before, 768);
}

#[tokio::test]
async fn the_soft_limit_on_open_files_is_raised_and_connections_leave_some_for_the_rest() {
    let gate = limited("client_timeout = '1h'").unstarted();
    let script = r#"ulimit -S -n 64 && ulimit -H -n 256 && exec "$0" serve"#;
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", script]).arg(lockgate_tests::built("lockgate")).env_clear();
    command.current_dir(gate.path("")).kill_on_drop(true);
    let log = std::fs::File::create(gate.path("stderr.log")).unwrap();
    let _process = command.stdout(std::process::Stdio::null()).stderr(log).spawn().unwrap();
    let health = || lockgate_tests::http::Request::new("GET", &gate.url("/healthz")).try_send();
    eventually("the gateway's start", async || health().await).await;

    let mut silent = Vec::new();
    for _ in 0..300 {
        silent.push(Line::open(&gate.url("")).await);
    }
    others_are_served(&gate).await;
    assert_says(&silent[0].response().await, &["HTTP/1.1 503", "144 connections", "open files"]);
    assert!(!gate.log().contains("cannot accept"));
}

#[tokio::test]
async fn running_out_of_descriptors_is_logged_once_and_passes() {
    let gate = limited("").start().await;
    others_are_served(&gate).await;
    let pid = Pid::from_raw(gate.pid().cast_signed());
    let usual = rustix::process::getrlimit(Resource::Nofile);
    let before = prlimit(pid, Resource::Nofile, Rlimit { current: Some(3), ..usual }).unwrap();
    let mut waiting = Line::saying(&gate.url(""), line::HEALTH).await;
    gate.logged("cannot accept a connection").await;

    prlimit(pid, Resource::Nofile, before).unwrap();
    assert_says(&waiting.response().await, &["HTTP/1.1 200"]);
    let of_agents = |line: &&str| line.contains("cannot accept") && line.contains(&gate.url(""));
    assert_eq!(gate.log().lines().filter(of_agents).count(), 1);
}

#[tokio::test]
async fn a_misspelt_leaf_of_a_deep_filter_is_named_and_takes_little_memory() {
    let args = json!({"type": "array", "items": {"$ref": "#"}});
    let node =
        |op| json!({"properties": {"op": {"const": op}, "args": args}, "required": ["op", "args"]});
    let schema = json!({"anyOf": [node("and"), node("or"), node("not"), {"required": ["field"]}]});
    let search = Mock::modern().offering([Tool::new("find").with(json!({"inputSchema": schema}))]);
    let gate = limited("").server("db", search).start().await;
    let before = warm(&gate).await;
    let find = async |leaf| {
        let filter = (0..12).fold(leaf, |inner, _| json!({"op": "or", "args": [inner]}));
        gate.agent("ci").call("db__find", filter).await
    };
    find(json!({"field": "a"})).await.text();
    for leaf in [json!({"feild": "a"}), json!({"feild": "a", "in": vec![0; 20_000]})] {
        let expected = format!(r#"arguments{}: "field" is a required"#, "/args/0".repeat(12));
        assert_says(&find(leaf).await.refusal(), &[&expected]);
        assert_grew_less(&gate, before, 48);
    }
}
