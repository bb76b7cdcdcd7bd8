//! Masking the very texts that a check has named, wherever they stand.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::detector::absorb;
use super::json::scalars;
use super::{Detector, Findings, Hit};

/// Texts can overlap one another, so their places could be far more than the content has bytes.
const MAX_PLACES: usize = 250_000;

/// Texts to be masked, each under a name.
#[derive(Debug)]
pub(crate) struct Literals {
    texts: AhoCorasick,
    /// For each text, what stands for its name.
    detectors: Vec<Detector>,
}

impl Literals {
    /// Takes each text with its name. A text that is not in `json` is an error, since whoever named
    /// it believes that something is masked.
    pub(crate) fn within<'a>(
        json: &str,
        named: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, &'static str> {
        const ABSENT: &str = "masks a text that is empty, or is not in the content";
        const TOO_MANY: &str = "masks more than 250,000 places";
        let named: BTreeMap<_, _> = named.collect();
        if named.contains_key("") {
            return Err(ABSENT);
        }
        // Left to itself it builds a DFA for a few texts, at hundreds of bytes for each of theirs.
        let kind = Some(AhoCorasickKind::ContiguousNFA);
        let texts = AhoCorasick::builder().kind(kind).build(named.keys()).map_err(|_| TOO_MANY)?;
        let mut is_found = vec![false; named.len()];
        let mut room = MAX_PLACES + 1;
        scalars(json, |scalar| {
            for found in texts.find_overlapping_iter(&*scalar.text()).take(room) {
                is_found[found.pattern()] = true;
                room -= 1;
            }
        });
        if room == 0 {
            return Err(TOO_MANY);
        }
        if is_found.contains(&false) {
            return Err(ABSENT);
        }
        let detectors = named.values().map(|name| Detector::of(name, Vec::new())).collect();
        Ok(Self { texts, detectors })
    }

    /// In order. Texts that overlap are one place, under the name of the one that begins it.
    fn find(&self, text: &str) -> (Vec<Range<usize>>, Vec<&Detector>) {
        let found = self.texts.find_overlapping_iter(text);
        let mut places: Vec<_> =
            found.map(|it| (it.range(), &self.detectors[it.pattern()])).collect();
        places.sort_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
        places.dedup_by(|(next, _), (kept, _)| absorb(kept, next));
        places.into_iter().unzip()
    }
}

impl<'a> Findings<'a> {
    pub(crate) fn of_literals(json: &'a str, all: impl Iterator<Item = &'a Literals>) -> Self {
        let mut hits = Vec::new();
        for literals in all {
            scalars(json, |scalar| {
                let (places, detectors) = literals.find(&scalar.text());
                let found = scalar.locate(places).zip(detectors);
                hits.extend(found.map(|(bytes, detector)| Hit {
                    detector,
                    bytes,
                    place: scalar.place,
                }));
            });
        }
        hits.sort_by_key(|hit| hit.bytes.start);
        Self { json, hits }
    }
}
