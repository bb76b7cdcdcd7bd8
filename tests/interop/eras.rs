//! The Python SDK's server, which speaks both eras, before clients of each.

use std::process::Stdio;

use lockgate_tests::{Gate, Port, eventually, installed, json, repository};
use tokio::net::TcpStream;
use tokio::process::Command;

use crate::sdk::Sdk;

const SCRIPT: &str = "tests/peers/python_server.py";

#[tokio::test]
async fn a_process_asks_a_legacy_client_after_it_has_served_a_modern_one() {
    let script = repository().join(SCRIPT);
    let setup = Gate::setup().program("py", &installed("python"), &[script.to_str().unwrap()]);
    serves_both_eras(&setup.start().await).await;
}

#[tokio::test]
async fn an_http_server_asks_a_legacy_client_after_it_has_served_a_modern_one() {
    let port = Port::reserve();
    let address = port.address();
    let mut server = Command::new(installed("python"));
    server.arg(repository().join(SCRIPT)).arg(address.port().to_string());
    server.stdout(Stdio::null()).stderr(Stdio::null());
    let _server = server.kill_on_drop(true).spawn().unwrap();
    eventually("the server", async || TcpStream::connect(address).await.ok()).await;
    let setup = Gate::setup().config(&format!("servers.py.url = 'http://{address}/mcp'"));
    serves_both_eras(&setup.start().await).await;
}

async fn serves_both_eras(gate: &Gate) {
    let args = [&gate.url("/mcp/py"), "--answer"];
    let mut modern = Sdk::Python.connect(gate, &args).await;
    let mut legacy = Sdk::TypeScript.connect(gate, &args).await;
    for _ in 0..2 {
        assert_eq!(modern.call("add", json!({"a": 1, "b": 2})).await.text(), "3");
        assert_eq!(legacy.call("greet", json!({})).await.text(), "Hello, tester");
    }
}
