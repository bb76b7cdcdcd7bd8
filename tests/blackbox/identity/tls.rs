//! TLS on both listeners, and client certificates as principals.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use lockgate_tests::http::Request;
use lockgate_tests::{Gate, Mock, Output, Setup, eventually, json, secret, soon};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, SanType};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

const FILES: &str = "{ cert_file = 'cert.pem', key_file = 'key.pem', client_ca_file = 'ca.pem' }";
const HOLDERS: &str = "
    [certificates]
    robot = { subject = 'spiffe://example.com/robot', roles = ['agent'] }
    desk = { subject = 'Desk.example.com', kind = 'person', user = 'lead@example.com' }";

struct Authority(CertifiedIssuer<'static, KeyPair>);

struct Holder {
    certificate: rcgen::Certificate,
    key: KeyPair,
}

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self, names: &[&str]) -> Holder {
        let (uris, hosts): (Vec<_>, Vec<_>) =
            names.iter().map(ToString::to_string).partition(|name| name.contains(':'));
        let mut params = CertificateParams::new(hosts).unwrap();
        let uris = uris.into_iter().map(|uri| SanType::URI(uri.try_into().unwrap()));
        params.subject_alt_names.extend(uris);
        let key = KeyPair::generate().unwrap();
        Holder { certificate: params.signed_by(&key, &self.0).unwrap(), key }
    }

    /// A gateway whose two listeners trust this authority, and have a certificate from it.
    fn gate(&self) -> Setup {
        let own = self.issue(&["127.0.0.1"]);
        (Gate::setup().server("pay", Mock::modern()))
            .config(&format!("tls = {FILES}\nadmin.tls = {FILES}\n{HOLDERS}"))
            .file("ca.pem", &self.0.pem())
            .file("cert.pem", &own.certificate.pem())
            .file("key.pem", &own.key.serialize_pem())
    }

    async fn connect(&self, url: &str, holder: Option<&Holder>) -> Option<TlsStream<TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let config = ClientConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let config =
            config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let config = match holder {
            None => config.with_no_client_auth(),
            Some(Holder { certificate, key }) => {
                let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
                config.with_client_auth_cert(vec![certificate.der().clone()], key).unwrap()
            }
        };
        let stream = TcpStream::connect(address(url)).await.unwrap();
        let name = "127.0.0.1".try_into().unwrap();
        soon("a handshake", TlsConnector::from(Arc::new(config)).connect(name, stream)).await.ok()
    }

    /// The whole response to a request, which is empty if the connection fails.
    async fn send(&self, url: &str, holder: Option<&Holder>, headers: &str, body: &str) -> String {
        let Some(mut stream) = self.connect(url, holder).await else { return String::new() };
        let (host, method) = (address(url), if body.is_empty() { "GET" } else { "POST" });
        let request = format!(
            "{method} {} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n{headers}\
             content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            url.split_once(host).unwrap().1,
            body.len(),
        );
        let mut response = Vec::new();
        stream.write_all(request.as_bytes()).await.ok();
        soon("a response", stream.read_to_end(&mut response)).await.ok();
        String::from_utf8(response).unwrap()
    }

    async fn echo(&self, gate: &Gate, holder: Option<&Holder>, headers: &str) -> String {
        let params = json!({"name": "pay__echo", "arguments": {}});
        let message = gate.agent("ci").message("tools/call", params).to_string();
        let headers = format!(
            "accept: application/json, text/event-stream\r\nmcp-protocol-version: 2026-07-28\r\n\
             mcp-method: tools/call\r\nmcp-name: pay__echo\r\n{headers}"
        );
        self.send(&gate.url("/mcp"), holder, &headers, &message).await
    }

    async fn who(&self, gate: &Gate, holder: &Holder, headers: &str) -> String {
        self.send(&gate.admin_url("/api/v1/session"), Some(holder), headers, "").await
    }
}

fn address(url: &str) -> &str {
    url.split('/').nth(2).unwrap()
}

fn bearer(key: &str) -> String {
    format!("authorization: Bearer {}\r\n", secret(key))
}

#[track_caller]
fn assert_answers(response: &str, status: u16, text: &str) {
    let has_status = response.starts_with(&format!("HTTP/1.1 {status}"));
    assert!(has_status && response.contains(text), "not {status} {text:?}: {response}");
}

#[tokio::test]
async fn both_listeners_speak_tls_and_nothing_else() {
    let authority = Authority::new();
    let gate = authority.gate().start().await;
    assert_answers(&authority.echo(&gate, None, &bearer("ci")).await, 200, "result");
    assert_answers(&authority.echo(&gate, None, "").await, 401, "send a key");
    for url in [gate.url("/healthz"), gate.admin_url("/")] {
        assert!(Request::new("GET", &url).try_send().await.is_none(), "{url}");
    }
}

#[tokio::test]
async fn commands_reach_a_gateway_under_a_private_authority() {
    let gate = Authority::new().gate().start().await;
    assert!(gate.cli("admin", &["servers"]).await.failure().contains("certificate"));
    let run = async |key, command, input: &str| {
        let mut lockgate = gate.command(key);
        Output::of(lockgate.env("SSL_CERT_FILE", "ca.pem").arg(command), input).await.ok()
    };
    assert!(run("admin", "servers", "").await.contains("pay"));
    let list = format!("{}\n", gate.agent("ci").message("tools/list", json!({})));
    assert!(run("ci", "stdio", &list).await.contains("pay__echo"));
}

#[tokio::test]
async fn a_new_certificate_is_served_once_its_pair_is_whole() {
    let (old, new) = (Authority::new(), Authority::new());
    let gate = old.gate().start().await;
    let mut kept = old.connect(&gate.url(""), None).await.unwrap();
    let next = new.issue(&["127.0.0.1"]);
    let (certificate, key) = (next.certificate.pem(), next.key.serialize_pem());
    for (file, text, complaint) in [
        ("cert.pem", &*certificate, "not the key of the first certificate"),
        ("key.pem", &key[..key.len() / 2], "no whole, unencrypted PEM key"),
    ] {
        gate.write(file, text);
        gate.logged(complaint).await;
        assert_answers(&old.echo(&gate, None, &bearer("ci")).await, 200, "result");
    }
    gate.write("key.pem", &key);
    for url in [gate.url(""), gate.admin_url("")] {
        eventually("the new certificate", async || new.connect(&url, None).await).await;
    }

    let mut status = [0; 12];
    kept.write_all(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").await.unwrap();
    soon("an answer on the old connection", kept.read_exact(&mut status)).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
}

#[tokio::test]
async fn stalled_handshakes_hold_up_neither_a_call_nor_the_stop() {
    let authority = Authority::new();
    let mut gate = authority.gate().start().await;
    let mut stalled = Vec::new();
    for _ in 0..32 {
        let mut stream = TcpStream::connect(address(&gate.url(""))).await.unwrap();
        stream.write_all(&[22, 3, 1]).await.unwrap();
        stalled.push(stream);
    }
    assert_answers(&authority.echo(&gate, None, &bearer("ci")).await, 200, "result");
    gate.stop().await;
}

#[tokio::test]
async fn a_certificate_is_a_principal_of_one_listener() {
    let authority = Authority::new();
    let pinned = authority.issue(&[]);
    let fingerprint = hex::encode_upper(digest(&SHA256, pinned.certificate.der()));
    let pin = format!("certificates.pinned.subject = 'sha256:{fingerprint}'");
    let gate = authority.gate().config(&pin).start().await;
    let robot = authority.issue(&["spiffe://example.com/robot"]);
    let desk = authority.issue(&["desk.example.com"]);

    for (holder, headers, principal) in [
        (&robot, String::new(), "cert:robot"),
        (&pinned, String::new(), "cert:pinned"),
        (&robot, bearer("ci"), "key:ci"),
    ] {
        assert_answers(&authority.echo(&gate, Some(holder), &headers).await, 200, "result");
        assert_eq!(gate.records("call.started").pop().unwrap()["principal"], principal);
    }
    assert_answers(&authority.who(&gate, &desk, "").await, 200, "lead@example.com");
    assert_answers(&authority.who(&gate, &robot, "").await, 403, "an agent's credential");
    assert_answers(&authority.echo(&gate, Some(&desk), "").await, 401, "a person's credential");
}

#[tokio::test]
async fn a_certificate_that_is_not_exactly_one_principals_opens_nothing() {
    let authority = Authority::new();
    let gate = authority.gate().config("auth.anonymous_roles = ['agent']").start().await;
    let both = ["spiffe://example.com/robot", "desk.example.com"];
    for names in [&both[..], &["other.example.com"], &["*.example.com"]] {
        let holder = authority.issue(names);
        assert_answers(&authority.echo(&gate, Some(&holder), "").await, 401, "exactly one");
        assert_answers(&authority.who(&gate, &holder, "").await, 401, "exactly one");
    }
    let foreign = Authority::new().issue(&both[..1]);
    assert_eq!(authority.echo(&gate, Some(&foreign), "").await, "");

    let (robot, desk) = (authority.issue(&both[..1]), authority.issue(&both[1..]));
    assert_answers(&authority.echo(&gate, Some(&robot), &bearer("guess")).await, 401, "not known");
    let from_afar = "sec-fetch-site: cross-site\r\n";
    assert_answers(&authority.who(&gate, &desk, from_afar).await, 401, "send a key");
    assert!(gate.server("pay").seen("tools/").is_empty());
}

#[tokio::test]
async fn a_disabled_persons_certificate_stays_ended_until_its_entry_has_another_name() {
    let authority = Authority::new();
    let mut gate = authority.gate().env("SSL_CERT_FILE", "ca.pem").start().await;
    let desk = authority.issue(&["desk.example.com"]);
    for (action, cause) in [("disable", "has been disabled"), ("enable", "was ended")] {
        gate.cli("admin", &["people", action, "lead@example.com"]).await.ok();
        assert_answers(&authority.who(&gate, &desk, "").await, 401, cause);
    }
    gate.configure(
        "[certificates]
         desk.subject = 'old.example.com'
         new = { subject = 'desk.example.com', kind = 'person', user = 'lead@example.com' }",
    );
    gate.kill_and_restart().await;
    assert_answers(&authority.who(&gate, &desk, "").await, 200, "cert:new");
}
