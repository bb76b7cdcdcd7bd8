//! What is asked of arguments: the tool's schema, and the functions of conditions.

use std::net::TcpListener;

use lockgate_tests::{Gate, Mock, Setup, Tool, Value, json};

fn with_schema(schema: &Value) -> Setup {
    let pay = Mock::modern().offering([Tool::new("refund").with(json!({"inputSchema": schema}))]);
    Gate::setup().server("pay", pay)
}

#[tokio::test]
async fn arguments_that_do_not_fit_the_schema_are_refused_before_anyone_is_asked() {
    let schema = json!({
        "properties": {"cents": {"$ref": "#/$defs/cents"}},
        "required": ["cents"],
        "$defs": {"cents": {"type": "integer", "minimum": 1}},
    });
    let gate = with_schema(&schema).policy("default = 'ask'").start().await;
    for (arguments, cause) in [
        (json!({}), "\"cents\" is a required"),
        (json!({"cents": "9"}), "arguments/cents"),
        (json!({"cents": 0}), "minimum"),
        (json!({"cents": 1, "Cents": 900}), "only in case"),
    ] {
        let answer = gate.agent("ci").call("pay__refund", arguments).await;
        assert!(answer.refusal().contains(cause), "{}", answer.raw);
        assert_eq!(gate.events(&answer.denied()), ["call.denied"]);
    }
    gate.agent("ci").call("pay__refund", json!({"cents": 9})).await.held();
}

#[tokio::test]
async fn a_key_in_the_wrong_case_is_refused_however_many_subschemas_there_are() {
    let branch = |n| json!({"properties": {format!("key{n}"): {}}});
    let schema = json!({"anyOf": Vec::from_iter((0..600).map(branch))});
    let gate = with_schema(&schema).start().await;
    for key in ["KEY0", "KEY300", "KEY599"] {
        let refusal = gate.agent("ci").call("pay__refund", json!({key: 1})).await.refusal();
        assert!(refusal.contains("only in case"), "{refusal}");
    }
    gate.agent("ci").call("pay__refund", json!({"key0": 1})).await.text();
}

#[tokio::test]
async fn a_reference_out_of_the_schema_is_never_followed() {
    let bait = TcpListener::bind("127.0.0.1:0").unwrap();
    bait.set_nonblocking(true).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    let remote = format!("http://{}/schema.json", bait.local_addr().unwrap());
    for schema in [
        json!({"properties": {"cents": {"$ref": remote}}}),
        json!({"properties": {"cents": {"$ref": format!("file://{}", file.path().display())}}}),
    ] {
        let mut gate = with_schema(&schema).start().await;
        let (agent, arguments) = (gate.agent("ci"), json!({"cents": 1}));
        let refusal = agent.call("pay__refund", arguments.clone()).await.refusal();
        assert!(refusal.contains("check_arguments = false"), "{refusal}");
        gate.configure("servers.pay.check_arguments = false");
        gate.kill_and_restart().await;
        agent.call("pay__refund", arguments).await.text();
    }
    assert_eq!(bait.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_condition_that_goes_over_its_budget_denies_and_is_named() {
    let policy = r#"
      default = "allow"
      [[rule]]
      name = "no twins"
      when = "args.ids.exists(id, !args.ids.exists(other, other == args.ids[0])) && has(args.strict)"
      effect = "deny"
    "#;
    let gate = Gate::start(policy).await;
    let ids = |count| json!({"ids": Vec::from_iter(0..count)});
    gate.agent("ci").call("pay__echo", ids(100)).await.text();

    let answer = gate.agent("ci").call("pay__echo", ids(5_000)).await;
    let refusal = answer.refusal();
    assert!(refusal.contains("no twins") && refusal.contains("budget of 5 million"), "{refusal}");
    assert_eq!(gate.events(&answer.denied()), ["call.denied"]);
}

#[tokio::test]
async fn conditions_see_through_crooked_paths_urls_and_addresses() {
    let policy = r#"rule = [
      { name = "path", when = "path_under(args.path, '/srv/docs')", effect = "allow" },
      { name = "url", when = "in_domain(url_host(args.url), 'example.com')", effect = "allow" },
      { name = "to", when = "email_domain(args.to) == 'example.com'", effect = "allow" },
    ]"#;
    let gate = Gate::start(policy).await;
    for (key, value, passes) in [
        ("path", "/srv//docs/./a/../b", true),
        ("path", "/srv/docs/../keys", false),
        ("path", "/srv/docs//..//keys", false),
        ("path", "/srv/docs-private/a", false),
        ("path", "docs/a", false),
        ("url", "https://WWW.Example.com:8443/a", true),
        ("url", "https://example.com@example.org/", false),
        ("url", "https://example.com.example.org/", false),
        ("url", "https://example.com\\@example.org/", false),
        ("to", "Dev@EXAMPLE.com", true),
        ("to", "dev@example.org, dev@example.com", false),
        ("to", "dev@example.com@example.org", false),
    ] {
        let answer = gate.agent("ci").call("pay__echo", json!({key: value})).await;
        assert_eq!(answer.result()["isError"] != true, passes, "{value}");
    }
}
