//! What a long history costs: in the lists, in an erasure, and on the disk.

use std::io::sink;
use std::ops::Range;
use std::pin::pin;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use lockgate_audit::Erasure;
use lockgate_audit::bundle::File;
use lockgate_core::CallState;
use lockgate_store::{CallFilter, Paging, RunFilter, RunOrder};

use crate::traffic::Log;
use crate::{Outcome, RUNS_A_ROUND, compare};

/// One call in ten is held, and a few early ones by another rule. Every call is charged, and
/// leaves a fingerprint for `once`.
const POLICY: &str = r#"
    [[rule]]
    name = "work"
    effect = "allow"
    once = "1s"

    [[rule]]
    name = "common"
    when = "args.n % 10 == 3"
    effect = "ask"

    [[rule]]
    name = "rare"
    when = "args.n < 50 && args.n % 10 == 4"
    effect = "ask"
    approvers = ["role:admin"]

    [[rule]]
    name = "early"
    when = "args.n < 50 && args.n % 10 == 5"
    effect = "deny"

    [[budget]]
    name = "calls"
    amount = "1"
    limit = 1000000000
    per = "principal"
    window = "1s"
"#;
const ROUNDS: u64 = 10;

pub(crate) async fn run(calls: u64) -> Outcome {
    let small = filled(0..calls / 10).await?;
    let large = filled(0..calls).await?;
    lists([&small, &large]).await?;

    println!("\n{:<34}{:>12}{:>24}", "beside", "seconds", "a call's longest wait");
    let upkeep = &large.store.upkeep;
    let nothing = async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        Ok(())
    };
    beside("nothing", &large, nothing).await?;
    let one = upkeep.erase(Erasure::Call(large.early_call.to_string()), None, None);
    beside("erasing one call", &large, async { Ok(one.await.map(drop)?) }).await?;
    let age = Timestamp::now().duration_since(large.early).unsigned_abs();
    let some = upkeep.erase_aged(age);
    beside("a pass of retention", &large, async { Ok(some.await.map(drop)?) }).await?;
    levelling(calls / ROUNDS).await
}

async fn filled(calls: Range<u64>) -> Outcome<Log> {
    let mut log = Log::begin(POLICY).await?;
    log.add(calls.start + 1..calls.end / 10, true).await?;
    log.early = Timestamp::now();
    log.add(calls.end / 10..calls.end, true).await?;
    Ok(log)
}

async fn lists(logs: [&Log; 2]) -> Outcome {
    println!("{:<34}{:>22}{:>22}", "microseconds, short and long history", "median wall", "CPU");
    let all = CallFilter::default;
    for (name, filter) in [
        ("calls", all()),
        ("calls of nobody", CallFilter { principal: Some("key:gone".into()), ..all() }),
        ("calls in a rare state", CallFilter { state: Some(CallState::Denied), ..all() }),
        ("waiting calls", CallFilter { state: Some(CallState::Held), approvals: true, ..all() }),
        ("approvals", CallFilter { approvals: true, ..all() }),
        ("tasks", CallFilter { tasks: true, ..all() }),
    ] {
        let page = async |log: &Log| {
            Ok(log.store.reader.stories(filter.clone(), Paging::default()).await?)
        };
        compare(name, logs, RUNS_A_ROUND, page).await?;
    }
    compare("approvals of a rare approver", logs, RUNS_A_ROUND, async |log| {
        let reader = &log.store.reader;
        let mut asks = reader.asks().await?;
        asks.retain(|(_, asks)| asks.iter().any(|ask| &*ask.rule == "rare"));
        let filters = asks.into_iter().map(|(name, _)| CallFilter { asks: Some(name), ..all() });
        Ok(reader.stories_among(filters.collect(), Paging::default(), |_| true).await?)
    })
    .await?;
    let every = RunFilter::default;
    for (name, filter) in [
        ("runs of an old name", RunFilter { name: Some("run1".into()), ..every() }),
        ("runs by their last call", RunFilter { order: RunOrder::Used, ..every() }),
        ("runs by their denials", RunFilter { order: RunOrder::Denials, ..every() }),
    ] {
        let page =
            async |log: &Log| Ok(log.store.reader.runs(filter.clone(), Paging::default()).await?);
        compare(name, logs, RUNS_A_ROUND, page).await?;
    }
    compare("a budget's spenders", logs, RUNS_A_ROUND, async |log| {
        let mut budget = log.rules.policy.budgets().pop().ok_or("no budget")?;
        budget.window = None;
        Ok(log.store.reader.spenders(budget).await?)
    })
    .await?;
    for log in logs {
        while log.store.upkeep.sweep().await? {}
    }
    compare("the sweep", logs, RUNS_A_ROUND, async |log| Ok(log.store.upkeep.sweep().await?)).await
}

/// Makes one call after another for as long as `work` lasts.
async fn beside(name: &str, log: &Log, work: impl Future<Output = Outcome>) -> Outcome {
    let began = Instant::now();
    let mut longest = Duration::ZERO;
    let calling = async {
        for n in (rand::random::<u32>().into()..).map(|n: u64| n * 10) {
            let sent = Instant::now();
            log.add(n..n + 1, true).await?;
            longest = longest.max(sent.elapsed());
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Ok(())
    };
    let outcome: Outcome = tokio::select! {
        done = pin!(work) => done,
        failed = calling => failed,
    };
    println!("{name:<34}{:>12.1}{longest:>24.0?}", began.elapsed().as_secs_f64());
    outcome
}

/// Each round adds `calls`, and then erases and archives the round before.
async fn levelling(calls: u64) -> Outcome {
    println!("\nmegabytes after each round of {calls} calls");
    let log = Log::begin(POLICY).await?;
    let Log { store, rules, .. } = &log;
    for round in 0..ROUNDS {
        let before = Timestamp::now();
        log.add(round * calls + 1..(round + 1) * calls, false).await?;
        // So that `once` and the budget have let go of the round before, however short this was.
        tokio::time::sleep(Duration::from_secs(1)).await;
        store.upkeep.erase_aged(Timestamp::now().duration_since(before).unsigned_abs()).await?;
        let span = store.audit.archivable(before).await?.span;
        if !span.is_empty() {
            let mut files = store.audit.export(span.clone(), sink(), sink()).await?.into_iter();
            let (_, note) = files.find(|(file, _)| *file == File::Checkpoint).ok_or("unsigned")?;
            let note = String::from_utf8(note)?;
            store.upkeep.archive(span.start, note, None, "bench".into(), &rules.policy).await??;
        }
        store.consolidate().await;
        print!("{:.1} ", log.megabytes()?);
    }
    println!();
    Ok(())
}
