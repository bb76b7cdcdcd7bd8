//! Popular servers from npm and PyPI, directly and through a gateway with default settings: no
//! difference but those of `docs/reference/compatibility.md`. `servers/servers.toml` says what
//! each is asked.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Stdio;

use futures_util::stream::{self, StreamExt};
use lockgate_tests::{Gate, Revision, Value, each, installed, json, repository, soon};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use crate::everything::differ;
use crate::sdk::Sdk;

/// How many servers are asked at once. Starting one keeps a core busy.
const AT_ONCE: usize = 3;
const LISTS: [(&str, &str); 4] = [
    ("tools", "tools/list"),
    ("prompts", "prompts/list"),
    ("resources", "resources/list"),
    ("resources", "resources/templates/list"),
];

type Servers = BTreeMap<String, Value>;

#[tokio::test]
async fn popular_servers_answer_the_same_through_the_gateway_across_two_restarts() {
    let scratch = tempfile::tempdir().unwrap();
    let (home, work) = (scratch.path(), &scratch.path().join("work"));
    let servers = servers(work);
    assert!(servers.len() >= 20);

    lay_out(work).await;
    let direct = for_each(&servers, async |_, server| directly(server, home, work).await).await;

    let settings = servers.iter().map(|(name, server)| {
        let (command, args) = command_line(server);
        let env = server.get("env").cloned().unwrap_or(json!({}));
        (name, json!({"command": command, "args": args, "env": env, "cwd": work}))
    });
    let config = toml::to_string(&json!({"servers": BTreeMap::from_iter(settings)})).unwrap();
    let mut gate = Gate::setup().config(&config).env("HOME", home.to_str().unwrap()).unstarted();
    for start in 0..3 {
        lay_out(work).await;
        gate.restart().await;
        // Otherwise the store would answer for the servers that are only listed.
        for name in servers.keys().filter(|_| start > 0) {
            gate.person("admin").post(&format!("/servers/{name}/restart"), json!({})).await;
        }
        let through = for_each(&servers, async |name, server| {
            let agent = gate.agent("ci").speaking(Revision::LEGACY).on(&format!("/mcp/{name}"));
            let ask = async |method: &str, params| agent.request(method, params).await.message;
            transcript(server, agent.greeting().await, ask).await
        });
        let mut differences = Vec::new();
        for (name, through) in through.await {
            let mut found = Vec::new();
            for (request, direct) in direct[&name].as_object().unwrap() {
                differ(request, &as_documented(request, direct), &through[request], &mut found);
            }
            differences.extend(found.iter().map(|it| format!("{name}: {it}")));
        }
        assert!(differences.is_empty(), "after {start} restarts:\n{}", differences.join("\n"));
        if start == 2 {
            all_are_in_the_merged_list(&gate, &direct).await;
        }
        gate.stop().await;
    }
}

/// A direct reply, with what the gateway adds to give a client all of its revision.
fn as_documented(request: &str, direct: &Value) -> Value {
    let mut reply = direct.clone();
    if request == "greeting" {
        reply["protocolVersion"] = Revision::LEGACY.0.into();
        let capabilities = &mut reply["capabilities"];
        capabilities["tasks"] =
            json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
        for (kind, _) in LISTS {
            if capabilities[kind].is_object() {
                capabilities[kind]["listChanged"] = true.into();
            }
        }
    } else if request == "resources/templates/list " && direct["error"]["code"] == -32601 {
        reply = json!({"result": {"resourceTemplates": []}, "error": null});
    }
    reply
}

/// Real schemas are sound, so none may have been mended.
async fn all_are_in_the_merged_list(gate: &Gate, direct: &Servers) {
    let written = direct.values().filter_map(|it| it["tools/list "]["result"]["tools"].as_array());
    let written = Vec::from_iter(written.flatten());
    let mut client = Sdk::TypeScript.connect(gate, &[&gate.url("/mcp")]).await;
    let reply = client.request("tools/list", json!({})).await;
    let listed = reply["result"]["tools"].as_array().unwrap_or_else(|| panic!("{reply}"));
    let listed = Vec::from_iter(listed.iter().filter(|it| it["name"] != "lockgate__instructions"));
    assert_eq!(listed.len(), written.len(), "{:?}", each(&reply["result"]["tools"], "name"));
    for (listed, written) in listed.iter().zip(written) {
        for schema in ["inputSchema", "outputSchema"] {
            assert_eq!(listed[schema], written[schema], "{}", listed["name"]);
        }
    }
}

fn servers(work: &Path) -> Servers {
    let text = fs::read_to_string(repository().join("tests/servers/servers.toml")).unwrap();
    toml::from_str(&text.replace("$WORK", work.to_str().unwrap())).unwrap()
}

fn command_line(server: &Value) -> (String, Vec<String>) {
    let mut words: Vec<String> = serde_json::from_value(server["run"].clone()).unwrap();
    let is_script = words[0].starts_with("node_modules");
    words[0] = repository().join(".tools/servers").join(&words[0]).display().to_string();
    let command = if is_script { installed("node").display().to_string() } else { words.remove(0) };
    (command, words)
}

/// Gives each round the same files to start from.
async fn lay_out(work: &Path) {
    if work.exists() {
        fs::remove_dir_all(work).unwrap();
    }
    fs::create_dir_all(work.join("repo")).unwrap();
    for (name, text) in [
        ("a.drawio", r#"<mxfile><diagram id="a" name="A"><mxGraphModel/></diagram></mxfile>"#),
        ("a.js", "var unused;"),
        ("eslint.config.mjs", "export default [{ rules: { 'no-unused-vars': 'error' } }];"),
        ("repo/a", "a"),
    ] {
        fs::write(work.join(name), text).unwrap();
    }
    let init = Command::new("git").arg("init").arg(work.join("repo")).output().await;
    assert!(init.unwrap().status.success());
}

async fn for_each(servers: &Servers, ask: impl AsyncFn(&str, &Value) -> Value) -> Servers {
    let ask = &ask;
    let answers = stream::iter(servers)
        .map(|(name, server)| async move { (name.clone(), ask(name, server).await) });
    answers.buffer_unordered(AT_ONCE).collect().await
}

/// An SDK would drop members that it does not know, so this speaks for itself.
async fn directly(server: &Value, home: &Path, work: &Path) -> Value {
    let (program, args) = command_line(server);
    let mut command = Command::new(program);
    command.args(args).current_dir(work).env_clear().env("HOME", home);
    command.env("PATH", std::env::var_os("PATH").unwrap());
    for (name, value) in server["env"].as_object().into_iter().flatten() {
        command.env(name, value.as_str().unwrap());
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut process = command.kill_on_drop(true).spawn().unwrap();
    let mut stdin = process.stdin.take().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    let mut id = 0;
    let mut ask = async |method: &str, params: Value| {
        id += 1;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        stdin.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        let reply = loop {
            let line = soon("a server's reply", lines.next_line()).await.unwrap();
            let line = line.unwrap_or_else(|| panic!("{server} has ended"));
            let message: Value = line.parse().unwrap_or_default();
            if message["id"] == id && message["method"].is_null() {
                break message;
            }
        };
        if method == "initialize" {
            let done = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
            stdin.write_all(format!("{done}\n").as_bytes()).await.unwrap();
        }
        reply
    };
    let hello = json!({
        "protocolVersion": Revision::LEGACY.0,
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    });
    let greeting = ask("initialize", hello).await["result"].take();
    transcript(server, greeting, ask).await
}

/// The reply to each request.
async fn transcript(
    server: &Value,
    greeting: Value,
    mut ask: impl AsyncFnMut(&str, Value) -> Value,
) -> Value {
    let offered = LISTS.iter().filter(|(kind, _)| greeting["capabilities"][kind].is_object());
    let mut requests = Vec::from_iter(offered.map(|(_, method)| (*method, json!({}))));
    let listed = |key: &str| server[key].as_array().into_iter().flatten();
    for (key, method) in [("calls", "tools/call"), ("prompts", "prompts/get")] {
        requests.extend(listed(key).map(|it| (method, json!({"name": it[0], "arguments": it[1]}))));
    }
    requests.extend(listed("resources").map(|uri| ("resources/read", json!({"uri": uri}))));

    let mut replies = json!({"greeting": greeting});
    for (method, params) in requests {
        let subject = params["name"].as_str().or(params["uri"].as_str()).unwrap_or_default();
        let mut reply = ask(method, params.clone()).await;
        if !subject.is_empty() {
            let has_worked = reply["result"].is_object() && reply["result"]["isError"] != true;
            assert!(has_worked, "{subject}: {reply}");
            if server["has_clock"] == true {
                reply["result"] = Value::Null;
            }
        }
        replies[format!("{method} {subject}")] =
            json!({"result": reply["result"], "error": reply["error"]});
    }
    replies
}
