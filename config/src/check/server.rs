use std::{num::NonZeroUsize, sync::Arc, time::Duration};

use globset::{Glob, GlobBuilder, GlobMatcher, GlobSet};

use super::{Reader, oauth, openapi, process, remote, tool_override, user_key};
use crate::{
    ClientFeature, HttpMode, ServerConfig, ServerName, ServerRevision, Transport,
    file::{At, File, Server},
};

pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_mins(5);

pub(super) fn all(reader: &mut Reader<'_>, file: &File) -> Vec<Arc<ServerConfig>> {
    // No sandbox may reach a key, whichever server comes first.
    for server in file.servers.values() {
        if let Some(key) = server.client_key_file.as_ref().or(server.client_cert_file.as_ref()) {
            reader.private_path(Some(key), "");
        }
    }
    let enabled = file.servers.iter().filter(|(_, server)| !server.disabled);
    enabled.filter_map(|(name, server)| one(reader, name, server).map(Arc::new)).collect()
}

fn one(reader: &mut Reader<'_>, name: &At<String>, file: &Server) -> Option<ServerConfig> {
    let transport = transport(reader, name, file);
    let name = reader.parse(name, |name| {
        ServerName::new(name).map_err(|why| format!("{why}; try `{}`", ServerName::nearest(name)))
    });
    let default_list_wait = Duration::from_millis(if file.command.is_some() { 4000 } else { 1500 });
    let oauth = oauth::table(reader, file, transport.as_ref());
    let max_sessions = file.max_sessions.map_or(1000, NonZeroUsize::get);
    let follows_room = file.command.is_some() && file.max_sessions.is_none();
    // `name` and `transport` come last, so that the faults of the other keys are reported too.
    let mut server = ServerConfig {
        openapi: None,
        oauth,
        user_key: user_key::table(reader, file, transport.as_ref()),
        client_certificate: oauth::certificate(reader, file, transport.as_ref()),
        revision: revision(reader, file, transport.as_ref()),
        share: file.share,
        trust_annotations: file.trust_annotations,
        follow_changes: file.follow_changes,
        include_tools: file.include_tools.as_ref().map(|patterns| globs(reader, patterns)),
        exclude_tools: globs(reader, &file.exclude_tools),
        tools: tool_override::all(reader, file),
        allow_methods: reader.parse_each(&file.allow_methods, method),
        start_timeout: reader.timeout(file.start_timeout.as_ref(), Duration::from_secs(30)),
        idle_timeout: reader.timeout(file.idle_timeout.as_ref(), IDLE_TIMEOUT),
        call_timeout: reader.timeout(file.call_timeout.as_ref(), Duration::from_hours(1)),
        reap_after: reader.timeout(file.reap_after.as_ref(), Duration::from_mins(10)),
        max_sessions,
        assured_sessions: if follows_room { 32 } else { max_sessions },
        max_calls: file.max_calls.map_or(10_000, NonZeroUsize::get),
        list_ttl: file.list_ttl.map_or(Duration::from_secs(60), Duration::from),
        list_wait: file.list_wait.map_or(default_list_wait, Duration::from),
        check_arguments: file.check_arguments.unwrap_or(true),
        bridge_tasks: file.bridge_tasks.unwrap_or(true),
        client_features: file.client_features.clone().unwrap_or_else(|| ClientFeature::ALL.into()),
        name: name?,
        transport: transport?,
    };
    // What is offered of a document depends on the other keys.
    server.openapi = openapi::document(reader, file, &server);
    Some(server)
}

fn transport(reader: &mut Reader<'_>, name: &At<String>, file: &Server) -> Option<Transport> {
    let of_command = [
        ("args", file.args.as_ref().map(At::span)),
        ("env", file.env.as_ref().map(At::span)),
        ("cwd", file.cwd.as_ref().map(At::span)),
        ("sandbox", file.sandbox.as_ref().map(At::span)),
        ("danger_unconfined", file.danger_unconfined.as_ref().map(At::span)),
    ];
    let of_url = [
        ("openapi", file.openapi.as_ref().map(At::span)),
        ("headers", file.headers.as_ref().map(At::span)),
        ("ca_file", file.ca_file.as_ref().map(At::span)),
        ("client_cert_file", file.client_cert_file.as_ref().map(At::span)),
        ("oauth", file.oauth.as_ref().map(At::span)),
        ("transport", file.transport.as_ref().map(At::span)),
    ];
    let (transport, needs, misplaced) = match (&file.command, &file.url) {
        (Some(command), None) => (process::transport(reader, command, file), "url", &of_url[..]),
        (None, Some(url)) => (remote::transport(reader, url, file), "command", &of_command[..]),
        (Some(_), Some(url)) => {
            reader.fault(url.span(), "a server has `command` or `url`, not both; remove one");
            return None;
        }
        (None, None) if file.openapi.is_some() => {
            let cause = "needs the `url` of its API; the document's `servers` are not used";
            reader.missing(name.span(), format!("server `{}` {cause}", name.as_str()));
            return None;
        }
        (None, None) => {
            let cause = format!("server `{}` needs a `command` or a `url`", name.as_str());
            reader.missing(name.span(), cause);
            return None;
        }
    };
    for (key, span) in misplaced.iter().filter_map(|(key, span)| Some((key, span.clone()?))) {
        reader.fault(span, format!("`{key}` applies only to a server with a `{needs}`; remove it"));
    }
    transport
}

fn revision(
    reader: &mut Reader<'_>,
    file: &Server,
    transport: Option<&Transport>,
) -> Option<ServerRevision> {
    let revision = file.revision.as_ref()?;
    let is_sse = matches!(transport, Some(Transport::Http { mode: HttpMode::Sse, .. }));
    if is_sse && **revision == ServerRevision::V2026_07_28 {
        reader.fault(revision.span(), "this revision has no `transport = \"sse\"`; remove one");
    }
    Some(**revision)
}

fn globs(reader: &mut Reader<'_>, patterns: &[At<String>]) -> GlobSet {
    GlobSet::new(reader.parse_each(patterns, glob)).unwrap_or_else(|_| {
        reader.fault(patterns.first().map_or(0..0, At::span), "these patterns are too complex");
        GlobSet::empty()
    })
}

/// The server's part and the tool's of a pattern. One with no `/` could match no tool.
pub(super) fn split_pattern(pattern: &str) -> Result<(&str, &str), String> {
    match pattern.split_once('/') {
        Some(parts) => Ok(parts),
        None if pattern == "*" => Ok(("*", "*")),
        None => Err("a glob here is on `SERVER/TOOL`; write one like \"pay/*\"".into()),
    }
}

pub(super) fn matcher(pattern: &str) -> Result<GlobMatcher, String> {
    let glob = glob(pattern)?;
    // `compile_matcher` panics where this fails.
    GlobSet::new([&glob]).map_err(|_| "this pattern is too complex")?;
    Ok(glob.compile_matcher())
}

fn glob(pattern: &str) -> Result<Glob, String> {
    if pattern.trim() != pattern {
        return Err("this glob starts or ends in a space, so it would miss its tool".into());
    }
    let built = GlobBuilder::new(pattern).backslash_escape(true).build();
    built.map_err(|error| format!("this is not a glob: {}", error.kind()))
}

fn method(name: &str) -> Result<String, &'static str> {
    if name.is_empty() || name.contains(|c: char| c == '*' || c.is_whitespace()) {
        return Err("this is not a method; name each in full, like \"vendor/status\"");
    }
    Ok(name.to_owned())
}
