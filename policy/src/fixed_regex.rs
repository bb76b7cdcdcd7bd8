//! Patterns that are written in this crate, and not in a policy.

use regex::Regex;

#[expect(clippy::expect_used, reason = "the patterns are constants, which tests compile")]
pub(crate) fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}
