//! A client's file as a tree, whether it is JSON or TOML.

use indexmap::IndexMap;
use jsonc_parser::{
    ParseOptions,
    errors::{ParseError, ParseErrorKind},
};
use lockgate_source::{Diagnostic, Diagnostics, Source};
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged)]
pub(super) enum Node {
    Null,
    Flag(bool),
    Number(serde_json::Number),
    Text(String),
    List(Vec<Node>),
    Table(Table),
}

pub(super) type Table = IndexMap<String, Node>;

/// Comments and trailing commas, but nothing that would mean guessing.
pub(crate) const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn parse(source: &Source) -> Result<Table, Diagnostics> {
    if is_toml(source) {
        return source.parse_toml();
    }
    parse_json(source)
}

pub(super) fn parse_json(source: &Source) -> Result<Table, Diagnostics> {
    match jsonc_parser::parse_to_serde_value(source.text(), &JSONC) {
        Ok(Node::Table(root)) => Ok(root),
        Ok(Node::Null) => Ok(Table::new()),
        Ok(_) => Err(source.diagnostic(0..0, "expected a JSON object: {...}").into()),
        Err(error) => Err(json_fault(source, &error).into()),
    }
}

pub(crate) fn is_toml(source: &Source) -> bool {
    let name = source.name().to_ascii_lowercase();
    let looks_like_json = source.text().trim_start().starts_with(['{', '/']);
    name.ends_with(".toml") || !(name.ends_with(".json") || looks_like_json)
}

fn json_fault(source: &Source, error: &ParseError) -> Diagnostic {
    let at = error.range().start;
    let cause = error.kind().to_string();
    let fault =
        source.diagnostic(at..at, format!("this is not valid JSON: {}", cause.to_lowercase()));
    let rest = source.text().get(at..).unwrap_or_default();
    source.pasted_character(at).unwrap_or_else(|| match error.kind() {
        ParseErrorKind::String(_) if rest.starts_with('\\') => {
            fault.help(r#"double each backslash, as in "C:\\tools""#)
        }
        _ if rest.starts_with('#') => fault.help("start a comment with `//`"),
        _ if source.text().trim_start().starts_with('"') => {
            fault.help("put the whole file in {...}")
        }
        _ if rest.starts_with(char::is_alphabetic) => fault.help("put text in double quotes"),
        _ => fault,
    })
}

impl Node {
    pub(super) fn as_table(&self) -> Option<&Table> {
        match self {
            Self::Table(table) => Some(table),
            _ => None,
        }
    }

    /// Clients accept a number or a boolean where text belongs, as in `"PORT": 8080`.
    pub(super) fn into_text(self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text),
            Self::Number(number) => Some(number.to_string()),
            Self::Flag(flag) => Some(flag.to_string()),
            _ => None,
        }
    }
}
