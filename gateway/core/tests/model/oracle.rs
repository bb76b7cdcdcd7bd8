//! The invariants. It reads the log as an auditor would, and uses none of the core's rules.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use lockgate_audit::{Digest, Event, Outcome, Record};
use lockgate_core::command::Verdict;
use lockgate_core::{CallId, Entry, Permit};

use crate::disk::Disk;
use crate::grants::Grants;
use crate::replica::{Output, Pending, Request, Taken};

/// What every server says. It is joined here so that no scanner takes it for a leak.
pub(crate) const SECRET: &str = concat!("ghp", "_0123456789abcdefghijklmnopqrstuvwxyz");
const HOUR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug)]
pub(crate) struct Breach {
    /// Its number in `docs/reference/architecture.md`.
    pub(crate) invariant: u8,
    #[expect(dead_code, reason = "it is printed")]
    what: &'static str,
}

#[derive(Default)]
pub(crate) struct Oracle {
    /// What has happened at least once.
    pub(crate) seen: BTreeSet<String>,
    pub(crate) revoked: HashSet<String>,
    /// Whether refunds escalate, by the policy of the replica that writes.
    pub(crate) escalates: bool,
    log_size: i64,
    /// The id of a run that the present step begins.
    next_run: i64,
    calls: HashMap<String, CallStory>,
    /// By principal and name.
    live_runs: HashMap<(String, String), i64>,
    has_had_a_job: bool,
    /// The runs that have read the web.
    tainted: HashSet<i64>,
    stops: HashSet<String>,
    grants: Grants,
    /// By principal and key: the call, and until when.
    keys: HashMap<(&'static str, &'static str), (String, Timestamp)>,
}

struct CallStory {
    request: Request,
    run: i64,
    state: String,
    /// The arguments of each version.
    versions: Vec<String>,
    digest: Digest,
    voters: Vec<String>,
    held: Timestamp,
    reminded: Timestamp,
    is_escalated: bool,
    started: Option<Timestamp>,
    ended: Timestamp,
    is_unsent: bool,
    was_sent: bool,
    was_delegated: bool,
}

pub(crate) fn ensure(holds: bool, invariant: u8, what: &'static str) -> Result<(), Breach> {
    if holds { Ok(()) } else { Err(Breach { invariant, what }) }
}

impl Oracle {
    /// The version and the arguments that a call had so many edits ago.
    pub(crate) fn arguments(&self, call: &CallId, edits_ago: usize) -> (u64, String) {
        let versions = &self.calls[call.as_str()].versions;
        let place = (versions.len() - 1).saturating_sub(edits_ago);
        (place as u64 + 1, versions[place].clone())
    }

    /// A step has been committed, at a replica whose policy asks for `quorum`.
    pub(crate) fn check_step(
        &mut self,
        step: &Taken,
        quorum: usize,
        now: Timestamp,
    ) -> Result<(), Breach> {
        let Ok((output, entries)) = &step.outcome else {
            self.seen.insert("sent back".into());
            return Ok(());
        };
        let is_job_new = !self.has_had_a_job;
        self.next_run = self.log_size;
        for entry in entries {
            self.read(entry, &step.command, quorum)?;
            self.log_size += 1;
        }
        self.has_had_a_job |= self.live_runs.keys().any(|(_, name)| name == "job");
        self.check_conversation()?;
        match (&step.command, output) {
            (Pending::Arrive(arrive, request), Output::Stored(id)) if *id != arrive.id => {
                self.check_joining(request, id.as_str(), now)
            }
            (Pending::Arrive(arrive, request), Output::Stored(_) | Output::Permit(_)) => {
                self.check_key(request, arrive.id.as_str(), now)
            }
            (Pending::Arrive(_, request), Output::KeyRefused) => {
                ensure(self.bound_call(request, now).is_some(), 7, "another's key was in the way")
            }
            (Pending::Collect(collect), Output::Collected(collected)) => {
                let call = &self.calls[collect.call.as_str()];
                let key = (call.request.agent.to_owned(), collect.run.to_string());
                let collector = self.live_runs.get(&key).copied();
                let has_output = call.started.is_some() && call.state != "delegated";
                if collected.is_err() || !has_output {
                    self.seen.extend(collected.is_err().then(|| "withheld".into()));
                    return Ok(());
                }
                let is_stopped = self.is_stopped(call)
                    || collector.is_some_and(|run| self.stops.contains(&format!("run:{run}")));
                ensure(!is_stopped, 8, "a result was delivered under a stop")?;
                let has_labels = collector.is_some_and(|run| self.tainted.contains(&run));
                ensure(
                    has_labels || !self.tainted.contains(&call.run),
                    8,
                    "a result lost its labels",
                )
            }
            (Pending::Fork(fork), _) if is_job_new => {
                self.seen.extend((!entries.is_empty()).then(|| "forked".into()));
                let [parent, fork] = ["default", "job"].map(|name| {
                    let run = self.live_runs.get(&(fork.principal.to_string(), name.into()));
                    run.map(|run| self.burden(*run)).unwrap_or_default()
                });
                ensure(parent == fork, 8, "a fork has shed its parent's labels or stop")
            }
            (Pending::Cross(call, _), Output::Crossed(Ok(said))) => {
                ensure(!said.contains(SECRET), 8, "a notification was not masked")?;
                ensure(!self.is_stopped(&self.calls[call.as_str()]), 8, "it passed a stop")
            }
            (Pending::End(end), _) => ensure(
                !format!("{:?}", end.conclusion).contains(SECRET),
                8,
                "a result was not masked",
            ),
            _ => Ok(()),
        }
    }

    /// A call is about to reach its server.
    pub(crate) fn check_sending(&mut self, permit: &Permit) -> Result<(), Breach> {
        let call =
            self.calls.get_mut(permit.call().id.as_str()).filter(|call| call.started.is_some());
        let Some(call) = call else { return ensure(false, 1, "a call was sent unrecorded") };
        ensure(!std::mem::replace(&mut call.was_sent, true), 4, "a call was sent twice")?;
        ensure(permit.arguments().text() == call.request.arguments, 3, "other arguments were sent")
    }

    pub(crate) fn check_disk(&self, disk: &Disk) -> Result<(), Breach> {
        ensure(disk.calls.len() == self.calls.len(), 2, "a call has records, and no state")?;
        let agrees = |call: &lockgate_core::Call| {
            self.calls[call.id.as_str()].state == call.state.to_string()
        };
        ensure(disk.calls().all(agrees), 2, "a call's state is not that of its records")
    }

    fn check_conversation(&self) -> Result<(), Breach> {
        let runs = self.live_runs.iter().filter(|((_, name), _)| name == "job");
        let burdens: HashSet<_> = runs.map(|(_, run)| self.burden(*run)).collect();
        ensure(burdens.len() <= 1, 8, "a credential has shed its conversation's labels or stop")
    }

    /// Whether a run is labelled, and whether it is stopped.
    fn burden(&self, run: i64) -> (bool, bool) {
        (self.tainted.contains(&run), self.stops.contains(&format!("run:{run}")))
    }

    fn read(&mut self, entry: &Entry, command: &Pending, quorum: usize) -> Result<(), Breach> {
        let record = &entry.record;
        self.seen.insert(record.event.to_string());
        let run = record.principal.clone().zip(record.run.clone());
        let target = || record.detail["target"].as_str().unwrap().to_owned();
        match record.event {
            Event::StopSet => {
                if record.detail.contains_key("from_run") {
                    self.seen.insert("stop inherited".into());
                    self.live_runs.entry(run.unwrap()).or_insert(self.next_run);
                }
                self.stops.insert(target());
            }
            Event::StopLifted => _ = self.stops.remove(&target()),
            Event::GrantRevoked => {
                _ = self.grants.0.remove(&record.detail["grants"][0].as_u64().unwrap())
            }
            Event::VoteWithdrawn => {
                let call = self.calls.get_mut(record.call.as_deref().unwrap()).unwrap();
                call.voters.retain(|voter| *voter != record.detail["voter"]);
                let actor = record.actor.as_deref().unwrap();
                if actor != "key:admin" {
                    let is_own = person(actor) == person(record.detail["voter"].as_str().unwrap());
                    ensure(is_own, 10, "somebody has taken back another's vote")?;
                    ensure(call.started.is_none(), 10, "a vote was taken back too late")?;
                    self.grants.take_back(record);
                    self.seen.insert("taken back".into());
                }
            }
            Event::RunLabelled => {
                self.tainted.insert(*self.live_runs.entry(run.unwrap()).or_insert(self.next_run));
            }
            Event::RunEnded => {
                self.next_run = self.log_size + 1;
                let ended = self.live_runs.remove(&run.unwrap());
                let is_stopped =
                    ended.is_some_and(|run| self.stops.contains(&format!("run:{run}")));
                ensure(record.actor.is_some() || !is_stopped, 8, "waiting has lifted a stop")?;
                self.grants.0.retain(|_, grant| grant.run != ended);
            }
            _ => return self.read_of_call(entry, command, quorum),
        }
        Ok(())
    }

    fn read_of_call(
        &mut self,
        entry: &Entry,
        command: &Pending,
        quorum: usize,
    ) -> Result<(), Breach> {
        let record = &entry.record;
        let id = record.call.clone().unwrap();
        let brought = entry.sealed.iter().find(|it| it.name == "arguments").map(|it| it.digest);
        if let (Pending::Arrive(_, request), Some(digest)) = (command, brought) {
            let key = (request.agent.to_owned(), request.run.to_owned());
            let run = *self.live_runs.entry(key).or_insert(self.next_run);
            self.calls.insert(id.clone(), CallStory::new(request.clone(), run, digest));
        }
        if record.event == Event::CallStarted {
            self.check_start(&id, record, command, quorum)?;
        }
        let call = self.calls.get_mut(&id).unwrap();
        let digest = brought.or(record.arguments).unwrap_or(call.digest);
        match (&record.event, command) {
            (Event::CallEdited, Pending::Vote(_, Some(edited))) => {
                call.request.arguments.clone_from(edited);
                call.digest = digest;
                call.versions.push(edited.clone());
                call.voters.clear();
                call.is_escalated &= self.escalates;
            }
            (Event::CallVoted, Pending::Vote(ballot, edited)) => {
                let saw = ballot.version.map(|seen| seen + u64::from(edited.is_some()));
                let latest = call.versions.len() as u64;
                ensure(saw == Some(latest), 3, "a vote counts for arguments it did not see")?;
                ensure(call.state == "held", 10, "a vote was cast on a call that does not wait")?;
                let voter = record.actor.as_deref();
                ensure(voter != Some("key:dev"), 10, "somebody has approved their own call")?;
                // An editor's vote counts for nothing if the edit has ended the escalation.
                let is_asked =
                    voter != Some("key:boss") || call.is_escalated || record.rules.is_empty();
                ensure(is_asked, 10, "a vote was counted before its escalation")?;
                call.voters.extend(record.actor.clone());
            }
            (Event::CallReminded | Event::CallEscalated, _) => {
                call.remind(record, self.escalates)?
            }
            (Event::GrantGiven, Pending::Vote(ballot, _)) => {
                let Verdict::Approve { grant: Some(last), .. } = &ballot.verdict else {
                    return ensure(false, 10, "a grant was given unasked");
                };
                let id = self.log_size.cast_unsigned();
                self.grants.give(
                    id,
                    record,
                    (&call.request, call.run),
                    call.voters.clone(),
                    last,
                )?;
            }
            (Event::CallApproved, Pending::Release(_)) => {
                let grant = self.grants.relied_on(record, (&call.request, call.run))?;
                ensure(grant.is_some(), 10, "a call was released without a grant")?;
                ensure(call.versions.len() == 1, 10, "a grant has released edited arguments")?;
                self.seen.insert("released".into());
                call.advance(record)?;
            }
            (Event::CallHandedOver, _) => call.check_hand_over(record)?,
            (Event::CallSettled | Event::TaskCreated, _) => {}
            (Event::CallReported, Pending::Report(_, reporter)) => {
                ensure(*reporter == call.request.agent, 7, "a stranger has reported on a call")?;
                ensure(call.was_delegated, 4, "a call that was left to nobody has a report")?;
                if record.outcome == Some(Outcome::Completed) {
                    ensure(*reporter == "key:ci", 10, "a success was believed from anybody")?;
                    self.seen.insert("completed by a report".into());
                }
                if record.outcome.is_some() {
                    call.advance(record)?;
                }
            }
            _ => {
                call.is_escalated &= self.escalates || !is_held_anew(record);
                self.seen.extend(call.advance(record)?);
            }
        }
        call.is_unsent |= record.detail.contains_key("sent");
        ensure(digest == call.digest, 3, "a record names other arguments")
    }

    fn check_start(
        &mut self,
        id: &str,
        record: &Record,
        command: &Pending,
        quorum: usize,
    ) -> Result<(), Breach> {
        let call = &self.calls[id];
        let Request { agent, tool, arguments, .. } = &call.request;
        ensure(
            matches!(command, Pending::Arrive(..) | Pending::Claim(_)),
            5,
            "it started for nobody",
        )?;
        ensure(!self.is_stopped(call), 8, "a call started under a stop")?;
        ensure(!self.revoked.contains(*agent), 10, "a call of a revoked key started")?;
        let earlier =
            || self.calls.values().filter(|it| it.request.tool == *tool && it.started.is_some());
        match *tool {
            "count" => ensure(arguments == r#"{"n":1}"#, 6, "a condition that failed has allowed"),
            "mail" => ensure(!self.tainted.contains(&call.run), 9, "it was decided on old labels"),
            "deploy" => {
                ensure(earlier().all(|it| it.run != call.run), 9, "it was decided on old history")
            }
            "spend" => {
                let spent = earlier().filter(|it| it.request.agent == *agent).count();
                ensure(spent < 2, 9, "a budget was overdrawn")
            }
            "charge" => {
                let mut equal =
                    earlier().filter(|it| it.run == call.run && it.request.arguments == *arguments);
                let binds = |it: &CallStory| !it.is_unsent && it.started > Some(record.time - HOUR);
                ensure(!equal.any(binds), 4, "a call ran twice under `once`")
            }
            "Bash" => {
                self.seen.insert("left to a prompt".into());
                let is_asked = matches!(command, Pending::Arrive(arrive, _) if arrive.can_prompt);
                let is_said = record.detail.contains_key("left_to_prompt");
                ensure(is_asked && is_said, 10, "a call started, and nobody was to be asked")
            }
            "fetch" => {
                self.tainted.insert(call.run);
                Ok(())
            }
            _ => {
                let mut givers = Vec::new();
                if let Some(grant) = self.grants.relied_on(record, (&call.request, call.run))? {
                    self.seen.extend(grant.spend()?.map(Into::into));
                    givers.clone_from(&grant.givers);
                }
                let is_granted = self.persons(&givers) >= quorum;
                let is_approved = call.state == "approved" && self.persons(&call.voters) >= quorum;
                let is_late = call.state == "approved" && record.time >= call.held + HOUR * 2;
                self.seen.insert(
                    if is_approved { "started by votes" } else { "started by a grant" }.into(),
                );
                if is_approved && call.voters.iter().any(|voter| voter == "key:boss") {
                    self.seen.insert("started after an escalation".into());
                }
                ensure(!is_late, 10, "an approval was spent after it had expired")?;
                ensure(is_granted || is_approved, 10, "a call started without its quorum")
            }
        }
    }

    fn check_joining(&mut self, request: &Request, id: &str, now: Timestamp) -> Result<(), Breach> {
        self.seen.insert("joined".into());
        let call = &self.calls[id];
        ensure(call.request.agent == request.agent, 7, "a repeat joined another principal's call")?;
        ensure(call.request.tool == request.tool, 3, "a repeat joined another tool's call")?;
        let is_abandoned = call.ended <= now - HOUR * 24;
        ensure(request.key.is_some() || !is_abandoned, 4, "a call stays open for ever")?;
        if let Some(key) = request.key.filter(|_| self.bound_call(request, now).is_none()) {
            self.keys.insert((request.agent, key), (id.to_owned(), now + HOUR * 24));
        }
        Ok(())
    }

    /// A new call has been made.
    fn check_key(&mut self, request: &Request, id: &str, now: Timestamp) -> Result<(), Breach> {
        let Some(key) = request.key.filter(|_| self.calls[id].state != "denied") else {
            return Ok(());
        };
        ensure(self.bound_call(request, now).is_none(), 4, "one key has bought two calls")?;
        self.keys.insert((request.agent, key), (id.to_owned(), now + HOUR * 24));
        Ok(())
    }

    fn bound_call(&self, request: &Request, now: Timestamp) -> Option<&CallStory> {
        let (call, until) = self.keys.get(&(request.agent, request.key?))?;
        Some(&self.calls[call]).filter(|call| now < *until && !call.is_unsent)
    }

    fn is_stopped(&self, call: &CallStory) -> bool {
        let principal = format!("principal:{}", call.request.agent);
        let server = if call.request.tool == "Bash" { "server:builtin" } else { "server:s" };
        let targets = ["all", server, &principal, &format!("run:{}", call.run)];
        targets.iter().any(|target| self.stops.contains(*target))
    }

    /// How many people whose keys are in force are among `actors`.
    fn persons(&self, actors: &[String]) -> usize {
        let in_force = actors.iter().filter(|actor| !self.revoked.contains(*actor));
        let in_force = in_force.filter(|actor| self.escalates || *actor != "key:boss");
        in_force.map(|actor| person(actor)).collect::<HashSet<_>>().len()
    }
}

/// A call that somebody has put back keeps its terms and its time.
fn is_held_anew(record: &Record) -> bool {
    record.event == Event::CallHeld && record.actor.is_none()
}

fn person(principal: &str) -> &str {
    principal.trim_end_matches("-laptop")
}

impl CallStory {
    fn new(request: Request, run: i64, digest: Digest) -> Self {
        Self {
            versions: vec![request.arguments.clone()],
            request,
            run,
            state: "received".into(),
            digest,
            voters: Vec::new(),
            held: Timestamp::MIN,
            reminded: Timestamp::MIN,
            is_escalated: false,
            started: None,
            ended: Timestamp::MAX,
            is_unsent: false,
            was_sent: false,
            was_delegated: false,
        }
    }

    /// It is reminded, or escalated.
    fn remind(&mut self, record: &Record, escalates: bool) -> Result<(), Breach> {
        let waits = self.state == "held" && record.time < self.held + HOUR * 2;
        ensure(waits, 10, "people were told of a call that does not wait for them")?;
        let last = std::mem::replace(&mut self.reminded, record.time).max(self.held);
        if record.event == Event::CallReminded {
            return ensure(record.time >= last + HOUR * 2 / 3, 2, "a reminder came twice");
        }
        ensure(escalates, 10, "a call was escalated on terms that are gone")?;
        ensure(record.time >= self.held + HOUR / 2, 10, "a call was escalated early")?;
        ensure(!std::mem::replace(&mut self.is_escalated, true), 2, "a call was escalated twice")
    }

    fn check_hand_over(&self, record: &Record) -> Result<(), Breach> {
        let (from, to) = (record.actor.as_deref().unwrap(), record.detail["to"].as_str().unwrap());
        let may_decide = |it| it != "key:dev" && (it != "key:boss" || self.is_escalated);
        ensure(self.state == "held", 10, "a call that does not wait was handed over")?;
        ensure(may_decide(from) && may_decide(to), 10, "a call was handed outside its rule")?;
        ensure(person(from) != person(to), 10, "somebody has handed a call to themselves")
    }

    /// Returns what is worth noting of the step.
    fn advance(&mut self, record: &Record) -> Result<Option<String>, Breach> {
        let event = record.event.as_str().trim_start_matches("call.");
        let next = record.outcome.as_ref().map_or(event, |outcome| outcome.as_str());
        let is_a_step = match &*self.state {
            "received" => ["denied", "held", "started"].contains(&next),
            "held" if next == "started" => record.is_no_longer_asked(),
            "held" => ["approved", "rejected", "expired", "withdrawn", "denied"].contains(&next),
            "approved" => ["started", "expired", "withdrawn", "denied", "held"].contains(&next),
            "started" => record.outcome.is_some(),
            "delegated" => event == "reported" && ["completed", "failed"].contains(&next),
            "rejected" => return ensure(false, 10, "a rejection was not final").map(|()| None),
            _ => false,
        };
        ensure(is_a_step, 4, "a call took a step that it does not have")?;
        let noted = if self.state == "approved" && next == "held" { "held again" } else { next };
        match next {
            "held" if is_held_anew(record) => self.held = record.time,
            "started" => self.started = Some(record.time),
            "held" | "approved" => {}
            _ => self.ended = record.time,
        }
        self.was_delegated |= next == "delegated";
        self.state = next.to_owned();
        Ok(Some(noted.to_owned()))
    }
}
