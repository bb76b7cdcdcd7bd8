//! Streaming every record to a SIEM. A sink never skips one, whatever its destination answers.

mod file;
mod splunk;
mod syslog;

use std::path::PathBuf;

pub(crate) use file::on_disk;
use lockgate_audit::{ExportError, Exporter, Format};
use lockgate_config::{SinkFormat, SinkTarget};

use self::syslog::Syslog;
use crate::follow::{Destination, Line};
use crate::post::{self, Poster};
use crate::retry::Failure;

/// Bytes of records in a batch, unless one record is longer.
const BATCH_BYTES: usize = 128 << 10;

pub(crate) struct Sink {
    target: Target,
    format: Format,
    /// The most records that the destination may take at once.
    limit: usize,
}

enum Target {
    File(PathBuf),
    Syslog(Box<Syslog>),
    Http(Box<Poster>),
}

impl Sink {
    pub(crate) fn new(config: &lockgate_config::Sink) -> Result<Self, lockgate_net::Error> {
        let target = match &config.target {
            SinkTarget::File(path) => Target::File(path.clone()),
            SinkTarget::Syslog { host, port, ca_file } => {
                Target::Syslog(Syslog::new(host, *port, ca_file.as_deref())?.into())
            }
            SinkTarget::Http(endpoint) => Target::Http(Poster::new(endpoint)?.into()),
        };
        let format = match config.format {
            SinkFormat::Jsonl => Format::JsonLines,
            SinkFormat::Ocsf => Format::Ocsf,
        };
        Ok(Self { target, format, limit: usize::MAX })
    }

    fn batch<'a>(&self, lines: &'a [Line]) -> &'a [Line] {
        let mut bytes = 0;
        let fitting = lines.iter().take(self.limit).take_while(|(_, line)| {
            let has_room = bytes < BATCH_BYTES;
            bytes += line.len();
            has_room
        });
        lines.get(..fitting.count()).unwrap_or(lines)
    }

    async fn send(&mut self, batch: &[Line]) -> Result<(), Failure> {
        let text = export(self.format, batch).map_err(Failure::passing)?;
        match &mut self.target {
            Target::File(path) => file::append(path, text).await,
            Target::Syslog(syslog) => syslog.send(batch, &text).await,
            Target::Http(poster) => {
                let text = if splunk::is_event_collector(poster.url()) {
                    splunk::events(batch, &text).map_err(Failure::passing)?
                } else {
                    text
                };
                let id = post::delivery_id(batch.first().map_or(0, |(index, _)| *index), &text);
                let request = post::request(poster.url(), "application/x-ndjson");
                poster.send(request.header("idempotency-key", id), text).await.map(drop)
            }
        }
    }
}

impl Destination for Sink {
    async fn deliver(&mut self, lines: &[Line]) -> Result<usize, Failure> {
        loop {
            let batch = self.batch(lines);
            match self.send(batch).await {
                Err(Failure::TooLarge) if batch.len() > 1 => self.limit = batch.len() / 2,
                outcome => return outcome.map(|()| batch.len()),
            }
        }
    }
}

/// A line for each record.
fn export(format: Format, batch: &[Line]) -> Result<Vec<u8>, ExportError> {
    let mut exporter = Exporter::new(format, Vec::new())?;
    batch.iter().try_for_each(|(index, line)| exporter.append(*index, line))?;
    exporter.finish()
}
