//! The manual's settings for each provider, with tokens in the shape that the provider documents.

use lockgate_tests::{Gate, Mock, Value, json, merge};

use super::issuer::{CONSOLE, CONSOLE_SECRET, Issuer, PUBLIC_URL, now};
use super::sign_in::{Browser, attempt};
use super::{assert_refused, echo};

const MANUAL: &str = include_str!("../../../docs/reference/identity.md");

struct Tenant {
    gate: Gate,
    issuer: Issuer,
}

impl Tenant {
    /// A gateway with the settings under that heading of the manual, but for its issuer.
    async fn of(heading: &str) -> Self {
        let section = MANUAL.split_once(&format!("### {heading}\n")).unwrap().1;
        let settings = section.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
        let issuer = Issuer::start().await;
        let own = format!(
            "public_url = '{PUBLIC_URL}'
             auth.oidc = {{ issuer = '{}', console.client_id = '{CONSOLE}' }}",
            issuer.url
        );
        let setup = Gate::setup().server("pay", Mock::modern());
        let setup = setup.env("CONSOLE_SECRET", CONSOLE_SECRET).config(settings).config(&own);
        Self { gate: setup.start().await, issuer }
    }

    /// Signs in to the console with such an ID token, which must be `user`'s, as an approver.
    async fn assert_signs_in(&self, user: &Value, id_token: Value) {
        let mut claims = json!({"groups": null, "email": null, "email_verified": null});
        merge(&mut claims, id_token);
        let browser = Browser::of(attempt(&self.gate, &self.issuer, claims).await).await;
        let me = browser.me(&self.gate).await;
        assert_eq!(me["principal"], user["id"]);
        assert_is(&me, user["user"].as_str(), &["approver"]);
    }

    fn token(&self, claims: Value) -> String {
        let mut all = json!({"iss": self.issuer.url, "iat": now(), "exp": now() + 3600});
        merge(&mut all, claims);
        self.issuer.sign(&all)
    }

    /// Calls a tool, and gives the principal that the call was recorded under.
    async fn caller(&self, claims: Value) -> Value {
        assert_eq!(echo(&self.gate, &self.token(claims)).await.text(), "{}");
        let id = self.gate.records("call.started").pop().unwrap()["principal"].take();
        let known = self.gate.person("admin").list("/principals").await;
        known.into_iter().find(|principal| principal["id"] == id).unwrap()
    }
}

#[track_caller]
fn assert_is(principal: &Value, user: Option<&str>, roles: &[&str]) {
    assert_eq!([&principal["user"], &principal["roles"]], [&json!(user), &json!(roles)]);
}

#[tokio::test]
async fn okta_names_a_user_by_uid_and_lists_scopes() {
    let okta = Tenant::of("Okta").await;
    let token = |login| {
        json!({
            "ver": 1, "jti": "AT.1", "aud": format!("{PUBLIC_URL}/mcp"), "cid": "0oa1", "uid": "00u1",
            "sub": login, "scp": ["openid", "mcp"], "groups": ["Everyone", "Engineering"],
        })
    };
    let user = okta.caller(token("dev@example.com")).await;
    assert_is(&user, Some("dev@example.com"), &["agent"]);
    let id_token = json!({
        "ver": 1, "jti": "ID.1", "sub": "00u1", "at_hash": "h", "groups": ["On call"],
        "preferred_username": "dev@example.com", "email": "home@example.org",
    });
    okta.assert_signs_in(&user, id_token).await;
    assert_eq!(okta.caller(token("new@example.com")).await["id"], user["id"]);

    let own = json!({"aud": PUBLIC_URL, "cid": "0oa-ci", "sub": "0oa-ci", "scp": ["mcp"]});
    assert_is(&okta.caller(own).await, None, &["agent"]);
}

#[tokio::test]
async fn entra_gives_one_user_tokens_of_two_versions() {
    let entra = Tenant::of("Entra ID").await;
    let v2 = json!({
        "ver": "2.0", "aud": "API-CLIENT-ID", "azp": "client", "azpacr": "0", "tid": "TENANT",
        "oid": "object-1", "sub": "pairwise-1", "scp": "mcp other", "roles": ["Lockgate.Agent"],
        "preferred_username": "dev@example.com", "email": "unverified@example.com",
    });
    let v1 = json!({
        "ver": "1.0", "iss": "https://sts.windows.net/TENANT/", "aud": format!("{PUBLIC_URL}/mcp"),
        "appid": "client", "appidacr": "0", "tid": "TENANT", "oid": "object-1", "sub": "pairwise-2",
        "scp": "mcp", "roles": ["Lockgate.Agent"], "upn": "dev@example.com",
    });
    let user = entra.caller(v2).await;
    assert_is(&user, Some("dev@example.com"), &["agent"]);
    assert_eq!(entra.caller(v1).await, user);
    let id_token = json!({
        "ver": "2.0", "tid": "TENANT", "oid": "object-1", "sub": "pairwise-3",
        "preferred_username": "dev@example.com", "roles": ["Lockgate.Approver"],
    });
    entra.assert_signs_in(&user, id_token).await;

    let own = json!({
        "ver": "2.0", "aud": "API-CLIENT-ID", "azp": "robot", "azpacr": "1", "idtyp": "app",
        "oid": "object-2", "sub": "object-2", "roles": ["Lockgate.Agent"],
    });
    assert_is(&entra.caller(own.clone()).await, None, &["agent"]);
    let mut unmarked = own;
    unmarked.as_object_mut().unwrap().remove("idtyp");
    assert_is(&entra.caller(unmarked.clone()).await, None, &["agent"]);
    // In a B2C tenant a user's `sub` is their `oid` too.
    merge(&mut unmarked, json!({"scp": "mcp", "preferred_username": "ops@example.com"}));
    assert_is(&entra.caller(unmarked).await, Some("ops@example.com"), &["agent"]);

    // One registration may be both client and API, and then its ID tokens have the audience.
    let id_token = json!({
        "ver": "2.0", "aud": "API-CLIENT-ID", "oid": "object-1", "sub": "pairwise-1",
        "preferred_username": "dev@example.com", "roles": ["Lockgate.Agent"],
    });
    assert_refused(&echo(&entra.gate, &entra.token(id_token)).await, 401, "not an access token");
}

#[tokio::test]
async fn groups_that_entra_leaves_out_are_not_taken_for_none() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().config("auth.oidc.default_roles = ['agent']").start().await;
    let sources = json!({"src1": {"endpoint": format!("{}/groups", issuer.url)}});
    for overage in [
        json!({"groups": null, "_claim_names": {"groups": "src1"}, "_claim_sources": sources}),
        json!({"groups": null, "hasgroups": true}),
    ] {
        assert_refused(&echo(&gate, &issuer.token(overage)).await, 403, "left `groups` out");
    }
    assert_eq!(echo(&gate, &issuer.token(json!({"groups": null}))).await.text(), "{}");
}

#[tokio::test]
async fn keycloak_nests_the_roles_of_the_realm_and_of_each_client() {
    let keycloak = Tenant::of("Keycloak").await;
    let audience = json!([format!("{PUBLIC_URL}/mcp"), "account"]);
    let user = json!({
        "typ": "Bearer", "aud": audience, "azp": "editor", "sub": "uuid-1", "scope": "email mcp",
        "email": "dev@example.com", "email_verified": true, "preferred_username": "dev",
        "realm_access": {"roles": ["offline_access", "developer"]},
        "resource_access": {"lockgate": {"roles": ["approve"]}, "account": {"roles": ["manage"]}},
    });
    let user = keycloak.caller(user).await;
    assert_is(&user, Some("dev@example.com"), &["agent", "approver"]);
    let id_token = json!({
        "typ": "ID", "azp": CONSOLE, "sub": "uuid-1", "email": "dev@example.com",
        "email_verified": true, "resource_access": {"lockgate": {"roles": ["approve"]}},
    });
    keycloak.assert_signs_in(&user, id_token).await;

    let mut own = json!({
        "typ": "Bearer", "aud": audience, "azp": "CI", "client_id": "CI", "sub": "uuid-2",
        "scope": "mcp", "email_verified": false, "preferred_username": "service-account-ci",
        "realm_access": {"roles": ["developer"]},
    });
    // A user who chooses such a name does not thereby stop being a person.
    let namesake = echo(&keycloak.gate, &keycloak.token(own.clone())).await;
    assert_refused(&namesake, 403, "no verified address");
    own["clientHost"] = "127.0.0.1".into();
    assert_is(&keycloak.caller(own).await, None, &["agent"]);
}

#[tokio::test]
async fn auth0_names_a_machine_by_its_client_in_either_profile() {
    let auth0 = Tenant::of("Auth0").await;
    let token = |patch| {
        let mut claims = json!({
            "aud": format!("{PUBLIC_URL}/mcp"), "sub": "robot@clients", "permissions": ["use:tools"],
        });
        merge(&mut claims, patch);
        claims
    };
    let machine = auth0.caller(token(json!({"azp": "robot", "gty": "client-credentials"}))).await;
    assert_is(&machine, None, &["agent"]);
    assert_eq!(auth0.caller(token(json!({"client_id": "robot"}))).await, machine);

    // A user's token is no machine's, whatever their id ends in.
    let namesake = token(json!({"sub": "auth0|robot@clients", "azp": "robot", "scope": "openid"}));
    assert_refused(&echo(&auth0.gate, &auth0.token(namesake)).await, 403, "no verified address");
    let id_token = token(json!({"sub": "auth0|1", "azp": "robot"}));
    assert_refused(&echo(&auth0.gate, &auth0.token(id_token)).await, 401, "not an access token");
}

#[tokio::test]
async fn the_role_harness_is_given_to_a_machine_and_never_to_a_person() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().config("auth.oidc.default_roles = ['harness']").start().await;
    let tenant = Tenant { gate, issuer };
    let claims = |patch| tenant.issuer.claims(patch);
    let person = tenant.caller(claims(json!({"groups": "Engineering"}))).await;
    assert_is(&person, Some("dev@example.com"), &["agent"]);
    let machine = tenant.caller(claims(json!({"groups": null, "client_id": "subject-1"}))).await;
    assert_is(&machine, None, &["harness"]);
}
