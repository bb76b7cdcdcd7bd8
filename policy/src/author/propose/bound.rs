//! The values that one argument usually has.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Number, Value};

/// A value is usual once it has been approved this often.
const OFTEN: usize = 3;
const MOST_VALUES: usize = 8;
/// Stands for a run of digits in a [`Bound::Shape`].
const DIGITS: char = '#';

#[derive(Debug)]
pub(super) enum Bound {
    /// One of these.
    OneOf(Vec<Value>),
    /// A number, from the first to the second.
    Between(Number, Number),
    /// An address where the callers have their own.
    AddressAt(Vec<String>),
    /// An id such as `ORD-1041`, with any digits.
    Shape(String),
}

impl Bound {
    /// The tightest that nearly all of `values` meet, or else the values that come up often.
    pub(super) fn of(values: &[&Value], domains: &BTreeSet<String>) -> Option<Self> {
        let texts = || values.iter().filter_map(|value| value.as_str());
        let one_of = || {
            let plain = values.iter().filter(|value| is_plain(value)).map(ToString::to_string);
            let often = frequent(plain).into_iter().filter_map(|it| it.parse().ok());
            Some(Self::OneOf(non_empty(often.collect())?))
        };
        let own = frequent(texts().filter_map(domain).filter(|it| domains.contains(it)));
        let candidates = [
            one_of(),
            Self::between(values),
            non_empty(own).map(Self::AddressAt),
            frequent(texts().filter_map(shape)).into_iter().next().map(Self::Shape),
        ];
        let suits = |bound: &Self| {
            values.iter().filter(|value| bound.admits(value)).count() * 10 >= values.len() * 9
        };
        candidates.into_iter().flatten().find(suits).or_else(one_of)
    }

    /// The largest twentieth are left out, so that one big approval does not set the limit.
    fn between(values: &[&Value]) -> Option<Self> {
        let numbers = sorted(values);
        let high = numbers.get(numbers.len().checked_sub(1 + numbers.len() / 20)?)?;
        Some(Self::Between(numbers.first()?.clone(), high.clone()))
    }

    /// Whether it says anything of what a call does.
    pub(super) fn is_tight(&self) -> bool {
        !matches!(self, Self::Shape(_))
    }

    pub(super) fn admits(&self, value: &Value) -> bool {
        match self {
            Self::OneOf(values) => values.contains(value),
            Self::Between(low, high) => {
                value.as_number().is_some_and(|it| (size(low)..=size(high)).contains(&size(it)))
            }
            Self::AddressAt(domains) => {
                value.as_str().and_then(domain).is_some_and(|it| domains.contains(&it))
            }
            Self::Shape(usual) => value.as_str().and_then(shape).as_ref() == Some(usual),
        }
    }

    /// Returns whether a value that was turned down is unlike all that this admits, once it has been
    /// drawn in. Texts are alike in any case of their letters, and numbers within a factor of two.
    pub(super) fn keep_away_from(&mut self, value: &Value, approved: &[&Value]) -> bool {
        if self.admits(value) {
            return false;
        }
        match (self, value) {
            (Self::OneOf(values), _) => values.iter().all(|usual| are_unlike(usual, value)),
            (Self::Between(low, high), Value::Number(number)) => {
                let mut far = sorted(approved);
                far.retain(|it| {
                    (size(low)..=size(high)).contains(&size(it)) && are_far(it, number)
                });
                let Some((first, last)) = far.first().zip(far.last()) else { return false };
                (*low, *high) = (first.clone(), last.clone());
                true
            }
            (Self::AddressAt(_), Value::String(text)) => domain(text).is_some(),
            _ => false,
        }
    }

    /// In CEL, on the expression `value`.
    pub(super) fn condition(&self, value: &str) -> String {
        match self {
            Self::OneOf(values) => format!("{value} in [{}]", literals(values, ", ")),
            Self::Between(low, high) => format!("{value} >= {low} && {value} <= {high}"),
            Self::AddressAt(domains) => {
                let domains: Vec<_> = domains.iter().map(|it| it.as_str().into()).collect();
                format!("email_domain({value}) in [{}]", literals(&domains, ", "))
            }
            Self::Shape(shape) => {
                format!("{value}.matches('^{}$')", shape.replace(DIGITS, "[0-9]+"))
            }
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OneOf(values) => f.write_str(&literals(values, " or ")),
            Self::Between(low, high) => write!(f, "from {low} to {high}"),
            Self::AddressAt(domains) => write!(f, "an address at {}", domains.join(" or ")),
            Self::Shape(shape) => write!(f, "like {shape}, with any digits for {DIGITS}"),
        }
    }
}

/// A JSON scalar is a CEL literal too. Single quotes only read better in a policy.
pub(super) fn literal(value: &Value) -> String {
    let json = value.to_string();
    match value.as_str() {
        Some(text) if !json.contains(['\'', '\\']) => format!("'{text}'"),
        _ => json,
    }
}

/// The domain of a plain e-mail address, in lower case.
pub(super) fn domain(address: &str) -> Option<String> {
    let is_plain = |part: &str| {
        !part.is_empty() && part.chars().all(|it| it.is_ascii_alphanumeric() || "._+-".contains(it))
    };
    let (mailbox, domain) = address.split_once('@')?;
    (is_plain(mailbox) && is_plain(domain)).then(|| domain.to_ascii_lowercase())
}

/// An id begins with letters. Digits alone could be a telephone's or an account's.
fn shape(text: &str) -> Option<String> {
    let is_id = text.starts_with(|it: char| it.is_ascii_alphabetic())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    let mut shape: Vec<_> =
        text.chars().map(|it| if it.is_ascii_digit() { DIGITS } else { it }).collect();
    shape.dedup_by(|next, last| *next == DIGITS && *last == DIGITS);
    (is_id && shape.contains(&DIGITS)).then(|| shape.into_iter().collect())
}

/// Whether whoever reads a policy would see all of it.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::String(text) => text.chars().all(|it| it == ' ' || it.is_ascii_graphic()),
        other => other.is_number() || other.is_boolean(),
    }
}

/// False where that cannot be told, as for values of two kinds.
fn are_unlike(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::String(one), Value::String(other)) => {
            !one.trim().eq_ignore_ascii_case(other.trim())
        }
        (Value::Number(one), Value::Number(other)) => are_far(one, other),
        (Value::Bool(one), Value::Bool(other)) => one != other,
        _ => false,
    }
}

fn are_far(one: &Number, other: &Number) -> bool {
    let (one, other) = (size(one), size(other));
    (one - other).abs() * 2.0 > one.abs().max(other.abs())
}

/// Those that come up often, the most frequent first.
fn frequent(all: impl Iterator<Item = String>) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    all.for_each(|it| *counts.entry(it).or_default() += 1);
    let mut often: Vec<_> = counts.into_iter().filter(|(_, count)| *count >= OFTEN).collect();
    often.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    often.into_iter().take(MOST_VALUES).map(|(it, _)| it).collect()
}

fn sorted(values: &[&Value]) -> Vec<Number> {
    let mut numbers: Vec<_> = values.iter().filter_map(|it| it.as_number().cloned()).collect();
    numbers.sort_by(|a, b| size(a).total_cmp(&size(b)));
    numbers
}

fn size(number: &Number) -> f64 {
    number.as_f64().unwrap_or(f64::NAN)
}

fn literals(values: &[Value], between: &str) -> String {
    values.iter().map(literal).collect::<Vec<_>>().join(between)
}

fn non_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}
