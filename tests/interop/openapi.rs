//! A real FastAPI application behind the official SDKs, and public OpenAPI documents.

use std::process::Stdio;

use lockgate_tests::http::Request;
use lockgate_tests::{Gate, Port, eventually, json, repository, soon};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::sdk::Sdk;

const POLICY: &str = r#"
default = "allow"

[[rule]]
name = "large refunds"
tools = ["shop/refund"]
when = "!tool.read_only && args.amount > 100"
effect = "ask"
"#;

#[tokio::test]
async fn a_fastapi_application_is_read_and_written_and_a_large_refund_waits_for_a_person() {
    let mut shop = Command::new(repository().join(".tools/openapi/bin/python"));
    shop.arg(repository().join("tests/openapi/shop.py")).env_clear().stdout(Stdio::piped());
    let mut shop = shop.kill_on_drop(true).spawn().expect("run tests/tools/install");
    let mut lines = BufReader::new(shop.stdout.take().unwrap()).lines();
    let url = soon("FastAPI's start", lines.next_line()).await.unwrap().unwrap();
    let document = Request::new("GET", &format!("{url}/openapi.json")).send().await.text().await;
    let gate = (Gate::setup().policy(POLICY).file("shop.json", &document))
        .config(&format!("[servers.shop]\nopenapi = 'shop.json'\nurl = '{url}'\nlist_wait = '30s'"))
        .config("servers.shop.headers.X-Api-Key = 'the-shops-key'")
        .start()
        .await;

    let url = gate.url("/mcp/shop");
    let args = [&url, "--header", "Lockgate-Hold=0"];
    let (mut python, mut typescript) =
        tokio::join!(Sdk::Python.connect(&gate, &args), Sdk::TypeScript.connect(&gate, &args));
    let id = "a 1?";
    for client in [&mut python, &mut typescript] {
        // From now on, the client holds each result against its tool's output schema.
        client.request("tools/list", json!({})).await;
        let mut call = async |tool, arguments| client.call(tool, arguments).await.result();
        let order = call("get_order", json!({"id": id})).await["structuredContent"].take();
        assert_eq!(order["lines"][0]["parts"][0]["item"], "leg");
        let paid = call("list_orders", json!({"state": ["lost", "paid"]})).await;
        assert_eq!(paid["structuredContent"], json!({"result": [order]}));
        let note = json!({"text": "a&b=é", "tags": ["x", "y"], "if-match": "v1"});
        let noted = call("add_note", note).await;
        assert_eq!(noted["structuredContent"]["result"], json!(["a&b=é", "x", "y", "v1"]));
        let uploaded = call("upload", json!({"file": "one\r\n--two", "pages": 2})).await;
        assert_eq!(uploaded["structuredContent"]["result"], "2: one\r\n--two");
        let strayed = call("import_order", json!({})).await;
        assert_eq!(
            strayed["structuredContent"],
            json!({"state": "imported", "_unexpected": {"id": 7}})
        );
        assert!(
            client.call("get_order", json!({"id": "b"})).await.refusal().contains("no such order")
        );
        client.call("refund", json!({"id": id, "amount": 0})).await.refusal();
    }

    let held = typescript.call("refund", json!({"id": id, "amount": 250})).await.held();
    assert!(python.call("get_order", json!({"id": id})).await.text().contains("paid"));
    gate.cli("lead", &["approvals", "approve", &held]).await.ok();
    for client in [&mut typescript, &mut python] {
        let done = async || {
            let result = client.call("lockgate__wait", json!({"id": held})).await.result();
            (result["isError"] != true).then_some(result)
        };
        assert_eq!(eventually("the refund", done).await["structuredContent"]["state"], "refunded");
    }
    let order = python.call("get_order", json!({"id": id})).await.result();
    assert_eq!(order["structuredContent"]["refunded"], 250.0);
    assert!(typescript.call("delete_order", json!({"id": id})).await.text().contains("204"));
    assert_eq!(python.call("list_orders", json!({})).await.text(), "[]");
}

#[tokio::test]
async fn the_documents_of_github_readme_and_the_uspto_load_and_a_real_client_lists_them() {
    let nobody = Port::reserve();
    let documents = [
        ("github", "api.github.com.json", 1233),
        ("readme", "readme.yaml", 54),
        ("uspto", "uspto.yaml", 3),
    ];
    let mut setup = Gate::setup();
    for (name, file, _) in documents {
        let file = repository().join(".tools/openapi").join(file);
        let server = format!("openapi = {file:?}\nurl = 'http://{}'", nobody.address());
        setup = setup.config(&format!("[servers.{name}]\n{server}\nlist_wait = '2m'"));
    }
    let gate = setup.start().await;
    let mut client = Sdk::TypeScript.connect(&gate, &[&gate.url("/mcp")]).await;
    let mut names = Vec::new();
    let mut params = json!({});
    loop {
        let page = client.request("tools/list", params).await["result"].take();
        names.extend(page["tools"].as_array().unwrap().iter().map(|tool| tool["name"].to_string()));
        let Some(cursor) = page.get("nextCursor") else { break };
        params = json!({ "cursor": cursor });
    }
    for (server, _, tools) in documents {
        let prefix = format!("\"{server}__");
        assert_eq!(
            names.iter().filter(|name| name.starts_with(&prefix)).count(),
            tools,
            "{}",
            gate.log()
        );
    }
}
