//! A refresh token works once, so there is one refresh, and its outcome is never lost.

use futures_util::future::join_all;
use lockgate_tests::{Mock, Raw, eventually, json};
use rusqlite::Connection;

use super::provider::Provider;
use super::{connect, connected, echo, refusal, revoke_while_idle, setup};

#[tokio::test]
async fn four_calls_with_an_expired_token_share_one_refresh_and_each_runs_once() {
    let (gate, provider) = connected(Mock::modern()).await;
    echo(&gate, "ann").await;
    for round in 1..=2 {
        revoke_while_idle(&provider).await;
        join_all([(); 4].map(|()| echo(&gate, "ann"))).await;
        assert_eq!(provider.asked("/token").len(), 1 + round);
        assert_eq!(provider.mock.calls("echo"), 1 + 4 * round);
    }
}

#[tokio::test]
async fn a_token_is_refreshed_when_its_time_is_over_without_being_refused_first() {
    let provider = Provider::before(Mock::modern());
    provider.state().expires_in = Some(1);
    let gate = setup(&provider, "").start().await;
    connect(&gate, "ann", "lead").await;
    provider.state().expires_in = None;
    let refreshed = eventually("a refresh", async || {
        echo(&gate, "ann").await;
        provider.asked("/token").into_iter().nth(1)
    });
    assert_eq!(refreshed.await["resource"], provider.server_url());
}

#[tokio::test]
async fn a_rotated_token_is_kept_though_its_caller_hung_up_and_the_gateway_stopped() {
    let (mut gate, provider) = connected(Mock::modern()).await;
    echo(&gate, "ann").await;
    let slow = provider.answers.write().await;
    revoke_while_idle(&provider).await;
    let call = gate.agent("ann").begin_call("crm__echo", json!({})).await;
    eventually("the refresh", async || provider.asked("/token").into_iter().nth(1)).await;
    call.hang_up().await;
    tokio::join!(biased; gate.stop(), async { drop(slow) });

    gate.restart().await;
    revoke_while_idle(&provider).await;
    echo(&gate, "ann").await;
    assert_eq!(provider.asked("/token").len(), 3);
}

#[tokio::test]
async fn another_replicas_lease_is_waited_for_and_taken_over_when_it_runs_out() {
    let provider = Provider::before(Mock::modern());
    let gate = setup(&provider, "").sqlite().start().await;
    connect(&gate, "ann", "lead").await;
    revoke_while_idle(&provider).await;
    let until = jiff::Timestamp::now().as_millisecond() + 700;
    let store = Connection::open(gate.store()).unwrap();
    assert_eq!(store.execute("UPDATE accounts SET leased_until = ?1", [until]), Ok(1));
    echo(&gate, "ann").await;
    assert!(jiff::Timestamp::now().as_millisecond() >= until);
    assert_eq!(provider.asked("/token").len(), 2);
}

#[tokio::test]
async fn only_a_refresh_token_that_is_no_longer_honoured_ends_the_account() {
    let (gate, provider) = connected(Mock::modern()).await;
    let honoured = provider.state().refresh.clone();
    revoke_while_idle(&provider).await;
    provider.state().patches.insert("/token", json!({ "error": "temporarily_unavailable" }));
    assert!(refusal(&gate, "ann").await.contains("there is no token"));
    provider.state().patches.clear();
    provider.state().refresh = honoured;
    echo(&gate, "ann").await;

    provider.state().refresh.clear();
    revoke_while_idle(&provider).await;
    connect(&gate, "ann", "lead").await;
    assert_eq!(gate.records("account.disconnected").len(), 1);
    echo(&gate, "ann").await;
}

#[tokio::test]
async fn a_call_that_is_refused_is_not_sent_again_and_401_renews_the_token_for_the_next() {
    for (status, tokens) in [(401, 2), (403, 1), (429, 1), (500, 1)] {
        let (gate, provider) = connected(Mock::modern()).await;
        provider.mock.intercept(move |seen| {
            (seen.method == "tools/call").then(|| Raw::new(status, "text/plain", "no"))
        });
        let told = refusal(&gate, "ann").await;
        assert_eq!(provider.mock.seen("tools/call").len(), 1, "{status}");
        assert!(!told.contains("Nothing has run"), "{told}");
        provider.mock.intercept(|_| None);
        echo(&gate, "ann").await;
        assert_eq!(provider.asked("/token").len(), tokens, "{status}");
    }
}
