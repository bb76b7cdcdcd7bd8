//! The parts of the reference that are written from the code.

mod commands;
mod keys;
mod routes;
mod schema;

use std::{env, fs};

use clap::CommandFactory;
use lockgate_audit::Event;
use regex::Regex;

use super::page::root;
use crate::cli::Cli;

const BEGIN: &str = "<!-- Generated from the code. CONTRIBUTING.md says how to change it. -->\n";
const END: &str = "\n<!-- End of the generated part. -->\n";

#[test]
fn the_commands_are_current() {
    Cli::command().debug_assert();
    assert_current("commands.md", &commands::under("lockgate", &Cli::command()));
}

#[test]
fn the_keys_of_the_config_are_current() {
    assert_current("configuration.md", &keys::of(&lockgate_config::schema()));
}

#[test]
fn the_keys_of_the_policy_are_current() {
    assert_current("policy-file.md", &keys::of(&lockgate_policy::schema()));
}

#[test]
fn the_routes_are_current() {
    let document = serde_json::to_value(lockgate_admin::api::openapi()).unwrap();
    assert_current("admin-api.md", &routes::of(&document));
}

#[test]
fn the_events_are_current() {
    let source = fs::read_to_string(root().join("audit/src/vocabulary.rs")).unwrap();
    let mut rows = Vec::new();
    for event in Event::ALL {
        let declaration = Regex::new(&format!(r#"((?: +///.*\n)+) +\w+ = "{event}","#)).unwrap();
        let comment = declaration.captures(&source).unwrap()[1].replace("///", "");
        rows.push([format!("`{event}`"), comment]);
    }
    rows.sort();
    assert_current("events.md", &table(["Event", "Meaning"], rows));
}

#[track_caller]
fn assert_current(page: &str, generated: &str) {
    let path = root().join("docs/reference").join(page);
    let text = fs::read_to_string(&path).unwrap();
    let (before, rest) = text.split_once(BEGIN).unwrap();
    let (written, after) = rest.split_once(END).unwrap();
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(path, [before, BEGIN, generated, END, after].concat()).unwrap();
    } else {
        assert!(written == generated, "{page} is stale; run this test with UPDATE_SCHEMA=1");
    }
}

/// A table in Markdown, or nothing if it has no rows.
fn table<const N: usize>(head: [&str; N], rows: Vec<[String; N]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut text = format!("\n| {} |\n|{}\n", head.join(" | "), "---|".repeat(N));
    for row in rows {
        let cells = row.map(|cell| cell.split_whitespace().collect::<Vec<_>>().join(" "));
        text += &format!("| {} |\n", cells.map(|cell| cell.replace('|', r"\|")).join(" | "));
    }
    text
}
