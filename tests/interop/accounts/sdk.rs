//! Accounts at the Python SDK's own authorization server.

use std::time::Duration;

use lockgate_tests::{Gate, Port, eventually, json, repository, string};
use tokio::net::TcpStream;
use tokio::process::Command;

/// Each server's name, with what its `oauth` needs besides the grant and the issuer.
const WAYS: [(&str, &str); 4] = [
    ("registering", ""),
    ("basic", "client_id = 'client_secret_basic'\nclient_secret = 'the-secret'"),
    ("post", "client_id = 'client_secret_post'\nclient_secret = 'the-secret'"),
    ("public", "client_id = 'none'"),
];

async fn connects_refreshes_and_revokes_in_every_way(sdk: &str) {
    let port = Port::reserve();
    let origin = format!("http://{}", port.address());
    let mut setup = Gate::setup().key("ann", "user = 'lead@example.com'");
    for (name, client) in WAYS {
        let oauth = format!("grant = 'user'\nissuer = '{origin}'\n{client}");
        let server = format!("url = '{origin}/mcp'\nlist_wait = '30s'");
        setup =
            setup.config(&format!("[servers.{name}]\n{server}\n[servers.{name}.oauth]\n{oauth}"));
    }
    let gate = setup.start().await;
    let mut python = Command::new(repository().join(format!(".tools/clients/{sdk}/bin/python")));
    python.arg(repository().join("tests/interop/accounts/sdk_server.py"));
    python.args([port.address().port().to_string(), gate.admin_url("/accounts/callback")]);
    let _server = python.kill_on_drop(true).spawn().unwrap();
    eventually("the server", async || TcpStream::connect(port.address()).await.ok()).await;

    let (agent, lead) = (gate.agent("ann"), gate.person("lead"));
    for (name, _) in WAYS {
        let call = async |tool: &str| agent.call(&format!("{name}__{tool}"), json!({})).await;
        let link = call("tokens").await.refusal();
        for _ in 0..2 {
            let answer = lead.connect(&link).await;
            let (status, body) = (answer.status, answer.text().await);
            assert_eq!(status, 200, "{name}: {body}");
            assert_eq!(call("tokens").await.result()["content"][0]["text"], "1", "{name}");
        }
        call("expire").await.text();
        // Only in a silence does the gateway look before a call.
        tokio::time::sleep(Duration::from_millis(1100)).await;
        assert_eq!(call("tokens").await.result()["content"][0]["text"], "1", "{name}");
        // The next way counts a token that this does not revoke.
        let id = string(&lead.list("/accounts").await[0]["id"]);
        gate.cli("lead", &["accounts", "disconnect", &id]).await.ok();
    }
}

#[tokio::test]
async fn every_way_to_connect_works_with_version_1() {
    connects_refreshes_and_revokes_in_every_way("mcp1").await;
}

#[tokio::test]
async fn every_way_to_connect_works_with_version_2() {
    connects_refreshes_and_revokes_in_every_way("mcp2").await;
}
