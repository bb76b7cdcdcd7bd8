//! One server of a client's file. The clients' keys do not clash, so one reader takes them all.

use std::{
    collections::BTreeSet,
    path::{Path, is_separator},
    time::Duration,
};

use indexmap::{IndexMap, IndexSet};

use super::{
    bridge,
    client::Client,
    container,
    fields::{Fields, Refusal},
    node::Node,
    render,
    text::{Scope, Text},
};
use crate::{
    HttpMode,
    check::{process::holds_arguments, remote::header_name},
    connect::{HOLD_HEADER, KEY_VARIABLE},
};

/// A server in the config's terms, which is known to load.
#[derive(Clone, PartialEq)]
pub(super) struct Entry {
    pub endpoint: Endpoint,
    /// These three are set once every file has had its say.
    pub disabled: bool,
    pub include_tools: Option<IndexSet<String>>,
    pub exclude_tools: IndexSet<String>,
    pub start_timeout: Option<Duration>,
    pub call_timeout: Option<Duration>,
    pub variables: BTreeSet<String>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Endpoint {
    Command { command: Text, args: Vec<Text>, env: Pairs, cwd: Option<Text> },
    Url { url: Text, headers: Pairs, mode: HttpMode },
}

pub(super) const IS_THE_GATEWAY: &str = "it points at Lockgate itself";

pub(super) type Pairs = IndexMap<String, Text>;

impl Entry {
    pub(super) fn read(
        mut fields: Fields,
        scope: &mut Scope<'_>,
        config_dir: &Path,
    ) -> Result<Self, Refusal> {
        let fields = &mut fields;
        let endpoint = endpoint(fields, scope, config_dir)?;
        let common = timeout(fields, scope, "timeout");
        let start_timeout = timeout(fields, scope, "startup_timeout_sec")
            .or(timeout(fields, scope, "startup_timeout_ms"))
            .or(common.filter(|_| scope.client == Client::Opencode));
        let entry = Self {
            endpoint,
            disabled: false,
            include_tools: None,
            exclude_tools: IndexSet::new(),
            start_timeout,
            call_timeout: timeout(fields, scope, "tool_timeout_sec").or(common),
            variables: std::mem::take(&mut scope.variables),
        };
        render::check(&entry)?;
        if entry.is_the_gateway() {
            return Err(IS_THE_GATEWAY.into());
        }
        entry.note_secrets(scope);
        for key in fields.rest() {
            scope.note(format!("`{key}` was not carried over{}", advice(key)));
        }
        Ok(entry)
    }

    pub(super) fn url(&self) -> Option<&str> {
        match &self.endpoint {
            Endpoint::Command { .. } => None,
            Endpoint::Url { url, .. } => Some(&url.written),
        }
    }

    fn is_the_gateway(&self) -> bool {
        match &self.endpoint {
            Endpoint::Command { command, args, .. } => {
                Path::new(&command.written).file_stem() == Some("lockgate".as_ref())
                    && args.iter().any(|arg| arg.written == "stdio")
            }
            Endpoint::Url { headers, .. } => {
                self.variables.contains(KEY_VARIABLE) || headers.contains_key(HOLD_HEADER)
            }
        }
    }

    fn note_secrets(&self, scope: &mut Scope<'_>) {
        let (Endpoint::Command { env: pairs, .. } | Endpoint::Url { headers: pairs, .. }) =
            &self.endpoint;
        for (name, _) in pairs.iter().filter(|(_, value)| !value.has_reference()) {
            let lower = name.to_ascii_lowercase();
            if ["auth", "key", "password", "secret", "token"].iter().any(|w| lower.contains(w)) {
                scope.note(format!(
                    "`{name}` was copied as it is; if it is secret, use a ${{VARIABLE}}"
                ));
            }
        }
    }
}

/// Brings the shapes of Cline, Zed and opencode into the one that the other clients share.
pub(super) fn flatten(mut fields: Fields) -> Fields {
    for key in ["transport", "command"] {
        let nested = fields.table_if_any(key);
        fields.0.extend(nested.0);
    }
    for (theirs, common) in [("path", "command"), ("environment", "env"), ("transportType", "type")]
    {
        if !fields.0.contains_key(common)
            && let Some(value) = fields.0.shift_remove(theirs)
        {
            fields.0.insert(common.into(), value);
        }
    }
    if let Some(Node::List(words)) = fields.0.get("command")
        && let Some((command, args)) = words.clone().split_first()
        && !fields.0.contains_key("args")
    {
        fields.0.insert("command".into(), command.clone());
        fields.0.insert("args".into(), Node::List(args.to_vec()));
    }
    fields
}

/// The command and its arguments, as the file spells them.
pub(super) fn words(fields: &Fields) -> Vec<String> {
    let Some(command) = fields.0.get("command") else { return Vec::new() };
    let args = match fields.0.get("args") {
        Some(Node::List(args)) => args.as_slice(),
        _ => &[],
    };
    std::iter::once(command).chain(args).cloned().filter_map(Node::into_text).collect()
}

fn endpoint(
    fields: &mut Fields,
    scope: &mut Scope<'_>,
    folder: &Path,
) -> Result<Endpoint, Refusal> {
    let kind = fields.text("type")?.or(fields.text("transport").ok().flatten());
    let kind = kind.map(|kind| kind.to_lowercase().replace(['-', '_', ' '], ""));
    let is_process = kind.as_deref() == Some("stdio") && fields.0.contains_key("command");
    let mode = match kind.as_deref() {
        None | Some("stdio" | "local" | "remote") => HttpMode::Auto,
        Some("http" | "streamablehttp") => HttpMode::Http,
        Some("sse") => HttpMode::Sse,
        Some(_) => return Err("its `type` is none of stdio, http and sse".into()),
    };
    let urls = [("httpUrl", HttpMode::Http), ("serverUrl", mode), ("url", mode)];
    for (key, mode) in urls {
        if let Some(url) = fields.text(key)?.filter(|url| !url.is_empty() && !is_process) {
            let url = scope.translate(&url)?;
            return Ok(Endpoint::Url { url, headers: headers(fields, scope)?, mode });
        }
    }
    match fields.text("command")? {
        Some(command) => process(command.trim(), fields, scope, folder),
        None => Err("it has neither a `command` nor a `url`".into()),
    }
}

fn process(
    line: &str,
    fields: &mut Fields,
    scope: &mut Scope<'_>,
    config_dir: &Path,
) -> Result<Endpoint, Refusal> {
    // Cursor accepts a whole command line.
    let mut words: Vec<String> = if holds_arguments(line) && !line.contains(['"', '\'']) {
        line.split_whitespace().map(Into::into).collect()
    } else {
        vec![line.into()]
    };
    words.extend(fields.texts("args")?.unwrap_or_default());
    let env = fields.text_table("env")?;
    if let Some(endpoint) = bridge::unwrap(&words, &env, scope)? {
        return Ok(endpoint);
    }
    let (command, args) = words.split_first().ok_or("its `command` is empty")?;

    // The client starts it in the workspace, and the gateway beside the config.
    let workspace = Text::literal(&scope.workspace.to_string_lossy());
    let workspace = (scope.workspace != config_dir).then_some(workspace);
    let cwd = fields.text("cwd")?.map(|cwd| scope.translate(&cwd)).transpose()?;
    let cwd = cwd.map(|cwd| within(workspace.as_ref(), cwd)).or(workspace);
    let command = scope.translate(command)?;
    let is_path = command.sample.contains(is_separator);
    Ok(Endpoint::Command {
        command: within(cwd.as_ref().filter(|_| is_path), command),
        args: args.iter().map(|arg| scope.translate(arg)).collect::<Result<_, _>>()?,
        env: environment(env, &words, fields, scope)?,
        cwd,
    })
}

fn within(folder: Option<&Text>, path: Text) -> Text {
    let is_anchored = path.written.starts_with(['/', '~', '$']) || path.written.contains(':');
    let Some(mut joined) = folder.filter(|_| !is_anchored).cloned() else { return path };
    joined.push_literal("/");
    joined.append(&path);
    joined
}

fn environment(
    given: IndexMap<String, String>,
    words: &[String],
    fields: &mut Fields,
    scope: &mut Scope<'_>,
) -> Result<Pairs, Refusal> {
    let mut env = Pairs::new();
    // Codex passes these on only if they are set.
    for item in fields.list("env_vars")? {
        let name = match item {
            Node::Table(table) => Fields(table).text("name")?,
            other => other.into_text(),
        };
        let name = name.ok_or("`env_vars` is not a list of names")?;
        env.insert(name.clone(), scope.variable(&name, Some(""))?);
    }
    // Like docker, the gateway must start without one that is not set.
    for name in container::passed_variables(words) {
        if !given.contains_key(name) {
            env.insert(name.into(), scope.variable(name, Some(""))?);
            scope
                .note("what `-e` passes to its container now comes from the gateway's environment");
        }
    }
    for (name, value) in given {
        env.insert(name, scope.translate(&value)?);
    }
    Ok(env)
}

fn headers(fields: &mut Fields, scope: &mut Scope<'_>) -> Result<Pairs, Refusal> {
    let mut headers = Pairs::new();
    for key in ["headers", "http_headers"] {
        for (name, value) in fields.text_table(key)? {
            add_header(&mut headers, name, scope.translate(&value)?, scope);
        }
    }
    for (name, variable) in fields.text_table("env_http_headers")? {
        add_header(&mut headers, name, scope.variable(&variable, None)?, scope);
    }
    if let Some(variable) = fields.text("bearer_token_env_var")? {
        let mut value = Text::literal("Bearer ");
        value.append(&scope.variable(&variable, None)?);
        add_header(&mut headers, "Authorization".into(), value, scope);
    }
    Ok(headers)
}

pub(super) fn add_header(headers: &mut Pairs, name: String, value: Text, scope: &mut Scope<'_>) {
    match header_name(&name) {
        Ok(_) => {
            headers.retain(|earlier, _| !earlier.eq_ignore_ascii_case(&name));
            headers.insert(name, value);
        }
        Err(why) => scope.note(format!("a header was not carried over: {why}")),
    }
}

fn timeout(fields: &mut Fields, scope: &mut Scope<'_>, key: &str) -> Option<Duration> {
    /// Cline takes no more seconds, and nobody gives a tool so few milliseconds.
    const MOST_SECONDS: f64 = 3600.0;

    let number = fields.number(key).transpose()?.ok();
    let counts_seconds = match key {
        "timeout" => scope.client.counts_seconds(),
        _ => Some(key.ends_with("_sec")),
    };
    let counts_seconds = counts_seconds.unwrap_or_else(|| {
        let is_small = number.is_some_and(|number| number <= MOST_SECONDS);
        let unit = if is_small { "seconds" } else { "milliseconds" };
        scope.note(format!("`timeout` was taken as {unit}; clients differ"));
        is_small
    });
    let seconds = number.map(|number| if counts_seconds { number } else { number / 1000.0 });
    // Less than a second is a count of seconds that was taken for milliseconds.
    let sensible = seconds.filter(|seconds| (1.0..=1e8).contains(seconds));
    if sensible.is_none() {
        scope.note(format!("`{key}` was not carried over: it is not between a second and 3 years"));
    }
    sensible.map(|seconds| Duration::from_millis((seconds * 1000.0).round() as u64))
}

fn advice(key: &str) -> &'static str {
    match key {
        "headersHelper" => ", and its command was not run; put what it prints in `headers`",
        "envFile" => "; put the file's variables in `env`",
        "auth" | "oauth" | "scopes" => "; put a token in `headers`",
        "alwaysAllow" | "autoApprove" => "; allow those tools in the policy",
        _ => "",
    }
}
