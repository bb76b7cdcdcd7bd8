//! A server with a `url`, and whatever else has one.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, header::AUTHORIZATION};
use percent_encoding::percent_decode_str;
use url::Url;

use super::Reader;
use crate::{
    Endpoint, ServerUrl, Transport,
    file::{At, Headers, Server},
};

/// Headers that frame or route a message, which a fixed value would falsify.
const SET_BY_GATEWAY: [&str; 8] = [
    "connection",
    "content-length",
    "last-event-id",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
];

pub(crate) fn header_name(text: &str) -> Result<HeaderName, String> {
    let name: HeaderName = text
        .parse()
        .map_err(|_| "this is not a header's name; use letters, digits and `-`, with no `:`")?;
    if SET_BY_GATEWAY.contains(&name.as_str()) || name.as_str().starts_with("mcp-param-") {
        return Err(format!("the gateway sets the header `{name}` itself; remove it"));
    }
    Ok(name)
}

pub(super) fn transport(
    reader: &mut Reader<'_>,
    text: &At<String>,
    file: &Server,
) -> Option<Transport> {
    let Endpoint { url, headers, ca_file } =
        endpoint(reader, text, file.headers.as_ref(), file.ca_file.as_ref())?;
    let mode = file.transport.as_deref().copied().unwrap_or_default();
    Some(Transport::Http { url, headers, ca_file, mode })
}

pub(super) fn endpoint(
    reader: &mut Reader<'_>,
    text: &At<String>,
    given: Option<&Headers>,
    ca_file: Option<&At<String>>,
) -> Option<Endpoint> {
    let mut headers = headers(reader, given);
    let ca_file = ca_file.and_then(|path| reader.trusted_path(path));
    let mut url = reader.parse(text, http_url)?;
    if let Some(basic) = take_credentials(&mut url) {
        reader.parse(text, |_| add(&mut headers, AUTHORIZATION, header_value(&basic)?));
    }
    url.set_fragment(None);
    Some(Endpoint { url: ServerUrl(url), headers, ca_file })
}

pub(super) fn http_url(text: &str) -> Result<Url, String> {
    const FIX: &str = "write one like \"https://mcp.example.com/mcp\"";
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(format!("this URL does not start with http:// or https://; {FIX}"))
        }
        Err(error) => Err(format!("this is not a URL ({error}); {FIX}")),
    }
}

fn headers(reader: &mut Reader<'_>, given: Option<&Headers>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (key, value) in given.into_iter().flat_map(|given| given.iter()) {
        let header = reader.parse(key, header_name).zip(reader.parse(value, header_value));
        if let Some((name, value)) = header {
            reader.parse(key, |_| add(&mut headers, name, value));
        }
    }
    headers
}

fn add(headers: &mut HeaderMap, name: HeaderName, value: HeaderValue) -> Result<(), String> {
    match headers.try_insert(&name, value) {
        Ok(None) => Ok(()),
        Ok(Some(_)) => Err(format!("this sets the header `{name}` a second time; keep one")),
        Err(_) => Err("there are too many headers".into()),
    }
}

pub(super) fn header_value(text: &str) -> Result<HeaderValue, String> {
    let mut value = HeaderValue::from_str(text.trim())
        .map_err(|_| "a header's value is plain ASCII, with no line break or non-breaking space")?;
    value.set_sensitive(true);
    Ok(value)
}

/// Moves `user:password@` out of a URL, into the value of an `Authorization` header.
fn take_credentials(url: &mut Url) -> Option<String> {
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and(url.set_password(None)).ok()?;
    let bytes: Vec<u8> = percent_decode_str(&pair).collect();
    (pair != ":").then(|| format!("Basic {}", STANDARD.encode(bytes)))
}
