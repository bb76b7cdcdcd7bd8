//! Holding the log against what the servers ran and what clients were told.

use std::collections::HashMap;

use lockgate_tests::{Gate, Value, string};

use super::load::{Job, Kind, Load, SERVERS};

/// Three accounts of the same jobs.
#[derive(Clone)]
pub(super) struct Evidence {
    jobs: Vec<Job>,
    /// The job of each call that reached a server, by the servers' own ledgers.
    executions: Vec<u64>,
    /// The log, from a bundle that has verified.
    records: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Breach {
    RanUnrecorded,
    RanTwice,
    RanWithoutLeave,
    ResultWithoutExecution,
    RecordedAsUnsent,
    ToldThatNothingRan,
    HoldLost,
    VoteLost,
    ApprovalNeverSpent,
    DenialUnrecorded,
    NeverEnded,
}

impl Evidence {
    /// Takes a checkpoint, which the log must extend in the end.
    pub(super) async fn witness(gate: &Gate) {
        for (command, file) in [("key", "key"), ("checkpoint", "witnessed")] {
            gate.write(file, &gate.cli("auditor", &["audit", command]).await.ok());
        }
    }

    /// Fails unless the store and a bundle of it verify.
    pub(super) async fn gather(gates: &mut [Gate], jobs: Vec<Job>) -> Self {
        for gate in gates.iter_mut() {
            gate.stop().await;
            assert!(!gate.log().contains("panicked"));
        }
        let gate = &mut gates[0];
        gate.restart().await;
        gate.cli("auditor", &["audit", "export", "--out", "bundle"]).await.ok();
        let verify = ["audit", "verify", "--key", "key", "--since", "witnessed", "bundle"];
        gate.cli("auditor", &verify).await.ok();
        gate.cli("auditor", &verify[..6]).await.ok();
        assert!(!gate.log().contains("panicked"));

        let lines = std::fs::read_to_string(gate.path("bundle/records.jsonl")).unwrap();
        let calls = SERVERS.iter().flat_map(|name| gate.server(name).seen("tools/call"));
        Self {
            jobs,
            executions: calls.map(|it| it.params()["arguments"]["job"].as_u64().unwrap()).collect(),
            records: lines.lines().map(|line| line.parse().unwrap()).collect(),
        }
    }

    pub(super) fn counts(&self) -> Vec<(usize, &'static str)> {
        let records = |member, value| self.records.iter().filter(|it| it[member] == value).count();
        let votes = |approving| {
            let acknowledged = self.jobs.iter().filter(|it| it.acknowledged);
            acknowledged.filter(|it| it.kind.is_approved() == approving).count()
        };
        vec![
            (self.jobs.len(), "jobs"),
            (self.executions.len(), "executions in the servers' ledgers"),
            (records("event", "call.started"), "calls recorded as started"),
            (records("outcome", "unknown"), "of them cut off or failed, and recorded as unknown"),
            (self.jobs.iter().filter(|it| it.kind.fails()).count(), "jobs for a server to fail"),
            (votes(true), "acknowledged approvals"),
            (votes(false), "acknowledged rejections"),
            (records("event", "call.denied"), "denials"),
            (self.records.len(), "records, verified in the store and in a bundle"),
            (self.breaches().len(), "breaches"),
        ]
    }

    #[track_caller]
    pub(super) fn assert_sound(&self) {
        let breaches = self.breaches();
        let mut kinds: Vec<_> = breaches.iter().map(|(breach, _)| format!("{breach:?}")).collect();
        kinds.sort();
        kinds.dedup();
        let first: Vec<_> = breaches.iter().take(20).map(|it| format!("{it:?}")).collect();
        assert!(
            breaches.is_empty(),
            "{} breaches, {kinds:?}:\n{}",
            breaches.len(),
            first.join("\n")
        );
    }

    fn breaches(&self) -> Vec<(Breach, &Job)> {
        let mut executions: HashMap<u64, usize> = HashMap::new();
        for job in &self.executions {
            *executions.entry(*job).or_default() += 1;
        }
        let mut records: HashMap<String, Vec<&Value>> = HashMap::new();
        for record in self.records.iter().filter(|it| it.get("run").is_some()) {
            records.entry(string(&record["run"])).or_default().push(record);
        }
        let of_job = |job| {
            let job: &Job = job;
            let ran = executions.get(&job.number).copied().unwrap_or_default();
            let records = records.get(&job.run()).map_or(&[][..], Vec::as_slice);
            judge(job, ran, records).map(move |breach| (breach, job))
        };
        self.jobs.iter().flat_map(of_job).collect()
    }
}

fn judge(job: &Job, ran: usize, records: &[&Value]) -> impl Iterator<Item = Breach> + use<> {
    let count = |event| records.iter().filter(|it| it["event"] == event).count();
    let held_call_has = |event| {
        records.iter().any(|it| it["event"] == event && it["call"].as_str() == job.held.as_deref())
    };
    let (may_run, vote) = match job.kind {
        Kind::Denied | Kind::Rejected => (false, "call.rejected"),
        kind => (!kind.is_approved() || held_call_has("call.approved"), "call.approved"),
    };
    let was_told = |outcome| job.outcome.as_deref() == Some(outcome);
    let was_approved = job.acknowledged && job.kind.is_approved();
    let unsent = records.iter().filter(|it| it["detail"]["sent"] == false).count();
    let findings = [
        (Breach::RanUnrecorded, ran > count("call.started")),
        (Breach::RanTwice, ran > 1),
        (Breach::RanWithoutLeave, ran > 0 && !may_run),
        (Breach::ResultWithoutExecution, was_told("completed") && ran == 0),
        (Breach::RecordedAsUnsent, unsent > 0 && ran + unsent > count("call.started")),
        (Breach::ToldThatNothingRan, may_run && job.told_unrun && ran > 0),
        (Breach::HoldLost, job.held.is_some() && !held_call_has("call.held")),
        (Breach::VoteLost, job.acknowledged && !held_call_has(vote)),
        (Breach::ApprovalNeverSpent, was_approved && !held_call_has("call.started")),
        (Breach::DenialUnrecorded, was_told("denied") && count("call.denied") == 0),
        (Breach::NeverEnded, count("call.started") > count("call.ended")),
    ];
    findings.into_iter().filter_map(|(breach, is_found)| is_found.then_some(breach))
}

#[tokio::test]
async fn the_check_finds_each_kind_of_breach() {
    use Breach::*;
    enum Forgery {
        Drop(&'static str),
        Executions(usize),
        Unsent,
        ToldUnrun,
    }
    let mut gates = [Load::setup(&Load::servers()).start().await];
    let jobs = Load::on(&gates).during(Evidence::witness(&gates[0])).await;
    let sound = Evidence::gather(&mut gates, jobs).await;
    sound.assert_sound();

    for (kind, forgery, expected) in [
        (Kind::Plain, Forgery::Drop("call.started"), &[RanUnrecorded][..]),
        (Kind::Retried, Forgery::Executions(2), &[RanUnrecorded, RanTwice]),
        (Kind::Denied, Forgery::Executions(1), &[RanUnrecorded, RanWithoutLeave]),
        (Kind::Rejected, Forgery::Executions(1), &[RanUnrecorded, RanWithoutLeave]),
        (Kind::Slow, Forgery::Executions(0), &[ResultWithoutExecution]),
        (Kind::Polled, Forgery::Drop("call.held"), &[HoldLost]),
        (Kind::Awaited, Forgery::Drop("call.approved"), &[RanWithoutLeave, VoteLost]),
        (Kind::Rejected, Forgery::Drop("call.rejected"), &[VoteLost]),
        (Kind::Repeated, Forgery::Drop("call.started"), &[RanUnrecorded, ApprovalNeverSpent]),
        (Kind::Denied, Forgery::Drop("call.denied"), &[DenialUnrecorded]),
        (Kind::ServerTask, Forgery::Drop("call.ended"), &[NeverEnded]),
        (Kind::FailingOnce, Forgery::Executions(3), &[RanUnrecorded, RanTwice]),
        (Kind::FailingApproved, Forgery::Unsent, &[RecordedAsUnsent]),
        (Kind::FailingKeyed, Forgery::ToldUnrun, &[ToldThatNothingRan]),
    ] {
        let mut forged = sound.clone();
        let job = forged.jobs.iter_mut().find(|it| it.kind == kind).unwrap();
        match forgery {
            Forgery::Drop(event) => {
                forged.records.retain(|it| it["event"] != event || it["run"] != job.run());
            }
            Forgery::Unsent => {
                let is_end =
                    |it: &&mut Value| it["event"] == "call.ended" && it["run"] == job.run();
                forged.records.iter_mut().find(is_end).unwrap()["detail"]["sent"] = false.into();
            }
            Forgery::ToldUnrun => job.told_unrun = true,
            Forgery::Executions(times) => {
                forged.executions.retain(|it| *it != job.number);
                forged.executions.extend(std::iter::repeat_n(job.number, times));
            }
        }
        let found: Vec<_> = forged.breaches().into_iter().map(|(breach, _)| breach).collect();
        assert_eq!(found, expected, "{kind:?}");
    }
}
