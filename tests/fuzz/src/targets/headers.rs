//! The headers that mirror a request: ours always pass, and a client's only if they say the same.
//!
//! An input is a request, a tool's input schema and then headers, a line each.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use lockgate_wire::headers::{self, MirroredArguments};
use lockgate_wire::{Body, Json, Message};

use super::Verdict;
use crate::tree::Tree;

pub(super) fn check(input: &[u8]) -> Verdict {
    let mut lines = input.split(|byte| *byte == b'\n');
    let body = Body::from_client(Bytes::copy_from_slice(lines.next().unwrap_or_default()));
    let schema = serde_json::from_slice(lines.next().unwrap_or_default()).unwrap_or_default();
    let (Ok(Body::Single(Message::Request(request))), Ok(marks)) =
        (body, MirroredArguments::of_schema(&schema))
    else {
        return Verdict::Refused;
    };
    let arguments = request.params.members.get("arguments").cloned().unwrap_or(Json::EMPTY_OBJECT);
    let passes = |headers: &HeaderMap| {
        headers::check(&request, headers).is_ok()
            && marks.check(&arguments, &headers::params_of(headers)).is_ok()
    };

    let mut ours = HeaderMap::new();
    headers::write(&request, &mut ours);
    marks.write(&arguments, &mut ours);
    assert!(passes(&ours), "{ours:?}");
    assert_eq!(decode(&ours["mcp-method"]), *request.method);
    for (name, value) in &ours {
        assert_eq!(value.as_bytes().trim_ascii(), value, "HTTP would trim it");
        let (mut without, mut twice) = (ours.clone(), ours.clone());
        without.remove(name);
        twice.append(name, value.clone());
        assert!(!passes(&without) && !passes(&twice), "{name} is not checked");
    }

    // A listener lets in no more.
    let theirs: HeaderMap = lines.filter_map(header).take(100).collect();
    let passed = passes(&theirs);
    for (name, value) in ours.iter().filter(|_| passed) {
        let (ours, theirs) = (decode(value), decode(&theirs[name]));
        let value = |text| Tree::read(text).map(|tree| tree.normal());
        let is_param = name.as_str().starts_with("mcp-param-");
        let same_value = is_param && value(&ours).is_some() && value(&ours) == value(&theirs);
        assert!(ours == theirs || same_value, "{name}: {theirs:?} passes for {ours:?}");
    }
    passed.into()
}

fn header(line: &[u8]) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_at(line.iter().position(|byte| *byte == b':')?);
    Some((name.try_into().ok()?, value[1..].trim_ascii().try_into().ok()?))
}

fn decode(value: &HeaderValue) -> String {
    let text = value.to_str().unwrap();
    match text.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).unwrap()).unwrap(),
        None => text.to_owned(),
    }
}
