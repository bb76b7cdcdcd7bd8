//! Two agents, five people, two replicas and a clock, moved at random.
//!
//! A command is made on what its sender could know, and reaches the writer any time later.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use lockgate_audit::{Outcome, Record};
use lockgate_config::{Config, Source};
use lockgate_core::command::{
    Act, Arrive, Ballot, Claim, Collect, End, Expire, Fork, HandOver, MakeTask, Operate, Proposal,
    Release, Remind, Report, TakeBack, TakeOver, Verdict, Withdraw,
};
use lockgate_core::{
    ArgumentDigests, Call, CallState, Case, Door, Evaluated, FromServer, Halt, Narrowing, People,
    Rules, Stale, StopTarget, Vault, Voter,
};
use lockgate_policy::{Grant, HARNESS, Kind, Policy, Subject, Target};
use lockgate_wire::toward_server::gateway_client;
use lockgate_wire::{Json, Object};
use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};

use crate::disk::Disk;
use crate::oracle::{Breach, Oracle, SECRET};
use crate::replica::{Fault, Output, Pending, Replica, Request, Taken};

const AGENTS: [&str; 2] = ["key:ci", "key:bot"];
const RUNS: [&str; 2] = ["default", "job"];
const PEOPLE: [&str; 3] = ["key:lead", "key:peer", "key:peer-laptop"];
/// Those to whom refunds escalate. The second is the person behind both agents.
const SENIORS: [&str; 2] = ["key:boss", "key:dev"];
const TOOLS: [&str; 12] = [
    "refund", "refund", "refund", "refund", "charge", "fetch", "mail", "deploy", "spend", "count",
    "Bash", "Bash",
];
/// [`Oracle`] knows what it means.
const POLICY: &str = r#"
    budget = [{ name = "spending", tools = ["s/spend"], limit = 2 }]
    [[rule]]
    name = "work"
    tools = ["s/charge", "s/fetch", "s/mail", "s/deploy", "s/spend"]
    effect = "allow"
    [[rule]]
    name = "once"
    tools = ["s/charge"]
    once = "1h"
    [[rule]]
    name = "the web"
    tools = ["s/fetch"]
    label = ["web"]
    [[rule]]
    name = "no mail after the web"
    tools = ["s/mail"]
    when = "'web' in run.labels"
    effect = "deny"
    [[rule]]
    name = "one deployment"
    tools = ["s/deploy"]
    when = "run.started('s/deploy') >= 1"
    effect = "deny"
    [[rule]]
    name = "numbers"
    tools = ["s/count"]
    when = "args.n > 0"
    effect = "allow"
    [[rule]]
    name = "the shell"
    tools = ["builtin/Bash"]
    effect = "ask"
    approvers = ["client"]
    [[rule]]
    name = "secrets"
    find = ["token"]
    mask = true
    [[rule]]
    name = "refunds"
    tools = ["s/refund"]
    effect = "ask"
    editable = true
    grants = ["run", "1h"]
    expires = "2h"
"#;

/// What all orders share.
pub(crate) struct Setup {
    config: Arc<Config>,
    vault: Arc<Vault>,
    /// One for each generation, in turn.
    policies: [Arc<Policy>; 4],
}

pub(crate) struct World<'a> {
    pub(crate) oracle: Oracle,
    /// Every record that has been committed.
    pub(crate) log: Vec<Record>,
    setup: &'a Setup,
    random: StdRng,
    fault: Option<Fault>,
    now: Timestamp,
    pub(crate) disk: Disk,
    replicas: [Replica; 2],
    /// The one that the present move is made at.
    here: usize,
    starts: u32,
}

impl Setup {
    pub(crate) fn new() -> Self {
        let source = Source::new("lockgate.toml", "limits.held_calls = 4");
        let config = Config::parse(&source, Path::new("/none/lockgate.toml"), &|_| None).unwrap();
        let policies = [0, 1, 2, 3].map(|generation| {
            let mut text = format!("{POLICY}quorum = {}\n", 1 + generation % 2);
            if escalates(generation) {
                text += r#"escalate = { after = "30m", to = ["role:senior"] }"#;
            }
            let source = Source::new("policy.toml", text);
            Arc::new(Policy::compile(&source).unwrap())
        });
        Self { config: config.into(), vault: Vault::new(b"key").into(), policies }
    }

    /// Each reload changes the quorum, and some whether refunds escalate.
    fn rules(&self, generation: u64) -> Arc<Rules> {
        let policy = self.policies[generation as usize % 4].clone();
        Rules { config: self.config.clone(), policy, vault: self.vault.clone(), generation }.into()
    }
}

impl<'a> World<'a> {
    pub(crate) fn new(setup: &'a Setup, seed: u64, fault: Option<Fault>) -> Self {
        Self {
            oracle: Oracle::default(),
            log: Vec::new(),
            random: StdRng::seed_from_u64(seed),
            now: Timestamp::from_second(1_800_000_000).unwrap(),
            disk: Disk::default(),
            replicas: ["a", "b"].map(|name| Replica::new(name.into(), setup.rules(0))),
            here: 0,
            starts: 0,
            setup,
            fault,
        }
    }

    pub(crate) fn make_a_move(&mut self) -> Result<(), Breach> {
        self.here = self.random.random_range(0..2);
        // Ids sort by time, so the same seed makes the same choices among calls.
        self.now += SignedDuration::from_millis(1);
        let command = match self.random.random_range(0..115) {
            0..35 => return self.write(),
            35..52 => Some(self.arrive()),
            52 => Some(self.fork()),
            53..67 => self.vote(),
            67..76 => self.claim(),
            76..82 => self.hear_from_server(),
            82..86 => self.collect(),
            86..88 => self.report(),
            88..97 => self.operate(),
            100..106 => self.remind(),
            106..111 => self.release(),
            111..113 => self.take_back(),
            113..115 => self.hand_over(),
            _ => self.upset(),
        };
        self.replicas[self.here].queue.extend(command);
        Ok(())
    }

    /// Commits some of the commands that are on their way, in any order. The replica may die just
    /// before the flush, or just after it.
    fn write(&mut self) -> Result<(), Breach> {
        self.note_endings();
        let replica = &mut self.replicas[self.here];
        let mut batch = Vec::new();
        while !replica.queue.is_empty() && self.random.random_bool(0.85) {
            batch.push(replica.queue.remove(self.random.random_range(0..replica.queue.len())));
        }
        let (disk, taken) = replica.write(&self.disk, batch, self.now, self.fault);
        let quorum = 1 + replica.rules.generation as usize % 2;
        self.oracle.escalates = escalates(replica.rules.generation);
        let fate = self.random.random_range(0..50);
        if fate > 0 {
            self.disk = disk;
            for step in &taken {
                self.oracle.check_step(step, quorum, self.now)?;
                let entries = step.outcome.iter().flat_map(|(_, entries)| entries);
                self.log.extend(entries.map(|entry| entry.record.clone()));
            }
            self.oracle.check_disk(&self.disk)?;
        }
        if fate > 1 || self.fault == Some(Fault::AnswersBeforeTheFlush) {
            for step in taken {
                self.answer(step)?;
            }
        }
        if fate <= 1 {
            self.starts += 1;
            let rules = self.rules();
            self.replicas[self.here] = Replica::new(self.starts.to_string(), rules);
        }
        Ok(())
    }

    /// Does as the engine does with a step's outcome.
    fn answer(&mut self, Taken { mut command, outcome }: Taken) -> Result<(), Breach> {
        let replica = &mut self.replicas[self.here];
        match outcome {
            Ok((Output::Permit(permit), _)) => {
                self.oracle.check_sending(&permit)?;
                let case = command.facts().0.unwrap().case().clone();
                replica.running.push((permit.call().clone(), Door::of_call(case, permit.call())));
            }
            Ok(_) | Err(Halt::Stale(Stale::Rules)) => {}
            Err(Halt::Stale(Stale::Memory(memory))) => {
                let evaluated = command.facts().0.unwrap();
                *evaluated = Evaluated::on(evaluated.case().clone(), *memory);
                replica.queue.push(command);
            }
            Err(Halt::Stale(Stale::People(ids))) => {
                for id in ids {
                    let person = (!self.oracle.revoked.contains(&*id)).then(|| subject(&id));
                    command.facts().1.insert(id, person);
                }
                replica.queue.push(command);
            }
            Err(halt) => panic!("{halt}"),
        }
        Ok(())
    }

    fn arrive(&mut self) -> Pending {
        let request = Request {
            agent: self.pick(AGENTS),
            run: self.pick(RUNS),
            tool: self.pick(TOOLS),
            arguments: self.arguments(),
            key: self.pick([None, None, None, Some("k1"), Some("k2")]),
        };
        let evaluated = self.evaluate(request.agent, request.run, request.tool, &request.arguments);
        let client = gateway_client([]).into();
        let mut arrive = Arrive::new(evaluated, client, &Object::new(), request.key);
        arrive.can_prompt = request.tool == "Bash" && self.random.random_bool(0.8);
        Pending::Arrive(arrive.into(), request)
    }

    fn fork(&mut self) -> Pending {
        let subject = subject(self.pick(AGENTS));
        Pending::Fork(Fork {
            principal: subject.id.clone(),
            person: self.setup.vault.person(&subject),
            run: "job".into(),
            ancestors: vec!["default".into()],
        })
    }

    fn vote(&mut self) -> Option<Pending> {
        let call = self.any_call(|call| call.state == CallState::Held)?;
        let (version, arguments) = self.last_read(&call);
        let grant = self.pick([None, Some(Grant::Run), "1h".parse().ok()]).map(|grant| {
            let same = self.pick([None, Some("n".to_owned())]).into_iter().collect();
            let calls = NonZeroU32::new(self.pick([0, 1, 2]));
            let arguments = self.digests(&call, arguments);
            Proposal { grant, narrowing: Narrowing { same, calls }, arguments }
        });
        let edited = self.random.random_bool(0.1).then(|| self.arguments());
        let edit = edited.as_ref().map(|arguments| self.evaluate_again(&call, arguments).into());
        let approves = self.random.random_bool(0.93);
        let is_escalated = self.disk.holds[&call.id].as_ref()?.asks[0].is_escalated;
        let is_senior = self.random.random_bool(if is_escalated { 0.6 } else { 0.1 });
        let voter = if is_senior { self.pick(SENIORS) } else { self.pick(PEOPLE) };
        let ballot = Ballot {
            caller: subject(&call.principal),
            voter: Voter::Person(subject(voter)),
            verdict: if approves { Verdict::Approve { edit, grant } } else { Verdict::Reject },
            version: Some(version),
            reason: None,
            rules: self.rules(),
            people: People::new(),
            call: call.id,
        };
        Some(Pending::Vote(ballot.into(), edited))
    }

    /// Both replicas sweep, and what they have read of a call may be out of date.
    fn remind(&mut self) -> Option<Pending> {
        let call = self.any_call(|call| call.state.is_waiting())?;
        if self.random.random_bool(0.1) {
            self.now += SignedDuration::from_mins(20);
        }
        Some(Pending::other(Remind { call: call.id, rules: self.rules() }))
    }

    /// It is tried on any call that waits, whether or not a grant has come.
    fn release(&mut self) -> Option<Pending> {
        let call = self.any_call(|call| call.state.is_waiting())?;
        let (_, arguments) = self.oracle.arguments(&call.id, usize::MAX);
        Some(Pending::Release(Release {
            caller: subject(&call.principal),
            arguments: self.digests(&call, arguments),
            actor: PEOPLE[0].into(),
            rules: self.rules(),
            people: People::new(),
            call: call.id,
        }))
    }

    fn take_back(&mut self) -> Option<Pending> {
        let call = self.any_call(|call| call.open && !call.state.is_final())?.id;
        let (voter, vault) = (subject(self.pick(PEOPLE)), self.setup.vault.clone());
        Some(Pending::other(TakeBack { call, voter, reason: None, vault }))
    }

    fn hand_over(&mut self) -> Option<Pending> {
        let call = self.any_call(|call| call.state.is_waiting())?;
        let mut anybody =
            || PEOPLE.into_iter().chain(SENIORS).choose(&mut self.random).map(subject);
        Some(Pending::other(HandOver {
            from: anybody()?,
            to: anybody()?,
            caller: subject(&call.principal),
            call: call.id,
            reason: None,
            rules: self.rules(),
        }))
    }

    fn digests(&self, call: &Call, arguments: String) -> Option<ArgumentDigests> {
        let arguments = Json::parse(arguments).unwrap();
        ArgumentDigests::of(&self.setup.vault, &call.principal, &arguments, None)
    }

    fn claim(&mut self) -> Option<Pending> {
        let is_early = self.random.random_bool(0.2);
        let call =
            self.any_call(|call| call.state == CallState::Approved || (is_early && call.open))?;
        let (version, arguments) = self.last_read(&call);
        let evaluated = self.evaluate_again(&call, &arguments);
        let run = self.pick(RUNS).into();
        Some(Pending::Claim(Claim {
            call: call.id,
            run,
            version,
            evaluated,
            people: People::new(),
            can_prompt: self.random.random(),
        }))
    }

    fn hear_from_server(&mut self) -> Option<Pending> {
        let running = &mut self.replicas[self.here].running;
        let place = (0..running.len()).choose(&mut self.random)?;
        if self.random.random_bool(0.3) {
            let (call, door) = &running[place];
            let notice = door.notice(FromServer::new(SECRET.to_owned()));
            return Some(Pending::Cross(call.id.clone(), notice.into()));
        }
        let (call, door) = running.remove(place);
        let end = match self.random.random_range(0..4) {
            _ if call.is_builtin() => {
                End::new(&call, &self.setup.vault, CallState::Delegated, None)
            }
            0 => End::new(&call, &self.setup.vault, CallState::Failed, None).unsent(),
            1 => door.failure(&call, CallState::Unknown, String::new(), None),
            _ => door.reply(&call, FromServer::new(Ok(Object::new().with("text", SECRET)))),
        };
        Some(Pending::End(end.into()))
    }

    /// Either agent reports on a call of a harness's tool, in whatever state that is.
    fn report(&mut self) -> Option<Pending> {
        let call = self.any_call(Call::is_builtin)?;
        let agent = self.pick(AGENTS);
        let case = self.evaluate(agent, &call.run.name, &call.tool, "{}").case().clone();
        let result = Object::new().with("isError", Json::of(&self.random.random_bool(0.3)));
        let end = Door::of_call(case.clone(), &call).reply(&call, FromServer::new(Ok(result)));
        Some(Pending::Report(Report::new(&case, end, self.random.random_bool(0.8)).into(), agent))
    }

    fn collect(&mut self) -> Option<Pending> {
        let call = self.any_call(|call| call.state.may_have_output() || call.open)?;
        let delivers = self.random.random_bool(0.8);
        Some(Pending::Collect(Collect { call: call.id, run: self.pick(RUNS).into(), delivers }))
    }

    fn operate(&mut self) -> Option<Pending> {
        let admin = |act| Pending::other(Operate { actor: "key:admin".into(), act, note: None });
        let call =
            self.any_call(|call| !call.state.is_final() || call.state == CallState::Unknown)?;
        let id = call.id.clone();
        Some(match self.random.random_range(0..13) {
            0 => {
                let principal = StopTarget::Principal(call.principal.to_string());
                let server = StopTarget::Server("s".into());
                let target =
                    self.pick([StopTarget::All, principal, server, StopTarget::Run(call.run.id)]);
                admin(Act::Stop(target))
            }
            1..4 => admin(Act::Resume(self.disk.stops.0.first()?.target.clone())),
            4 | 5 => admin(Act::EndRun(call.run.id)),
            6 => Pending::other(Withdraw { call: id, actor: None }),
            7 => Pending::other(Expire(id)),
            8 => Pending::other(MakeTask { call: id, life: std::time::Duration::from_hours(1) }),
            9 => admin(Act::Settle(id, Outcome::Completed)),
            // Its replica may be dead, or only slow.
            10 => Pending::other(TakeOver(call)),
            11 => {
                let voter = self.disk.holds.get(&id)?.as_ref()?.votes.first()?.actor.clone();
                admin(Act::WithdrawVote(id, voter))
            }
            _ => {
                let grant = self.disk.grants.get(&call.principal)?.first()?.id;
                admin(Act::RevokeGrant(call.principal, grant))
            }
        })
    }

    /// Time passes, the policy changes at one replica, or a credential ends.
    fn upset(&mut self) -> Option<Pending> {
        match self.random.random_range(0..10) {
            0..4 => {
                let minutes = self.pick([5, 45, 130, 1500]);
                self.now += SignedDuration::from_mins(minutes);
            }
            4..8 => self.replicas[self.here].rules = self.setup.rules(self.rules().generation + 1),
            _ => self.end_credential(),
        }
        None
    }

    /// A key is revoked or is given an hour, or a person is disabled with all of their keys.
    fn end_credential(&mut self) {
        let key = self.pick([PEOPLE[0], PEOPLE[1], AGENTS[1]]);
        let in_an_hour = self.now + SignedDuration::from_hours(1);
        match self.pick([Some(Timestamp::UNIX_EPOCH), Some(in_an_hour), None]) {
            Some(end) => _ = self.disk.key_ends.entry(key.into()).or_insert(Some(end)),
            None => self.disk.disabled.extend(self.setup.vault.person(&subject(key))),
        }
        self.disk.version += 1;
    }

    /// Tells the oracle of the credentials that have ended by now.
    fn note_endings(&mut self) {
        for key in AGENTS.into_iter().chain(PEOPLE) {
            let end = self.disk.key_ends.get(key).copied().flatten();
            let person = self.setup.vault.person(&subject(key)).unwrap();
            if end.is_some_and(|end| end <= self.now) || self.disk.disabled.contains(&person) {
                self.oracle.revoked.insert(key.into());
            }
        }
    }

    /// A call's version and arguments as a sender has read them, which may be before an edit.
    fn last_read(&mut self, call: &Call) -> (u64, String) {
        let edits_ago = self.pick([0, 0, 1]);
        self.oracle.arguments(&call.id, edits_ago)
    }

    fn evaluate_again(&self, call: &Call, arguments: &str) -> Evaluated {
        self.evaluate(&call.principal, &call.run.name, &call.tool, arguments)
    }

    fn evaluate(&self, agent: &str, run: &str, tool: &str, arguments: &str) -> Evaluated {
        let server = if tool == "Bash" { Call::BUILTIN } else { "s" };
        let target = Target { kind: Kind::Tool, server, name: tool };
        let arguments = Json::parse(arguments.to_owned()).unwrap();
        let case =
            Case::new(self.rules(), subject(agent), run.into(), target, None, arguments, self.now);
        Evaluated::new(case.unwrap().into())
    }

    /// The text makes a condition on it fail.
    fn arguments(&mut self) -> String {
        self.pick([r#"{"n":1}"#, r#"{"n":1}"#, r#"{"n":"one"}"#]).to_owned()
    }

    fn any_call(&mut self, is_wanted: impl Fn(&Call) -> bool) -> Option<Call> {
        self.disk.calls().filter(|call| is_wanted(call)).choose(&mut self.random).cloned()
    }

    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices.into_iter().choose(&mut self.random).unwrap()
    }

    fn rules(&self) -> Arc<Rules> {
        self.replicas[self.here].rules.clone()
    }
}

fn escalates(generation: u64) -> bool {
    generation % 4 != 2
}

/// The two keys of `peer` are one person's.
fn subject(id: &str) -> Arc<Subject> {
    let key = id.trim_start_matches("key:");
    let is_person = PEOPLE.contains(&id) || SENIORS.contains(&id);
    Arc::new(Subject {
        id: id.into(),
        key: Some(key.into()),
        // Both agents act for one person, so their named runs are one conversation.
        user: Some(if is_person { key.trim_end_matches("-laptop") } else { "dev" }.into()),
        roles: match key {
            "ci" => vec![HARNESS.into()],
            "bot" => Vec::new(),
            "boss" | "dev" => vec!["senior".into()],
            _ => vec!["approver".into()],
        },
    })
}
