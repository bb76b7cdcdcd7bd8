//! Which calls a step decides though their run has changed, and which it sends back.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use lockgate_config::{Config, Source};
use lockgate_core::command::Arrive;
use lockgate_core::{Case, Evaluated, Halt, Rules, Stale, Vault};
use lockgate_policy::{Kind, Policy, Subject, Target};
use lockgate_wire::toward_server::gateway_client;
use lockgate_wire::{Json, Object};
use serde_json::{Value, json};

use crate::disk::Disk;
use crate::replica::{Output, Pending, Replica, Request};

const POLICY: &str = r#"
default = "allow"
[[rule]]
name = "reads"
tools = ["s/read"]
label = ["read"]
[[rule]]
name = "two at most"
tools = ["s/send"]
when = "run.started('s/send') >= 2"
effect = "deny"
[[rule]]
name = "costly"
tools = ["s/sort"]
when = "'read' in run.labels && args.all.exists(a, args.all.exists(b, a > b))"
effect = "deny"
"#;

/// Whether each call is started at its first try. All are evaluated before any is decided.
fn start_at_once(calls: &[(&'static str, Value)]) -> Vec<bool> {
    let source = Source::new("lockgate.toml", "");
    let rules = Arc::new(Rules {
        config: Config::parse(&source, Path::new("/none/lockgate.toml"), &|_| None).unwrap().into(),
        policy: Policy::compile(&Source::new("policy.toml", POLICY)).unwrap().into(),
        vault: Vault::new(b"key").into(),
        generation: 0,
    });
    let now = Timestamp::UNIX_EPOCH;
    let arrive = |&(tool, ref arguments): &(&'static str, Value)| {
        let subject = Subject { id: "ci".into(), key: None, user: None, roles: Vec::new() }.into();
        let target = Target { kind: Kind::Tool, server: "s", name: tool };
        let json = Json::of(arguments);
        let case = Case::new(rules.clone(), subject, "job".into(), target, None, json, now);
        let evaluated = Evaluated::new(case.unwrap().into());
        let arrive = Arrive::new(evaluated, gateway_client([]).into(), &Object::new(), None);
        let arguments = arguments.to_string();
        let request = Request { agent: "ci", run: "job", tool, arguments, key: None };
        Pending::Arrive(arrive.into(), request)
    };
    let commands = calls.iter().map(arrive).collect();
    let (_, taken) =
        Replica::new("a".into(), rules.clone()).write(&Disk::default(), commands, now, None);
    let outcomes = taken.into_iter().map(|taken| match taken.outcome {
        Ok((Output::Permit(_), _)) => true,
        Err(Halt::Stale(Stale::Memory(_))) => false,
        _ => panic!("the call was neither started nor sent back"),
    });
    outcomes.collect()
}

#[test]
fn a_call_that_is_still_allowed_does_not_go_back() {
    let send = ("send", json!({}));
    assert_eq!(start_at_once(&[send.clone(), send.clone(), send]), [true, true, false]);
}

#[test]
fn a_costly_condition_is_not_tried_in_a_step() {
    let sort = |length| ("sort", json!({ "all": vec![0; length] }));
    assert_eq!(start_at_once(&[("read", json!({})), sort(3), sort(100)]), [true, true, false]);
}

#[test]
fn large_arguments_are_not_read_in_a_step() {
    let large = json!({ "text": "a".repeat(5000) });
    assert_eq!(start_at_once(&[("send", json!({})), ("send", large)]), [true, false]);
}
