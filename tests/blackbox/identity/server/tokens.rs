//! What codes and tokens are worth, and to whom.

use futures_util::future::join_all;
use lockgate_tests::oauth::{Client, VERIFIER};
use lockgate_tests::{Value, eventually, json, string};

use super::super::issuer::{CONSOLE, CONSOLE_SECRET, Issuer};
use super::super::{admin, agent, assert_refused, echo};
use super::{Company, PUBLIC_URL};

#[tokio::test]
async fn a_person_is_one_principal_with_any_client_and_with_the_providers_own_token() {
    let company = Company::start("").await;
    let gate = &company.gate;
    company.assert_works(&company.signed_in_client().await.1).await;
    company.assert_works(&company.sign_in(&Client::new("lockgate")).await).await;
    assert_eq!(echo(gate, &company.issuer.token(json!({}))).await.text(), "{}");

    let records = ["call.started", "auth.consented", "auth.signed_in"].map(|it| gate.records(it));
    assert_eq!(records.each_ref().map(Vec::len), [3, 2, 2]);
    let person = &records[0][2]["principal"];
    assert!(records.iter().flatten().all(|record| record["principal"] == *person));
    assert_eq!(records[1][0]["detail"]["family"], records[2][0]["detail"]["family"]);
}

#[tokio::test]
async fn a_stolen_code_is_worth_nothing_and_cannot_be_spoilt() {
    let company = Company::start("").await;
    let gate = &company.gate;
    let client = Client::register(gate).await;
    let code = company.code(&client, json!({})).await;
    for patch in [
        json!({"code_verifier": null}),
        json!({"code_verifier": VERIFIER.to_uppercase()}),
        json!({"redirect_uri": "http://127.0.0.1:49153/callback"}),
        json!({"client_id": Client::register(gate).await.id}),
        json!({"client_id": "lockgate-admin"}),
    ] {
        client.redeem(gate, &code, patch).await.assert_refused(400, "invalid_grant");
    }
    assert_eq!(echo(gate, &code).await.status, 401);
    let given = client.redeem(gate, &code, json!({})).await;
    assert_eq!(given.headers["cache-control"], "no-store");
    company.assert_works(&given.json()).await;
}

#[tokio::test]
async fn a_code_that_is_used_twice_ends_what_it_gave() {
    let company = Company::start("").await;
    let gate = &company.gate;
    let client = Client::register(gate).await;
    let code = company.code(&client, json!({})).await;
    let tokens = client.redeem(gate, &code, json!({})).await.json();
    company.assert_works(&tokens).await;
    client.redeem(gate, &code, json!({})).await.assert_refused(400, "used twice");
    company.assert_revoked(&tokens).await;
    client.refresh(gate, &tokens).await.assert_refused(400, "invalid_grant");
    assert_eq!(company.endings(), ["reused"]);
}

#[tokio::test]
async fn a_refresh_token_that_is_used_twice_ends_its_family_and_no_other() {
    let mut company = Company::start("").await;
    let (client, first) = company.signed_in_client().await;
    let apart = company.sign_in(&client).await;
    let second = client.refresh(&company.gate, &first).await.json();
    company.gate.kill_and_restart().await;
    let gate = &company.gate;
    let third = client.refresh(gate, &second).await.json();
    company.assert_works(&third).await;
    Client::new("lockgate").refresh(gate, &third).await.assert_refused(400, "invalid_grant");

    client.refresh(gate, &first).await.assert_refused(400, "used twice");
    company.assert_revoked(&third).await;
    client.refresh(gate, &third).await.assert_refused(400, "invalid_grant");
    company.assert_works(&apart).await;
    assert_eq!(company.endings(), ["reused"]);
}

#[tokio::test]
async fn of_requests_that_race_for_a_code_or_a_refresh_token_one_wins() {
    let company = Company::start("").await;
    let gate = &company.gate;
    let (client, tokens) = company.signed_in_client().await;
    let code = company.code(&client, json!({})).await;
    let redeemed = (0..8).map(|_| client.redeem(gate, &code, json!({})));
    let refreshed = (0..8).map(|_| client.refresh(gate, &tokens));
    for answers in [join_all(redeemed).await, join_all(refreshed).await] {
        assert_eq!(answers.iter().filter(|answer| answer.status == 200).count(), 1, "{answers:?}");
    }
}

#[tokio::test]
async fn a_client_revokes_its_own_sign_in_by_either_token() {
    let company = Company::start("").await;
    let gate = &company.gate;
    for kind in ["access_token", "refresh_token"] {
        let (client, tokens) = company.signed_in_client().await;
        let token = json!({"token": tokens[kind]});
        let other = Client::new("lockgate").post(gate, "revoke", token.clone()).await;
        other.assert_refused(400, "another client");
        company.assert_works(&tokens).await;
        for token in [token.clone(), token, json!({"token": "unknown"})] {
            client.post(gate, "revoke", token).await.json();
        }
        company.assert_revoked(&tokens).await;
        client.refresh(gate, &tokens).await.assert_refused(400, "invalid_grant");
    }
    assert_eq!(company.endings(), ["signed_out", "signed_out"]);
}

#[tokio::test]
async fn a_token_for_one_server_opens_no_other_route_however_it_is_refreshed() {
    let company = Company::start("toolsets.few.tools = ['pay/echo']").await;
    let gate = &company.gate;
    let client = Client::register(gate).await;
    let code = company.code(&client, json!({"resource": format!("{PUBLIC_URL}/mcp/pay")})).await;
    let first = client.redeem(gate, &code, json!({})).await.json();
    let refresh = |route: &str| {
        let resource = format!("{PUBLIC_URL}{route}");
        let token = &first["refresh_token"];
        json!({"grant_type": "refresh_token", "refresh_token": token, "resource": resource})
    };
    client.post(gate, "token", refresh("/mcp/mail")).await.assert_refused(400, "invalid_target");
    let second = client.post(gate, "token", refresh("/mcp")).await.json();
    for tokens in [&first, &second] {
        let on = |route| agent(gate, &string(&tokens["access_token"])).on(route);
        assert_eq!(on("/mcp/pay").call("echo", json!({})).await.text(), "{}");
        assert_refused(&on("/mcp/mail").call("echo", json!({})).await, 401, "audience");
        assert_refused(&company.echo(tokens).await, 401, "audience");
    }

    let code = company.code(&client, json!({"resource": format!("{PUBLIC_URL}/mcp/few")})).await;
    let tokens = client.redeem(gate, &code, json!({})).await.json();
    let on = |route| agent(gate, &string(&tokens["access_token"])).on(route);
    assert_eq!(on("/mcp/few").call("pay__echo", json!({})).await.text(), "{}");
    assert_refused(&on("/mcp/pay").call("echo", json!({})).await, 401, "audience");
    assert_refused(&company.echo(&tokens).await, 401, "audience");
}

#[tokio::test]
async fn an_agents_token_never_opens_the_admin_listener() {
    let company = Company::start("auth.oidc.default_roles = ['admin']").await;
    let gate = &company.gate;
    for client in [Client::register(gate).await, Client::new("lockgate")] {
        let code = company.code(&client, json!({"scope": "admin"})).await;
        let tokens = client.redeem(gate, &code, json!({})).await.json();
        let token = string(&tokens["access_token"]);
        assert_eq!(admin(gate, &token, "GET", "/session").send().await.status, 403);
        assert_eq!(gate.person("admin").post("/session", json!({"key": token})).await.status, 401);
        let as_admin = Client::new("lockgate-admin").refresh(gate, &tokens).await;
        as_admin.assert_refused(400, "invalid_grant");
    }
}

#[tokio::test]
async fn an_access_token_expires() {
    let company = Company::start("auth.server.access_token_ttl = '1s'").await;
    let (_, tokens) = company.signed_in_client().await;
    assert_eq!(tokens["expires_in"], 1);
    let refused = async || Some(company.echo(&tokens).await).filter(|it| it.status == 401);
    assert_refused(&eventually("the token's end", refused).await, 401, "expired");
}

#[tokio::test]
async fn a_code_an_idle_sign_in_and_an_old_one_each_end_in_their_time() {
    let company = Company::start("").await;
    let gate = &company.gate;
    let pass = |column: &str, minutes: i64| {
        gate.sql(&format!("UPDATE token_families SET {column} = {column} - {}", minutes * 60_000));
    };
    let client = Client::register(gate).await;
    let code = company.code(&client, json!({})).await;
    pass("expires", 5);
    client.redeem(gate, &code, json!({})).await.assert_refused(400, "invalid_grant");
    for (column, days) in [("checked", 14), ("expires", 30)] {
        let tokens = company.sign_in(&client).await;
        pass(column, days * 24 * 60 - 10);
        let tokens = client.refresh(gate, &tokens).await.json();
        pass(column, days * 24 * 60);
        client.refresh(gate, &tokens).await.assert_refused(400, "invalid_grant");
    }
}

#[tokio::test]
async fn a_principals_thousand_and_first_sign_in_ends_its_idlest_and_nobody_elses() {
    let secret = "0123456789abcdef0123456789abcdef";
    let machine =
        format!("auth.server.clients.ci = {{ client_secret = '{secret}', roles = ['agent'] }}");
    let company = Company::start(&machine).await;
    let (_, persons) = company.signed_in_client().await;
    let grant = json!({"grant_type": "client_credentials", "client_secret": secret});
    let issue = async || Client::new("ci").post(&company.gate, "token", grant.clone()).await.json();
    let first = issue().await;
    company.assert_works(&first).await;
    for _ in 0..20 {
        join_all((0..50).map(|_| issue())).await;
    }
    company.assert_revoked(&first).await;
    company.assert_works(&persons).await;
    assert_eq!(company.endings(), ["limit"]);
}

#[tokio::test]
async fn a_restored_backup_brings_no_revoked_token_back() {
    let issuer = Issuer::start().await;
    let server =
        format!("auth.server = {{ client_id = '{CONSOLE}', client_secret = '{CONSOLE_SECRET}' }}");
    let gate = issuer.gate().sqlite().config(&server).start().await;
    let mut company = Company { gate, issuer };
    let (client, tokens) = company.signed_in_client().await;
    company.gate.cli("none", &["backup", "copy"]).await.ok();
    client.post(&company.gate, "revoke", json!({"token": tokens["access_token"]})).await.json();

    company.gate.stop().await;
    std::fs::remove_dir_all(company.gate.path("data")).unwrap();
    company.gate.cli("none", &["restore", "copy"]).await.ok();
    company.gate.restart().await;
    company.assert_revoked(&tokens).await;
}

#[tokio::test]
async fn no_token_stands_in_the_store_or_the_log() {
    let mut company = Company::start("").await;
    let (client, tokens) = company.signed_in_client().await;
    let next = client.refresh(&company.gate, &tokens).await.json();
    company.gate.stop().await;
    let records = Value::from(company.gate.records("")).to_string();
    // There is no such file on PostgreSQL.
    let file = std::fs::read(company.gate.store()).unwrap_or_default();
    let all = [records, company.gate.log(), String::from_utf8_lossy(&file).into()].concat();
    let providers = company.issuer.state().refresh_tokens.keys().next().unwrap().clone();
    let own = ["access_token", "refresh_token"].map(|kind| string(&next[kind]));
    for secret in own.iter().chain([&providers, &"dev@example.com".into()]) {
        assert!(!all.contains(secret), "{secret}");
    }
}
