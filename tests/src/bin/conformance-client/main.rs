//! The client that the conformance suite's client scenarios run: a gateway before the scenario's
//! server, and an agent that makes it send what the scenario wants to see.

#![expect(clippy::expect_used, reason = "it fails the scenario")]

mod authorization;

use std::env;

use lockgate_tests::{Agent, Gate, Revision, Value, each, json};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let url = env::args().nth(1).expect("usage: conformance-client URL");
    let scenario = env::var("MCP_CONFORMANCE_SCENARIO").expect("the suite names the scenario");
    // One scenario sends `null` for a boolean, and wants it to arrive.
    let server = format!("[servers.suite]\nurl = '{url}'\ncheck_arguments = false");
    let mut setup = Gate::setup().config(&server);
    // A legacy agent sends none of the modern headers, so all that arrive are the gateway's work.
    let is_about_headers = scenario.starts_with("http-");
    if is_about_headers {
        setup = setup.config(&format!("servers.suite.revision = '{}'", Revision::MODERN.0));
    }
    let mut gate = setup.start().await;
    if scenario.starts_with("auth/") {
        return authorization::play(&scenario, gate).await;
    }
    let mut agent = gate.agent("ci").on("/mcp/suite");
    if is_about_headers {
        agent = agent.speaking(Revision::LEGACY);
    }
    play(&scenario, &agent.declaring(json!({ "elicitation": {}, "sampling": {} }))).await;
    gate.stop().await;
}

async fn play(scenario: &str, agent: &Agent) {
    let list =
        async |method, member| agent.request(method, json!({})).await.result()[member].take();
    let tools = list("tools/list", "tools").await;
    match scenario {
        "initialize" | "request-metadata" | "json-schema-ref-no-deref" => {}
        "http-custom-headers" => {
            let context = env::var("MCP_CONFORMANCE_CONTEXT").expect("the suite names the calls");
            let context: Value = context.parse().expect("the context is JSON");
            for params in context["toolCalls"].as_array().into_iter().flatten() {
                call(agent, params.clone()).await;
            }
        }
        "json-schema-2020-12-preservation" => {
            let mut tools = tools.as_array().into_iter().flatten();
            let tool = tools.find(|tool| tool["name"] == "json_schema_2020_12_tool");
            let arguments = json!({ "schema": tool.expect("the tool is listed")["inputSchema"] });
            call(agent, json!({ "name": "json_schema_echo", "arguments": arguments })).await;
        }
        _ => {
            for name in each(&tools, "name") {
                let arguments = json!({ "a": 2, "b": 3, "region": "north" });
                call(agent, json!({ "name": name, "arguments": arguments })).await;
            }
            for uri in each(&list("resources/list", "resources").await, "uri") {
                agent.request("resources/read", json!({ "uri": uri })).await.result();
            }
            for name in each(&list("prompts/list", "prompts").await, "name") {
                agent.request("prompts/get", json!({ "name": name })).await.result();
            }
        }
    }
}

/// Calls a tool, and accepts each form that it sends.
async fn call(agent: &Agent, mut params: Value) {
    loop {
        let result = agent.request("tools/call", params.clone()).await.result();
        let Some(requests) = result["inputRequests"].as_object() else { return };
        let answers = requests.iter().map(|(key, request)| (key.clone(), accept(request)));
        params["inputResponses"] = Value::Object(answers.collect());
        params["requestState"] = result["requestState"].clone();
    }
}

fn accept(request: &Value) -> Value {
    let fields = request["params"]["requestedSchema"]["properties"].as_object();
    let filled = (fields.into_iter().flatten())
        .map(|(name, field)| (name.clone(), field.get("default").cloned().unwrap_or(true.into())));
    json!({ "action": "accept", "content": Value::Object(filled.collect()) })
}
