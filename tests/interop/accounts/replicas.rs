//! One account, on two replicas.

use futures_util::future::join_all;
use lockgate_tests::{Gate, Mock, Postgres, eventually, json};

use super::provider::Provider;
use super::setup;

#[tokio::test]
async fn four_calls_on_two_replicas_share_one_refresh_and_a_disconnection_holds_for_both() {
    let (postgres, provider) = (Postgres::start(None), Provider::before(Mock::modern()));
    let database = postgres.database();
    let replica = || setup(&provider).postgres(&database).start();
    let (one, other) = tokio::join!(replica(), replica());
    let echo = async |gate: &Gate| gate.agent("ann").call("crm__echo", json!({})).await;
    let told = echo(&one).await.refusal();
    let mut news = one.agent("ann").listen(&[]).await;
    let admin = one.person("admin");
    let callback = admin.consent(admin.open_link(&told).await).await;
    let account = other.person("admin").post("/accounts/callback", callback).await.json().await;
    news.next_of("notifications/tools/list_changed").await;
    assert_eq!(admin.list("/accounts").await[0]["id"], account["id"]);

    for round in 1..=3 {
        let slow = provider.answers.write().await;
        provider.state().access.clear();
        // After a second of quiet, a ping goes before the call and finds that the token is dead.
        tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
        let calls = join_all([&one, &other, &one, &other].map(echo));
        let refresh = async {
            eventually("a refresh", async || provider.asked("/token").into_iter().nth(round)).await;
            drop(slow);
        };
        let (answers, ()) = tokio::join!(calls, refresh);
        assert!(answers.iter().all(|answer| answer.text() == "{}"));
        assert_eq!(provider.asked("/token").len(), 1 + round);
    }
    assert_eq!(provider.mock.calls("echo"), 12);

    let path = format!("/accounts/{}/disconnect", account["id"].as_str().unwrap());
    assert_eq!(other.person("admin").post(&path, json!({})).await.status, 200);
    assert!(echo(&one).await.refusal().ends_with(&told));
}
