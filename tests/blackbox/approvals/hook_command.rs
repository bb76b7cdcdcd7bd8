//! `lockgate hook`, which never ends in a way that lets a tool run undecided.

use lockgate_tests::{Gate, Mock, Output, Raw, Value, json};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::assert_says;
use super::hooks::{POLICY, denial, shell};

async fn hook(gate: &Gate, key: &str, args: &[&str], input: &Value) -> Output {
    Output::of(command(gate, key).args(args), &input.to_string()).await
}

pub(super) fn command(gate: &Gate, key: &str) -> Command {
    let mut command = gate.command(key);
    command.arg("hook").env("LOCKGATE_URL", gate.url(""));
    command
}

#[tokio::test]
async fn it_never_takes_its_gateway_from_a_file_that_the_agent_could_write() {
    let gate = Gate::start(POLICY).await;
    let output = Output::of(gate.command("ci").arg("hook"), &shell("ls").to_string()).await;
    assert_says(&denial(&output.json()), &["--url", "LOCKGATE_URL"]);
    assert!(gate.records("call.started").is_empty());
}

#[tokio::test]
async fn it_prints_the_gateways_answer_and_waits_for_an_approval() {
    let gate = Gate::start(POLICY).await;
    assert_eq!(hook(&gate, "ci", &[], &shell("ls")).await.json(), json!({}));
    assert_says(
        &denial(&hook(&gate, "ci", &[], &shell("rm a")).await.json()),
        &["Leave the files."],
    );
    let (lead, push) = (gate.person("lead"), shell("git push"));
    let approving = async { lead.approve(&lead.next_held().await).await };
    assert_eq!(tokio::join!(hook(&gate, "ci", &[], &push), approving).0.json(), json!({}));
}

#[tokio::test]
async fn it_denies_when_it_gets_no_decision() {
    let mut gate = Gate::start(POLICY).await;
    let (ls, admin) = (shell("ls"), gate.admin_url(""));
    denial(&hook(&gate, "nobody", &[], &ls).await.json());
    denial(&hook(&gate, "ci", &["--url", &admin], &ls).await.json());
    denial(&hook(&gate, "ci", &["--url", "no url"], &ls).await.json());
    denial(&hook(&gate, "ci", &["--timeout", "1"], &shell("git push")).await.json());
    denial(&Output::of(&mut command(&gate, "ci"), "").await.json());
    gate.kill().await;
    assert_says(&denial(&hook(&gate, "ci", &[], &ls).await.json()), &["could not get a decision"]);
}

#[tokio::test]
async fn it_denies_when_what_answers_is_silent_or_no_gateway() {
    let (gate, impostor) = (Gate::setup().unstarted(), Mock::modern());
    for raw in [Raw::silence(), Raw::new(200, "application/json", r#"{"ok":true}"#)] {
        impostor.intercept(move |_| Some(raw.clone()));
        let args = ["--url", &impostor.url(), "--timeout", "1"];
        let reason = denial(&hook(&gate, "ci", &args, &shell("ls")).await.json());
        assert_says(&reason, &["could not get a decision"]);
    }
}

#[tokio::test]
async fn wrong_usage_blocks_with_status_2_and_a_reason() {
    let gate = Gate::setup().unstarted();
    for args in [["--timeout", "0"], ["--no-such", "option"]] {
        let output = hook(&gate, "ci", &args, &shell("ls")).await;
        assert_eq!(output.status, Some(2));
        assert_says(&output.stderr, &["denied"]);
    }
}

#[tokio::test]
async fn it_denies_when_it_is_told_to_end_or_the_gateway_dies_under_it() {
    let mut gate = Gate::start(POLICY).await;
    let mut hooks = Vec::new();
    for nth in 1..=2 {
        let mut command = command(&gate, "ci");
        command.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped());
        let mut hook = command.spawn().unwrap();
        let input = shell(&format!("git push {nth}")).to_string();
        hook.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        gate.recorded("call.held", nth).await;
        hooks.push(hook);
    }
    kill_process(Pid::from_raw(hooks[0].id().unwrap().cast_signed()).unwrap(), Signal::TERM)
        .unwrap();
    gate.kill().await;
    for hook in hooks {
        let output = hook.wait_with_output().await.unwrap();
        assert!(output.status.success());
        denial(&serde_json::from_slice(&output.stdout).unwrap());
    }
}
