//! Words are found however their JSON spells them.

use lockgate_audit::{Payload, Salt, Words, WordsError};
use serde_json::value::RawValue;

fn finds(words: &str, json: &str) -> bool {
    let value = RawValue::from_string(json.into()).unwrap();
    let payload = Payload { name: "result".into(), salt: Salt([0; 16]), value };
    words.parse::<Words>().unwrap().are_in(&[payload])
}

#[test]
fn neither_escapes_nor_case_hide_a_word() {
    for (words, json) in [
        ("MÜLLER", r#""M\u00fcller""#),
        ("müller", r#""{\"name\":\"M\\u00DCLLER\"}""#),
        ("/srv/a.txt", r#""\/srv\/a.txt""#),
        (r"c:\new\table", r#""C:\\new\\table""#),
        (r"c:\new\table", r#""[\"C:\\\\new\\\\table\"]""#),
        ("a😀b", r#""a\ud83d\ude00b""#),
        ("éé", r#""\u00e9\u00e9""#),
        ("after", r#""\ud83d after \\u12""#),
        ("STRASSE", r#""Straße""#),
        ("ΟΔΟΣ", r#""οδος""#),
        ("smith ann", r#"{"first":"Ann","last":"Smith"}"#),
        ("\"ann smith\"", r#""To Ann Smith""#),
        ("9007199254740993", r#"{"account":9007199254740993}"#),
    ] {
        assert!(finds(words, json), "{words} in {json}");
    }
}

#[test]
fn what_is_not_there_is_not_found() {
    for (words, json) in [
        ("name", r#""\name""#),
        ("u00fc", r#""\u00fc""#),
        ("ann jones", r#""Ann Smith""#),
        ("\"smith ann\"", r#""Ann Smith""#),
    ] {
        assert!(!finds(words, json), "{words} in {json}");
    }
    assert_eq!(" \"\" ".parse::<Words>().err(), Some(WordsError::Empty));
    assert_eq!("a".repeat(1001).parse::<Words>().err(), Some(WordsError::TooLong));
}
