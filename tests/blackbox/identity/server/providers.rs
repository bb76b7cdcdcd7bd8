//! The guide's settings for each provider, with an issuer in the shape that the provider documents.

use std::collections::HashMap;

use lockgate_tests::oauth::{Client, Visitor};
use lockgate_tests::{Gate, Mock, Value, json, merge};

use super::{CONSOLE, CONSOLE_SECRET, Company, Issuer};
use crate::identity::sign_in::{Browser, attempt};
use crate::identity::{assert_refused, echo};

const GUIDE: &str = include_str!("../../../../docs/guides/set-up-sign-in.md");

/// A gateway with the settings under that heading of the guide, but for its issuer and client id.
async fn company(heading: &str, description: Value) -> Company {
    let section = GUIDE.split_once(&format!("### {heading}\n")).unwrap().1;
    let settings = section.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    let issuer = Issuer::start().await;
    merge(&mut issuer.state().description, description);
    let own = format!("auth.oidc.issuer = '{}'\nauth.server.client_id = '{CONSOLE}'", issuer.url);
    let setup = Gate::setup().server("pay", Mock::modern()).env("PROVIDER_SECRET", CONSOLE_SECRET);
    Company { gate: setup.config(settings).config(&own).start().await, issuer }
}

/// Only `claims`, besides those that every ID token has.
fn id_token(claims: Value) -> Value {
    let mut token = json!({"groups": null, "email": null, "email_verified": null});
    merge(&mut token, claims);
    token
}

/// Signs in with a client, refreshes, and signs in to the console: as one approver throughout.
/// Gives what the provider was asked.
async fn assert_signs_in(company: &Company, claims: Value) -> HashMap<String, String> {
    let Company { gate, issuer } = company;
    let client = Client::register(gate).await;
    let mut visitor = Visitor::default();
    let url = client.authorization_url(gate, json!({"resource": gate.url("/mcp")}));
    let consent = visitor.open(&url).await;
    let departure = visitor.answer(gate, &consent, "allow").await;
    let query = issuer.authorize(departure.location(), id_token(claims.clone()));
    let code = &visitor.come_back(gate, &query).await.sent_with()["code"];
    let tokens = client.redeem(gate, code, json!({})).await.json();
    company.assert_works(&client.refresh(gate, &tokens).await.json()).await;

    let me = Browser::of(attempt(gate, issuer, id_token(claims)).await).await.me(gate).await;
    assert_eq!(me["principal"], gate.recorded("call.started", 1).await["principal"]);
    assert_eq!(me["user"], "dev@example.com");
    assert_eq!(me["roles"], json!(["agent", "approver"]));
    departure.sent_with()
}

#[tokio::test]
async fn entra_is_sent_no_resource_and_no_demand_for_consent() {
    // It offers neither registration nor, by its description, PKCE.
    let description = json!({
        "cloud_instance_name": "microsoftonline.com",
        "scopes_supported": ["openid", "profile", "email", "offline_access"],
        "token_endpoint_auth_methods_supported": ["client_secret_post", "client_secret_basic"],
    });
    let claims = json!({
        "ver": "2.0", "tid": "TENANT", "oid": "object-1", "sub": "pairwise-1",
        "preferred_username": "dev@example.com", "email": "unverified@example.org",
        "roles": ["Lockgate.Agent", "Lockgate.Approver"],
    });
    let asked = assert_signs_in(&company("Entra ID", description).await, claims).await;
    assert_eq!(asked["scope"], "openid email profile offline_access");
    assert!(!asked.contains_key("resource") && !asked.contains_key("prompt"), "{asked:?}");
}

#[tokio::test]
async fn okta_keeps_groups_out_of_a_thin_id_token() {
    let okta = company("Okta", json!({"scopes_supported": ["groups", "offline_access"]})).await;
    okta.issuer.state().userinfo = json!({
        "sub": "00u1", "email": "dev@example.com", "email_verified": true,
        "groups": ["Everyone", "Engineering", "On call"],
    });
    let claims = json!({
        "ver": 1, "sub": "00u1", "at_hash": "h", "email": "dev@example.com",
        "preferred_username": "dev@example.com",
    });
    let asked = assert_signs_in(&okta, claims).await;
    assert_eq!(asked["scope"], "openid email profile groups offline_access");
}

#[tokio::test]
async fn google_is_asked_for_offline_access_in_its_own_way_and_lets_in_one_domain() {
    let description = json!({"scopes_supported": ["openid", "email", "profile"]});
    let google = company("Google", description).await;
    let mut claims = json!({
        "iss": "accounts.google.com", "azp": CONSOLE, "sub": "1076915035", "at_hash": "h",
        "hd": "example.com", "email": "dev@example.com", "email_verified": true,
    });
    let asked = assert_signs_in(&google, claims.clone()).await;
    let wishes = ["scope", "access_type", "prompt"].map(|name| asked[name].as_str());
    assert_eq!(wishes, ["openid email profile", "offline", "consent"]);

    let mut visitor = Visitor::default();
    let url = Client::new("lockgate-admin").authorization_url(&google.gate, json!({}));
    let consent = visitor.open(&url).await;
    let departure = visitor.answer(&google.gate, &consent, "allow").await;
    assert_eq!(departure.sent_with()["prompt"], "select_account");

    // A private account can have an address at the company, but never its `hd`.
    merge(&mut claims, json!({"sub": "2", "hd": null, "email": "left@example.com"}));
    assert_eq!(attempt(&google.gate, &google.issuer, id_token(claims)).await.status, 403);
    assert_refused(&echo(&google.gate, "ya29.opaque").await, 401, "sign in through the gateway");
}

#[tokio::test]
async fn a_role_for_everybody_at_google_is_warned_of() {
    let settings =
        "auth.oidc = { issuer = 'https://accounts.google.com', default_roles = ['agent'] }";
    let gate = Gate::setup().config(settings).unstarted();
    assert!(gate.cli("none", &["check"]).await.stderr.contains("anybody's account"));
}

#[tokio::test]
async fn keycloak_gives_its_clients_roles() {
    let keycloak = company("Keycloak", json!({"scopes_supported": ["offline_access"]})).await;
    let claims = json!({
        "typ": "ID", "azp": CONSOLE, "sub": "uuid-1", "email": "dev@example.com",
        "email_verified": true, "resource_access": {"lockgate": {"roles": ["use", "approve"]}},
    });
    assert_signs_in(&keycloak, claims).await;
}
