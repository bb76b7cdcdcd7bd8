//! A server that is a REST API, with the document that describes it.

use std::path::Path;
use std::sync::Arc;

use lockgate_openapi::{Api, MAX_DOCUMENT, Settings};
use lockgate_source::Source;

use super::Reader;
use crate::file::{At, Server};
use crate::{ServerConfig, Transport, UserKey};

/// An operation that cannot be offered is a warning, and a fault of the whole document a fault.
pub(super) fn document(
    reader: &mut Reader<'_>,
    file: &Server,
    server: &ServerConfig,
) -> Option<Arc<Api>> {
    let text = file.openapi.as_ref()?;
    let Transport::Http { url, headers, .. } = &server.transport else { return None };
    let of_mcp = [
        ("transport", file.transport.as_ref().map(At::span)),
        ("revision", file.revision.as_ref().map(At::span)),
    ];
    for (key, span) in of_mcp.into_iter().filter_map(|(key, span)| Some((key, span?))) {
        reader.fault(span, format!("`{key}` does not apply to a server with `openapi`; remove it"));
    }
    if text.starts_with("http://") || text.starts_with("https://") {
        reader.fault(text.span(), "this names a file; download the document, and give its path");
        return None;
    }
    // Whoever can change the document decides where a tool's calls go.
    let path = reader.trusted_path(text)?;
    reader.inputs.push(path.clone());

    let mut headers = Vec::from_iter(headers.keys().map(|name| name.as_str()));
    if let Some(UserKey::Header { name, .. }) = &server.user_key {
        headers.push(name.as_str());
    }
    let settings = Settings { url: url.expose(), headers, offers: &|tool| server.offers(tool) };
    let api = reader.parse(text, |_| read(&path, &settings))?;
    for problem in api.problems() {
        reader.warn(text.span(), format!("server {}: {problem}", server.name));
    }
    reader.settings.imply(format!("servers.{}.document", server.name), api.fingerprint());
    Some(api.into())
}

fn read(path: &Path, settings: &Settings<'_>) -> Result<Api, String> {
    let fault = |cause| format!("{}: {cause}", path.display());
    if path.metadata().is_ok_and(|file| file.len() > MAX_DOCUMENT) {
        return Err(fault(format!("it is larger than {} MiB", MAX_DOCUMENT >> 20)));
    }
    let source = Source::read(path).map_err(|faults| faults.to_string())?;
    Api::read(source.text(), settings).map_err(fault)
}
