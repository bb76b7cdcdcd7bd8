//! The real `server-everything`, directly and through the gateway: no difference but those of
//! `docs/reference/compatibility.md`.

use std::collections::BTreeMap;

use lockgate_tests::{Gate, Revision, TASKS, Value, built, each, installed, json, repository};

use crate::sdk::{Peer, Sdk};

/// The server writes the time of day into some resources.
const STOPPED_CLOCK: &str = "data:text/javascript,Date.prototype.toLocaleTimeString=()=>'noon'";
/// Runs only as a task, which neither client asks for.
const TASK_TOOL: &str = "tools/call simulate-research-query";

/// The reply to each request.
type Transcript = BTreeMap<String, Value>;

#[tokio::test]
async fn a_legacy_client_sees_no_difference_over_http() {
    compare(Sdk::TypeScript, "http").await;
}

#[tokio::test]
async fn a_legacy_client_sees_no_difference_over_the_old_transport() {
    compare(Sdk::TypeScript, "sse").await;
}

#[tokio::test]
async fn a_legacy_client_sees_no_difference_over_stdio() {
    compare(Sdk::TypeScript, "stdio").await;
}

#[tokio::test]
async fn a_modern_client_sees_no_difference_over_http() {
    compare(Sdk::Python, "http").await;
}

#[tokio::test]
async fn a_modern_client_sees_no_difference_over_stdio() {
    compare(Sdk::Python, "stdio").await;
}

async fn compare(sdk: Sdk, transport: &str) {
    let (node, lockgate) = (installed("node"), built("lockgate"));
    let script = repository().join(".tools/npm/node_modules/.bin/mcp-server-everything");
    let directly = [node.to_str().unwrap(), "--import", STOPPED_CLOCK, script.to_str().unwrap()];
    let setup = Gate::setup().program("all", &node, &directly[1..]);
    let settings = "servers.all.follow_changes = true\nwaiting.hold.default = '1m'";
    let gate = setup.config(settings).start().await;
    let url = gate.url(if transport == "sse" { "/sse/all" } else { "/mcp/all" });
    let target = match transport {
        "stdio" => vec![lockgate.to_str().unwrap(), "stdio", "--url", &url],
        _ => vec![url.as_str()],
    };
    let record = async |transport, target: &[&str]| {
        let args = [&["--answer", "--transport", transport, "--"], target].concat();
        transcript(sdk.connect(&gate, &args).await).await
    };

    let (mut direct, mut through) =
        tokio::join!(record("stdio", &directly), record(transport, &target));

    assert!(direct.len() > 30, "{direct:?}");
    let report = |replies: &mut Transcript| replies.remove(TASK_TOOL).unwrap().to_string();
    assert!(!report(&mut direct).contains("Research Report"));
    assert!(report(&mut through).contains("Research Report"));
    let mut differences = Vec::new();
    for request in direct.keys().chain(through.keys().filter(|it| !direct.contains_key(*it))) {
        let [direct, through] =
            [&direct, &through].map(|it| it.get(request).unwrap_or(&Value::Null));
        differ(request, direct, through, &mut differences);
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

async fn transcript(mut peer: Peer) -> Transcript {
    let mut replies = Transcript::from([("greeting".into(), peer.greeting.clone())]);
    let mut ask = async |method: &str, params: Value| {
        let mut reply = peer.request(method, params.clone()).await;
        // Directly, the server fetches roots on a timer; through the gateway, when it needs them.
        let notifications = reply["notifications"].as_array_mut().unwrap();
        notifications.retain(|it| !it.to_string().contains("Roots updated"));
        let subject = params["name"].as_str().or(params["uri"].as_str()).unwrap_or_default();
        replies.insert(format!("{method} {subject}"), reply.clone());
        reply["result"].clone()
    };
    for name in each(&ask("prompts/list", json!({})).await["prompts"], "name") {
        let arguments = json!({
            "city": "Oslo", "department": "Sales", "name": "Eve", "resourceType": "Text", "resourceId": "1",
        });
        ask("prompts/get", json!({"name": name, "arguments": arguments})).await;
    }
    let about = json!({"type": "ref/prompt", "name": "completable-prompt"});
    ask(
        "completion/complete",
        json!({"ref": about, "argument": {"name": "department", "value": "S"}}),
    )
    .await;
    for name in each(&ask("tools/list", json!({})).await["tools"], "name") {
        ask("tools/call", json!({"name": name, "arguments": arguments(&name)})).await;
        // Left on, these send messages by the clock.
        if name.starts_with("toggle-") {
            ask("tools/call", json!({"name": name, "arguments": {}})).await;
        }
    }
    let mut uris = each(&ask("resources/list", json!({})).await["resources"], "uri");
    let templates = ask("resources/templates/list", json!({})).await;
    let templates = each(&templates["resourceTemplates"], "uriTemplate");
    uris.extend(templates.iter().map(|template| template.replace("{resourceId}", "2")));
    for uri in uris {
        ask("resources/read", json!({"uri": uri})).await;
    }
    replies
}

fn arguments(tool: &str) -> Value {
    match tool {
        "echo" => json!({"message": "héllo"}),
        "get-annotated-message" => json!({"messageType": "error", "includeImage": true}),
        "get-structured-content" => json!({"location": "Chicago"}),
        "get-sum" => json!({"a": 0.1, "b": 0.2}),
        // Its default is to download a file.
        "gzip-file-as-resource" => json!({"name": "a.gz", "data": "data:text/plain,hello"}),
        "simulate-research-query" => json!({"topic": "gates"}),
        "trigger-long-running-operation" => json!({"duration": 0.3, "steps": 3}),
        "trigger-sampling-request" => json!({"prompt": "Hello"}),
        "trigger-url-elicitation" => json!({"url": "https://example.com", "elicitationId": "1"}),
        _ => json!({}),
    }
}

pub(crate) fn differ(place: &str, direct: &Value, through: &Value, found: &mut Vec<String>) {
    match (direct, through) {
        _ if direct == through || is_documented(place, direct, through) => {}
        (Value::Object(a), Value::Object(b)) => {
            for key in a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))) {
                differ(&format!("{place}.{key}"), &direct[key], &through[key], found);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| differ(&format!("{place}[]"), a, b, found));
        }
        _ => found.push(format!(
            "{place}\n  directly: {:.300}\n  through:  {:.300}",
            direct.to_string(),
            through.to_string()
        )),
    }
}

fn is_documented(place: &str, direct: &Value, through: &Value) -> bool {
    let is_at = |ends: &[&str]| ends.iter().any(|end| place.ends_with(end));
    match place {
        "tools/call get-env.result.content[].text" => !through.to_string().contains("LOCKGATE_KEY"),
        "tools/list .result.tools[].execution.taskSupport" => {
            direct == "required" && through == "optional"
        }
        // The rest is a modern client's, which directly has to fall back to the server's revision.
        "greeting.protocolVersion" => through == Revision::MODERN.0,
        "greeting.capabilities.tasks" => through.is_null(),
        "greeting.capabilities.extensions" => *through == json!({TASKS: {}}),
        _ => {
            direct.is_null()
                && is_at(&[".result.resultType", ".result.ttlMs", ".result.cacheScope"])
        }
    }
}
