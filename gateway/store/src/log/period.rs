//! Periods of time, and where they lie in the log.

use std::ops::Range;

use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use serde::{Deserialize, Serialize};

use super::index::{self, BLOCK};
use crate::tx::View;
use crate::{AuditReader, Result};

/// A stretch of time, either end of which may be open.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    /// Its first moment.
    pub from: Option<Timestamp>,
    /// The first moment after it.
    pub to: Option<Timestamp>,
}

impl Period {
    /// Whether `time` lies in it.
    pub fn contains(&self, time: Timestamp) -> bool {
        self.from.is_none_or(|from| time >= from) && self.to.is_none_or(|to| time < to)
    }

    /// The ends in whole milliseconds, as records' times are.
    pub(super) fn bounds(&self) -> (Timestamp, Timestamp) {
        let up = TimestampRound::new().smallest(Unit::Millisecond).mode(RoundMode::Ceil);
        let whole = |time: Timestamp| time.round(up).unwrap_or(time);
        (self.from.map_or(Timestamp::MIN, whole), self.to.map_or(Timestamp::MAX, whole))
    }
}

impl AuditReader {
    /// The indexes from the first record of `period` to its last. If the clock went back, records
    /// of other times may lie between. Without a `from`, it begins with the first record in store.
    pub async fn span(&self, period: Period) -> Result<Range<u64>> {
        self.read_latest(move |view| span(view, period)).await
    }
}

pub(super) fn span(view: View<'_>, period: Period) -> Result<Range<u64>> {
    let (stored, (from, to)) = (super::stored(view)?, period.bounds());
    let blocks = index::blocks_of(view.db, period)?;
    let indexed = (blocks.start * BLOCK).max(stored.start)..blocks.end * BLOCK;
    let recent = stored.end / BLOCK * BLOCK..stored.end;
    let edge = |order: &str, among: [&Range<u64>; 2]| {
        let sql = format!(
            "SELECT seq FROM records WHERE seq >= ?1 AND seq < ?2 AND time >= ?3 AND time < ?4
             ORDER BY seq {order} LIMIT 1"
        );
        let look = |it: &Range<u64>| view.db.one::<u64>(&sql, &[it, &from, &to]);
        among.into_iter().find_map(|range| look(range).transpose()).transpose()
    };
    let (first, last) = (edge("ASC", [&indexed, &recent])?, edge("DESC", [&recent, &indexed])?);
    let nothing = if period.from.is_some() { stored.end } else { stored.start };
    Ok(match first.zip(last) {
        Some((_, last)) if period.from.is_none() => stored.start..last + 1,
        Some((first, last)) => first..last + 1,
        None => nothing..nothing,
    })
}
