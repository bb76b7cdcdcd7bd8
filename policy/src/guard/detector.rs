//! What counts as a secret in plain text.

use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::lookahead::Lookahead;
use crate::fixed_regex::compile;

/// So many searches of one text are not worth measuring: at worst each reads all of it.
const FREE_SEARCHES: usize = 4;
/// How many times over the further searches may read a text.
const MAX_READINGS: usize = 16;

pub(crate) static BUILT_IN: LazyLock<[Arc<Detector>; 3]> = LazyLock::new(|| {
    let token = format!("{WORD_START}(?<secret>{})", TOKENS.join("|"));
    let jwt = format!("{WORD_START}(?<secret>{JWT})");
    let card = format!(r"{WORD_START}(?<secret>{})(?-u:\b)", CARD_LAYOUTS.join("|"));
    let key = "-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----";
    let detector = |name, patterns: &[&str], confirm| {
        let regexes = patterns.iter().copied().map(compile).collect();
        Arc::new(Detector { confirm, ..Detector::of(name, regexes) })
    };
    [
        detector("token", &[&token, &jwt], |_, found| Some(found)),
        detector("private_key", &[key], private_key),
        detector("card_number", &[&card], card_number),
    ]
});

/// A word also starts after an escape, as in JSON within a string or in a URL's query.
const WORD_START: &str = r"(?:(?-u:\b)|\\[nrt]|%[0-9A-Fa-f]{2})";

/// The guide names their issuers.
const TOKENS: [&str; 16] = [
    r"lg[ktr]_[A-Za-z0-9_-]{32,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}(?-u:\b)",
    r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_[A-Za-z0-9_]{40,}",
    r"glpat-[A-Za-z0-9_-]{20,}",
    r"(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{18,}",
    r"hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9+/]{30,}=*",
    r"AIza[A-Za-z0-9_-]{35}|ya29\.[A-Za-z0-9_-]{40,}",
    r"sk-(?:ant|proj|svcacct|admin)-[A-Za-z0-9_-]{32,}",
    r"sk-[A-Za-z0-9]{40,}",
    r"npm_[A-Za-z0-9]{36,}",
    r"pypi-AgE[A-Za-z0-9_-]{50,}",
    r"hf_[A-Za-z0-9]{34,}",
    r"SG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}",
    r"do[opr]_v1_[a-f0-9]{64}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
];

/// Searched apart from the other tokens. Its start can run on to the end of the text before it
/// fails, and in one pattern with them it would do so again for each of them that is found.
const JWT: &str = r"eyJ[A-Za-z0-9_-]{10,}\.eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{16,}";

const CARD_LAYOUTS: [&str; 3] = [
    "[2-6][0-9]{13,18}",
    "[2-6][0-9]{3}[ -][0-9]{4}[ -][0-9]{4}[ -][0-9]{4}",
    "3[0-9]{3}[ -][0-9]{6}[ -][0-9]{4,5}",
];

/// The first four digits of each issuer's numbers, and their lengths.
const ISSUERS: [(RangeInclusive<u32>, &[usize]); 11] = [
    (4000..=4999, &[16, 19]), // Visa
    (5100..=5599, &[16]),     // Mastercard
    (2221..=2720, &[16]),
    (3400..=3499, &[15]), // American Express
    (3700..=3799, &[15]),
    (6011..=6011, &[16]), // Discover
    (6440..=6599, &[16]),
    (3528..=3589, &[16]),     // JCB
    (6200..=6299, &[16, 19]), // UnionPay
    (3000..=3059, &[14]),     // Diners Club
    (3600..=3699, &[14]),
];

/// A named pattern. If it has a group `secret`, that alone is masked.
#[derive(Debug)]
pub(crate) struct Detector {
    name: String,
    mask: String,
    regexes: Vec<Regex>,
    /// For a policy's own pattern. The built-in ones are known not to read far ahead.
    lookahead: Option<Lookahead>,
    /// Rejects a match, or says how far it really reaches. Only a short match may be rejected,
    /// since the search then resumes within it.
    confirm: fn(&str, Range<usize>) -> Option<Range<usize>>,
}

impl Detector {
    /// The name goes into JSON strings as it is, so it must need no escape.
    pub(crate) fn new(name: &str, pattern: &str) -> Result<Self, regex::Error> {
        let regexes = vec![Regex::new(pattern)?];
        Ok(Self { lookahead: Lookahead::of(pattern)?, ..Self::of(name, regexes) })
    }

    pub(super) fn of(name: &str, regexes: Vec<Regex>) -> Self {
        let mask = format!("[masked:{name}]");
        Self {
            name: name.to_owned(),
            mask,
            regexes,
            lookahead: None,
            confirm: |_, found| Some(found),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn matches_empty_text(&self) -> bool {
        self.regexes.iter().any(|regex| regex.is_match(""))
    }

    pub(super) fn mask(&self) -> &str {
        &self.mask
    }

    /// The matches, in order and without overlap.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for regex in &self.regexes {
            self.find_by(regex, text, &mut found);
        }
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, kept| absorb(kept, next));
        found
    }

    fn find_by(&self, regex: &Regex, text: &str, found: &mut Vec<Range<usize>>) {
        let mut from = 0;
        let mut searches = 0;
        let mut bytes_left = text.len().saturating_mul(MAX_READINGS);
        // Most text has no match, and `is_match_at` says so without allocating.
        while from < text.len() && regex.is_match_at(text, from) {
            let Some(groups) = regex.captures_at(text, from) else { break };
            let candidate = groups.name("secret").unwrap_or_else(|| groups.get_match()).range();
            searches += 1;
            if let Some(lookahead) = self.lookahead.as_ref().filter(|_| searches > FREE_SEARCHES) {
                let read = lookahead.bytes_read(text, from, groups.get_match().end(), bytes_left);
                if read > bytes_left {
                    // What is not searched may hold a secret, so all of it counts as one.
                    return found.push(candidate.start..text.len());
                }
                bytes_left -= read;
            }
            from = text.ceil_char_boundary(candidate.start + 1);
            if let Some(secret) = (self.confirm)(text, candidate).filter(|range| !range.is_empty())
            {
                from = secret.end;
                found.push(secret);
            }
        }
    }
}

/// Extends `kept` over `next`, which starts no earlier, if they overlap. Returns whether they do.
pub(super) fn absorb(kept: &mut Range<usize>, next: &Range<usize>) -> bool {
    let overlaps = next.start < kept.end;
    if overlaps {
        kept.end = kept.end.max(next.end);
    }
    overlaps
}

/// The cause of a regex error in one line, without its drawing.
pub(crate) fn regex_fault(error: &regex::Error) -> String {
    let text = error.to_string();
    let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
    format!("the regular expression is not valid: {cause}")
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// A header counts only if key material follows. A key that was cut short reaches to the end.
fn private_key(text: &str, header: Range<usize>) -> Option<Range<usize>> {
    const FOOTER: &str = "-----END ";
    let rest = text.get(header.end..)?;
    let near = rest.get(..rest.floor_char_boundary(256))?.split(FOOTER).next()?;
    near.as_bytes().split(|byte| !is_base64(*byte)).find(|run| run.len() >= 40)?;
    let after = rest.split_once(FOOTER).and_then(|(_, footer)| footer.split_once("-----"));
    Some(header.start..text.len() - after.map_or(0, |(_, after)| after.len()))
}

fn card_number(text: &str, found: Range<usize>) -> Option<Range<usize>> {
    let digits: Vec<u32> =
        text.get(found.clone())?.chars().filter_map(|c| c.to_digit(10)).collect();
    let first = digits.iter().take(4).fold(0, |number, digit| number * 10 + digit);
    let issued =
        ISSUERS.iter().any(|(of, lengths)| of.contains(&first) && lengths.contains(&digits.len()));
    let before = text.get(..found.start)?.as_bytes();
    let is_fraction = matches!(before, [.., b'0'..=b'9', b'.']);
    (issued && !is_fraction && passes_luhn(&digits)).then_some(found)
}

fn passes_luhn(digits: &[u32]) -> bool {
    let weighted =
        digits.iter().rev().zip([1, 2].into_iter().cycle()).map(|(digit, by)| digit * by);
    weighted.map(|n| n / 10 + n % 10).sum::<u32>().is_multiple_of(10)
}
