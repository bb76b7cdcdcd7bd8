use std::sync::Arc;

use http::{Request, Uri};
use lockgate_net::{HttpClient, Proxies, Tls};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;
use tokio_rustls::TlsAcceptor;

use super::mock::{Hit, Mock};
use super::rig::Rig;
use crate::Error;

/// A proxy that is also the server behind it, with a certificate from the returned CA.
async fn proxy() -> (Mock, NamedTempFile) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(["mcp.example.com".to_owned()]).unwrap();
    let chain = vec![leaf.signed_by(&key, &authority).unwrap().der().clone()];
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let ca_file = NamedTempFile::new().unwrap();
    std::fs::write(&ca_file, authority.pem()).unwrap();

    let mock = Mock::start(move |mut hit: Hit| {
        let acceptor = acceptor.clone();
        async move {
            if hit.what() == "CONNECT" {
                hit.write("HTTP/1.1 200 OK\r\n\r\n").await;
                let Ok(inner) = acceptor.accept(hit.socket).await else { return };
                hit = hit.mock.read(Box::new(inner)).await.unwrap();
            }
            hit.respond(204, "", "").await;
        }
    });
    (mock.await, ca_file)
}

fn through(proxy: &Mock) -> Proxies {
    Proxies::builder().all(format!("http://user:pass@127.0.0.1:{}", proxy.port)).build()
}

async fn get(client: &HttpClient, url: &str) -> Result<u16, Error> {
    let request = Request::get(url.parse::<Uri>().unwrap()).body(Default::default()).unwrap();
    Ok(client.send(request).await?.status().as_u16())
}

#[tokio::test]
async fn https_is_tunnelled_and_a_private_ca_is_trusted_only_when_named() {
    let (proxy, ca_file) = proxy().await;
    let trusting = HttpClient::with(Tls::new(Some(ca_file.path())).unwrap(), through(&proxy));
    assert_eq!(get(&trusting, "https://mcp.example.com/a").await.unwrap(), 204);
    assert_eq!(proxy.nth("CONNECT", 1).await.header("proxy-authorization"), "Basic dXNlcjpwYXNz");
    assert_eq!(proxy.nth("GET", 1).await.header("proxy-authorization"), "");

    let wary = HttpClient::with(Tls::new(None).unwrap(), through(&proxy));
    let error = get(&wary, "https://mcp.example.com/a?key=hidden").await.unwrap_err();
    assert_eq!(error.to_string(), "cannot reach mcp.example.com over TLS");
    assert_eq!(
        error.said().unwrap().without_secrets().as_deref(),
        Some("invalid peer certificate: UnknownIssuer")
    );
    assert!(!error.may_have_run());
}

#[tokio::test]
async fn http_goes_through_the_proxy_but_loopback_never_does() {
    let ((proxy, _), local) = (proxy().await, Mock::start(Hit::legacy).await);
    let client = HttpClient::with(Tls::new(None).unwrap(), through(&proxy));
    get(&client, "http://mcp.example.com/a").await.unwrap();
    get(&client, &local.url()).await.unwrap();
    assert_eq!(proxy.nth("GET", 1).await.target, "http://mcp.example.com/a");
    assert_eq!((proxy.count("GET"), local.count("GET")), (1, 1));
}

#[tokio::test]
async fn a_connection_is_kept_and_replaced_once_the_server_has_closed_it() {
    const KEPT_OPEN: &str = "HTTP/1.1 201 -\r\ncontent-length: 0\r\n\r\n";
    let mock = Mock::start(|mut hit: Hit| async {
        hit.write(KEPT_OPEN).await;
        let Some(mut second) = hit.mock.read(Box::new(hit.socket)).await else { return };
        second.write(&KEPT_OPEN.replace("201", "202")).await;
        second.socket.shutdown().await.unwrap();
        second.hang().await;
    });
    let (mock, client) = (mock.await, HttpClient::new(None).unwrap());
    assert_eq!(get(&client, &mock.url()).await.unwrap(), 201);
    assert_eq!(get(&client, &mock.url()).await.unwrap(), 202);
    mock.nth("closed", 1).await;
    assert_eq!(get(&client, &mock.url()).await.unwrap(), 201);
    assert_eq!(mock.count("GET"), 3);
}

#[tokio::test]
async fn a_redirect_is_followed_within_the_origin_alone() {
    let other = Mock::start(Hit::modern).await;
    for (location, is_followed) in [("/mcp/", true), (&*other.url().leak(), false)] {
        let mock = Mock::start(move |hit: Hit| async move {
            match hit.seen.target.as_str() {
                "/mcp" => hit.respond(307, &format!("location: {location}\r\n"), "").await,
                _ => hit.modern().await,
            }
        });
        assert_eq!(Rig::http(&mock.await.url(), "").tools("a").await.is_ok(), is_followed);
    }
    assert_eq!(other.count("server/discover"), 0);
}

#[tokio::test]
async fn secrets_that_a_server_quotes_are_struck_out() {
    let mock = Mock::start(|hit: Hit| hit.respond(401, "", "bad tok-123456 for key-abcdef")).await;
    let url = format!("{}?k=key-abcdef", mock.url());
    let rig = Rig::http(&url, "headers = { Authorization = 'Bearer tok-123456' }");
    let error = rig.connect("a").await.unwrap_err();
    assert_eq!(error.to_string(), "cannot connect: the server answered with HTTP 401 Unauthorized");
    assert_eq!(error.said().unwrap().without_secrets().as_deref(), Some("bad *** for ***"));
    assert_eq!(mock.nth("initialize", 1).await.header("authorization"), "Bearer tok-123456");
    let shown = format!("{:?}", rig.upstream);
    assert!(!shown.contains("tok-123456") && !shown.contains("key-abcdef"), "{shown}");
}

#[tokio::test]
async fn what_a_server_says_is_kept_out_of_an_errors_own_text_and_masked_for_the_operator() {
    let token = format!("ghp_{}", "aB3dE6gH9".repeat(4));
    for (status, body) in [
        (500, format!("oops {token}")),
        (200, format!("oops {token}")),
        (
            200,
            format!(r#"{{"jsonrpc":"2.0","id":2,"error":{{"code":1,"message":"oops {token}"}}}}"#),
        ),
        (200, format!(r#"{{"jsonrpc":"2.0","id":2,"result":{{"resultType":"oops {token}"}}}}"#)),
        (500, format!("oops {}{token}", ". ".repeat(185))),
    ] {
        let body = &*body.leak();
        let mock = Mock::start(move |hit: Hit| async move {
            if hit.what() == "tools/list" {
                hit.respond(status, "", body).await
            } else {
                hit.modern().await
            }
        });
        let rig = Rig::http(&mock.await.url(), "");
        let error = rig.tools("a").await.unwrap_err();
        assert!(
            !error.to_string().contains("oops") && error.details().contains("oops"),
            "{error:?}"
        );
        let shown = rig.upstream.health().last_fault.unwrap().message;
        assert!(shown.contains("oops") && !shown.contains("aB3dE6gH9"), "{shown}");
    }
}
