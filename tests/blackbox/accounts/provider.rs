//! An authorization server, and the front of an MCP server that takes only its tokens.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use http::{StatusCode, Uri};
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use lockgate_tests::{Mock, Value, json, merge};
use parking_lot::{Mutex, MutexGuard};
use tokio::net::TcpStream;
use tokio::sync::RwLock;
use url::{Url, form_urlencoded};

use super::site::{Pki, Request, Site};

/// Begins every code, token and client secret.
pub(super) const SECRET: &str = "hush-hush";
const METADATA: &str = "/.well-known/oauth-authorization-server";

pub(super) type Form = BTreeMap<String, String>;

#[derive(Clone)]
pub(super) struct Provider {
    pub(super) mock: Mock,
    /// While a test holds this, token requests are carried out and not answered.
    pub(super) answers: Arc<RwLock<()>>,
    issuer: String,
    origin: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// The path and parameters of each request to the authorization server.
    pub(super) asked: Vec<(String, Form)>,
    /// The tokens in force, with the authorization request behind each. A refresh token works once.
    pub(super) access: HashMap<String, Form>,
    pub(super) refresh: HashMap<String, Form>,
    pub(super) expires_in: Option<u64>,
    /// The scope that a call needs.
    pub(super) call_scope: Option<String>,
    /// By path: what is merged into an answer, and where a request is sent instead.
    pub(super) patches: HashMap<&'static str, Value>,
    pub(super) redirects: HashMap<&'static str, String>,
    pub(super) resource_metadata: Option<String>,
    /// The answer to every token request, with its `status`.
    pub(super) refusal: Option<Value>,
    /// Whether a client's id is refused in the form if it is in the header.
    pub(super) takes_one_id: bool,
    /// Whether revoking a refresh token ends all tokens of its client.
    pub(super) revokes_grants: bool,
    codes: HashMap<String, Form>,
}

impl Provider {
    pub(super) fn before(mock: Mock) -> Self {
        Self::over(mock, None)
    }

    pub(super) fn over(mock: Mock, pki: Option<&Pki>) -> Self {
        let (authority, front) = (Site::new(pki), Site::new(pki));
        let (issuer, origin, (answers, state)) =
            (authority.origin(), front.origin(), <_>::default());
        let provider = Self { mock, answers, issuer, origin, state };
        let (one, other) = (provider.clone(), provider.clone());
        authority.serve(Arc::new(move |request| Box::pin(one.clone().authorize(request))));
        front.serve(Arc::new(move |request| Box::pin(other.clone().guard(request))));
        provider
    }

    pub(super) fn issuer(&self) -> &str {
        &self.issuer
    }

    pub(super) fn server_url(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(super) fn patch_metadata(&self, members: Value) {
        self.state().patches.insert(METADATA, members);
    }

    pub(super) fn asked(&self, path: &str) -> Vec<Form> {
        self.state().asked.iter().filter(|it| it.0 == path).map(|it| it.1.clone()).collect()
    }

    /// Whose token each call has come with.
    pub(super) fn callers(&self) -> Vec<String> {
        let calls = self.mock.seen("tools/call");
        let owner = |token: &str| token.rsplit_once("-for-").unwrap().1.to_owned();
        calls.iter().map(|call| owner(call.header("authorization").unwrap())).collect()
    }

    async fn authorize(self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let (path, body) = (head.uri.path(), body.collect().await.unwrap().to_bytes());
        let text = head.uri.query().map_or(&*body, str::as_bytes);
        let mut form: Form = form_urlencoded::parse(text).into_owned().collect();
        let header = |name| head.headers.get(name).map(|it| it.to_str().unwrap());
        if let Some(basic) = header("authorization").and_then(|it| it.strip_prefix("Basic ")) {
            form.insert("basic".into(), STANDARD.decode(basic).unwrap().try_into().unwrap());
        }
        if let Some(key) = header("cookie").and_then(|it| it.split('-').nth(2)) {
            form.insert("user".into(), key.into());
        }
        self.state().asked.push((path.into(), form.clone()));
        let issuer = &self.issuer;
        let answer = match path {
            METADATA => json!({
                "issuer": issuer,
                "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"),
                "registration_endpoint": format!("{issuer}/register"),
                "revocation_endpoint": format!("{issuer}/revoke"),
                "code_challenge_methods_supported": ["S256"],
                "authorization_response_iss_parameter_supported": true,
            }),
            "/register" => json!({ "client_id": "made", "client_secret": fresh("client") }),
            "/authorize" => {
                let code = fresh("code");
                let back = [("code", &code), ("state", &form["state"]), ("iss", issuer)];
                let back = Url::parse_with_params(&form["redirect_uri"], back).unwrap();
                self.state().codes.insert(code, form);
                return Redirect::to(back.as_str()).into_response();
            }
            "/revoke" => {
                self.state().revoke(&form["token"]);
                json!({})
            }
            "/token" => {
                if let Some(refusal) = self.state().refusal.clone() {
                    let status = refusal["status"].to_string().parse::<StatusCode>().unwrap();
                    return (status, Json(refusal)).into_response();
                }
                let ids = form.keys().filter(|name| *name == "basic" || *name == "client_id");
                if self.state().takes_one_id && ids.count() > 1 {
                    return self.answer(path, json!({ "error": "invalid_request" }));
                }
                let answer = self.state().issue(&form);
                drop(self.answers.read().await);
                let quoting = || json!({ "error": "invalid_grant", "error_description": format!("{form:?}") });
                answer.unwrap_or_else(quoting)
            }
            _ => json!({}),
        };
        self.answer(path, answer)
    }

    async fn guard(self, request: Request) -> Response {
        let (mut head, body) = request.into_parts();
        if head.uri.path() == "/resource" {
            let about =
                json!({ "resource": self.server_url(), "authorization_servers": [self.issuer] });
            return self.answer("/resource", about);
        }
        let token = head.headers.get("authorization").map(|it| &it.to_str().unwrap()[7..]);
        let Some(grant) = token.and_then(|token| self.state().access.get(token).cloned()) else {
            let about = self.state().resource_metadata.clone();
            let about = about.unwrap_or(format!("{}/resource", self.origin));
            let challenge = format!(r#"Bearer scope="read", resource_metadata="{about}""#);
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response();
        };
        let body = body.collect().await.unwrap().to_bytes();
        let is_call = String::from_utf8_lossy(&body).contains("\"tools/call\"");
        let needed = self.state().call_scope.clone().filter(|_| is_call);
        if let Some(scope) = needed.filter(|it| !grant["scope"].split(' ').any(|has| has == it)) {
            let challenge = format!(r#"Bearer error="insufficient_scope", scope="{scope}""#);
            return (StatusCode::FORBIDDEN, [("www-authenticate", challenge)]).into_response();
        }
        let behind: Uri = self.mock.url().parse().unwrap();
        let socket = TcpStream::connect(behind.authority().unwrap().as_str()).await.unwrap();
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(socket)).await.unwrap();
        tokio::spawn(connection);
        head.uri = head.uri.path_and_query().unwrap().clone().into();
        let request = http::Request::from_parts(head, Body::from(body));
        sender.send_request(request).await.unwrap().map(Body::new)
    }

    fn answer(&self, path: &str, mut answer: Value) -> Response {
        let state = self.state();
        if let Some(elsewhere) = state.redirects.get(path) {
            return Redirect::temporary(elsewhere).into_response();
        }
        merge(&mut answer, state.patches.get(path).cloned().unwrap_or(json!({})));
        let status =
            if answer["error"].is_null() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
        (status, Json(answer)).into_response()
    }
}

impl State {
    fn revoke(&mut self, token: &str) {
        if let Some(grant) = self.refresh.remove(token).filter(|_| self.revokes_grants) {
            for tokens in [&mut self.access, &mut self.refresh] {
                tokens.retain(|_, other| other["client_id"] != grant["client_id"]);
            }
        }
    }

    fn issue(&mut self, form: &Form) -> Option<Value> {
        let owned_by = |user: &str| form.clone().into_iter().chain([("user".into(), user.into())]);
        let grant = match form["grant_type"].as_str() {
            "authorization_code" => self.codes.remove(&form["code"]).filter(|grant| {
                let proof = digest(&SHA256, form["code_verifier"].as_bytes());
                grant["code_challenge"] == URL_SAFE_NO_PAD.encode(proof)
                    && grant["resource"] == form["resource"]
            })?,
            "refresh_token" => self.refresh.remove(&form["refresh_token"])?,
            "client_credentials" => owned_by("gateway").collect(),
            _ => {
                let claims =
                    URL_SAFE_NO_PAD.decode(form["subject_token"].split('.').nth(1)?).ok()?;
                owned_by(serde_json::from_slice::<Value>(&claims).ok()?["sub"].as_str()?).collect()
            }
        };
        let (access, refresh) =
            (fresh(grant.get("user").map_or("a-browser", |user| user)), fresh("refreshing"));
        self.access.insert(access.clone(), grant.clone());
        self.refresh.insert(refresh.clone(), grant);
        Some(json!({
            "access_token": access, "refresh_token": refresh,
            "token_type": "Bearer", "expires_in": self.expires_in,
        }))
    }
}

fn fresh(owner: &str) -> String {
    format!("{SECRET}-{:x}-for-{owner}", rand::random::<u64>())
}
