//! A set with `search`: finding tools by words and by meaning, and calling what was found.

mod calling;
mod finding;
mod meaning;

use lockgate_tests::{Agent, Answer, Gate, Mock, Setup, Tool, Value, each, json};

const FIND: &str = "lockgate__find_tools";
const CALL: &str = "lockgate__call";
const SET: &str = "/mcp/found";

/// A gateway with two sets of all that `pay` offers, of which one is searched.
fn setup(pay: Mock) -> Setup {
    let sets = "toolsets.found = { tools = ['pay/*'], search = true }
        toolsets.listed = { tools = ['pay/*'] }";
    Gate::setup().server("pay", pay).config(sets)
}

fn described(name: &str, description: &str) -> Tool {
    Tool::new(name).with(json!({ "description": description }))
}

async fn search(agent: &Agent, query: &str) -> Value {
    agent.call(FIND, json!({ "query": query })).await.result()
}

fn names(result: &Value) -> Vec<String> {
    each(&result["structuredContent"]["tools"], "name")
}

async fn wrapped(agent: &Agent, name: &str, arguments: Value) -> Answer {
    agent.call(CALL, json!({ "name": name, "arguments": arguments })).await
}
