//! Splunk's HTTP Event Collector. It takes each object for an envelope, so of a bare record it would
//! keep only the `event`, and take the `index` for the name of one of its own.

use std::io::{self, Write};

use lockgate_audit::Record;
use url::Url;

use crate::follow::Line;

const PATHS: [&str; 3] =
    ["/services/collector", "/services/collector/event", "/services/collector/event/1.0"];

pub(super) fn is_event_collector(url: &Url) -> bool {
    PATHS.iter().any(|path| url.path().trim_end_matches('/').ends_with(path))
}

/// Puts each `exported` line of `batch` in an envelope, with its record's time in seconds.
pub(super) fn events(batch: &[Line], exported: &[u8]) -> io::Result<Vec<u8>> {
    let mut events = Vec::new();
    for ((_, line), event) in batch.iter().zip(exported.split(|byte| *byte == b'\n')) {
        let time = Record::parse(line.as_bytes())?.time;
        write!(events, r#"{{"time":{:.3},"event":"#, time.as_duration().as_secs_f64())?;
        events.extend(event);
        events.extend(b"}\n");
    }
    Ok(events)
}
