//! Rewrites the clients' variables in the config's own syntax. All other text stays text.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{MAIN_SEPARATOR_STR, Path},
};

use indexmap::IndexMap;

use super::{client::Client, fields::Refusal};
use crate::expand::is_variable;

/// A string of the config.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Text {
    /// As it is written, with references and escapes.
    pub written: String,
    /// The same with a stand-in for each reference, so that it can be checked before they are set.
    pub sample: String,
}

/// Which variables a client expands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// Claude Desktop, Codex and Zed expand none.
    Plain,
    /// `${...}`. The forms of Claude Code and the editors do not clash, so they are read as one.
    Braces,
    /// Gemini CLI expands `$NAME` too.
    Shell,
    /// `{env:NAME}` and `{file:PATH}`.
    Opencode,
}

/// The variable that stands for each VS Code input, by file and id.
pub(super) type Inputs = BTreeMap<(String, String), String>;

/// What the variables of one server mean.
pub(super) struct Scope<'a> {
    pub file: &'a str,
    /// Where that file lies.
    pub folder: &'a Path,
    pub client: Client,
    pub workspace: &'a Path,
    pub input_defaults: &'a IndexMap<String, String>,
    pub inputs: &'a mut Inputs,
    /// The variables that were referred to without a default.
    pub variables: BTreeSet<String>,
    pub notes: Vec<String>,
}

impl Text {
    pub(super) fn literal(text: &str) -> Self {
        let mut this = Self::default();
        this.push_literal(text);
        this
    }

    /// Text that is in the config's syntax already.
    pub(super) fn typed(text: &str) -> Self {
        let has_reference = text.replace("$${", "").contains("${");
        Self { written: text.into(), sample: if has_reference { "x" } else { text }.into() }
    }

    pub(super) fn has_reference(&self) -> bool {
        self.written != self.sample
    }

    pub(super) fn push_literal(&mut self, text: &str) {
        for c in text.chars() {
            self.push_char(c);
        }
    }

    pub(super) fn append(&mut self, other: &Self) {
        self.separate(&other.written);
        self.written += &other.written;
        self.sample += &other.sample;
    }

    fn push_char(&mut self, c: char) {
        for text in [&mut self.written, &mut self.sample] {
            if c == '{' && text.ends_with('$') {
                text.push('$');
            }
            text.push(c);
        }
    }

    fn push_reference(&mut self, reference: &str) {
        self.append(&Self { written: format!("${{{reference}}}"), sample: "x".into() });
    }

    /// A `$` of the text must not join what follows into an escape or a reference.
    fn separate(&mut self, next: &str) {
        if self.written.ends_with('$') && next.starts_with(['$', '{']) {
            let kept = self.written.trim_end_matches('$').len();
            let dollars = self.written.split_off(kept);
            self.written += &format!("${{LOCKGATE_DOLLAR:-{dollars}}}");
            self.sample.push('x');
        }
    }
}

impl Scope<'_> {
    pub(super) fn translate(&mut self, mut rest: &str) -> Result<Text, Refusal> {
        if self.client.dialect() == Dialect::Opencode {
            return self.opencode(rest);
        }
        let mut text = Text::default();
        while let Some((before, after)) = rest.split_once('$') {
            text.push_literal(before);
            rest = match self.reference(after, &mut text)? {
                Some(after) => after,
                None => {
                    text.push_literal("$");
                    after
                }
            };
        }
        text.push_literal(rest);
        Ok(text)
    }

    pub(super) fn variable(&mut self, name: &str, default: Option<&str>) -> Result<Text, Refusal> {
        let mut text = Text::default();
        match default {
            _ if !is_variable(name) => return Err("a variable has an unusable name".into()),
            Some(default) if default.contains(['{', '}']) => {
                return Err(format!("the default of `{name}` holds a brace"));
            }
            Some(default) => text.push_reference(&format!("{name}:-{default}")),
            None => {
                self.variables.insert(name.into());
                text.push_reference(name);
            }
        }
        Ok(text)
    }

    pub(super) fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn opencode(&mut self, given: &str) -> Result<Text, Refusal> {
        let mut parts = given.split('{');
        let mut text = Text::literal(parts.next().unwrap_or_default());
        for part in parts {
            let (inner, rest) = part.split_once('}').unwrap_or_default();
            match inner.split_once(':') {
                Some(("env", name)) => text.append(&self.variable(name, None)?),
                Some(("file", path)) => text.push_reference(&self.file_reference(path)?),
                _ => {
                    text.push_literal(&format!("{{{part}"));
                    continue;
                }
            }
            text.push_literal(rest);
        }
        Ok(text)
    }

    /// opencode takes a path to start at its own file, and the gateway at the config.
    fn file_reference(&self, path: &str) -> Result<String, Refusal> {
        let path = if path.starts_with("~/") { path.into() } else { self.folder.join(path) };
        let reference = format!("file:{}", path.display());
        if reference.contains(['{', '}']) {
            return Err("the path of a {file:...} holds a brace".into());
        }
        Ok(reference)
    }

    /// Adds the reference that follows a `$`, if one does, and yields what follows that.
    fn reference<'t>(
        &mut self,
        after: &'t str,
        text: &mut Text,
    ) -> Result<Option<&'t str>, Refusal> {
        let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let bare = after.strip_suffix(rest).filter(|name| is_variable(name));
        match (self.client.dialect(), braced, bare) {
            (Dialect::Braces | Dialect::Shell, Some((inner, rest)), _) => {
                Ok(self.braced(inner, text)?.then_some(rest))
            }
            (Dialect::Shell, _, Some(name)) => {
                text.append(&self.variable(name, None)?);
                Ok(Some(rest))
            }
            (_, None, None) => Ok(None),
            _ => {
                self.note(
                    "a `$` was kept as text, as its client does; write ${NAME} for a variable",
                );
                Ok(None)
            }
        }
    }

    /// Adds what `${inner}` stands for, and says whether it stands for anything.
    fn braced(&mut self, inner: &str, text: &mut Text) -> Result<bool, Refusal> {
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(n, d)| (n, Some(d)));
        match name.split_once(':').unwrap_or(("", name)) {
            ("", "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR") => {
                text.push_literal(&self.workspace.to_string_lossy());
            }
            ("", "workspaceFolderBasename") => {
                text.push_literal(
                    &self.workspace.file_name().unwrap_or_default().to_string_lossy(),
                );
            }
            ("", "pathSeparator" | "/") => text.push_literal(MAIN_SEPARATOR_STR),
            ("", "userHome") => text.push_reference("HOME"),
            ("" | "env", name) if is_variable(name) => text.append(&self.variable(name, default)?),
            ("input", id) => text.append(&self.input(id)?),
            ("file", path) if !path.contains('{') => text.push_reference(inner),
            (kind @ ("command" | "config" | "workspaceFolder" | "env" | "file"), _) => {
                return Err(format!("only its client can resolve this ${{{kind}:...}}"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Each input gets a variable of its own, so that one server's token cannot reach another.
    fn input(&mut self, id: &str) -> Result<Text, Refusal> {
        let key = (self.file.to_owned(), id.to_owned());
        let name = self.inputs.get(&key).cloned().unwrap_or_else(|| {
            let stem = id.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase();
            let mut name = format!("INPUT_{stem}");
            while self.inputs.values().any(|taken| *taken == name) {
                name += "_2";
            }
            name
        });
        self.inputs.insert(key, name.clone());
        self.note(format!("the input `{id}` is now the variable {name}"));
        self.variable(&name, self.input_defaults.get(id).map(String::as_str))
    }
}
