//! A tool's result for a response.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use http::header::{CONTENT_TYPE, HeaderName, LINK, LOCATION, RETRY_AFTER};
use http::{HeaderMap, Response, StatusCode};
use lockgate_wire::toward_client::text_block;
use lockgate_wire::{Json, Object};

use crate::Operation;
use crate::body::{essence, is_json};

/// The headers that a model needs to go on. Others, such as `Set-Cookie`, are not its business.
const SHOWN: [HeaderName; 3] = [LOCATION, LINK, RETRY_AFTER];

impl Operation {
    /// The result for a response. `strike` takes secrets out of its text.
    pub fn result(&self, response: &Response<Bytes>, strike: &dyn Fn(&str) -> String) -> Object {
        let status = response.status();
        let media_type = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let media_type = media_type.unwrap_or_default();
        let text = decode(response.body(), media_type).map(|text| strike(&text));
        let headers = shown(response.headers()).map(|lines| text_block(&strike(&lines)));

        // 303 is how a server says that it has done the work, and where the outcome is.
        if !status.is_success() && status != StatusCode::SEE_OTHER {
            let said = text.unwrap_or_default();
            let told = format!("The API answered with HTTP {status}.\n{said}");
            return of([text_block(told.trim_end())].into_iter().chain(headers))
                .with("isError", Json::TRUE);
        }
        let (block, value) = match text {
            _ if response.body().is_empty() || !status.is_success() => {
                (text_block(&format!("The API answered with HTTP {status}.")), None)
            }
            Some(text) => (text_block(&text), Some(value_of(text, media_type))),
            None => (binary_block(response.body(), media_type), None),
        };
        self.success([block].into_iter().chain(headers), value)
    }

    /// The result for a success whose body was lost to `cause`.
    pub fn result_without_body(&self, status: StatusCode, cause: &str) -> Object {
        let told = format!(
            "The API answered with HTTP {status}, so the call has run. Its body is missing: {cause}."
        );
        self.success([text_block(&told)], None)
    }

    fn success(&self, blocks: impl IntoIterator<Item = Json>, value: Option<Json>) -> Object {
        let structured = match &self.output {
            Some(output) => Some(output.structure(value.as_ref())),
            None => value.filter(Json::is_object),
        };
        of(blocks).with_some("structuredContent", structured)
    }
}

/// The result for arguments of which no request can be made.
pub fn refusal(cause: &str) -> Object {
    of([text_block(&format!("Nothing was sent: {cause}."))]).with("isError", Json::TRUE)
}

fn of(blocks: impl IntoIterator<Item = Json>) -> Object {
    Object::new().with("content", Json::array(&Vec::from_iter(blocks)))
}

/// None for a body that is no text. Whatever can be text is, since guards read no base64.
fn decode(body: &[u8], media_type: &str) -> Option<String> {
    let parameters = media_type.split(';').filter_map(|it| it.trim().split_once('='));
    let mut labels = parameters.filter(|(name, _)| name.eq_ignore_ascii_case("charset"));
    let named = labels.find_map(|(_, it)| Encoding::for_label(it.trim_matches('"').as_bytes()));
    let (text, _, is_malformed) = named.unwrap_or(UTF_8).decode(body);
    let is_said_to_be = is_json(media_type) || essence(media_type).starts_with("text/");
    (is_said_to_be || !(is_malformed || text.contains('\0'))).then(|| text.into_owned())
}

/// The JSON in a text, or else the text as a string. Many a server mislabels its JSON.
fn value_of(text: String, media_type: &str) -> Json {
    let text = Bytes::from(text);
    match Json::parse(text.clone()) {
        Ok(json)
            if (is_json(media_type) || json.text().starts_with(['{', '[']))
                && json.check_unambiguous().is_ok() =>
        {
            json
        }
        _ => Json::from(&*String::from_utf8_lossy(&text)),
    }
}

fn shown(headers: &HeaderMap) -> Option<String> {
    let wanted = headers.iter().filter(|(name, _)| SHOWN.contains(name));
    let lines =
        wanted.filter_map(|(name, value)| Some(format!("{name}: {}", value.to_str().ok()?)));
    Some(Vec::from_iter(lines).join("\n")).filter(|lines| !lines.is_empty())
}

fn binary_block(body: &[u8], media_type: &str) -> Json {
    let data = STANDARD.encode(body);
    let essence = essence(media_type);
    let media_type = if essence.is_empty() { "application/octet-stream" } else { &essence };
    let typed = Object::new().with("mimeType", media_type);
    match media_type.split_once('/') {
        Some((kind @ ("image" | "audio"), _)) => typed.with("type", kind).with("data", &*data),
        _ => {
            let resource = typed.with("uri", "openapi://response").with("blob", &*data);
            Object::new().with("type", "resource").with("resource", resource)
        }
    }
    .into()
}
