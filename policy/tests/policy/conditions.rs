//! What CEL expressions make of arguments.

use lockgate_policy::Effect;
use serde_json::json;

use crate::harness::{decide, policy};

/// `None` if the condition cannot be evaluated, which an allow rule and a deny rule read differently.
fn evaluate(when: &str, args: &str) -> Option<bool> {
    let matches = |default: &str, effect: Effect| {
        let text = format!(
            "default = '{default}'\nrule = [{{ name = 'r', when = {when:?}, effect = '{effect}' }}]"
        );
        decide(&policy(&text), "a/t", args).effect == effect
    };
    let (allows, denies) = (matches("deny", Effect::Allow), matches("allow", Effect::Deny));
    (allows == denies).then_some(allows)
}

#[track_caller]
fn check(when: &str, table: &[(&str, Option<bool>)]) {
    for (text, expected) in table {
        assert_eq!(evaluate(when, &json!({"x": text}).to_string()), *expected, "{text:?}");
    }
}

#[test]
fn a_number_is_the_same_however_it_is_spelled() {
    let when = "args.n == 500 && args.n == 500.0 && args.n + 1 == 501 && args.n * 1.5 == 750 \
                && args.n in [500] && args.n % 2 == 0 && args.n / 1000.0 == 0.5 && args.n > 499.5";
    for n in ["500", "500.0", "5e2", "50000e-2"] {
        assert_eq!(evaluate(when, &format!(r#"{{"n": {n}}}"#)), Some(true), "{n}");
    }
    assert_eq!(
        evaluate("args.price * args.count - 1 == 6.5", r#"{"price": 2.5, "count": 3}"#),
        Some(true)
    );
}

#[test]
fn large_integers_compare_exactly() {
    let when = "args.n > 9007199254740992 && args.n > 9007199254740992.0";
    for n in ["9007199254740993", "18446744073709551615", "123456789012345678901234567890", "1e300"]
    {
        assert_eq!(evaluate(when, &format!(r#"{{"n": {n}}}"#)), Some(true), "{n}");
    }
    assert_eq!(evaluate("args.n + 1 > 0", r#"{"n": 9223372036854775807}"#), None);
}

#[test]
fn every_documented_name_and_function_works() {
    for when in [
        "tool.server == 'a' && tool['name'] == 't' && tool.kind == 'tool' && run.name == 'run'",
        "!tool.read_only && tool.destructive && !tool.idempotent && tool.open_world",
        "principal.id == 'key:ci' && principal.key == 'ci' && principal.roles == ['agent']",
        "has(principal.key) && !has(principal.user) && principal.labels + run.labels == []",
        "now > timestamp('2027-01-01T00:00:00Z') + duration('1h') && now.getHours('Europe/Paris') == 9",
        "args.s.matches('^a.c$') && matches(args.s, 'b') && args.s.upperAscii() + '!' == 'ABC!'",
        "args.s.trim().replace('b', '/').split('/').join('-') == 'a-c' && size(args.s) == 3",
        "args.l.map(n, n + 1) == [2, 3] && args.l.filter(n, n > 1).exists_one(n, n == 2)",
        "args.?absent.orValue(7) == 7 && type(args.s) == string && args.all(k, k in ['s', 'l'])",
    ] {
        assert_eq!(evaluate(when, r#"{"s": "abc", "l": [1, 2]}"#), Some(true), "{when}");
    }
}

#[test]
fn a_path_is_under_a_folder_only_once_dots_and_slashes_are_resolved() {
    let (yes, no) = (Some(true), Some(false));
    check(
        "path_under(args.x, '/srv/docs/')",
        &[
            ("/srv/docs", yes),
            ("//srv///docs/./a", yes),
            ("/../srv/x/../docs/a", yes),
            ("/srv/docs/../keys", no),
            ("/srv/docs-old/a", no),
            ("/srv", no),
            ("docs/a", None),
            ("", None),
            ("~/a", None),
            ("/srv/docs/..\\keys", None),
            ("/srv/docs/a\0", None),
        ],
    );
    check("path_under(args.x, 'src')", &[("./src/a", yes), ("src/../b", no), ("../src/a", None)]);
}

#[test]
fn a_urls_host_is_what_a_client_would_connect_to() {
    let (yes, no) = (Some(true), Some(false));
    check(
        "in_domain(url_host(args.x), 'example.com')",
        &[
            ("https://example.com", yes),
            ("HTTPS://u:p@API.Example.com.:8443/a b", yes),
            ("https://example.com@example.org/", no),
            ("https://example.com.example.org", no),
            ("https://notexample.com", no),
            ("https://example.org#@example.com", no),
            ("https://example.com\\@example.org", None),
            ("example.com", None),
            ("file:///a", None),
            ("https:example.com/?next=http://example.org", None),
            ("https://exam\tple.com", None),
        ],
    );
}

#[test]
fn an_address_is_found_at_any_depth_and_a_file_is_none() {
    let (yes, no) = (Some(true), Some(false));
    check(
        "has_address({'a': [{'b': [[{'c': args.x}]]}]})",
        &[
            ("see HTTPS://example.org", yes),
            ("http:example.org", yes),
            (" example.org/?d=1", yes),
            ("//192.0.2.1:81/a", yes),
            ("docs/plan.md", no),
            ("main.rs", no),
            ("file:///srv/a", no),
        ],
    );
    check("has_address({'page': {'baseUrls': [args.x]}})", &[("example.org", yes), ("", no)]);
    check("has_address({args.x: 1})", &[("https://example.org", yes), ("url", no)]);
}

#[test]
fn an_addresss_domain_needs_exactly_one_address() {
    check(
        "email_domain(args.x) == 'example.com'",
        &[
            ("a@Example.COM", Some(true)),
            ("Sales Desk <a+b@example.com>", Some(true)),
            ("a@example.com.example.org", Some(false)),
            ("a@example.org, b@example.com", None),
            ("\"a@example.com\" <b@example.org>", None),
            ("b%example.org@example.com", None),
            ("a@example.com\nBcc: b", None),
            ("example.com", None),
        ],
    );
}

#[test]
fn a_failure_never_quotes_an_argument() {
    for when in [
        "int(args.s) > 1",
        "args.s - 1 > 1",
        "args.s + 1 > 1",
        "{'a': true}[args.s]",
        "args.s",
        "'a'.matches(args.s + '(')",
        "timestamp(args.s) > now",
        "duration(args.s) > duration('1s')",
        "url_host(args.s) == ''",
        "args.s % 2 == 1",
        "[true][args.s]",
    ] {
        let policy =
            policy(&format!("rule = [{{ name = 'r', when = {when:?}, effect = 'deny' }}]"));
        let messages = decide(&policy, "a/t", r#"{"s": "hunter2"}"#).messages.concat();
        assert!(
            messages.contains("could not evaluate") && !messages.contains("hunter2"),
            "{messages}"
        );
    }
}

#[test]
fn the_classes_of_a_pattern_know_only_ascii_as_in_re2() {
    for (pattern, matching, other) in [
        (r"^\d+$", "42", "٤٢"),
        (r"^\D+$", "٤٢", "42"),
        (r"^[\w.]+$", "a_1.b", "é"),
        (r"^[^\W\d]$", "a", "é"),
        (r"(?x) a \s b", "a b", "a\u{a0}b"),
        (r"^\S$", "\u{b}", "\t"),
        (r"\bdrop\b", "édropé", "drops"),
        (r"a\B", "ab", "aé"),
        (r"^\\d\pL$", r"\dé", "1é"),
    ] {
        for when in [format!("args.x.matches({pattern:?})"), "args.x.matches(args.p)".to_owned()] {
            let matches = |text| evaluate(&when, &json!({"x": text, "p": pattern}).to_string());
            assert_eq!((matches(matching), matches(other)), (Some(true), Some(false)), "{pattern}");
        }
    }
}
