//! Looking for words in payloads, however their JSON spells them.

use std::fmt;
use std::str::FromStr;

use crate::Payload;

const MAX_BYTES: usize = 1000;
/// Tools often give JSON inside a string, where each escape is escaped again.
const MAX_NESTING: usize = 4;

/// Words that must all occur, in any case and order. Words in double quotes count as one.
#[derive(Clone)]
pub struct Words(Vec<String>);

/// Text that cannot be searched for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum WordsError {
    /// It would match everything.
    #[error("give a word to search for")]
    Empty,
    /// It is past the limit.
    #[error("the words to search for may have {MAX_BYTES} bytes at most")]
    TooLong,
}

impl Words {
    /// Whether each of them is in one of these payloads, as a whole or as part of a longer word.
    pub fn are_in(&self, payloads: &[Payload]) -> bool {
        let mut missing: Vec<&str> = self.0.iter().map(String::as_str).collect();
        for payload in payloads {
            let mut text = unescape(payload.value.get());
            for _ in 0..MAX_NESTING {
                let folded = fold(&text);
                missing.retain(|word| !folded.contains(word));
                if missing.is_empty() || !text.contains('\\') {
                    break;
                }
                text = unescape(&text);
            }
        }
        missing.is_empty()
    }
}

impl FromStr for Words {
    type Err = WordsError;

    fn from_str(text: &str) -> Result<Self, WordsError> {
        if text.len() > MAX_BYTES {
            return Err(WordsError::TooLong);
        }
        let mut words = Vec::new();
        for (place, part) in text.split('"').enumerate() {
            let is_quoted = place % 2 == 1;
            if is_quoted {
                words.push(fold(part.trim()));
            } else {
                words.extend(part.split_whitespace().map(fold));
            }
        }
        words.retain(|word| !word.is_empty());
        if words.is_empty() { Err(WordsError::Empty) } else { Ok(Self(words)) }
    }
}

/// What somebody looks for is as personal as what they find.
impl fmt::Debug for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Words").finish_non_exhaustive()
    }
}

/// Going by way of capitals makes `ß` one with `ss`, and `ς` with `σ`.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let capitals = text.chars().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
    capitals.flat_map(char::to_lowercase).collect()
}

/// Resolves JSON's escapes (RFC 8259, section 7) in any text. What is no escape stays as it is.
fn unescape(mut text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once('\\') {
        let (letter, length) = escaped(after).unwrap_or(('\\', 0));
        plain.push_str(before);
        plain.push(letter);
        text = after.get(length..).unwrap_or_default();
    }
    plain + text
}

/// The letter that `text` stands for after a backslash, and how many of its bytes say so.
fn escaped(text: &str) -> Option<(char, usize)> {
    let letter = match text.chars().next()? {
        'u' => return code_point(text),
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        itself @ ('"' | '\\' | '/') => itself,
        _ => return None,
    };
    Some((letter, 1))
}

/// Reads `u00e9`, or a pair of surrogates such as `ud83d\ude00`.
fn code_point(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 4)?, 16).ok();
    let second = unit(7).filter(|_| text.get(5..7) == Some("\\u"));
    let letter = char::decode_utf16([unit(1)?].into_iter().chain(second)).next()?.ok()?;
    Some((letter, letter.len_utf16() * 6 - 1))
}
