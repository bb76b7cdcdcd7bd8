//! The core on a real database, with commands that race each other.

#![allow(clippy::unwrap_used, clippy::panic, reason = "it fails the test")]

use std::collections::HashMap;
use std::sync::Arc;

use lockgate_audit::{Event, Outcome, Record};
use lockgate_config::{Config, ExposeSecret, Source};
use lockgate_core::command::{
    self, Admission, Arrive, Ballot, Claim, Collect, Decides, End, Operate, TakeOver, Verdict,
    Withdraw,
};
use lockgate_core::{
    CallId, CallState, Case, Evaluated, Halt, People, Permit, Rules, Stale, StopTarget, Voter,
};
use lockgate_policy::{Grant, Kind, Policy, Subject, Target};
use lockgate_store::{Access, Error, Store};
use lockgate_wire::{Client, Json, Object, Revision};
use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tempfile::TempDir;
use tokio::task::JoinSet;

const TWO_MUST_APPROVE: &str = r#"
    [[rule]]
    name = "refunds"
    effect = "ask"
    quorum = 2
    editable = true
"#;

#[derive(Debug, Clone, Copy)]
enum Act {
    Repeat,
    Approve { by: u8 },
    Edit { by: u8 },
    Reject,
    Withdraw,
    RunOutOfTime,
    Collect,
    Deliver,
}

fn by_ops(act: command::Act) -> Operate {
    Operate { actor: "key:ops".into(), act, note: None }
}

fn act() -> impl Strategy<Value = Act> {
    prop_oneof![
        3 => Just(Act::Repeat),
        8 => (0..3u8).prop_map(|by| Act::Approve { by }),
        1 => (0..3u8).prop_map(|by| Act::Edit { by }),
        1 => Just(Act::Reject),
        1 => Just(Act::Withdraw),
        1 => Just(Act::RunOutOfTime),
        8 => Just(Act::Collect),
        2 => Just(Act::Deliver),
    ]
}

#[test]
fn no_order_of_events_runs_a_call_twice_or_without_its_approval() {
    let config = ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let endings = Mutex::new(Vec::new());
    // The acts of one wave race each other.
    proptest!(config, |(waves in prop::collection::vec(prop::collection::vec(act(), 1..6), 4..12))| {
        runtime.block_on(async {
            let world = World::new(TWO_MUST_APPROVE).await;
            world.act(Act::Repeat).await;
            for wave in waves {
                let racing = wave.into_iter().map(|act| {
                    let world = world.clone();
                    async move { world.act(act).await }
                });
                racing.collect::<JoinSet<_>>().join_all().await;
            }
            for (id, records) in world.records_by_call().await {
                let sent = world.sent.lock().remove(&id).unwrap_or_default();
                let state = check(&records, &sent);
                endings.lock().push(state);
            }
        });
    });
    for state in
        [CallState::Completed, CallState::Rejected, CallState::Expired, CallState::Withdrawn]
    {
        assert!(
            endings.lock().contains(&state),
            "no call ended as {state}, so that was not tested"
        );
    }
}

/// Walks one call's records, and returns the state that they leave it in.
fn check(records: &[(Record, Option<String>)], sent: &[String]) -> CallState {
    let (mut state, mut voters, mut judged) = (CallState::Received, Vec::new(), None);
    let mut started_with = Vec::new();
    for (record, arguments) in records {
        if arguments.is_some() {
            judged.clone_from(arguments);
            voters.clear();
        }
        let next = match &record.event {
            Event::CallVoted | Event::CallEdited => {
                assert_eq!(state, CallState::Held);
                let voter = record.actor.clone().filter(|it| !voters.contains(it));
                voters.extend(voter.filter(|_| record.event == Event::CallVoted));
                continue;
            }
            Event::CallHeld => CallState::Held,
            Event::CallApproved => CallState::Approved,
            Event::CallRejected => CallState::Rejected,
            Event::CallExpired => CallState::Expired,
            Event::CallWithdrawn => CallState::Withdrawn,
            Event::CallStarted => CallState::Started,
            Event::CallEnded => CallState::Completed,
            other => panic!("unexpected {other}"),
        };
        assert!(state.may_become(next), "{state} became {next}");
        if next == CallState::Started {
            assert_eq!((state, voters.len()), (CallState::Approved, 2));
            started_with.extend(judged.clone());
        }
        state = next;
    }
    assert!(sent.len() <= 1, "sent {sent:?}");
    assert_eq!(sent, started_with, "what was sent is not what the voters saw");
    state
}

#[tokio::test]
async fn a_call_is_held_again_when_the_policy_has_become_stricter() {
    let mut world = World::new(r#"default = "ask""#).await;
    for act in [Act::Repeat, Act::Approve { by: 0 }] {
        world.act(act).await;
    }
    world.policy = compile(TWO_MUST_APPROVE);
    world.act(Act::Collect).await;
    assert_eq!(world.state().await, CallState::Held);

    for act in [Act::Approve { by: 0 }, Act::Collect, Act::Approve { by: 1 }] {
        world.act(act).await;
    }
    assert!(world.sent.lock().is_empty());
    world.act(Act::Collect).await;
    assert_eq!(world.state().await, CallState::Completed);
}

#[tokio::test]
async fn an_edit_below_the_threshold_buys_one_approver_no_grant() {
    let world = World::new(&format!(
        "default = 'allow'{TWO_MUST_APPROVE}when = 'args.cents > 100'\ngrants = ['run']"
    ))
    .await;
    world.act(Act::Repeat).await;
    let edit = Some(world.evaluate(json!({ "cents": 1 }).into()).into());
    let verdict = Verdict::Approve { edit, grant: Some(Grant::Run.into()) };
    let state = world.decide(world.ballot(0, verdict, None)).await;
    assert_eq!(state, Ok(CallState::Approved));
    assert!(world.store.reader.grants().await.unwrap().is_empty());
}

#[tokio::test]
async fn an_approval_does_not_outrank_a_denial_that_came_later() {
    let mut world = World::new(r#"default = "ask""#).await;
    for act in [Act::Repeat, Act::Approve { by: 0 }] {
        world.act(act).await;
    }
    world.policy = compile(r#"default = "deny""#);
    world.act(Act::Collect).await;
    assert_eq!(world.state().await, CallState::Denied);
    assert!(world.sent.lock().is_empty());
}

#[tokio::test]
async fn a_call_that_another_process_started_becomes_unknown() {
    let mut world = World::new(r#"default = "allow""#).await;
    let Admission::Started(permit) = world.admit().await else { panic!("not started") };
    *world.latest.lock() = permit.call().id.clone();
    world.recover().await;
    assert_eq!(world.state().await, CallState::Started);

    world.store = Store::open(&world.config.store, Access::Offline).unwrap();
    world.recover().await;
    assert_eq!(world.state().await, CallState::Unknown);

    // The process that was taken for dead still gets its answer into the log.
    world.send(permit).await;
    let id = world.latest.lock().clone();
    let call = world.store.reader.story(id).await.unwrap().unwrap().call;
    assert_eq!((call.state, call.settled), (CallState::Unknown, Some(Outcome::Completed)));
}

#[tokio::test]
async fn a_writer_that_has_admitted_calls_heeds_what_another_process_changes() {
    let mut world = World::new(r#"default = "allow""#).await;
    let store = Store::open(&world.config.store, Access::Offline).unwrap();
    let other = World { store, policy: compile(r#"default = "ask""#), ..world.clone() };
    let run = async |world: &World| match world.admit().await {
        Admission::Started(permit) => Some(permit.call().run.id),
        _ => None,
    };
    let first = run(&world).await.unwrap();

    other.store.run(by_ops(command::Act::Stop(StopTarget::All))).await.unwrap();
    assert_eq!(run(&world).await, None);
    other.store.run(by_ops(command::Act::Resume(StopTarget::All))).await.unwrap();
    assert_eq!(run(&world).await, Some(first));
    other.store.run(by_ops(command::Act::EndRun(first))).await.unwrap();
    assert!(run(&world).await.unwrap() > first);

    let Admission::Stored(held) = other.admit().await else { panic!("not held") };
    world.policy = other.policy.clone();
    assert!(matches!(world.admit().await, Admission::Stored(joined) if joined == held));
}

#[tokio::test]
async fn calls_that_share_a_transaction_are_counted_for_each_other() {
    let limit = "[[rule]]\nname = 'few'\neffect = 'allow'\nwhen = \"run.started('pay/*') < 7\"";
    let world = World::new(limit).await;
    let racing = std::iter::repeat_n(world.clone(), 100).map(async |world| {
        if let Admission::Started(permit) = world.admit().await {
            world.send(permit).await;
        }
    });
    racing.collect::<JoinSet<_>>().join_all().await;
    assert_eq!(world.sent.lock().len(), 7);
    let runs = world.store.reader.runs(Default::default(), Default::default()).await.unwrap();
    let tally = runs.items[0].tools["pay/refund"];
    assert_eq!((tally.started, tally.completed, tally.failed), (7, 7, 0));
    assert!(tally.last_completed > tally.last_started && tally.last_failed == 0, "{tally:?}");
}

#[derive(Clone)]
struct World {
    store: Store,
    config: Arc<Config>,
    policy: Arc<Policy>,
    latest: Arc<Mutex<CallId>>,
    /// The arguments of each permit, by call.
    sent: Arc<Mutex<HashMap<String, Vec<String>>>>,
    _folder: Arc<TempDir>,
}

impl World {
    async fn new(policy: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("lockgate.toml");
        let mut config = String::new();
        if let Ok(server) = std::env::var("LOCKGATE_TEST_POSTGRES") {
            let name = format!("calls_{}", rand::random::<u64>());
            on_postgres(&format!("{server}/postgres"), &format!("CREATE SCHEMA {name}")).await;
            config = format!(
                "store = '{server}/postgres?options=-csearch_path%3D{name}'\nsecret = '{name:x<32}'"
            );
        }
        let config =
            Config::parse(&Source::new("lockgate.toml", config), &path, &|_| None).unwrap();
        Self {
            store: Store::open(&config.store, Access::Serve).unwrap(),
            config: Arc::new(config),
            policy: compile(policy),
            latest: Arc::new(Mutex::new("".into())),
            sent: Arc::default(),
            _folder: Arc::new(folder),
        }
    }

    async fn act(&self, act: Act) {
        let (store, id) = (&self.store, self.latest.lock().clone());
        let story = store.reader.story(id.clone()).await.unwrap();
        let version = story.as_ref().and_then(|it| it.hold.as_ref()).map(|hold| hold.version);
        let vote = async |by, verdict| self.decide(self.ballot(by, verdict, version)).await.ok();
        match act {
            Act::Repeat => {
                let Admission::Stored(id) = self.admit().await else { panic!("not held") };
                *self.latest.lock() = id;
            }
            Act::Approve { by } => {
                vote(by, Verdict::Approve { edit: None, grant: None }).await;
            }
            Act::Edit { by } => {
                let edit = Some(self.evaluate(json!({ "cents": by }).into()).into());
                vote(by, Verdict::Approve { edit, grant: None }).await;
            }
            Act::Reject => {
                vote(0, Verdict::Reject).await;
            }
            Act::Withdraw => _ = store.run(Withdraw { call: id, actor: None }).await.unwrap(),
            Act::RunOutOfTime => self.run_out_of_time().await,
            Act::Collect => {
                let evaluated = self.evaluate(story.unwrap().arguments.unwrap());
                let claim = Claim {
                    call: id,
                    run: "run".into(),
                    version: version.unwrap(),
                    evaluated,
                    people: People::new(),
                    can_prompt: false,
                };
                if let Some(Ok(permit)) = self.decide(claim).await {
                    self.send(permit).await;
                }
            }
            Act::Deliver => {
                store
                    .run(Collect { call: id, run: "run".into(), delivers: true })
                    .await
                    .unwrap()
                    .unwrap();
            }
        }
    }

    async fn decide<C: Decides>(&self, mut command: C) -> C::Output {
        loop {
            match (self.store.run(command.clone()).await, command.facts()) {
                (Err(Error::Halted(Halt::Stale(Stale::Memory(memory)))), (Some(evaluated), _)) => {
                    *evaluated = Evaluated::on(evaluated.case().clone(), *memory);
                }
                (Err(Error::Halted(Halt::Stale(Stale::People(ids)))), (_, people)) => {
                    let person = |id: String| (id.clone(), Some(subject(&id[4..], "approver")));
                    people.extend(ids.into_iter().map(person));
                }
                (outcome, _) => return outcome.unwrap(),
            }
        }
    }

    async fn admit(&self) -> Admission {
        let capabilities = Object::new();
        let client =
            Client { revision: Revision::MODERN, info: None, capabilities, log_level: None };
        let evaluated = self.evaluate(json!({ "cents": 900 }).into());
        self.decide(Arrive::new(evaluated, Arc::new(client), &Object::new(), None)).await
    }

    async fn send(&self, permit: Permit) {
        let id = permit.call().id.to_string();
        self.sent.lock().entry(id).or_default().push(permit.arguments().to_string());
        let end = End::new(permit.call(), self.store.vault(), CallState::Completed, None);
        self.store.run(end).await.unwrap();
    }

    async fn recover(&self) {
        for call in self.store.replicas.unattended().await.unwrap() {
            self.store.run(TakeOver(call)).await.unwrap();
        }
    }

    fn ballot(&self, by: u8, verdict: Verdict, version: Option<u64>) -> Ballot {
        Ballot {
            call: self.latest.lock().clone(),
            caller: subject("agent", "agent"),
            voter: Voter::Person(subject(&format!("approver{by}"), "approver")),
            verdict,
            version,
            reason: None,
            rules: self.rules(),
            people: People::new(),
        }
    }

    fn evaluate(&self, arguments: Json) -> Evaluated {
        let target = Target { kind: Kind::Tool, server: "pay", name: "refund" };
        let agent = subject("agent", "agent");
        let now = jiff::Timestamp::now();
        let case = Case::new(self.rules(), agent, "run".into(), target, None, arguments, now);
        Evaluated::new(case.unwrap().into())
    }

    fn rules(&self) -> Arc<Rules> {
        let vault = self.store.vault().clone();
        Rules { config: self.config.clone(), policy: self.policy.clone(), vault, generation: 0 }
            .into()
    }

    /// Moves the deadlines instead of the clock, and leaves it to the next act to notice.
    async fn run_out_of_time(&self) {
        let sql = "UPDATE holds SET expires = 0 WHERE expires IS NOT NULL";
        let file = self.config.store.data_dir.join("lockgate.db");
        match &self.config.store.postgres {
            Some(postgres) => on_postgres(postgres.url.expose_secret(), sql).await,
            None => rusqlite::Connection::open(file).unwrap().execute_batch(sql).unwrap(),
        }
    }

    async fn state(&self) -> CallState {
        let id = self.latest.lock().clone();
        self.store.reader.story(id).await.unwrap().unwrap().call.state
    }

    /// Each call's records, with the arguments that each brings.
    async fn records_by_call(&self) -> HashMap<String, Vec<(Record, Option<String>)>> {
        let gathered = self.store.audit.fold(
            Default::default(),
            true,
            HashMap::<_, Vec<_>>::new(),
            |calls, entry| {
                let arguments = entry.payloads.iter().find(|payload| payload.name == "arguments");
                let arguments = arguments.map(|payload| payload.value.get().to_owned());
                if let Some(call) = entry.record.call.clone() {
                    calls.entry(call).or_default().push((entry.record, arguments));
                }
            },
        );
        gathered.await.unwrap()
    }
}

async fn on_postgres(url: &str, sql: &str) {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(sql).await.unwrap();
}

fn compile(policy: &str) -> Arc<Policy> {
    Arc::new(Policy::compile(&Source::new("policy.toml", policy)).unwrap())
}

fn subject(key: &str, role: &str) -> Arc<Subject> {
    let id = format!("key:{key}").into();
    Arc::new(Subject { id, key: Some(key.into()), user: None, roles: vec![role.into()] })
}
