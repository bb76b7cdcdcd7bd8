use std::{
    collections::BTreeSet,
    fmt::Display,
    ops::Range,
    path::{Path, PathBuf},
    time::Duration,
};

use lockgate_source::{Diagnostic, Diagnostics, HumanDuration, Position, Source};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{
    Environment, Settings, Trail,
    expand::Expander,
    file::{At, File},
    paths,
};

/// One reading of a config file: what its values are relative to, and what is wrong so far.
pub(super) struct Reader<'a> {
    source: &'a Source,
    path: PathBuf,
    folder: PathBuf,
    env: Environment<'a>,
    private: Vec<PathBuf>,
    pub(super) trusted: Vec<PathBuf>,
    /// This file, and those that it takes values from.
    pub(super) inputs: Vec<PathBuf>,
    pub(super) settings: Settings,
    faults: Diagnostics,
    warnings: Vec<Diagnostic>,
    /// Places that need no further word: a string that did not expand is no URL either.
    settled: BTreeSet<Option<Position>>,
    /// Whether a faulty key was cut out, so that its absence means nothing.
    lost_keys: bool,
}

/// The values that must expand.
#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    All,
    /// Those of these dotted keys, in which `*` stands for any name.
    Only(&'a [&'a str]),
}

impl<'a> Reader<'a> {
    /// Expands the strings of `tree` and gives it its shape.
    pub(super) fn open(
        source: &'a Source,
        path: &Path,
        env: Environment<'a>,
        mut tree: Spanned<DeTable<'_>>,
        wanted: Wanted<'_>,
    ) -> Result<(Self, File), Diagnostics> {
        let path = std::path::absolute(path)
            .map_err(|error| Diagnostic::in_file(source.name(), error.to_string()))?;
        let mut reader = Self {
            source,
            folder: path.parent().unwrap_or(&path).to_owned(),
            private: vec![path.clone()],
            trusted: Vec::new(),
            inputs: Vec::new(),
            settings: Settings::default(),
            path,
            env,
            faults: Diagnostics::default(),
            warnings: Vec::new(),
            settled: BTreeSet::new(),
            lost_keys: false,
        };
        reader.expand(tree.get_mut(), wanted);
        (reader.inputs, reader.settings) = (reader.private.clone(), Settings::of(tree.get_ref()));
        let shaped = source.read_toml_tree(tree);
        let earlier = reader.faults.len();
        shaped.faults.into_iter().for_each(|fault| reader.report(fault));
        reader.lost_keys = reader.faults.len() > earlier;
        match shaped.value {
            Some(file) => Ok((reader, file)),
            None => Err(reader.faults.sorted()),
        }
    }

    /// Yields `value` only if nothing was wrong.
    pub(super) fn finish<T>(self, value: T) -> Result<T, Diagnostics> {
        if self.faults.is_empty() { Ok(value) } else { Err(self.faults.sorted()) }
    }

    pub(super) fn fault(&mut self, span: Range<usize>, message: impl Display) {
        self.report(self.source.diagnostic(span, message.to_string()));
    }

    /// Reports a missing key, unless it may be one that was reported as faulty.
    pub(super) fn missing(&mut self, span: Range<usize>, message: impl Display) {
        if !self.lost_keys {
            self.fault(span, message);
        }
    }

    pub(super) fn warn(&mut self, span: Range<usize>, message: impl Display) {
        self.warnings.push(self.source.diagnostic(span, message.to_string()));
    }

    /// Parses a string, and reports the error at its place.
    pub(super) fn parse<T, E: Display>(
        &mut self,
        text: &At<String>,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        parse(text).map_err(|error| self.fault(text.span(), error)).ok()
    }

    pub(super) fn parse_each<T, E: Display>(
        &mut self,
        texts: &[At<String>],
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Vec<T> {
        texts.iter().filter_map(|text| self.parse(text, &parse)).collect()
    }

    pub(super) fn timeout(
        &mut self,
        value: Option<&At<HumanDuration>>,
        default: Duration,
    ) -> Duration {
        let Some(value) = value else { return default };
        let HumanDuration(duration) = **value;
        if duration.is_zero() {
            self.fault(
                value.span(),
                "this cannot be zero; for no limit, write a long time: \"365d\"",
            );
        }
        duration
    }

    pub(super) fn absolute(&mut self, text: &At<String>) -> Option<PathBuf> {
        let path = paths::absolute(&self.folder, text, self.env);
        self.parse(text, |_| path)
    }

    /// A path that no server may reach.
    pub(super) fn private_path(&mut self, text: Option<&At<String>>, default: &str) -> PathBuf {
        let path = text.and_then(|text| self.absolute(text));
        let path = path.unwrap_or_else(|| self.folder.join(default));
        self.private.push(path.clone());
        path
    }

    /// A file that is no secret, but that no server may change.
    pub(super) fn trusted_path(&mut self, text: &At<String>) -> Option<PathBuf> {
        let path = self.absolute(text)?;
        self.trusted.push(path.clone());
        Some(path)
    }

    /// A file that the gateway writes. It is private, and must spoil nothing else that is.
    pub(super) fn output_path(&mut self, text: &At<String>) -> PathBuf {
        let Some(path) = self.absolute(text) else { return PathBuf::new() };
        let resolved = paths::resolved(&path);
        if self.private.iter().any(|private| paths::resolved(private) == resolved) {
            self.fault(text.span(), "the gateway has another use for this path; name a new file");
        }
        self.private.push(path.clone());
        path
    }

    /// The private path that a process could reach or redirect, if it were granted `path`.
    pub(super) fn exposed_by(&self, path: &Path) -> Option<&Path> {
        let granted = paths::resolved(path);
        let exposed = self.private.iter().find(|private| {
            let Trail { end, links, .. } = Trail::of(private);
            granted.starts_with(&end)
                || links.iter().chain([&end]).any(|place| place.starts_with(&granted))
        });
        exposed.map(PathBuf::as_path)
    }

    pub(super) fn private_paths(&self) -> Vec<PathBuf> {
        let both = self.private.iter().flat_map(|path| [path.clone(), paths::resolved(path)]);
        BTreeSet::from_iter(both).into_iter().collect()
    }

    pub(super) fn warnings(&self) -> Vec<Diagnostic> {
        self.warnings.clone()
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    fn report(&mut self, fault: Diagnostic) {
        if self.settled.insert(fault.position()) {
            self.faults.push(fault);
        }
    }

    fn expand(&mut self, root: &mut DeTable<'_>, wanted: Wanted<'_>) {
        let folder = self.folder.clone();
        let mut expander = Expander::new(&folder, self.env);
        // A disabled server's strings may fail, but its secret files stay private.
        let servers = root.get("servers").and_then(|servers| servers.get_ref().as_table());
        for server in servers.into_iter().flat_map(DeTable::values).filter(|s| is_disabled(s)) {
            for (span, _) in expander.tree(&mut server.clone()) {
                self.settled.insert(Some(self.source.position(span.start)));
            }
        }
        let failures: Vec<_> = root.iter_mut().flat_map(|(_, it)| expander.tree(it)).collect();
        for (span, error) in failures {
            match wanted {
                Wanted::Only(keys) if !keys.iter().any(|key| holds(root, key, span.start)) => {
                    self.settled.insert(Some(self.source.position(span.start)));
                }
                _ => self.fault(span, error),
            }
        }
        self.private.append(&mut expander.files);
    }
}

/// Whether the text at `offset` is within the value of the dotted `key`.
fn holds(table: &DeTable<'_>, key: &str, offset: usize) -> bool {
    let (first, rest) = key.split_once('.').unwrap_or((key, ""));
    let mut named = table.iter().filter(|(name, _)| first == "*" || name.get_ref() == first);
    named.any(|(_, value)| match value.get_ref().as_table() {
        Some(inner) if !rest.is_empty() => holds(inner, rest, offset),
        _ => value.span().contains(&offset),
    })
}

fn is_disabled(server: &Spanned<DeValue<'_>>) -> bool {
    server.get_ref().get("disabled").and_then(|value| value.get_ref().as_bool()) == Some(true)
}
