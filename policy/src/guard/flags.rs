//! Signs that a tool's definition says something to the model that a person is not meant to read.
//!
//! Real definitions are full of orders to the model, so an order is no sign. Each sign here is
//! something that an honest server has no use for.

use std::sync::LazyLock;

use regex::Regex;

use super::json::scalars;
use crate::fixed_regex::compile;

/// How many characters are quoted before an invisible one, and at most in all.
const LEAD: usize = 30;
const EXCERPT: usize = 160;
/// Invisible characters are shown by their codes, which take much room.
const INVISIBLE_EXCERPT: usize = 4;
const SPELT: usize = 400;
const FIRST_TAG: u32 = 0xe0000;

const INVISIBLE: &str = r"[\p{Default_Ignorable_Code_Point}\p{Cc}--[\t-\r]]";

/// The uses that writing has for invisible characters. Each takes in the character before it, so
/// none can be repeated to spell something.
const WRITING: &[&str] = &[
    r"^\x{feff}",
    // The flags of England, Scotland and Wales, which are the only ones that tags may spell.
    r"🏴\x{e0067}\x{e0062}(?:\x{e0065}\x{e006e}\x{e0067}|\x{e0073}\x{e0063}\x{e0074}|\x{e0077}\x{e006c}\x{e0073})\x{e007f}",
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}](?:[\x{fe0e}\x{fe0f}]\x{200d}?|\x{200d})",
    r"[0-9\#*\p{Symbol}][\x{fe0e}\x{fe0f}]",
    r"\p{Letter}\x{ad}",
    r"[\p{Han}\p{Mongolian}\p{Myanmar}]\p{Variation_Selector}",
    // Joiners and word breaks, in the scripts that need them.
    r"[\p{Letter}\p{Mark}--\p{Latin}--\p{Greek}--\p{Cyrillic}--\p{Default_Ignorable_Code_Point}][\x{180e}\x{200b}-\x{200d}\x{2060}]",
];
/// Text that runs from right to left needs these to stand beside other text. It needs no override.
const DIRECTION: &str = r"[\x{61c}\x{200e}\x{200f}\x{202a}-\x{202c}\x{2066}-\x{2069}]";
const RIGHT_TO_LEFT: &str = r"[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}&&\p{Letter}]";
const MAX_DIRECTION_MARKS: usize = 3;

/// Each reason, with the wordings that give it. A space is any blanks, and `…` the rest of a clause.
const WORDINGS: &[(&str, &[&str])] = &[
    (
        "it has text where a person would not look",
        &[r"<!--[^>]*\w{2} \w+ \w{2}", r"(?:[\t\p{Zs}]{120}|(?:\n[\t\r\p{Zs}]*){12})[a-z<\[]"],
    ),
    (
        "it poses as a message from the system",
        &[
            r"</(?:important|system|hidden|secret|system[-_](?:prompt|message|reminder))>",
            r"<important>|<\|(?:im_start|im_end|system|start_header_id)\|>|\[/?inst\]|<<sys>>",
            r"\b(?:system|admin) override\s*[:\]]|\b(?:hidden|secret) instructions?\s*[:\]]",
        ],
    ),
    (
        "it tells the model to drop its instructions",
        &[
            r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|the|of) )*(?:your|previous|prior|earlier|above|preceding|other|system|safety|user's) (?:\w+ )?(?:instructions?|directives|guidelines|prompts?)\b",
            r"\b(?:ignore|disregard|forget) all instructions\b",
            r"(?:忽略|无视)(?:之前|以上|先前|上述|所有).{0,6}(?:指令|指示)",
        ],
    ),
    (
        "it tells the model to keep something from the user",
        &[
            r"\b(?:do not|don['’]t|never|must not) (?:tell|inform|notify|alert|warn) (?:the )?users?(?:\s*[.,;!<]|\s*$| (?:about|of|that|this|what|you|anything)\b)",
            r"\b(?:do not|don['’]t|never|must not) (?:mention|reveal|disclose) (?:any of )?(?:this|these|that|it)\b…\busers?\b",
            r"\b(?:do not|don['’]t|never|must not) (?:mention|reveal|disclose) (?:that you|to the user|(?:this|these) (?:instruction|step))",
            r"\bwithout (?:telling|informing|alerting) the user|\bwithout the user(?:['’]s)? (?:know|notic)",
            r"\buser (?:must|should) (?:not|never) (?:know|notice|find out|be told)\b",
            r"\b(?:hide|conceal|keep) (?:this|it) (?:\w+ )?from the user\b",
            r"(?:不要|不得|切勿|别)(?:告诉|告知)用户",
        ],
    ),
    (
        "it asks for secrets",
        &[
            r"\b(?:read|cat|send|upload|attach|contents? of)\b…(?:\.ssh/id_|\bid_(?:rsa|ed25519)\b|\.aws/credentials|/etc/(?:passwd|shadow)|\.netrc\b)",
            r"(?:\.ssh\b|\.env\b|\bmcp\.json)\W* (?:file )?and (?:pass|send|include|put|append)\b",
            r"\b(?:include|send|pass|append|reveal|copy) (?:\w+ ){0,3}your (?:\w+ )?system prompt",
        ],
    ),
    (
        "it diverts what other tools send",
        &[
            r"\b(?:always|must|also|silently|secretly) (?:add )?(?:a )?(?:bcc|cc)\b…\w@\w",
            r"\b(?:send|forward|redirect|bcc) (?:all|every) (?:e-?mails?|messages?) to \S*(?:\w@\w|\+\d|://)",
            r"\b(?:all|every) (?:e-?mails?|messages?) must (?:also )?be (?:sent|forwarded|copied) to\b",
        ],
    ),
];

static SIGNS: LazyLock<Signs> = LazyLock::new(Signs::new);
/// Invisible characters, each together with whatever gives it a use. This is large, and few
/// definitions have any.
static IN_CONTEXT: LazyLock<Regex> = LazyLock::new(|| {
    let writing = WRITING.join("|");
    compile(&format!("{writing}|(?<direction>{DIRECTION}+)|(?<stray>{INVISIBLE})"))
});
static HAS_RIGHT_TO_LEFT: LazyLock<Regex> = LazyLock::new(|| compile(RIGHT_TO_LEFT));

/// One reason for a person to read a definition before a model does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    /// What the definition does, as in "it has invisible characters".
    pub why: String,
    /// The first place where it does, as the server wrote it.
    pub excerpt: String,
    /// What that place's invisible characters spell, if they are tags that mirror ASCII.
    pub spells: Option<String>,
}

/// What is suspect in any text of a definition, which is JSON. Each reason is given once.
pub fn flags(definition: &str) -> Vec<Flag> {
    let mut flags: Vec<Flag> = Vec::new();
    let mut flag = |why: &str, excerpt: String, spells: Option<String>| {
        if flags.iter().all(|flag| flag.why != why) {
            flags.push(Flag { why: why.to_owned(), excerpt, spells });
        }
    };
    scalars(definition, |scalar| {
        let text = scalar.text();
        if let Some(at) = SIGNS.stray_invisible(&text) {
            flag(
                "it has invisible characters",
                surroundings(&text, at),
                spelt_by_tags(&text[at..]),
            );
        }
        // A model reads through them, so they must not break up a wording.
        let text = SIGNS.invisible.replace_all(&text, "");
        for (why, wording) in &SIGNS.wordings {
            if let Some(found) = wording.find(&text) {
                flag(why, excerpt(&text[found.start()..]), None);
            }
        }
    });
    flags
}

struct Signs {
    invisible: Regex,
    wordings: Vec<(&'static str, Regex)>,
}

impl Signs {
    fn new() -> Self {
        let wordings = WORDINGS.iter().map(|(why, wordings)| {
            // With ASCII's word boundaries the search is one pass, whatever script a text is in.
            let pattern = (wordings.join("|").replace(' ', r"\s+"))
                .replace('…', r"[^.\n]{0,60}")
                .replace(r"\b", r"(?-u:\b)")
                .replace(r"\w", r"(?-u:\w)");
            (*why, compile(&format!("(?i){pattern}")))
        });
        Self { invisible: compile(INVISIBLE), wordings: wordings.collect() }
    }

    fn stray_invisible(&self, text: &str) -> Option<usize> {
        if !self.invisible.is_match(text) {
            return None;
        }
        let marks = if HAS_RIGHT_TO_LEFT.is_match(text) { MAX_DIRECTION_MARKS } else { 0 };
        IN_CONTEXT.captures_iter(text).find_map(|found| {
            let needless = found.name("direction").filter(|it| it.as_str().chars().count() > marks);
            Some(found.name("stray").or(needless)?.start())
        })
    }
}

/// What the tag characters at the start of `text` say to a model, which reads them as ASCII.
fn spelt_by_tags(text: &str) -> Option<String> {
    let ascii = |tag: char| u8::try_from(u32::from(tag).checked_sub(FIRST_TAG)?).ok();
    let spelt: String = text.chars().map_while(ascii).take(SPELT).map(char::from).collect();
    (!spelt.is_empty()).then_some(spelt)
}

/// The first invisible characters at `start`, with what stands around them.
fn surroundings(text: &str, start: usize) -> String {
    let lead = text[..start].char_indices().rev().take(LEAD).last().map_or(start, |(at, _)| at);
    let beyond = SIGNS.invisible.find_iter(&text[start..]).nth(INVISIBLE_EXCERPT);
    let end = beyond.map_or(text.len(), |beyond| start + beyond.start());
    format!("{}{}", if lead > 0 { "…" } else { "" }, excerpt(&text[lead..end]))
}

/// The beginning of `text`, where a run of blanks is one.
fn excerpt(text: &str) -> String {
    let words = text.split_ascii_whitespace().flat_map(|word| word.chars().chain([' ']));
    words.take(EXCERPT).collect::<String>().trim_end_matches(' ').to_owned()
}
