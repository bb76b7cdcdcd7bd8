use lockgate_tests::http::Request;
use lockgate_tests::{ALLOW_ALL, Gate, json};

use super::{metric, scrape, scrape_as};

#[tokio::test]
async fn metrics_are_for_those_who_may_read_the_state() {
    let gate = Gate::start(ALLOW_ALL).await;
    assert_eq!(Request::new("GET", &gate.admin_url("/metrics")).send().await.status, 401);
    for (key, status) in [("ci", 403), ("lead", 403), ("auditor", 200), ("admin", 200)] {
        assert_eq!(scrape_as(&gate, key).send().await.status, status, "{key}");
    }
}

#[tokio::test]
async fn the_role_metrics_opens_the_metrics_and_nothing_else() {
    let gate = Gate::start(ALLOW_ALL).await;
    let create = ["keys", "create", "prometheus", "--kind", "person", "--role", "metrics"];
    let key = gate.cli("admin", &create).await.ok();
    let send = async |method: &str, url: String| {
        let bearer = format!("Bearer {}", key.trim());
        Request::new(method, &url).header("authorization", &bearer).send().await
    };
    assert!(
        send("GET", gate.admin_url("/metrics")).await.text().await.contains("lockgate_ready 1")
    );

    let described = gate.person("admin").get("/openapi.json").await;
    let mut refused = 0;
    for (path, item) in described["paths"].as_object().unwrap() {
        let guarded = item.as_object().unwrap().iter().filter(|(_, it)| it["x-action"].is_string());
        for (method, _) in guarded {
            let url = gate.admin_url(&path.replace(['{', '}'], ""));
            assert_eq!(send(&method.to_uppercase(), url).await.status, 403, "{method} {path}");
            refused += 1;
        }
    }
    assert!(refused > 50, "{refused}");
    let sign_in = Request::new("POST", &gate.admin_url("/api/v1/session"));
    assert_eq!(sign_in.json(&json!({ "key": key })).send().await.status, 403);
    assert_eq!(send("POST", gate.url("/mcp")).await.status, 401);
}

#[tokio::test]
async fn a_person_who_also_has_the_role_metrics_keeps_their_other_rights() {
    let setup = Gate::setup().key("both", "kind = 'person'\nroles = ['metrics', 'approver']");
    let gate = setup.start().await;
    assert_eq!(scrape_as(&gate, "both").send().await.status, 200);
    assert!(gate.person("both").list("/approvals").await.is_empty());
}

#[tokio::test]
async fn calls_are_counted_by_what_became_of_them() {
    let rule = "[[rule]]\nname = 'refunds'\ntools = ['pay/refund']\neffect = 'ask'";
    let gate = Gate::start(&format!("{ALLOW_ALL}\n{rule}")).await;
    for tool in ["pay__echo", "pay__echo", "pay__fail", "pay__refund"] {
        gate.agent("ci").hold(0).call(tool, json!({})).await;
    }
    let served = r#"mcp_server_operation_duration_seconds_count{mcp_method_name="tools/call""#;
    let sent = r#"mcp_client_operation_duration_seconds_count{mcp_method_name="tools/call""#;
    for (series, value) in [
        (&*format!(r#"{served},error_type=""}}"#), 2.0),
        (&*format!(r#"{sent},server="pay",error_type="tool_error"}}"#), 1.0),
        (r#"lockgate_records_total{event="call.started"}"#, 3.0),
        (r#"lockgate_open_calls{state="held"}"#, 1.0),
        (r#"lockgate_server_down{server="pay"}"#, 0.0),
        ("lockgate_ready", 1.0),
    ] {
        assert_eq!(metric(&gate, series).await, value, "{series}");
    }
}

#[tokio::test]
async fn no_name_that_a_caller_makes_up_adds_a_series() {
    let gate = Gate::start(ALLOW_ALL).await;
    let series_after = async |name: String| {
        let agent = gate.agent("ci").in_run(&name).named(&name);
        agent.request(&name, json!({})).await;
        agent.call(&format!("pay__{name}"), json!({})).await;
        scrape(&gate).await.lines().count()
    };
    let first = series_after("invented".into()).await;
    for number in 0..3 {
        assert_eq!(series_after(format!("invented{number}")).await, first);
    }
    assert!(!scrape(&gate).await.contains("invented"));
}
