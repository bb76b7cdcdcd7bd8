use std::{borrow::Cow, fmt, str::FromStr, time::Duration};

use jiff::fmt::friendly::SpanPrinter;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A length of time, written like `90s`, `1h 30m` or `7d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HumanDuration(pub Duration);

const DAY: u64 = 24 * 60 * 60;
/// Short enough to add to any clock, even one that counts nanoseconds in 64 bits.
const LONGEST: Duration = Duration::from_secs(100 * 366 * DAY);
const NEEDS_UNIT: &str = r#"a duration needs a unit, as in "90s", "15m", "1h" or "7d""#;
const NOT_A_DURATION: &str = r#"this is not a duration; write one like "90s", "15m", "1h" or "7d""#;
const TOO_LONG: &str = "a duration can be 100 years at most";

/// jiff's own parser wants units in falling order, and gives a month or a year no length without a
/// date. Here a month has 30.44 days, and a year 365.25.
const UNITS: [(&[&str], Duration); 10] = [
    (&["ns", "nsec", "nanos"], Duration::from_nanos(1)),
    (&["us", "µs", "usec"], Duration::from_micros(1)),
    (&["ms", "msec", "millis"], Duration::from_millis(1)),
    (&["s", "sec", "secs", "second", "seconds"], Duration::from_secs(1)),
    (&["m", "min", "mins", "minute", "minutes"], Duration::from_mins(1)),
    (&["h", "hr", "hrs", "hour", "hours"], Duration::from_hours(1)),
    (&["d", "day", "days"], Duration::from_secs(DAY)),
    (&["w", "wk", "wks", "week", "weeks"], Duration::from_secs(7 * DAY)),
    (&["month", "months"], Duration::from_secs(3044 * DAY / 100)),
    (&["y", "yr", "yrs", "year", "years"], Duration::from_secs(36525 * DAY / 100)),
];

impl FromStr for HumanDuration {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut rest = text.trim();
        if rest == "0" {
            return Ok(Self(Duration::ZERO));
        }
        if rest.parse::<f64>().is_ok() {
            return Err(NEEDS_UNIT);
        }
        let mut sum = Duration::ZERO;
        loop {
            let (number, after) =
                rest.split_at(rest.find(char::is_alphabetic).ok_or(NOT_A_DURATION)?);
            let unit_end = after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len());
            let (unit, after) = after.split_at(unit_end);
            sum += term(number, unit)?;
            if sum > LONGEST {
                return Err(TOO_LONG);
            }
            if after.is_empty() {
                return Ok(Self(sum));
            }
            rest = after;
        }
    }
}

/// A number of one unit, such as `1.5` of `h`.
fn term(number: &str, unit: &str) -> Result<Duration, &'static str> {
    // `30M` could be thirty months, which nobody who writes it means.
    if unit == "M" {
        return Err("the unit `M` is ambiguous; write `m` for minutes, or count in days");
    }
    let name = unit.to_ascii_lowercase();
    let (_, unit) =
        UNITS.iter().find(|(names, _)| names.contains(&&*name)).ok_or(NOT_A_DURATION)?;
    let number: String = number.split_whitespace().collect();
    let (whole, fraction) = number.split_once('.').unwrap_or((&number, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    if !is_digits(whole) || !is_digits(fraction) {
        return Err(NOT_A_DURATION);
    }
    let scale = u32::try_from(fraction.len()).ok().and_then(|places| 10_u128.checked_pow(places));
    let scale = scale.ok_or(NOT_A_DURATION)?;
    let digits: u128 = format!("{whole}{fraction}").parse().map_err(|_| TOO_LONG)?;
    let scaled = digits.checked_mul(unit.as_nanos()).ok_or(TOO_LONG)?;
    // Nothing is rounded, and a part of an hour or more comes to whole seconds.
    let grain = if *unit >= Duration::from_hours(1) { 1_000_000_000 } else { 1 };
    let nanos = scaled / scale;
    if scaled % scale != 0 || nanos % grain != 0 {
        return Err(NOT_A_DURATION);
    }
    nanos.try_into().map(Duration::from_nanos).map_err(|_| TOO_LONG)
}

impl fmt::Display for HumanDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // jiff counts a duration in hours at most.
        let days = self.0.as_secs() / DAY;
        let rest = self.0 - Duration::from_secs(days * DAY);
        let within_day = SpanPrinter::new().unsigned_duration_to_string(&rest).replace('µ', "u");
        match days {
            0 => f.write_str(&within_day),
            _ if rest.is_zero() => write!(f, "{days}d"),
            _ => write!(f, "{days}d {within_day}"),
        }
    }
}

impl From<HumanDuration> for Duration {
    fn from(duration: HumanDuration) -> Self {
        duration.0
    }
}

impl Serialize for HumanDuration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for HumanDuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

impl JsonSchema for HumanDuration {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "examples": ["90s", "15m", "1h", "7d"] })
    }
}

struct Visitor;

impl de::Visitor<'_> for Visitor {
    type Value = HumanDuration;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a duration such as "90s""#)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Self::Value, E> {
        Err(E::custom(NEEDS_UNIT))
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Self::Value, E> {
        Err(E::custom(NEEDS_UNIT))
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Self::Value, E> {
        Err(E::custom(NEEDS_UNIT))
    }
}
