//! Files as people save them, and what they are told when one is wrong.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use lockgate_source::{HumanDuration, Source, did_you_mean};
use proptest::{prelude::*, test_runner::RngSeed};
use serde::Deserialize;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    path: String,
    observe: bool,
    rule: Vec<Rule>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: String,
    effect: Option<Effect>,
    quorum: Option<u32>,
    tools: Option<Vec<String>>,
    expires: Option<HumanDuration>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Effect {
    Allow,
    Deny,
}

fn faults(text: &str) -> String {
    Source::new("f", text).parse_toml::<File>().unwrap_err().to_string()
}

#[test]
fn every_encoding_and_line_end_reads_the_same() {
    let plain = "path = \"café 🔒\"\nobserve = true\n";
    for text in [plain.to_owned(), plain.replace('\n', "\r\n"), plain.replace('\n', "\r")] {
        let marked = format!("\u{feff}{text}");
        let little: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<_> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(Source::decode("f", bytes).unwrap().text(), plain);
        }
    }
}

#[test]
fn another_encoding_is_refused_at_its_first_odd_byte() {
    for (bytes, place) in [
        (&b"a = 1\r\nb = \"caf\xe9\""[..], "2:9"),
        (b"a\0=\0", "1:2"),
        (b"\xff\xfe\0\0a\0\0\0", "1:1"),
        (b"\xff\xfea\0b", "1:2"),
    ] {
        let expected =
            format!("f:{place}: this is not UTF-8 text; save the file with the encoding UTF-8");
        assert_eq!(Source::decode("f", bytes).unwrap_err().to_string(), expected);
    }
}

#[test]
fn every_faulty_key_is_reported_at_once() {
    let text = r#"obsreve = true
[[rule]]
nmae = "a"
effect = "alow"
quorum = -1
[[rule]]
tools = "x/*"
name = 7
[[rule]]
expires = 60
"#;
    assert_eq!(
        faults(text).lines().collect::<Vec<_>>(),
        [
            "f:1:1: unknown key `obsreve`; did you mean `observe`?",
            "f:3:1: unknown key `nmae`; did you mean `name`?",
            "f:4:10: `effect`: unknown value `alow`; did you mean `allow`?",
            "f:5:10: `quorum`: this value is out of range; expected a whole number, 0 or more",
            "f:7:9: `tools`: expected a list, found a string; put it in brackets: [...]",
            "f:8:8: `name`: expected a string, found a number; put it in double quotes",
            r#"f:10:11: `expires`: a duration needs a unit, as in "90s", "15m", "1h" or "7d""#,
        ]
    );
}

#[test]
fn a_missing_key_is_reported_at_its_table() {
    let text = "[[rule]]\nquorum = 1\n[[rule]]\nname = 'b'\n[[rule]]\n";
    assert_eq!(
        faults(text),
        "f:1:1: `rule`: missing key `name`\nf:5:1: `rule`: missing key `name`"
    );
}

#[test]
fn a_habit_from_elsewhere_is_named_with_its_fix() {
    for (text, expected) in [
        ("path = “x”", "1:8: “ is a curly quote"),
        ("path = \"x”", "ends in a curly quote"),
        ("path =\u{a0}\"x\"", "1:7: here is a non-breaking space"),
        ("\u{200b}path = \"x\"", "U+200B"),
        (r#"path = "C:\Users\me""#, "single quotes"),
        (r#"path = "D:\data""#, "single quotes"),
        ("// note", "start it with `#`"),
        ("path = \"http://x\" // note", "start it with `#`"),
        ("```toml\npath = 'x'\n```", "1:1: this line is a Markdown code fence"),
        ("; note", "start it with `#`"),
        ("path: x", "write `key = value`"),
        ("{\n  \"path\": 1\n}", "looks like JSON"),
        ("observe = True", "in lower case"),
        ("path = data", "no quotes"),
        ("path = 127.0.0.1:80", "no quotes"),
        ("path = 30s", "no quotes"),
        ("path = 'a'\npath = 'b'", "2:1: this key or table is defined twice"),
        ("[rule]\nname = 'a'", "[[name]]"),
    ] {
        let said = faults(text);
        assert!(said.contains(expected), "{text}: {said}");
    }
}

#[test]
fn no_fault_repeats_a_value() {
    for text in [
        "observe = 'hunter2'",
        "observe = 'x, expected hunter2'",
        "path = hunter2",
        "path = \"hunter2",
        "rule = ['hunter2']",
        "[[rule]]\nname = 'a'\neffect = 'hunter2'",
        "[[rule]]\nname = 'a'\nexpires = '1 hunter2'",
    ] {
        assert!(!faults(text).contains("hunter"), "{}", faults(text));
    }
    assert!(!format!("{:?}", Source::new("f", "hunter2")).contains("hunter2"));
}

#[test]
fn a_quoted_key_cannot_steer_the_terminal() {
    assert!(faults(r#""a\n\u001b[2J" = 1"#).starts_with(r"f:1:1: unknown key `a\n\u{1b}[2J`"));
}

#[test]
fn only_a_near_word_is_suggested() {
    let known = ["data_dir", "args", "url"];
    assert_eq!(did_you_mean("dataDir", known), Some("data_dir"));
    assert_eq!(did_you_mean("arg", known), Some("args"));
    assert_eq!(did_you_mean("timeout", known), None);
}

#[test]
fn a_duration_has_a_clear_unit_and_fits_any_clock() {
    let parse = |text: &str| text.parse::<HumanDuration>().map(|duration| duration.0.as_secs());
    assert_eq!(["90s", "1H", "1h 30m", "7 days"].map(parse), [90, 3600, 5400, 604_800].map(Ok));
    assert!(parse("60").unwrap_err().contains("needs a unit"));
    assert!(parse("30M").unwrap_err().contains("ambiguous"));
    assert!(parse("101y").unwrap_err().contains("at most"));
    assert!(parse("99999999999999999999d").unwrap_err().contains("at most"));
}

#[test]
fn a_duration_takes_its_units_in_any_order_and_spelling_and_is_shown_in_one() {
    let shown = |text: &str| text.parse::<HumanDuration>().map(|duration| duration.to_string());
    for (text, expected) in [
        ("0", "0s"),
        ("30m1h", "1h 30m"),
        ("1m 1m", "2m"),
        ("1.5d", "1d 12h"),
        ("0.25 Secs", "250ms"),
        ("2wks", "14d"),
        ("1month", "30d 10h 33m 36s"),
        ("1yr", "365d 6h"),
        ("1001001nanos", "1ms 1us 1ns"),
        ("7µs", "7us"),
    ] {
        assert_eq!(shown(text).as_deref(), Ok(expected), "{text}");
    }
    for wrong in ["", "h", "-1s", "1h 30", ".5h", "1.h", "1h, 2m", "PT1H", "1s ago", "0.0001h"] {
        assert!(shown(wrong).is_err(), "{wrong}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_duration_reads_back_as_it_is_shown(millis in 0..3_000_000_000_000_u64) {
        let duration = HumanDuration(Duration::from_millis(millis));
        prop_assert_eq!(duration.to_string().parse(), Ok(duration));
    }

    #[test]
    fn any_text_is_read_or_gets_a_fault_with_a_place(
        text in r#"(path|rule|name|\[|\]|=|\.|"|'|\\|\{|\}|,| |\n|é|“|1){0,24}"#,
    ) {
        if let Err(faults) = Source::new("f", text).parse_toml::<File>() {
            prop_assert!(!faults.is_empty());
            prop_assert!(faults.iter().all(|fault| fault.position().is_some()));
        }
    }
}
