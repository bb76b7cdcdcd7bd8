//! Tokens and certificates towards servers.

mod apis;
mod connecting;
mod dialects;
mod leaving;
mod machines;
mod provider;
mod refreshing;
mod site;
mod steering;
mod user_keys;

use std::time::Duration;

use lockgate_tests::{Gate, Mock, Setup, json};
use provider::Provider;

/// A gateway before `crm`, which `provider` guards. The agent `ann` is the person `lead`'s, and the
/// agent `bob` is `finance`'s.
fn setup(provider: &Provider, oauth: &str) -> Setup {
    let (url, issuer) = (provider.server_url(), provider.issuer());
    (Gate::setup().key("ann", "user = 'Lead@example.com'"))
        .key("bob", "user = 'finance@example.com'")
        .env("LOCKGATE_LOG", "debug")
        .config(&format!("[servers.crm]\nurl = '{url}'\nlist_wait = '30s'\nfollow_changes = true"))
        .config(&format!("[servers.crm.oauth]\ngrant = 'user'\nallowed_origins = ['{issuer}']"))
        .config(&format!("[servers.crm.oauth]\n{oauth}"))
}

/// The same, with `ann`'s account connected.
async fn connected(mock: Mock) -> (Gate, Provider) {
    let provider = Provider::before(mock);
    let gate = setup(&provider, "").start().await;
    connect(&gate, "ann", "lead").await;
    (gate, provider)
}

async fn connect(gate: &Gate, agent: &str, person: &str) {
    let answer = gate.person(person).connect(&refusal(gate, agent).await).await;
    let (status, body) = (answer.status, answer.text().await);
    assert_eq!(status, 200, "{body}");
}

/// Revokes every access token, in a silence that makes the gateway look before its next call.
async fn revoke_while_idle(provider: &Provider) {
    provider.state().access.clear();
    tokio::time::sleep(Duration::from_millis(1100)).await;
}

async fn echo(gate: &Gate, agent: &str) {
    assert_eq!(gate.agent(agent).call("crm__echo", json!({})).await.text(), "{}");
}

async fn refusal(gate: &Gate, agent: &str) -> String {
    gate.agent(agent).call("crm__echo", json!({})).await.refusal()
}
