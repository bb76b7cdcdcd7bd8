//! No file of the store holds what was erased.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jiff::Timestamp;
use lockgate_audit::Erasure;
use lockgate_config::Config;
use lockgate_core::command::FollowTask;
use lockgate_core::{Door, FromServer, Rules};
use lockgate_wire::{Json, Object};
use serde_json::json;
use tokio::task::JoinSet;

use crate::Store;
use crate::tests::{arrival, rules, started};

const SETTINGS: &str = "audit.payloads_of = { 'vault/*' = 'digest' }";
const ONCE: &str = "[[rule]]\nname = 'once'\neffect = 'allow'\nonce = '1h'
    [[handle]]\nname = 'carts'\nfrom = '*/buy'\nvalue = 'result.cart'\ntools = ['*/pay']\nargument = 'cart'";
/// All that could give a value away, or confirm a guess at it.
const SECRETS: &str = "SELECT sealed FROM payloads WHERE live = 1
    UNION ALL SELECT sealed FROM working_copies UNION ALL SELECT fingerprint FROM repeats
    UNION ALL SELECT fingerprint FROM idempotency UNION ALL SELECT value FROM handles";

type Piece = [u8; 16];

/// Five agents' calls, interleaved. Some results fill several pages.
async fn work(store: &Store, config: &Arc<Config>, numbers: std::ops::Range<usize>) {
    let rules = rules(store, config, ONCE);
    let calls = numbers.map(|n| call(store.clone(), rules.clone(), n));
    calls.collect::<JoinSet<_>>().join_all().await;
}

async fn call(store: Store, rules: Arc<Rules>, n: usize) {
    let server = if n.is_multiple_of(3) { "vault" } else { "shop" };
    let (case, arrive) =
        arrival(&rules, &format!("agent{}", n % 5), server, n, Some(&n.to_string()));
    let Some(call) = started(store.run(arrive).await.unwrap()) else { return };
    if n.is_multiple_of(7) {
        store.run(FollowTask::new(call.id.clone(), &case, &Json::of(&n), false)).await.unwrap();
    }
    let long = if n.is_multiple_of(5) { 70_000 } else { 9000 };
    let text = "x".repeat(if n.is_multiple_of(41) { long } else { n * 37 % 400 });
    let reply = Object::new().with("text", text.as_str()).with("cart", json!(n));
    store.run(Door::of_call(case, &call).reply(&call, FromServer::new(Ok(reply)))).await.unwrap();
}

/// The secrets in pieces, so that one is found even where a page's end cuts it.
async fn secrets(store: &Store) -> HashSet<Piece> {
    let values = store.read(|view| view.db.all::<Vec<u8>>(SECRETS, &[]));
    let values = values.await.unwrap();
    let pieces = values.iter().flat_map(|value| value.as_chunks().0).copied();
    pieces.filter(|piece| *piece != [0; 16]).collect()
}

/// How many of `pieces` are in the store's files. They are copied by another process, since closing
/// a file of the database in this one would drop SQLite's locks on it.
fn count_in_files(config: &Config, pieces: &HashSet<Piece>) -> usize {
    let files = fs::read_dir(&config.store.data_dir).unwrap().map(|entry| entry.unwrap().path());
    let bytes = std::process::Command::new("cat").args(files).output().unwrap().stdout;
    // A piece's first bytes rule out most places cheaply.
    let key = |piece: &[u8]| usize::from_be_bytes([0, 0, 0, 0, 0, piece[0], piece[1], piece[2]]);
    let mut begins = vec![false; 1 << 24];
    pieces.iter().for_each(|piece| begins[key(piece)] = true);
    let found = bytes.windows(16).filter(|it| begins[key(it)]).filter_map(|it| pieces.get(it));
    found.collect::<HashSet<_>>().len()
}

#[tokio::test(flavor = "multi_thread")]
async fn no_file_holds_a_piece_of_what_was_erased_while_others_read_and_write() {
    let (store, config, _folder) = super::open(SETTINGS);
    let done = Arc::new(AtomicBool::new(false));
    let (reader, stop) = (store.clone(), done.clone());
    let reading = tokio::spawn(async move {
        while !stop.load(Relaxed) {
            reader.audit.search(Default::default(), Default::default()).await.unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
    });
    work(&store, &config, 0..700).await;
    let midway = Timestamp::now();
    work(&store, &config, 700..1200).await;

    let agent = |n: usize| Erasure::Principal(format!("key:agent{n}"));
    for (round, scope) in [agent(1), Erasure::Before(midway), agent(2)].into_iter().enumerate() {
        let before = secrets(&store).await;
        let more = 2000 + round * 50..2050 + round * 50;
        let erasing = store.upkeep.erase(scope, None, None);
        let (erased, ()) = tokio::join!(erasing, work(&store, &config, more));
        if !erased.unwrap().complete {
            store.upkeep.tidy(&rules(&store, &config, ONCE).policy).await.unwrap();
        }
        let after = secrets(&store).await;
        let gone = &before - &after;
        assert!(gone.len() > 1000 && after.len() > 1000, "{} and {}", gone.len(), after.len());
        assert_eq!(count_in_files(&config, &gone), 0, "round {round}");
        assert!(count_in_files(&config, &after) > after.len() * 9 / 10, "the search is blind");
    }
    done.store(true, Relaxed);
    reading.await.unwrap();
    assert_eq!(store.upkeep.verify("key:auditor".into(), |_, _| {}).await.unwrap().fault, None);
    let first = store.read(|view| view.db.one::<u64>("SELECT min(id) FROM payloads", &[]));
    assert!(first.await.unwrap() > Some(0), "no room was freed");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_erasure_is_complete_only_once_an_older_reader_has_gone() {
    let (store, config, _folder) = super::open(SETTINGS);
    work(&store, &config, 0..20).await;
    let before = secrets(&store).await;
    let reader = rusqlite::Connection::open(config.store.data_dir.join("lockgate.db")).unwrap();
    reader.execute_batch("BEGIN").unwrap();
    reader.query_row("SELECT count(*) FROM payloads", [], |_| Ok(())).unwrap();

    // Dropping the erasure halfway leaves it as a crash would.
    let mut erasing =
        Box::pin(store.upkeep.erase(Erasure::Principal("key:agent1".into()), None, None));
    let pending = || store.read(|view| view.db.one::<u64>("SELECT record FROM erasures", &[]));
    tokio::select! {
        _ = &mut erasing => panic!("it did not wait for the reader"),
        () = async { while pending().await.unwrap().is_none() {} } => drop(erasing),
    }
    store.upkeep.tidy(&rules(&store, &config, ONCE).policy).await.unwrap();
    work(&store, &config, 20..21).await;
    let gone = &before - &secrets(&store).await;
    assert!(pending().await.unwrap().is_some() && count_in_files(&config, &gone) > 0);

    drop(reader);
    store.upkeep.tidy(&rules(&store, &config, ONCE).policy).await.unwrap();
    assert_eq!((pending().await.unwrap(), count_in_files(&config, &gone)), (None, 0));
}
