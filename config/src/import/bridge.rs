//! `npx mcp-remote URL`: how a client that only starts processes reaches a URL. The gateway needs
//! no such bridge.

use indexmap::IndexMap;

use super::{
    entry::{Endpoint, Pairs, add_header},
    fields::Refusal,
    text::{Dialect, Scope, Text},
};
use crate::HttpMode;

/// What may precede the bridge. After anything else, such as `docker`, the URL may mean another host.
const LAUNCHERS: [&str; 7] = ["npx", "bunx", "pnpx", "pnpm", "dlx", "cmd", "c"];

/// The server behind the bridge, if `words` start one.
pub(super) fn unwrap(
    words: &[String],
    env: &IndexMap<String, String>,
    scope: &mut Scope<'_>,
) -> Result<Option<Endpoint>, Refusal> {
    let mut words = words.iter().map(String::as_str).skip_while(|word| is_launcher(word));
    if words.next().map(program) != Some("mcp-remote") {
        return Ok(None);
    }
    let (mut url, mut headers, mut mode) = (None, Pairs::new(), HttpMode::Auto);
    let mut used = Vec::new();
    while let Some(word) = words.next() {
        match word {
            "--header" => {
                let header = words.next().and_then(|header| header.split_once(':'));
                let (name, value) = header.ok_or("its `--header` is not NAME:VALUE")?;
                let value = header_value(value.trim(), env, &mut used, scope)?;
                add_header(&mut headers, name.trim().into(), value, scope);
            }
            "--transport" => match words.next() {
                Some("http-only") => mode = HttpMode::Http,
                Some("sse-only") => mode = HttpMode::Sse,
                _ => {}
            },
            "--allow-http" => {}
            // Dropping a filter would widen access, so the bridge stays and applies it.
            "--ignore-tool" => return Ok(None),
            _ if word.starts_with('-') => {
                let option = word.split(['=', ' ']).next().unwrap_or_default();
                scope.note(format!("the option `{option}` of mcp-remote was not carried over"));
            }
            _ if url.is_none() && word.starts_with(['h', '$', '{']) => {
                url = Some(scope.translate(word)?)
            }
            _ => {}
        }
    }
    let url = url.ok_or("it gives mcp-remote no URL")?;
    for name in env.keys().filter(|name| !used.contains(&name.as_str())) {
        scope.note(format!("`{name}` in `env` was not carried over"));
    }
    scope.note(if headers.is_empty() {
        "mcp-remote became a `url`; if it signed you in, put a token in `headers`"
    } else {
        "mcp-remote became a `url`"
    });
    Ok(Some(Endpoint::Url { url, headers, mode }))
}

fn is_launcher(word: &str) -> bool {
    word.starts_with('-') || LAUNCHERS.contains(&program(word))
}

/// A program's name, without folder, version or extension.
fn program(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or_default();
    if word.starts_with('@') { word } else { name.split(['@', '.']).next().unwrap_or_default() }
}

/// The bridge itself fills in `${NAME}`, from the entry's `env` or else from its own environment.
fn header_value<'w>(
    mut rest: &'w str,
    env: &IndexMap<String, String>,
    used: &mut Vec<&'w str>,
    scope: &mut Scope<'_>,
) -> Result<Text, Refusal> {
    let mut text = Text::default();
    while let Some((before, after)) = rest.split_once("${")
        && let Some((name, after)) = after.split_once('}')
    {
        text.append(&scope.translate(before)?);
        text.append(&match env.get(name) {
            Some(value) => scope.translate(value)?,
            None if matches!(scope.client.dialect(), Dialect::Plain | Dialect::Opencode) => {
                scope.variable(name, None)?
            }
            None => scope.translate(&format!("${{{name}}}"))?,
        });
        used.push(name);
        rest = after;
    }
    text.append(&scope.translate(rest)?);
    Ok(text)
}
