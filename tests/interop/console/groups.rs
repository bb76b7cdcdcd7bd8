//! Like calls, decided together.

use std::process::Stdio;

use lockgate_tests::{Gate, json, soon};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::browser::Browser;

const ASK: &str = "[[rule]]\nname = 'ask'\neffect = 'ask'\neditable = true";
const TWO: &str = "[[rule]]\nname = 'ask'\neffect = 'ask'\neditable = true\nquorum = 2";

async fn refunds(gate: &Gate, cents: impl IntoIterator<Item = u64>) -> Vec<String> {
    let mut ids = Vec::new();
    for cents in cents {
        let arguments = json!({"cents": cents, "why": "Late delivery"});
        ids.push(gate.agent("ci").hold(0).call("pay__refund", arguments).await.held());
    }
    ids
}

#[tokio::test]
async fn forty_like_calls_are_cleared_in_three_taps_or_two_keys_and_each_has_its_own_vote() {
    let gate = Gate::start(ASK).await;
    let approved = refunds(&gate, 1..=40).await;
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    lead.see("ci wants to call pay/refund 40 times").await.check_usable().await;
    assert_eq!(lead.texts(".box dd").await, ["Late delivery"]);
    let cents: Vec<_> = (1..=40).map(|cents| cents.to_string()).collect();
    assert_eq!(lead.texts(".like .literal").await, cents);

    lead.press("a").await.see("from 1 to 40").await.check_usable().await.press("Enter").await;
    lead.see("You approved 40 calls").await.see("Nothing is waiting").await;
    for id in &approved {
        assert_eq!(gate.events(id), ["call.held", "call.voted", "call.approved"]);
    }

    gate.agent("ci").hold(50).wait(&approved[0]).await.text();
    lead.click("Take back").await.see("1 approval of 40 could not be taken back").await;
    lead.click("Close").await.click("Approve 39 calls").await.click("Approve").await;
    lead.see("You approved 40 calls").await;
    assert_eq!(gate.records("vote.withdrawn").len(), 39);

    let rejected = refunds(&gate, 41..=80).await;
    lead.use_phone().await.open("/approvals").await;
    lead.click_on(".entry").await.click("Reject 40 calls").await.click("Reject").await;
    lead.see("You rejected 40 calls").await.check_usable().await;
    for id in &rejected {
        assert_eq!(gate.events(id), ["call.held", "call.rejected"]);
    }
}

#[tokio::test]
async fn a_call_that_is_left_out_comes_later_or_is_edited_is_not_decided_with_its_group() {
    let gate = Gate::start(TWO).await;
    let shown = refunds(&gate, 1..=4).await;
    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    lead.click_on("[aria-label='Call 2']").await.click("Reject 3 calls").await;

    let late = refunds(&gate, [5]).await.remove(0);
    let edit = json!({"arguments": {"cents": 999}});
    gate.person("finance").post(&format!("/approvals/{}/approve", shown[2]), edit).await;
    lead.click("Reject").await.see("You rejected 2 calls. 1 call changed meanwhile").await;
    lead.see("1 like call came later").await.check_usable().await;
    let rejected = gate.records("call.rejected");
    let rejected: Vec<_> = rejected.iter().map(|record| record["call"].clone()).collect();
    assert_eq!(rejected, [&*shown[0], &*shown[3]]);

    lead.press("s").await.click("Approve 1 call").await.click("Approve").await;
    lead.see("You approved 1 call. 1 still waits for others").await;
    assert_eq!(gate.events(&late), ["call.held", "call.voted"]);
    assert_eq!(gate.events(&shown[1]), ["call.held"]);
}

#[tokio::test]
async fn a_group_hides_no_label_or_escalation_and_keeps_up_with_what_others_do() {
    let policy = format!(
        "[[rule]]\nname = 'l'\ntools = ['pay/echo']\neffect = 'allow'\nlabel = ['untrusted']\n{TWO}\ntools = ['pay/refund']"
    );
    let mut gate =
        Gate::start(&format!("{policy}\nescalate = {{ after = '1s', to = ['role:admin'] }}")).await;
    let mut plain = refunds(&gate, [1]).await;
    gate.recorded("call.escalated", 1).await;
    gate.write("policy.toml", &policy);
    gate.kill_and_restart().await;
    for run in ["a", "b"] {
        let agent = gate.agent("ci").hold(0).in_run(run);
        agent.call("pay__echo", json!({})).await.text();
        agent.call("pay__refund", json!({"cents": 9})).await.held();
    }
    plain.extend(refunds(&gate, [2, 3]).await);

    let mut lead = Browser::signed_in(&gate, "lead", "/").await;
    lead.see("3 times").await.see("2 calls: 2 approvals from the role approver").await;
    assert!(lead.texts(".entry").await[0].contains("Escalated"));
    assert_eq!(lead.texts(".fate").await, ["Escalated", "", ""]);

    let finance = gate.person("finance");
    finance.approve(&plain[1]).await;
    finance.reject(&plain[2], "No").await;
    lead.see("1 call: 1 more approval").await.see("finance approved").await;
    lead.see("Left your inbox").await.check_usable().await;
    finance.post(&format!("/approvals/{}/take-back", plain[1]), json!({})).await;
    lead.miss("finance approved").await.click("Approve 2 calls").await.click("Approve").await;
    lead.see("You approved 2 calls. 2 still wait for others").await;
    let edit = json!({"arguments": {"cents": 999}});
    finance.post(&format!("/approvals/{}/approve", plain[1]), edit).await;
    lead.see("You approved 1 call. 1 still waits for others").await;

    lead.use_phone().await.open("/approvals").await.click_on(".entry:has-text('2 runs')").await;
    lead.see("In several runs").await;
    assert_eq!(lead.texts(".about .tag").await, ["untrusted"]);
    let ticks = lead.run("document.querySelector('.like .tick').offsetWidth").await;
    assert_eq!(ticks, 36, "the rest of a phone's width is for the arguments");
}

#[tokio::test]
async fn firefox_edits_a_call_digit_for_digit_and_approves_a_group() {
    let gate = Gate::start(ASK).await;
    let group = refunds(&gate, [9_007_199_254_740_993, 9_007_199_254_740_995]).await;
    let ci = gate.agent("ci").hold(0);
    let arguments = json!({"account": 9_007_199_254_740_995_u64, "command": "ls\u{202e}", "n": 1});
    let single = ci.call("pay__echo", arguments).await.held();

    let mut lead = Browser::firefox(&gate).sign_in("lead", "/").await;
    lead.see("9007199254740995").await.see("lsU+202E").await.click("Edit").await;
    lead.fill("n", "9007199254740997").await.click("Approve with changes").await;
    lead.see("You edited the arguments").await;
    ci.clone().hold(50).wait(&single).await.text();
    let sent = gate.server("pay").sees("tools/call", 1).await.params()["arguments"].clone();
    assert_eq!(sent["account"], 9_007_199_254_740_995_u64);
    assert_eq!(sent["n"], 9_007_199_254_740_997_u64);

    lead.click("Next call").await.see("2 times").await;
    assert_eq!(lead.texts(".like .literal").await, ["9007199254740993", "9007199254740995"]);
    lead.press("a").await.see("Approve 2 calls?").await.press("Enter").await;
    lead.see("You approved 2 calls").await;
    assert_eq!(gate.events(&group[0]), ["call.held", "call.voted", "call.approved"]);
}

#[tokio::test]
async fn a_terminal_approves_a_group_less_what_is_left_out_or_comes_later() {
    let gate = Gate::start(ASK).await;
    let mut like = refunds(&gate, 1..=41).await;
    let mut watch = in_terminal(&gate.command("lead"), "approvals watch");
    answer(&mut watch, "all 41", "l").await;
    answer(&mut watch, "alone", "7").await;
    answer(&mut watch, "all 40", "").await;
    let late = refunds(&gate, [42]).await.remove(0);
    answer(&mut watch, "all 40", "a").await;
    answer(&mut watch, "cents: 7", "q").await;
    assert!(soon("the end of watch", watch.wait()).await.unwrap().success());

    for id in [like.remove(6), late] {
        assert_eq!(gate.events(&id), ["call.held"]);
    }
    assert!(like.iter().all(|id| gate.events(id) == ["call.held", "call.voted", "call.approved"]));
}

/// Runs a command under `script`, which gives it a terminal.
fn in_terminal(lockgate: &Command, arguments: &str) -> Child {
    let lockgate = lockgate.as_std();
    let line = format!("'{}' {arguments}", lockgate.get_program().display());
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]).env_clear();
    script.envs(lockgate.get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.current_dir(lockgate.get_current_dir().unwrap()).kill_on_drop(true);
    script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

/// Types a line once the terminal shows `prompt`, and then the `>` that ends it.
async fn answer(terminal: &mut Child, prompt: &str, line: &str) {
    let screen = terminal.stdout.as_mut().unwrap();
    for awaited in [prompt, "> "] {
        let mut shown = Vec::new();
        while !shown.ends_with(awaited.as_bytes()) {
            shown.push(soon(awaited, screen.read_u8()).await.unwrap());
        }
    }
    terminal.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
}
