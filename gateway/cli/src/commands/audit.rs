//! `lockgate audit`

mod access;
mod approval;
mod archive;
mod changes;
mod erase;
mod exceptions;
mod export;
mod file;
mod folder;
mod list;
mod live;
mod sample;
pub(super) mod signing;
mod text;
pub(super) mod verify;
pub(super) mod which;
mod witnesses;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lockgate_admin::api::audit::Moment;

use crate::admin::Context;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Search the log, or follow it
    List(Box<list::Args>),
    /// Write a period as a bundle that anyone can verify, or as JSON Lines, CSV or OCSF
    ///
    /// A bundle is written whole or not at all, and only its owner can read it. Without --to, it
    /// holds the record of its own export.
    Export(Box<export::Args>),
    /// Verify a bundle or a receipt, which needs no gateway, or else the live store
    ///
    /// A bundle or a receipt fails without --key. Get that key apart from the bundle, since a
    /// forger would replace the copy that is in it.
    Verify(verify::Args),
    /// Write a receipt for one call, which verifies offline
    Prove(file::Prove),
    /// Write a printable report on a period
    Report(file::Report),
    /// Show who could have called a tool at some time, and who could have approved
    Access(access::Args),
    /// Show what changed in policy, roles, keys and tools, and who changed it
    Changes(changes::Args),
    /// Show who approved a call, what they saw, and the policy and the tool of that moment
    Approval(approval::Args),
    /// Draw approved calls by a seed, and write their receipts
    Sample(sample::Args),
    /// List what went round the usual way: grants, edits, stops, erasures and more
    Exceptions(exceptions::Args),
    /// Sign the log as it stands, and print the checkpoint
    Checkpoint,
    /// Print the keys that verify this log, to be kept apart from its bundles
    Key,
    /// Show what each witness has cosigned, and fail if one refuses
    Witnesses,
    /// Have a new key sign from now on; old checkpoints still verify
    Rotate,
    /// Erase arguments, results and notes for good; every proof stays valid
    Erase(erase::Args),
    /// Move old records out of the store, into a bundle
    Archive(archive::Args),
}

#[derive(Debug, Clone, Copy, clap::Args)]
struct Period {
    /// At or after this time: 24h, 2026-12-01 (in UTC) or RFC 3339
    #[arg(long, value_name = "TIME", visible_alias = "since")]
    from: Option<Moment>,
    /// Before this time
    #[arg(long, value_name = "TIME", visible_alias = "until")]
    to: Option<Moment>,
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::List(args) => args.run(context).await,
            Self::Export(args) => args.run(context).await,
            Self::Verify(args) => args.run(context).await,
            Self::Prove(args) => args.run(context).await,
            Self::Report(args) => args.run(context).await,
            Self::Access(args) => args.run(context).await,
            Self::Changes(args) => args.run(context).await,
            Self::Approval(args) => args.run(context).await,
            Self::Sample(args) => args.run(context).await,
            Self::Exceptions(args) => args.run(context).await,
            Self::Checkpoint => signing::checkpoint(context).await,
            Self::Key => signing::keys(context).await,
            Self::Witnesses => witnesses::list(context).await,
            Self::Rotate => signing::rotate(context).await,
            Self::Erase(args) => args.run(context).await,
            Self::Archive(args) => args.run(context).await,
        }
    }
}

/// A bar that counts records, on a terminal only.
fn progress(doing: &'static str) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} {eta}")?;
    let bar = ProgressBar::no_length().with_style(style).with_message(doing);
    Ok(bar.with_finish(ProgressFinish::AndClear))
}
