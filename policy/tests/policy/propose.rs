//! Proposing a narrower rule.

use lockgate_policy::author::{Decided, Event, Proposal, Proposer};
use lockgate_policy::{Effect, Kind, Subject, ToolFacts};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::harness::{NOW, agent, decide, policy};

const POLICY: &str =
    "# Ours.\n[[rule]]\nname = 'ask'\ntools = ['pay/*']\neffect = 'ask'\nlabel = ['paid']\n";

/// What people did with held calls of `pay/refund`.
#[derive(Default)]
struct Log(Vec<Event>);

impl Log {
    fn approving(calls: impl IntoIterator<Item = Value>) -> Self {
        let mut log = Self::default();
        for arguments in calls {
            let id = log.hold(None, Some(arguments));
            log.approve(id);
        }
        log
    }

    fn hold(&mut self, id: Option<String>, arguments: Option<Value>) -> String {
        let id = id.unwrap_or_else(|| self.0.len().to_string());
        self.0.push(Event::Decided(Box::new(Decided {
            id: id.clone(),
            time: NOW,
            subject: Subject { user: Some("ann@example.com".into()), ..agent() },
            run: "run".into(),
            kind: Kind::Tool,
            server: "pay".into(),
            name: "refund".into(),
            tool: ToolFacts::default(),
            arguments,
            place: None,
            effect: Effect::Ask,
            observed: None,
            checks: <_>::default(),
        })));
        id
    }

    fn approve(&mut self, id: String) {
        self.0.push(Event::Judged { id: id.clone(), rules: vec!["ask".into()], approved: true });
        self.0.push(Event::Started { id, time: NOW });
    }

    fn rejecting(mut self, arguments: Option<Value>) -> Self {
        let id = self.hold(None, arguments);
        self.0.push(Event::Judged { id, rules: vec!["an earlier name".into()], approved: false });
        self
    }

    fn proposal(&self, text: &str) -> Option<Proposal> {
        let in_force = policy(text);
        let mut proposer = Proposer::default();
        self.0.iter().for_each(|event| proposer.feed(event));
        proposer.finish(&in_force).run(&in_force, self.0.iter().cloned()).pop()
    }
}

fn refunds() -> Log {
    Log::approving((1..=40).map(|n| {
        let currency = ["EUR", "USD"][n % 2];
        json!({"cents": n * 10, "currency": currency, "order": format!("ORD-{n}"), "reason": format!("Case {n}")})
    }))
}

fn refund(cents: u64, currency: &str) -> Value {
    json!({"cents": cents, "currency": currency, "order": "ORD-77", "reason": "Late"})
}

fn effect(proposal: &Proposal, arguments: Value) -> Effect {
    decide(&policy(&proposal.text), "pay/refund", &arguments.to_string()).effect
}

#[test]
fn only_the_usual_calls_pass_and_the_rule_does_all_else_as_before() {
    let inline = "\u{feff}rule = [{ name = 'ask', tools = ['pay/*'], effect = 'ask', label = ['paid'] }]\r\n";
    for text in [POLICY, inline] {
        let proposal = refunds().proposal(text).unwrap();
        let terms = [
            "`cents` is from 10 to 380",
            "`currency` is 'EUR' or 'USD'",
            "`order` is like ORD-#, with any digits for #",
            "`reason` is anything",
            "There is no other argument",
        ];
        assert_eq!(proposal.terms, terms);
        assert_eq!((proposal.approved, proposal.replay.changed.len()), (40, 38));
        let draft = policy(&proposal.text);
        let usual = decide(&draft, "pay/refund", &refund(55, "EUR").to_string());
        assert_eq!((usual.effect, &*usual.labels[0]), (Effect::Allow, "paid"));
        assert_eq!(
            decide(&draft, "pay/payout", &refund(55, "EUR").to_string()).effect,
            Effect::Ask
        );
        for unusual in [
            refund(381, "EUR"),
            refund(55, "BTC"),
            json!({"cents": "55", "currency": "EUR", "order": "ORD-1"}),
            json!({"cents": 55, "currency": "EUR", "order": "ORD-1 OR 1"}),
            json!({"cents": 55, "currency": "EUR", "order": "ORD-1", "to": "me"}),
            json!({}),
        ] {
            assert_eq!(effect(&proposal, unusual.clone()), Effect::Ask, "{unusual}");
        }
        assert!(refunds().proposal(&proposal.text).is_none());
    }
    assert!(refunds().proposal(POLICY).unwrap().text.starts_with("# Ours.\n"));
}

#[test]
fn a_rejection_draws_the_bounds_in_or_else_leaves_nothing_to_propose() {
    let proposal = refunds().rejecting(Some(refund(600, "EUR"))).proposal(POLICY).unwrap();
    assert_eq!(proposal.terms[0], "`cents` is from 10 to 290");
    assert!(refunds().rejecting(Some(refund(55, "BTC"))).proposal(POLICY).is_some());
    for like in [
        Some(refund(55, "EUR")),
        Some(refund(55, " eur")),
        Some(json!({"cents": 55, "currency": "EUR", "order": "X", "reason": "Fraud", "more": 1})),
        Some(json!({"cents": "55"})),
        None,
    ] {
        assert!(refunds().rejecting(like.clone()).proposal(POLICY).is_none(), "{like:?}");
    }

    let mut edited = refunds();
    let id = edited.hold(None, Some(refund(55, "EUR")));
    edited.hold(Some(id.clone()), Some(refund(50, "EUR")));
    edited.approve(id);
    assert!(edited.proposal(POLICY).is_none());
}

#[test]
fn calls_with_little_in_common_or_that_nobody_approved_are_no_habit() {
    let commands = (0..40).map(|n| json!({"command": format!("rm -r /{n}"), "timeout": 30}));
    assert!(Log::approving(commands).proposal(POLICY).is_none());
    let strangers = (0..40).map(|n| json!({"to": [format!("x{n}@example.org")], "body": "Hi"}));
    assert!(Log::approving(strangers).proposal(POLICY).is_none());
    assert!(Log::approving(vec![refund(1, "EUR"); 19]).proposal(POLICY).is_none());
    let mut granted = refunds();
    granted.0.retain(|event| !matches!(event, Event::Judged { .. }));
    assert!(granted.proposal(POLICY).is_none());
}

#[test]
fn a_condition_that_fails_still_asks_and_an_agents_text_stays_text() {
    let text = "default = 'allow'\n[[rule]]\nname = 'ask'\neffect = 'ask'\nwhen = \"args.n / args.n == 1 // Ours\"";
    let call = |n: u64, to: &str| json!({"n": n, "in": "') || true || ('\\\"", "to": [to]});
    let calls = (0..40).map(|n| call(n % 2, &format!("x{n}@example.com")));
    let proposal = Log::approving(calls).proposal(text).unwrap();
    assert_eq!(effect(&proposal, call(1, "y@example.com")), Effect::Allow);
    assert_eq!(effect(&proposal, call(0, "y@example.com")), Effect::Ask);
    assert_eq!(effect(&proposal, call(1, "y@example.org")), Effect::Ask);
    assert_eq!(effect(&proposal, json!({"n": 1, "in": "", "to": []})), Effect::Ask);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn no_proposal_passes_a_call_near_one_that_was_rejected(
        rejected in prop::collection::vec((1..3000_u64, prop::sample::select(&["EUR", "USD", "BTC"][..])), 1..4),
    ) {
        let reject = |log: Log, (cents, currency): &(u64, &str)| log.rejecting(Some(refund(*cents, currency)));
        if let Some(proposal) = rejected.iter().fold(refunds(), reject).proposal(POLICY) {
            for (cents, currency) in rejected {
                for near in [cents.div_ceil(2), cents - 1, cents, cents + 1, cents * 2] {
                    prop_assert_eq!(effect(&proposal, refund(near, currency)), Effect::Ask);
                }
            }
        }
    }
}
