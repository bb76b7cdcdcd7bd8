//! Handing a period over: as a bundle, whose files are interleaved in one stream, or as one file.

use std::ops::Range;
use std::{fmt, io};

use axum::extract::State;
use axum::response::Response;
use lockgate_audit as audit;
use lockgate_audit::bundle::File;
use lockgate_engine::Engine;
use lockgate_store::AuditReader;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::stream::Stream;
use super::{Filter, Moment, search};
use crate::auth::Person;
use crate::extract::Body;
use crate::problem::{Problem, Result};

const NO_GAPS: &str = "a bundle cannot be filtered: it proves that no record of its period is missing, \
    so it can have no gaps. Export jsonl, csv or ocsf, or ask for the receipt of a call";
const BUNDLE: &str = "application/vnd.lockgate.bundle";

/// What is to be exported. The filters are those of a search, and a bundle takes only the times.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// In which form.
    #[serde(default)]
    pub format: Format,
    /// From this time on: RFC 3339, a date in UTC, or how long ago, such as `24h`.
    #[schema(value_type = Option<String>)]
    pub from: Option<Moment>,
    /// Up to this time.
    #[schema(value_type = Option<String>)]
    pub to: Option<Moment>,
    /// About the call with this id.
    pub call: Option<String>,
    /// About or by this principal.
    pub principal: Option<String>,
    /// About or by the person with this address.
    pub user: Option<String>,
    /// About runs of this name.
    pub run: Option<String>,
    /// About this server.
    pub server: Option<String>,
    /// About this tool.
    pub tool: Option<String>,
    /// Decided by this rule.
    pub rule: Option<String>,
    /// Of this event.
    pub event: Option<String>,
    /// With this outcome.
    #[schema(value_type = Option<String>)]
    pub outcome: Option<audit::Outcome>,
    /// For a bundle: the index before which it ends at the latest.
    pub end: Option<u64>,
}

/// The form of an export. Only a bundle holds payloads, and only a bundle proves anything.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = ExportFormat)]
pub enum Format {
    /// The files that `audit verify` checks.
    #[default]
    Bundle,
    /// JSON Lines.
    Jsonl,
    /// CSV whose cells stay text in a spreadsheet.
    Csv,
    /// OCSF events, one a line.
    Ocsf,
}

/// The line that opens each part of an export's stream.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Frame {
    /// `FILE LENGTH`: that many bytes follow, to be appended to the file.
    Piece(File, u64),
    /// `end`: the bundle is whole. A stream that lacks this was cut short.
    End,
    /// `error CAUSE`: the export failed.
    Error(String),
}

/// Streams the records of a period that match, after recording the export.
///
/// A bundle is a series of lines `FILE LENGTH`, each followed by that many bytes of the file, and
/// then the line `end`, or `error CAUSE`. Any other format is the file itself, and a failure breaks
/// the response off.
#[utoipa::path(post, path = "/audit/export", tag = "audit", request_body = Export,
    responses((status = OK, body = String, content_type = BUNDLE)))]
pub(super) async fn export_log(
    State(engine): State<Engine>,
    auditor: Person,
    Body(export): Body<Export>,
) -> Result<Response> {
    download(&engine, auditor.actor(), export).await
}

pub(crate) async fn download(engine: &Engine, actor: String, export: Export) -> Result<Response> {
    let log = engine.audit().clone();
    let filter = export.filter().resolve(engine).await?;
    let (flat, media_type) = match export.format {
        Format::Bundle if !filter.is_period() => return Err(Problem::bad_request(NO_GAPS)),
        Format::Bundle => (None, BUNDLE),
        _ if export.end.is_some() => return Err(Problem::bad_request("`end` is for a bundle")),
        Format::Jsonl => (Some(audit::Format::JsonLines), "application/jsonl"),
        Format::Csv => (Some(audit::Format::Csv), "text/csv; charset=utf-8"),
        Format::Ocsf => (Some(audit::Format::Ocsf), "application/jsonl"),
    };
    // An empty file has no room for a note. And the record below takes only names that are known.
    if let Some(unknown) = search::unknown_names(engine, &filter).await?.into_iter().next() {
        return Err(Problem::not_found(unknown));
    }
    let mut what = serde_json::json!(filter);
    what["format"] = serde_json::json!(export.format);
    what["end"] = export.end.into();
    engine.record_export(actor, what).await?;

    let (stream, response) = Stream::open(media_type);
    if let Some(format) = flat {
        tokio::spawn(async move {
            let exported = log.export_as(format, filter, stream.writer(<[u8]>::to_vec)).await;
            let exported = exported.inspect_err(|error| tracing::warn!(%error, "an export failed"));
            stream.finish(exported.map(|()| Vec::new()).map_err(io::Error::other)).await;
        });
    } else {
        let Range { start, end } = log.span(filter.period()).await?;
        engine.ask_witnesses().await;
        tokio::spawn(send_bundle(log, start..end.min(export.end.unwrap_or(end)), stream));
    }
    Ok(response)
}

async fn send_bundle(log: AuditReader, span: Range<u64>, stream: Stream) {
    let writer = |file| stream.writer(move |bytes| piece(file, bytes));
    let rest = match log.export(span, writer(File::Records), writer(File::Payloads)).await {
        Ok(files) => {
            // A file that nothing was written to belongs to the bundle all the same.
            let streamed = [File::Records, File::Payloads].map(|file| (file, Vec::new()));
            let files =
                streamed.into_iter().chain(files).flat_map(|(file, bytes)| piece(file, &bytes));
            files.chain(Frame::End.to_string().into_bytes()).collect()
        }
        Err(error) => {
            tracing::warn!(%error, "an export failed");
            Frame::Error(error.to_string()).to_string().into()
        }
    };
    stream.finish(Ok(rest)).await;
}

fn piece(file: File, bytes: &[u8]) -> Vec<u8> {
    [Frame::Piece(file, bytes.len() as u64).to_string().as_bytes(), bytes].concat()
}

impl Export {
    /// The records that a search with `filter` finds.
    pub fn of(format: Format, filter: Filter) -> Self {
        let Filter {
            from, to, call, principal, user, run, server, tool, rule, event, outcome, ..
        } = filter;
        Self {
            format,
            from,
            to,
            call,
            principal,
            user,
            run,
            server,
            tool,
            rule,
            event,
            outcome,
            end: None,
        }
    }

    fn filter(&self) -> Filter {
        let Self {
            from, to, call, principal, user, run, server, tool, rule, event, outcome, ..
        } = self.clone();
        Filter {
            from,
            to,
            call,
            principal,
            user,
            run,
            server,
            tool,
            rule,
            event,
            outcome,
            text: None,
            after: None,
        }
    }
}

impl Frame {
    /// Reads a line, with its newline. It can name no file but a bundle's own.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.strip_suffix('\n')?;
        match line.split_once(' ') {
            None => (line == "end").then_some(Self::End),
            Some(("error", cause)) => Some(Self::Error(cause.to_owned())),
            Some((name, length)) => {
                let file = File::ALL.into_iter().find(|file| file.name() == name)?;
                Some(Self::Piece(file, length.parse().ok()?))
            }
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Piece(file, length) => writeln!(f, "{file} {length}"),
            Self::End => writeln!(f, "end"),
            Self::Error(cause) => writeln!(f, "error {}", cause.replace('\n', " ")),
        }
    }
}
