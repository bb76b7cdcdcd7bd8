//! The dashboard and the alert rules in `deploy/`, at a real Prometheus that scrapes a gateway.

use std::process::Stdio;

use lockgate_tests::http::Request;
use lockgate_tests::{
    Gate, Mock, Output, Port, Value, each, eventually, installed, json, repository, secret, string,
};
use tokio::process::Command;

const WITNESS: &str =
    "lockgate-witness/5f0c2a9e41d7b386+88f44974+BNdamAGCsQq31Uv+08lkBzoO4XLz2qYjJa8CGmj3B1Ea";

async fn promtool(words: &[&str]) -> Output {
    Output::of(Command::new(installed("promtool")).args(words), "").await
}

#[tokio::test]
async fn every_panel_has_data_and_a_dead_server_raises_its_alert() {
    let files = repository().join("deploy/monitoring");
    let rules = files.join("alerts.yaml");
    promtool(&["check", "rules", rules.to_str().unwrap()]).await.ok();

    let setup = Gate::setup().server("pay", Mock::modern()).server("mail", Mock::legacy());
    let setup = setup.key("prometheus", "kind = 'person'\nroles = ['metrics']");
    let nobody = Port::reserve();
    let witness = format!("url = 'http://{}', key = '{WITNESS}'", nobody.address());
    let setup = setup.config(&format!("witnesses.away = {{ {witness} }}"));
    let gate = setup.config("sinks.copy.file = 'copy.jsonl'").start().await;
    for tool in ["pay__echo", "pay__fail", "mail__echo"] {
        gate.agent("ci").call(tool, json!({})).await;
    }
    gate.server("mail").go_down().await;

    let config = json!({
        "global": { "scrape_interval": "500ms", "evaluation_interval": "500ms" },
        "rule_files": [rules],
        "scrape_configs": [{
            "job_name": "lockgate",
            "authorization": { "credentials": secret("prometheus") },
            "static_configs": [{ "targets": [gate.admin_url("").replace("http://", "")] }],
        }],
    });
    gate.write("prometheus.yaml", &config.to_string());
    let port = Port::reserve();
    let url = format!("http://{}", port.address());
    let mut prometheus = Command::new(installed("prometheus"));
    prometheus.arg(format!("--web.listen-address={}", port.address()));
    prometheus.args(["--config.file=prometheus.yaml", "--storage.tsdb.path=series"]);
    prometheus.current_dir(gate.path("")).stderr(Stdio::null()).kill_on_drop(true);
    drop(port);
    let _prometheus = prometheus.spawn().unwrap();

    let series = async |query: &str| {
        let found = promtool(&["query", "instant", "--format=json", &url, query]).await;
        let found: Value = serde_json::from_str(&found.stdout).ok()?;
        found.as_array().filter(|series| !series.is_empty()).cloned()
    };
    let alerts = eventually("an alert", async || series("ALERTS{witness=''}").await).await;
    let labels = json!(alerts.iter().map(|alert| &alert["metric"]).collect::<Vec<_>>());
    assert_eq!(each(&labels, "alertname"), ["LockgateServerDown"]);
    assert_eq!(each(&labels, "server"), ["mail"]);
    let of_witness = "ALERTS{alertname='LockgateWitnessDown', witness='away'}";
    eventually(of_witness, async || series(of_witness).await).await;

    let dashboard = std::fs::read_to_string(files.join("dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    for panel in dashboard["panels"].as_array().unwrap() {
        let query = string(&panel["targets"][0]["expr"]).replace("$__rate_interval", "1m");
        eventually(&query, async || series(&query).await).await;
    }

    // An alert that names no series would never be raised. This one has none while all is well.
    let groups = Request::new("GET", &format!("{url}/api/v1/rules")).send().await.text().await;
    let groups: Value = serde_json::from_str(&groups).unwrap();
    let rules = &groups["data"]["groups"][0]["rules"];
    assert!(each(rules, "health").iter().all(|health| health == "ok"), "{rules}");
    let queries = each(rules, "query").join(" ");
    let words = queries.split(|it: char| !it.is_ascii_alphabetic() && it != '_');
    for name in words.filter(|word| word.starts_with("lockgate_") || word.starts_with("mcp_")) {
        assert!(name == "lockgate_unmatched_patterns" || series(name).await.is_some(), "{name}");
    }
}
