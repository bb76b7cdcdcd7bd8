//! Several gateways on one PostgreSQL.

mod failover;
mod faults;
mod moving;
mod ordinary;
mod people;
mod pooler;
mod sharing;
mod strangers;

use std::process::Stdio;

use lockgate_tests::{Agent, Gate, Mock, Port, Postgres, eventually, installed, secret};
use tempfile::TempDir;
use tokio::process::{Child, Command};

/// Three replicas before one server named `pay`, behind round-robin nginx.
struct Fleet {
    gates: [Gate; 3],
    pay: Mock,
    balancer: Port,
    _nginx: (Child, TempDir),
    postgres: Postgres,
}

impl Fleet {
    async fn start(policy: &str, pay: Mock) -> Self {
        Self::configured(policy, pay, "").await
    }

    async fn configured(policy: &str, pay: Mock, config: &str) -> Self {
        let postgres = Postgres::start(None);
        let database = postgres.database();
        let replica = || {
            let setup = Gate::setup().postgres(&database).policy(policy);
            setup.server("pay", pay.clone()).config(config).start()
        };
        // They race to make the tables.
        let gates: [Gate; 3] = tokio::join!(replica(), replica(), replica()).into();
        let balancer = Port::reserve();
        let nginx = nginx(&balancer, &gates).await;
        Self { gates, pay, balancer, _nginx: nginx, postgres }
    }

    /// A client whose every request goes to the next replica.
    fn agent(&self, key: &str) -> Agent {
        Agent::new(&format!("http://{}/mcp", self.balancer.address())).bearer(&secret(key))
    }
}

async fn nginx(port: &Port, gates: &[Gate]) -> (Child, TempDir) {
    let folder = TempDir::new().unwrap();
    let server = |gate: &Gate| format!("server {};", gate.url("").trim_start_matches("http://"));
    let (servers, address) = (gates.iter().map(server).collect::<String>(), port.address());
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|it| format!("{it}_temp_path tmp;"))
        .concat();
    let config = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{
             access_log off; {temporary}
             upstream lockgate {{ {servers} }}
             server {{
                 listen {address};
                 location / {{ proxy_pass http://lockgate; proxy_http_version 1.1; proxy_set_header Host $http_host; }}
             }}
         }}"
    );
    std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
    let mut command = Command::new(installed("nginx"));
    command.arg("-p").arg(folder.path()).args(["-c", "nginx.conf", "-e", "error.log"]);
    let nginx = command.stdin(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    eventually("nginx", async || tokio::net::TcpStream::connect(address).await.ok()).await;
    (nginx, folder)
}
