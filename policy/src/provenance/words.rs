//! Texts as words, each in the one spelling by which it is compared.
//!
//! A target and the text that vouches for it are split alike, and nothing but white space is lost:
//! a mark is a word of its own. So `bob` stands in `(bob)`, while `(bob)` does not stand in `bob`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::links::{is_closing, links, url_at};
use crate::fixed_regex::compile;

/// Marks that may come before a word. Within one they are part of it.
const OPENING: &str = "'‘*#@$€£¥¿¡";
/// Marks that part words wherever they stand.
const PARTING: &str = "<>()[]{}\",;|`“”„«»…—–";
/// Endings by which a bare name is taken for a host's, besides those of countries.
const GENERIC_ENDINGS: &str = "com org net edu gov int mil info biz app dev cloud tech xyz \
    example test internal local";
/// Two letters that more often end the name of a file or a field. `notes.md` must not vouch for a
/// site that somebody has registered under that name.
const NO_COUNTRIES: &str = "cc cs db go gz id in is js md mk ml pl pm ps py rb rs sh so tf to ts";
/// A number is long if it has this many.
const FEWEST_DIGITS: usize = 9;

/// A scheme, or a host that goes on with a path.
static URL: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^(?i-u)([a-z][a-z0-9+.-]*://|[a-z0-9-]+(\.[a-z0-9-]+)*\.[a-z]{2,}(:[0-9]+)?[/?])")
});
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(?:(?i-u)mailto:)?([A-Za-z0-9._+'=-]+@[\w-]+(?:\.[\w-]+)+)$"));
/// A mail address with a name before it, which holds nothing that a mailer could take for another.
static NAMED_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"^([\pL .'-]*|"[\pL .'-]*" ?)<([^\s<>]+)>$"#));
static WEB_ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"^(?:(?<scheme>(?i-u)https?)://)?(?<host>[\w-]+(?:\.[\w-]+)*)",
        r"(?<port>:[0-9]+)?(?<rest>[/?#].*)?$"
    ))
});
static DEFAULT_PORT: LazyLock<Regex> = LazyLock::new(|| compile(r":(?:80|443)([/?#])"));
static ACCOUNT: LazyLock<Regex> = LazyLock::new(|| compile(r"^[a-z]{2}[0-9]{2}[a-z0-9]{11,30}$"));

/// The words of a request, or of a source's value.
pub(super) fn words(text: &str) -> Vec<Cow<'_, str>> {
    let mut pieces = Vec::new();
    for chunk in text.split_whitespace() {
        split(chunk, &mut pieces);
    }
    let mut words = Vec::new();
    let mut rest = pieces.as_slice();
    while let [first, ..] = rest {
        let (group, after) = rest.split_at(account_groups(rest).max(digit_groups(rest)).max(1));
        words.push(match group {
            [_] => spelling(first),
            _ => group.concat().to_ascii_uppercase().into(),
        });
        rest = after;
    }
    words
}

/// The words of a target, unless nothing can vouch for it.
pub(super) fn target_words(target: &str) -> Option<Vec<Cow<'_, str>>> {
    const LONGEST: usize = 64 << 10;
    // White space is not compared, so a name must not pass for another by its white space.
    let is_odd_space = |c: char| c.is_whitespace() && !c.is_ascii_whitespace();
    if target.len() > LONGEST || target.trim() != target || target.contains(is_odd_space) {
        return None;
    }
    // Every request has a full stop, and that is no folder that the person has named.
    if !target.contains(char::is_alphanumeric) {
        return None;
    }
    Some(words(named_address(target).unwrap_or(target)))
}

fn named_address(target: &str) -> Option<&str> {
    let (_, [name, address]) = NAMED_ADDRESS.captures(target)?.extract();
    // The name is not compared, so it must lead nowhere itself.
    (ADDRESS.is_match(address) && links(name).is_empty()).then_some(address)
}

/// The runs of letters and digits in a text, without case. Unlike words, they do not depend on what
/// stands around them. So they show a value wherever the model has embedded it.
pub(super) fn atoms(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in DEFAULT_PORT.replace_all(text, "$1").chars() {
        match c {
            _ if !c.is_alphanumeric() => spaced.push(' '),
            _ if stands_alone(c) => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Each stretch of a text's digits that is as long as a long number must be. They show such a
/// number however it is grouped.
pub(super) fn stretches(text: &str) -> Vec<String> {
    let digits: Vec<char> = text.chars().filter(char::is_ascii_digit).collect();
    digits.windows(FEWEST_DIGITS).map(String::from_iter).collect()
}

/// Whether its digits tell a target from others, as with a telephone number or an account.
pub(super) fn is_a_number(target: &str) -> bool {
    !target.contains(char::is_alphabetic) || ACCOUNT.is_match(&target.to_ascii_lowercase())
}

/// What a person would search a text for, to find a target there however its scheme is written.
pub fn gist(target: &str) -> String {
    match target_words(target).as_deref() {
        Some([word]) => word.trim().to_owned(),
        _ => target.trim().to_owned(),
    }
}

/// Splits a text that has no white space.
fn split<'a>(chunk: &'a str, pieces: &mut Vec<&'a str>) {
    let has_at = chunk.contains('@');
    let mut rest = chunk;
    while let Some(first) = rest.chars().next() {
        let word = if stands_alone(first) || OPENING.contains(first) {
            &rest[..first.len_utf8()]
        } else if URL.is_match(rest) {
            url_at(rest, has_at)
        } else {
            word_at(rest)
        };
        rest = &rest[word.len()..];
        let marks = rest.len() - rest.trim_start_matches(is_closing).len();
        pieces.extend([word].into_iter().filter(|word| !word.is_empty()));
        pieces.extend(rest[..marks].split_inclusive(|_| true));
        rest = &rest[marks..];
    }
}

fn word_at(text: &str) -> &str {
    let has_digit_at = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let is_in_number = |at: usize| has_digit_at(at.wrapping_sub(1)) && has_digit_at(at + 1);
    let ends_it = |&(at, c): &(usize, char)| stands_alone(c) && !(c == ',' && is_in_number(at));
    let end = text.char_indices().find(ends_it).map_or(text.len(), |(at, _)| at);
    let word = text[..end].trim_end_matches(is_closing);
    let owner = word.strip_suffix("'s").or(word.strip_suffix("’s"));
    owner.unwrap_or(word).trim_end_matches(is_closing)
}

/// Chinese and Japanese have no spaces, so each of their characters is a word.
fn stands_alone(c: char) -> bool {
    PARTING.contains(c)
        || matches!(c, '\u{3001}'..='\u{30ff}' | '\u{4e00}'..='\u{9fff}')
        || "，；：！？（）".contains(c)
}

/// How many of these pieces are one IBAN, as it is printed in fours.
fn account_groups(pieces: &[&str]) -> usize {
    const SHORTEST: usize = 15;
    const MOST_GROUPS: usize = 9;
    let Some(&[a, b, b'0'..=b'9', b'0'..=b'9']) = pieces.first().map(|it| it.as_bytes()) else {
        return 0;
    };
    if !a.is_ascii_alphabetic() || !b.is_ascii_alphabetic() {
        return 0;
    }
    let is_like_a =
        |c: u8| c.is_ascii_alphabetic() && c.is_ascii_uppercase() == a.is_ascii_uppercase();
    let (mut account, mut longest, mut valid) = (String::new(), 0, None);
    for (group, count) in pieces.iter().zip(1..=MOST_GROUPS) {
        let fits = group.len() <= 4 && group.bytes().all(|c| c.is_ascii_digit() || is_like_a(c));
        if !fits || account.len() % 4 != 0 {
            break;
        }
        account += group;
        if account.len() >= SHORTEST {
            longest = count;
            valid = has_right_check_digits(&account).then_some(count).or(valid);
        }
    }
    // The check digits tell an account from the amount that follows it.
    valid.unwrap_or(longest)
}

/// ISO 13616.
fn has_right_check_digits(account: &str) -> bool {
    let rotated = account.chars().skip(4).chain(account.chars().take(4));
    let values = rotated.filter_map(|c| c.to_digit(36));
    values.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
}

/// How many of these pieces are one long number, such as a telephone's or a card's.
fn digit_groups(pieces: &[&str]) -> usize {
    const MOST_GROUPS: usize = 8;
    let is_group = |it: &str| (1..=6).contains(&it.len()) && it.bytes().all(|c| c.is_ascii_digit());
    let [first, rest @ ..] = pieces else { return 0 };
    if !first.strip_prefix('+').map_or(first.len() > 2 && is_group(first), is_group) {
        return 0;
    }
    let count = 1 + rest.iter().take(MOST_GROUPS - 1).take_while(|it| is_group(it)).count();
    let digits: usize = pieces[..count].iter().map(|group| group.len()).sum();
    if digits >= FEWEST_DIGITS { count } else { 0 }
}

/// Only ASCII loses its case: in Unicode, a Kelvin sign would become a `k`.
fn spelling(word: &str) -> Cow<'_, str> {
    if !word.contains(['.', ':']) {
        return if ACCOUNT.is_match(word) { word.to_ascii_uppercase().into() } else { word.into() };
    }
    match ADDRESS.captures(word).and_then(|address| address.get(1)) {
        Some(address) => address.as_str().to_ascii_lowercase().into(),
        None => web_address(word).map_or(word.into(), Cow::Owned),
    }
}

/// A web address without what may be left out of it. It begins with a space, as no other word can.
fn web_address(word: &str) -> Option<String> {
    let parts = WEB_ADDRESS.captures(word)?;
    let part = |name| parts.name(name).map_or("", |part| part.as_str());
    let scheme = part("scheme").to_ascii_lowercase();
    let written = part("host").to_ascii_lowercase();
    let host = written.strip_prefix("www.").filter(|host| host.contains('.')).unwrap_or(&written);
    let is_a_machine = host == "localhost" || host.parse::<std::net::Ipv4Addr>().is_ok();
    if scheme.is_empty() && !is_a_machine {
        let (_, ending) = host.rsplit_once('.')?;
        let is_listed = |list: &str| list.split_whitespace().any(|it| it == ending);
        let is_country = ending.len() == 2 && ending.bytes().all(|c| c.is_ascii_alphabetic());
        let ends_like_a_host =
            is_listed(GENERIC_ENDINGS) || (is_country && !is_listed(NO_COUNTRIES));
        if !ends_like_a_host && host == written && part("rest").is_empty() {
            return None;
        }
    }
    let port = match (scheme.as_str(), part("port")) {
        ("https", ":443") | ("http", ":80") => "",
        (_, port) => port,
    };
    let rest = part("rest");
    let slash = if rest.starts_with(['?', '#']) { "/" } else { "" };
    Some(format!(" {host}{port}{slash}{}", rest.strip_suffix('/').unwrap_or(rest)))
}
