//! Values on their way to and from columns.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use lockgate_audit::{Digest, Outcome};
use lockgate_config::{KeyKind, PayloadMode};
use lockgate_core::{Owner, StopTarget};
use lockgate_policy::Kind;
use lockgate_wire::Json;
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::{CallId, CallState, PinState};

#[derive(Debug, Clone)]
pub(crate) enum Value<'a> {
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    Blob(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub(super) fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Blob(bytes) => Value::Blob(bytes.into_owned().into()),
        }
    }
}

pub(crate) trait ToValue: Sync {
    fn to_value(&self) -> Value<'_>;
}

pub(crate) trait FromValue: Sized {
    fn from_value(value: Value<'_>) -> Option<Self>;
}

/// A value that is kept as JSON text.
pub(crate) struct AsJson<T>(pub(crate) T);

/// Words that are kept with spaces between them.
pub(crate) struct Spaced(pub(crate) Vec<String>);

/// For each type: the kind of column, how to write `it`, and how to read `it` back.
macro_rules! columns {
    ($($type:ty: $kind:ident, |$out:ident| $write:expr, |$in:ident| $read:expr;)*) => {$(
        impl ToValue for $type {
            fn to_value(&self) -> Value<'_> {
                let $out = self;
                Value::$kind($write)
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value<'_>) -> Option<Self> {
                let Value::$kind($in) = value else { return None };
                $read
            }
        }
    )*};
}

columns! {
    i64: Integer, |it| *it, |it| Some(it);
    u64: Integer, |it| i64::try_from(*it).unwrap_or(i64::MAX), |it| it.try_into().ok();
    bool: Integer, |it| i64::from(*it), |it| Some(it != 0);
    Timestamp: Integer, |it| it.as_millisecond(), |it| Timestamp::from_millisecond(it).ok();
    String: Text, |it| it.into(), |it| Some(it.into_owned());
    Arc<str>: Text, |it| Cow::Borrowed(it), |it| Some(it.into());
    Json: Text, |it| it.text().into(), |it| Json::parse(it.into_owned()).ok();
    CallId: Text, |it| it.as_str().into(), |it| Some(CallId::from(&*it));
    CallState: Text, |it| it.as_str().into(), |it| word(&it);
    PinState: Text, |it| it.as_str().into(), |it| word(&it);
    Kind: Text, |it| it.as_str().into(), |it| word(&it);
    KeyKind: Text, |it| it.as_str().into(), |it| word(&it);
    Outcome: Text, |it| it.as_str().into(), |it| Outcome::named(&it);
    StopTarget: Text, |it| it.to_string().into(), |it| it.parse().ok();
    Spaced: Text, |it| it.0.join(" ").into(), |it| Some(Spaced(it.split(' ').map(Into::into).collect()));
    PayloadMode: Integer, |it| *it as i64, |it| MODES.into_iter().find(|mode| *mode as i64 == it);
    Vec<u8>: Blob, |it| it.into(), |it| Some(it.into_owned());
    Bytes: Blob, |it| Cow::Borrowed(it), |it| Some(it.into_owned().into());
    Digest: Blob, |it| Cow::Borrowed(&it.0), |it| (*it).try_into().ok().map(Digest);
}

const MODES: [PayloadMode; 3] = [PayloadMode::Kept, PayloadMode::Masked, PayloadMode::Digest];

fn word<T: DeserializeOwned>(text: &str) -> Option<T> {
    T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(text)).ok()
}

impl ToValue for Value<'_> {
    fn to_value(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            Self::Blob(bytes) => Value::Blob(Cow::Borrowed(bytes)),
            plain => plain.clone(),
        }
    }
}

impl ToValue for Owner {
    fn to_value(&self) -> Value<'_> {
        Value::Text(self.to_string().into())
    }
}

impl ToValue for str {
    fn to_value(&self) -> Value<'_> {
        Value::Text(self.into())
    }
}

impl<T: ToValue + ?Sized> ToValue for &T {
    fn to_value(&self) -> Value<'_> {
        (**self).to_value()
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Null => Some(None),
            value => T::from_value(value).map(Some),
        }
    }
}

impl<T: Serialize + Sync> ToValue for AsJson<T> {
    fn to_value(&self) -> Value<'_> {
        serde_json::to_string(&self.0).map_or(Value::Null, |text| Value::Text(text.into()))
    }
}

impl<T: DeserializeOwned> FromValue for AsJson<T> {
    fn from_value(value: Value<'_>) -> Option<Self> {
        let Value::Text(text) = value else { return None };
        serde_json::from_str(&text).ok().map(Self)
    }
}
