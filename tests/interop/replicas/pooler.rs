//! Replicas behind PgBouncer.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use futures_util::future::join_all;
use lockgate_tests::{Gate, Mock, Port, Postgres, eventually, installed, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

/// PgBouncer in session mode, before one database.
struct Pooler {
    url: String,
    _process: (Child, Port, TempDir),
}

impl Pooler {
    async fn before(database: &str) -> Self {
        let database: url::Url = database.parse().unwrap();
        let (port, folder) = (Port::reserve(), TempDir::new().unwrap());
        let config = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n\
             [pgbouncer]\npool_mode = session\ndefault_pool_size = 30\n\
             listen_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = trust\nauth_file = users\n",
            database.port().unwrap(),
            port.address().port(),
        );
        std::fs::write(folder.path().join("pgbouncer.ini"), config).unwrap();
        std::fs::write(folder.path().join("users"), "\"lockgate\" \"\"\n").unwrap();
        let mut command = Command::new(installed("pgbouncer"));
        command.args(["--quiet", "pgbouncer.ini"]).current_dir(folder.path());
        // It refuses to run as root.
        if rustix::process::geteuid().is_root() {
            std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
            command.uid(65534);
        }
        let process = command.stdin(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        let address = port.address();
        eventually("PgBouncer", async || tokio::net::TcpStream::connect(address).await.ok()).await;
        let url = format!("postgres://lockgate@{address}{}", database.path());
        Self { url, _process: (process, port, folder) }
    }
}

#[tokio::test]
async fn replicas_work_together_behind_pgbouncer_in_session_mode() {
    let postgres = Postgres::start(None);
    let pooler = Pooler::before(&postgres.database()).await;
    let pay = Mock::modern();
    let policy =
        "default = 'allow'\n[[rule]]\nname = 'refunds'\ntools = ['pay/refund']\neffect = 'ask'";
    let replica = || Gate::setup().postgres(&pooler.url).policy(policy).server("pay", pay.clone());
    let (first, mut second) = tokio::join!(replica().start(), replica().start());

    // The second start is given sessions that the first has used.
    second.stop().await;
    second.restart().await;
    let agents = [first.agent("ci"), second.agent("bot")];
    let calls = (0..20).map(|n| agents[n % 2].call("pay__echo", json!({ "n": n })));
    for (n, answer) in join_all(calls).await.into_iter().enumerate() {
        assert_eq!(answer.text(), json!({ "n": n }).to_string());
    }

    let held = agents[0].call("pay__refund", json!({ "cents": 900 })).await.held();
    let lead = second.person("lead");
    let (answer, _) = tokio::join!(agents[0].wait(&held), lead.approve(&held));
    assert_eq!(answer.text(), "refunded 900");

    second.recorded("call.ended", 21).await;
    assert_eq!([pay.calls("echo"), pay.calls("refund")], [20, 1]);
    second.cli("auditor", &["audit", "verify"]).await.ok();
}
