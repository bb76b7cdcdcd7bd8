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
async fn a_tool_with_a_flawed_schema_is_called_and_the_sound_rest_still_binds() {
    let cases = [
        (json!({"type": "integer", "minimum": 0, "exclusiveMinimum": true}), json!(60)),
        (json!({"type": "int"}), json!(3)),
        (json!({"type": "string", "nullable": true}), json!(null)),
        (json!({"type": "string", "pattern": r"^[\w-.]+$"}), json!("a-b.c")),
    ];
    let tools = cases.iter().enumerate().map(|(n, (x, _))| {
        let schema = json!({"properties": {"x": x, "note": {"type": "string"}}});
        Tool::new(&format!("t{n}")).with(json!({"inputSchema": schema}))
    });
    let gate = Gate::setup().server("s", Mock::legacy().offering(tools)).start().await;
    for (n, (_, x)) in cases.iter().enumerate() {
        let call = async |arguments| gate.agent("ci").call(&format!("s__t{n}"), arguments).await;
        call(json!({"x": x})).await.text();
        assert!(call(json!({"x": x, "note": 5})).await.refusal().contains("arguments/note"));
        assert!(call(json!({"X": x})).await.refusal().contains("only in case"));
        assert_eq!(gate.server("s").calls(&format!("t{n}")), 1);
    }
}

#[tokio::test]
async fn an_invalid_header_mark_costs_a_tool_its_place_only_where_headers_are_sent() {
    let schema = json!({"properties": {"n": {"type": "number", "x-mcp-header": "N"}}});
    let tool = || [Tool::new("t").with(json!({"inputSchema": schema}))];
    let setup = Gate::setup().server("old", Mock::legacy().offering(tool()));
    let gate = setup.server("new", Mock::modern().offering(tool())).start().await;
    let listed = gate.agent("ci").request("tools/list", json!({})).await.result();
    assert_eq!(listed["tools"][0]["inputSchema"]["properties"], json!({"n": {"type": "number"}}));
    assert_eq!(gate.agent("ci").tools().await, ["old__t"]);
    gate.agent("ci").call("old__t", json!({"n": 0.5})).await.text();
}

#[tokio::test]
async fn check_names_each_tool_whose_schema_is_flawed_and_says_how() {
    let tools = [
        Tool::new("sound"),
        Tool::new("count").with(json!({"inputSchema": {"properties": {"n": {"type": "int"}}}})),
        Tool::new("page").with(json!({"outputSchema": {"type": "object", "$ref": "#/$defs/Page"}})),
    ];
    let gate = Gate::setup().server("s", Mock::modern().offering(tools)).unstarted();
    let output = gate.cli("admin", &["check", "--connect"]).await;
    for flaw in [
        "s/count: in inputSchema, #/properties/n/type has a value that it cannot have",
        "s/page: its outputSchema is left out on /mcp, since a `$ref` cannot be compiled",
    ] {
        assert!(output.stderr.contains(flaw), "{}", output.stderr);
    }
    assert!(!output.stderr.contains("s/sound"), "{}", output.stderr);
    output.ok();
}

#[tokio::test]
async fn a_reference_out_of_the_schema_is_never_followed() {
    let bait = TcpListener::bind("127.0.0.1:0").unwrap();
    bait.set_nonblocking(true).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "false").unwrap();
    let remote = format!("http://{}/schema.json", bait.local_addr().unwrap());
    for schema in [
        json!({"properties": {"cents": {"$ref": remote}}}),
        json!({"properties": {"cents": {"$ref": format!("file://{}", file.path().display())}}}),
    ] {
        let gate = with_schema(&schema).start().await;
        gate.agent("ci").call("pay__refund", json!({"cents": 1})).await.text();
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
