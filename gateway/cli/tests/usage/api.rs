//! The admin API: who may use each route, and how it refuses.

use std::collections::BTreeSet;

use http::Request;
use http_body_util::BodyExt;
use lockgate_net::HttpClient;
use serde_json::Value;

use crate::desk::{Desk, secret};

/// For the routes by which one gets a credential.
const ANYBODY: &[&str] = &["anybody"];
const PEOPLE: &[&str] = &["guest", "approver", "auditor", "admin"];
const READERS: &[&str] = &["auditor", "admin"];
const ADMINS: &[&str] = &["admin"];
/// With who is let in. What a vote may do depends on its call, and is tested with one.
const ROUTES: &[(&str, &[&str])] = &[
    ("GET /approvals", PEOPLE),
    ("GET /approvals/{id}", PEOPLE),
    ("POST /approvals/{id}/approve", PEOPLE),
    ("POST /approvals/{id}/reject", PEOPLE),
    ("POST /approvals/decide", PEOPLE),
    ("POST /approvals/{id}/take-back", PEOPLE),
    ("GET /approvals/{id}/colleagues", PEOPLE),
    ("POST /approvals/{id}/hand-over", PEOPLE),
    ("GET /deputy", PEOPLE),
    ("GET /deputy/colleagues", PEOPLE),
    ("POST /deputy", PEOPLE),
    ("POST /deputy/dismiss", PEOPLE),
    ("GET /grants", PEOPLE),
    ("POST /grants/{id}/revoke", ADMINS),
    ("GET /tasks", READERS),
    ("GET /tasks/{id}", READERS),
    ("POST /tasks/{id}/cancel", ADMINS),
    ("GET /calls", READERS),
    ("GET /calls/{id}", READERS),
    ("POST /calls/{id}/settle", ADMINS),
    ("GET /runs", READERS),
    ("GET /runs/{id}", READERS),
    ("POST /runs/{id}/stop", ADMINS),
    ("POST /runs/{id}/resume", ADMINS),
    ("POST /runs/{id}/end", ADMINS),
    ("GET /stops", READERS),
    ("POST /stops", ADMINS),
    ("POST /stops/{target}/lift", ADMINS),
    ("GET /servers", READERS),
    ("POST /servers/{name}/restart", ADMINS),
    ("GET /accounts", PEOPLE),
    ("GET /accounts/mine", PEOPLE),
    ("POST /accounts/{id}/connect", &[]),
    ("POST /accounts/{id}/key", PEOPLE),
    ("POST /accounts/callback", PEOPLE),
    ("POST /accounts/{id}/disconnect", ADMINS),
    ("GET /tools", READERS),
    ("GET /tools/diff", READERS),
    ("POST /tools/accept", ADMINS),
    ("POST /tools/reject", ADMINS),
    ("POST /tools/undo", ADMINS),
    ("POST /tools/dismiss", ADMINS),
    ("GET /principals", READERS),
    ("GET /keys", READERS),
    ("POST /keys", ADMINS),
    ("POST /keys/{name}/rotate", ADMINS),
    ("POST /keys/{name}/revoke", ADMINS),
    ("GET /own-calls", PEOPLE),
    ("GET /own-keys", PEOPLE),
    ("POST /own-keys", PEOPLE),
    ("POST /own-keys/{name}/revoke", PEOPLE),
    ("GET /people", READERS),
    ("GET /people/{user}", READERS),
    ("POST /people/{user}/disable", ADMINS),
    ("POST /people/{user}/enable", ADMINS),
    ("GET /config", READERS),
    ("GET /policy", READERS),
    ("GET /policy/text", READERS),
    ("GET /policy/budgets", READERS),
    ("POST /policy/explain", READERS),
    ("POST /policy/replay", READERS),
    ("GET /policy/proposals", READERS),
    ("GET /policy/suggest", READERS),
    ("GET /audit", READERS),
    ("GET /audit/key", READERS),
    ("GET /audit/span", READERS),
    ("GET /audit/access", READERS),
    ("GET /audit/changes", READERS),
    ("GET /audit/approvals/{id}", READERS),
    ("GET /audit/sample", READERS),
    ("GET /audit/exceptions", READERS),
    ("POST /audit/export", READERS),
    ("POST /audit/report", READERS),
    ("POST /audit/checkpoint", READERS),
    ("GET /audit/consistency", READERS),
    ("POST /audit/receipts/{id}", READERS),
    ("POST /audit/verify", READERS),
    ("GET /audit/verification", READERS),
    ("GET /audit/witnesses", READERS),
    ("POST /audit/cosignatures", READERS),
    ("POST /audit/rotate", ADMINS),
    ("POST /audit/erase", ADMINS),
    ("GET /audit/archive", ADMINS),
    ("POST /audit/archive", ADMINS),
    ("GET /approvals/{id}/background", PEOPLE),
    ("GET /calls/{id}/records", READERS),
    ("GET /statistics", READERS),
    ("GET /clients", READERS),
    ("GET /toolsets", READERS),
    ("GET /preview", READERS),
    ("GET /changes", PEOPLE),
    ("GET /session", PEOPLE),
    ("POST /session", ANYBODY),
    ("GET /session/sso", ANYBODY),
    ("POST /session/sso", ANYBODY),
    ("POST /session/end", PEOPLE),
    ("GET /openapi.json", PEOPLE),
];

/// The route, for things that do not exist.
fn with_ids(route: &str) -> String {
    route
        .replace("{id}", "9")
        .replace("{name}", "9")
        .replace("{target}", "9")
        .replace("{user}", "9")
}

/// Sends a request, and checks that a refusal is a problem.
async fn send(desk: &Desk, who: Option<&str>, route: &str, body: &str) -> (u16, Value) {
    let (method, path) = route.split_once(' ').unwrap();
    let mut request =
        Request::builder().method(method).uri(format!("{}/api/v1{path}", desk.admin_url));
    if let Some(who) = who {
        request = request.header("authorization", format!("Bearer {}", secret(who)));
    }
    let request = request.body(body.to_owned().into()).unwrap();
    let (head, body) = HttpClient::new(None).unwrap().send(request).await.unwrap().into_parts();
    if head.headers.get("content-type").is_some_and(|it| it == "text/event-stream") {
        return (head.status.as_u16(), Value::Null);
    }
    let body = serde_json::from_slice(&body.collect().await.unwrap().to_bytes());
    let body: Value = body.unwrap_or_default();
    if !head.status.is_success() {
        assert_eq!(head.headers["content-type"], "application/problem+json", "{route}");
        assert_eq!(body["status"], head.status.as_u16(), "{route}");
    }
    (head.status.as_u16(), body)
}

#[tokio::test]
async fn every_route_lets_in_exactly_its_roles() {
    let desk = Desk::serving();
    let (_, document) = send(&desk, Some("guest"), "GET /openapi.json", "").await;
    let described = document["paths"].as_object().unwrap().iter().flat_map(|(path, item)| {
        let path = path.strip_prefix("/api/v1").unwrap();
        item.as_object().unwrap().keys().map(move |it| format!("{} {path}", it.to_uppercase()))
    });
    let tabled = ROUTES.iter().map(|(route, _)| route.to_string());
    assert_eq!(described.collect::<BTreeSet<_>>(), tabled.collect());

    for (route, admitted) in ROUTES {
        let route = with_ids(route);
        if *admitted == ANYBODY {
            let (status, _) = send(&desk, None, &route, "").await;
            assert!(status < 500 && ![401, 403].contains(&status), "{route}: {status}");
            continue;
        }
        for (who, refusal) in [(None, 401), (Some("stranger"), 401), (Some("agent"), 403)] {
            assert_eq!(send(&desk, who, &route, "").await.0, refusal, "{route} as {who:?}");
        }
        for person in PEOPLE {
            let (status, _) = send(&desk, Some(person), &route, "").await;
            assert!(status < 500 && status != 401, "{route} as {person}: {status}");
            assert_eq!(status != 403, admitted.contains(person), "{route} as {person}");
        }
    }
}

#[tokio::test]
async fn every_described_route_names_an_action_and_refuses_the_roles_that_lack_it() {
    let desk = Desk::serving();
    let (_, document) = send(&desk, Some("guest"), "GET /openapi.json", "").await;
    let mut open_to_anybody = BTreeSet::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        let path = path.strip_prefix("/api/v1").unwrap();
        for (method, operation) in item.as_object().unwrap() {
            let route = format!("{} {path}", method.to_uppercase());
            let holders = match operation["x-action"].as_str() {
                Some("act_for_self") => PEOPLE,
                Some("read_state" | "read_audit") => READERS,
                Some("manage") => ADMINS,
                Some(other) => panic!("{route} names the unknown action {other}"),
                None => {
                    open_to_anybody.insert(route);
                    continue;
                }
            };
            let route = with_ids(&route);
            assert_eq!(send(&desk, None, &route, "").await.0, 401, "{route}");
            for person in PEOPLE {
                let (status, problem) = send(&desk, Some(person), &route, "").await;
                let detail = problem["detail"].as_str().unwrap_or_default();
                let lacks_role = status == 403 && detail.starts_with("this needs the role");
                assert_eq!(lacks_role, !holders.contains(person), "{route} as {person}");
            }
        }
    }
    let signing_in = ["GET /session/sso", "POST /session", "POST /session/sso"];
    assert_eq!(Vec::from_iter(open_to_anybody), signing_in);
}

#[tokio::test]
async fn a_bad_request_is_a_problem_that_names_its_cause() {
    let desk = Desk::serving();
    for (route, body, status, cause) in [
        ("GET /nothing", "", 404, "no such route"),
        ("DELETE /keys", "", 405, "DELETE"),
        ("GET /approvals?state=waiting", "", 400, "unknown variant `waiting`"),
        ("GET /approvals?stat=held", "", 400, "unknown field `stat`"),
        ("GET /approvals?limit=many", "", 400, "limit"),
        ("GET /audit?cursor=x", "", 400, "cursor"),
        ("GET /audit?from=yesterday", "", 400, "not a time"),
        ("GET /audit?event=call.denyed", "", 400, "did you mean `call.denied`?"),
        ("GET /runs/first", "", 400, "first"),
        ("POST /approvals/x/approve", "{", 400, "EOF"),
        ("POST /approvals/x/approve", r#"{"arguments":null}"#, 400, "must be a JSON object"),
        ("POST /approvals/x/approve", r#"{"arguments":{"a":1,"a":2}}"#, 400, "repeated"),
        ("POST /approvals/x/reject", r#"{"why":""}"#, 400, "unknown field `why`"),
        ("POST /keys", r#"{"name":"admin"}"#, 409, "never used twice"),
        ("POST /policy/replay", r#"{"text":"default = 1"}"#, 422, "draft:1:11"),
    ] {
        let (got, problem) = send(&desk, Some("admin"), route, body).await;
        let detail = problem["detail"].as_str().unwrap();
        assert!(got == status && detail.contains(cause), "{route} {body}: {got} {detail}");
    }
}

#[test]
fn every_reference_of_the_description_resolves() {
    let document = serde_json::to_value(lockgate_admin::api::openapi()).unwrap();
    let text = document.to_string();
    let references: Vec<_> = text.split(r##""$ref":"#"##).skip(1).collect();
    assert!(!references.is_empty());
    for reference in references.iter().filter_map(|rest| rest.split('"').next()) {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
}
