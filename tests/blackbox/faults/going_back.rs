//! A store that has lost what it once held: it says so, and nothing that was spent runs again.

use std::fs;

use lockgate_tests::http::Request;
use lockgate_tests::{Gate, Mock, Setup, json};

const POLICY: &str = r#"
    default = "allow"

    [[rule]]
    name = "refunds"
    tools = ["pay/refund"]
    effect = "ask"
    grants = ["1h"]

    [[rule]]
    name = "no second echo"
    tools = ["pay/echo"]
    when = "has(args.once)"
    once = "1h"
"#;
const DATABASE: &str = "data/lockgate.db";
const JOURNAL: &str = "data/lockgate.db-wal";

fn setup() -> Setup {
    Gate::setup().sqlite().policy(POLICY).server("pay", Mock::modern())
}

async fn admin(gate: &Gate, command: &str) -> String {
    let output = gate.cli("admin", &command.split(' ').collect::<Vec<_>>()).await;
    output.stderr.clone() + &output.ok()
}

async fn readiness(gate: &Gate) -> u16 {
    Request::new("GET", &gate.url("/readyz")).send().await.status
}

async fn approved_refund(gate: &Gate) -> String {
    let held = gate.agent("ci").hold(0).call("pay__refund", json!({"cents": 900})).await.held();
    gate.person("lead").approve(&held).await;
    held
}

/// The database and its journal, as a snapshot of the disk would have them.
fn snapshot(gate: &Gate) -> [Vec<u8>; 2] {
    [DATABASE, JOURNAL].map(|file| fs::read(gate.path(file)).unwrap_or_default())
}

fn put_back(gate: &Gate, [database, journal]: &[Vec<u8>; 2]) {
    fs::write(gate.path(DATABASE), database).unwrap();
    fs::write(gate.path(JOURNAL), journal).unwrap();
    fs::remove_file(gate.path("data/lockgate.db-shm")).ok();
}

async fn assert_halted(gate: &Gate) {
    assert_eq!(readiness(gate).await, 503);
    let refusal = gate.agent("ci").call("pay__echo", json!({})).await.refusal();
    assert!(refusal.contains("gone back in time"), "{refusal}");
}

#[tokio::test]
async fn an_approval_that_was_spent_in_a_lost_journal_is_not_spent_again() {
    let mut gate = setup().start().await;
    let approved = approved_refund(&gate).await;
    gate.stop().await;
    gate.restart().await;
    assert_eq!(gate.agent("ci").wait(&approved).await.text(), "refunded 900");
    gate.kill().await;
    fs::remove_file(gate.path(JOURNAL)).unwrap();

    // A restart is no way round it.
    for _ in 0..2 {
        gate.restart().await;
        assert_halted(&gate).await;
        gate.kill().await;
    }
    gate.restart().await;
    assert_eq!(gate.records("store.went_back").len(), 1);
    let shown = admin(&gate, "stop").await;
    assert!(shown.contains("has gone back in time") && shown.contains("is lost"), "{shown}");
    gate.cli("auditor", &["resume", "--store"]).await.failure();
    gate.cli("admin", &["resume", "--all"]).await.failure();
    assert!(admin(&gate, "resume --store").await.contains("records or more"));

    assert_eq!(readiness(&gate).await, 200);
    assert!(gate.agent("ci").wait(&approved).await.refusal().contains("It may have run"));
    assert_eq!(gate.server("pay").calls("refund"), 1);
    gate.kill_and_restart().await;
    assert_eq!(gate.agent("ci").call("pay__echo", json!({})).await.text(), "{}");
}

#[tokio::test]
async fn a_grant_for_a_number_of_calls_does_not_count_them_again() {
    let mut gate = setup().start().await;
    let agent = gate.agent("ci").hold(0);
    let held = agent.call("pay__refund", json!({"cents": 1})).await.held();
    gate.cli("lead", &["approvals", "approve", &held, "--grant", "1h", "--calls", "1"]).await.ok();
    let before = snapshot(&gate);
    agent.call("pay__refund", json!({"cents": 2})).await.text();
    gate.kill().await;
    put_back(&gate, &before);
    gate.restart().await;
    admin(&gate, "resume --store").await;
    agent.call("pay__refund", json!({"cents": 3})).await.held();
}

#[tokio::test]
async fn the_loss_of_anything_that_bars_a_call_is_noticed_after_a_crash() {
    let mut gate = setup().start().await;
    admin(&gate, "keys create leaked --role agent").await;
    let held = gate.agent("bot").hold(0).call("pay__refund", json!({"cents": 1})).await.held();
    gate.cli("lead", &["approvals", "approve", &held, "--grant", "1h"]).await.ok();
    let grant = gate.person("admin").list("/grants").await[0]["id"].to_string();

    let revoke_grant = format!("grants revoke {}", grant.trim_matches('"'));
    let commands = ["keys revoke leaked", "stop --principal ci", "tools reject pay/echo"];
    let acts = commands.into_iter().chain([&revoke_grant, "keyed", "once"]);
    for (earlier, act) in acts.enumerate() {
        let before = snapshot(&gate);
        let agent = gate.agent("ci");
        match act {
            "keyed" => {
                agent.header("idempotency-key", "k").call("pay__echo", json!({})).await.text()
            }
            "once" => agent.call("pay__echo", json!({"once": 1})).await.text(),
            command => admin(&gate, command).await,
        };
        gate.kill().await;
        put_back(&gate, &before);
        gate.restart().await;
        assert_eq!(gate.records("store.went_back").len(), earlier + 1, "{act}");
        assert_halted(&gate).await;
        admin(&gate, "resume --store").await;
    }
}

#[tokio::test]
async fn a_copy_that_has_grown_longer_elsewhere_is_noticed_too() {
    let mut gate = setup().start().await;
    let approved = approved_refund(&gate).await;
    gate.stop().await;
    let (fork, mark) = (snapshot(&gate), fs::read(gate.path("data/mark")).unwrap());
    gate.restart().await;
    for _ in 0..10 {
        gate.agent("ci").call("pay__echo", json!({})).await.text();
    }
    gate.stop().await;
    let longer = snapshot(&gate);

    put_back(&gate, &fork);
    fs::write(gate.path("data/mark"), mark).unwrap();
    gate.restart().await;
    gate.agent("ci").wait(&approved).await.text();
    gate.stop().await;
    put_back(&gate, &longer);
    gate.restart().await;
    assert_halted(&gate).await;
    assert!(admin(&gate, "resume --store").await.contains("are not those that it had"));
    gate.agent("ci").wait(&approved).await.denied();
    assert_eq!(gate.server("pay").calls("refund"), 1);
}

#[tokio::test]
async fn a_kept_checkpoint_gives_away_a_folder_that_went_back_whole_and_is_not_overwritten() {
    let config = "audit = { checkpoint_every = '20ms', checkpoint_file = 'latest' }";
    let mut gate = setup().config(config).start().await;
    gate.stop().await;
    let (old, mark) = (snapshot(&gate), fs::read(gate.path("data/mark")).unwrap());
    gate.restart().await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    gate.stop().await;
    let newest = fs::read(gate.path("latest")).unwrap();

    put_back(&gate, &old);
    fs::write(gate.path("data/mark"), mark).unwrap();
    gate.restart().await;
    assert_halted(&gate).await;
    gate.stop().await;
    assert_eq!(fs::read(gate.path("latest")).unwrap(), newest);

    // So does a folder that is gone.
    fs::remove_dir_all(gate.path("data")).unwrap();
    gate.restart().await;
    assert_halted(&gate).await;
    admin(&gate, "resume --store").await;
    gate.stop().await;
    assert_ne!(fs::read(gate.path("latest")).unwrap(), newest);
    gate.restart().await;
    assert_eq!(readiness(&gate).await, 200);
}

#[tokio::test]
async fn a_restore_keeps_the_revocations_stops_and_idempotency_keys_of_the_store_that_it_replaces()
{
    let mut gate = setup().start().await;
    let key = gate.cli("admin", &["keys", "create", "leaked", "--role", "agent"]).await.ok();
    let refund = async |gate: &Gate, cents: u64| {
        gate.agent("ci").hold(0).call("pay__refund", json!({ "cents": cents })).await
    };
    let held = refund(&gate, 1).await.held();
    gate.cli("lead", &["approvals", "approve", &held, "--grant", "1h"]).await.ok();
    admin(&gate, "backup copy").await;

    let grant = gate.person("admin").list("/grants").await[0]["id"].to_string();
    admin(&gate, &format!("grants revoke {}", grant.trim_matches('"'))).await;
    admin(&gate, "keys revoke leaked").await;
    let keyed = gate.agent("ci").header("idempotency-key", "k");
    keyed.call("pay__echo", json!({})).await.text();
    let in_new_run = gate.agent("bot").in_run("new");
    in_new_run.call("pay__echo", json!({})).await.text();
    admin(&gate, "runs stop new").await;
    gate.stop().await;
    assert!(admin(&gate, "restore copy --replace").await.contains("still hold"));
    gate.restart().await;
    assert_halted(&gate).await;
    assert!(admin(&gate, "resume --store").await.contains("restored from a backup"));

    refund(&gate, 2).await.held();
    assert_eq!(gate.agent("ci").bearer(key.trim()).call("pay__echo", json!({})).await.status, 401);
    assert!(keyed.call("pay__echo", json!({})).await.refusal().contains("It may have run"));
    in_new_run.call("pay__echo", json!({})).await.denied();
    assert_eq!(gate.server("pay").calls("echo"), 2);
    assert!(gate.records("store.went_back").is_empty());
}

#[tokio::test]
async fn a_restore_does_not_vouch_for_a_replaced_store_that_has_lost_a_revocation() {
    let mut gate = setup().start().await;
    admin(&gate, "keys create leaked --role agent").await;
    admin(&gate, "backup copy").await;
    let before = snapshot(&gate);
    admin(&gate, "keys revoke leaked").await;
    gate.kill().await;
    put_back(&gate, &before);
    assert!(admin(&gate, "restore copy --replace").await.contains("may work again"));
}

#[tokio::test]
async fn the_database_alone_is_whole_after_a_clean_stop_and_after_a_command() {
    let mut gate = setup().start().await;
    gate.agent("ci").call("pay__echo", json!({})).await.text();
    // SQLite empties the journal by itself only as its last connection closes.
    let idle = rusqlite::Connection::open(gate.store()).unwrap();
    idle.query_row("SELECT count(*) FROM records", [], |_| Ok(())).unwrap();
    gate.stop().await;
    let alone = |event| {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(gate.store(), folder.path().join("copy")).unwrap();
        Gate::records_in(&folder.path().join("copy"), event).len()
    };
    assert_eq!((alone("call.ended"), alone("gateway.stopped")), (1, 1));
    admin(&gate, "keys create later --role agent --offline").await;
    assert_eq!(alone("key.created"), 1);
}

#[tokio::test]
async fn nobody_but_the_gateway_stops_the_store() {
    let gate = setup().start().await;
    let refusal = gate.person("admin").post("/stops", json!({"target": "store"})).await;
    assert_eq!((refusal.status, readiness(&gate).await), (400, 200));
}
