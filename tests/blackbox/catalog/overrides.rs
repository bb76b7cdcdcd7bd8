//! Tools as the operator offers them.

use lockgate_tests::{Gate, Mock, Tool, Value, json};

const OVERRIDE: &str = "
[servers.git.tools.create_issue]
name = 'file_bug'
description = 'Files a bug.'
fixed = { owner = 'example', due = 2030-01-02 }
from_caller = { author = 'user' }
[keys.ada]
secret = 'the-secret-of-ada-which-is-long-enough-to-pass'
user = 'Ada@example.com'
roles = ['agent']";

fn tracker() -> Mock {
    let text = json!({"type": "string"});
    let properties = json!({"owner": text, "due": text, "author": text, "title": text});
    let schema = json!({"properties": properties, "required": ["owner", "author", "title"]});
    let create = Tool::new("create_issue").with(json!({"inputSchema": schema}));
    Mock::modern().offering([Tool::new("file_bug"), create])
}

fn ada(gate: &Gate) -> lockgate_tests::Agent {
    gate.agent("ci").bearer("the-secret-of-ada-which-is-long-enough-to-pass")
}

fn sent(title: &str) -> Value {
    json!({"owner": "example", "due": "2030-01-02", "author": "ada@example.com", "title": title})
}

#[tokio::test]
async fn the_model_sees_the_override_and_everybody_else_what_is_really_sent() {
    let policy = "default = 'deny'\n[[rule]]\nname = 'ours'\ntools = ['git/create_issue']
        when = \"args.owner == 'example'\"\neffect = 'ask'\napprovers = ['role:approver']\neditable = true";
    let gate = Gate::setup().policy(policy).server("git", tracker()).config(OVERRIDE).start().await;
    let (agent, lead) = (ada(&gate).in_run("bugs"), gate.person("lead"));

    let listed = agent.request("tools/list", json!({})).await.result()["tools"][0].take();
    assert_eq!(listed["name"], "git__file_bug");
    assert_eq!(listed["description"], "Files a bug.");
    assert_eq!(listed["inputSchema"]["properties"], json!({"title": {"type": "string"}}));
    assert_eq!(listed["inputSchema"]["required"], json!(["title"]));
    assert_eq!(ada(&gate).on("/mcp/git").tools().await[0], "file_bug");
    assert_eq!(agent.call("git__create_issue", sent("a")).await.code(), -32602);

    let asked = json!({"title": "a", "owner": "rival", "AUTHOR": "eve"});
    let held = agent.call("git__file_bug", asked).await.held();
    let approval = lead.get(&format!("/approvals/{held}")).await;
    assert_eq!((&approval["tool"], &approval["arguments"]), (&json!("create_issue"), &sent("a")));

    let approve = format!("/approvals/{held}/approve");
    let mut moved = sent("b");
    moved["author"] = json!("eve@example.com");
    assert_eq!(lead.post(&approve, json!({"arguments": moved})).await.status, 422);
    assert_eq!(lead.post(&approve, json!({"arguments": sent("b")})).await.status, 200);
    let told = ada(&gate).in_run("bugs").hold(60).wait(&held).await.text();
    assert!(told.contains(r#"approved as: {"title":"b"}"#), "{told}");
    let call = gate.server("git").sees("tools/call", 1).await;
    assert_eq!(call.params()["name"], "create_issue");
    assert_eq!(call.params()["arguments"], sent("b"));
    let history = agent.call("lockgate__history", json!({})).await.text();
    assert!(history.contains(r#""arguments":{"title":"b"}"#), "{history}");

    // A key with no user has nothing to fill `author` with, and may not bring its own.
    assert!(!gate.agent("ci").tools().await.contains(&"git__file_bug".to_owned()));
    let refusal = gate.agent("ci").call("git__file_bug", sent("c")).await.refusal();
    assert!(refusal.contains("the caller's user"), "{refusal}");
    gate.logged("takes the name of the tool `file_bug`").await;

    let explain = ["policy", "explain", "git/create_issue", "--live", "--principal", "ada"];
    let explained = gate.cli("admin", &explain).await.ok();
    assert!(explained.starts_with("ask, from ours"), "{explained}");
}

#[tokio::test]
async fn a_call_that_was_held_with_other_fixed_values_is_not_sent() {
    let policy = "default = 'ask'";
    let mut gate =
        Gate::setup().policy(policy).server("git", tracker()).config(OVERRIDE).start().await;
    let held = ada(&gate).call("git__file_bug", json!({"title": "a"})).await.held();
    gate.configure("servers.git.tools.create_issue.fixed.owner = 'moved'");
    gate.kill_and_restart().await;
    gate.person("lead").approve(&held).await;
    let refusal = ada(&gate).hold(60).wait(&held).await.refusal();
    assert!(refusal.contains("fixed arguments have changed"), "{refusal}");
    assert_eq!(gate.server("git").calls("create_issue"), 0);
}

#[tokio::test]
async fn the_operators_annotations_are_believed_over_the_servers() {
    let policy =
        "default = 'deny'\n[[rule]]\nname = 'reads'\nwhen = 'tool.read_only'\neffect = 'allow'";
    let tools = || [Tool::new("get"), Tool::new("peek").read_only(), Tool::new("wipe").read_only()];
    let setup = Gate::setup().policy(policy).server("a", Mock::modern().offering(tools()));
    let setup = setup.server("b", Mock::modern().offering(tools()));
    let config = "servers.a.tools.get.read_only = true
        servers.b = { trust_annotations = true, tools.wipe.destructive = true }";
    let gate = setup.config(config).start().await;
    let listed = gate.agent("ci").request("tools/list", json!({})).await.result();
    assert_eq!(listed["tools"][0]["annotations"], json!({"readOnlyHint": true}));
    assert_eq!(gate.agent("ci").tools().await, ["a__get", "b__peek"]);
    gate.agent("ci").call("b__wipe", json!({})).await.denied();
}

#[tokio::test]
async fn a_draft_goes_by_the_operators_annotations_and_wants_no_fixed_value_vouched() {
    let text = json!({"type": "string"});
    let all = json!({"properties": {"owner": text, "to": text}, "required": ["owner", "to"]});
    let tools = [Tool::new("get_rid"), Tool::new("share").with(json!({ "inputSchema": all }))];
    let config = "[servers.a.tools]
        get_rid.destructive = true
        share = { fixed.owner = 'example', destructive = false }";
    let gate = Gate::setup().server("a", Mock::modern().offering(tools)).config(config);
    let gate = gate.start().await;
    let draft = gate.cli("admin", &["policy", "suggest", "--from", "catalog"]).await.ok();
    assert!(draft.contains("run.vouched([args.to])"), "{draft}");
    assert!(draft.contains("can delete or overwrite:\n#   a/get_rid"), "{draft}");
}

#[tokio::test]
async fn settings_for_what_a_server_does_not_have_are_reported() {
    let config = "servers.git.tools = { create_isue.name = 'bug', create_issue.fixed.org = 'x' }
        toolsets.few.tools = ['git/close_*']";
    let gate = Gate::setup().server("git", tracker()).config(config).start().await;
    // With `org` in the place of `owner`, the model would choose the owner.
    assert!(!gate.agent("ci").tools().await.contains(&"git__create_issue".to_owned()));
    let refusal = gate.agent("ci").call("git__create_issue", sent("a")).await.refusal();
    assert!(refusal.contains("lacks an argument that the operator fixes"), "{refusal}");
    assert_eq!(gate.server("git").calls("create_issue"), 0);
    let checked = gate.cli("admin", &["check", "--connect"]).await.failure();
    let listed = gate.cli("admin", &["servers"]).await.stderr;
    for fault in [
        "[servers.git.tools.create_isue] names a tool that the server does not have; did you mean",
        "[servers.git.tools.create_issue] fixes `org`, which is not in the tool's schema",
        "`git/close_*` in [toolsets.few] matches no tool of `git`",
    ] {
        gate.logged(fault).await;
        assert!(checked.contains(fault) && listed.contains(fault), "{fault}");
    }
}
