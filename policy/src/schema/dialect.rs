//! A schema's pattern as servers read it. Each uses the regular expressions of its own language.

use std::iter::Peekable;
use std::str::Chars;

use jsonschema::{PatternOptions, PatternSyntax, Validator};
use serde_json::{Value, json};

use super::MAX_BACKTRACKS;
use super::metered::Metered;
use crate::meter;

const STEPS_A_PATTERN: usize = 2_000;

/// What `\d`, `\w` and `\s` stand for, each as the inside of a class.
type Classes = [&'static str; 3];
const ASCII: Classes = ["0-9", "0-9A-Za-z_", r"\t\n\f\r "];
const UNICODE: Classes = [r"\d", r"\w", r"\s"];
const PYTHON: Classes = [r"\d", r"\p{L}\p{N}_", r"\s\x1c-\x1f"];
/// For a pattern such as `\w{1,999}`, which is too large to compile with all of Unicode's ranges.
const COARSE: Classes =
    [r"0-9\x{660}-\x{10ffff}", r"0-9A-Za-z_\x{aa}-\x{10ffff}", r"\t-\r \x{85}\x{a0}"];
const ASCII_BOUNDARY: &str = "(?<=[0-9A-Za-z_])(?![0-9A-Za-z_])|(?<![0-9A-Za-z_])(?=[0-9A-Za-z_])";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    /// With the flag `u`, as JSON Schema has it.
    JavaScript,
    Rust,
    /// Its reading is also that of JavaScript without the flag.
    Go,
    Python,
    DotNet,
}

impl Dialect {
    pub(super) const ALL: [Self; 5] =
        [Self::JavaScript, Self::Rust, Self::Go, Self::Python, Self::DotNet];

    /// None if the schema has a pattern that this dialect cannot read.
    pub(super) fn compile(self, schema: &Value) -> Option<Validator<Metered>> {
        let syntax = match self {
            Self::JavaScript => PatternSyntax::Ecma262,
            _ => PatternSyntax::Engine,
        };
        let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS).syntax(syntax);
        let options = jsonschema::options_for::<Metered>().offline();
        options.with_pattern_options(patterns).build(schema).ok()
    }

    /// The pattern as [`Self::compile`] needs it. None if no dialect can read it.
    pub(super) fn spell(self, pattern: &str) -> Option<String> {
        let reads = |dialect: Self, spelling: &String| {
            meter::spend(STEPS_A_PATTERN + spelling.len());
            dialect.compile(&json!({ "pattern": spelling })).is_some()
        };
        let ascii = Self::Go.translate(pattern, ASCII).filter(|it| reads(Self::Go, it))?;
        let exact = match self {
            Self::JavaScript => return Some(pattern.to_owned()),
            Self::Go => return Some(ascii),
            Self::Rust => Some(pattern.to_owned()),
            Self::Python => self.translate(pattern, PYTHON),
            Self::DotNet => self.translate(pattern, UNICODE),
        };
        let mut spellings = exact.into_iter().chain(self.translate(pattern, COARSE));
        Some(spellings.find(|it| reads(self, it)).unwrap_or(ascii))
    }

    /// Takes the syntax of any dialect, and gives the engine's, with the meaning that it has in this.
    fn translate(self, pattern: &str, classes: Classes) -> Option<String> {
        let mut rest = pattern.chars().peekable();
        let mut out = String::new();
        while let Some(next) = rest.next() {
            match next {
                '[' => out += &self.class(&mut rest, classes, true)?,
                '$' if matches!(self, Self::Python | Self::DotNet) => out += r"(?:\n?$)",
                '\\' => match rest.next_if(|it| "bBAzZk123456789".contains(*it)) {
                    Some('b') if self == Self::Go => out += &format!("(?:{ASCII_BOUNDARY})"),
                    Some('B') if self == Self::Go => out += &format!("(?!{ASCII_BOUNDARY})"),
                    Some('Z') if self == Self::DotNet => out += r"(?:\n?\z)",
                    Some('Z') => out += r"\z",
                    Some(letter) => out.extend(['\\', letter]),
                    None => out += &escape(&mut rest, classes)?,
                },
                other => out.push(other),
            }
        }
        Some(out)
    }

    /// A class, from after its `[`.
    fn class(self, rest: &mut Rest<'_>, classes: Classes, is_outer: bool) -> Option<String> {
        let is_negated = rest.next_if_eq(&'^').is_some();
        let mut out = String::from(if is_negated { "[^" } else { "[" });
        if rest.next_if_eq(&']').is_some() {
            // In JavaScript that ends the class. The others take it for a member, and need an end.
            if self == Self::Go && is_negated || !rest.clone().any(|it| it == ']') {
                return Some(if is_negated { r"[\s\S]" } else { r"[^\s\S]" }.to_owned());
            }
            out += r"\]";
        }
        let mut may_start_range = false;
        loop {
            let member = match rest.next()? {
                ']' => return Some(out + "]"),
                '-' if self == Self::DotNet && is_outer && rest.next_if_eq(&'[').is_some() => {
                    out += &format!("--{}", self.class(rest, classes, false)?);
                    continue;
                }
                '-' if may_start_range && rest.peek() != Some(&']') => {
                    let first = rest.next()?;
                    let end = member(first, rest, classes)?;
                    // Beside a class such as `\w`, a hyphen is itself.
                    out += if is_set(&end) { r"\-" } else { "-" };
                    out += &end;
                    may_start_range = false;
                    continue;
                }
                first => member(first, rest, classes)?,
            };
            may_start_range = !is_set(&member);
            out += &member;
        }
    }
}

type Rest<'a> = Peekable<Chars<'a>>;

/// The member of a class that begins with `first`.
fn member(first: char, rest: &mut Rest<'_>, classes: Classes) -> Option<String> {
    match first {
        '\\' if rest.next_if_eq(&'b').is_some() => Some(literal('\x08')),
        '\\' => escape(rest, classes),
        '[' if rest.peek() == Some(&':') && is_posix_name(rest.clone()) => {
            Some(format!("[{}]", until(']', rest)))
        }
        other => Some(literal(other)),
    }
}

fn is_posix_name(rest: Rest<'_>) -> bool {
    let mut after = rest.skip(1).skip_while(|it| it.is_ascii_lowercase() || *it == '^');
    after.next() == Some(':') && after.next() == Some(']')
}

fn is_set(member: &str) -> bool {
    ["[", r"\p", r"\P"].iter().any(|start| member.starts_with(start))
}

/// An escape that means the same inside a class and outside, from after its `\`.
fn escape(rest: &mut Rest<'_>, [digit, word, space]: Classes) -> Option<String> {
    let letter = rest.next()?;
    let not = if letter.is_ascii_uppercase() { "^" } else { "" };
    Some(match letter {
        'd' | 'D' => format!("[{not}{digit}]"),
        'w' | 'W' => format!("[{not}{word}]"),
        's' | 'S' => format!("[{not}{space}]"),
        'p' | 'P' | 'x' | 'u' if rest.peek() == Some(&'{') => {
            format!(r"\{letter}{}}}", until('}', rest))
        }
        'p' | 'P' => format!(r"\{letter}{{{}}}", rest.next()?),
        'x' => format!(r"\x{{{}}}", String::from_iter(rest.take(2))),
        'u' => format!(r"\x{{{}}}", String::from_iter(rest.take(4))),
        'U' => format!(r"\x{{{}}}", String::from_iter(rest.take(8))),
        'c' => literal(char::from(u8::try_from(rest.next()?).ok()? % 32)),
        '0' if !rest.peek().is_some_and(char::is_ascii_digit) => literal('\0'),
        'f' | 'n' | 'r' | 't' | 'v' => format!(r"\{letter}"),
        _ if letter.is_ascii_alphanumeric() => return None,
        _ => literal(letter),
    })
}

fn until(end: char, rest: &mut Rest<'_>) -> String {
    rest.take_while(|it| *it != end).collect()
}

fn literal(character: char) -> String {
    if character.is_control() || character == ' ' {
        return format!(r"\x{{{:x}}}", u32::from(character));
    }
    regex::escape(character.encode_utf8(&mut [0; 4]))
}
