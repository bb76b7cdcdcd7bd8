//! About how many tokens a text takes, with no vocabulary.
//!
//! A tokenizer cuts text into words, numbers and runs of punctuation, and most of those are one
//! token. docs/reference/console.md says how near this comes.

/// What a tokenizer does not join to anything else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Class {
    Letter,
    Digit,
    Space,
    Punctuation,
    /// Chinese, Japanese, Korean and emoji.
    Wide,
}

pub(crate) fn estimate(text: &str) -> usize {
    let characters: Vec<_> = text.chars().collect();
    let is_one_piece = |a: &char, b: &char| {
        Class::of(*a) == Class::of(*b) && !(a.is_lowercase() && b.is_uppercase())
    };
    characters.chunk_by(is_one_piece).map(|piece| Class::of(piece[0]).tokens(piece.len())).sum()
}

impl Class {
    fn of(character: char) -> Self {
        match character {
            '\u{2e80}'.. => Self::Wide,
            ' ' => Self::Space,
            _ if character.is_alphabetic() => Self::Letter,
            _ if character.is_numeric() => Self::Digit,
            _ => Self::Punctuation,
        }
    }

    fn tokens(self, length: usize) -> usize {
        match self {
            Self::Letter => length.div_ceil(10),
            Self::Digit => length.div_ceil(3),
            // A single space is part of the word that follows it.
            Self::Space => usize::from(length > 1),
            Self::Punctuation => length.div_ceil(4),
            Self::Wide => (3 * length).div_ceil(4),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_numbers_and_punctuation_are_counted_apart() {
        for (text, tokens) in [
            ("", 0),
            ("Reads a file.", 4),
            (r#"{"maxLength":1000}"#, 7),
            ("internationalization", 2),
            ("搜索关键词", 4),
        ] {
            assert_eq!(estimate(text), tokens, "{text}");
        }
    }
}
