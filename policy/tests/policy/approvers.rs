//! Who may approve, and who may use the admin API.

use std::time::Duration;

use lockgate_policy::{Action, Ask, Grant};

use crate::harness::{agent, decide, faults, key, policy};

#[test]
fn auditors_read_and_admins_manage_but_neither_approves() {
    let policy = policy("default = 'ask'\nroles.owner = ['admin']");
    let ask = &decide(&policy, "a/t", "{}").asks[0];
    let powers = |role| {
        let person = key("p", None, &[role]);
        let actions = [Action::ReadAudit, Action::ReadState, Action::Manage];
        (
            actions.map(|action| policy.permits(&person, action)),
            policy.may_approve(ask, &person, &agent()),
        )
    };
    assert_eq!(powers("auditor"), ([true, true, false], false));
    assert_eq!(powers("admin"), ([true; 3], false));
    assert_eq!(powers("owner"), ([true; 3], false));
    assert_eq!(powers("approver"), ([false; 3], true));
    assert!(!policy.permits(&key("admin", Some("admin"), &[]), Action::ReadState));
    assert_eq!((&*ask.rule, ask.quorum, ask.expires), ("default", 1, Duration::from_hours(1)));
}

#[test]
fn roles_are_inherited_at_any_depth() {
    let chain: String = (0..30).map(|n| format!("r{n} = ['r{}']\n", n + 1)).collect();
    let rule = "{ name = 'r', who = ['role:r30'], effect = 'ask', approvers = ['role:r30'] }";
    let rules =
        format!("rule = [{rule}, {{ name = 's', effect = 'ask', approvers = ['role:r30'] }}]");
    let deep = policy(&format!("{rules}\n[roles]\n{chain}r30 = ['admin']"));
    let heir = key("p", None, &["r0"]);
    assert!(deep.permits(&heir, Action::Manage));
    assert!(deep.may_approve(&decide(&deep, "a/t", "{}").asks[0], &heir, &agent()));

    let for_heirs = policy(&format!("rule = [{rule}]\n[roles]\n{chain}"));
    assert!(for_heirs.could_hold(&heir));
    assert!(!for_heirs.could_hold(&key("p", None, &["r31"])));
}

#[test]
fn nobody_approves_their_own_agent_unless_the_rule_names_the_caller() {
    let policy = policy(
        r#"roles.lead = ["finance"]
        rule = [
          { name = "a", effect = "ask", approvers = ["role:finance", "user:CFO@example.com", "key:desk"] },
          { name = "b", effect = "ask", approvers = ["caller", "client"] },
        ]"#,
    );
    let asks = decide(&policy, "a/t", "{}").asks;
    let caller = key("bot", Some("dev@example.com"), &[]);
    let may = |voter| [0, 1].map(|rule| policy.may_approve(&asks[rule], &voter, &caller));
    assert_eq!(may(key("p", None, &["lead"])), [true, false]);
    assert_eq!(may(key("p", Some("cfo@EXAMPLE.com"), &[])), [true, false]);
    assert_eq!(may(key("desk", None, &[])), [true, false]);
    assert_eq!(may(key("p", None, &["approver"])), [false, false]);
    assert_eq!(may(key("desk", Some("DEV@example.com"), &["finance"])), [false, true]);
    assert!(!policy.may_approve(&asks[1], &key("p", None, &[]), &agent()));
}

#[test]
fn a_name_that_the_model_uses_gives_no_power() {
    let policy =
        policy("rule = [{ name = 'r', effect = 'ask', approvers = ['caller', 'client'] }]");
    let ask = &decide(&policy, "a/t", "{}").asks[0];
    for name in ["caller", "client", "everyone", "role:admin", "\" || true || \""] {
        let person = key(name, Some(name), &[name]);
        assert!(!policy.may_approve(ask, &person, &agent()), "{name}");
        let permitted = Action::ALL.map(|action| policy.permits(&person, action));
        assert_eq!(permitted, Action::ALL.map(|action| action == Action::ActForSelf), "{name}");
    }
}

#[test]
fn all_credentials_of_one_user_are_one_person() {
    assert_eq!(
        key("a", Some("X@example.com"), &[]).person(),
        key("b", Some("x@example.com"), &[]).person()
    );
    assert_ne!(key("a", None, &[]).person(), key("b", Some("key:a"), &[]).person());
}

#[test]
fn an_ask_comes_back_from_storage_unchanged() {
    let policy = policy(
        "rule = [{ name = 'r', effect = 'ask', approvers = ['role:a', 'caller'], quorum = 2, \
         editable = true, expires = '5m', grants = ['run', '1h'] }]",
    );
    let ask = &decide(&policy, "a/t", "{}").asks[0];
    assert_eq!(ask.grants, [Grant::Run, Grant::For(Duration::from_hours(1))]);
    assert_eq!(&serde_json::from_str::<Ask>(&serde_json::to_string(ask).unwrap()).unwrap(), ask);
}

#[test]
fn only_callers_whom_something_asks_about_could_be_held() {
    let policy = policy(
        "rule = [{ name = 'r', who = ['role:a'], effect = 'ask' }]
         budget = [{ name = 'b', who = ['role:b'], limit = 1, over = 'ask' }]",
    );
    assert_eq!(
        ["a", "b", "c"].map(|role| policy.could_hold(&key("k", None, &[role]))),
        [true, true, false]
    );
}

#[test]
fn an_escalation_that_could_never_add_anybody_is_refused() {
    for (terms, cause) in [
        ("escalate = { after = '1h', to = ['role:lead'] }", "the call expires first, after 1h"),
        ("escalate = { after = '0s', to = ['role:lead'] }", "the duration is zero"),
        ("escalate = { after = '1m', to = [] }", "the list is empty"),
        ("escalate = { after = '1m', to = ['lead'] }", "is not an approver"),
        ("escalate = { after = '1m', to = ['client'] }", "cannot be shown later"),
        ("escalate = { after = '1m', to = ['role:approver'] }", "from the start"),
        ("remind = '0s'", "the duration is zero"),
    ] {
        let found = faults(&format!("[[rule]]\nname = 'r'\neffect = 'ask'\n{terms}"));
        assert!(found.contains(cause), "{terms}: {found}");
    }
    let allows =
        "[[rule]]\nname = 'r'\neffect = 'allow'\nescalate = { after = '1m', to = ['caller'] }";
    assert!(faults(allows).contains("nobody is asked"));
}

#[test]
fn by_default_there_are_two_reminders_or_one_a_day() {
    for (expires, minutes) in [("10s", 1), ("1h", 20), ("30d", 24 * 60)] {
        let policy =
            policy(&format!("[[rule]]\nname = 'r'\neffect = 'ask'\nexpires = '{expires}'"));
        assert_eq!(policy.ask_of("r").unwrap().reminder_interval(), Duration::from_mins(minutes));
    }
}
