use std::{fmt, ops::Range, path::Path};

use crate::{Diagnostic, Diagnostics, Position};

/// The text of a file, with LF line ends and no byte order mark, and the name that errors use.
#[derive(Clone, PartialEq, Eq)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    /// Takes text that is already decoded. Spans count from [`Self::text`], not from `text`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let text = text.into().trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Self { name: name.into(), text: text.replace('\r', "\n") }
    }

    /// Decodes UTF-8, or UTF-16 with a byte order mark, which Windows PowerShell writes.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Result<Self, Diagnostics> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let source = Self::new(name, text);
        // UTF-32, and UTF-16 without a mark, decode without fault but are full of NULs.
        let is_fault = |c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER);
        match source.text.find(is_fault) {
            None => Ok(source),
            Some(at) => Err(source
                .diagnostic(at..at, "this is not UTF-8 text")
                .help("save the file with the encoding UTF-8")
                .into()),
        }
    }

    /// Reads and decodes a file.
    pub fn read(path: &Path) -> Result<Self, Diagnostics> {
        let name = path.display().to_string();
        let bytes = std::fs::read(path)
            .map_err(|error| Diagnostic::in_file(&name, format!("cannot read it: {error}")))?;
        Self::decode(name, &bytes)
    }

    /// The name that errors use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, which spans index by byte.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A fault that starts where `span` does.
    pub fn diagnostic(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::in_file(&self.name, message).at(self.position(span.start))
    }

    /// The line and column of a byte offset. One past the end counts as the end.
    pub fn position(&self, offset: usize) -> Position {
        let (before, _) = self.split_at(offset);
        let line = before.rsplit('\n').next().unwrap_or_default();
        Position { line: before.matches('\n').count() + 1, column: line.chars().count() + 1 }
    }

    pub(crate) fn split_at(&self, offset: usize) -> (&str, &str) {
        self.text.split_at(self.text.floor_char_boundary(offset))
    }
}

/// Leaves out the text, which may hold secrets.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}
