//! How clients spell a tool's name, and what their patterns on such names become in a policy.

use globset::{Glob, GlobSet};

use super::approval::escape;

/// A client's name for a tool is `lead`, the server, `separator` and the tool.
pub(super) struct Spelling {
    pub client: &'static str,
    pub lead: &'static str,
    pub separator: &'static str,
    /// Whether it writes `_` for each character that a model does not take in a name.
    pub has_underscores: bool,
    pub ignores_case: bool,
    pub wildcards: &'static [char],
}

/// What a client may have written as `_`.
const REPLACED: &str = "[^a-zA-Z0-9-]";

impl Spelling {
    pub(super) fn server(&self, original: &str) -> String {
        if self.has_underscores { with_underscores(original) } else { original.into() }
    }

    /// What the names of all that server's tools begin with.
    pub(super) fn prefix(&self, original: &str) -> String {
        [self.lead, &self.server(original), self.separator].concat()
    }

    /// The form in which a denial is compared. It thus holds for a name typed as its server spells it.
    pub(super) fn loosely(&self, pattern: &str) -> String {
        let mut loose = String::new();
        for c in pattern.chars() {
            let is_syntax = self.wildcards.contains(&c) || self.separator.contains(c);
            if self.has_underscores && !is_syntax {
                loose += &with_underscores(&c.to_string());
            } else {
                loose.push(if self.ignores_case { c.to_ascii_lowercase() } else { c });
            }
        }
        loose
    }

    /// Whether a glob matches all that this pattern on a tool's own name does.
    pub(super) fn is_glob(&self, tool: &str) -> bool {
        let is_vague = |c| (self.has_underscores && c == '_') || (c == '?' && self.is_wild(c));
        tool == "*" || !(self.ignores_case || tool.contains(is_vague))
    }

    /// A CEL string with the regular expression for every name that the client may mean by `pattern`.
    pub(super) fn widest(&self, pattern: &str) -> String {
        let mut regex = String::new();
        let mut chars = pattern.chars().peekable();
        while let Some(c) = chars.next() {
            if c != '_' || !self.has_underscores {
                regex += &self.piece(c);
                continue;
            }
            regex += &match std::iter::from_fn(|| chars.next_if_eq(&'_')).count() {
                0 => REPLACED.into(),
                // JavaScript counts a character such as an emoji twice.
                1 => format!("({REPLACED}{{2}}|[^ -~])"),
                _ => format!("{REPLACED}{{2,}}"),
            };
        }
        format!("'(?s{})^{regex}$'", if self.ignores_case { "i" } else { "" })
    }

    /// The same for only the names that are sure to be meant by one of `patterns`.
    pub(super) fn narrowest<'a>(&self, patterns: impl Iterator<Item = &'a str>) -> String {
        let regex = |pattern: &str| pattern.chars().map(|c| self.piece(c)).collect::<String>();
        format!("'^({})$'", patterns.map(regex).collect::<Vec<_>>().join("|"))
    }

    fn is_wild(&self, c: char) -> bool {
        self.wildcards.contains(&c)
    }

    fn piece(&self, c: char) -> String {
        match c {
            '*' => ".*".into(),
            '?' if self.is_wild(c) => ".".into(),
            '-' | '_' | ':' => c.into(),
            _ if c.is_ascii_alphanumeric() => c.into(),
            _ => format!(r"\\x{{{:x}}}", u32::from(c)),
        }
    }
}

/// A name as Claude Code, opencode and Gemini show it to a model.
pub(super) fn with_underscores(name: &str) -> String {
    let is_kept = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
    let units = name.encode_utf16().map(|unit| char::from_u32(unit.into()));
    units.map(|c| c.filter(is_kept).unwrap_or('_')).collect()
}

/// The glob in which only `*` is special.
pub(super) fn glob(pattern: &str) -> String {
    let mut glob = pattern.split('*').map(escape).collect::<Vec<_>>().join("*");
    while glob.contains("**") {
        glob = glob.replace("**", "*");
    }
    glob
}

/// A set reports a pattern that is too large to compile, where a glob's own matcher panics.
pub(super) fn fits(pattern: &str, text: &str) -> bool {
    let set = Glob::new(&glob(pattern)).and_then(|glob| GlobSet::new([glob]));
    set.is_ok_and(|set| set.is_match(text))
}
