//! Arguments as the validator sees them: each look at a value is paid for.
//!
//! The library collects every fault of every branch before it gives one. A long list can have
//! millions, and so can a few hundred bytes under a recursive `anyOf`. So once the room for faults is
//! used up, all lists and objects appear to end, and the library soon returns with what it has.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::{mem, ptr, slice};

use jsonschema::json::{Array, Json, Node, NodeIdentity, Object, SerdeJson, cmp};
use jsonschema::{JsonType, ValidationError};
use serde_json::{Map, Number, Value, map};

use super::MAX_BACKTRACKS;
use crate::meter;

/// A pattern may go through a text at about this rate.
const BYTES_A_STEP: usize = 4;
/// The memory of a fault, apart from the path to its place.
const FAULT_BYTES: usize = 512;
const STEPS_A_FAULT: usize = 32;
/// The memory of a key in a fault, apart from its text.
const KEY_BYTES: usize = 32;
/// A copy of a schema takes up to about this many times the memory of its text.
const BYTES_A_SCHEMA_BYTE: usize = 64;
const STEPS_A_HASH: usize = 4;

/// What a fault holds in place of its value, which the library would copy for each branch.
static SOUND: Value = Value::Bool(true);
static UNSOUND: Value = Value::Bool(false);

/// Whether a fault was found while the validator still saw all of the arguments.
pub(super) fn is_sound(fault: &ValidationError<'_>) -> bool {
    **fault.instance() == SOUND
}

/// What a text costs besides its length. A pattern that backtracks does work that cannot be
/// counted, so every text that it might see is taken to cost its limit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Prices {
    text: usize,
    key: usize,
    /// The most bytes of the schema that one fault copies.
    quote: usize,
}

impl Prices {
    pub(super) fn under(schema: &Value) -> Self {
        let mut prices = Self::default();
        prices.raise("", schema);
        prices
    }

    pub(super) fn of(self, value: &Value) -> Place<'_, &Value> {
        Place { value, path_bytes: 0, prices: self, room: None }
    }

    fn raise(&mut self, keyword: &str, schema: &Value) {
        const STEPS: usize = MAX_BACKTRACKS / 2;
        if schema.get("pattern").and_then(Value::as_str).is_some_and(backtracks) {
            self.text = STEPS;
        }
        let by_pattern = schema.get("patternProperties").and_then(Value::as_object);
        if by_pattern.is_some_and(|patterns| patterns.keys().any(|it| backtracks(it)))
            || schema
                .pointer("/propertyNames/pattern")
                .and_then(Value::as_str)
                .is_some_and(backtracks)
        {
            self.key = STEPS;
        }
        if let Some(pattern) = schema.get("pattern").and_then(Value::as_str) {
            self.quote = self.quote.max(pattern.len());
        }
        // Among `properties` it is an argument's name, as in many filters.
        if let Some(forbidden) = schema.get("not").filter(|_| keyword != "properties") {
            self.quote = self.quote.max(forbidden.to_string().len() * BYTES_A_SCHEMA_BYTE);
        }
        for (keyword, member) in schema.as_object().into_iter().flatten() {
            self.raise(keyword, member);
        }
        for item in schema.as_array().into_iter().flatten() {
            self.raise("", item);
        }
    }
}

/// Whether a pattern has lookaround or a backreference.
fn backtracks(pattern: &str) -> bool {
    let refers_back = |pair: &[u8]| matches!(pair, [b'\\', b'1'..=b'9' | b'k']);
    ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|mark| pattern.contains(mark))
        || pattern.as_bytes().windows(2).any(refers_back)
}

#[derive(Debug)]
pub(super) struct Metered;

impl Json for Metered {
    type Node<'a> = Place<'a, &'a Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const SORTED_MEMBERS: bool = SerdeJson::SORTED_MEMBERS;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), key: &str, f: impl FnOnce(Self::Node<'_>) -> T) -> T {
        f(Place { path_bytes: key.len(), ..Prices::default().of(&Value::from(key)) })
    }
}

/// A value, its members or its items, somewhere in the arguments.
#[derive(Clone, Copy)]
pub(super) struct Place<'a, T> {
    value: T,
    /// The length of the path to here, of which each fault keeps a copy.
    path_bytes: usize,
    prices: Prices,
    /// The bytes that are left for faults, if those are being collected.
    room: Option<&'a Cell<usize>>,
}

impl<'a, T> Place<'a, T> {
    /// The same place, for collecting faults until `room` is used up.
    pub(super) fn with(self, room: &'a Cell<usize>) -> Self {
        Self { room: Some(room), ..self }
    }

    fn step_to<U>(&self, value: U, segment_bytes: usize) -> Place<'a, U> {
        meter::spend(1);
        let path_bytes = self.path_bytes + segment_bytes;
        Place { value, path_bytes, prices: self.prices, room: self.room }
    }

    fn has_room(&self) -> bool {
        self.room.is_none_or(|room| room.get() > 0)
    }
}

impl<'a> Place<'a, &'a Value> {
    fn look(&self) -> &'a Value {
        meter::spend(1);
        self.value
    }
}

impl<'a> Node<'a, Metered> for Place<'a, &'a Value> {
    type Object = Place<'a, &'a Map<String, Value>>;
    type Array = Place<'a, &'a [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        Some(self.step_to(self.look().as_object()?, 1))
    }

    fn as_array(&self) -> Option<Self::Array> {
        Some(self.step_to(self.look().as_array()?.as_slice(), 1))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = self.look().as_str()?;
        meter::spend(self.prices.text + text.len() / BYTES_A_STEP);
        Some(text.into())
    }

    fn string_length(&self) -> Option<u64> {
        let text = self.look().as_str()?;
        meter::scan(text.len());
        Some(text.chars().count() as u64)
    }

    fn as_number(&self) -> Option<&'a Number> {
        self.look().as_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        self.look().is_null()
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.look())
    }

    fn equals_value(&self, expected: &Value) -> bool {
        cmp::equal(self.look(), expected)
    }

    /// The validator takes the value itself only to put it into a fault.
    fn to_value(&self) -> Cow<'a, Value> {
        let bytes = FAULT_BYTES + self.path_bytes + self.prices.quote;
        meter::spend(STEPS_A_FAULT);
        meter::build(bytes);
        // This is a key, which its fault names.
        let Some(room) = self.room else { return Cow::Borrowed(self.value) };
        let left = room.replace(room.get().saturating_sub(bytes));
        Cow::Borrowed(if left > 0 { &SOUND } else { &UNSOUND })
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(ptr::from_ref(self.value).addr()))
    }
}

impl<'a> Object<'a, Metered> for Place<'a, &'a Map<String, Value>> {
    type Node = Place<'a, &'a Value>;
    type MemberName = &'a str;
    type MembersIter = Place<'a, map::Iter<'a>>;

    fn len(&self) -> usize {
        self.value.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        meter::spend(1);
        let member = self.value.get(key).filter(|_| self.has_room())?;
        Some(self.step_to(member, key.len()))
    }

    fn members(&self) -> Self::MembersIter {
        self.step_to(self.value.iter(), 0)
    }
}

impl<'a> Iterator for Place<'a, map::Iter<'a>> {
    type Item = (&'a str, Place<'a, &'a Value>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, member) = self.value.next().filter(|_| self.has_room())?;
        if self.room.is_some() {
            // One fault can list all the keys of an object.
            meter::build(KEY_BYTES + key.len());
        }
        meter::spend(self.prices.key + key.len() / BYTES_A_STEP);
        Some((key, self.step_to(member, key.len())))
    }
}

impl<'a> Array<'a, Metered> for Place<'a, &'a [Value]> {
    type Node = Place<'a, &'a Value>;
    type ElementsIter = Place<'a, slice::Iter<'a, Value>>;

    fn len(&self) -> usize {
        self.value.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.step_to(self.value.iter(), 0)
    }

    fn is_unique(&self) -> bool {
        let mut seen = HashSet::new();
        self.value.iter().all(|item| seen.insert(Distinct(item)))
    }
}

impl<'a> Iterator for Place<'a, slice::Iter<'a, Value>> {
    type Item = Place<'a, &'a Value>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.value.next().filter(|_| self.has_room())?;
        Some(self.step_to(item, 1))
    }
}

/// An item of a list with `uniqueItems`. The library's hash ignores how lists nest and rounds large
/// integers, so a caller could make all items collide.
struct Distinct<'a>(&'a Value);

impl PartialEq for Distinct<'_> {
    fn eq(&self, other: &Self) -> bool {
        cmp::equal(self.0, other.0)
    }
}

impl Eq for Distinct<'_> {}

impl Hash for Distinct<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        meter::spend(STEPS_A_HASH);
        mem::discriminant(self.0).hash(state);
        match self.0 {
            Value::Null => {}
            Value::Bool(truth) => truth.hash(state),
            Value::Number(number) => {
                let float = number.as_f64().unwrap_or_default();
                match number.as_i128() {
                    Some(whole) => whole.hash(state),
                    // `1.0` is `1`.
                    None if float.fract() == 0.0 && float.abs() <= u64::MAX as f64 => {
                        (float as i128).hash(state);
                    }
                    None => float.to_bits().hash(state),
                }
            }
            Value::String(text) => {
                meter::scan(text.len());
                text.hash(state);
            }
            Value::Array(items) => {
                items.len().hash(state);
                items.iter().for_each(|item| Distinct(item).hash(state));
            }
            Value::Object(members) => {
                let mut members = Vec::from_iter(members);
                members.sort_unstable_by_key(|(key, _)| *key);
                members.len().hash(state);
                for (key, member) in members {
                    meter::scan(key.len());
                    (key, Distinct(member)).hash(state);
                }
            }
        }
    }
}
