use lockgate_wire::Revision;
use serde_json::json;

use super::mock::{Hit, Mock};
use super::rig::Rig;
use crate::{Notice, Tenant};

#[tokio::test]
async fn a_modern_server_is_probed_once_for_any_number_of_tenants() {
    let mock = Mock::start(Hit::modern).await;
    let rig = Rig::http(&mock.url(), "max_sessions = 1");
    let (a, b) = tokio::join!(rig.connect("a"), rig.connect("b"));
    let description = a.unwrap().session.description.clone();
    assert_eq!(description, b.unwrap().session.description);
    assert!(description.has_tasks && !description.capabilities.has("extensions"));
    assert_eq!((mock.count("server/discover"), mock.count("initialize")), (1, 0));
}

#[tokio::test]
async fn a_probe_that_is_refused_for_the_revision_it_used_is_sent_again() {
    let mock = Mock::start(|hit: Hit| async {
        let refusal = json!({"code": -32022, "message": "", "data": {"supported": ["2026-07-28"]}});
        if hit.nth == 1 { hit.error(400, refusal).await } else { hit.modern().await }
    });
    let mock = mock.await;
    let link = Rig::http(&mock.url(), "").connect("a").await.unwrap();
    assert_eq!(
        (link.session.description.revision, mock.count("initialize")),
        (Revision::MODERN, 0)
    );
}

#[tokio::test]
async fn a_server_that_answers_the_probe_with_an_empty_result_is_legacy() {
    let mock = Mock::start(|hit: Hit| async {
        if hit.what() == "server/discover" {
            hit.result(json!({})).await
        } else {
            hit.legacy().await
        }
    });
    let mock = mock.await;
    let rig = Rig::http(&mock.url(), "");
    rig.tools("a").await.unwrap();
    rig.tools("b").await.unwrap();
    let lists = mock.all("tools/list");
    assert_eq!([0, 1].map(|nth| lists[nth].header("mcp-session-id")), ["s1", "s2"]);
    assert_eq!(lists[0].header("mcp-protocol-version"), "2025-11-25");
    assert_eq!(mock.count("server/discover"), 1);
}

#[tokio::test]
async fn an_upgrade_and_a_downgrade_each_cost_one_call_if_they_come_unannounced() {
    let mock = Mock::start(|hit: Hit| async {
        match hit.mock.count("tools/call") {
            2..=3 => hit.modern().await,
            _ => hit.legacy().await,
        }
    });
    let mock = mock.await;
    let rig = Rig::http(&mock.url(), "");
    rig.call("find").await.result().await;
    for _ in 0..2 {
        assert!(rig.call("find").await.failure().await.may_have_run());
        rig.call("find").await.result().await;
    }
    let calls = mock.all("tools/call");
    let sessions: Vec<_> = calls.iter().map(|call| call.header("mcp-session-id")).collect();
    assert_eq!(sessions, ["s1", "s1", "", "", "s2"]);
    assert_eq!(rig.notice().await, Notice::Reconnected { tenant: Tenant::EVERYONE });
    rig.tools("b").await.unwrap();
    assert_eq!(mock.nth("tools/list", 1).await.header("mcp-session-id"), "s3");
}

async fn old_sse(endpoint: &'static str) -> Mock {
    Mock::start(move |mut hit: Hit| async move {
        if hit.what() != "GET" {
            let status = if hit.seen.target == "/mcp" { 405 } else { 202 };
            return hit.respond(status, "", "").await;
        }
        hit.open_stream().await;
        hit.write(&format!("event: endpoint\ndata: {endpoint}\n\n")).await;
        let id = hit.mock.nth("initialize", 2).await.body["id"].to_string();
        hit.event(json!({"id": id, "result": {"protocolVersion": "2024-11-05"}})).await;
        let id = hit.mock.nth("tools/call", 1).await.body["id"].clone();
        hit.event(json!({"id": id, "result": {"ran": true}})).await;
        hit.hang().await;
    })
    .await
}

#[tokio::test]
async fn the_old_transport_is_found_last() {
    let mock = old_sse("/messages?session=1").await;
    let rig = Rig::http(&mock.url(), "");
    assert_eq!(rig.call("find").await.result().await, json!({"ran": true}));
    assert_eq!(mock.nth("tools/call", 1).await.target, "/messages?session=1");
}

#[tokio::test]
async fn the_old_transport_cannot_point_to_another_origin() {
    let other = Mock::start(Hit::legacy).await;
    let mock = old_sse(other.url().leak()).await;
    let error = Rig::http(&mock.url(), "").connect("a").await.unwrap_err();
    assert!(error.to_string().contains("another origin"), "{error}");
    assert_eq!(other.count("initialize"), 0);
}
