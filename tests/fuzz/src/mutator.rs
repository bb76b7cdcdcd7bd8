//! Changing text a token or a value at a time, so that many mutants get past the syntax.

use std::ops::Range;

use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

/// Values that parsers get wrong.
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "null", "true", "false", "{}", "[]", "\"\"", "0", "-0", "-1", "1.0", "0.10", "1e2", "1E-2",
    "1e308", "1e309", "1e-400", "0e99999999999999999999", "1e9223372036854775807",
    "9007199254740993", "9223372036854775808", "18446744073709551615", "18446744073709551616",
    r#""\ud800""#, r#""\ud83d\ude00""#, r#""\u0000""#, r#""$serde_json::private::RawValue""#,
];

/// Pieces of text that do the same.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\n", "\r", "\r\n", "\n\n", " ", "\t", "\0", "\x1b", "\x7f", "\"", "'", "\\", "\\\\", "\\\"",
    "\\n", "\\/", "\\u0061", "\\u001b", "\\udc00", "\u{feff}", "\u{a0}", "\u{202e}", "é", "İ", "ſ",
    "\u{212a}", "😀", ",", ":", "=", "#", ".", "-", "+", "0", "{", "}", "[", "]", "(", ")", "*", "**",
    "?", "/", "..", "~", "_", "__", "$", "${", "${A}", "${A:-b}", "=?base64?", "?=",
];

/// Makes mutants of inputs, from the pieces of a corpus.
#[derive(Debug)]
pub struct Mutator {
    pieces: Vec<Vec<u8>>,
    lines: Vec<Vec<u8>>,
}

impl Mutator {
    /// `seeds` must hold some text.
    pub fn new(seeds: &[Vec<u8>]) -> Self {
        let pieces = seeds.iter().flat_map(|seed| pieces(seed).map(|span| seed[span].to_vec()));
        let lines = seeds.iter().flat_map(|seed| lines(seed).map(|span| seed[span].to_vec()));
        Self { pieces: pieces.collect(), lines: lines.collect() }
    }

    /// `input` after one to three changes, which depend on `seed` alone.
    pub fn mutate(&self, input: &[u8], seed: u64) -> Vec<u8> {
        let (mut text, rng) = (input.to_vec(), &mut Rng::seed_from_u64(seed));
        for _ in 0..*[1, 1, 1, 2, 2, 3].choose(rng).unwrap() {
            let (span, replacement) = self.change(&text, rng);
            text.splice(span, replacement);
        }
        text
    }

    /// `input` with one part repeated, until it has any size up to `largest`.
    pub fn inflate(input: &[u8], seed: u64, largest: usize) -> Vec<u8> {
        let rng = &mut Rng::seed_from_u64(seed);
        let room = (largest >> rng.random_range(0..8)).saturating_sub(input.len());
        let pieces: Vec<_> = pieces(input).collect();
        let Some(piece) = pieces.choose(rng).cloned() else { return input.to_vec() };
        let line = lines(input).find(|line| line.contains(&piece.start)).unwrap();
        let old = &input[piece.clone()];
        let (at, part) = match rng.random_range(0..6) {
            0 => (line.start, input[line].to_vec()),
            1 => (line.start, input[line.start..].to_vec()),
            2 => (piece.start, [old, b","].concat()),
            3 => (piece.start, [old, b":0,"].concat()),
            4 => (piece.start, input[piece.start..input.len().min(piece.end + 4)].to_vec()),
            _ => (piece.end - 1, FRAGMENTS.choose(rng).unwrap().as_bytes().to_vec()),
        };
        // Numbered copies are different keys and names.
        let word_ends = (1..part.len())
            .filter(|at| part[at - 1].is_ascii_alphabetic() && !part[*at].is_ascii_alphabetic());
        let numbered = word_ends.take(3).choose(rng).filter(|_| rng.random());
        let mut copies = Vec::new();
        for number in 0_u32.. {
            let copy = match numbered {
                Some(at) => &[&part[..at], number.to_string().as_bytes(), &part[at..]].concat(),
                None => &part,
            };
            if copies.len() + copy.len() > room {
                break;
            }
            copies.extend(copy);
        }
        [&input[..at], &copies, &input[at..]].concat()
    }

    fn change(&self, text: &[u8], rng: &mut Rng) -> (Range<usize>, Vec<u8>) {
        let at = rng.random_range(0..=text.len());
        let piece = pieces(text).collect::<Vec<_>>().choose(rng).cloned().unwrap_or(at..at);
        let line = lines(text).find(|line| line.contains(&at)).unwrap_or(at..at);
        let byte = at..text.len().min(at + 1);
        let (old, other) = (&text[piece.clone()], self.pieces.choose(rng).unwrap().as_slice());
        let fragment = FRAGMENTS.choose(rng).unwrap().as_bytes();
        match rng.random_range(0..16) {
            0..3 => (piece, other.to_vec()),
            3..5 => (piece, VALUES.choose(rng).unwrap().as_bytes().to_vec()),
            5..8 => (at..at, fragment.to_vec()),
            8 => (piece.end..piece.end, fragment.to_vec()),
            // Where the piece is a key, this repeats it or adds another.
            9 => (piece, [if rng.random() { old } else { other }, b":", other, b",", old].concat()),
            10 => {
                let depth = *[1, 1, 30, 97, 100, 130].choose(rng).unwrap();
                (piece, [&b"[".repeat(depth), old, &b"]".repeat(depth)].concat())
            }
            11 => (line.start..line.start, self.lines.choose(rng).unwrap().clone()),
            12 => ([line, piece, at..text.len()].choose(rng).unwrap().clone(), Vec::new()),
            13 => (byte.clone(), text[byte].to_ascii_uppercase()),
            14 => (byte.clone(), text[byte].iter().map(|byte| byte ^ 1).collect()),
            _ => (byte, if rng.random() { vec![rng.random()] } else { Vec::new() }),
        }
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    text.split_inclusive(|byte| *byte == b'\n').scan(0, |end, line| {
        *end += line.len();
        Some(*end - line.len()..*end)
    })
}

/// Each word, quoted string and bracketed group.
fn pieces(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+".contains(byte);
    let (mut found, mut open, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(byte) = text.get(at) {
        let start = at;
        at += 1;
        match byte {
            b'{' | b'[' => open.push(start),
            b'}' | b']' => found.extend(open.pop().map(|start| start..at)),
            b'"' => {
                while let Some(byte) = text.get(at).filter(|byte| !b"\"\n".contains(byte)) {
                    at += if *byte == b'\\' { 2 } else { 1 };
                }
                at = text.len().min(at + 1);
                found.push(start..at);
            }
            _ if in_word(byte) => {
                at += text[at..].iter().take_while(|byte| in_word(byte)).count();
                found.push(start..at);
            }
            _ => {}
        }
    }
    found.into_iter()
}
