//! Holds the manual against the program.

mod generated;
mod page;

use std::fs;
use std::path::Path;

use clap::Parser;
use lockgate_config::{Config, Source};
use lockgate_policy::Policy;
use lockgate_policy::author::Cases;
use regex::Regex;

use self::page::{Page, files, root};
use super::Cli;

/// The reference is for looking things up. All the rest is read, so it must stay short.
const MOST_WORDS: usize = 20_000;

#[test]
fn the_pages_outside_the_reference_stay_short() {
    let pages = files("", "md").into_iter();
    let pages = pages.filter(|page| !page.starts_with(root().join("docs/reference")));
    let texts = pages.map(|page| fs::read_to_string(page).unwrap());
    let words: usize = texts.map(|text| text.split_whitespace().count()).sum();
    assert!(words <= MOST_WORDS, "they have {words} words");
}

#[test]
fn every_variable_header_and_metric_in_the_source_is_in_its_reference() {
    for (page, folders, pattern) in [
        ("commands", &["gateway/cli/src"][..], r#""(LOCKGATE_[A-Z_]+)""#),
        ("api", &["gateway/server/src", "admin-ui/src"], r#""(Lockgate-[A-Z]\w+)""#),
        ("api", &["gateway/engine/src"], r#""(lockgate/\w+)""#),
        ("api", &["gateway/server/src"], r#"\(Some\((?:\w+ @ \()?"([a-z]+)".* =>"#),
        (
            "operations",
            &["gateway", "admin-ui/src"],
            r#"(?:register|flag|gauges|counters)\(\s*"([a-z_]+)""#,
        ),
    ] {
        let (page, pattern) =
            (Page::read(format!("docs/reference/{page}.md")), Regex::new(pattern).unwrap());
        let sources = folders.iter().flat_map(|folder| files(folder, "rs"));
        let source: String = sources.map(|path| fs::read_to_string(path).unwrap()).collect();
        let names: Vec<_> = pattern.captures_iter(&source).map(|it| it[1].to_owned()).collect();
        assert!(!names.is_empty(), "nothing in the source matches {pattern}");
        let is_listed = |name: &str| page.rows.iter().flatten().any(|span| span.contains(name));
        assert_none(names.into_iter().filter(|name| !is_listed(name)));
    }
}

#[test]
fn every_link_within_the_repository_leads_somewhere() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_anchor = || Page::read(&path).anchors.iter().any(|it| it == anchor);
            if !(path.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert_none(broken);
}

#[test]
fn every_page_that_a_source_file_names_exists() {
    let mention = Regex::new(r"\bdocs/(reference|guides|explanation)/[a-z-]+\.md").unwrap();
    let sources = ["rs", "js", "go", "py", "toml", "yaml"].into_iter().flat_map(|it| files("", it));
    let source: String = sources.map(|path| fs::read_to_string(path).unwrap_or_default()).collect();
    let pages = mention.find_iter(&source).map(|page| page.as_str().to_owned());
    assert_none(pages.filter(|page| !root().join(page).exists()));
}

#[test]
fn the_index_leads_to_every_page() {
    let index = Page::read("docs/README.md");
    let targets = index.links.iter().filter_map(|link| link.split('#').next());
    let mut targets: Vec<_> = targets.map(|file| index.path.with_file_name(file)).collect();
    targets.push(index.path.clone());
    let lost = files("docs", "md").into_iter().filter(|page| !targets.contains(page));
    assert_none(lost.map(|page| page.display().to_string()));
}

#[test]
fn every_command_in_an_example_parses() {
    let pages = Page::all();
    let lines = pages.iter().flat_map(|page| page.blocks_in("sh")).flat_map(str::lines);
    let lines: Vec<_> = lines.filter(|line| line.starts_with("lockgate ")).collect();
    assert!(!lines.is_empty());
    assert_none(lines.into_iter().filter_map(|line| {
        let words = shlex::split(line).unwrap().into_iter();
        let parsed = Cli::try_parse_from(words.take_while(|word| !word.starts_with(['>', '|'])));
        parsed.err().map(|error| format!("{line}: {error}"))
    }));
}

/// An example may be part of a file, so it need not load. But all its keys must exist.
#[test]
fn every_key_in_an_example_belongs_to_one_of_the_files() {
    let knows_its_keys = |text: &str| {
        let source = Source::new("example", text);
        let faults = [
            Config::parse(&source, Path::new("lockgate.toml"), &|_| None).err(),
            Policy::compile(&source).err(),
            Cases::parse(&source).err(),
        ];
        let mut faults = faults.into_iter().map(Option::unwrap_or_default);
        source.toml_tree().is_ok() && faults.any(|it| !it.to_string().contains("unknown key"))
    };
    assert!(!knows_its_keys("listn = ''"));
    let pages = Page::all();
    let examples = pages.iter().flat_map(|page| page.blocks_in("toml"));
    assert_none(examples.filter(|text| !knows_its_keys(text)).map(str::to_owned));
}

#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<_> = faults.into_iter().collect();
    assert!(faults.is_empty(), "the manual and the program disagree on {faults:#?}");
}
