//! Regular expressions in conditions, and what it costs to compile and to run them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use moka::sync::Cache;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::re2::as_in_re2;
use crate::meter;

/// At worst a search keeps every position of its pattern alive at every byte. This many of those
/// make a step. A policy's own pattern seldom comes near the worst; a caller's is taken to.
const WRITTEN_RATE: usize = 128;
const COMPUTED_RATE: usize = 16;
/// What any search does at a byte, counted as positions.
const LEAST_POSITIONS: usize = 8;

thread_local! {
    /// The patterns that this evaluation has computed. They may be a caller's, so none is kept longer.
    static COMPUTED: RefCell<HashMap<String, Option<Arc<Pattern>>>> = RefCell::default();
}

#[derive(Debug)]
pub(super) struct Pattern {
    regex: Regex,
    positions: usize,
    rate: usize,
}

impl Pattern {
    /// A pattern that stands in the policy.
    pub(super) fn written(text: &str) -> Result<Arc<Self>, Arc<regex::Error>> {
        static WRITTEN: LazyLock<Cache<String, Arc<Pattern>>> = LazyLock::new(|| Cache::new(1024));
        WRITTEN.try_get_with_by_ref(text, || {
            let text = &as_in_re2(text);
            let regex = Regex::new(text)?;
            let positions = regex_syntax::parse(text).map_or(text.len(), |hir| positions(&hir));
            Ok(Arc::new(Self { regex, positions, rate: WRITTEN_RATE }))
        })
    }

    /// A pattern that an evaluation has come to. None if it is not valid.
    pub(super) fn computed(text: &str) -> Option<Arc<Self>> {
        meter::scan(text.len());
        COMPUTED.with_borrow_mut(|known| {
            known.entry(text.to_owned()).or_insert_with(|| Self::compile(text)).clone()
        })
    }

    pub(super) fn forget_computed() {
        COMPUTED.with_borrow_mut(HashMap::clear);
    }

    pub(super) fn is_match(&self, text: &str) -> bool {
        meter::spend(text.len().saturating_mul(LEAST_POSITIONS + self.positions) / self.rate);
        self.regex.is_match(text)
    }

    fn compile(text: &str) -> Option<Arc<Self>> {
        const STEPS_A_PATTERN: usize = 2_000;
        const STEPS_A_BYTE: usize = 200;
        const STEPS_A_FOLDED_CLASS: usize = 25_000;
        const STEPS_A_RANGE: usize = 16;
        const BYTES_A_RANGE: usize = 128;
        const BYTES_OF_A_SEARCH: usize = 512 << 10;

        meter::spend(STEPS_A_PATTERN + text.len() * STEPS_A_BYTE);
        // To ignore case, the parser goes through every character of a class.
        if text.contains("(?") {
            let classes = text.matches(['[', '\\']).count();
            meter::spend(classes * STEPS_A_FOLDED_CLASS);
        }
        let text = &as_in_re2(text);
        let hir = regex_syntax::parse(text).ok()?;
        let ranges = unrolled(&hir, &|class| match class {
            Class::Unicode(class) => class.ranges().len(),
            Class::Bytes(class) => class.ranges().len(),
        });
        meter::spend(ranges.saturating_mul(STEPS_A_RANGE));
        meter::build(BYTES_OF_A_SEARCH + ranges * BYTES_A_RANGE);
        let regex = Regex::new(text).ok()?;
        Some(Arc::new(Self { regex, positions: positions(&hir), rate: COMPUTED_RATE }))
    }
}

fn positions(hir: &Hir) -> usize {
    unrolled(hir, &|_| 1)
}

/// The size of a pattern with its counted repetitions written out.
fn unrolled(hir: &Hir, weigh: &dyn Fn(&Class) -> usize) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(class) => weigh(class).max(1),
        HirKind::Capture(capture) => unrolled(&capture.sub, weigh).saturating_add(1),
        HirKind::Repetition(repetition) => {
            let copies = repetition.max.unwrap_or(repetition.min).max(1);
            unrolled(&repetition.sub, weigh).saturating_mul(copies as usize)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(|part| unrolled(part, weigh)).fold(0, usize::saturating_add)
        }
    }
}
