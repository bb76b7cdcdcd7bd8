//! Effects, scopes and modes.

use std::time::Duration;

use lockgate_policy::{Effect, Kind, Target, ToolFacts};

use crate::harness::{agent, decide, key, policy, story, tool, with_call};

#[test]
fn deny_beats_ask_and_ask_beats_allow_and_every_ask_counts() {
    story(
        r#"rule = [
          { name = "all", effect = "allow", tools = ["a/*"] },
          { name = "over 1", effect = "ask", when = "args.n > 1" },
          { name = "over 2", effect = "ask", when = "args.n > 2" },
          { name = "over 3", effect = "deny", when = "args.n > 3", message = "Too many." },
        ]"#,
        r#"{ tool = "a/t", args.n = 1, expect = "allow", rules = ["all"] },
           { tool = "a/t", args.n = 3, expect = "ask", rules = ["over 1", "over 2"] },
           { tool = "a/t", args.n = 4, expect = "deny", rules = ["over 3"], message = "Too many." },
           { tool = "b/t", args.n = 1, expect = "deny", rules = ["default"] }"#,
    );
}

#[test]
fn a_condition_that_fails_denies_asks_or_labels_and_never_allows() {
    story(
        r#"rule = [
          { name = "open", tools = ["deny/*", "ask/*", "label/*"], effect = "allow" },
          { name = "d", tools = ["deny/*"], when = "args.n > 1", effect = "deny" },
          { name = "k", tools = ["ask/*"], when = "args.n > 1", effect = "ask" },
          { name = "l", tools = ["label/*"], when = "args.n > 1", label = ["seen"] },
          { name = "a", tools = ["allow/*"], when = "args.n > 1", effect = "allow" },
        ]"#,
        r#"{ tool = "deny/t", expect = "deny", message = "`n` is missing" },
           { tool = "ask/t", args.n = "two", expect = "ask" },
           { tool = "allow/t", expect = "deny", message = "could not evaluate" },
           { tool = "label/t", expect = "allow", labels = ["seen"] }"#,
    );
}

#[test]
fn a_rule_covers_only_the_kinds_that_it_names() {
    story(
        r#"rule = [{ name = "tools", effect = "allow" }, { name = "p", prompts = ["a/*"], effect = "ask" }]"#,
        r#"{ tool = "a/x", expect = "allow" }, { tool = "builtin/Bash", expect = "allow" },
           { prompt = "a/x", expect = "ask" }, { resource = "a/x", expect = "deny" }"#,
    );
}

#[test]
fn a_star_crosses_slashes_line_breaks_and_any_alphabet() {
    let policy =
        policy("default = 'allow'\nrule = [{ name = 'no', tools = ['a/*_é'], effect = 'deny' }]");
    for name in ["a/x/y_é", "a/x\ny_é", "a/日本_é", "a/_é"] {
        assert_eq!(decide(&policy, name, "{}").effect, Effect::Deny, "{name:?}");
    }
    assert_eq!(decide(&policy, "a/x_éz", "{}").effect, Effect::Allow);
}

#[test]
fn dots_and_escapes_in_a_uri_never_widen_access() {
    story(
        r#"rule = [
          { name = "public", resources = ["f/file:///pub/*"], effect = "allow" },
          { name = "drafts", resources = ["f/file:///pub/drafts/*"], effect = "deny" },
        ]"#,
        r#"{ resource = "f/file:///pub/a%20b.md", expect = "allow" },
           { resource = "f/file:///pub/../private/a", expect = "deny" },
           { resource = "f/file:///pub/%2e%2e%2fprivate/a", expect = "deny" },
           { resource = "f/file:///pub//%64rafts/a", expect = "deny", rules = ["drafts"] }"#,
    );
}

#[test]
fn who_follows_inheritance_and_keeps_users_keys_and_roles_apart() {
    let policy = policy(
        r#"roles = { lead = ["finance"] }
        rule = [{ name = "r", who = ["role:finance", "key:bot", "user:Dev@example.com"], effect = "allow" }]"#,
    );
    let may = |subject| policy.scope(&subject, &tool("a/t")).is_usable(&ToolFacts::default());
    assert!(may(key("k", None, &["lead"])));
    assert!(may(key("bot", None, &[])));
    assert!(may(key("k", Some("dev@EXAMPLE.com"), &[])));
    assert!(!may(key("finance", Some("role:finance"), &["bot", "key:bot"])));
}

#[test]
fn a_tool_is_unusable_only_if_no_arguments_or_state_could_pass() {
    let usable = |default: &str, effect: &str, when: &str| {
        let text = format!(
            "default = '{default}'\nrule = [{{ name = 'r', effect = '{effect}', when = {when:?} }}]"
        );
        policy(&text).scope(&agent(), &tool("a/t")).is_usable(&ToolFacts::default())
    };
    assert!(!usable("deny", "allow", "tool.read_only"));
    assert!(!usable("deny", "allow", "args.n > 1 && tool.read_only"));
    assert!(!usable("deny", "deny", "args.n > 1"));
    assert!(!usable("allow", "deny", "args.n > 1 || 'agent' in principal.roles"));
    assert!(!usable("allow", "deny", "principal.user.endsWith('example.com')"));
    assert!(usable("deny", "ask", "args.n > 1"));
    assert!(usable("allow", "deny", "!has(args.n)"));
    assert!(usable("allow", "deny", "args.?n.orValue(0) == 0"));
    assert!(usable("allow", "deny", "!('ok' in principal.labels)"));
    assert!(usable("allow", "deny", "!run.passed('ci/test')"));
    assert!(usable("allow", "deny", "now.getHours() < 25"));
}

#[test]
fn observing_lets_everything_pass_and_still_remembers() {
    let policy = policy(
        r#"mode = "observe"
        rule = [{ name = "r", effect = "ask", label = ["seen"], once = "1h" }]
        budget = [{ name = "b", limit = 5 }]"#,
    );
    let decision = decide(&policy, "a/t", "{}");
    assert_eq!((decision.effect, decision.observed), (Effect::Allow, Some(Effect::Ask)));
    assert_eq!((decision.labels.len(), decision.charges.len()), (1, 1));
    assert_eq!((decision.asks.len(), decision.once), (0, None));
    assert!(!policy.could_hold(&agent()));
    let prompt = Target { kind: Kind::Prompt, ..tool("a/t") };
    assert!(policy.scope(&agent(), &prompt).is_usable(&ToolFacts::default()));
}

#[test]
fn the_longest_once_and_principal_label_win_and_a_denial_has_neither() {
    let policy = policy(
        r#"default = "allow"
        rule = [
          { name = "a", once = "1m", label_principal.hot = "2h" },
          { name = "b", once = "1h", label_principal.hot = "1h" },
          { name = "c", tools = ["a/no"], effect = "deny" },
        ]"#,
    );
    let allowed = decide(&policy, "a/t", "{}");
    assert_eq!(allowed.once, Some(Duration::from_hours(1)));
    let durations: Vec<_> = allowed.principal_labels.iter().map(|label| label.duration).collect();
    assert_eq!(durations, [Duration::from_hours(2)]);
    let denied = decide(&policy, "a/no", "{}");
    assert_eq!((denied.once, denied.principal_labels.len()), (None, 0));
}

#[test]
fn only_scopes_that_read_state_need_it() {
    let policy = policy(
        r#"rule = [
          { name = "plain", when = "args.n > 1", label = ["x"] },
          { name = "labels", tools = ["a/labels"], when = "'x' in run.labels", effect = "deny" },
        ]
        budget = [{ name = "b", tools = ["a/budget"], limit = 1 }]"#,
    );
    for (path, is_stateless) in [("a/plain", true), ("a/labels", false), ("a/budget", false)] {
        with_call(&policy, path, "{}", |scope, _| assert_eq!(scope.is_stateless(), is_stateless));
    }
}

#[test]
fn the_version_is_the_start_of_the_texts_digest() {
    assert_eq!(policy("").version(), "e3b0c44298fc1c14");
}
