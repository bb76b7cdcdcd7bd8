//! `lockgate audit export`

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use futures_util::TryStreamExt;
use http::Method;
use http_body_util::BodyExt;
use indicatif::{HumanBytes, ProgressBar};
use lockgate_admin::api::audit::{Export, Filter, Format, Frame, Span, Times};
use lockgate_audit::bundle::File;
use serde_json::json;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio_util::io::StreamReader;

use super::file::{self, CUT_SHORT};
use super::progress;
use super::which::{Which, explain};
use crate::admin::{Admin, Context, word};
use crate::signals::Signals;
use crate::terminal::say;

const LONGEST_FRAME: u64 = 4096;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// For a bundle, the folder to make, which must be empty if it exists; else the file to make
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// bundle, jsonl, csv or ocsf. Only a bundle holds payloads and can be verified, and it takes no filter
    /// but the times
    #[arg(long, default_value = "bundle", value_parser = word::<Format>)]
    format: Format,
    #[command(flatten)]
    which: Which,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let (admin, out) = (context.admin()?, self.out.display().to_string());
        let Self { format, which, .. } = self;
        let filter = Filter::from(which);
        let export = Export::of(format, filter.clone());
        let bytes = if format == Format::Bundle {
            let saving = save_part(&admin, &export, &self.out);
            Signals::catch()?.unless_received(saving).await.context(CUT_SHORT)??
        } else {
            let bar = progress_of(&admin, &export).await?;
            let saw = |piece: &[u8]| bar.inc(lines_in(piece));
            file::save(&admin, "/audit/export", &export, &self.out, saw).await?
        };
        explain(&admin, "/audit", &filter).await?;
        context.print(&json!({ "out": out, "bytes": bytes }), |_| {
            if format != Format::Bundle {
                return say(format!("Wrote {} to {out}.", HumanBytes(bytes)));
            }
            say(format!("Wrote {} to {out}. It holds arguments and results.", HumanBytes(bytes)));
            say(format!("Verify it with: lockgate audit verify {out} --key FILE"));
        })
    }
}

pub(super) async fn save_part(admin: &Admin, export: &Export, out: &Path) -> Result<u64> {
    let fill = async |folder: &Path| {
        let (bar, request) =
            (progress_of(admin, export).await?, serde_json::to_vec(export)?.into());
        let stream =
            admin.open(Method::POST, "/audit/export", Some(request)).await?.into_data_stream();
        unpack(StreamReader::new(stream.map_err(|_| io::Error::other(CUT_SHORT))), folder, &bar)
            .await
    };
    super::folder::save_whole(out, fill).await
}

async fn progress_of(admin: &Admin, export: &Export) -> Result<ProgressBar> {
    let query = serde_urlencoded::to_string(Times { from: export.from, to: export.to })?;
    let Span { start, end } = admin.get(&format!("/audit/span?{query}")).await?;
    let bar = progress("exporting")?;
    bar.set_length(end.min(export.end.unwrap_or(end)).saturating_sub(start));
    Ok(bar)
}

fn lines_in(piece: &[u8]) -> u64 {
    piece.iter().filter(|byte| **byte == b'\n').count() as u64
}

async fn unpack(
    mut stream: impl AsyncBufRead + Unpin,
    folder: &Path,
    bar: &ProgressBar,
) -> Result<u64> {
    let mut bytes = 0;
    let create = |file: File| tokio::fs::File::create_new(folder.join(file.name()));
    let mut files = BTreeMap::new();
    loop {
        let mut line = String::new();
        (&mut stream).take(LONGEST_FRAME).read_line(&mut line).await?;
        let (file, length) = match Frame::parse(&line).context(CUT_SHORT)? {
            Frame::Piece(file, length) => (file, length),
            Frame::Error(cause) => bail!("the export failed, so nothing was written: {cause}"),
            Frame::End => break,
        };
        let writer = match files.entry(file) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => new.insert(create(file).await?),
        };
        let mut piece = (&mut stream).take(length);
        while piece.limit() > 0 {
            let part = piece.fill_buf().await?;
            ensure!(!part.is_empty(), CUT_SHORT);
            writer.write_all(part).await.with_context(|| format!("cannot save {file}"))?;
            bar.inc(if file == File::Records { lines_in(part) } else { 0 });
            let size = part.len();
            piece.consume(size);
        }
        bytes += length;
    }
    for file in files.values_mut() {
        file.flush().await?;
        file.sync_all().await?;
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_stream_counts_only_if_it_is_whole() {
        let stream = b"records.jsonl 2\nabkey 1\nkrecords.jsonl 1\ncend\n";
        let bar = ProgressBar::hidden();
        for length in 0..stream.len() {
            let folder = tempfile::tempdir().unwrap();
            let unpacked = unpack(&stream[..length], folder.path(), &bar).await;
            assert!(unpacked.is_err(), "cut at {length}");
        }
        let folder = tempfile::tempdir().unwrap();
        unpack(&stream[..], folder.path(), &bar).await.unwrap();
        assert_eq!(std::fs::read(folder.path().join("records.jsonl")).unwrap(), b"abc");
    }

    #[test]
    fn a_stream_can_name_no_file_but_a_bundles_own() {
        assert_eq!(Frame::parse("../key 1\n"), None);
    }
}
