//! Approvals, hooks and tasks with the real agent clients, each driven by a scripted model.

mod coding;
pub(crate) mod conversation;
mod hook_results;
mod hooks;
mod impatience;
mod machine;
mod managed;
mod requests;
mod search;
mod snippets;
mod table;
mod tasks;

use lockgate_tests::{Gate, Mock, Setup, Tool, Value, json};

const POLICY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["pay/refund"]
    effect = "ask"
    editable = true

    [[rule]]
    name = "no payouts to strangers"
    tools = ["pay/payout"]
    when = "args.to != 'ops'"
    effect = "deny"
    message = "Only ops is paid out."
"#;

/// A gateway before a server whose `refund` has an output schema, which some clients enforce.
fn setup() -> Setup {
    let schema = json!({"outputSchema": {"type": "object", "required": ["said"]}});
    let refunded = |arguments: &Value| {
        let said = format!("refunded {}", arguments["cents"]);
        json!({"content": [{"type": "text", "text": said}], "structuredContent": {"said": said}})
    };
    let tools = [
        taking("refund", "cents").with(schema).answering(refunded),
        taking("payout", "to").saying(|_| "paid out".into()),
        taking("report", "n").blocking().as_task().saying(|_| "the report".into()),
    ];
    Gate::setup().policy(POLICY).server("pay", Mock::modern().offering(tools))
}

/// Agent Framework sends only the arguments that a tool declares.
fn taking(tool: &str, argument: &str) -> Tool {
    Tool::new(tool).with(json!({"inputSchema": {"properties": {argument: {}}}}))
}

/// Approves the next call that is held.
async fn approve_next(gate: &Gate) {
    gate.person("lead").approve(&gate.person("lead").next_held().await).await;
}

/// A test for each of the named clients, which runs `$story` with that client's name.
macro_rules! for_clients {
    ($story:ident: $($client:ident),+) => {
        mod $story {
            $(#[tokio::test]
            async fn $client() {
                super::$story(&stringify!($client).replace('_', "-")).await;
            })+
        }
    };
}
use for_clients;
