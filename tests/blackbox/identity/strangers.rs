//! Floods by callers who are not known. All come from the address of those who are.

use futures_util::future::{join_all, select};
use lockgate_tests::http::Request;
use lockgate_tests::{ALLOW_ALL, Gate, eventually, json, soon, string};
use tokio::net::TcpListener;

use super::issuer::{Issuer, Key};
use super::sign_in::{arrive, depart};
use super::{admin, assert_refused, echo};

/// An endpoint of a provider that takes connections, and never answers.
async fn silent() -> (TcpListener, String) {
    let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", socket.local_addr().unwrap());
    (socket, url)
}

/// Waits until `count` requests for `path` have arrived. It needs the debug log.
async fn arrived(gate: &Gate, path: &str, count: usize) {
    let is_one = |line: &&str| line.contains("a request arrives") && line.contains(path);
    let all = async || (gate.log().lines().filter(is_one).count() >= count).then_some(());
    eventually("the flood", all).await;
}

#[tokio::test]
async fn stored_keys_that_have_not_been_seen_pass_during_a_flood_of_guesses() {
    let mut gate = Gate::start(ALLOW_ALL).await;
    let create = async |gate: &Gate, name, kind, role| {
        let key = json!({ "name": name, "kind": kind, "roles": [role] });
        string(&gate.person("admin").post("/keys", key).await.json().await["secret"])
    };
    let robot = create(&gate, "robot", "agent", "agent").await;
    let ann = create(&gate, "ann", "person", "admin").await;
    gate.kill_and_restart().await;

    let guess = async |n| {
        let guess = format!("lgk_{n:043}");
        assert_refused(&echo(&gate, &guess).await, 401, "not known");
        assert_eq!(admin(&gate, &guess, "GET", "/keys").send().await.status, 401);
        for way in ["key", "link"] {
            let sign_in = Request::new("POST", &gate.admin_url("/api/v1/session"));
            assert_eq!(sign_in.json(&json!({ way: guess })).send().await.status, 401);
        }
        assert_eq!(Request::new("GET", &gate.url("/readyz")).send().await.status, 200);
    };
    let flood = async {
        loop {
            join_all((0..50).map(guess)).await;
        }
    };
    let known = async {
        guess(50).await;
        assert_eq!(echo(&gate, &robot).await.text(), "{}");
        assert_eq!(admin(&gate, &ann, "GET", "/keys").send().await.status, 200);
        let new = create(&gate, "new", "agent", "agent").await;
        assert_eq!(echo(&gate, &new).await.text(), "{}");
    };
    select(Box::pin(flood), Box::pin(known)).await;
}

#[tokio::test]
async fn forged_tokens_on_every_connection_keep_out_no_key() {
    let issuer = Issuer::start().await;
    let (_keys, url) = silent().await;
    issuer.state().description["jwks_uri"] = url.into();
    let gate = issuer.gate().config("limits.connections = 4").env("LOCKGATE_LOG", "debug");
    let gate = gate.start().await;
    let forged = Key::new().sign(json!({}), &issuer.claims(json!({})));
    let flood = (0..4).map(|_| async {
        tokio::join!(echo(&gate, &forged), admin(&gate, &forged, "GET", "/keys").send())
    });
    let known = async {
        arrived(&gate, "/mcp", 4).await;
        arrived(&gate, "/keys", 4).await;
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
        gate.person("admin").get("/keys").await;
    };
    tokio::select! {
        _ = join_all(flood) => panic!("the flood has ended"),
        () = known => {}
    }
}

#[tokio::test]
async fn made_up_codes_reach_the_provider_a_few_at_a_time() {
    let issuer = Issuer::start().await;
    let (tokens, url) = silent().await;
    issuer.state().description["token_endpoint"] = url.into();
    let gate = issuer.gate().env("LOCKGATE_LOG", "debug").start().await;
    let (url, ticket) = depart(&gate).await;
    let query = issuer.authorize(&url, json!({}));
    let flood = join_all((0..30).map(|_| arrive(&gate, &ticket, &query)));
    let count = async {
        arrived(&gate, "/session", 31).await;
        let mut asked = Vec::new();
        for _ in 0..8 {
            asked.push(soon("a request", tokens.accept()).await);
        }
        gate.person("admin").get("/keys").await;
        assert!(futures_util::poll!(Box::pin(tokens.accept())).is_pending());
    };
    select(Box::pin(flood), Box::pin(count)).await;
}
