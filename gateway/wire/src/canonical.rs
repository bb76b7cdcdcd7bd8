//! One spelling for each JSON value, so that equal values can be told by their text.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Json;
use crate::object::{write_members, write_string};
use crate::strict::{MAX_DEPTH, RESERVED_KEYS, first_repeat};

impl Json {
    /// The same text for equal values and only for them: keys sorted, one spelling for each string,
    /// and numbers compared exactly, so `1.0` is `1` and `9007199254740993` is not `…992`.
    pub fn canonical(&self) -> String {
        let mut out = String::with_capacity(self.text().len());
        match write(self.text(), &mut out, 0) {
            Some(_) => out,
            None => self.text().to_owned(),
        }
    }
}

/// Writes the value with which `text` begins, and gives what follows it. Each byte is parsed once,
/// however deep it lies. Whatever cannot be opened stays as written, which at worst tells two equal
/// values apart.
fn write<'a>(text: &'a str, out: &mut String, depth: usize) -> Option<&'a str> {
    let text = text.trim_ascii_start();
    let can_open = depth <= MAX_DEPTH;
    if can_open && text.starts_with('{') {
        return write_object(text, out, depth);
    }
    if can_open && let Some(items) = text.strip_prefix('[') {
        return write_items(items, out, depth);
    }
    let (value, rest) = split_value(text)?;
    let written = match value.as_bytes().first() {
        Some(b'"') if can_open => decode(value).map(|text| write_string(out, &text)),
        Some(b'-' | b'0'..=b'9') if can_open => write_number(value, out),
        _ => None,
    };
    if written.is_none() {
        out.push_str(value);
    }
    Some(rest)
}

fn write_items<'a>(mut rest: &'a str, out: &mut String, depth: usize) -> Option<&'a str> {
    out.push('[');
    loop {
        if let Some(rest) = after(rest, ']') {
            out.push(']');
            return Some(rest);
        }
        if let Some(item) = after(rest, ',') {
            out.push(',');
            rest = item;
        }
        rest = write(rest, out, depth + 1)?;
    }
}

fn write_object<'a>(text: &'a str, out: &mut String, depth: usize) -> Option<&'a str> {
    let mut rest = after(text, '{')?;
    let mut members = Vec::new();
    let mut has_odd_key = false;
    let rest = loop {
        if let Some(rest) = after(rest, '}') {
            break rest;
        }
        let (key, member) = split_value(after(rest, ',').unwrap_or(rest))?;
        let mut value = String::new();
        rest = write(after(member, ':')?, &mut value, depth + 1)?;
        match decode(key) {
            Some(key) if !key.starts_with(RESERVED_KEYS) => members.push((key, value)),
            _ => has_odd_key = true,
        }
    };
    if has_odd_key || first_repeat(&members, |(key, _)| key).is_some() {
        out.push_str(text.get(..text.len() - rest.len())?);
        return Some(rest);
    }
    members.sort_unstable();
    let sorted = members.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    write_members(out, sorted, String::push_str);
    Some(rest)
}

/// The first value as it is written, and what follows it.
fn split_value(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_ascii_start();
    let value = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()?;
    text.split_at_checked(value.get().len())
}

fn after(text: &str, mark: char) -> Option<&str> {
    text.trim_ascii_start().strip_prefix(mark)
}

fn decode(string: &str) -> Option<String> {
    serde_json::from_str(string).ok()
}

/// Writes significant digits and a power of ten.
fn write_number(text: &str, out: &mut String) -> Option<()> {
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let digits = digits.trim_start_matches('0');
    let significant = digits.trim_end_matches('0');
    let exponent = (exponent.parse::<i64>().ok()?)
        .checked_sub_unsigned(fraction.len() as u64)?
        .checked_add_unsigned((digits.len() - significant.len()) as u64)?;
    match (significant, exponent) {
        ("", _) => out.push('0'),
        (_, 0) => out.extend([sign, significant]),
        _ => out.extend([sign, significant, "e", &exponent.to_string()]),
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: &'static str, b: &'static str) -> bool {
        Json::parse(a).unwrap().canonical() == Json::parse(b).unwrap().canonical()
    }

    #[test]
    fn order_spacing_escapes_and_notation_do_not_matter() {
        assert!(same(r#"{"a": [1, "\u00e9"], "b": 500}"#, r#"{"b":5.0E+2,"a":[1.00,"é"]}"#));
        assert!(same("-0.0", "0"));
        assert!(same("0.050", "5e-2"));
    }

    /// Stored fingerprints are made from this text.
    #[test]
    fn the_spelling_is_fixed() {
        let text =
            r#"{ "b" : [ 1.50 , [ ] , { } , null ] , "\u0061" : { "y" : "\/\n" , "x" : true } }"#;
        let canonical = r#"{"a":{"x":true,"y":"/\n"},"b":[15e-1,[],{},null]}"#;
        assert_eq!(Json::parse(text).unwrap().canonical(), canonical);
    }

    #[test]
    fn numbers_are_compared_exactly() {
        assert!(!same("9007199254740993", "9007199254740992"));
        assert!(!same("0.1", "0.10000000000000000001"));
        assert!(!same("10", "1"));
        assert!(!same("1", "\"1\""));
    }
}
