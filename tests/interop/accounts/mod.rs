//! The conformance suite's client authorization scenarios against the servers' side; and
//! accounts in a browser and on replicas.

mod page;
#[expect(dead_code, reason = "the black-box tests use the rest")]
#[path = "../../blackbox/accounts/provider.rs"]
mod provider;
mod replicas;
mod sdk;
#[expect(dead_code, reason = "the black-box tests use the rest")]
#[path = "../../blackbox/accounts/site.rs"]
mod site;

use lockgate_tests::{Gate, Revision, Setup};
use provider::Provider;

use crate::conformance::{assert_client_passes, required};

#[tokio::test]
async fn all_25_modern_authorization_scenarios_pass_and_that_of_client_credentials() {
    let mut scenarios = authorization(Revision::MODERN);
    assert_eq!(scenarios.len(), 25);
    scenarios.push("auth/client-credentials-basic".into());
    assert_client_passes(Revision::MODERN, &scenarios).await;
}

#[tokio::test]
async fn all_14_legacy_authorization_scenarios_pass() {
    let scenarios = authorization(Revision::LEGACY);
    assert_eq!(scenarios.len(), 14);
    assert_client_passes(Revision::LEGACY, &scenarios).await;
}

/// A gateway before `crm`, which `provider` guards. The agent `ann` is the person `admin`'s.
fn setup(provider: &Provider) -> Setup {
    let (url, issuer) = (provider.server_url(), provider.issuer());
    let crm = format!("url = '{url}'\noauth = {{ grant = 'user', issuer = '{issuer}' }}");
    Gate::setup().config(&format!("[servers.crm]\n{crm}")).key("ann", "user = 'admin@example.com'")
}

fn authorization(revision: Revision) -> Vec<String> {
    required(revision, "client").into_iter().filter(|name| name.starts_with("auth/")).collect()
}
