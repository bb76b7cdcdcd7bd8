//! Ordinary calls, which take no turn, and get their places in the log afterwards.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use futures_util::future::join_all;
use lockgate_tests::{
    ALLOW_ALL, Gate, Mock, Postgres, Revision, each, eventually, json, psql, repository, string,
};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::Fleet;

const NO_MAIL_AFTER_THE_WEB: &str = r#"
    default = 'allow'

    [[rule]]
    name = 'the web'
    tools = ['pay/refund']
    label = ['untrusted']

    [[rule]]
    name = 'no mail after the web'
    tools = ['pay/echo']
    when = "'untrusted' in run.labels"
    effect = 'deny'
"#;

/// Has the turn that replicas take, until it is ended.
struct Turn(Child);

impl Turn {
    async fn take(database: &str) -> Self {
        let mut session = Command::new(repository().join(".tools/postgres-bin/psql"));
        let session = session.args(["-Xq", database]).stdin(Stdio::piped()).stdout(Stdio::null());
        let session = session.spawn().unwrap();
        let lock = "SELECT pg_advisory_lock(hashtext('lockgate'), hashtext(current_schema()));";
        writeln!(session.stdin.as_ref().unwrap(), "{lock}").unwrap();
        locks(database, "granted AND application_name = 'psql'").await;
        Self(session)
    }

    fn end(mut self) {
        self.0.wait().unwrap();
    }
}

/// Waits for such a lock on the turn.
async fn locks(database: &str, which: &str) {
    let sql = format!(
        "SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
         WHERE locktype = 'advisory' AND {which}"
    );
    eventually("the lock", async || (!psql(database, &sql).is_empty()).then_some(())).await;
}

/// A replica whose agent `ci` has a run under way, so that its next calls are ordinary.
async fn replica(database: &str) -> Gate {
    let setup = Gate::setup().postgres(database).policy(ALLOW_ALL);
    let gate = setup.server("pay", Mock::modern()).start().await;
    let ends = gate.records("call.ended").len();
    for _ in 0..2 {
        gate.agent("ci").call("pay__echo", json!({})).await.text();
    }
    gate.recorded("call.ended", ends + 2).await;
    gate
}

/// Ten calls that only the table `pending` knows of.
async fn calls_out_of_turn(gate: &Gate, database: &str) -> Turn {
    let turn = Turn::take(database).await;
    for n in 0..10 {
        assert!(gate.agent("ci").call("pay__echo", json!({ "n": n })).await.text().contains('n'));
    }
    turn
}

#[tokio::test]
async fn ordinary_calls_pass_while_another_has_the_turn_and_are_in_the_log_afterwards() {
    let postgres = Postgres::start(None);
    let database = postgres.database();
    let gate = replica(&database).await;
    let turn = calls_out_of_turn(&gate, &database).await;
    assert_eq!(psql(&database, "SELECT count(*) FROM calls"), "2\n");
    turn.end();

    gate.recorded("call.ended", 12).await;
    let calls = gate.person("auditor").list("/calls").await;
    assert_eq!(each(&json!(calls), "state"), ["completed"; 12]);
    assert_eq!(calls[0]["arguments"], json!({"n": 9}));
    assert_eq!(gate.count("tallies WHERE started = 12 AND completed = 12 AND running = 0"), 1);
    gate.cli("auditor", &["audit", "verify"]).await.ok();
}

#[tokio::test]
async fn a_legacy_clients_call_takes_no_turn_and_its_session_counts_as_used() {
    let postgres = Postgres::start(None);
    let database = postgres.database();
    let gate = replica(&database).await;
    let agent = gate.agent("ci").speaking(Revision::LEGACY).in_run("job");
    agent.call("pay__echo", json!({})).await.text();
    let used = || psql(&database, "SELECT used FROM sessions");
    let turn = Turn::take(&database).await;
    let before = used();
    assert_eq!(agent.call("pay__echo", json!({})).await.text(), "{}");
    turn.end();
    eventually("the session's use", async || (used() > before).then_some(())).await;
}

#[tokio::test]
async fn what_a_dead_replica_left_pending_is_in_the_log_of_the_next() {
    let postgres = Postgres::start(None);
    let database = postgres.database();
    let mut gate = replica(&database).await;
    let turn = calls_out_of_turn(&gate, &database).await;
    gate.kill().await;
    turn.end();

    gate.restart().await;
    let events = each(&json!(gate.records("")), "event");
    let restart = events.iter().rposition(|event| event == "gateway.started").unwrap();
    assert_eq!(events[..restart].iter().filter(|event| *event == "call.started").count(), 12);
}

#[tokio::test]
async fn a_pending_row_counts_once_if_it_is_put_back_and_not_at_all_if_it_is_changed() {
    let postgres = Postgres::start(None);
    let database = postgres.database();
    let gate = replica(&database).await;
    let turn = calls_out_of_turn(&gate, &database).await;
    psql(&database, "CREATE TABLE copied AS TABLE pending");
    turn.end();
    gate.recorded("call.ended", 12).await;

    psql(&database, "INSERT INTO pending TABLE copied");
    assert_eq!(gate.records("call.").len(), 24);

    psql(&database, "INSERT INTO pending SELECT id, owners, steps || '0' FROM copied");
    gate.logged("of the table `pending` is not as a gateway wrote it").await;
    let refusal = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
    assert!(refusal.contains("altered"), "{refusal}");
    assert!(gate.cli("auditor", &["audit", "verify"]).await.failure().contains("altered"));
    assert_eq!(gate.server("pay").calls("echo"), 12);

    psql(&database, "DELETE FROM pending");
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
}

#[tokio::test]
async fn the_loss_of_calls_that_were_only_pending_is_noticed() {
    let postgres = Postgres::start(None);
    let database = postgres.database();
    let gate = replica(&database).await;
    let turn = calls_out_of_turn(&gate, &database).await;
    psql(&database, "DELETE FROM pending; UPDATE leases SET appended = appended - 10");
    turn.end();

    let refusal = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
    assert!(refusal.contains("gone back in time"), "{refusal}");
    gate.cli("admin", &["resume", "--store"]).await.ok();
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
    assert_eq!(gate.records("store.went_back").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_call_starts_after_a_stop_or_a_label_that_would_have_barred_it() {
    const ROUNDS: u64 = 5;
    let fleet = Fleet::start(NO_MAIL_AFTER_THE_WEB, Mock::modern()).await;
    let round = AtomicU64::new(0);
    let is_done = AtomicBool::new(false);
    let agent = || fleet.agent("ci").in_run(&format!("job-{}", round.load(SeqCst)));
    let load = join_all((0..8).map(async |_| {
        while !is_done.load(SeqCst) {
            agent().call("pay__echo", json!({})).await;
        }
    }));
    let traffic = async || {
        let goal = fleet.pay.calls("echo") + 15;
        eventually("more calls", async || (fleet.pay.calls("echo") >= goal).then_some(())).await;
    };
    let changes = async {
        let admin = fleet.gates[1].person("admin");
        for _ in 0..ROUNDS {
            traffic().await;
            assert_eq!(admin.post("/stops", json!({"target": "all"})).await.status, 200);
            assert_eq!(admin.post("/stops/all/lift", json!({})).await.status, 200);
            traffic().await;
            agent().call("pay__refund", json!({"cents": 1})).await.text();
            round.fetch_add(1, SeqCst);
        }
        is_done.store(true, SeqCst);
    };
    tokio::join!(load, changes);

    let mut is_stopped = false;
    let mut labelled = Vec::new();
    for record in fleet.gates[0].records("") {
        match (&*string(&record["event"]), record["tool"].as_str()) {
            ("stop.set", _) => is_stopped = true,
            ("stop.lifted", _) => is_stopped = false,
            ("call.started", Some("refund")) => labelled.push(record["run"].clone()),
            ("call.started", _) => {
                assert!(!is_stopped && !labelled.contains(&record["run"]), "{record}");
            }
            _ => {}
        }
    }
    assert_eq!(labelled.len() as u64, ROUNDS);
}

#[tokio::test]
async fn a_replica_that_freezes_in_its_turn_is_thrown_off() {
    let postgres = Postgres::start(None);
    let database = postgres.database();
    let frozen = replica(&database).await;
    let turn = Turn::take(&database).await;
    // The renewal of its lease asks for the turn.
    locks(&database, "NOT granted").await;
    let pid = Pid::from_raw(frozen.pid().cast_signed()).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    turn.end();
    locks(&database, "granted AND state = 'idle in transaction'").await;

    let other = replica(&database).await;
    kill_process(pid, Signal::CONT).unwrap();
    let passes = async || frozen.agent("ci").call("pay__echo", json!({})).await.message;
    let passes = async || (passes().await["result"]["content"][0]["text"] == "{}").then_some(());
    eventually("a call at the replica that was frozen", passes).await;
    other.cli("auditor", &["audit", "verify"]).await.ok();
}

/// What the way to the database does to the next append of a call by `ci`.
#[derive(Clone, Copy, PartialEq)]
enum Loses {
    TheStatement,
    ItsAnswer,
}

async fn relay(mut client: TcpStream, database: String, next: Arc<Mutex<Option<Loses>>>) {
    let mut server = TcpStream::connect(database).await.unwrap();
    let mut sent = vec![0; 1 << 16];
    let mut answered = vec![0; 1 << 16];
    let mut loses = None;
    loop {
        tokio::select! {
            read = client.read(&mut sent) => {
                let Ok(size @ 1..) = read else { return };
                if String::from_utf8_lossy(&sent[..size]).contains("key:ci all") {
                    loses = next.lock().take();
                }
                if loses == Some(Loses::TheStatement) || server.write_all(&sent[..size]).await.is_err() {
                    return;
                }
            }
            read = server.read(&mut answered) => {
                let Ok(size @ 1..) = read else { return };
                if loses.is_some() || client.write_all(&answered[..size]).await.is_err() {
                    return;
                }
            }
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_runs_once_whether_its_append_or_the_answer_to_that_is_lost() {
    let postgres = Postgres::start(None);
    let direct = postgres.database();
    let address = direct.split(['@', '/']).nth(3).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let database = direct.replace(&address, &listener.local_addr().unwrap().to_string());
    let next = Arc::new(Mutex::new(None));
    let losses = next.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, address.clone(), losses.clone()));
        }
    });
    let gate = replica(&database).await;

    for (calls, loses) in [(3, Loses::TheStatement), (4, Loses::ItsAnswer)] {
        *next.lock() = Some(loses);
        assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
        assert!(next.lock().is_none());
        gate.recorded("call.ended", calls).await;
    }
    assert_eq!(gate.records("call.started").len(), 4);
    assert_eq!(gate.server("pay").calls("echo"), 4);
}
