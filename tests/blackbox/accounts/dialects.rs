//! Authorization servers that depart from the specifications, or use the room that those leave.

use lockgate_tests::{Gate, Mock, Raw, Value, json};

use super::provider::Provider;
use super::{connect, connected, echo, refusal, setup};

async fn with_own_client(provider: &Provider) -> Gate {
    let client = format!("client_id = 'a'\nclient_secret = 'b'\nissuer = '{}'", provider.issuer());
    setup(provider, &client).start().await
}

/// What the agent is told once a refresh has met `answer`.
async fn after_refresh_meets(gate: &Gate, provider: &Provider, answer: Value) -> String {
    provider.state().refusal = Some(answer);
    provider.state().access.clear();
    refusal(gate, "ann").await;
    let told = refusal(gate, "ann").await;
    provider.state().refusal = None;
    told
}

#[tokio::test]
async fn a_dead_refresh_token_ends_the_account_in_each_providers_words() {
    let provider = Provider::before(Mock::modern());
    let gate = with_own_client(&provider).await;
    let answers = [
        json!({"status": 200, "error": "bad_refresh_token"}),
        json!({"status": 200, "ok": false, "error": "invalid_refresh_token"}),
        json!({"status": 403, "error": "unauthorized_client", "error_description": "refresh_token is invalid"}),
    ];
    for (ended, answer) in (1..).zip(answers) {
        connect(&gate, "ann", "lead").await;
        echo(&gate, "ann").await;
        assert!(after_refresh_meets(&gate, &provider, answer).await.contains("/accounts/"));
        assert_eq!(gate.records("account.disconnected").len(), ended);
    }
}

#[tokio::test]
async fn a_wrong_secret_ends_no_account_in_any_words() {
    let provider = Provider::before(Mock::modern());
    let gate = with_own_client(&provider).await;
    connect(&gate, "ann", "lead").await;
    for answer in [
        json!({"status": 401, "error": "invalid_client"}),
        json!({"status": 200, "error": "incorrect_client_credentials"}),
        json!({"status": 401, "error": "unauthorized_client"}),
        json!({"status": 401, "error": "unauthorized_client", "error_description": "Invalid client_secret"}),
    ] {
        after_refresh_meets(&gate, &provider, answer).await;
        echo(&gate, "ann").await;
    }
    assert!(gate.records("account.disconnected").is_empty());
}

#[tokio::test]
async fn slacks_types_of_token_are_bearer_tokens_and_a_bound_one_is_not() {
    let provider = Provider::before(Mock::modern());
    let gate = setup(&provider, "").start().await;
    let link = refusal(&gate, "ann").await;
    for (kind, is_taken) in [("DPoP", false), ("user", true), ("bot", true)] {
        provider.state().patches.insert("/token", json!({ "token_type": kind }));
        assert_eq!(gate.person("lead").connect(&link).await.status == 200, is_taken, "{kind}");
    }
    echo(&gate, "ann").await;
}

#[tokio::test]
async fn a_client_that_may_name_itself_only_once_is_remembered_as_such() {
    let provider = Provider::before(Mock::modern());
    provider.state().takes_one_id = true;
    let gate = with_own_client(&provider).await;
    connect(&gate, "ann", "lead").await;
    super::revoke_while_idle(&provider).await;
    echo(&gate, "ann").await;
    let named = provider.asked("/token").into_iter().map(|form| form.contains_key("client_id"));
    assert_eq!(named.collect::<Vec<_>>(), [true, false, false]);
}

#[tokio::test]
async fn connecting_again_revokes_the_old_refresh_token_unless_it_is_also_the_new() {
    let provider = Provider::before(Mock::modern());
    let gate = setup(&provider, "").start().await;
    let link = refusal(&gate, "ann").await;
    for token in ["first", "first", "second"] {
        provider.state().refresh.insert(token.into(), [("user".into(), "lead".into())].into());
        provider.state().patches.insert("/token", json!({ "refresh_token": token }));
        assert_eq!(gate.person("lead").connect(&link).await.status, 200);
        echo(&gate, "ann").await;
    }
    let revoked = provider.asked("/revoke").into_iter().map(|form| form["token"].clone());
    assert_eq!(revoked.collect::<Vec<_>>(), ["first"]);
}

#[tokio::test]
async fn where_a_revocation_ends_the_whole_grant_the_new_token_is_another_clients() {
    let provider = Provider::before(Mock::modern());
    provider.state().revokes_grants = true;
    let gate = setup(&provider, "").start().await;
    let link = refusal(&gate, "ann").await;
    for client in ["one", "two"] {
        provider.state().patches.insert("/register", json!({ "client_id": client }));
        assert_eq!(gate.person("lead").connect(&link).await.status, 200);
        echo(&gate, "ann").await;
    }
    assert_eq!(provider.state().refresh.len(), 1);
}

#[tokio::test]
async fn if_there_is_no_other_client_the_user_is_told_to_connect_once_more() {
    let provider = Provider::before(Mock::modern());
    provider.state().revokes_grants = true;
    let gate = with_own_client(&provider).await;
    let (link, lead) = (refusal(&gate, "ann").await, gate.person("lead"));
    assert_eq!(lead.connect(&link).await.status, 200);
    assert!(lead.connect(&link).await.text().await.contains("connect once more"));
    assert_eq!(lead.connect(&link).await.status, 200);
    echo(&gate, "ann").await;
}

#[tokio::test]
async fn a_401_for_a_lost_session_does_not_send_the_user_to_connect_again() {
    let (gate, provider) = connected(Mock::legacy()).await;
    echo(&gate, "ann").await;
    let lost = provider.mock.sees("tools/call", 1).await.session;
    provider.mock.intercept(move |seen| {
        (seen.session == lost).then(|| Raw::new(401, "text/plain", "Session not found"))
    });
    gate.agent("ann").call("crm__echo", json!({})).await;
    assert!(gate.agent("ann").call("crm__echo", json!({})).await.text().starts_with("{}"));
}
