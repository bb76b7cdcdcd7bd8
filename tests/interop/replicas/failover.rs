//! Finding the node that writes, and noticing what it lacks.

use std::net::TcpListener;
use std::process::Command;

use lockgate_tests::{Gate, Mock, Postgres, Setup, eventually, json, psql, repository};

/// Two servers with a database of the same name, of which the second is read-only.
struct Pair {
    nodes: [String; 2],
    _servers: [Postgres; 2],
}

impl Pair {
    fn start() -> Self {
        let servers = [Postgres::start(None), Postgres::start(None)];
        let nodes = servers.each_ref().map(|server| {
            let other = server.database();
            psql(&other, "CREATE DATABASE fleet");
            format!("{}/fleet", other.rsplit_once('/').unwrap().0)
        });
        let pair = Self { nodes, _servers: servers };
        pair.set_read_only(1, true);
        pair
    }

    /// Names the read-only node first.
    fn url(&self) -> String {
        let first = self.nodes[0].split_once('@').unwrap().1;
        format!("{},{first}?target_session_attrs=any", self.nodes[1].trim_end_matches("/fleet"))
    }

    fn set_read_only(&self, node: usize, is_on: bool) {
        psql(
            &self.nodes[node],
            &format!("ALTER SYSTEM SET default_transaction_read_only = {is_on}"),
        );
        psql(&self.nodes[node], "SELECT pg_reload_conf()");
    }

    fn dump(&self, gate: &Gate) {
        run("pg_dump", &self.nodes[0], &["--format=custom", "--file"], gate);
    }

    fn restore(&self, node: usize, gate: &Gate) {
        let options = ["--clean", "--if-exists", "--single-transaction"];
        run("pg_restore", &self.nodes[node], &options, gate);
    }

    fn fail_over(&self, gate: &Gate) {
        self.set_read_only(1, false);
        self.restore(1, gate);
    }
}

/// Runs one of PostgreSQL's programs on the file `dump`.
fn run(program: &str, database: &str, options: &[&str], gate: &Gate) {
    let mut command = Command::new(repository().join(".tools/postgres-bin").join(program));
    command.args(["--dbname", database]).args(options).arg(gate.path("dump"));
    assert!(command.status().unwrap().success());
}

fn setup(pair: &Pair) -> Setup {
    let setup = Gate::setup().postgres(&pair.url()).policy("default = 'ask'");
    setup.config("sinks.siem.file = 'siem.jsonl'")
}

async fn start(pair: &Pair) -> (Gate, String) {
    let gate = setup(pair).server("pay", Mock::modern()).start().await;
    let held = gate.agent("ci").hold(0).call("pay__refund", json!({"cents": 900})).await.held();
    gate.person("lead").approve(&held).await;
    (gate, held)
}

async fn assert_halts_and_runs_nothing_again(gate: &Gate, spent: &str) {
    gate.logged("the store has lost records").await;
    assert!(gate.agent("ci").wait(spent).await.refusal().contains("It may have run"));
    let refusal = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
    assert!(refusal.contains("gone back in time"), "{refusal}");
    let is_told =
        || std::fs::read_to_string(gate.path("siem.jsonl")).unwrap().contains("went_back");
    eventually("the sink's record of it", async || is_told().then_some(())).await;

    gate.cli("admin", &["resume", "--store"]).await.ok();
    gate.agent("ci").hold(0).call("pay__echo", json!({})).await.held();
    assert_eq!(gate.server("pay").calls("refund"), 1);
}

#[tokio::test]
async fn a_replica_follows_a_failover_that_loses_nothing() {
    let pair = Pair::start();
    let (gate, approved) = start(&pair).await;
    pair.set_read_only(0, true);
    pair.dump(&gate);
    // Until its tables are there, the gateway can only fail on the new node.
    pair.fail_over(&gate);
    assert_eq!(gate.agent("ci").wait(&approved).await.text(), "refunded 900");
    let listed = gate.person("auditor").list("/audit?event=call.ended").await;
    assert_eq!(listed.len(), 1);
    assert_eq!(psql(&pair.nodes[1], "SELECT count(*) FROM stops"), "0\n");
}

#[tokio::test]
async fn a_failover_to_a_node_that_lagged_is_noticed_under_a_running_gateway() {
    let pair = Pair::start();
    let (gate, approved) = start(&pair).await;
    pair.dump(&gate);
    gate.agent("ci").wait(&approved).await.text();
    pair.set_read_only(0, true);
    pair.fail_over(&gate);
    assert_halts_and_runs_nothing_again(&gate, &approved).await;
}

#[tokio::test]
async fn the_loss_of_what_a_dead_replica_did_is_noticed_by_the_living() {
    let pair = Pair::start();
    let (gate, approved) = start(&pair).await;
    let mut other = setup(&pair).server("pay", gate.server("pay").clone()).start().await;
    pair.dump(&gate);
    let mark = || std::fs::read_to_string(gate.path("data/mark")).unwrap();
    other.agent("ci").wait(&approved).await.text();
    let last =
        psql(&pair.nodes[0], "SELECT max(seq) FROM records WHERE line LIKE '%call.started%'");
    let covers_it = || mark()[..20].parse::<u64>().unwrap() >= last.trim().parse().unwrap();
    eventually("word of the other's commit", async || covers_it().then_some(())).await;
    other.kill().await;
    pair.set_read_only(0, true);
    pair.fail_over(&gate);
    assert_halts_and_runs_nothing_again(&gate, &approved).await;
}

#[tokio::test]
async fn a_host_that_accepts_and_hangs_is_passed_over() {
    let (postgres, silent) = (Postgres::start(None), TcpListener::bind("127.0.0.1:0").unwrap());
    let hosts = format!("@{},", silent.local_addr().unwrap());
    let url = postgres.database().replace('@', &hosts) + "?connect_timeout=1";
    let gate = Gate::setup().postgres(&url).server("pay", Mock::modern()).start().await;
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
}

#[tokio::test]
async fn a_pg_restore_is_noticed_at_the_start() {
    let pair = Pair::start();
    let (mut gate, approved) = start(&pair).await;
    pair.dump(&gate);
    gate.agent("ci").wait(&approved).await.text();
    gate.kill().await;
    pair.restore(0, &gate);
    psql(&pair.nodes[0], "DELETE FROM leases");
    gate.restart().await;
    assert_halts_and_runs_nothing_again(&gate, &approved).await;
}
