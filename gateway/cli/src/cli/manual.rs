//! Holds the manual against the program.

mod page;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use clap::{Command, CommandFactory, Parser};
use lockgate_audit::Event;
use lockgate_config::{Config, Source};
use lockgate_policy::Policy;
use lockgate_policy::author::Cases;
use regex::Regex;

use self::page::{Page, files};
use super::Cli;

/// The reference gives these once, for all commands that take them.
const COMMON_FLAGS: [&str; 3] = ["--config", "--url", "--json"];

#[test]
fn every_command_has_a_row_with_exactly_its_flags() {
    Cli::command().debug_assert();
    let (reference, flag) =
        (Page::read("docs/reference/commands.md"), Regex::new("--[a-z-]+").unwrap());
    let mut faults = Vec::new();
    for (name, command) in leaves(&Cli::command()) {
        let is_usage = |span: &&String| format!("{span} ").starts_with(&format!("{name} "));
        let usages: Vec<_> = reference.rows.iter().flatten().filter(is_usage).collect();
        let written = usages.iter().flat_map(|it| flag.find_iter(it)).map(|it| it.as_str().into());
        let real = command.get_arguments().filter_map(|it| Some(format!("--{}", it.get_long()?)));
        let (written, real): (BTreeSet<String>, _) = (written.collect(), real.collect());
        let odd = written.symmetric_difference(&real);
        let odd = odd.filter(|flag| !COMMON_FLAGS.contains(&flag.as_str()));
        faults.extend(odd.map(|flag| format!("{name} {flag}")));
        faults.extend(usages.is_empty().then_some(name));
    }
    assert_none(faults);
}

#[test]
fn every_route_of_the_admin_api_is_in_the_reference() {
    let reference = Page::read("docs/reference/api.md");
    for (path, item) in lockgate_admin::api::openapi().paths.paths {
        let path = path.strip_prefix(lockgate_admin::api::PREFIX).unwrap();
        for (method, operation) in [("GET", item.get), ("POST", item.post)] {
            let route = format!("{method} {path}");
            assert_eq!(reference.names(&route), operation.is_some(), "{route}");
        }
    }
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
fn every_event_is_in_the_audit_format() {
    let format = Page::read("docs/reference/audit-format.md");
    assert_none(Event::ALL.iter().map(Event::to_string).filter(|event| !format.names(event)));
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
fn the_readme_leads_to_every_page() {
    let readme = Page::read("README.md");
    let targets = readme.links.iter().filter_map(|link| link.split('#').next());
    let targets: Vec<_> = targets.map(|file| readme.path.with_file_name(file)).collect();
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

/// Every command that can be run, by the words that name it.
fn leaves(group: &Command) -> Vec<(String, Command)> {
    let mut found = Vec::new();
    for command in group.get_subcommands().filter(|it| !it.is_hide_set()) {
        if command.has_subcommands() {
            let inner = leaves(command).into_iter();
            found.extend(inner.map(|(name, leaf)| (format!("{command} {name}"), leaf)));
        } else {
            found.push((command.to_string(), command.clone()));
        }
    }
    found
}

#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<_> = faults.into_iter().collect();
    assert!(faults.is_empty(), "the manual and the program disagree on {faults:#?}");
}
