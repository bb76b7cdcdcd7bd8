//! `lockgate audit archive`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use lockgate_admin::api::audit::{Archive, Export, Moment, Span};
use lockgate_audit::bundle::File;
use lockgate_store::Archivable;
use serde_json::json;

use super::{export, signing, verify};
use crate::admin::{Admin, Context, segment};
use crate::signals::Signals;
use crate::terminal::{count, note, say};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Records older than this: 400d, 2026-01-01 (in UTC) or RFC 3339
    #[arg(long, value_name = "TIME", visible_alias = "older-than")]
    before: Moment,
    /// The folder to make; if it exists, it must be empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let (admin, out) = (context.admin()?, self.out.display().to_string());
        let path = format!("/audit/archive?before={}", segment(&self.before.0.to_string()));
        let Archivable { span, obstacle } = admin.get(&path).await?;
        let Span { start, end } = if span.is_empty() {
            Span { start: span.start, end: span.start }
        } else {
            let moved = Signals::catch()?.unless_received(self.hand_over(&admin, span.end)).await;
            moved.with_context(|| format!("interrupted; keep {out} if it is there"))??
        };
        let report = json!({ "out": out, "start": start, "end": end, "obstacle": obstacle });
        context.print(&report, |_| {
            if start == end {
                say("Nothing was archived. Records leave the store in blocks of 256.");
            } else {
                say(format!("Moved {} to {out}, which verifies.", count(end - start, "record")));
                say(
                    "It is now their only copy, and holds their arguments and results unencrypted.",
                );
            }
            obstacle.iter().for_each(|it| note(format!("Some old records stay, since {it}.")));
        })
    }

    /// Nothing leaves the store before the bundle is on disk and has been read back.
    async fn hand_over(&self, admin: &Admin, end: u64) -> Result<Span> {
        export::save_part(admin, &Export { end: Some(end), ..Export::default() }, &self.out)
            .await?;
        let verified = verify::verify(&self.out, &signing::keyring(admin).await?, None);
        let start = verified.context("nothing was removed from the store")?.span.start;
        let checkpoint = fs::read_to_string(self.out.join(File::Checkpoint.name()))?;
        let place = Some(std::path::absolute(&self.out)?.display().to_string());
        admin.post("/audit/archive", &Archive { start, checkpoint, place }).await
    }
}
