//! A REST API as a server: what reaches it, with which credentials, and how often.

use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use lockgate_tests::{Gate, Mock, Port, Setup, eventually, json, string};
use parking_lot::Mutex;

use super::provider::Provider;
use super::site::{Pki, Request, Site};

const DOCUMENT: &str = "
openapi: 3.1.0
paths:
  /answers/{status}:
    parameters:
      - {name: status, in: path, schema: {type: string}}
      - {name: to, in: query}
      - {name: X-Api-Key, in: header}
    get: {operationId: read}
    post: {operationId: write}
    trace: {operationId: echo}
";

/// Answers with the status in its path, sends its caller `to` a location, and quotes its headers.
#[derive(Clone)]
struct Api {
    origin: String,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Api {
    fn start(pki: Option<&Pki>) -> Self {
        let site = Site::new(pki);
        let api = Self { origin: site.origin(), seen: Arc::default() };
        let own = api.clone();
        site.serve(Arc::new(move |request| Box::pin(std::future::ready(own.answer(&request)))));
        api
    }

    fn answer(&self, request: &Request) -> Response {
        let header = |name| request.headers().get(name).map_or("", |it| it.to_str().unwrap());
        let credential = [header("x-api-key"), header("authorization")].concat();
        let path = request.uri().path();
        self.seen.lock().push(format!("{} {path} {credential}", request.method()));
        let mut query = url::form_urlencoded::parse(request.uri().query().unwrap_or("").as_bytes());
        let location = query.next().map(|(_, to)| [("location", to.into_owned())]);
        match path.rsplit('/').next().unwrap() {
            "large" => "x".repeat(2 << 20).into_response(),
            "lost" => {
                let failure = async { Err::<String, _>(std::io::Error::other("it hangs up")) };
                Body::from_stream(futures_util::stream::once(failure)).into_response()
            }
            status => {
                let status = status.parse().unwrap_or(StatusCode::NOT_FOUND);
                (status, location, format!("You sent {credential}")).into_response()
            }
        }
    }

    fn setup(&self) -> Setup {
        let server = format!("openapi = 'api.yaml'\nurl = '{}/v1'\nlist_wait = '30s'", self.origin);
        Gate::setup().file("api.yaml", DOCUMENT).config(&format!("[servers.api]\n{server}"))
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.lock())
    }
}

#[tokio::test]
async fn a_write_is_sent_once_whatever_comes_back_and_a_credential_stays_under_its_url() {
    let (api, other) = (Api::start(None), Api::start(None));
    let settings = "servers.api.headers.X-Api-Key = 'hush-hush'\nlimits.message_size = '1MiB'";
    let gate = api.setup().config(settings).start().await;
    let agent = gate.agent("ci");
    let call = async |tool, status: &str, to: &str| {
        let answer = agent.call(tool, json!({"status": status, "to": to})).await;
        assert!(!answer.raw.contains("hush-hush"), "{}", answer.raw);
        answer
    };
    let once = |method, status| [format!("{method} /v1/answers/{status} hush-hush")];

    for status in ["301", "302", "307", "308", "500", "503", "lost"] {
        let answer = call("api__write", status, "/v1/answers/200").await;
        answer.in_state("unknown");
        assert!(answer.refusal().contains("may or may not have run"));
        assert_eq!(api.take(), once("POST", status));
    }
    assert!(call("api__write", "303", "/v1/7").await.text().contains("location: /v1/7"));
    assert!(call("api__write", "large", "").await.text().contains("the call has run"));
    let refusal = call("api__write", "422", "").await.refusal();
    assert!(refusal.contains("422 Unprocessable Entity.\nYou sent ***"), "{refusal}");
    assert_eq!(api.take().len(), 3);

    assert_eq!(call("api__read", "302", "200").await.text(), "You sent ***");
    assert_eq!(api.take(), [once("GET", "302"), once("GET", "200")].concat());
    for away in [&format!("{}/v1/answers/200", other.origin), "/v1/../admin", "/v10"] {
        assert!(call("api__read", "307", away).await.refusal().contains(away));
        assert_eq!(api.take(), once("GET", "307"));
    }

    assert!(call("api__write", "../../admin", "").await.refusal().contains("Nothing was sent"));
    agent.call("api__read", json!({"status": "200", "X-Api-Key": "another"})).await.refusal();
    assert_eq!([api.take(), other.take()].concat(), [""; 0]);
}

#[tokio::test]
async fn an_override_fixes_a_path_and_makes_a_write_of_a_get_in_a_searched_set() {
    let api = Api::start(None);
    let settings = "toolsets.all = { tools = ['api/*'], search = true }
        [servers.api.tools]
        read = { name = 'launch', read_only = false }
        write.from_caller.status = 'key'";
    let gate = api.setup().config(settings).start().await;
    let agent = gate.agent("ci").on("/mcp/all");
    let call = async |name, status| {
        let arguments = json!({"status": status, "to": "200"});
        agent.call("lockgate__call", json!({"name": name, "arguments": arguments})).await
    };

    for status in ["307", "500"] {
        call("api__launch", status).await.in_state("unknown");
        assert_eq!(api.take(), [format!("GET /v1/answers/{status} ")]);
    }
    let found = agent.call("lockgate__find_tools", json!({"query": "launch"})).await.result();
    let hints = &found["structuredContent"]["tools"][0]["annotations"];
    assert_eq!(*hints, json!({"readOnlyHint": false}));

    call("api__write", "200").await.refusal();
    assert_eq!(api.take(), ["POST /v1/answers/ci "]);
}

#[tokio::test]
async fn tokens_certificates_and_users_own_keys_reach_an_api() {
    let pki = Pki::new();
    let (api, plain, provider) =
        (Api::start(Some(&pki)), Api::start(None), Provider::over(Mock::modern(), Some(&pki)));
    let oauth = format!(
        "grant = 'client_credentials'\nclient_id = 'a'\nclient_secret = 'b'\nissuer = '{}'",
        provider.issuer()
    );
    let gate = (api.setup().file("ca.pem", &pki.authority))
        .file("own.pem", &format!("{}{}", pki.client_certificate, pki.client_key))
        .config("[servers.api]\nca_file = 'ca.pem'\nclient_cert_file = 'own.pem'")
        .config(&format!("[servers.api.oauth]\n{oauth}"))
        .config(&format!("[servers.own]\nopenapi = 'api.yaml'\nurl = '{}'", plain.origin))
        .config("servers.own.user_key.header = 'X-Api-Key'")
        .key("ann", "user = 'lead@example.com'")
        .start()
        .await;
    let write = async |tool, status| gate.agent("ann").call(tool, json!({"status": status})).await;

    assert!(!write("api__write", "401").await.refusal().contains("hush-hush"));
    assert_eq!(write("api__write", "200").await.text(), "You sent Bearer ***");
    let mut writes = api.take();
    writes.retain(|request| !request.starts_with("GET "));
    let tokens = Vec::from_iter(writes.iter().map(|it| it.split_once(" Bearer ").unwrap().1));
    assert!(matches!(tokens[..], [refused, new] if refused != new), "{writes:?}");

    assert!(write("own__write", "200").await.refusal().contains("own API key"));
    let account = string(&gate.person("lead").list("/accounts/mine").await[0]["id"]);
    let key = json!({"key": "anns-own-key"});
    gate.person("lead").post(&format!("/accounts/{account}/key"), key).await;
    assert_eq!(write("own__write", "200").await.text(), "You sent ***");
    assert_eq!(plain.take(), ["POST /answers/200 anns-own-key"]);
    let refusal = write("own__write", "401").await.refusal();
    assert!(refusal.starts_with("The API answered with HTTP 401") && refusal.contains(&account));
}

#[tokio::test]
async fn an_edited_document_passes_the_pins_and_an_operator_sees_what_is_wrong() {
    let api = Api::start(None);
    let mut gate = api.setup().start().await;
    let agent = gate.agent("ci").on("/mcp/api");
    assert_eq!(agent.tools().await[..2], ["read", "write"]);
    let problem = "`echo` (TRACE /answers/{status}) is left out";
    gate.logged(problem).await;
    assert!(gate.cli("admin", &["check"]).await.stderr.contains(problem));
    assert!(gate.cli("admin", &["servers", "--json"]).await.ok().contains(problem));

    gate.write("api.yaml", &DOCUMENT.replace("post:", "delete:"));
    let is_hidden = async || (!agent.tools().await.contains(&"write".into())).then_some(());
    eventually("the changed tool's hiding", is_hidden).await;
    assert!(agent.call("write", json!({"status": "200"})).await.refusal().contains("operator"));
    gate.cli("admin", &["tools", "accept", "api"]).await.ok();
    agent.call("write", json!({"status": "200"})).await.text();

    gate.write("api.yaml", "openapi: [");
    gate.logged("api.yaml: it is not YAML").await;
    agent.call("read", json!({"status": "200"})).await.text();
    assert_eq!(api.take(), ["DELETE /v1/answers/200 ", "GET /v1/answers/200 "]);

    let nobody = Port::reserve();
    gate.write("api.yaml", DOCUMENT);
    gate.configure(&format!("servers.api.url = 'http://{}'", nobody.address()));
    gate.kill_and_restart().await;
    gate.agent("ci").call("api__read", json!({"status": "200"})).await.in_state("failed");
    let state = async || gate.person("admin").list("/servers").await[0]["state"].clone();
    eventually("the outage", async || (state().await == "down").then_some(())).await;
    assert!(gate.cli("admin", &["check", "--connect"]).await.failure().contains("cannot reach"));
    let _back = tokio::net::TcpListener::bind(nobody.address()).await.unwrap();
    eventually("its end", async || (state().await == "up").then_some(())).await;
}
