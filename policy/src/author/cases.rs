//! Files of test cases for a policy.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use lockgate_source::{At, Diagnostics, HumanDuration, Source, did_you_mean};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::event::Outcome;
use super::report::{CaseReport, TestReport};
use super::simulator::{DEFAULT_RUN, Simulator};
use crate::check::{Stated, Verdicts};
use crate::decision::{Decision, Effect};
use crate::facts::{Facts, Kind, Target, ToolFacts};
use crate::file::Side;
use crate::place::Place;
use crate::policy::Policy;
use crate::scope::Scope;
use crate::screen::Inspection;
use crate::state::State;
use crate::subject::Subject;

/// Monday, 5 January 2026, at noon in UTC: when a case starts unless it says otherwise.
const START: Timestamp = Timestamp::constant(1_767_614_400, 0);
const DEFAULT_CALLER: &str = "agent";

/// A file of cases: calls, and what a policy should make of them.
#[derive(Debug)]
pub struct Cases {
    source: Source,
    file: CasesFile,
}

impl Cases {
    /// Reads a file of cases, or reports all that is wrong with it.
    pub fn parse(source: &Source) -> Result<Self, Diagnostics> {
        let mut file: CasesFile = source.parse_toml()?;
        let agent = Caller { user: None, roles: vec![DEFAULT_CALLER.to_owned()] };
        file.callers.entry(DEFAULT_CALLER.to_owned()).or_insert(agent);

        let mut faults = Diagnostics::default();
        if file.case.is_empty() {
            faults.push(source.diagnostic(0..0, "there are no cases").help("add a [[case]]"));
        }
        for case in file.case.iter().filter(|case| case.calls.is_empty()) {
            faults.push(source.diagnostic(case.name.span(), "the case has no calls"));
        }
        for call in file.case.iter().flat_map(|case| &case.calls) {
            if call.target().is_none() {
                let cause = "a call needs one of `tool`, `resource` and `prompt`";
                faults.push(source.diagnostic(call.span(), cause).help("write it as SERVER/NAME"));
            }
            if let Some(name) = call.caller.as_ref().filter(|n| !file.callers.contains_key(&***n)) {
                let fault = source
                    .diagnostic(name.span(), format!("unknown caller {:?}", **name))
                    .help("describe it under [callers.NAME]")
                    .suggest(did_you_mean(name, file.callers.keys().map(String::as_str)));
                faults.push(fault);
            }
        }
        if faults.is_empty() { Ok(Self { source: source.clone(), file }) } else { Err(faults) }
    }

    /// Runs every case, each from an empty state and up to its first failure.
    pub fn run(&self, policy: &Policy) -> TestReport {
        let cases = self.file.case.iter().map(|case| {
            let (mut simulator, mut now) = (Simulator::default(), case.at.unwrap_or(START));
            let failure = case.calls.iter().zip(1..).find_map(|(call, number)| {
                let pause = call.after.map(|after| after.0).unwrap_or_default();
                now = now.checked_add(pause).unwrap_or(Timestamp::MAX);
                let cause = self.attempt(policy, &mut simulator, call, now).err()?;
                let cause = format!("call {number}, to {}: {cause}", call.target()?);
                Some(self.source.diagnostic(call.span(), cause).to_string())
            });
            CaseReport { name: case.name.to_string(), failure }
        });
        TestReport::of(cases.collect())
    }

    fn attempt(
        &self,
        policy: &Policy,
        simulator: &mut Simulator,
        call: &Call,
        now: Timestamp,
    ) -> Result<(), String> {
        let target = call.target().ok_or("it names nothing")?;
        let subject = self.subject(call.caller.as_deref().map_or(DEFAULT_CALLER, String::as_str));
        let tool = self.file.tools.get(&target.to_string()).copied().unwrap_or_default();
        let (args, run) =
            (Value::Object(call.args.clone()), call.run.as_deref().unwrap_or(DEFAULT_RUN));
        let place = call.cwd.as_ref().map(Place::at);
        let place = place.as_ref();
        let facts = Facts { subject: &subject, target, tool: &tool, args: &args, place, run, now };

        if let Some(request) = &call.request {
            simulator.request(&subject, run, request);
        }
        let scope = policy.scope(&subject, &target);
        let args = scope.screened(&facts);
        let facts = Facts { args: &args, ..facts };
        let verdicts = Verdicts::stated(&call.checks, &args.to_string())?;
        let Ok((decision, masked)) =
            scope.decide_checked(&facts, &verdicts, &mut simulator.state(&facts));
        all_stated("checks", &decision.unchecked)?;
        let facts = Facts { args: masked.as_ref().unwrap_or(&args), ..facts };
        call.check_decision(&decision)?;
        compare("the arguments", call.sent.as_ref(), facts.args)?;

        let mut delivery = Delivery::Nothing;
        if decision.effect == Effect::Allow || (decision.effect == Effect::Ask && call.approved) {
            simulator.note_arguments(&scope, &facts);
            simulator.start(&facts, &decision);
            let inspection = call.inspect(&scope, &facts)?;
            simulator.end(&facts, call.outcome(), &inspection);
            delivery = Delivery::of(&inspection);
        }
        compare("the result to be", call.delivered.as_ref(), &delivery)?;
        let Ok(labels) = simulator.state(&facts).labels();
        compare("the labels", sorted(call.labels.as_ref()).as_ref(), &labels.run)
    }

    fn subject(&self, name: &str) -> Subject {
        let Caller { user, roles } = self.file.callers.get(name).cloned().unwrap_or_default();
        Subject { id: Subject::id_of_key(name).into(), key: Some(name.to_owned()), user, roles }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct CasesFile {
    #[serde(default)]
    callers: BTreeMap<String, Caller>,
    #[serde(default)]
    tools: BTreeMap<String, ToolFacts>,
    #[serde(default)]
    case: Vec<Case>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Caller {
    user: Option<String>,
    roles: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: At<String>,
    at: Option<Timestamp>,
    calls: Vec<Call>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    tool: Option<String>,
    resource: Option<String>,
    prompt: Option<String>,
    #[serde(default)]
    args: Map<String, Value>,
    cwd: Option<String>,
    request: Option<String>,
    caller: Option<At<String>>,
    run: Option<String>,
    after: Option<HumanDuration>,
    #[serde(default)]
    approved: bool,
    outcome: Option<Outcome>,
    result: Option<Value>,
    #[serde(default)]
    checks: Stated,
    #[serde(default)]
    result_checks: Stated,
    expect: At<Effect>,
    rules: Option<Vec<String>>,
    message: Option<String>,
    sent: Option<Value>,
    delivered: Option<Delivery>,
    labels: Option<Vec<String>>,
}

impl Call {
    fn span(&self) -> Range<usize> {
        self.expect.span()
    }

    fn target(&self) -> Option<Target<'_>> {
        let (kind, path) = match (&self.tool, &self.resource, &self.prompt) {
            (Some(path), None, None) => (Kind::Tool, path),
            (None, Some(path), None) => (Kind::Resource, path),
            (None, None, Some(path)) => (Kind::Prompt, path),
            _ => return None,
        };
        path.split_once('/').map(|(server, name)| Target { kind, server, name })
    }

    fn outcome(&self) -> Outcome {
        let is_error = self.result.as_ref().and_then(|result| result.get("isError")?.as_bool());
        self.outcome.unwrap_or(if is_error == Some(true) {
            Outcome::Failed
        } else {
            Outcome::Completed
        })
    }

    fn inspect(&self, scope: &Scope, facts: &Facts<'_>) -> Result<Inspection, String> {
        let Some(result) = self.result.as_ref().map(Value::to_string) else {
            return Ok(Inspection::default());
        };
        let mut inspection = scope.inspect(facts, &result);
        let result = inspection.masked.clone().unwrap_or(result);
        let verdicts = Verdicts::stated(&self.result_checks, &result)?;
        scope.inspect_checked(facts, Side::Results, &result, &verdicts, &mut inspection);
        all_stated("result_checks", &inspection.unchecked)?;
        Ok(inspection)
    }

    fn check_decision(&self, decision: &Decision) -> Result<(), String> {
        let rules: Vec<_> = decision.rules.iter().map(ToString::to_string).collect();
        let (expected, got, said) = (*self.expect, decision.verdict(), decision.messages.join(" "));
        if got != expected {
            let cause = format!("expected {expected}, got {got} from {rules:?}. {said}");
            return Err(cause.trim_end().to_owned());
        }
        if let Some(wanted) = self.message.as_ref().filter(|wanted| !said.contains(*wanted)) {
            return Err(format!("expected a message with {wanted:?}, got {said:?}"));
        }
        compare("the rules", sorted(self.rules.as_ref()).as_ref(), &rules)
    }
}

/// What reaches the model of a call's result.
#[derive(Debug, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Delivery {
    Unchanged,
    Masked,
    Blocked,
    Nothing,
}

impl Delivery {
    fn of(inspection: &Inspection) -> Self {
        match (&inspection.blocked, &inspection.masked) {
            (Some(_), _) => Self::Blocked,
            (None, Some(_)) => Self::Masked,
            (None, None) => Self::Unchanged,
        }
    }
}

fn all_stated(key: &str, unchecked: &BTreeSet<Arc<str>>) -> Result<(), String> {
    match unchecked.first() {
        Some(check) => {
            Err(format!("a check is due; give its verdict, as `{key}.{check} = \"pass\"`"))
        }
        None => Ok(()),
    }
}

fn compare<T>(what: &str, expected: Option<&T>, got: &T) -> Result<(), String>
where
    T: PartialEq + serde::Serialize,
{
    let show = |value| serde_json::to_string(value).unwrap_or_default();
    match expected.filter(|expected| *expected != got) {
        Some(expected) => Err(format!("expected {what} {}, got {}", show(expected), show(got))),
        None => Ok(()),
    }
}

fn sorted(list: Option<&Vec<String>>) -> Option<Vec<String>> {
    let mut list = list?.clone();
    list.sort_unstable();
    Some(list)
}
