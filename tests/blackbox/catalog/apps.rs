//! MCP Apps on `/mcp`.

use lockgate_tests::{Gate, Mock, Tool, json};

fn with_app(tools: &[(&str, &str)]) -> Mock {
    let ui = json!({"_meta": {"ui": {"resourceUri": "ui://clock/app.html"}}});
    let shown_to = |(name, whom): &(&str, &str)| {
        Tool::new(name).with(json!({"_meta": {"ui": {"visibility": [whom]}}}))
    };
    let tools = [Tool::new("clock").with(ui), Tool::new("plain")]
        .into_iter()
        .chain(tools.iter().map(shown_to));
    Mock::legacy().offering(tools)
}

#[tokio::test]
async fn an_app_calls_its_servers_tools_by_their_bare_names_and_policy_judges_them() {
    let policy = "default = 'allow'\n[[rule]]\nname = 'r'\ntools = ['s/tick']\nwhen = 'has(args.no)'\neffect = 'deny'";
    let setup = Gate::setup().policy(policy).server("other", Mock::modern());
    let gate = setup.server("s", with_app(&[("tick", "app"), ("think", "model")])).start().await;
    let host = gate.agent("ci");
    host.call("s__clock", json!({})).await.text();
    let read = host.request("resources/read", json!({"uri": "ui://clock/app.html"})).await;
    assert_eq!(read.result()["contents"][0]["text"], gate.server("s").url());

    for name in ["tick", "plain"] {
        assert_eq!(host.call(name, json!({})).await.text(), "{}");
    }
    host.call("tick", json!({"no": 1})).await.denied();
    assert_eq!(gate.server("s").calls("tick"), 1);
    // One is not for apps, and the other's server has none.
    for name in ["think", "echo"] {
        assert_eq!(host.call(name, json!({})).await.code(), -32602);
    }
}

#[tokio::test]
async fn two_servers_apps_are_never_taken_for_each_other() {
    let setup = Gate::setup().server("a", with_app(&[("tick", "app")]));
    let gate = setup.server("b", with_app(&[("tick", "app")])).start().await;
    let host = gate.agent("ci");
    let refusal = host.call("tick", json!({})).await.error()["message"].to_string();
    assert!(refusal.contains("More than one server"), "{refusal}");

    let listed = host.request("tools/list", json!({})).await.result();
    for server in ["a", "b"] {
        let is_clock = |it: &&lockgate_tests::Value| it["name"] == format!("{server}__clock");
        let clock = listed["tools"].as_array().unwrap().iter().find(is_clock).unwrap();
        let uri = clock["_meta"]["ui"]["resourceUri"].as_str().unwrap();
        assert!(uri.starts_with("ui://"), "{uri}");
        let read = host.request("resources/read", json!({"uri": uri})).await.result();
        assert_eq!(read["contents"][0]["text"], gate.server(server).url());
        assert_eq!(gate.server(server).calls("tick"), 0);
    }
}
