//! How a value is spelt in a path, a query, a header or a form: `style` and `explode`.

use lockgate_wire::Json;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::Result;
use crate::document::printable;

/// All but the unreserved characters of RFC 3986. `allowReserved` would let a value end itself.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// `deepObject` repeats a key for each value under it, so a small argument could make a huge form.
const MAX_DEEP_KEY: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Simple,
    Label,
    Matrix,
    Form,
    SpaceDelimited,
    PipeDelimited,
    DeepObject,
}

/// The styles of each place, with its default first.
pub(crate) type Choice = &'static [(&'static str, Kind)];
pub(crate) const OF_HEADER: Choice = &[("simple", Kind::Simple)];
pub(crate) const OF_PATH: Choice =
    &[("simple", Kind::Simple), ("label", Kind::Label), ("matrix", Kind::Matrix)];
pub(crate) const OF_QUERY: Choice = &[
    ("form", Kind::Form),
    ("spaceDelimited", Kind::SpaceDelimited),
    ("pipeDelimited", Kind::PipeDelimited),
    ("deepObject", Kind::DeepObject),
];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Style {
    kind: Kind,
    explodes: bool,
}

/// A name as it is, and a value that is encoded.
pub(crate) type Pair = (String, String);

impl Style {
    /// That of a Parameter Object or an Encoding Object.
    pub(crate) fn read(object: &Value, choice: Choice) -> Result<Self> {
        let named = object["style"].as_str();
        let Some(&(_, kind)) = choice.iter().find(|(name, _)| named.is_none_or(|it| it == *name))
        else {
            let style = printable(named.unwrap_or_default());
            return Err(format!("the style `{style}` is not one for its place"));
        };
        Ok(Self { kind, explodes: object["explode"].as_bool().unwrap_or(kind == Kind::Form) })
    }

    pub(crate) fn in_header(self, value: &Json) -> String {
        self.words(value, str::to_owned).join(",")
    }

    /// None for a value that is empty.
    pub(crate) fn in_path(self, name: &str, value: &Json) -> Option<String> {
        let words = self.words(value, encode);
        if words.iter().all(String::is_empty) {
            return None;
        }
        let name = encode(name);
        Some(match (self.kind, self.explodes) {
            (Kind::Label, true) => format!(".{}", words.join(".")),
            (Kind::Label, false) => format!(".{}", words.join(",")),
            (Kind::Matrix, true) if value.is_object() => format!(";{}", words.join(";")),
            (Kind::Matrix, true) => format!(";{name}={}", words.join(&format!(";{name}="))),
            (Kind::Matrix, false) => format!(";{name}={}", words.join(",")),
            _ => words.join(","),
        })
    }

    /// `is_taken` knows the names that an object's members must not pass for.
    pub(crate) fn in_query(
        self,
        name: &str,
        value: &Json,
        is_taken: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Pair>> {
        let mut pairs = Vec::new();
        if self.kind == Kind::DeepObject {
            nest(name, value, &mut pairs)?;
        } else if !self.explodes {
            let separator = match self.kind {
                Kind::SpaceDelimited => "%20",
                Kind::PipeDelimited => "%7C",
                _ => ",",
            };
            pairs.push((name.to_owned(), self.words(value, encode).join(separator)));
        } else if let Some(object) = value.as_object() {
            for (key, member) in object.iter() {
                if is_taken(key) {
                    return Err(format!("a member of `{name}` would pass for another parameter"));
                }
                if key.len() > MAX_DEEP_KEY {
                    return Err(too_deep());
                }
                pairs.extend(each(member).iter().map(|it| (key.to_owned(), encode(&text(it)))));
            }
        } else {
            pairs.extend(self.words(value, encode).into_iter().map(|word| (name.to_owned(), word)));
        }
        Ok(pairs)
    }

    /// The value, its items, or its keys and members.
    fn words(self, value: &Json, spell: fn(&str) -> String) -> Vec<String> {
        let Some(object) = value.as_object() else {
            return each(value).iter().map(|item| spell(&text(item))).collect();
        };
        let members = object.iter().filter(|(_, member)| !member.is_null());
        let members = members.map(|(key, member)| [spell(key), spell(&text(member))]);
        if self.explodes {
            members.map(|it| it.join("=")).collect()
        } else {
            members.flatten().collect()
        }
    }
}

/// The specification stops at one level. Deeper ones are spelt as Rails, PHP and `qs` read them.
fn nest(name: &str, value: &Json, pairs: &mut Vec<Pair>) -> Result<()> {
    if name.len() > MAX_DEEP_KEY {
        return Err(too_deep());
    }
    if let Some(object) = value.as_object() {
        for (key, member) in object.iter() {
            if key.contains(['[', ']']) {
                return Err("a key that is sent in brackets cannot hold a bracket".into());
            }
            nest(&format!("{name}[{key}]"), member, pairs)?;
        }
    } else if let Some(items) = value.as_array() {
        for (index, item) in items.iter().enumerate() {
            nest(&format!("{name}[{index}]"), item, pairs)?;
        }
    } else if !value.is_null() {
        pairs.push((name.to_owned(), encode(&text(value))));
    }
    Ok(())
}

fn too_deep() -> String {
    format!("a key in a query or a form has more than {MAX_DEEP_KEY} bytes")
}

/// The items of an array, or else the value itself. Null stands for no value.
pub(crate) fn each(value: &Json) -> Vec<Json> {
    let mut items = value.as_array().unwrap_or_else(|| vec![value.clone()]);
    items.retain(|item| !item.is_null());
    items
}

/// A string without its quotes, and all else as it was written, so that a number keeps its digits.
pub(crate) fn text(value: &Json) -> String {
    value.as_string().map_or_else(|| value.to_string(), String::from)
}

pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, ENCODED).to_string()
}

pub(crate) fn join(pairs: &[Pair]) -> String {
    Vec::from_iter(pairs.iter().map(|(name, value)| format!("{}={value}", encode(name)))).join("&")
}

/// What is left of a name when frameworks have read it. To one or another, `X-Key`, `x_key`,
/// `x.key` and `x_key[]` are the same.
pub(crate) fn fold(name: &str) -> String {
    let stem = name.trim_start_matches([' ', '[']).split(['[', ']', '\0']).next().unwrap_or(name);
    stem.to_lowercase().replace(['-', '.', ' '], "_")
}
