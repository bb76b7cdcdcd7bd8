//! Showing people what servers and agents wrote, so that nothing in it can hide or take effect.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use unicode_general_category::{GeneralCategory, get_general_category};

use crate::Json;

/// Values that lie deeper stay on one line.
const OUTLINE_DEPTH: usize = 12;

/// The arguments that a shell reads. It takes no-break spaces and carriage returns for letters.
const COMMANDS: [&str; 3] = ["command:", "cmd:", "script:"];

/// The uses that ordinary writing has for hidden characters. Each takes in what stands beside it,
/// so none can be repeated to spell something. The console's `lib/hidden.js` has the same.
#[expect(clippy::expect_used, reason = "the pattern is fixed")]
static WRITING: LazyLock<Regex> = LazyLock::new(|| {
    let emoji = r"\p{Extended_Pictographic}[\p{Emoji_Modifier}\x{fe0e}\x{fe0f}]?";
    let joining = r"[\p{Arabic}\p{Devanagari}\p{Bengali}\p{Kannada}\p{Malayalam}\p{Sinhala}\p{Tamil}\p{Telugu}&&[\p{L}\p{M}]]";
    let uses = [
        r"[0-9\#*]\x{fe0f}\x{20e3}",
        // The flags of England, Scotland and Wales, which are the only ones that tags may spell.
        r"🏴\x{e0067}\x{e0062}(?:\x{e0065}\x{e006e}\x{e0067}|\x{e0073}\x{e0063}\x{e0074}|\x{e0077}\x{e006c}\x{e0073})\x{e007f}",
        &format!(r"{emoji}(?:\x{{200d}}{emoji})*"),
        &format!(r"{joining}[\x{{200c}}\x{{200d}}]"),
        r"[\x{a0}\x{202f}]",
    ];
    Regex::new(&uses.join("|")).expect("the pattern is valid")
});

/// `text` on one line, with each hidden character spelt out, as in `\u{202e}`. Those that ordinary
/// writing needs, such as the joiners within an emoji, stay as they are.
pub fn visible(text: &str) -> String {
    if !text.contains(is_hidden) {
        return text.to_owned();
    }
    let mut shown = String::with_capacity(text.len());
    let mut done = 0;
    for writing in WRITING.find_iter(text) {
        shown += &spelt(&text[done..writing.start()], is_hidden);
        shown += writing.as_str();
        done = writing.end();
    }
    shown + &spelt(&text[done..], is_hidden)
}

fn spelt(text: &str, is_meant: fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_meant(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Whether `c` draws nothing, passes for a space, changes direction or steers a terminal.
pub fn is_hidden(c: char) -> bool {
    use GeneralCategory::*;
    match get_general_category(c) {
        Control | Format | LineSeparator | ParagraphSeparator | PrivateUse | Unassigned => true,
        SpaceSeparator => c != ' ',
        // Joiners, fillers, variation selectors and the blank of Braille.
        _ => matches!(c,
            '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}'
            | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}'
            | '\u{e0100}'..='\u{e01ef}'),
    }
}

/// A value as indented lines, all [`visible`]. Numbers keep their digits, and strings their quotes.
pub fn outline(value: &Json) -> String {
    let mut lines = String::new();
    match children(value) {
        Some(members) => members.iter().for_each(|(key, it)| write(&mut lines, key, it, 0, false)),
        None => write(&mut lines, "", value, 0, false),
    }
    lines
}

fn write(lines: &mut String, label: &str, value: &Json, depth: usize, in_command: bool) {
    let in_command = in_command || COMMANDS.contains(&label);
    let exact = |shown: String| spelt(&shown, if in_command { is_no_break } else { |_| false });
    let indent = "  ".repeat(depth);
    let mut line = |rest: &str| {
        let _ = writeln!(lines, "{indent}{}", format!("{label} {rest}").trim());
    };
    match (value.as_string(), (depth < OUTLINE_DEPTH).then(|| children(value)).flatten()) {
        (Some(text), _) if text.contains('\n') => {
            let has_crlf = text.contains("\r\n") && !in_command;
            if has_crlf || !label.is_empty() {
                line(if has_crlf { "(CRLF)" } else { "" });
            }
            let text = if has_crlf { text.replace("\r\n", "\n") } else { text.to_string() };
            for part in text.split('\n') {
                let _ = writeln!(lines, "{indent}  | {}", exact(visible(part)));
            }
        }
        (Some(text), _) => line(&exact(quoted(&text))),
        (None, Some(members)) => {
            line("");
            members.iter().for_each(|(key, it)| write(lines, key, it, depth + 1, in_command));
        }
        (None, None) => line(&exact(visible(value.text()))),
    }
}

fn is_no_break(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{202f}')
}

/// The labelled members or items of a value, if it has any.
fn children(value: &Json) -> Option<Vec<(String, Json)>> {
    let children: Vec<_> = match value.as_object() {
        Some(object) => object.iter().map(|(key, it)| (label(key), it.clone())).collect(),
        None => value.as_array()?.into_iter().map(|it| ("-".to_owned(), it)).collect(),
    };
    (!children.is_empty()).then_some(children)
}

fn label(key: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-$./".contains(c);
    if !key.is_empty() && key.chars().all(is_plain) { format!("{key}:") } else { quoted(key) + ":" }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", visible(&text.replace('\\', r"\\").replace('"', "\\\"")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_hides_or_steers_is_spelt_out_and_writing_is_left_alone() {
        let shown = visible("a\x1b[2J\r\u{9b}\u{202e}\u{200b}\u{e0041}\u{fe0f}\u{2003}");
        assert_eq!(shown, r"a\u{1b}[2J\r\u{9b}\u{202e}\u{200b}\u{e0041}\u{fe0f}\u{2003}");
        assert_eq!(visible("Grüße, 世界 שלום"), "Grüße, 世界 שלום");
    }

    #[test]
    fn emoji_and_no_break_spaces_are_writing_and_nothing_can_ride_on_them() {
        let england = "🏴\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}";
        let writing = ["❤\u{fe0f}", "👩🏽\u{200d}💻", "1\u{fe0f}\u{20e3}", england];
        for text in writing.into_iter().chain(["10\u{a0}€\u{202f}!", "می\u{200c}روم"]) {
            assert_eq!(visible(text), text);
        }
        assert_eq!(visible("😀\u{fe0f}\u{fe0f}\u{200d}a"), "😀\u{fe0f}\\u{fe0f}\\u{200d}a");
        assert_eq!(visible("🏴\u{e0068}\u{e007f}"), r"🏴\u{e0068}\u{e007f}");
        assert_eq!(visible("a\u{200d}b1\u{fe0f}"), r"a\u{200d}b1\u{fe0f}");
    }

    #[test]
    fn crlf_and_no_break_spaces_are_spelt_out_only_for_a_shell() {
        let value = r#"{"body":"a\u00a0b\r\nc\rd","command":["ls\u00a0#;rm\r\nls"]}"#;
        assert_eq!(
            outline(&Json::parse(value).unwrap()),
            "body: (CRLF)\n  | a\u{a0}b\n  | c\\rd\ncommand:\n  -\n    | ls\\u{a0}#;rm\\r\n    | ls\n"
        );
    }

    #[test]
    fn an_outline_keeps_digits_and_lets_no_text_pass_for_a_member() {
        let value = r#"{"n":9007199254740995,"s":"9","a: 1":[{}],"body":"hi\nn: 1"}"#;
        assert_eq!(
            outline(&Json::parse(value).unwrap()),
            "n: 9007199254740995\ns: \"9\"\n\"a: 1\":\n  - {}\nbody:\n  | hi\n  | n: 1\n"
        );
    }
}
