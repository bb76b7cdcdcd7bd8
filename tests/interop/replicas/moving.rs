//! Getting to PostgreSQL.

use lockgate_tests::{Gate, Mock, Output, Postgres, json, secret};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

#[tokio::test]
async fn a_store_moves_with_its_proofs_and_its_held_calls() {
    let postgres = Postgres::start(None);
    let mut gate = Gate::start("default = 'ask'").await;
    let held = gate.agent("ci").call("pay__refund", json!({"cents": 900})).await.held();
    gate.cli("auditor", &["audit", "export", "--out", "before"]).await.ok();
    let embedded = std::fs::read_to_string(gate.path("lockgate.toml")).unwrap();
    gate.configure(&format!("store = '{}'\nsecret = '{}'", postgres.database(), secret("fleet")));
    assert!(gate.cli("admin", &["migrate"]).await.failure().contains("another gateway"));

    gate.stop().await;
    gate.cli("admin", &["migrate"]).await.ok();
    gate.restart().await;
    gate.person("lead").approve(&held).await;
    assert_eq!(gate.agent("ci").wait(&held).await.text(), "refunded 900");
    gate.cli("auditor", &["audit", "export", "--out", "after"]).await.ok();
    let since = ["audit", "verify", "after", "--key", "before/key", "--since", "before/checkpoint"];
    gate.cli("auditor", &since).await.ok();
    assert_eq!(gate.records("store.moved").len(), 1);

    gate.stop().await;
    gate.write("lockgate.toml", &embedded);
    assert!(gate.cli("admin", &["serve"]).await.failure().contains("has moved to PostgreSQL"));
}

#[tokio::test]
async fn tls_checks_the_certificate_and_no_error_shows_the_password() {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let certificate = issued.cert.pem();
    let postgres = Postgres::start(Some((&certificate, &issued.signing_key.serialize_pem())));
    let database = postgres.database().replace("lockgate@", "lockgate:open-sesame@");
    let setup = || Gate::setup().postgres(&format!("{database}?sslmode=verify-full"));

    let untrusting = setup().unstarted();
    let refusal = Output::of(untrusting.command("admin").arg("serve"), "").await.failure();
    assert!(refusal.contains("certificate") && !refusal.contains("sesame"), "{refusal}");

    let trusting = setup().file("ca.pem", &certificate).config("store_ca_file = 'ca.pem'");
    let gate = trusting.server("pay", Mock::modern()).start().await;
    assert_eq!(
        gate.agent("ci").call("pay__refund", json!({"cents": 1})).await.text(),
        "refunded 1"
    );
}

#[tokio::test]
async fn verify_ca_checks_the_issuer_alone_and_sslcert_shows_who_the_gateway_is() {
    let authority = |name: &str| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    };
    let (ours, foreign) = (authority("ours"), authority("foreign"));
    let issue = |name: &str| {
        let (mut params, key) =
            (CertificateParams::new([name.into()]).unwrap(), KeyPair::generate().unwrap());
        params.distinguished_name.push(DnType::CommonName, name);
        (params.signed_by(&key, &ours).unwrap().pem(), key.serialize_pem())
    };
    let (server, client) = (issue("db.example.com"), issue("lockgate"));
    let postgres = Postgres::start(Some((&server.0, &server.1)));
    let database = postgres.database();
    postgres.require_certificates_of(&ours.pem());

    let setup = |query: &str| {
        let setup = Gate::setup().postgres(&format!("{database}?{query}"));
        let setup = setup.file("our ca", &ours.pem()).file("foreign", &foreign.pem());
        setup.file("crt", &client.0).file("key", &client.1)
    };
    for (query, cause) in [
        ("sslmode=verify-full&sslrootcert=our%20ca&sslcert=crt&sslkey=key", "not valid for name"),
        ("sslmode=verify-ca&sslrootcert=foreign&sslcert=crt&sslkey=key", "UnknownIssuer"),
        ("sslmode=verify-ca&sslrootcert=our%20ca", "client certificate"),
        ("sslmode=verify-ca&sslcert=crt&sslkey=key", "needs sslrootcert"),
        ("sslcert=crt", "go together"),
        ("target_session_attrs=standby", "must be read-write"),
    ] {
        let refusal = setup(query).unstarted().refusal_to_start().await;
        assert!(refusal.contains(cause), "{query}: {refusal}");
    }
    let gate = setup("sslmode=verify-ca&sslrootcert=our%20ca&sslcert=crt&sslkey=key");
    let gate = gate.server("pay", Mock::modern()).start().await;
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
}
