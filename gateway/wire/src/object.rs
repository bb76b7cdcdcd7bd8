//! A JSON object, opened one level deep.

use std::collections::BTreeMap;
use std::fmt;

use bytestring::ByteString;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::strict::{RESERVED_KEYS, first_repeat};
use crate::{Json, JsonError, split};

/// The members of an object in their order, each still as text. No key stands twice.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Object(Vec<(ByteString, Json)>);

impl Object {
    /// An object with no members.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Opens `json`, which must be an object with no repeated or reserved key.
    pub fn parse(json: &Json) -> Result<Self, JsonError> {
        if !json.is_object() {
            return Err(serde_json::Error::custom("expected an object").into());
        }
        let mut parts = split::parts(json.text());
        let mut members = Vec::new();
        while let Some((key, value)) = parts.next().zip(parts.next()) {
            members.push((json.unquote(key)?, json.part(value)));
        }
        // An edit could bring such a key to the front, and what was stored could not be read back.
        if members.iter().any(|(key, _)| key.starts_with(RESERVED_KEYS)) {
            return Err(JsonError::ReservedKey);
        }
        match first_repeat(&members, |(key, _)| key) {
            Some(key) => Err(JsonError::RepeatedKey(key.to_owned())),
            None => Ok(Self(members)),
        }
    }

    /// The member named `key`.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Whether there is a member named `key` that is not `null`.
    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| !value.is_null())
    }

    /// Whether the member named `key` is `true`.
    pub fn is_true(&self, key: &str) -> bool {
        self.get(key) == Some(&Json::TRUE)
    }

    /// The member named `key`, if it is a string.
    pub fn string(&self, key: &str) -> Option<ByteString> {
        self.get(key)?.as_string()
    }

    /// The member named `key`, if it is an object.
    pub fn object(&self, key: &str) -> Option<Self> {
        self.get(key)?.as_object()
    }

    /// The member named `key`, if it is a `T`.
    pub fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.get(key)?.read()
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut Json> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    /// Replaces a member where it stands, or adds it at the end.
    pub fn set(&mut self, key: impl Into<ByteString>, value: impl Into<Json>) {
        let (key, value) = (key.into(), value.into());
        match self.0.iter_mut().find(|(name, _)| *name == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key, value)),
        }
    }

    /// [`Self::set`], for building an object in one expression.
    #[must_use]
    pub fn with(mut self, key: &'static str, value: impl Into<Json>) -> Self {
        self.set(ByteString::from_static(key), value);
        self
    }

    /// [`Self::with`], if there is a value.
    #[must_use]
    pub fn with_some(self, key: &'static str, value: Option<impl Into<Json>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Takes a member out.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        let index = self.0.iter().position(|(name, _)| name == key)?;
        Some(self.0.remove(index).1)
    }

    /// Keeps the members whose key passes `keep`.
    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|(key, _)| keep(key));
    }

    /// Edits the object named `key`, which is made if missing and dropped if left empty.
    pub fn edit(&mut self, key: &'static str, edit: impl FnOnce(&mut Self)) {
        let before = self.object(key).unwrap_or_default();
        let mut inner = before.clone();
        edit(&mut inner);
        if inner == before {
            return;
        }
        if inner.is_empty() {
            self.remove(key);
        } else {
            self.set(key, inner);
        }
    }

    /// The members, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.0.iter().map(|(key, value)| (&**key, value))
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Closes the object.
    pub fn to_json(&self) -> Json {
        if self.is_empty() {
            return Json::EMPTY_OBJECT;
        }
        let mut text = String::with_capacity(self.size_hint());
        self.write(&mut text, None);
        Json::assembled(text)
    }

    /// About how many bytes its text has.
    pub fn size_hint(&self) -> usize {
        self.iter().map(|(key, value)| key.len() + value.text().len() + 4).sum::<usize>() + 2
    }

    /// Appends the object to `out`, with `last` as one more member.
    pub(crate) fn write(&self, out: &mut String, last: Option<(&str, &Json)>) {
        self.write_by(out, last, |out, value| out.push_str(value.text()));
    }

    /// [`Self::write`], which leaves each value to `write_value`.
    pub(crate) fn write_by(
        &self,
        out: &mut String,
        last: Option<(&str, &Json)>,
        write_value: impl FnMut(&mut String, &Json),
    ) {
        write_members(out, self.iter().chain(last), write_value);
    }
}

/// Writes an object of `members`, and leaves each value to `write_value`.
pub(crate) fn write_members<'a, V>(
    out: &mut String,
    members: impl Iterator<Item = (&'a str, V)>,
    mut write_value: impl FnMut(&mut String, V),
) {
    out.push('{');
    for (index, (key, value)) in members.enumerate() {
        if index > 0 {
            out.push(',');
        }
        write_string(out, key);
        out.push(':');
        write_value(out, value);
    }
    out.push('}');
}

pub(crate) fn write_string(out: &mut String, text: &str) {
    // With no early way out, many bytes are looked at in one step.
    if text.bytes().fold(false, |any, byte| any | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
    {
        out.push_str(Json::of(text).text());
    } else {
        out.push('"');
        out.push_str(text);
        out.push('"');
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        object.to_json()
    }
}

/// For many members, since each [`Object::set`] looks through all that are there.
impl From<BTreeMap<&str, Json>> for Object {
    fn from(members: BTreeMap<&str, Json>) -> Self {
        Self(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_json().fmt(f)
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&Json::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
