//! An OpenID provider that signs whatever it is asked to.

use std::collections::HashMap;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD as BASE64};
use lockgate_tests::{Gate, Mock, Port, Setup, Value, json, merge};
use parking_lot::{Mutex, MutexGuard};
use tokio_util::task::AbortOnDropHandle;

pub(super) const PUBLIC_URL: &str = "https://mcp.example.com";
pub(super) const ADMIN_AUDIENCE: &str = "urn:lockgate:admin";
pub(super) const CONSOLE: &str = "console-client";
pub(super) const CONSOLE_SECRET: &str = "console-secret";

pub(crate) struct Issuer {
    pub(super) url: String,
    state: Shared,
    _serving: AbortOnDropHandle<()>,
    _port: Port,
}

#[derive(Default)]
pub(super) struct Provider {
    /// The last one signs.
    pub(super) keys: Vec<Key>,
    pub(super) is_down: bool,
    pub(super) key_fetches: u64,
    /// Merged into its description.
    pub(super) description: Value,
    pub(super) userinfo: Value,
    /// The status and the error with which it answers a refresh.
    pub(super) refusal: Option<(u16, &'static str)>,
    /// Merged into the ID token of a refresh.
    pub(super) changes: Value,
    /// From the answer to a refresh.
    pub(super) omits_id_token: bool,
    pub(super) omits_refresh_token: bool,
    /// The claims of each unspent refresh token.
    pub(super) refresh_tokens: HashMap<String, Value>,
    /// The PKCE challenge and the claims of each unspent code.
    codes: HashMap<String, (String, Value)>,
}

pub(super) struct Key {
    id: String,
    pair: EcdsaKeyPair,
}

type Shared = Arc<Mutex<Provider>>;

impl Issuer {
    pub(crate) async fn start() -> Self {
        let port = Port::reserve();
        let url = format!("http://{}", port.address());
        let description = json!({
            "issuer": url,
            "jwks_uri": format!("{url}/keys"),
            "authorization_endpoint": format!("{url}/authorize"),
            "token_endpoint": format!("{url}/token"),
            "userinfo_endpoint": format!("{url}/userinfo"),
        });
        let provider = Provider { keys: vec![Key::new()], description, ..Provider::default() };
        let state = Arc::new(Mutex::new(provider));
        let userinfo = async |State(it): State<Shared>| Json(it.lock().userinfo.clone());
        let routes = Router::new()
            .route("/.well-known/openid-configuration", get(describe))
            .route("/keys", get(publish))
            .route("/token", post(redeem))
            .route("/userinfo", get(userinfo))
            .with_state(state.clone());
        let socket = tokio::net::TcpListener::bind(port.address()).await.unwrap();
        let serving = tokio::spawn(async { axum::serve(socket, routes).await.unwrap() });
        Self { url, state, _serving: AbortOnDropHandle::new(serving), _port: port }
    }

    /// A gateway that trusts this issuer, before a mock named `pay`.
    pub(crate) fn gate(&self) -> Setup {
        Gate::setup().server("pay", Mock::modern()).config(&format!(
            "public_url = '{PUBLIC_URL}'
             [auth.oidc]
             issuer = '{}'
             admin_audiences = ['{ADMIN_AUDIENCE}']
             console = {{ client_id = '{CONSOLE}', client_secret = '{CONSOLE_SECRET}' }}
             roles.groups = {{ Engineering = ['agent'], 'On call' = ['approver'] }}",
            self.url
        ))
    }

    pub(super) fn state(&self) -> MutexGuard<'_, Provider> {
        self.state.lock()
    }

    /// The claims of an agent's token for the developer, after `patch`, whose nulls remove.
    pub(super) fn claims(&self, patch: Value) -> Value {
        let mut claims = json!({
            "iss": self.url, "aud": format!("{PUBLIC_URL}/mcp"), "exp": now() + 3600,
            "sub": "subject-1", "scope": "mcp", "groups": ["Engineering", "On call"],
            "email": "dev@example.com", "email_verified": true,
        });
        merge(&mut claims, patch);
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        claims
    }

    pub(crate) fn token(&self, patch: Value) -> String {
        self.sign(&self.claims(patch))
    }

    pub(super) fn sign(&self, claims: &Value) -> String {
        self.state().keys.last().unwrap().sign(json!({}), claims)
    }

    /// Signs the developer in at `url`, and gives the query that the browser comes back with.
    pub(crate) fn authorize(&self, url: &str, patch: Value) -> String {
        let asked = form(url.strip_prefix(&format!("{}/authorize?", self.url)).unwrap());
        assert_eq!([&asked["client_id"], &asked["code_challenge_method"]], [CONSOLE, "S256"]);
        let mut claims = json!({"aud": CONSOLE, "nonce": asked["nonce"], "scope": null});
        if asked.contains_key("max_age") {
            claims["auth_time"] = now().into();
        }
        merge(&mut claims, patch);
        let code = hex::encode(rand::random::<[u8; 16]>());
        let unspent = (asked["code_challenge"].clone(), self.claims(claims));
        self.state().codes.insert(code.clone(), unspent);
        format!("code={code}&state={}", asked["state"])
    }
}

impl Key {
    pub(super) fn new() -> Self {
        let random = SystemRandom::new();
        let document = EcdsaKeyPair::generate_pkcs8(&ES256, &random).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(&ES256, document.as_ref()).unwrap();
        Self { id: hex::encode(rand::random::<[u8; 8]>()), pair }
    }

    pub(super) fn sign(&self, patch: Value, claims: &Value) -> String {
        let mut header = json!({"alg": "ES256", "kid": self.id, "typ": "JWT"});
        merge(&mut header, patch);
        let signed = format!("{}.{}", encode(&header), encode(claims));
        let signature = self.pair.sign(&SystemRandom::new(), signed.as_bytes()).unwrap();
        format!("{signed}.{}", BASE64.encode(signature))
    }

    pub(super) fn public(&self) -> Value {
        let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
        let [x, y] = [x, y].map(|it| BASE64.encode(it));
        json!({"kty": "EC", "crv": "P-256", "use": "sig", "kid": self.id, "x": x, "y": y})
    }
}

pub(super) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

pub(super) fn encode(part: &Value) -> String {
    BASE64.encode(part.to_string())
}

async fn describe(State(state): State<Shared>) -> Result<Json<Value>, StatusCode> {
    let state = state.lock();
    if state.is_down { Err(StatusCode::BAD_GATEWAY) } else { Ok(Json(state.description.clone())) }
}

async fn publish(State(state): State<Shared>) -> Json<Value> {
    let mut state = state.lock();
    state.key_fetches += 1;
    let mut keys: Vec<_> = state.keys.iter().map(Key::public).collect();
    keys.push(json!({"kty": "oct", "kid": "shared", "k": BASE64.encode("shared secret")}));
    Json(json!({ "keys": keys }))
}

async fn redeem(
    State(state): State<Shared>,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, Json<Value>) {
    let form = form(&body);
    let basic = format!("Basic {}", STANDARD.encode(format!("{CONSOLE}:{CONSOLE_SECRET}")));
    let mut provider = state.lock();
    let answer = match &*form["grant_type"] {
        _ if headers["authorization"] != basic => Err((401, "invalid_client")),
        "refresh_token" => provider.refresh(&form["refresh_token"]),
        _ => provider.redeem(&form["code"], &form["code_verifier"]),
    };
    match answer {
        Ok(tokens) => (StatusCode::OK, Json(tokens)),
        Err((status, error)) => (status.try_into().unwrap(), Json(json!({ "error": error }))),
    }
}

impl Provider {
    const INVALID: (u16, &str) = (400, "invalid_grant");

    fn redeem(&mut self, code: &str, verifier: &str) -> Result<Value, (u16, &'static str)> {
        let proof = BASE64.encode(digest(&SHA256, verifier.as_bytes()));
        let unspent = self.codes.remove(code).filter(|(challenge, _)| *challenge == proof);
        Ok(self.tokens(unspent.ok_or(Self::INVALID)?.1))
    }

    fn refresh(&mut self, token: &str) -> Result<Value, (u16, &'static str)> {
        if let Some(refusal) = self.refusal {
            return Err(refusal);
        }
        let mut claims = self.refresh_tokens.remove(token).ok_or(Self::INVALID)?;
        if self.changes.is_object() {
            merge(&mut claims, self.changes.clone());
        }
        let mut tokens = self.tokens(claims);
        if self.omits_id_token {
            tokens["id_token"].take();
        }
        Ok(tokens)
    }

    fn tokens(&mut self, claims: Value) -> Value {
        let id_token = self.keys.last().unwrap().sign(json!({}), &claims);
        let mut tokens = json!({"id_token": id_token, "access_token": "opaque"});
        if !self.omits_refresh_token {
            let token = hex::encode(rand::random::<[u8; 16]>());
            self.refresh_tokens.insert(token.clone(), claims);
            tokens["refresh_token"] = token.into();
        }
        tokens
    }
}

/// The values that matter here need no decoding.
fn form(text: &str) -> HashMap<String, String> {
    let pairs = text.split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
