//! The links in a text: whatever a chat, a mail reader or a browser might turn into one. In doubt it
//! is a link, and in doubt it is the longer one, for which less can vouch.

use std::sync::LazyLock;

use regex::Regex;

use crate::fixed_regex::compile;

/// Endings of files' names that are no top-level domains, as `zip`, `md` and `py` are.
const NO_DOMAINS: &str = "bak bin bmp cfg conf cpp css csv dat doc docx exe gif gz htm html ics ini \
    jpeg jpg js json jsx lock log mp3 mp4 odt pdf php png ppt pptx rtf sql svg tar tiff tmp toml ts \
    tsv tsx txt wav webp xls xlsx xml yaml yml";
/// Marks that end a sentence or a quotation, and not the word before them.
const CLOSING: &str = ".,;:!?'\"`*)]}’”»…。！？）」";
/// Where markup or a sentence goes on after a URL with no space.
const BEYOND: &str = "<>|，、；";

/// A browser takes the dots of Chinese and Japanese for dots, and decodes one that is escaped for
/// a URL, for Markdown or for HTML.
const DOT: &str = r"(?:\\?\.|%2e|&period;|&#0*46;?|&#x0*2e;?|(?-u:\b)[。．｡](?-u:\b))";
/// HTML can spell any other character by its number too.
const LABEL: &str = r"(?:[[^\s\p{P}$+<=>^`|~]_-]|&#x?[0-9a-f]+;?)+";
/// A browser drops what is invisible from a host's name.
const LETTER: &str = r"(?:\p{Default_Ignorable_Code_Point}*(?:\pL|&#x?[0-9a-f]+;?))";

/// The counts are bounded so that no search reads far beyond what it finds.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let scheme = r"(?-u:[a-z][a-z0-9+.-]{0,31})://|//[^/]";
    let bare_scheme = r"(?-u:\b)(?:https?|wss?|ftp|mailto|tel|sms|data|javascript):[\w/\\%+]";
    let mailbox = r"(?<mailbox>(?-u:[\w.+'=-]{1,64})@)?";
    compile(&format!("(?i){scheme}|{bare_scheme}|{mailbox}(?<host>{LABEL}(?:{DOT}{LABEL})+)"))
});
static ENDING: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"(?i){DOT}({LETTER}{{2,}}[34]?)")));
/// White space ends a link, unless markup has quoted that: a browser reads on to the host.
static CHUNK: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?:(?i-u:href|src)\s*=\s*(?:"[^"]*"|'[^']*')|\]\(<[^<>]*>|\S)+"#));

/// The URLs and bare domains in `text`, in their order.
pub(crate) fn links(text: &str) -> Vec<&str> {
    let mut links = Vec::new();
    let chunks = CHUNK.find_iter(text).map(|chunk| chunk.as_str());
    for chunk in chunks.filter(|chunk| !chunk.chars().all(char::is_alphanumeric)) {
        let has_at = chunk.contains('@');
        let mut rest = chunk;
        while let Some(found) = START.captures(rest) {
            let start = found.get_match();
            let goes_on = rest[start.end()..].starts_with(['/', '\\', '?', '#', ':']);
            let is_mail = found.name("mailbox").is_some()
                && !start.as_str().get(..4).is_some_and(|it| it.eq_ignore_ascii_case("www."));
            let url = || url_at(&rest[start.start()..], has_at);
            let link = match found.name("host") {
                None => url(),
                Some(host) if !is_host(host.as_str()) => "",
                Some(_) if is_mail && !goes_on => "",
                // A mail address may end a question.
                Some(_) if is_mail => Some(url()).filter(|it| it.len() > start.len()).unwrap_or(""),
                Some(_) if goes_on || has_at => url(),
                Some(_) => start.as_str(),
            };
            links.extend([link].into_iter().filter(|link| !link.is_empty()));
            rest = &rest[start.start() + link.len().max(start.len())..];
        }
    }
    links
}

/// The URL with which `text` begins. `text` ends where a link must, and `has_at` says whether it is
/// part of a text with an `@`: all before that may be a user's name, and the host may yet come.
pub(super) fn url_at(text: &str, has_at: bool) -> &str {
    let is_beyond = |&(at, c): &(usize, char)| BEYOND.contains(c) || text[at..].starts_with("](");
    let beyond = if has_at { None } else { text.char_indices().find(is_beyond) };
    let whole = beyond.map_or(text, |(at, _)| &text[..at]);
    let url = whole.trim_end_matches(is_closing);
    let is_open = url.matches('(').count() > url.matches(')').count();
    if is_open && whole[url.len()..].starts_with(')') { &whole[..=url.len()] } else { url }
}

pub(super) fn is_closing(c: char) -> bool {
    CLOSING.contains(c)
}

fn is_host(name: &str) -> bool {
    let is_a_domain =
        |ending: &str| !NO_DOMAINS.split(' ').any(|it| it.eq_ignore_ascii_case(ending));
    ENDING.captures_iter(name).any(|ending| is_a_domain(&ending[1]))
        || name.parse::<std::net::Ipv4Addr>().is_ok()
}
