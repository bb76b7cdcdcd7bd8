//! The results of a harness's own tools, at `/hooks/post-tool-use`.

use lockgate_tests::http::Request;
use lockgate_tests::{Gate, Mock, Value, each, json, secret, string};

use super::{assert_says, state};

const POLICY: &str = r#"
    default = "allow"
    pattern = [
      { name = "pin", regex = "pin-[0-9]+" },
      { name = "plan", regex = "plan-[0-9]+" },
      { name = "year", regex = "^1999$" },
    ]
    [[handle]]
    name = "tickets"
    from = "builtin/Bash"
    value = "result.structuredContent.stdout"
    tools = ["pay/echo"]
    argument = "text"
    [[source]]
    name = "searches"
    from = "builtin/Grep"
    value = "result.structuredContent.stdout"
    [[rule]]
    name = "strangers"
    tools = ["builtin/Mail"]
    when = "!run.vouched(args.to)"
    effect = "ask"
    [[rule]]
    name = "pins"
    find = ["pin", "year"]
    in = ["results"]
    mask = true
    label = ["private"]
    [[rule]]
    name = "plans"
    find = ["plan"]
    in = ["results"]
    effect = "deny"
    message = "Plans are not for you."
    [[rule]]
    name = "no removing"
    tools = ["builtin/Bash"]
    when = "args.command == 'rm'"
    effect = "deny"
    [[rule]]
    name = "tests first"
    tools = ["pay/refund"]
    when = "!run.passed_since('builtin/Bash', 'builtin/Edit')"
    effect = "deny"
    [[rule]]
    name = "nothing private"
    tools = ["builtin/WebFetch"]
    when = "'private' in run.labels"
    effect = "deny"
"#;

/// The key `ci` is a harness's, and `bot` is not.
async fn start() -> Gate {
    let setup = Gate::setup().policy(POLICY).server("pay", Mock::modern());
    setup.key("ci", "roles = ['agent', 'harness']").start().await
}

/// One use of a tool, in the run `default`.
struct Use<'a> {
    gate: &'a Gate,
    key: &'a str,
    input: Value,
}

impl<'a> Use<'a> {
    fn of(gate: &'a Gate, key: &'a str, tool: &str, id: &str) -> Self {
        let input =
            json!({"tool_name": tool, "tool_use_id": id, "tool_input": {"command": "test"}});
        Self { gate, key, input }
    }

    /// The same, once the gateway has left it to the harness.
    async fn begun(gate: &'a Gate, key: &'a str, tool: &str, id: &str) -> Self {
        let tool_use = Self::of(gate, key, tool, id);
        assert_eq!(tool_use.ask().await, json!({}));
        tool_use
    }

    fn request(&self, route: &str, more: Value) -> Request {
        let mut input = self.input.clone();
        input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        Request::new("POST", &self.gate.url(&format!("/hooks/{route}")))
            .header("lockgate-hold", "0")
            .header("authorization", &format!("Bearer {}", secret(self.key)))
            .json(&input)
    }

    async fn ask(&self) -> Value {
        self.request("pre-tool-use", json!({})).send().await.json().await
    }

    async fn report(&self, more: Value) -> Value {
        self.request("post-tool-use", more).send().await.json().await
    }

    async fn gives(&self, response: Value) -> Value {
        self.report(json!({"hook_event_name": "PostToolUse", "tool_response": response})).await
    }

    async fn prints(&self, stdout: &str) -> Value {
        self.gives(output(stdout)).await
    }

    async fn fails(&self, error: &str) -> Value {
        self.report(json!({"hook_event_name": "PostToolUseFailure", "error": error})).await
    }
}

fn output(stdout: &str) -> Value {
    json!({"stdout": stdout, "stderr": "", "interrupted": false})
}

async fn has_passed(gate: &Gate, key: &str) -> bool {
    gate.agent(key).call("pay__refund", json!({})).await.result()["isError"] != true
}

async fn is_labelled(gate: &Gate, key: &str) -> bool {
    Use::of(gate, key, "WebFetch", "probe").ask().await != json!({})
}

#[tokio::test]
async fn a_report_ends_its_call_even_after_a_restart() {
    let mut gate = start().await;
    Use::begun(&gate, "ci", "Bash", "1").await;
    assert!(!has_passed(&gate, "ci").await);
    gate.kill_and_restart().await;
    assert_eq!(Use::of(&gate, "ci", "Bash", "1").prints("ok").await, json!({}));
    assert!(has_passed(&gate, "ci").await);

    let reported = gate.recorded("call.reported", 1).await;
    assert_eq!(
        [&reported["outcome"], &reported["detail"]["believed"]],
        [&json!("completed"), &json!(true)]
    );
    let call = gate.person("admin").get(&format!("/calls/{}", string(&reported["call"]))).await;
    assert_eq!(call["state"], "completed");
    assert_eq!(call["result"], json!({ "structuredContent": output("ok") }));

    Use::begun(&gate, "ci", "Edit", "2").await;
    assert!(!has_passed(&gate, "ci").await);
}

#[tokio::test]
async fn a_use_that_has_no_id_is_known_by_its_input() {
    let gate = start().await;
    let input = json!({"tool_name": "Bash", "tool_input": {"command": "test"}});
    let unnamed = Use { gate: &gate, key: "ci", input };
    assert_eq!(unnamed.ask().await, json!({}));
    Use::of(&gate, "ci", "Bash", "named").prints("ok").await;
    assert!(!has_passed(&gate, "ci").await);
    unnamed.prints("ok").await;
    assert!(has_passed(&gate, "ci").await);
}

#[tokio::test]
async fn what_is_not_known_to_have_succeeded_has_not_passed() {
    let gate = start().await;
    let responses = [
        (json!({"stdout": "", "backgroundTaskId": "b1"}), "delegated"),
        (json!({"taskId": "b2"}), "delegated"),
        (json!({"stdout": "", "returnCodeInterpretation": "Files differ"}), "failed"),
        (json!({"stdout": "", "interrupted": true}), "failed"),
        (Value::Null, "delegated"),
    ];
    for (nth, (response, outcome)) in (1..).zip(responses) {
        Use::begun(&gate, "ci", "Bash", &nth.to_string()).await.gives(response).await;
        let call = string(&gate.recorded("call.reported", nth).await["call"]);
        assert_eq!(state(&gate, &call).await, outcome);
        assert!(!has_passed(&gate, "ci").await);
    }
    Use::begun(&gate, "ci", "Bash", "failing").await.fails("Exit code 1").await;
    assert!(!has_passed(&gate, "ci").await);

    for later in ["Bash", "Monitor"] {
        let earlier = Use::begun(&gate, "ci", "Bash", "earlier").await;
        let later = Use::begun(&gate, "ci", later, "later").await;
        earlier.prints("ok").await;
        assert!(!has_passed(&gate, "ci").await);
        later.prints("ok").await;
        assert!(has_passed(&gate, "ci").await);
    }
}

#[tokio::test]
async fn a_command_of_codex_has_passed_only_with_the_exit_code_0() {
    let gate = start().await;
    for (code, passes) in [("", false), ("3", false), ("0", true)] {
        let command = Use::begun(&gate, "ci", "Bash", code).await;
        let report =
            command.request("post-tool-use", json!({"turn_id": "t", "tool_response": "ok"}));
        assert_eq!(report.header("lockgate-exit-code", code).send().await.json().await, json!({}));
        assert_eq!(has_passed(&gate, "ci").await, passes, "{code}");
    }
}

#[tokio::test]
async fn without_the_role_a_report_only_narrows() {
    let gate = start().await;
    for (key, is_believed) in [("bot", false), ("ci", true)] {
        Use::begun(&gate, key, "Bash", "1").await.prints("T-1").await;
        assert_eq!(has_passed(&gate, key).await, is_believed);
        let echoed = gate.agent(key).call("pay__echo", json!({"text": "T-1"})).await;
        assert_eq!(echoed.result()["isError"] != true, is_believed);
    }
    let unbelieved = gate.recorded("call.reported", 1).await;
    assert_eq!(
        [&unbelieved["outcome"], &unbelieved["detail"]["believed"]],
        [&Value::Null, &json!(false)]
    );

    Use::begun(&gate, "bot", "Bash", "2").await.fails("pin-1").await;
    assert_eq!(gate.recorded("call.reported", 3).await["outcome"], "failed");
    assert!(is_labelled(&gate, "bot").await);
}

#[tokio::test]
async fn a_result_vouches_only_on_a_harnesss_word_and_does_so_in_a_replay_too() {
    let gate = start().await;
    let mut mail = Use::of(&gate, "bot", "Mail", "mail");
    for (harness, vouches) in [(String::new(), false), (secret("ci"), true)] {
        mail.input["tool_input"] = json!({"to": "ann@example.com", "again": vouches});
        let search = Use::begun(&gate, "bot", "Grep", &vouches.to_string()).await;
        let found = json!({"tool_response": output("ann@example.com")});
        search.request("post-tool-use", found).header("lockgate-harness", &harness).send().await;
        assert_eq!(mail.ask().await == json!({}), vouches);
    }
    let held = gate.person("lead").next_held().await;
    let shown = gate.cli("lead", &["approvals", "show", &held]).await.ok();
    assert_says(&shown, &["first seen in the result of builtin/Grep"]);
    gate.write("draft.toml", POLICY);
    let replay = gate
        .cli("auditor", &["policy", "replay", "draft.toml", "--against-log", "--json"])
        .await
        .json();
    assert_eq!(replay, json!({"calls": 4, "changed": []}));
}

#[tokio::test]
async fn a_report_that_is_not_of_an_open_call_ends_nothing_and_is_screened_all_the_same() {
    let gate = start().await;
    let theirs = Use::begun(&gate, "bot", "Bash", "theirs").await;
    Use { key: "ci", ..theirs }.prints("ok").await;
    let mut denied = Use::of(&gate, "ci", "Bash", "denied");
    denied.input["tool_input"]["command"] = "rm".into();
    assert_ne!(denied.ask().await, json!({}));
    denied.prints("ok").await;
    let mut changed = Use::begun(&gate, "ci", "Bash", "changed").await;
    changed.input["tool_input"]["command"] = "true".into();
    changed.prints("ok").await;
    assert!(gate.records("call.reported").is_empty());

    let twice = Use::begun(&gate, "ci", "Bash", "twice").await;
    twice.fails("Exit code 1").await;
    twice.prints("ok").await;
    assert!(!has_passed(&gate, "ci").await && !has_passed(&gate, "bot").await);

    let answer = Use::of(&gate, "ci", "Bash", "never seen").prints("pin-1").await;
    assert_eq!(answer["hookSpecificOutput"]["updatedToolOutput"], output("[masked:pin]"));
    assert!(is_labelled(&gate, "ci").await && !is_labelled(&gate, "bot").await);
    assert_eq!(gate.records("request.answered").len(), 4);
}

#[tokio::test]
async fn guards_mask_and_withhold_in_the_form_that_each_harness_takes() {
    let gate = start().await;
    let replaced = async |tool, response| {
        let answer = Use::begun(&gate, "bot", tool, "1").await.gives(response).await;
        assert!(!answer.to_string().contains("-1"), "{answer}");
        answer["hookSpecificOutput"]["updatedToolOutput"].clone()
    };
    assert_eq!(replaced("Bash", output("a pin-1")).await, output("a [masked:pin]"));
    assert_eq!(replaced("Bash", output("a plan-1")).await, output(""));
    let found = |content, count| json!({"mode": "content", "content": content, "numLines": count});
    assert_eq!(replaced("Grep", found("plan-1", 1)).await, found("", 1));
    // With a mask in place of a number, Claude Code would keep the original.
    assert_eq!(replaced("Grep", found("pin-1", 1999)).await, found("", 1999));

    for (output, told) in [("a pin-1", "a [masked:pin]"), ("a plan-1", "Plans are not for you.")] {
        let command = Use::begun(&gate, "bot", "Bash", "2").await;
        let answer = command.report(json!({"turn_id": "t", "tool_response": output})).await;
        assert_eq!(answer["decision"], "block");
        assert!(string(&answer["reason"]).ends_with(told), "{answer}");
    }
    let answer = Use::begun(&gate, "bot", "Bash", "3").await.fails("pin-1").await;
    assert_says(&string(&answer["systemMessage"]), &["failed tool"]);

    for reported in gate.records("call.reported") {
        let path = format!("/calls/{}/records", string(&reported["call"]));
        let story = gate.person("admin").get(&path).await.to_string();
        assert!(
            story.contains("[masked:") && !story.contains("pin-1") && !story.contains("plan-1")
        );
    }
}

#[tokio::test]
async fn a_stop_withholds_a_result() {
    let gate = start().await;
    let command = Use::begun(&gate, "ci", "Bash", "1").await;
    gate.cli("admin", &["stop", "--principal", "ci"]).await.ok();
    let answer = command.prints("news").await["hookSpecificOutput"].take();
    assert_eq!(answer["updatedToolOutput"], output(""));
    assert_says(&string(&answer["additionalContext"]), &["stopped this agent"]);
}

#[tokio::test]
async fn a_replay_and_a_search_know_of_reports() {
    let gate = start().await;
    Use::begun(&gate, "ci", "Bash", "1").await.prints("pin-1").await;
    assert!(has_passed(&gate, "ci").await && is_labelled(&gate, "ci").await);
    Use::begun(&gate, "bot", "Bash", "1").await.prints("ok").await;
    assert!(!has_passed(&gate, "bot").await);
    gate.write("draft.toml", POLICY);
    let replay = gate
        .cli("auditor", &["policy", "replay", "draft.toml", "--against-log", "--json"])
        .await
        .json();
    assert_eq!(replay, json!({"calls": 5, "changed": []}));

    // Records are indexed once a block of them is full.
    for _ in 0..128 {
        gate.agent("ci").call("pay__refund", json!({})).await.text();
    }
    let call = string(&gate.recorded("call.reported", 1).await["call"]);
    let story = gate.person("admin").list(&format!("/calls/{call}/records")).await;
    let records: Value = story.iter().map(|chapter| chapter["record"].clone()).collect();
    assert_eq!(each(&records, "event"), ["call.started", "call.ended", "call.reported"]);
}

#[tokio::test]
async fn a_request_that_is_no_report_is_an_http_error() {
    let gate = start().await;
    let command = Use::begun(&gate, "ci", "Bash", "1").await;
    let good = || command.request("post-tool-use", json!({"tool_response": output("ok")}));
    for (request, status) in [
        (good().without("authorization"), 401),
        (good().body("{"), 400),
        (good().header("lockgate-exit-code", "fine"), 400),
        (command.request("post-tool-use", json!({"hook_event_name": "PreToolUse"})), 400),
        (command.request("post-tool-use", json!({"tool_input": 7})), 400),
    ] {
        assert_eq!(request.send().await.status, status);
    }
    assert!(!has_passed(&gate, "ci").await);
}
