use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use lockgate_wire::{Json, ListKind};
use serde_json::json;

use super::mock::{Hit, Mock};
use super::rig::Rig;
use crate::{Kind, Notice, State, Tenant};

#[tokio::test]
async fn a_full_pool_evicts_the_idle_session_that_was_used_longest_ago() {
    let mock = Mock::start(Hit::legacy).await;
    let rig = Rig::http(&mock.url(), "max_sessions = 2");
    let (a, b) = (rig.connect("a").await.unwrap(), rig.connect("b").await.unwrap());
    let mut waiting = pin!(rig.connect("c"));
    assert!(waiting.as_mut().now_or_never().is_none());
    drop(b);
    drop(a);
    waiting.await.unwrap();
    assert_eq!(mock.nth("DELETE", 1).await.header("mcp-session-id"), "s2");
}

#[tokio::test]
async fn those_who_wait_for_a_slot_get_it_in_the_order_they_came() {
    let mock = Mock::start(Hit::legacy).await;
    let rig = Rig::http(&mock.url(), "max_sessions = 1");
    let session_of = async |principal| {
        rig.connect(principal).await.unwrap().session.connection.keep_session_for_task().unwrap()
    };
    let sessions = join_all(["a", "b", "c", "b", "d"].map(session_of)).await;
    assert_eq!(sessions, ["s1", "s2", "s3", "s2", "s4"]);
}

#[tokio::test]
async fn the_wait_for_a_slot_ends_with_the_time_that_a_call_has() {
    let mock = Mock::start(Hit::legacy).await;
    let rig = Rig::http(&mock.url(), "max_sessions = 1\ncall_timeout = '50ms'");
    let _held = rig.connect("a").await.unwrap();
    assert_eq!(rig.connect("b").await.unwrap_err().kind, Kind::Full);
    assert!(!rig.upstream.is_down());
}

#[tokio::test]
async fn only_a_session_that_nobody_holds_is_reaped() {
    let mock = Mock::start(Hit::legacy).await;
    let rig = Rig::http(&mock.url(), "reap_after = '50ms'");
    let _held = rig.connect("a").await.unwrap();
    rig.connect("b").await.unwrap();
    assert_eq!(mock.nth("DELETE", 1).await.header("mcp-session-id"), "s2");
    assert_eq!(rig.upstream.health().sessions, 1);
}

#[tokio::test]
async fn a_session_of_everyone_is_opened_once_and_offers_no_roots() {
    let mock = Mock::start(Hit::legacy).await;
    let rig = Rig::http(&mock.url(), "share = 'all'");
    tokio::try_join!(rig.connect("a"), rig.connect("b")).unwrap();
    let greetings = mock.all("initialize");
    assert_eq!(
        (greetings.len(), greetings[0].body["params"]["capabilities"].get("roots")),
        (1, None)
    );
}

#[tokio::test]
async fn a_server_that_is_down_is_tried_again_and_announced() {
    for failing in ["server/discover", "tools/list"] {
        let mock = Mock::start(move |hit: Hit| async move {
            let fails = hit.what() == failing && hit.nth == 1;
            if fails { hit.respond(503, "", "").await } else { hit.modern().await }
        });
        let rig = Rig::http(&mock.await.url(), "transport = 'http'");
        assert_eq!(rig.upstream.health().state, State::Unknown);
        rig.tools("a").await.unwrap_err();
        assert_eq!(rig.upstream.health().state, State::Down);
        assert_eq!(rig.notice().await, Notice::Reconnected { tenant: Tenant::EVERYONE });
        assert_eq!(rig.upstream.health().state, State::Up);
    }
}

#[tokio::test]
async fn a_list_that_is_answered_with_an_error_leaves_the_others_up() {
    let mock = Mock::start(|hit: Hit| async {
        match hit.what() {
            "tools/list" => hit.error(200, json!({"code": -32603, "message": "broken"})).await,
            _ => hit.modern().await,
        }
    });
    let rig = Rig::http(&mock.await.url(), "");
    assert_eq!(rig.tools("a").await.unwrap_err().rpc().unwrap().message, "broken");
    assert!(rig.upstream.is_down_for(ListKind::Tools));
    assert!(!rig.upstream.is_down_for(ListKind::Prompts));
}

#[tokio::test]
async fn all_pages_are_read_until_a_cursor_repeats() {
    let mock = Mock::start(|hit: Hit| async {
        let page = |tool, ttl, scope| json!({"tools": [tool], "nextCursor": "c", "ttlMs": ttl, "cacheScope": scope});
        match (hit.what(), hit.nth) {
            ("tools/list", 1) => hit.result(page("x", 5, "private")).await,
            ("tools/list", _) => hit.result(page("y", 9, "public")).await,
            _ => hit.modern().await,
        }
    });
    let mock = mock.await;
    let link = Rig::http(&mock.url(), "").connect("a").await.unwrap();
    let tools = link.list(ListKind::Tools).await.unwrap();
    assert_eq!(
        tools.items,
        ["x", "y"].map(|name| lockgate_core::FromServer::new(Json::from(name)))
    );
    assert_eq!((tools.ttl, tools.public), (Some(Duration::from_millis(5)), Some(false)));
    assert!(link.list(ListKind::Prompts).await.unwrap().items.is_empty());
    assert_eq!(mock.count("prompts/list"), 0);
}

#[tokio::test]
async fn a_modern_server_reports_lists_to_everyone_and_resources_to_their_subscriber() {
    let mock = Mock::start(|mut hit: Hit| async {
        if hit.what() == "server/discover" {
            return hit.discovered(json!({"tools": {"listChanged": true}})).await;
        }
        let filter = hit.seen.body["params"].clone();
        hit.open_stream().await;
        hit.event(json!({"method": "notifications/subscriptions/acknowledged", "params": filter}))
            .await;
        let change = if hit.nth == 1 { "tools/list_changed" } else { "resources/updated" };
        hit.event(json!({"method": format!("notifications/{change}"), "params": {"uri": "a:b"}}))
            .await;
        hit.hang().await;
    });
    let mock = mock.await;
    let rig = Rig::http(&mock.url(), "");
    let link = rig.connect("a").await.unwrap();
    assert_eq!(
        rig.notice().await,
        Notice::Changed { tenant: Tenant::EVERYONE, list: ListKind::Tools }
    );
    let subscription = link.subscribe(rig.about("a:b").await).await.unwrap();
    let notice = rig.notice().await;
    assert!(matches!(notice, Notice::ResourceUpdated { tenant, .. } if tenant == rig.tenant("a")));
    drop(subscription);
    let closed = mock.nth("closed", 1).await.body;
    assert_eq!(closed["params"]["notifications"], json!({"resourceSubscriptions": ["a:b"]}));
}

#[tokio::test]
async fn a_legacy_subscription_is_shared_until_its_last_guard_goes() {
    let mock = Mock::start(Hit::legacy).await;
    let rig = Rig::http(&mock.url(), "");
    let link = rig.connect("a").await.unwrap();
    let subscribe = async || link.subscribe(rig.about("a:b").await).await;
    let (first, second) = tokio::try_join!(subscribe(), subscribe()).unwrap();
    drop(first);
    link.list(ListKind::Tools).await.unwrap();
    assert_eq!((mock.count("resources/subscribe"), mock.count("resources/unsubscribe")), (1, 0));
    drop(second);
    mock.nth("resources/unsubscribe", 1).await;
    let _again = subscribe().await.unwrap();
    assert_eq!((mock.count("resources/subscribe"), mock.count("resources/unsubscribe")), (2, 1));
}
