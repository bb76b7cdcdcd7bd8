//! YAML as the JSON that it stands for.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::{NonFiniteFloatPolicy, UserMessageFormatter};

use crate::Result;

const MAX_NODES: usize = 16_000_000;

/// A [`Value`] that takes an integer beyond 64 bits for a float, as it does when it reads JSON.
/// Documents that have passed through JavaScript have such bounds.
struct Node(Value);

struct NodeVisitor;

/// OpenAPI asks for YAML 1.2, in which `no` and `007` are texts.
pub(crate) fn parse(text: &str) -> Result<Value> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: MAX_NODES,
            max_events: 2 * MAX_NODES,
            // One response may well serve every operation. What aliases add in all stays limited.
            enforce_alias_anchor_ratio: false,
        },
    };
    match serde_saphyr::from_str_with_options(text, options) {
        Ok(Node(root)) => Ok(root),
        Err(error) => {
            Err(format!("it is not YAML: {}", error.render_with_formatter(&UserMessageFormatter)))
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor).map(Self)
    }
}

macro_rules! scalars {
    ($($visit:ident($scalar:ty $(as $cast:ty)?)),*) => {
        $(fn $visit<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(Value::from(scalar $(as $cast)?))
        })*
    };
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON has")
    }

    scalars!(visit_bool(bool), visit_str(&str), visit_i64(i64), visit_u64(u64), visit_f64(f64));
    scalars!(visit_i128(i128 as f64), visit_u128(u128 as f64));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut given: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Node(item)) = given.next_element()? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut given: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some((key, Node(member))) = given.next_entry()? {
            members.insert(key, member);
        }
        Ok(members.into())
    }
}
