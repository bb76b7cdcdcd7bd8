//! Signed checkpoints, left outside the store.

use std::fs;
use std::path::{Path, PathBuf};

use http::StatusCode;
use lockgate_tests::{Gate, Output, eventually, string};

use super::receiver::Receiver;
use super::webhooks::verified;
use super::{pass_calls, setup};

fn size(checkpoint: &str) -> usize {
    checkpoint.lines().nth(1).unwrap().parse().unwrap()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
}

/// Every checkpoint that was kept beside `latest`, the oldest first.
fn kept(gate: &Gate) -> Vec<PathBuf> {
    let mut all: Vec<_> = entries(&gate.path("latest.d")).flat_map(|day| entries(&day)).collect();
    all.sort();
    all
}

async fn all_is_signed(gate: &Gate) {
    let signed = || fs::read_to_string(gate.path("latest")).ok().map(|note| size(&note));
    let is_current = async || (signed() == Some(gate.records("").len())).then_some(());
    eventually("a checkpoint of the whole log", is_current).await;
}

async fn verify_since(gate: &Gate, checkpoint: &Path) -> Output {
    let since = checkpoint.to_str().unwrap();
    gate.cli("auditor", &["audit", "verify", "bundle", "--key", "bundle/key", "--since", since])
        .await
}

#[tokio::test]
async fn the_log_is_signed_whenever_it_has_grown_and_every_checkpoint_verifies() {
    let config = "audit = { checkpoint_every = '20ms', checkpoint_file = 'latest' }";
    let gate = setup(config).start().await;
    for round in 1..=3 {
        pass_calls(&gate, 1).await;
        gate.recorded("call.ended", round).await;
        all_is_signed(&gate).await;
    }
    let checkpoints = kept(&gate);
    let sizes = checkpoints.iter().map(|path| size(&fs::read_to_string(path).unwrap()));
    let sizes: Vec<_> = sizes.collect();
    assert!(sizes.len() >= 3 && sizes.is_sorted_by(|a, b| a < b), "{sizes:?}");

    gate.cli("auditor", &["audit", "export", "--out", "bundle"]).await.ok();
    for checkpoint in checkpoints {
        verify_since(&gate, &checkpoint).await.ok();
    }
}

#[tokio::test]
async fn the_last_checkpoint_covers_the_stop() {
    let hook = Receiver::up().await;
    let config = hook.webhook("audit.checkpoint_webhook") + "audit.checkpoint_file = 'latest'";
    let mut gate = setup(&config).config("audit.checkpoint_every = '1h'").start().await;
    gate.stop().await;

    let (records, payload) = (gate.records(""), verified(&hook.nth(1).await));
    assert_eq!(records.last().unwrap()["event"], "gateway.stopped");
    assert_eq!(payload["type"], "audit.checkpoint");
    assert_eq!(payload["data"]["size"], records.len());
    let note = string(&payload["data"]["checkpoint"]);
    assert_eq!(size(&note), records.len());
    assert_eq!(fs::read_to_string(gate.path("latest")).unwrap(), note);
}

#[tokio::test]
async fn a_webhook_that_was_down_gets_the_latest_checkpoint_though_the_log_is_idle() {
    let mut hook = Receiver::down();
    let config = hook.webhook("audit.checkpoint_webhook") + "audit.checkpoint_file = 'latest'";
    let gate = setup(&config).config("audit.checkpoint_every = '20ms'").start().await;
    pass_calls(&gate, 1).await;
    gate.recorded("call.ended", 1).await;
    all_is_signed(&gate).await;

    hook.listen(|_, _| StatusCode::OK).await;
    assert_eq!(verified(&hook.nth(1).await)["data"]["size"], gate.records("").len());
}

#[tokio::test]
async fn a_kept_checkpoint_exposes_a_store_that_was_rolled_back() {
    let mut gate = setup("audit.checkpoint_file = 'latest'").sqlite().start().await;
    gate.stop().await;
    let backup = entries(&gate.path("data")).map(|path| (fs::read(&path).unwrap(), path));
    let backup: Vec<_> = backup.collect();
    gate.restart().await;
    pass_calls(&gate, 2).await;
    gate.stop().await;
    let before = kept(&gate).pop().unwrap();

    entries(&gate.path("data")).for_each(|path| fs::remove_file(path).unwrap());
    backup.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
    gate.restart().await;
    gate.cli("admin", &["resume", "--store"]).await.ok();
    pass_calls(&gate, 2).await;
    gate.stop().await;
    gate.restart().await;
    gate.cli("auditor", &["audit", "export", "--out", "bundle"]).await.ok();
    verify_since(&gate, &gate.path("latest")).await.ok();
    verify_since(&gate, &before).await.failure();
}
