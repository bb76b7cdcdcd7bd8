//! Finding records by the words in their payloads. An index of those would be plain text at rest,
//! or a fingerprint that outlives erasure, so each payload is opened and read.

use std::ops::Range;
use std::time::{Duration, Instant};

use lockgate_audit::{Record, Words};

use super::{Entry, LogFilter, period, search};
use crate::tx::View;
use crate::{AuditReader, Paging, Result};

/// A page ends after this long, however little it has found, so that its reader sees progress.
const PATIENCE: Duration = Duration::from_secs(2);
/// One read takes no more records than this. A long one would keep an erasure waiting.
const SLICE_RECORDS: usize = 512;
/// Nor does it go on after this many bytes.
const SLICE_BYTES: usize = 8 << 20;

/// One page of a search of payloads.
#[derive(Debug, Default)]
pub struct TextSearch {
    /// The records that match, the latest first.
    pub found: Vec<Entry>,
    /// The indexes that this page has covered.
    pub covered: Range<u64>,
    /// How many earlier records are left for further pages.
    pub left: u64,
    /// The payloads that were read.
    pub read: u64,
    /// Of those, the ones that are kept with their secrets masked.
    pub masked: u64,
    /// The payloads that are gone.
    pub erased: u64,
    /// The payloads that were never kept.
    pub withheld: u64,
}

impl AuditReader {
    /// The records of calls and requests that match `filter`, and whose payloads have `words`.
    pub async fn search_text(
        &self,
        filter: LogFilter,
        words: Words,
        paging: Paging,
    ) -> Result<TextSearch> {
        let period = filter.period();
        let span = self.read_latest(move |view| period::span(view, period)).await?;
        let end = span.end.min(paging.below());
        let left = end.saturating_sub(span.start);
        let mut page = TextSearch { covered: end..end, left, ..TextSearch::default() };

        let wanted = paging.size() as usize;
        let began = Instant::now();
        while page.left > 0 && page.found.len() < wanted && began.elapsed() < PATIENCE {
            let (filter, words) = (filter.clone(), words.clone());
            page = self.read_list(move |view| page.go_on(view, &filter, &words, wanted)).await?;
        }
        Ok(page)
    }
}

impl TextSearch {
    /// Reads the next slice.
    fn go_on(
        mut self,
        view: View<'_>,
        filter: &LogFilter,
        words: &Words,
        wanted: usize,
    ) -> Result<Self> {
        let entries = search::find(view, filter, self.covered.start, SLICE_RECORDS)?;
        let is_last = entries.len() < SLICE_RECORDS;
        let mut bytes = 0;
        for entry in entries {
            if self.found.len() >= wanted || bytes > SLICE_BYTES {
                return Ok(self);
            }
            self.pass(self.covered.start - entry.index);
            bytes += self.examine(view, entry, words)?;
        }
        if is_last {
            self.pass(self.left);
        }
        Ok(self)
    }

    fn pass(&mut self, records: u64) {
        self.covered.start -= records;
        self.left = self.left.saturating_sub(records);
    }

    /// Returns how many bytes it has read.
    fn examine(&mut self, view: View<'_>, entry: Entry, words: &Words) -> Result<usize> {
        let record = &entry.record;
        let names: Vec<_> = record.payloads.keys().filter(|it| is_searched(record, it)).collect();
        if names.is_empty() {
            return Ok(0);
        }
        // Working copies are left out: they hold just what the log was told not to keep.
        let mut kept = view.payloads(entry.index)?;
        kept.retain(|payload| names.contains(&&payload.name));
        for name in names {
            if kept.iter().any(|payload| payload.name == *name) {
                self.read += 1;
                self.masked += u64::from(record.has_masked(name));
            } else if record.withheld.contains(name) {
                self.withheld += 1;
            } else {
                self.erased += 1;
            }
        }
        if words.are_in(&kept) {
            self.found.push(entry);
        }
        Ok(kept.iter().map(|payload| payload.value.get().len()).sum())
    }
}

/// A call's context is the gateway's own note of how to send it later.
fn is_searched(record: &Record, payload: &str) -> bool {
    let event = record.event.as_str();
    (event.starts_with("call.") || event.starts_with("request.")) && payload != "context"
}
