//! Whether JavaScript takes a regular expression under the flag `u`.

use std::collections::HashSet;

/// The usual names in `\p{...}`. JavaScript throws on one that it does not know, such as `Alnum`.
const PROPERTIES: &str = "C Cc Cf Cn Co Cs L LC Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf Pi \
    Po Ps S Sc Sk Sm So Z Zl Zp Zs ASCII Alpha Alphabetic Any Emoji Emoji_Component \
    Emoji_Presentation Extended_Pictographic ID_Continue ID_Start Letter Lowercase \
    Lowercase_Letter Mark Number Punctuation Separator Symbol Uppercase Uppercase_Letter \
    White_Space XID_Continue XID_Start";
const SCRIPTS: &str =
    "Arabic Common Cyrillic Devanagari Greek Han Hangul Hebrew Hiragana Katakana Latin Thai";

pub(super) fn is_pattern(pattern: &str) -> bool {
    // The library lets pass needless escapes such as `\_`, any property, and what Node 22 lacks:
    // flags in a group, and two groups of one name.
    let mut is_in_class = false;
    let mut names = HashSet::new();
    let mut rest = pattern.chars();
    while let Some(next) = rest.next() {
        let is_sound = match next {
            '[' | ']' => {
                is_in_class = next == '[';
                true
            }
            '(' if !is_in_class => match rest.as_str().strip_prefix('?') {
                None => true,
                Some(it) if [":", "=", "!", "<=", "<!"].iter().any(|m| it.starts_with(m)) => true,
                Some(it) => between('<', '>', it).is_some_and(|name| names.insert(name)),
            },
            '\\' => match rest.next() {
                Some('p' | 'P') => between('{', '}', rest.as_str()).is_some_and(is_property),
                Some('-') => is_in_class,
                Some(it) => it.is_ascii_alphanumeric() || r"^$\.*+?()[]{}|/".contains(it),
                None => false,
            },
            _ => true,
        };
        if !is_sound {
            return false;
        }
    }
    jsonschema_regex::is_valid_ecma_regex(pattern)
}

/// The word with which `text` begins, in those brackets.
fn between(open: char, close: char, text: &str) -> Option<&str> {
    let inside = text.strip_prefix(open)?;
    let end = inside.find(|it: char| !it.is_alphanumeric() && !"_$=".contains(it))?;
    let (word, after) = inside.split_at_checked(end)?;
    after.starts_with(close).then_some(word)
}

fn is_property(name: &str) -> bool {
    let (known, name) = match name.split_once('=') {
        None => (PROPERTIES, name),
        Some(("Script" | "sc" | "Script_Extensions" | "scx", script)) => (SCRIPTS, script),
        Some(_) => return false,
    };
    known.split(' ').any(|it| it == name)
}
