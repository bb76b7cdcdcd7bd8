//! A log that the store's own operations have written.
//!
//! Twenty agents each use five of a hundred tools, in runs of some fifty calls. One call in fifty
//! is denied, and one in fifty fails. Arguments and results have about 200 bytes each.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_config::{Config, Source};
use lockgate_core::command::{Admission, Arrive, Withdraw};
use lockgate_core::{CallId, Case, Door, Evaluated, FromServer, Rules};
use lockgate_policy::{Kind, Policy, Subject, Target, ToolFacts};
use lockgate_store::{LogFilter, Period, Store};
use lockgate_wire::{Client, Object, Revision};
use serde_json::json;
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::{Outcome, cpu_time, open};

const POLICY: &str = r#"
    [[rule]]
    name = "work"
    effect = "allow"

    [[rule]]
    name = "too much"
    when = "args.n % 50 == 7"
    effect = "deny"
"#;
/// Calls that are under way at once.
const WAVE: u64 = 500;
/// About as many calls are made before `early`, and after `late`.
const PERIOD: u64 = 6 * WAVE;

type Filter = fn(&Log) -> LogFilter;

/// Each finds as much in one log as in the other, so that their pages can be compared.
pub(crate) const FILTERS: [(&str, Filter); 13] = [
    ("an agent", |_| filter(json!({ "principal": "key:agent3" }))),
    ("denials", |_| filter(json!({ "event": "call.denied" }))),
    ("an old run", |_| filter(json!({ "principal": "key:agent3", "run": "run1" }))),
    ("an old period", |log| filter(json!({ "to": log.early, "server": "server3" }))),
    ("a person", |_| filter(json!({ "principals": ["key:agent3", "key:agent4", "key:gone"] }))),
    ("an idle person", |_| filter(json!({ "principals": ["key:gone", "key:lost"] }))),
    ("an old call", |log| filter(json!({ "call": log.early_call }))),
    ("old period, worst pair", |log| {
        filter(json!({ "to": log.early, "principal": "key:agent7", "event": "call.started" }))
    }),
    ("no such rule", |_| filter(json!({ "rule": "unheard of" }))),
    ("agent, never tool", |_| filter(json!({ "principal": "key:agent3", "tool": "tool4" }))),
    ("agent, never fails", |_| filter(json!({ "principal": "key:agent3", "outcome": "failed" }))),
    ("agent, never server", |_| filter(json!({ "principal": "key:agent3", "server": "server4" }))),
    ("server, never tool", |_| filter(json!({ "server": "server3", "tool": "tool4" }))),
];

pub(crate) struct Log {
    pub(crate) store: Store,
    pub(crate) rules: Arc<Rules>,
    pub(crate) folder: TempDir,
    pub(crate) early_call: CallId,
    /// When its first few thousand calls were over.
    pub(crate) early: Timestamp,
    /// When its last few thousand began.
    pub(crate) late: Timestamp,
}

impl Log {
    /// A log of one call, under `policy`.
    pub(crate) async fn begin(policy: &str) -> Outcome<Self> {
        let folder = TempDir::new()?;
        let store = open(folder.path())?;
        let path = folder.path().join("lockgate.toml");
        let config = Arc::new(Config::parse(&Source::new("lockgate.toml", ""), &path, &|_| None)?);
        let policy = Arc::new(Policy::compile(&Source::new("policy.toml", policy))?);
        let rules = Arc::new(Rules { config, policy, vault: store.vault().clone(), generation: 0 });
        let early_call = call(store.clone(), rules.clone(), 0, false).await?;
        Ok(Self {
            store,
            rules,
            folder,
            early_call,
            early: Timestamp::now(),
            late: Timestamp::now(),
        })
    }

    /// Makes the calls with these numbers, each under an idempotency key if they are `keyed`.
    pub(crate) async fn add(&self, calls: Range<u64>, keyed: bool) -> Outcome {
        for first in calls.clone().step_by(WAVE as usize) {
            let wave = first..calls.end.min(first + WAVE);
            let wave = wave.map(|n| call(self.store.clone(), self.rules.clone(), n, keyed));
            for outcome in wave.collect::<JoinSet<_>>().join_all().await {
                outcome?;
            }
        }
        Ok(())
    }

    pub(crate) async fn fill(size: u64) -> Outcome<Self> {
        let mut log = Self::begin(POLICY).await?;
        let (began, before, mut calls) = (Instant::now(), cpu_time()?, 1);
        while let room @ 2.. = size - log.size().await? {
            let wave = calls..calls + WAVE.min(room / 2);
            calls = wave.end;
            if room >= 2 * PERIOD {
                log.late = Timestamp::now();
            }
            log.add(wave, false).await?;
            if calls <= PERIOD {
                log.early = Timestamp::now();
            }
        }
        if log.size().await? < size {
            log.store.recorder.log(Record::of(Event::GatewayStopped), None).await?;
        }
        let cpu = (cpu_time()? - before).as_secs_f64() * 1e6 / calls as f64;
        let megabytes = log.megabytes()?;
        let wall = began.elapsed();
        println!("{size} records, {megabytes:.0} MB, in {wall:.0?}: {cpu:.0} µs of CPU a call");
        Ok(log)
    }

    pub(crate) fn megabytes(&self) -> Outcome<f64> {
        Ok(self.folder.path().join("data/lockgate.db").metadata()?.len() as f64 / 1e6)
    }

    async fn size(&self) -> Outcome<u64> {
        Ok(self.store.audit.span(Period::default()).await?.end)
    }
}

async fn call(store: Store, rules: Arc<Rules>, n: u64, keyed: bool) -> Outcome<CallId> {
    let name = format!("agent{}", n % 20);
    let id = format!("key:{name}").into();
    let subject = Arc::new(Subject { id, key: Some(name), user: None, roles: Vec::new() });
    let (server, tool) = (format!("server{}", n % 10), format!("tool{}", n % 100));
    let target = Target { kind: Kind::Tool, server: &server, name: &tool };
    let definition = Some((Digest::of(tool.as_bytes()), ToolFacts::default()));
    let (run, text) = (format!("run{}", n / 1000).into(), "x".repeat(180));
    let arguments = lockgate_wire::Json::from(json!({ "n": n, "text": text }));
    let capabilities = Object::new();
    let client = Client { revision: Revision::MODERN, info: None, capabilities, log_level: None };
    let case =
        Arc::new(Case::new(rules, subject, run, target, definition, arguments, Timestamp::now())?);
    let key = keyed.then(|| n.to_string());
    let evaluated = Evaluated::new(case.clone());
    let arrive = Arrive::new(evaluated, Arc::new(client), &Object::new(), key.as_deref());
    match store.run(arrive).await? {
        Admission::Started(permit) => {
            let call = permit.call();
            let reply =
                Object::new().with("text", text.as_str()).with("isError", json!(n % 50 == 8));
            store.run(Door::of_call(case, call).reply(call, FromServer::new(Ok(reply)))).await?;
            Ok(call.id.clone())
        }
        Admission::Stored(call) => {
            store.run(Withdraw { call: call.clone(), actor: None }).await?;
            Ok(call)
        }
        Admission::Refused(why) => Err(why.into()),
    }
}

#[expect(clippy::expect_used, reason = "the filters are written above")]
fn filter(members: serde_json::Value) -> LogFilter {
    serde_json::from_value(members).expect("a filter")
}
