//! The agents' listener as an OAuth resource server.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use lockgate_tests::http::Request;
use lockgate_tests::{ALLOW_ALL, Gate, Mock, eventually, json};

use super::issuer::{ADMIN_AUDIENCE, CONSOLE, Issuer, Key, PUBLIC_URL, encode, now};
use super::{admin, agent, assert_refused, echo};

const METADATA: &str = "/.well-known/oauth-protected-resource";

#[tokio::test]
async fn a_challenge_leads_to_the_metadata_of_its_own_route() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().config("auth.oidc.required_scopes = ['mcp']").start().await;
    for route in ["/mcp", "/mcp/pay", "/mcp/nowhere", "/sse"] {
        let refused = Request::new("POST", &gate.url(route)).send().await;
        let metadata = format!("resource_metadata=\"{PUBLIC_URL}{METADATA}{route}\"");
        let challenge = format!("Bearer realm=\"lockgate\", {metadata}, scope=\"mcp\"");
        assert_eq!((refused.status, refused.header("www-authenticate")), (401, Some(&*challenge)));
    }
    for route in ["", "/mcp", "/mcp/pay", "/mcp/nowhere"] {
        let url = gate.url(&format!("{METADATA}{route}"));
        let document = Request::new("GET", &url).send().await.json().await;
        assert_eq!(document["resource"], format!("{PUBLIC_URL}{route}"));
        assert_eq!(document["authorization_servers"], json!([issuer.url]));
        assert_eq!(document["scopes_supported"], json!(["mcp"]));
    }
}

#[tokio::test]
async fn without_a_provider_there_is_no_metadata() {
    let gate = Gate::start(ALLOW_ALL).await;
    let answer = Request::new("GET", &gate.url(&format!("{METADATA}/mcp"))).send().await;
    assert_eq!(answer.status, 404);
}

#[tokio::test]
async fn a_token_calls_a_tool_and_stays_at_the_gate() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().env("LOCKGATE_LOG", "debug").start().await;
    let token = issuer.token(json!({}));
    assert_eq!(echo(&gate, &token).await.text(), "{}");
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
    assert!(!format!("{:?}", gate.server("pay").seen("")).contains(&token));
    assert!(!gate.log().contains(&token));
}

#[tokio::test]
async fn a_token_with_any_wrong_claim_is_refused_with_the_cause() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().start().await;
    for (patch, cause) in [
        (json!({"iss": "https://other.example.com"}), "another issuer"),
        (json!({"iss": null}), "another issuer"),
        (json!({"aud": "https://other.example.com/mcp"}), "audience"),
        (json!({"aud": format!("{PUBLIC_URL}.example.org/mcp")}), "audience"),
        (json!({"aud": null}), "audience"),
        (json!({"aud": ADMIN_AUDIENCE}), "a person's credential"),
        (json!({"aud": [ADMIN_AUDIENCE, PUBLIC_URL]}), "both listeners"),
        (json!({"exp": now() - 3600}), "expired"),
        (json!({"exp": null}), "well-formed"),
        (json!({"exp": "never"}), "well-formed"),
        (json!({"exp": 1e300}), "well-formed"),
        (json!({"nbf": now() + 3600}), "not valid yet"),
        (json!({"sub": ""}), "subject_claims"),
        (json!({"cnf": {"jkt": "thumbprint"}}), "bound to a key"),
        (json!({"aud": CONSOLE, "scope": null, "nonce": "n"}), "not an access token"),
        (json!({"scope": null, "nonce": "n"}), "not an access token"),
        (json!({"typ": "ID"}), "not an access token"),
        (json!({"at_hash": "h"}), "not an access token"),
    ] {
        let answer = echo(&gate, &issuer.token(patch)).await;
        assert_refused(&answer, 401, cause);
        assert!(answer.headers["www-authenticate"].to_str().unwrap().contains("invalid_token"));
    }
    assert!(gate.server("pay").seen("tools/").is_empty());
}

#[tokio::test]
async fn only_the_providers_own_asymmetric_keys_sign() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().start().await;
    let claims = issuer.claims(json!({}));
    let unsigned = |header| format!("{}.{}", encode(&header), encode(&claims));
    let shared = unsigned(json!({"alg": "HS256", "kid": "shared"}));
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"shared secret"), shared.as_bytes());
    let (stranger, kid) = (Key::new(), issuer.state().keys[0].public()["kid"].clone());
    let with_header = |header| issuer.state().keys[0].sign(header, &claims);
    let genuine = issuer.token(json!({"sub": "subject-2"}));
    let parts: Vec<_> = genuine.split('.').collect();
    for (token, cause) in [
        (unsigned(json!({"alg": "none"})) + ".", "not signed with"),
        (format!("{shared}.{}", BASE64.encode(tag)), "not signed with"),
        (stranger.sign(json!({"kid": kid}), &claims), "not signed by"),
        (stranger.sign(json!({"jwk": stranger.public()}), &claims), "not signed by"),
        (with_header(json!({"alg": "RS256"})), "not signed by"),
        ([parts[0], &encode(&claims), parts[2]].join("."), "not signed by"),
        (with_header(json!({"crit": ["b64"]})), "well-formed"),
        ("..".to_owned(), "well-formed"),
    ] {
        assert_refused(&echo(&gate, &token).await, 401, cause);
    }
}

#[tokio::test]
async fn a_token_that_was_taken_is_refused_once_it_expires() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().start().await;
    // Clocks may differ by 30 seconds, of which this token has two left.
    let taken = async || {
        let token = issuer.token(json!({"exp": now() - 28}));
        (echo(&gate, &token).await.status == 200).then_some(token)
    };
    let token = eventually("a token in force", taken).await;
    let refused = async || Some(echo(&gate, &token).await).filter(|it| it.status != 200);
    assert_refused(&eventually("the token's end", refused).await, 401, "expired");
}

#[tokio::test]
async fn a_token_for_one_server_or_set_opens_that_route_alone() {
    let issuer = Issuer::start().await;
    let setup = issuer.gate().config("toolsets.few.tools = ['pay/echo']");
    let gate = setup.server("mail", Mock::modern()).start().await;
    let token = issuer.token(json!({"aud": format!("{PUBLIC_URL}/mcp/pay")}));
    let call = async |token, route| agent(&gate, token).on(route).call("echo", json!({})).await;
    assert_eq!(call(&token, "/mcp/pay").await.text(), "{}");
    for route in ["/mcp", "/mcp/mail", "/mcp/few", "/mcp/nowhere"] {
        assert_refused(&call(&token, route).await, 401, "audience");
    }
    assert_eq!(call(&issuer.token(json!({})), "/mcp/mail").await.text(), "{}");

    // Nor does it reach its user's calls to other servers.
    let mailed = gate.recorded("call.ended", 2).await["call"].as_str().unwrap().to_owned();
    let wait = async |token| agent(&gate, token).on("/mcp/pay").wait(&mailed).await;
    assert!(wait(&token).await.refusal().contains("no call with that id"));
    assert_eq!(wait(&issuer.token(json!({}))).await.text(), "{}");

    let token = issuer.token(json!({"aud": format!("{PUBLIC_URL}/mcp/few")}));
    let on_set = agent(&gate, &token).on("/mcp/few");
    assert_eq!(on_set.call("pay__echo", json!({})).await.text(), "{}");
    let paid = gate.recorded("call.ended", 3).await["call"].as_str().unwrap().to_owned();
    assert_eq!(on_set.wait(&paid).await.text(), "{}");
    assert!(on_set.wait(&mailed).await.refusal().contains("no call with that id"));
    assert_refused(&on_set.on("/mcp/pay").call("echo", json!({})).await, 401, "audience");
}

#[tokio::test]
async fn a_missing_scope_is_named_in_the_challenge() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().config("auth.oidc.required_scopes = ['mcp', 'pay']").start().await;
    let answer = echo(&gate, &issuer.token(json!({"scope": "mcp payments"}))).await;
    assert_refused(&answer, 403, "lacks the scope `pay`");
    let challenge = answer.headers["www-authenticate"].to_str().unwrap();
    assert!(challenge.contains("insufficient_scope") && challenge.contains("scope=\"mcp pay\""));
    assert_eq!(echo(&gate, &issuer.token(json!({"scope": "pay mcp"}))).await.text(), "{}");
}

#[tokio::test]
async fn a_claim_gives_a_role_only_through_the_mapping() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().start().await;
    let named = json!({"groups": ["admin", "agent", "engineering"], "roles": ["admin"]});
    assert_refused(&echo(&gate, &issuer.token(named)).await, 403, "mapped to a role");

    let token = issuer.token(json!({"aud": ADMIN_AUDIENCE, "groups": ["admin", "On call"]}));
    let me = admin(&gate, &token, "GET", "/session").send().await.json().await;
    assert_eq!(me["roles"], json!(["approver"]));
    assert_eq!(admin(&gate, &token, "GET", "/keys").send().await.status, 403);
}

#[tokio::test]
async fn only_an_access_token_of_the_admin_audience_opens_the_admin_listener() {
    let issuer = Issuer::start().await;
    let gate = issuer.gate().start().await;
    let agents = issuer.token(json!({}));
    assert_eq!(echo(&gate, &agents).await.text(), "{}");
    for (token, status) in [
        (agents, 403),
        (issuer.token(json!({"aud": CONSOLE, "scope": null})), 401),
        (issuer.token(json!({"aud": ADMIN_AUDIENCE, "scope": null})), 401),
        (issuer.token(json!({"aud": [ADMIN_AUDIENCE, PUBLIC_URL]})), 401),
        (issuer.token(json!({"aud": ADMIN_AUDIENCE, "client_id": "subject-1"})), 403),
        (issuer.token(json!({"aud": ADMIN_AUDIENCE})), 200),
    ] {
        assert_eq!(admin(&gate, &token, "GET", "/approvals").send().await.status, status);
    }
}
