//! From a text to the terms by which it is found.

use rust_stemmers::{Algorithm, Stemmer};

/// English words that say nothing of a tool, and what is left of contractions. Sorted.
const STOP_WORDS: &[&str] = &[
    "a", "about", "also", "am", "an", "and", "any", "are", "as", "at", "be", "because", "been",
    "being", "but", "by", "can", "could", "d", "did", "do", "does", "for", "from", "had", "has",
    "have", "he", "her", "here", "him", "his", "how", "i", "if", "in", "into", "is", "it", "its",
    "just", "ll", "m", "me", "might", "must", "my", "of", "on", "or", "our", "please", "re", "s",
    "shall", "she", "should", "so", "some", "such", "t", "than", "that", "the", "their", "them",
    "then", "there", "these", "they", "this", "those", "to", "us", "ve", "very", "was", "we",
    "were", "what", "when", "where", "which", "while", "who", "whom", "whose", "why", "will",
    "with", "would", "you", "your",
];

/// The terms of `text`, with their repeats.
pub(crate) fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    let letters: Vec<char> = text.chars().collect();
    for run in letters.chunk_by(|a, b| Script::of(*a) == Script::of(*b)) {
        match Script::of(run[0]) {
            Script::None => {}
            Script::Spaced => {
                let parts = parts(run);
                // `GitHub` is also found as `github`.
                if parts.len() > 1 {
                    terms.extend(stem(run));
                }
                terms.extend(parts.into_iter().filter_map(stem));
            }
            // Without a dictionary, single letters and their pairs stand in for words.
            Script::Unspaced => {
                terms.extend(run.windows(1).chain(run.windows(2)).map(String::from_iter));
            }
        }
    }
    terms
}

/// A name as prose: `getUser_byID` is `get User by ID`.
pub(crate) fn spelled_out(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let words = letters.split(|letter| !letter.is_alphanumeric()).flat_map(parts);
    words.map(String::from_iter).collect::<Vec<_>>().join(" ")
}

#[derive(PartialEq)]
enum Script {
    /// Spaces and punctuation.
    None,
    Spaced,
    /// One whose spaces, if it has any, do not part words.
    Unspaced,
}

impl Script {
    fn of(letter: char) -> Self {
        match letter {
            _ if !letter.is_alphanumeric() => Self::None,
            '\u{0e00}'..='\u{0eff}' // Thai and Lao
            | '\u{3040}'..='\u{30ff}' // Kana
            | '\u{3400}'..='\u{9fff}' // Han
            | '\u{ac00}'..='\u{d7af}' // Hangul
            | '\u{20000}'..='\u{3ffff}' => Self::Unspaced,
            _ => Self::Spaced,
        }
    }
}

/// Splits a word in camel case. `HTTPServer` has two parts, and `URLs` has one.
fn parts(word: &[char]) -> Vec<&[char]> {
    let is_lower = |at: usize| word.get(at).is_some_and(|letter| letter.is_lowercase());
    let mut parts = Vec::new();
    let mut start = 0;
    for (at, letter) in word.iter().enumerate().skip(1) {
        if letter.is_uppercase() && (is_lower(at - 1) || (is_lower(at + 1) && is_lower(at + 2))) {
            parts.push(&word[start..at]);
            start = at;
        }
    }
    parts.extend((!word.is_empty()).then(|| &word[start..]));
    parts
}

/// None for a stop word.
fn stem(word: &[char]) -> Option<String> {
    let word = String::from_iter(word).to_lowercase();
    if STOP_WORDS.binary_search(&word.as_str()).is_ok() {
        return None;
    }
    Some(Stemmer::create(Algorithm::English).stem(&word).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_the_same_terms_in_every_style() {
        for name in
            ["list_open_issues", "list-open-issues", "LIST.OPEN.ISSUE", "the open issue list"]
        {
            let mut terms = terms(name);
            terms.sort();
            assert_eq!(terms, ["issu", "list", "open"], "{name}");
        }
        assert_eq!(terms("GitHub"), ["github", "git", "hub"]);
        assert_eq!(spelled_out("web__getHTTPServer_URLs"), "web get HTTP Server URLs");
    }

    #[test]
    fn chinese_gives_letters_and_pairs_beside_other_words() {
        assert_eq!(
            terms("查天气，返回IDs"),
            ["查", "天", "气", "查天", "天气", "返", "回", "返回", "id"]
        );
    }

    #[test]
    fn the_stop_words_can_be_searched() {
        assert!(STOP_WORDS.is_sorted());
        assert!(terms("Could you, please? I'd").is_empty());
    }
}
