//! A sandbox's `ports` and `hosts`, against Python's clients and listeners on loopback.

use std::fs;
use std::net::TcpListener;

use lockgate_tests::{Gate, Mock, Revision, Transport, json, repository};
use serde_json::Value;

use super::confinement::{AS_IN_A_CONTAINER, check_under};

/// A gateway whose server runs `reach.py` with `args`, in a sandbox with those further settings.
fn trying(args: &[&str], sandbox: &str, ca_file: &str) -> Gate {
    let python = repository().join(".tools/python/bin/python").canonicalize().unwrap();
    let setup = Gate::setup().file("out/reach.py", include_str!("reach.py"));
    let setup = setup.file("out/ca.pem", ca_file);
    let setup = setup.program("box", &python, &[&["out/reach.py"], args].concat());
    let readable = json!([python.ancestors().nth(2)]);
    let sandbox = format!("read = {readable}\nwrite = ['out']\n{sandbox}");
    setup.config(&format!("[servers.box.sandbox]\n{sandbox}")).unstarted()
}

#[track_caller]
fn report(gate: &Gate, said: &str) -> Value {
    let report = fs::read_to_string(gate.path("out/report")).unwrap_or_else(|_| panic!("{said}"));
    fs::remove_file(gate.path("out/report")).unwrap();
    serde_json::from_str(&report).unwrap()
}

fn port_of(mock: &Mock) -> String {
    url::Url::parse(&mock.url()).unwrap().port().unwrap().to_string()
}

#[tokio::test]
async fn a_port_that_is_not_granted_is_reached_by_no_protocol() {
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [open, shut] = listeners.each_ref().map(|it| it.local_addr().unwrap().port().to_string());
    let gate = trying(&["ports", &open, &shut], &format!("ports = [{open}]"), "");
    let said = gate.cli("none", &["check", "--connect"]).await.failure();
    let expected = json!({
        "open": "reached", "shut": "EACCES", "mptcp": "EACCES", "fast open": "EACCES",
        "io_uring": "ENOSYS",
    });
    assert_eq!(report(&gate, &said), expected);
}

#[tokio::test]
async fn a_server_reaches_its_hosts_through_the_proxy_and_nothing_round_it() {
    let secure = Mock::new(Revision::MODERN, Transport::Https);
    let (plain, other) = (Mock::modern(), Mock::modern());
    let ports = [&plain, &secure, &other].map(port_of);
    let hosts = format!("hosts = ['LocalHost:{}', '127.0.0.1:{}']", ports[0], ports[1]);
    let authority = fs::read_to_string(secure.ca_file()).unwrap();
    let gate = trying(&["hosts", &ports[0], &ports[1], &ports[2]], &hosts, &authority);
    let expected = json!({
        "http": "reached", "https": "reached", "other port": "403", "other name": "403",
        "other tunnel": "403", "huge head": "400", "direct": "ECONNREFUSED", "udp": "EACCES",
    });

    // As this user, and as one who needs a user namespace even if this one does not.
    for wrapper in [&["env"][..], &["unshare", "--map-user=1000", "--map-group=1000"]] {
        let said = check_under(&gate, wrapper).await.failure();
        assert_eq!(report(&gate, &said), expected);
        assert!(said.contains("is not among the sandbox's"), "{said}");
    }
    assert!(!plain.seen("tools/list").is_empty() && !secure.seen("tools/list").is_empty());
    assert!(other.seen("").is_empty());

    let said = check_under(&gate, AS_IN_A_CONTAINER).await.failure();
    assert!(said.contains("needs a network namespace"), "{said}");
    assert!(!gate.path("out/report").exists());
}
