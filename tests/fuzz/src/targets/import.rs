//! The importers: what they write loads, and what they say shows no secret.

use std::path::Path;

use lockgate_config::{Config, ImportContext, Source, starter};
use lockgate_policy::Policy;
use serde_json::Value;

use super::Verdict;
use crate::diagnostics;

/// What the seeds hold wherever a secret may stand.
const SECRET: &str = "hunter2";

/// A name for each dialect. Without an ending, the text tells JSON from TOML.
const NAMES: [&str; 4] =
    ["imported", "opencode.jsonc", ".gemini/settings.json", "claude_desktop_config.json"];

pub(super) fn check(input: &[u8]) -> Verdict {
    let accepted = NAMES.map(|name| Source::decode(name, input).is_ok_and(|it| imports(&it)));
    accepted.contains(&true).into()
}

fn imports(source: &Source) -> bool {
    let context = ImportContext {
        config_dir: "/nowhere/gate".into(),
        current_dir: "/nowhere/work".into(),
        home: Some("/nowhere/home".into()),
    };
    let imported = starter(std::slice::from_ref(source), &context);
    let said = match &imported {
        Ok(starter) => {
            starter.notes.iter().for_each(|note| diagnostics::check_line(note));
            starter.notes.join("\n")
        }
        Err(faults) => {
            diagnostics::check(faults, source);
            faults.to_string()
        }
    };
    assert!(!said.contains(SECRET) || may_be_said(source.text()), "a secret is shown: {said}");
    let Ok(starter) = imported else { return false };

    if let Err(faults) = Policy::compile(&Source::new("policy.toml", &starter.policy)) {
        // A rule beyond the policy's limits is refused there, since dropping it could widen access.
        let is_limit = |cause: &str| cause.contains("too long") || cause.contains("longer than");
        assert!(faults.iter().all(|it| is_limit(it.message())), "{faults}\n{}", starter.policy);
    }
    // Whether a URL or a file's contents will do is known only once the gateway starts.
    let is_open =
        |line: &str| line.contains("${file:") || (line.starts_with("url =") && line.contains("${"));
    if !starter.config.lines().any(|line| !line.starts_with("# ") && is_open(line)) {
        let config = Source::new("lockgate.toml", &starter.config);
        let variable = |name: &str| Some(if name == "HOME" { "/nowhere" } else { "x" }.to_owned());
        if let Err(faults) = Config::parse(&config, Path::new("/nowhere/lockgate.toml"), &variable)
        {
            panic!("{faults}\n{}", starter.config);
        }
    }
    true
}

/// Whether a mutation has moved the secret to where a name stands.
fn may_be_said(text: &str) -> bool {
    let json = jsonc_parser::parse_to_serde_value(text, &Default::default()).ok();
    json.or_else(|| toml::from_str(text).ok()).is_some_and(|file| is_in_a_name(&file, false))
}

fn is_in_a_name(value: &Value, is_private: bool) -> bool {
    const PRIVATE: [&str; 7] =
        ["args", "env", "environment", "headers", "headersHelper", "http_headers", "url"];

    match value {
        Value::String(text) => text.rfind(SECRET).is_some_and(|last| {
            let is_option = text.starts_with('-') && !text[..last].contains(['=', ' ']);
            let is_header = text[..last].to_lowercase().contains("mcp-param-");
            let is_variable = text[..last].contains('$') || text[..last].contains("{env:");
            !is_private || is_option || is_header || is_variable
        }),
        Value::Array(items) => items.iter().any(|item| is_in_a_name(item, is_private)),
        Value::Object(members) => members.iter().any(|(key, value)| {
            let is_private = PRIVATE.contains(&key.as_str()) || (is_private && value.is_string());
            key.contains(SECRET) || is_in_a_name(value, is_private)
        }),
        _ => false,
    }
}
