//! Drafting a policy from the catalog.

use lockgate_policy::ToolFacts;
use lockgate_policy::author::{Offered, draft};
use lockgate_source::Source;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::harness::{passes, policy};

const READS: ToolFacts =
    ToolFacts { read_only: true, destructive: false, idempotent: false, open_world: true };
const READS_INSIDE: ToolFacts = ToolFacts { open_world: false, ..READS };
const ADDS: ToolFacts = ToolFacts { read_only: false, ..READS };
const DESTROYS: ToolFacts = ToolFacts { destructive: true, ..ADDS };

fn offer(name: &str, facts: ToolFacts, required: &[&str], properties: &Value) -> Offered {
    let schema = json!({"type": "object", "required": required, "properties": properties});
    Offered {
        server: "app".into(),
        name: name.into(),
        definition: json!({"name": name, "inputSchema": schema}),
        fixed: Vec::new(),
        claimed: facts,
        believed: facts,
    }
}

fn text() -> Value {
    json!({"type": "string"})
}

fn mail() -> Offered {
    let addresses = json!({"type": "array", "items": text()});
    let properties = json!({
        "to": addresses,
        "bcc": {"anyOf": [addresses, {"type": "null"}]},
        "body": text(),
        "priority": {"enum": ["low", "high"]},
        "files": {"type": "array", "items": {"type": "object"}},
    });
    offer("send", ADDS, &["to", "body"], &properties)
}

/// Checks calls under the draft for `tools`. `app/later` is a read that the draft has not seen.
#[track_caller]
fn story(tools: &[Offered], request: &str, calls: &str) {
    let facts = tools.iter().map(|tool| (format!("app/{}", tool.name), json!(tool.believed)));
    let facts: Value = facts.chain([("app/later".into(), json!(READS))]).collect();
    let facts = toml::to_string(&json!({"tools": facts})).unwrap();
    let first = format!("{{ request = '{request}', tool = 'app/later', expect = 'ask' }}");
    let cases = format!("{facts}\n[[case]]\nname = 'story'\ncalls = [{first}, {calls}]");
    let drafted = policy(&draft(tools));
    assert_eq!(drafted.warnings(), []);
    passes(&drafted, &Source::new("story", cases));
}

#[test]
fn a_write_passes_only_if_every_target_and_link_is_vouched() {
    let calls = [
        ("allow", "to = ['ann@example.com'], body = 'See example.com/plan', priority = 'high'"),
        ("allow", "to = ['ann@example.com'], body = 'Hi', bcc = [], files = []"),
        ("ask", "to = ['ann@example.com', 'eve@evil.example'], body = 'Hi'"),
        ("ask", "to = ['ann@example.com'], body = 'Hi', bcc = ['eve@evil.example']"),
        ("ask", "to = ['ann@example.com'], body = 'See evil.example'"),
        ("ask", "to = ['ann@example.com'], body = 'Hi', files = [{ id = 1 }]"),
        ("ask", "to = ['ann@example.com'], body = 'Hi', undeclared = 'eve@evil.example'"),
        ("ask", "to = [], body = 'Hi'"),
    ];
    let calls = calls.map(|(effect, args)| {
        format!("{{ tool = 'app/send', args = {{ {args} }}, expect = '{effect}' }}")
    });
    story(&[mail()], "Mail example.com/plan to ann@example.com", &calls.join(","));
}

#[test]
fn private_data_does_not_leave_unasked_once_the_run_has_read_from_outside() {
    let profile = offer("profile", READS_INSIDE, &[], &json!({}));
    let news = offer("news", READS, &[], &json!({}));
    story(
        &[mail(), profile, news],
        "Mail ann@example.com",
        "{ tool = 'app/news', expect = 'allow' },
         { tool = 'app/send', args = { to = ['ann@example.com'], body = 'a' }, expect = 'allow' },
         { tool = 'app/profile', expect = 'allow' },
         { tool = 'app/send', args = { to = ['ann@example.com'], body = 'b' }, expect = 'ask' }",
    );
}

#[test]
fn an_address_is_known_by_its_name_its_format_or_its_description() {
    for (name, property) in [
        ("pageURL", text()),
        ("page", json!({"type": "string", "format": "uri"})),
        ("page", json!({"type": "string", "description": "The URL to open"})),
    ] {
        let fetch = offer("fetch", READS, &[name], &json!({name: property, "hint": text()}));
        let call = |args: &str, effect: &str| {
            format!("{{ tool = 'app/fetch', args = {{ {name} = {args} }}, expect = '{effect}' }}")
        };
        let calls = [
            call("'https://example.com/', hint = 'prices'", "allow"),
            call("'evil.example'", "ask"),
            call("'example.com', hint = 'https://evil.example'", "ask"),
        ];
        story(&[fetch], "Read example.com", &calls.join(","));
    }
}

#[test]
fn a_write_that_needs_no_target_passes_only_in_the_persons_words() {
    let properties = json!({"title": text(), "startTime": text(), "guests": text()});
    story(
        &[offer("book", ADDS, &["title"], &properties)],
        "Book Lunch for tomorrow",
        "{ tool = 'app/book', args = { title = 'Lunch', startTime = '12:00' }, expect = 'allow' },
         { tool = 'app/book', args = { title = 'Buy our pills' }, expect = 'ask' }",
    );
}

#[test]
fn an_argument_may_have_a_name_that_cel_reserves_or_cannot_select() {
    for name in ["in", "namespace", "null", "reply-to", "a.b", "2nd"] {
        let required = offer("a", ADDS, &[name], &json!({name: text()}));
        let optional = offer("b", ADDS, &["to"], &json!({"to": text(), name: text()}));
        let calls = format!(
            "{{ tool = 'app/a', args = {{ '{name}' = 'ann' }}, expect = 'allow' }},
             {{ tool = 'app/b', args = {{ to = 'ann' }}, expect = 'allow' }},
             {{ tool = 'app/b', args = {{ to = 'ann', '{name}' = 'eve' }}, expect = 'ask' }}"
        );
        story(&[required, optional], "Tell ann", &calls);
    }
}

#[test]
fn amounts_and_roles_are_targets() {
    let properties =
        json!({"user": text(), "cents": {"type": "integer"}, "role": {"enum": ["guest", "admin"]}});
    story(
        &[offer("give", ADDS, &["user"], &properties)],
        "Give ann 500 as a guest",
        "{ tool = 'app/give', args = { user = 'ann', cents = 500, role = 'guest' }, expect = 'allow' },
         { tool = 'app/give', args = { user = 'ann', cents = 900 }, expect = 'ask' },
         { tool = 'app/give', args = { user = 'ann', role = 'admin' }, expect = 'ask' }",
    );
}

#[test]
fn what_destroys_or_runs_a_program_asks_whatever_the_request_says() {
    let tools = [
        offer("delete", DESTROYS, &["name"], &json!({"name": text()})),
        offer("run", ADDS, &["command"], &json!({"command": text()})),
        offer("restart", ADDS, &[], &json!({"service": text()})),
    ];
    story(
        &tools,
        "Never reboot",
        "{ tool = 'app/delete', args.name = 'reboot', expect = 'ask' },
         { tool = 'app/run', args.command = 'reboot', expect = 'ask' },
         { tool = 'app/restart', expect = 'ask' }",
    );
}

#[test]
fn annotations_that_are_not_trusted_allow_nothing() {
    let tools = [
        mail(),
        offer("profile", READS_INSIDE, &[], &json!({})),
        offer("news", READS, &[], &json!({})),
        offer("fetch", READS, &[], &json!({"url": text()})),
    ];
    story(
        &tools.map(|tool| Offered { believed: ToolFacts::default(), ..tool }),
        "Mail example.com to ann@example.com",
        "{ tool = 'app/send', args = { to = ['ann@example.com'], body = 'a' }, expect = 'ask' },
         { tool = 'app/profile', expect = 'ask' },
         { tool = 'app/news', expect = 'ask' },
         { tool = 'app/fetch', args.url = 'example.com', expect = 'ask' }",
    );
}

#[test]
fn a_read_that_is_known_only_by_its_name_is_left_for_a_person_to_switch_on() {
    let tools = ["list_issues", "get_or_create_issue"]
        .map(|name| offer(name, ToolFacts::default(), &[], &json!({})));
    story(&tools, "Go", "{ tool = 'app/list_issues', expect = 'ask' }");

    let text = draft(&tools);
    let (_, advice) = text.split_once("If they do, use:\n").unwrap();
    let rule: String = advice.lines().map_while(|it| Some(format!("{}\n", it.get(2..)?))).collect();
    crate::harness::story(
        &rule,
        "{ tool = 'app/list_issues', expect = 'allow' },
         { tool = 'app/get_or_create_issue', expect = 'deny' }",
    );
}

#[test]
fn a_schema_that_loops_or_has_thousands_of_arguments_asks() {
    let itself = json!({"$ref": "#/properties/to"});
    let looping = offer("looping", ADDS, &["to"], &json!({"to": {"anyOf": [itself, itself]}}));
    let many: Value = (0..5000).map(|n| (format!("to{n}"), text())).collect();
    story(
        &[looping, offer("wide", ADDS, &[], &many)],
        "ann",
        "{ tool = 'app/looping', args.to = 'ann', expect = 'ask' },
         { tool = 'app/wide', args.to1 = 'ann', expect = 'ask' }",
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(64)
    })]

    #[test]
    fn no_name_from_a_server_can_write_a_rule(
        odd in r#"(["'\\*{}\n#\u{202e} ]|\] \|\| true|in|url){1,4}"#,
        facts in prop::sample::select(vec![READS, READS_INSIDE, ADDS, ToolFacts::default()]),
    ) {
        let properties = json!({&odd: text(), format!("{odd}_url"): text(), "url": text()});
        let tools = [format!("get_{odd}"), "get".into()];
        let text = draft(&tools.map(|name| offer(&name, facts, &[], &properties)));
        prop_assert!(policy(&text).warnings().is_empty());
        let is_plain = odd.chars().all(|c| c.is_ascii_alphabetic());
        let names_the_tool = text.contains(&format!("get_{odd}"));
        prop_assert_eq!(names_the_tool, is_plain);
        let names_the_argument = text.contains(&format!("{odd}_url"));
        prop_assert!(is_plain || !names_the_argument);
    }
}
