//! Keeping in the log what archived records still say of later times.

use std::collections::HashSet;

use lockgate_audit::{Event, Record};
use serde_json::json;

use super::{OF_PRINCIPALS, OF_TOOLS};
use crate::Result;
use crate::log::search::find_all;
use crate::log::{Entry, LogFilter, stored};
use crate::tx::{Tx, View};

/// So many copies keep a record well under [`Record::MAX_LINE`].
const COPIES_A_RECORD: usize = 500;

/// The records with a lasting effect, whether stored or carried.
pub(super) struct Lasting {
    /// The earliest first.
    pub(super) entries: Vec<Entry>,
    /// False if an archive was made that carried nothing over.
    pub(super) is_whole: bool,
}

/// Reads them, with those of one server and tool, or else of all.
pub(super) fn lasting(view: View<'_>, tool: Option<(&str, &str)>) -> Result<Lasting> {
    let start = stored(view)?.start;
    let mut is_whole = start == 0;
    let mut entries = Vec::new();
    for Entry { record, .. } in find_all(view, &LogFilter::of_event(&Event::AuditCarried))? {
        if record.fact("size") == Some(start) {
            is_whole = record.fact("whole") == Some(true);
            let copies: Vec<(u64, Record)> = record.fact("records").unwrap_or_default();
            let entry = |(index, record)| Entry { index, record, payloads: Vec::new() };
            entries.extend(copies.into_iter().map(entry));
        }
    }
    let (server, tool) = tool.map(|(server, tool)| (server.to_owned(), tool.to_owned())).unzip();
    let of_tool = LogFilter { server, tool, ..LogFilter::default() };
    entries.retain(|it| !OF_TOOLS.contains(&it.record.event) || of_tool.matches(&it.record));
    for event in OF_PRINCIPALS {
        entries.extend(find_all(view, &LogFilter::of_event(&event))?);
    }
    for event in OF_TOOLS {
        let filter = LogFilter { event: Some(event.to_string()), ..of_tool.clone() };
        entries.extend(find_all(view, &filter)?);
    }
    entries.sort_by_key(|entry| entry.index);
    Ok(Lasting { entries, is_whole })
}

/// Copies the lasting records among the first `size`, which are about to leave: of each thing, the
/// latest of each event. No payload is copied, so no erasure is undone.
pub(in crate::log) fn carry(tx: &mut Tx<'_>, size: u64) -> Result<()> {
    let Lasting { entries, is_whole } = lasting(**tx, None)?;
    let mut seen = HashSet::new();
    let mut copies = Vec::new();
    for Entry { index, record, .. } in entries.into_iter().rev() {
        let Record { event, principal, server, tool, definition, detail, run, .. } = &record;
        let facts = ["kind", "target", "principals"].map(|name| detail.get(name));
        let thing = json!([event, principal, server, tool, definition, facts]).to_string();
        // A run's stop keeps nobody from calling in another run.
        if index < size && run.is_none() && seen.insert(thing) {
            copies.push((index, record));
        }
    }
    for copies in copies.chunks(COPIES_A_RECORD) {
        let record = Record::of(Event::AuditCarried).with("size", size).with("whole", is_whole);
        tx.log(record.with("records", json!(copies)), None)?;
    }
    Ok(())
}
