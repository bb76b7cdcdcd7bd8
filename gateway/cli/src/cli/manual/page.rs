//! A Markdown file of the repository.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub(super) struct Page {
    pub(super) path: PathBuf,
    /// Where its links and images lead.
    pub(super) links: Vec<String>,
    /// Its headings, as GitHub names them in a link.
    pub(super) anchors: Vec<String>,
    /// Its fenced blocks, each after its language.
    pub(super) blocks: Vec<(String, String)>,
    /// All that stands in backticks.
    spans: Vec<String>,
    /// The same, for each row of a table.
    pub(super) rows: Vec<Vec<String>>,
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        files("", "md").into_iter().map(Self::read).collect()
    }

    pub(super) fn read(path: impl AsRef<Path>) -> Self {
        let mut page = Self { path: root().join(path), ..Self::default() };
        let source = fs::read_to_string(&page.path).unwrap();
        let (mut text, mut language, mut row) = (String::new(), String::new(), 0);
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Text(piece) => text += &piece,
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.into_string());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (text, language) = (String::new(), name.into_string());
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::Start(Tag::TableRow) => row = page.spans.len(),
                Event::End(TagEnd::TableRow) => page.rows.push(page.spans[row..].to_vec()),
                _ => {}
            }
        }
        page
    }

    pub(super) fn blocks_in(&self, language: &str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |(its, _)| its == language).map(|(_, text)| text.as_str())
    }
}

/// The files with this extension under a folder of the repository, but none that a build leaves.
pub(super) fn files(folder: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(root().join(folder)).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if name.starts_with('.') || ["target", "node_modules"].contains(&name.as_str()) {
            continue;
        } else if entry.file_type().unwrap().is_dir() {
            found.extend(files(path, extension));
        } else if path.extension().is_some_and(|its| its == extension) {
            found.push(path);
        }
    }
    found
}

pub(super) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}
