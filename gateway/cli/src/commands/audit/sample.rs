//! `lockgate audit sample`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use lockgate_admin::api::audit::{ApprovalSample, DrawSample, DrawnCall};
use lockgate_audit::Receipt;

use super::exceptions::warn_of;
use super::file::CUT_SHORT;
use super::folder::save_whole;
use super::{Period, progress};
use crate::admin::{Admin, Context, NOTHING, segment};
use crate::commands::calls::target;
use crate::signals::Signals;
use crate::terminal::{Line, Row, count, plain, say, table, time};

const FOLDER: &str = "audit-sample";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Any text of your own choosing; with the same period it draws the same calls
    #[arg(long, value_name = "TEXT")]
    seed: String,
    /// How many calls, up to 1,000 [default: 25]
    #[arg(long, value_name = "N")]
    size: Option<usize>,
    #[command(flatten)]
    period: Period,
    /// The folder to make for the receipts [default: audit-sample, and none with --json]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let Self { seed, size, period: Period { from, to }, out } = self;
        let out = out.or_else(|| (!context.json).then(|| FOLDER.into()));
        if let Some(out) = &out {
            let name = out.display();
            ensure!(!out.exists(), "{name} exists, and is never overwritten; name a new folder");
        }
        let admin = context.admin()?;
        let query = serde_urlencoded::to_string(DrawSample { seed, size, from, to })?;
        let sample: ApprovalSample = admin.get(&format!("/audit/sample?{query}")).await?;
        let out = out.filter(|_| !sample.items.is_empty());
        if let Some(out) = &out {
            let saving = save_whole(out, async |folder| save(&admin, &sample, folder).await);
            Signals::catch()?.unless_received(saving).await.context(CUT_SHORT)??;
        }
        warn_of(&sample.caveats);
        context.print(&sample, |sample| show(sample, out.as_deref()))
    }
}

async fn save(admin: &Admin, sample: &ApprovalSample, folder: &Path) -> Result<()> {
    let write = |name: &str, json: Vec<u8>| {
        fs::write(folder.join(name), json).with_context(|| format!("cannot write {name}"))
    };
    let bar = progress("proving")?;
    bar.set_length(sample.items.len() as u64);
    for (place, drawn) in (1..).zip(&sample.items) {
        let path = format!("/audit/receipts/{}", segment(&drawn.call));
        let receipt: Receipt = admin.post(&path, NOTHING).await?;
        let name = format!("receipt-{place:02}.json");
        write(&name, serde_json::to_vec(&receipt)?)?;
        bar.inc(1);
    }
    write("sample.json", serde_json::to_vec_pretty(sample)?)
}

fn show(sample: &ApprovalSample, out: Option<&Path>) {
    let ApprovalSample { from, to, population, items, .. } = sample;
    let Some(out) = out else { return say("People approved no call in that period.") };
    table(items);
    let from = from.map(|from| format!("--from {from} ")).unwrap_or_default();
    say("");
    say(format!("Drew {} of {}.", items.len(), count(*population, "approved call")));
    say(format!("The same seed draws them again with: {from}--to {to}"));
    let out = out.display();
    say(format!("Wrote their receipts to {out}, in that order. They hold arguments and results."));
    say(format!("Verify each with: lockgate audit verify {out}/receipt-01.json --key FILE"));
}

impl Row for DrawnCall {
    const HEADINGS: &[&str] = &["CALL", "APPROVED", "PRINCIPAL", "TARGET", "BY"];

    fn cells(&self) -> Vec<Line> {
        vec![
            plain(&self.call),
            plain(time::exact(self.approved)),
            plain(&self.principal),
            plain(target(&self.server, &self.tool)),
            plain(self.approved_by.join(", ")),
        ]
    }
}
