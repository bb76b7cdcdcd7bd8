//! The HTTP headers that mirror a modern request's body.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::{Json, Request, RpcError, code, meta, method};

/// The revision of a request.
pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
/// The session of a legacy request.
pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
/// Where a legacy stream is to be resumed.
pub const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
const MARK: &str = "x-mcp-header";
const PARAM_PREFIX: &str = "mcp-param-";
/// Each mark costs a reading of the arguments, and few servers take more headers than this.
const MAX_MARKS: usize = 100;

/// Whether the `Content-Type` is `media_type`, whatever its letter case and parameters.
pub fn has_content_type(headers: &HeaderMap, media_type: &str) -> bool {
    let value = headers.get(http::header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let essence = value.and_then(|value| value.split(';').next());
    essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case(media_type))
}

/// Writes the headers that mirror a modern request, whose `_meta` already names its revision.
pub fn write(request: &Request, headers: &mut HeaderMap) {
    for (header, value) in mirrored(request) {
        headers.extend(value.and_then(|value| encode(&value)).map(|value| (header, value)));
    }
}

/// Refuses a modern request whose headers are missing or disagree with its body.
pub fn check(request: &Request, headers: &HeaderMap) -> Result<(), RpcError> {
    for (header, value) in mirrored(request) {
        // A body that lacks the value is refused for that, with its own error.
        let Some(value) = value else { continue };
        if read(headers, &header)?.as_deref() != Some(&*value) {
            return Err(mismatch(&header, headers));
        }
    }
    Ok(())
}

/// The `Mcp-Param-*` headers of a request, to be checked once its tool is known.
pub fn params_of(headers: &HeaderMap) -> HeaderMap {
    let params = headers.iter().filter(|(name, _)| name.as_str().starts_with(PARAM_PREFIX));
    params.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// The arguments that a tool's schema marks with `x-mcp-header`.
#[derive(Debug, Clone, Default)]
pub struct MirroredArguments(Vec<(HeaderName, Vec<String>)>);

/// Why a tool's `x-mcp-header` marks cannot be honoured.
#[derive(Debug, thiserror::Error)]
#[error("x-mcp-header {mark} {fault}")]
pub struct InvalidMark {
    mark: Value,
    fault: &'static str,
}

impl MirroredArguments {
    /// Finds the marks in a tool's `inputSchema`.
    pub fn of_schema(schema: &Value) -> Result<Self, InvalidMark> {
        let mut found = Self::default();
        found.collect(schema, Some(&[]))?;
        Ok(found)
    }

    /// Writes a header for each marked argument that is present.
    pub fn write(&self, arguments: &Json, headers: &mut HeaderMap) {
        for (header, path) in &self.0 {
            let value = argument(arguments, path).and_then(|value| encode(&header_text(&value)));
            headers.extend(value.map(|value| (header.clone(), value)));
        }
    }

    /// Refuses headers that are missing or disagree with `arguments`.
    pub fn check(&self, arguments: &Json, headers: &HeaderMap) -> Result<(), RpcError> {
        for (header, path) in &self.0 {
            let agrees = match (read(headers, header)?, argument(arguments, path)) {
                (None, None) => true,
                (Some(sent), Some(value)) => match value.as_string() {
                    Some(text) => *text == *sent,
                    None => Json::parse(sent.into_owned())
                        .is_ok_and(|it| it.canonical() == value.canonical()),
                },
                _ => false,
            };
            if !agrees {
                return Err(mismatch(header, headers));
            }
        }
        Ok(())
    }

    /// `path` is the chain of `properties` that leads here, or none if anything else does.
    fn collect(&mut self, schema: &Value, path: Option<&[String]>) -> Result<(), InvalidMark> {
        if let Value::Array(schemas) = schema {
            return schemas.iter().try_for_each(|schema| self.collect(schema, None));
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                MARK => self.add(value, schema, path)?,
                "const" | "default" | "enum" | "examples" => {}
                "properties" => {
                    for (name, property) in value.as_object().into_iter().flatten() {
                        let path = path.map(|path| [path, std::slice::from_ref(name)].concat());
                        self.collect(property, path.as_deref())?;
                    }
                }
                _ => self.collect(value, None)?,
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        mark: &Value,
        schema: &Value,
        path: Option<&[String]>,
    ) -> Result<(), InvalidMark> {
        let invalid = |fault| InvalidMark { mark: mark.clone(), fault };
        let path = (path.filter(|path| !path.is_empty()))
            .ok_or_else(|| invalid("is not on a property that `properties` alone leads to"))?;
        let header = (mark.as_str().filter(|name| !name.is_empty()))
            .and_then(|name| HeaderName::try_from(format!("{PARAM_PREFIX}{name}")).ok())
            .ok_or_else(|| invalid("is not a header name"))?;
        let primitive = |it: &Value| matches!(it.as_str(), Some("string" | "integer" | "boolean"));
        let fits = match &schema["type"] {
            Value::Array(types) => types.iter().all(|it| primitive(it) || it == "null"),
            other => primitive(other),
        };
        if !fits {
            return Err(invalid("is not on a string, an integer or a boolean"));
        }
        if self.0.len() == MAX_MARKS {
            return Err(invalid("is one too many: a tool may have 100"));
        }
        if self.0.iter().any(|(other, _)| *other == header) {
            return Err(invalid("stands twice"));
        }
        self.0.push((header, path.to_vec()));
        Ok(())
    }
}

/// A tool's definition without its marks, if one is invalid. That is for a server which is sent no
/// such headers, and so has the tool all the same.
pub fn without_invalid_marks(tool: &Json) -> Option<Json> {
    let mut tool = tool.text().contains(MARK).then(|| tool.as_object())??;
    let mut schema = tool.read("inputSchema")?;
    MirroredArguments::of_schema(&schema).err()?;
    unmark(&mut schema);
    tool.set("inputSchema", schema);
    Some(tool.into())
}

fn unmark(schema: &mut Value) {
    schema.as_array_mut().into_iter().flatten().for_each(unmark);
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove(MARK);
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("const" | "default" | "enum" | "examples", _) => {}
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(unmark),
            (_, value) => unmark(value),
        }
    }
}

fn mirrored(request: &Request) -> [(HeaderName, Option<bytestring::ByteString>); 3] {
    let named_by = match &*request.method {
        method::CALL_TOOL | method::GET_PROMPT => Some("name"),
        method::READ_RESOURCE => Some("uri"),
        method::GET_TASK | method::UPDATE_TASK | method::CANCEL_TASK => Some("taskId"),
        _ => None,
    };
    [
        (PROTOCOL_VERSION, request.params.meta.string(meta::PROTOCOL_VERSION)),
        (METHOD, Some(request.method.clone())),
        (NAME, named_by.and_then(|key| request.params.members.string(key))),
    ]
}

fn argument(arguments: &Json, path: &[String]) -> Option<Json> {
    let step = |value: Json, key: &String| value.as_object()?.get(key).cloned();
    path.iter().try_fold(arguments.clone(), step).filter(|value| !value.is_null())
}

fn header_text(value: &Json) -> String {
    value.as_string().map_or_else(|| value.to_string(), |text| text.to_string())
}

fn sentinel(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

fn encode(text: &str) -> Option<HeaderValue> {
    let visible = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if visible && text.trim() == text && sentinel(text).is_none() {
        return HeaderValue::from_str(text).ok();
    }
    HeaderValue::try_from(format!("=?base64?{}?=", BASE64.encode(text))).ok()
}

/// The decoded value of a header that stands at most once.
fn read<'a>(headers: &'a HeaderMap, header: &HeaderName) -> Result<Option<Cow<'a, str>>, RpcError> {
    let mut values = headers.get_all(header).iter();
    let Some(value) = values.next() else { return Ok(None) };
    let decode = |text: &'a str| match sentinel(text) {
        Some(encoded) => String::from_utf8(BASE64.decode(encoded).ok()?).ok().map(Cow::Owned),
        None => Some(text.into()),
    };
    match value.to_str().ok().and_then(decode) {
        Some(text) if values.next().is_none() => Ok(Some(text)),
        _ => Err(RpcError::new(
            code::HEADER_MISMATCH,
            format!("Header mismatch: `{header}` is repeated or badly encoded"),
        )),
    }
}

fn mismatch(header: &HeaderName, headers: &HeaderMap) -> RpcError {
    let fault = if headers.contains_key(header) { "disagrees with the body" } else { "is missing" };
    RpcError::new(code::HEADER_MISMATCH, format!("Header mismatch: `{header}` {fault}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn marked(kind: &str) -> MirroredArguments {
        let schema = json!({"properties": {"at": {"type": kind, "x-mcp-header": "At"}}});
        MirroredArguments::of_schema(&schema).unwrap()
    }

    #[test]
    fn any_string_survives_the_trip_through_a_header() {
        for text in ["us-west1", "", " padded ", "a\r\nb: c", "世界", "=?base64?literal?="] {
            let (arguments, mut headers) = (json!({ "at": text }).into(), HeaderMap::new());
            marked("string").write(&arguments, &mut headers);
            assert_eq!(marked("string").check(&arguments, &headers), Ok(()));
            assert!(marked("string").check(&json!({"at": "other"}).into(), &headers).is_err());
        }
    }

    #[test]
    fn integers_are_compared_as_numbers() {
        let mut headers = HeaderMap::new();
        headers.insert("mcp-param-at", HeaderValue::from_static("42.0"));
        assert_eq!(marked("integer").check(&json!({"at": 42}).into(), &headers), Ok(()));
        assert!(marked("integer").check(&json!({}).into(), &headers).is_err());
    }

    #[test]
    fn marks_past_the_limit_name_the_limit() {
        let with_marks = |count| {
            let mark =
                |n| (format!("a{n}"), json!({"type": "string", "x-mcp-header": format!("A{n}")}));
            MirroredArguments::of_schema(
                &json!({"properties": Value::from_iter((0..count).map(mark))}),
            )
        };
        assert!(with_marks(MAX_MARKS).is_ok());
        let fault = with_marks(MAX_MARKS + 1).unwrap_err().to_string();
        assert!(fault.ends_with(&format!("may have {MAX_MARKS}")), "{fault}");
    }

    #[test]
    fn a_mark_below_an_array_is_invalid() {
        let schema =
            json!({"properties": {"a": {"items": {"type": "string", "x-mcp-header": "A"}}}});
        assert!(MirroredArguments::of_schema(&schema).is_err());
    }
}
