//! JSON text: read as serde_json reads it, carried unchanged, and compared by value.

use lockgate_wire::{Json, MAX_DEPTH, text};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, from_str};

use super::Verdict;
use crate::tree::Tree;

pub(super) fn check(input: &[u8]) -> Verdict {
    let written = str::from_utf8(input).ok().filter(|it| from_str::<IgnoredAny>(it).is_ok());
    let Ok(json) = Json::parse(input.to_vec()) else {
        // As a `RawValue`, serde_json also refuses a key of its own.
        assert!(written.is_none_or(|it| from_str::<&RawValue>(it).is_err()), "JSON is refused");
        return Verdict::Refused;
    };
    let written = written.expect("what is accepted is JSON").trim_ascii();
    assert!(!json.text().contains(['\n', '\r']), "a line break is left");
    assert!(json.text() == written || written.contains(['\n', '\r']), "the text was changed");
    assert!(text::outline(&json).split('\n').all(|line| text::visible(line) == line));

    let (tree, canonical) = (Tree::read(written), json.canonical());
    assert_eq!(Tree::read(json.text()), tree);
    let unambiguous = tree.as_ref().is_some_and(|tree| tree.is_unambiguous(MAX_DEPTH));
    assert_eq!(json.check_unambiguous().is_ok(), unambiguous);

    let Some(tree) = tree else { return Verdict::Refused };
    opens_as(&json, &tree);
    if let Some(normal) = tree.normal() {
        // So two different values never share a canonical text.
        let value = Tree::read(&canonical).expect("the canonical text is JSON").normal();
        assert!(value.is_none_or(|value| value == normal), "{canonical} is another value");
        if unambiguous && normal.normal().is_some() {
            assert_eq!(Json::parse(normal.respelt()).unwrap().canonical(), canonical);
        }
    }
    if unambiguous {
        assert_eq!(json.read::<Value>(), Some(tree.value()), "policy would see another value");
    }
    unambiguous.into()
}

/// At every level, each way to open a value gives what is there, and closing it loses nothing.
fn opens_as(json: &Json, tree: &Tree) {
    assert_eq!(json.as_string().as_deref(), tree.text());
    assert_eq!(json.is_null(), tree.is_null());
    assert_eq!(json.is_object(), matches!(tree, Tree::Object(_)));
    let (object, array) = (json.as_object(), json.as_array());
    assert_eq!(object.is_some(), tree.is_plain_object());
    assert_eq!(array.is_some(), matches!(tree, Tree::Array(_)));

    match (tree, object, array) {
        (Tree::Word(scalar) | Tree::Number(scalar), ..) => assert_eq!(json.text(), scalar),
        (Tree::Array(expected), _, Some(items)) => {
            assert_eq!(items.len(), expected.len());
            assert_eq!(Json::array(&items).as_array().as_ref(), Some(&items));
            items.iter().zip(expected).for_each(|(item, expected)| opens_as(item, expected));
        }
        (Tree::Object(expected), Some(object), _) => {
            assert!(object.iter().map(|(key, _)| key).eq(expected.iter().map(|(key, _)| key)));
            assert_eq!(object.to_json().as_object().as_ref(), Some(&object));
            expected.iter().for_each(|(key, it)| opens_as(object.get(key).unwrap(), it));
        }
        _ => {}
    }
}
