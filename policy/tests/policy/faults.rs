//! What an author is told about a bad policy.

use lockgate_policy::{Effect, Policy};
use lockgate_source::Source;

use crate::harness::{decide, faults, policy};

fn rule_when(when: &str) -> String {
    format!("[[rule]]\nname = 'r'\neffect = 'deny'\nwhen = {when:?}")
}

#[test]
fn every_fault_is_reported_at_once_with_its_place_and_a_suggestion() {
    let text = r#"[[rule]]
name = "big refunds"
when = "1 < arg.cents && tool.readonly"
efect = "ask"
"#;
    assert_eq!(
        faults(text).lines().collect::<Vec<_>>(),
        [
            "policy.toml:3:13: rule \"big refunds\": unknown name `arg`; did you mean `args`?",
            "policy.toml:3:30: rule \"big refunds\": unknown field of `tool`: `readonly`; did you mean `read_only`?",
            "policy.toml:4:1: unknown key `efect`; did you mean `effect`?",
        ]
    );
}

#[test]
fn mistakes_in_conditions_are_found_at_load() {
    for (when, cause) in [
        ("args.n = 1", "not CEL"),
        ("", "not CEL"),
        ("args.s.startswith('a')", "did you mean `startsWith`"),
        ("pathUnder(args.p, '/a')", "did you mean `path_under`"),
        ("args.p.path_under('/a')", "write `path_under(x, ...)`"),
        ("url_host(args.a, args.b) == ''", "takes 1 argument"),
        ("'a' in run.label", "did you mean `labels`"),
        ("run.complete('a/b') > 0", "did you mean `completed`"),
        ("run.passed(args.tool)", "quoted pattern"),
        ("run.completed('a/b')", "not true or false"),
        ("tool.name > 1", "does not apply to string and int"),
        ("tool == 'a/b'", "needs a field"),
        ("result.ok", "unknown name `result`"),
        ("args.s.matches('(')", "regular expression is not valid"),
        ("args.l.all(tool, tool.read_only)", "hides another"),
        ("Thing{a: 1} == 1", "no message types"),
    ] {
        let said = faults(&rule_when(when));
        assert!(said.starts_with("policy.toml:4:") && said.contains(cause), "{when}: {said}");
    }
}

#[test]
fn keys_that_cannot_work_are_refused() {
    for (text, cause) in [
        ("rule = [{ name = 'r' }]", "does nothing"),
        ("rule = [{ name = 'default', effect = 'ask' }]", "name is taken"),
        (
            "rule = [{ name = 'r', effect = 'ask' }]\nbudget = [{ name = 'r', limit = 1 }]",
            "name is taken",
        ),
        ("rule = [{ name = 'r', effect = 'deny', tools = [] }]", "list is empty"),
        ("rule = [{ name = 'r', effect = 'deny', tools = ['pay__*'] }]", "names no server"),
        ("rule = [{ name = 'r', effect = 'deny', tools = ['a/[b'] }]", "not a pattern"),
        ("rule = [{ name = 'r', effect = 'deny', who = ['agent'] }]", "write role:NAME"),
        ("rule = [{ name = 'r', effect = 'deny', who = ['user:*@example.com'] }]", "no patterns"),
        ("rule = [{ name = 'r', effect = 'allow', quorum = 2 }]", "nobody is asked"),
        ("rule = [{ name = 'r', effect = 'ask', quorum = 0 }]", "1 or more"),
        (
            "rule = [{ name = 'r', effect = 'ask', approvers = ['caller'], quorum = 2 }]",
            "never be met",
        ),
        ("rule = [{ name = 'r', effect = 'ask', grants = ['always'] }]", "not a grant"),
        ("rule = [{ name = 'r', effect = 'ask', expires = '0s' }]", "zero"),
        ("rule = [{ name = 'r', mask = true }]", "something to look for"),
        ("rule = [{ name = 'r', mask = true, find = ['tokens'] }]", "did you mean `token`"),
        ("rule = [{ name = 'r', effect = 'ask', find = ['token'] }]", "cannot be held"),
        (
            "rule = [{ name = 'r', mask = true, find = ['token'], when = 'run.repeats > 0' }]",
            "cannot read",
        ),
        ("pattern = [{ name = 'p', regex = 'a*' }]", "matches empty text"),
        ("pattern = [{ name = 'p\"', regex = 'a' }]", "not plain"),
        ("budget = [{ name = 'b', limit = -1 }]", "negative"),
        ("budget = [{ name = 'b', limit = 1e30 }]", "too large"),
        ("budget = [{ name = 'b', limit = '1' }]", "expected a number, found a string"),
        ("budget = [{ name = 'b', limit = 1, amount = true }]", "expected a number"),
        (
            "handle = [{ name = 'h', from = 'a/b', value = 'result.id', argument = 'id', per = 'all' }]",
            "one owner",
        ),
        ("roles = { a = ['b'], b = ['a'] }", "inherits from itself"),
    ] {
        let said = faults(text);
        assert!(said.starts_with("policy.toml:") && said.contains(cause), "{text}: {said}");
    }
}

#[test]
fn deep_expressions_are_refused_or_work_but_never_overflow_the_stack() {
    let shapes = [
        ("(", ")"),
        ("[", "][0]"),
        ("!", ""),
        ("!(", ")"),
        ("dyn(", ")"),
        ("{1:", "}[1]"),
        ("", ".a"),
        ("", "[0]"),
        ("", " + 1"),
        ("", " == true"),
        ("", " || args.b"),
        ("args.b ? true : ", ""),
        ("[1].all(x, ", ")"),
        ("", ".trim()"),
        ("", ".join()"),
        ("", " % 2"),
        ("", "[?0]"),
        ("args[?", "]"),
        ("args.a == args[?", "]"),
        ("(", ""),
        ("-", ""),
    ];
    for (before, after) in shapes {
        for depth in [5, 10, 11, 15, 17, 22, 26, 29, 30, 100, 900, 7000, 100_000] {
            let text = rule_when(&format!("{}args.a{}", before.repeat(depth), after.repeat(depth)));
            match Policy::compile(&Source::new("p", text)) {
                Ok(policy) => assert_eq!(decide(&policy, "a/t", "{}").effect, Effect::Deny),
                Err(faults) => assert!(faults.to_string().starts_with("p:4:"), "{faults}"),
            }
        }
    }
}

#[test]
fn a_rule_that_can_never_match_draws_a_warning() {
    let policy = policy(
        r#"rule = [
          { name = "a", label = ["untrusted"] },
          { name = "b", when = "'untrustd' in run.labels", effect = "deny" },
          { name = "c", when = "args.n > 1 && false", effect = "deny" },
        ]"#,
    );
    let warnings: Vec<_> = policy.warnings().iter().map(ToString::to_string).collect();
    assert_eq!(
        warnings,
        [
            "policy.toml:3:32: rule \"b\": no rule puts \"untrustd\" in run.labels; did you mean `untrusted`?",
            "policy.toml:4:32: rule \"c\": the condition is never true",
        ]
    );
}

#[test]
fn a_stray_blank_in_a_pattern_is_not_silent() {
    let warnings = |pattern| {
        let rule = format!("rule = [{{ name = 'r', effect = 'deny', tools = ['{pattern}'] }}]");
        policy(&rule).warnings().len()
    };
    assert_eq!(
        ["a/b ", "a/{b, c}", "a/b, a/c", "a/b\u{200b}c", "a/b\u{a0}c"].map(warnings),
        [1; 5]
    );
    assert_eq!(["a/two words", "a/e\u{301}", r"a/end\ "].map(warnings), [0; 3]);
}
