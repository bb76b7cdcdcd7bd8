//! `lockgate audit verify`

use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use lockgate_admin::api::audit::Entry;
use lockgate_audit::bundle::{self, File, Notice, Verified};
use lockgate_audit::witness::WitnessKey;
use lockgate_audit::{Checkpoint, Keyring, ProvenCall, Receipt, VerifierKey};
use serde_json::json;

use super::witnesses::Witnessed;
use super::{live, progress, witnesses};
use crate::admin::Context;
use crate::terminal::{Line, count, fields, good, note, plain, say, table, time, warning};

const READ_BUFFER: usize = 256 << 10;
const NO_KEY: &str = "anyone can sign a forged bundle with a key of their own; give --key the one \
                      that you trust, as `lockgate audit key` printed it";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The folder that `audit export` wrote, or the file of `audit prove` [default: the live store]
    path: Option<PathBuf>,
    /// The verifier key that you trust, as `audit key` printed it; a bundle or a receipt needs it
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// A checkpoint that you saved earlier, or its bundle; this log must extend it
    #[arg(long, value_name = "OLD-CHECKPOINT")]
    since: Option<PathBuf>,
    /// Demand this witness's cosignature: its key, or a file that holds it; once for each witness
    #[arg(long, value_name = "KEY")]
    witness: Vec<String>,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let since =
            self.since.map(|it| if it.is_dir() { it.join(File::Checkpoint.name()) } else { it });
        let (since, key) = (since.as_deref().map(read).transpose()?, self.key.as_deref());
        let demanded = witnesses::keys(&self.witness)?;
        match self.path {
            None => {
                live::run(context, key.map(keyring).transpose()?, since.as_deref(), &demanded).await
            }
            Some(path) if path.is_dir() => {
                of_bundle(context, &path, key.context(NO_KEY)?, since.as_deref(), &demanded)
            }
            Some(path) => {
                ensure!(
                    path.exists(),
                    "{} is not a folder that `lockgate audit export` wrote, nor a receipt",
                    path.display()
                );
                ensure!(since.is_none(), "a receipt cannot be checked with --since; get a bundle");
                let key =
                    key.context("a receipt holds no key; give the one you trust with --key")?;
                of_receipt(context, &path, &keyring(key)?, &demanded)
            }
        }
    }
}

fn of_bundle(
    context: &Context,
    dir: &Path,
    key: &Path,
    since: Option<&[u8]>,
    demanded: &[WitnessKey],
) -> Result<()> {
    let own_key = dir.join(File::Key.name());
    let verified = verify(dir, &keyring(key)?, since)?;
    let witnessed = witnesses::demand(demanded, &verified.cosigned)?;

    let is_own_key = fs::canonicalize(key).ok() == fs::canonicalize(&own_key).ok();
    let Verified { span, checkpoint, kept, erased, withheld, older, .. } = &verified;
    let report = json!({
        "verified": true,
        "records": span.end - span.start,
        "start": span.start,
        "root": checkpoint.root,
        "key": verified.key.to_string(),
        "key_from_bundle": is_own_key,
        "cosigned": witnessed,
        "extends": older.map(|older| older.size),
        "payloads": { "kept": kept, "erased": erased, "withheld": withheld },
    });
    context.print(&report, |_| show(&verified, &witnessed))?;
    if span.start > 0 {
        let start = span.start;
        warning(format!("this bundle starts at record {start}, and shows none before it"));
    }
    if is_own_key {
        warning(
            "the key came from the bundle itself, so this does not prove who signed it: \
                 anyone could rewrite the log and sign it anew. Give --key a copy that you got \
                 apart from the bundle",
        );
    }
    Ok(())
}

fn of_receipt(
    context: &Context,
    path: &Path,
    keys: &Keyring,
    demanded: &[WitnessKey],
) -> Result<()> {
    let proven = Receipt::from_saved(&read(path)?).and_then(|receipt| receipt.verify(keys));
    let ProvenCall { call, key, checkpoint, cosigned, records } =
        proven.context("the receipt does not verify")?;
    let witnessed = witnesses::demand(demanded, &cosigned)?;
    let payloads: usize = records.iter().map(|record| record.payloads.len()).sum();
    let records: Vec<_> = records.into_iter().map(|it| Entry::new(it.index, it.record)).collect();
    let report = json!({
        "verified": true,
        "call": call,
        "records": records,
        "payloads": payloads,
        "size": checkpoint.size,
        "root": checkpoint.root,
        "key": key.to_string(),
        "cosigned": witnessed,
    });
    context.print(&report, |_| {
        let (shown, payloads) = (count(records.len(), "record"), count(payloads, "payload"));
        say(good("Verified ") + format!("{shown} and {payloads} of call {call}."));
        let signed = [("root", plain(checkpoint.root)), ("signed by", plain(&key))];
        fields(signed.into_iter().chain(witnesses::findings(&witnessed)));
        table(&records);
    })
}

pub(crate) fn verify(dir: &Path, keys: &Keyring, since: Option<&[u8]>) -> Result<Verified> {
    let progress = progress("verifying")?;
    let open = |file: File| {
        fs::File::open(dir.join(file.name())).map(|it| BufReader::with_capacity(READ_BUFFER, it))
    };
    let verified = bundle::verify(open, keys, since, |notice| match notice {
        Notice::Progress { done, total } => {
            progress.set_length(total);
            progress.set_position(done);
        }
        Notice::Missing(payload) => progress.suspend(|| note(format!("missing: {payload}"))),
    });
    verified.context("the bundle does not verify")
}

fn show(verified: &Verified, witnessed: &[Witnessed]) {
    let Verified { span, period, key, checkpoint, older, kept, erased, withheld, .. } = verified;
    say(good("Verified ") + count(span.end - span.start, "record") + ".");
    let period = period.map(|(from, to)| format!("{} to {}", time::exact(from), time::exact(to)));
    let period = [("period", plain(period.unwrap_or_default()))];
    let found = findings([*kept, *erased, *withheld], checkpoint, key, *older);
    fields(period.into_iter().chain(found).chain(witnesses::findings(witnessed)));
}

/// What there is to say of a bundle and of the store alike.
pub(super) fn findings(
    [kept, erased, withheld]: [u64; 3],
    checkpoint: &Checkpoint,
    key: &VerifierKey,
    older: Option<Checkpoint>,
) -> [(&'static str, Line); 4] {
    let older = older.map(|older| format!("the checkpoint of {}", count(older.size, "record")));
    [
        ("payloads", plain(format!("{kept} kept, {erased} erased, {withheld} never stored"))),
        ("root", plain(checkpoint.root)),
        ("signed by", plain(key)),
        ("extends", plain(older.unwrap_or_default())),
    ]
}

pub(crate) fn keyring(path: &Path) -> Result<Keyring> {
    Keyring::from_saved(&read(path)?).with_context(|| path.display().to_string())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
