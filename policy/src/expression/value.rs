//! JSON as CEL values.

use std::collections::HashMap;

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;
use serde_json::Value;

/// A number by its value, however it was spelled: `500`, `500.0` and `5e2` are all `Int(500)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i64),
    /// Above `i64::MAX`.
    Uint(u64),
    Double(f64),
}

impl Number {
    pub(super) fn of(value: &dyn Val) -> Option<Self> {
        let int = || value.downcast_ref::<CelInt>().map(|n| Self::Int(*n.inner()));
        let uint = || value.downcast_ref::<CelUInt>().map(|n| Self::from(*n.inner()));
        let double = || value.downcast_ref::<CelDouble>().map(|n| Self::from(*n.inner()));
        int().or_else(uint).or_else(double)
    }

    pub(crate) fn as_f64(self) -> f64 {
        match self {
            Self::Int(n) => n as f64,
            Self::Uint(n) => n as f64,
            Self::Double(n) => n,
        }
    }

    /// The decimal digits of a whole number.
    pub(crate) fn digits(self) -> Option<String> {
        match self {
            Self::Int(n) => Some(n.to_string()),
            Self::Uint(n) => Some(n.to_string()),
            Self::Double(_) => None,
        }
    }
}

impl From<u64> for Number {
    fn from(n: u64) -> Self {
        i64::try_from(n).map_or(Self::Uint(n), Self::Int)
    }
}

impl From<f64> for Number {
    fn from(n: f64) -> Self {
        const INT_END: f64 = (1u64 << 63) as f64;
        let whole = n.fract() == 0.0 && (-INT_END..INT_END).contains(&n);
        if whole { Self::Int(n as i64) } else { Self::Double(n) }
    }
}

impl From<&serde_json::Number> for Number {
    fn from(n: &serde_json::Number) -> Self {
        let whole = n.as_i64().map(Self::Int).or_else(|| n.as_u64().map(Self::Uint));
        whole.unwrap_or_else(|| n.as_f64().unwrap_or(f64::NAN).into())
    }
}

/// Borrows every string, so the cost does not grow with their length.
pub(super) fn from_json(json: &Value) -> Box<dyn Val + '_> {
    match json {
        Value::Null => Box::new(CelNull),
        Value::Bool(truth) => Box::new(CelBool::from(*truth)),
        Value::Number(number) => match Number::from(number) {
            Number::Int(n) => Box::new(CelInt::from(n)),
            Number::Uint(n) => Box::new(CelUInt::from(n)),
            Number::Double(n) => Box::new(CelDouble::from(n)),
        },
        Value::String(text) => Box::new(CelString::from(text.as_str())),
        Value::Array(items) => {
            Box::new(CelList::from(items.iter().map(from_json).collect::<Vec<_>>()))
        }
        Value::Object(members) => {
            let members = members.iter().map(|(k, v)| (CelMapKey::from(k.as_str()), from_json(v)));
            Box::new(CelMap::from(members.collect::<HashMap<_, _>>()))
        }
    }
}

/// Empty for what is not text.
pub(super) fn text_of<'a>(value: &'a (dyn Val + '_)) -> &'a str {
    value.downcast_ref::<CelString>().map_or("", CelString::inner)
}

/// The handles in a text, a whole number or a list of those. Null holds none.
pub(super) fn handle_values(value: &dyn Val) -> Option<Vec<String>> {
    let one = |value: &dyn Val| match value.downcast_ref::<CelString>() {
        Some(text) => Some(text.inner().to_owned()),
        None => Number::of(value)?.digits(),
    };
    match value.downcast_ref::<CelList>() {
        Some(list) => list.inner().iter().map(|item| one(item.as_ref())).collect(),
        None if value.downcast_ref::<CelNull>().is_some() => Some(Vec::new()),
        None => Some(vec![one(value)?]),
    }
}

/// The handles in an argument, read exactly as those in a result.
pub(crate) fn handles_in(argument: &Value) -> Option<Vec<String>> {
    handle_values(from_json(argument).as_ref())
}
