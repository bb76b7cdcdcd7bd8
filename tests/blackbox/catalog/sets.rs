//! Tool sets.

use lockgate_tests::{Gate, Mock, Revision, Tool, Value, json};

const POLICY: &str = "
default = 'allow'
[[rule]]
name = 'no purges'
tools = ['crm/purge']
effect = 'deny'
[[rule]]
name = 'refunds'
tools = ['pay/refund']
effect = 'ask'
approvers = ['role:approver']";

#[tokio::test]
async fn a_set_offers_its_tools_and_no_others_and_never_widens_policy() {
    let crm = Mock::legacy().offering(["find", "purge"].map(Tool::new));
    let setup = Gate::setup().policy(POLICY).server("pay", Mock::modern()).server("crm", crm);
    let setup = setup.server("other", Mock::modern());
    let set = "[toolsets.support]\ntools = ['pay/refund', 'crm/*']\ninstructions = 'Be kind.'";
    let gate = setup.config(set).start().await;

    for revision in [Revision::MODERN, Revision::LEGACY] {
        let agent = gate.agent("ci").speaking(revision).on("/mcp/support");
        let own = ["lockgate__wait", "lockgate__history"];
        assert_eq!(agent.tools().await, [["crm__find", "pay__refund"], own].concat());
        let greeting = agent.greeting().await;
        assert_eq!(greeting["instructions"], "Be kind.");
        assert_eq!(greeting["capabilities"]["prompts"], Value::Null);

        assert_eq!(agent.call("crm__find", json!({})).await.text(), "{}");
        agent.call("crm__purge", json!({})).await.denied();
        for outside in ["pay__echo", "other__echo", "echo", "refund"] {
            assert_eq!(agent.call(outside, json!({})).await.code(), -32602, "{outside}");
        }
        let prompts = agent.request("prompts/list", json!({})).await.result();
        assert_eq!(prompts["prompts"], json!([]));
        agent.request("prompts/get", json!({"name": "pay__greet"})).await.error();
    }
    assert_eq!(gate.server("pay").calls("echo"), 0);
    assert!(gate.server("other").seen("tools/list").is_empty());
    // The lists of two routes are cached apart.
    assert!(gate.agent("ci").tools().await.contains(&"pay__echo".to_owned()));

    let agent = gate.agent("ci").on("/mcp/support");
    let held = agent.call("pay__refund", json!({"cents": 5})).await.held();
    gate.person("lead").approve(&held).await;
    assert_eq!(agent.hold(60).wait(&held).await.text(), "refunded 5");
}

#[tokio::test]
async fn a_set_reads_only_the_resources_that_its_tools_and_their_results_link_to() {
    let app = |uri: &str| json!({"_meta": {"ui": {"resourceUri": uri}}});
    let link = json!({"type": "resource_link", "uri": "file:///report", "name": "report"});
    let tools = [
        Tool::new("clock").with(app("ui://clock")),
        Tool::new("admin").with(app("ui://admin")),
        Tool::new("report").answering(move |_| json!({"content": [link]})),
    ];
    let setup = Gate::setup().server("s", Mock::modern().offering(tools));
    let gate = setup.config("toolsets.few.tools = ['s/clock', 's/report']").start().await;
    let agent = gate.agent("ci").on("/mcp/few");
    let read = async |uri: &str| agent.request("resources/read", json!({"uri": uri})).await;

    let listed = agent.request("resources/list", json!({})).await.result();
    assert_eq!(listed["resources"], json!([]));
    read("ui://clock").await.result();
    for uri in ["ui://admin", "lockgate://s/ui://admin", "file:///report"] {
        read(uri).await.error();
    }
    // An app calls by bare names, which lead no further than the set's own.
    assert_eq!(agent.call("admin", json!({})).await.code(), -32602);
    agent.call("report", json!({})).await.result();
    read("file:///report").await.result();
    assert_eq!(gate.server("s").seen("resources/read").len(), 2);
}
