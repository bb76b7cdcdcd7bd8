//! A disk that is really full, or read-only. The gateway runs in a user namespace of its own, which
//! needs no privilege, and in which its mounts are seen by nobody else.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use lockgate_tests::http::Request;
use lockgate_tests::{Gate, Output, Setup, eventually, json};

use super::{call, setup};

/// A gateway that starts after that shell command, which may mount.
fn after(command: &str) -> Setup {
    let script = format!("{command} && exec \"$@\"");
    setup("").under(&["unshare", "--map-root-user", "--mount", "sh", "-c", &script, "sh"])
}

async fn readiness(gate: &Gate) -> u16 {
    Request::new("GET", &gate.url("/readyz")).send().await.status
}

#[tokio::test]
async fn on_a_full_disk_calls_are_refused_until_there_is_room() {
    let gate = after("mkdir data && mount -t tmpfs -o size=16m tmpfs data").start().await;
    let (agent, lead) = (gate.agent("ci"), gate.person("lead"));
    let held = call(&agent, "refund", 1).await.held();
    let filler = format!("/proc/{}/cwd/data/filler", gate.pid());
    let filling = io::copy(&mut io::repeat(0), &mut File::create(&filler).unwrap());
    assert_eq!(filling.unwrap_err().kind(), ErrorKind::StorageFull);

    let refusal = call(&agent, "echo", 1).await.refusal();
    assert!(refusal.contains("refuses the call") && refusal.contains("disk is full"), "{refusal}");
    assert_eq!(lead.post(&format!("/approvals/{held}/approve"), json!({})).await.status, 503);
    eventually("a failing probe", async || (readiness(&gate).await == 503).then_some(())).await;
    assert!(gate.server("pay").seen("tools/call").is_empty());

    fs::remove_file(filler).unwrap();
    assert_eq!(readiness(&gate).await, 200);
    call(&agent, "echo", 1).await.text();
    lead.approve(&held).await;
    assert_eq!(agent.wait(&held).await.text(), "refunded 1");
    assert_eq!(gate.person("auditor").list("/audit?event=call.started").await.len(), 2);
    gate.cli("auditor", &["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn an_agent_that_fills_the_disk_is_refused_before_it_stops_another() {
    let gate = after("mkdir data && mount -t tmpfs -o size=64m tmpfs data").start().await;
    let large = json!({ "text": "x".repeat(500_000) });
    let mut sent = 0;
    let refusal = loop {
        let answer = gate.agent("ci").call("pay__echo", large.clone()).await;
        if answer.result()["isError"] == true {
            break answer.refusal();
        }
        sent += 1;
    };
    assert!(sent > 20 && refusal.contains("this agent's payloads"), "after {sent}: {refusal}");
    assert_eq!(gate.server("pay").calls("echo"), sent);
    for _ in 0..100 {
        call(&gate.agent("bot"), "echo", 1).await.text();
    }
    assert_eq!(readiness(&gate).await, 200);
}

#[tokio::test]
async fn on_a_full_disk_an_operator_can_still_stop_export_erase_archive_back_up_and_restart() {
    // The mount outlives each gateway in the namespace of this process.
    let disk = tempfile::tempdir().unwrap();
    let script = "mount -t tmpfs -o size=64m tmpfs \"$0\" && echo && exec cat";
    let mut keeper = Command::new("unshare");
    keeper.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(disk.path());
    let mut keeper = keeper.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    keeper.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let pid = keeper.id().to_string();
    let enter = ["nsenter", "--target", &pid, "--user", "--mount", "--preserve-credentials"];

    for (place, words) in [
        "stop --all",
        "audit export --out bundle",
        "audit erase --principal ci",
        "audit archive --before 0s --out old",
        "backup copy",
        "restart",
    ]
    .into_iter()
    .enumerate()
    {
        let data = disk.path().join(place.to_string());
        let setup = setup("").config(&format!("data_dir = '{}'", data.display()));
        let folder = format!("--wdns={}", setup.path("").display());
        let enter = [&enter[..], &[&folder]].concat();
        let mut gate = setup.under(&enter).start().await;
        let agent = gate.agent("ci");
        for _ in 0..130 {
            agent.call("pay__echo", json!({ "text": "x".repeat(10_000) })).await.text();
        }
        let inside = |path: &Path| format!("/proc/{pid}/root{}", path.display());
        let mut filler = File::create(inside(&data.join("filler"))).unwrap();
        io::copy(&mut io::repeat(0), &mut filler).unwrap_err();
        assert!(call(&agent, "echo", 1).await.refusal().contains("disk is full"));

        if words == "restart" {
            gate.stop().await;
            gate.restart().await;
            gate.cli("admin", &["stop", "--all"]).await.ok();
        } else {
            let mut command = gate.command_under_wrapper("admin");
            Output::of(command.args(words.split(' ')), "").await.ok();
        }
        gate.cli("auditor", &["audit", "verify"]).await.ok();
        gate.kill().await;
        drop(filler);
        fs::remove_dir_all(inside(&data)).unwrap();
    }
    drop(keeper.stdin.take());
    keeper.wait().unwrap();
}

#[tokio::test]
async fn a_store_on_a_read_only_file_system_is_not_served() {
    let gate = after("mount --bind -o ro data data").unstarted();
    gate.cli("none", &["keys", "create", "first", "--offline"]).await.ok();
    let said = gate.refusal_to_start().await;
    assert!(said.contains("data/lock") && said.contains("Read-only file system"), "{said}");
}

#[tokio::test]
async fn a_store_that_may_not_be_written_is_not_served_until_it_may() {
    // With no user mapped, even root is bound by a file's mode.
    let mut gate = setup("").under(&["unshare", "--user"]).start().await;
    let held = call(&gate.agent("ci"), "refund", 1).await.held();
    gate.kill().await;
    for name in ["lockgate.db", "lockgate.db-wal", "lockgate.db-shm"] {
        let set =
            |mode| fs::set_permissions(gate.path("data").join(name), Permissions::from_mode(mode));
        set(0o400).unwrap();
        let said = gate.refusal_to_start().await;
        assert!(said.contains("read-only") && said.contains("data_dir"), "{name}: {said}");
        set(0o600).unwrap();
    }
    gate.restart().await;
    gate.person("lead").approve(&held).await;
    assert_eq!(gate.agent("ci").wait(&held).await.text(), "refunded 1");
}
