//! Wrong keys, where every look at the keys is a question to PostgreSQL.

use std::io::Write;
use std::process::{Command, Stdio};

use futures_util::future::join_all;
use lockgate_tests::{Gate, Mock, Postgres, eventually, json, psql, repository, string};

#[tokio::test]
async fn wrong_keys_share_one_reader_and_keep_out_no_key_of_another_replica() {
    let postgres = Postgres::start(None);
    let database = postgres.database();
    let replica = || Gate::setup().postgres(&database).server("pay", Mock::modern());
    let gate = replica().env("LOCKGATE_LOG", "debug").start().await;
    let other = replica().start().await;
    let made = other.cli("admin", &["keys", "create", "robot", "--role", "agent", "--json"]).await;
    let robot = string(&made.json()["secret"]);

    // While the table is locked, each read of it can be counted.
    let mut locker = Command::new(repository().join(".tools/postgres-bin/psql"));
    let mut locker = locker.args(["-Xq", &database]).stdin(Stdio::piped()).spawn().unwrap();
    writeln!(locker.stdin.as_ref().unwrap(), "BEGIN; LOCK TABLE keys;").unwrap();
    let locks = |which: &str| {
        let sql = "SELECT count(*) FROM pg_locks WHERE relation = 'keys'::regclass AND";
        psql(&database, &format!("{sql} {which}")).trim().parse::<usize>().unwrap()
    };
    let is_locked = || locks("granted AND mode = 'AccessExclusiveLock'") == 1;
    eventually("the lock", async || is_locked().then_some(())).await;

    let echo = async |key: &str| gate.agent("ci").bearer(key).call("pay__echo", json!({})).await;
    let flood = join_all((0..100).map(async |n| echo(&format!("lgk_{n:043}")).await));
    let watch = async {
        let has_arrived =
            || gate.log().matches("\"/mcp\"").count() > 100 && locks("NOT granted") > 0;
        eventually("the flood", async || has_arrived().then_some(())).await;
        assert_eq!(locks("NOT granted"), 1);
        gate.person("admin").list("/approvals").await;
        locker.wait().unwrap();
    };
    let (guesses, known, ()) = tokio::join!(flood, echo(&robot), watch);
    assert!(guesses.iter().all(|answer| answer.status == 401));
    assert_eq!(known.text(), "{}");
}
