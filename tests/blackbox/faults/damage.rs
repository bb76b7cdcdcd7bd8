//! A store whose files are damaged or gone.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use lockgate_tests::http::Request;
use lockgate_tests::{ALLOW_ALL, Gate, json};
use rusqlite::Connection;
use rusqlite::types::FromSql;

use super::releases;

/// A stopped gateway that has served a call, with all of its store in one file, and a backup.
async fn used() -> Gate {
    let mut gate = Gate::on_sqlite(ALLOW_ALL).await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    gate.stop().await;
    gate.cli("none", &["backup", "copy", "--without-secret"]).await.ok();
    gate.sql("PRAGMA wal_checkpoint(TRUNCATE)");
    gate
}

fn open(file: &Path) -> File {
    File::options().write(true).open(file).unwrap()
}

fn query<T: FromSql>(store: &Path, sql: &str) -> Vec<T> {
    let store = Connection::open(store).unwrap();
    let mut query = store.prepare(sql).unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Overwrites the first page of a table, and of each of its indexes.
fn spoil(store: &Path, table: &str) {
    let sql = format!(
        "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size
         WHERE tbl_name = '{table}' AND rootpage > 0"
    );
    for offset in query::<i64>(store, &sql) {
        open(store).write_all_at(&[0xa5; 512], offset.cast_unsigned()).unwrap();
    }
}

#[tokio::test]
async fn a_damaged_store_is_not_served_nor_begun_anew_and_a_restore_mends_it() {
    type Damage = fn(&Path);
    let damages: [(Damage, &str); 5] = [
        (|store| open(store).write_all_at(&[0xa5; 64], 0).unwrap(), "is damaged"),
        (|store| open(store).set_len(10_000).unwrap(), "is damaged"),
        (|store| spoil(store, "records"), "is damaged"),
        (|store| open(store).set_len(0).unwrap(), "is missing or empty"),
        (|store| fs::remove_file(store).unwrap(), "is missing or empty"),
    ];
    let mut gate = used().await;
    for (damage, cause) in damages {
        damage(&gate.store());
        // A service manager would try again.
        for _ in 0..2 {
            let said = gate.refusal_to_start().await;
            assert!(said.contains(cause) && said.contains("lockgate restore"), "{said}");
        }
        gate.cli("none", &["restore", "copy", "--replace"]).await.ok();
    }
    gate.restart().await;
    gate.cli("admin", &["resume", "--store"]).await.ok();
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
    assert_eq!(gate.records("call.started").len(), 2);
}

#[tokio::test]
async fn damage_that_only_a_call_meets_refuses_that_call() {
    let mut gate = used().await;
    spoil(&gate.store(), "runs");
    gate.restart().await;
    let refusal = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
    assert!(refusal.contains("refuses the call") && refusal.contains("is damaged"), "{refusal}");
    assert_eq!(gate.server("pay").calls("echo"), 1);
}

#[tokio::test]
async fn damage_to_no_table_lets_a_call_pass_that_the_store_bars() {
    let mut gate = releases::make().await;
    let tables: Vec<String> =
        query(&gate.store(), "SELECT name FROM sqlite_schema WHERE type = 'table'");
    let (sound, ran) =
        (fs::read(gate.store()).unwrap(), gate.server("pay").seen("tools/call").len());
    let mut served = 0;
    for table in &tables {
        fs::write(gate.store(), &sound).unwrap();
        fs::write(gate.path("data/lockgate.db-wal"), "").unwrap();
        // With the last round's mark it would serve nothing, whatever the damage.
        fs::write(gate.path("data/mark"), "").unwrap();
        spoil(&gate.store(), table);
        if gate.try_restart().await {
            releases::try_what_is_barred(&gate).await;
            gate.kill().await;
            served += 1;
        }
        assert_eq!(gate.server("pay").seen("tools/call").len(), ran, "with `{table}` damaged");
    }
    assert!(served > tables.len() / 2 && !gate.log().contains("panicked"));
}

#[tokio::test]
async fn a_journal_that_has_lost_only_plain_calls_fails_against_an_earlier_checkpoint() {
    let mut gate = Gate::on_sqlite(ALLOW_ALL).await;
    let journal = gate.path("data/lockgate.db-wal");
    let before = fs::metadata(&journal).unwrap().len();
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    gate.write("witnessed", &gate.cli("auditor", &["audit", "checkpoint"]).await.ok());
    gate.kill().await;
    // To SQLite this looks like a commit that the crash has cut short.
    open(&journal).write_all_at(&[0xa5; 64], before).unwrap();
    gate.restart().await;
    assert!(gate.records("call.").is_empty());
    gate.cli("auditor", &["audit", "verify"]).await.ok();
    gate.cli("auditor", &["audit", "verify", "--since", "witnessed"]).await.failure();
}

#[tokio::test]
async fn a_store_that_is_taken_from_under_a_gateway_refuses_calls_until_it_is_back() {
    let gate = Gate::on_sqlite(ALLOW_ALL).await;
    let (agent, aside) = (gate.agent("ci"), gate.path("aside"));
    agent.call("pay__echo", json!({})).await.text();
    let files = ["data/lockgate.db", "data/lockgate.db-wal"].map(|name| gate.path(name));
    for (file, is_replaced) in files.iter().flat_map(|file| [(file, false), (file, true)]) {
        fs::rename(file, &aside).unwrap();
        if is_replaced {
            fs::copy(&aside, file).unwrap();
        }
        let refusal = agent.call("pay__echo", json!({})).await.refusal();
        assert!(refusal.contains("removed or replaced"), "{refusal}");
        assert_eq!(Request::new("GET", &gate.url("/readyz")).send().await.status, 503);
        fs::rename(&aside, file).unwrap();
        agent.call("pay__echo", json!({})).await.text();
    }
    assert_eq!((gate.server("pay").calls("echo"), gate.records("call.started").len()), (5, 5));
    gate.cli("auditor", &["audit", "verify"]).await.ok();
}
