//! `lockgate audit prove` and `report`, and saving any answer of the gateway as one file.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use http::Method;
use http_body_util::BodyExt;
use lockgate_admin::api::audit::{self, ReportFormat, WriteReport};
use lockgate_audit::Receipt;
use serde::Serialize;
use serde_json::json;
use tempfile::{Builder, NamedTempFile};

use super::Period;
use crate::admin::{Admin, Context, NOTHING, segment};
use crate::signals::Signals;
use crate::terminal::{self, say, warning};

const REPORT: &str = "audit-report.html";
pub(super) const CUT_SHORT: &str = "the export was cut short, so nothing was written; try again";

#[derive(Debug, clap::Args)]
pub(crate) struct Prove {
    /// The call's id
    call: String,
    /// The file to make [default: print the receipt]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Report {
    #[command(flatten)]
    period: Period,
    /// The file to make [default: audit-report.html, and none with --json]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Prove {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let (admin, path) = (context.admin()?, format!("/audit/receipts/{}", segment(&self.call)));
        let Some(out) = self.out else {
            return terminal::json(&admin.post::<Receipt>(&path, NOTHING).await?);
        };
        let bytes = save(&admin, &path, NOTHING, &out, |_| {}).await?;
        let out = out.display().to_string();
        context.print(&json!({ "out": out, "bytes": bytes }), |_| {
            say(format!("Wrote {out}. It holds this call's arguments and result."));
            say(format!("Verify it with: lockgate audit verify {out} --key FILE"));
        })
    }
}

impl Report {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let Period { from, to } = self.period;
        let out = self.out.or_else(|| (!context.json).then(|| REPORT.into()));
        // A file that is in the way is found before the work, and none is staged during it.
        out.as_deref().map(NewFile::stage).transpose()?;
        let request = WriteReport { from, to, format: ReportFormat::Json };
        let mut report: audit::Report = context.admin()?.post("/audit/report", &request).await?;
        let page = std::mem::take(&mut report.page);
        let mut printed = json!(report);
        if let Some(out) = &out {
            let mut file = NewFile::stage(out)?;
            file.write(page.as_bytes())?;
            file.finish()?;
            printed["out"] = out.display().to_string().into();
            printed["bytes"] = page.len().into();
        }
        if let Some(fault) = &report.fault {
            warning(format!(
                "the log does not verify, so the figures cannot be relied on: {fault}"
            ));
        }
        report.archived.iter().for_each(warning);
        context
            .print(&printed, |_| out.iter().for_each(|it| say(format!("Wrote {}.", it.display()))))
    }
}

/// A file that only its owner can read, and that appears whole or not at all.
struct NewFile<'a> {
    out: &'a Path,
    staging: NamedTempFile,
}

impl<'a> NewFile<'a> {
    fn stage(out: &'a Path) -> Result<Self> {
        ensure!(
            !out.exists(),
            "{} exists, and is never overwritten; name a new file",
            out.display()
        );
        let destination = std::path::absolute(out).with_context(|| cannot_write(out))?;
        let folder = destination.parent().with_context(|| cannot_write(out))?;
        let staging = Builder::new().prefix(".lockgate-export-").tempfile_in(folder);
        Ok(Self { out, staging: staging.with_context(|| cannot_write(out))? })
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.staging.write_all(bytes).with_context(|| cannot_write(self.out))
    }

    fn finish(self) -> Result<()> {
        let Self { out, staging } = self;
        staging.as_file().sync_all().with_context(|| cannot_write(out))?;
        staging.persist_noclobber(out).map(drop).with_context(|| cannot_write(out))
    }
}

fn cannot_write(out: &Path) -> String {
    format!("cannot write {}", out.display())
}

/// Saves the answer to a request in a [`NewFile`]. `saw` is shown each piece.
pub(super) async fn save(
    admin: &Admin,
    path: &str,
    request: &impl Serialize,
    out: &Path,
    saw: impl Fn(&[u8]),
) -> Result<u64> {
    let mut file = NewFile::stage(out)?;
    let copying = async {
        let request = serde_json::to_vec(request)?.into();
        let (mut body, mut bytes) = (admin.open(Method::POST, path, Some(request)).await?, 0);
        while let Some(frame) = body.frame().await {
            let piece = frame.context(CUT_SHORT)?.into_data().unwrap_or_default();
            file.write(&piece)?;
            bytes += piece.len() as u64;
            saw(&piece);
        }
        anyhow::Ok(bytes)
    };
    let bytes = Signals::catch()?.unless_received(copying).await.context(CUT_SHORT)??;
    file.finish()?;
    Ok(bytes)
}
