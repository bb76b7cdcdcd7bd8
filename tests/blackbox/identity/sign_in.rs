//! Signing in to the console through the provider, as the console's script does it.

use lockgate_tests::http::{Request, Response};
use lockgate_tests::{ALLOW_ALL, Gate, Value, json, string};

use super::issuer::{CONSOLE, CONSOLE_SECRET, Issuer};

/// A browser with a session.
pub(super) struct Browser {
    cookie: String,
    proof: String,
}

impl Browser {
    pub(super) async fn sign_in(gate: &Gate, issuer: &Issuer) -> Self {
        Self::of(attempt(gate, issuer, json!({})).await).await
    }

    pub(super) async fn send(&self, gate: &Gate, method: &str, path: &str) -> Response {
        let request = api(gate, method, path).header("cookie", &self.cookie);
        request.header("lockgate-proof", &self.proof).send().await
    }

    pub(super) async fn of(answer: Response) -> Self {
        if answer.status != 201 {
            panic!("not signed in: {}", answer.text().await);
        }
        let cookie = answer.header("set-cookie").unwrap().split(';').next().unwrap().to_owned();
        Self { cookie, proof: string(&answer.json().await["proof"]) }
    }

    pub(super) async fn me(&self, gate: &Gate) -> Value {
        self.send(gate, "GET", "/session").await.json().await
    }
}

fn api(gate: &Gate, method: &str, path: &str) -> Request {
    Request::new(method, &gate.admin_url(&format!("/api/v1{path}")))
}

/// The provider's URL, and the browser's ticket.
pub(super) async fn depart(gate: &Gate) -> (String, String) {
    let begun = api(gate, "POST", "/session/sso").send().await.json().await;
    (string(&begun["url"]), string(&begun["ticket"]))
}

pub(super) async fn arrive(gate: &Gate, ticket: &str, query: &str) -> Response {
    let body = json!({"sso": {"ticket": ticket, "query": query}});
    api(gate, "POST", "/session").json(&body).send().await
}

pub(super) async fn attempt(gate: &Gate, issuer: &Issuer, id_token: Value) -> Response {
    let (url, ticket) = depart(gate).await;
    arrive(gate, &ticket, &issuer.authorize(&url, id_token)).await
}

async fn assert_refused(answer: Response, status: u16, cause: &str) {
    assert_eq!(answer.header("set-cookie"), None);
    let (given, text) = (answer.status, answer.text().await);
    assert!(given == status && text.contains(cause), "not {cause:?}: {given} {text}");
    assert!(!text.contains(CONSOLE_SECRET));
}

#[tokio::test]
async fn a_sign_in_needs_nothing_of_the_process_that_began_it() {
    let issuer = Issuer::start().await;
    let mut gate = issuer.gate().start().await;
    let (url, ticket) = depart(&gate).await;
    gate.kill_and_restart().await;
    let browser =
        Browser::of(arrive(&gate, &ticket, &issuer.authorize(&url, json!({}))).await).await;
    gate.kill_and_restart().await;

    let me = browser.me(&gate).await;
    assert_eq!(me["user"], "dev@example.com");
    assert_eq!(me["roles"], json!(["agent", "approver"]));
    let record = gate.recorded("auth.signed_in", 1).await;
    assert_eq!([&record["actor"], &record["detail"]["with"]], [&me["principal"], &json!("sso")]);
}

#[tokio::test]
async fn only_the_browser_that_began_a_sign_in_finishes_it_and_only_once() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().start().await;
    let ((url, ticket), (other_url, other_ticket)) = (depart(&gate).await, depart(&gate).await);
    let query = issuer.authorize(&url, json!({}));
    for ticket in ["", "forged", &other_ticket] {
        assert_refused(arrive(&gate, ticket, &query).await, 401, "did not begin").await;
    }
    assert_eq!(arrive(&gate, &ticket, &query).await.status, 201);
    assert_refused(arrive(&gate, &ticket, &query).await, 503, "invalid_grant").await;

    // A code under another sign-in's state fails that one's PKCE.
    let [code, state] = [&url, &other_url].map(|url| issuer.authorize(url, json!({})));
    let mixed = [code.split_once('&').unwrap().0, state.split_once('&').unwrap().1].join("&");
    assert_refused(arrive(&gate, &other_ticket, &mixed).await, 503, "invalid_grant").await;
}

#[tokio::test]
async fn an_id_token_must_be_this_sign_ins_own() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().start().await;
    for (id_token, status, cause) in [
        (json!({"nonce": "another"}), 401, "did not begin"),
        (json!({"nonce": null}), 401, "did not begin"),
        (json!({"aud": "another-client"}), 401, "audience"),
        (json!({"aud": [CONSOLE, "another-client"], "azp": "another-client"}), 401, "audience"),
        (json!({"iss": "https://other.example.com"}), 401, "another issuer"),
        (json!({"exp": 1}), 401, "expired"),
        (json!({"groups": ["admin"]}), 403, "mapped to a role"),
    ] {
        assert_refused(attempt(&gate, &issuer, id_token).await, status, cause).await;
    }
    assert!(gate.records("auth.signed_in").is_empty());
}

#[tokio::test]
async fn the_providers_answer_must_be_its_own_and_a_refusal_is_told() {
    let issuer = Issuer::start().await;
    issuer.state().description["authorization_response_iss_parameter_supported"] = true.into();
    let gate = issuer.gate().start().await;
    let (url, ticket) = depart(&gate).await;
    let query = issuer.authorize(&url, json!({}));
    for (more, cause) in [
        (String::new(), "another issuer"),
        ("&iss=https://other.example.com&error=access_denied".into(), "another issuer"),
        (format!("&iss={}&error=access_denied+call+us", issuer.url), "(access_denied)"),
    ] {
        assert_refused(arrive(&gate, &ticket, &format!("{query}{more}")).await, 401, cause).await;
    }
    assert_eq!(arrive(&gate, &ticket, &format!("{query}&iss={}", issuer.url)).await.status, 201);
}

#[tokio::test]
async fn an_address_that_the_id_token_lacks_is_asked_for() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().start().await;
    let with_userinfo = async |userinfo| {
        issuer.state().userinfo = userinfo;
        attempt(&gate, &issuer, json!({"email": null})).await
    };
    let info = |sub| json!({"sub": sub, "email": "info@example.com", "email_verified": true});
    assert_refused(with_userinfo(info("subject-2")).await, 401, "subject").await;
    let unverified = json!({"sub": "subject-1", "email": "lead@example.com"});
    assert_refused(with_userinfo(unverified).await, 403, "no verified address").await;
    let browser = Browser::of(with_userinfo(info("subject-1")).await).await;
    assert_eq!(browser.me(&gate).await["user"], "info@example.com");
}

#[tokio::test]
async fn without_a_registration_no_sign_in_is_offered() {
    let gate = Gate::start(ALLOW_ALL).await;
    let offer = api(&gate, "GET", "/session/sso").send().await.json().await;
    assert_eq!(offer, json!({"console": null}));
    assert_refused(api(&gate, "POST", "/session/sso").send().await, 404, "not set up").await;
}

#[tokio::test]
async fn a_session_ends_when_the_mapping_of_roles_changes() {
    let issuer = Issuer::start().await;
    let mut gate = issuer.gate().start().await;
    let browser = Browser::sign_in(&gate, &issuer).await;
    gate.configure("auth.oidc.default_roles = ['visitor']");
    gate.kill_and_restart().await;
    assert_eq!(browser.send(&gate, "GET", "/session").await.status, 401);
}
