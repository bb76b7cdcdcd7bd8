//! TLS with Node's OpenSSL, which is allowed no key exchange but the post-quantum one.

use std::process::Stdio;

use lockgate_tests::{Gate, Mock, Output, Setup, installed, soon, string};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

/// Goes before each script, whose argument is a URL.
const OPTIONS: &str = "
    const [cert, key] = ['cert.pem', 'key.pem'].map(name => fs.readFileSync(name));
    const only = { ecdhCurve: 'X25519MLKEM768' }, url = new URL(process.argv[1]);";

fn with_certificate() -> Setup {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    Gate::setup()
        .file("cert.pem", &own.cert.pem())
        .file("key.pem", &own.signing_key.serialize_pem())
}

fn node(gate: &Gate, script: &str, url: &str) -> Command {
    let mut node = Command::new(installed("node"));
    node.args(["--eval", &format!("{OPTIONS}{script}"), url]).current_dir(gate.path(""));
    node
}

#[tokio::test]
async fn a_client_that_insists_on_it_reaches_the_gateway() {
    let tls = "tls = { cert_file = 'cert.pem', key_file = 'key.pem' }";
    let gate = with_certificate().config(tls).start().await;
    let ask = "https.get(url, { ...only, ca: cert }, answer => answer.pipe(process.stdout))";
    let url = gate.url("/healthz").replace("http:", "https:");
    assert_eq!(Output::of(&mut node(&gate, ask, &url), "").await.ok(), r#"{"status":"ok"}"#);
}

#[tokio::test]
async fn the_gateway_reaches_a_server_that_insists_on_it() {
    let (gate, pay) = (with_certificate().unstarted(), Mock::modern());
    let relay = "
        const server = tls.createServer({ ...only, cert, key }, near =>
            stream.pipeline(near, net.connect(url.port, url.hostname), near, () => {}));
        server.listen(0, '127.0.0.1', () =>
            console.log(`https://127.0.0.1:${server.address().port}${url.pathname}`))";
    let mut relay = node(&gate, relay, &string(&pay.config()["url"]));
    let mut relay = relay.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(relay.stdout.take().unwrap()).lines();
    let url = soon("the relay's URL", lines.next_line()).await.unwrap().unwrap();

    gate.write(
        "lockgate.toml",
        &format!("servers.pay = {{ url = '{url}', ca_file = 'cert.pem' }}"),
    );
    assert!(gate.cli("none", &["check", "--connect"]).await.ok().contains("ok server pay"));
}
