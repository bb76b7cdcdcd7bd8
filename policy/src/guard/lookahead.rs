//! Measuring how far the searches for a pattern read.
//!
//! One search takes time in proportion to what it reads, but may read far past its match: in
//! `BEGIN.*END|key\d+`, a `BEGIN` has it look for an `END` before it settles for a key. A text can
//! make every search do so. The regex crate does not tell, so a twin of its automaton is run too.

use std::sync::Arc;

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_syntax::hir::{Hir, HirKind, LookSet, Repetition};

/// A pattern whose matches are no longer than this cannot read further ahead either.
const SHORT: usize = 256;

#[derive(Debug)]
pub(super) struct Lookahead {
    automaton: Arc<DFA>,
    caches: Pool<Cache, Box<dyn Fn() -> Cache + Send + Sync>>,
}

impl Lookahead {
    /// None for a pattern that needs no watching.
    pub(super) fn of(pattern: &str) -> Result<Option<Self>, regex::Error> {
        let hir = regex_syntax::parse(pattern).map_err(invalid)?;
        if hir.properties().maximum_len().is_some_and(|length| length <= SHORT) {
            return Ok(None);
        }
        let states = thompson::Compiler::new()
            .configure(thompson::Config::new().which_captures(WhichCaptures::None))
            .build_from_hir(&without_word_edges(&hir))
            .map_err(invalid)?;
        let automaton = DFA::builder()
            .configure(DFA::config().skip_cache_capacity_check(true))
            .build_from_nfa(states)
            .map_err(invalid)?;
        let automaton = Arc::new(automaton);
        let owner = Arc::clone(&automaton);
        Ok(Some(Self { automaton, caches: Pool::new(Box::new(move || owner.create_cache())) }))
    }

    /// The bytes that were read from `from` on, to find a match that ends at `end`. It stops counting
    /// soon after `limit`.
    pub(super) fn bytes_read(
        &self,
        text: &str,
        mut from: usize,
        end: usize,
        limit: usize,
    ) -> usize {
        let mut cache = self.caches.get();
        let mut read = 0;
        // Without its word edges, the pattern may match several times on the way.
        while from < end && read <= limit {
            let Some((matched, stopped)) = self.search(&mut cache, text, from) else {
                return usize::MAX;
            };
            read += stopped - from;
            from = matched.max(from + 1);
        }
        read
    }

    /// Where the first match ends, and where the search for it stops.
    fn search(&self, cache: &mut Cache, text: &str, from: usize) -> Option<(usize, usize)> {
        let input = Input::new(text).range(from..);
        let mut state = self.automaton.start_state_forward(cache, &input).ok()?;
        let mut matched = text.len();
        for (at, byte) in (from..).zip(text.as_bytes().get(from..)?) {
            state = self.automaton.next_state(cache, state, *byte).ok()?;
            // The automaton tells of a match one byte after its end.
            if state.is_match() {
                matched = at;
            } else if state.is_dead() {
                return Some((matched, at));
            }
        }
        if self.automaton.next_eoi_state(cache, state).ok()?.is_match() {
            matched = text.len();
        }
        Some((matched, text.len()))
    }
}

/// The automaton cannot tell where a word of Unicode begins or ends.
fn without_word_edges(hir: &Hir) -> Hir {
    let each = |parts: &[Hir]| parts.iter().map(without_word_edges).collect();
    match hir.kind() {
        HirKind::Look(look) if LookSet::singleton(*look).contains_word_unicode() => Hir::empty(),
        HirKind::Capture(capture) => without_word_edges(&capture.sub),
        HirKind::Repetition(repetition) => {
            let sub = Box::new(without_word_edges(&repetition.sub));
            Hir::repetition(Repetition { sub, ..*repetition })
        }
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        _ => hir.clone(),
    }
}

fn invalid(cause: impl ToString) -> regex::Error {
    regex::Error::Syntax(cause.to_string())
}
