//! `lockgate audit verify`, of the live store. The gateway checks itself; whether its log extends
//! an older checkpoint is checked here, from its proof.

use std::io;

use anyhow::{Context as _, Result, bail, ensure};
use futures_util::TryStreamExt;
use http::Method;
use http_body_util::BodyExt;
use lockgate_admin::api::audit::{Consistency, Verifying};
use lockgate_audit::witness::{Cosignature, Cosigned, WitnessKey};
use lockgate_audit::{Checkpoint, Keyring};
use lockgate_store::Verification;
use serde_json::json;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use super::{progress, signing, verify, witnesses};
use crate::admin::{Admin, Context};
use crate::terminal::{count, fields, good, plain, say};

const FAILED: &str = "the store does not verify";

pub(super) async fn run(
    context: &Context,
    trusted: Option<Keyring>,
    since: Option<&[u8]>,
    demanded: &[WitnessKey],
) -> Result<()> {
    let admin = context.admin()?;
    let Verification {
        start, size, checkpoints, kept, erased, withheld, fault, checkpoint, ..
    } = check(&admin).await?;
    if let Some(fault) = fault {
        bail!("{FAILED}: {fault}");
    }
    let keys = match trusted {
        Some(keys) => keys,
        None => signing::keyring(&admin).await?,
    };
    let note = checkpoint.unwrap_or_default();
    let (head, key) = Checkpoint::open(note.as_bytes(), &keys).context("the store's checkpoint")?;
    let mut older = None;
    if let Some(note) = since {
        let (old, signer) = Checkpoint::open_saved(note, &keys).context("the older checkpoint")?;
        ensure!(signer.origin() == key.origin(), "the older checkpoint is of another log");
        extends(&admin, &head, &old, start).await.context(FAILED)?;
        older = Some(old);
    }
    let mut cosigned = Cosigned::default();
    if !demanded.is_empty() {
        let all: Vec<Cosignature> =
            admin.post("/audit/cosignatures", &json!({ "size": head.size })).await?;
        all.iter().try_for_each(|it| cosigned.add(it, key.origin(), &head)).context(FAILED)?;
    }
    let witnessed = witnesses::demand(demanded, &cosigned)?;

    let report = json!({
        "verified": true,
        "records": size.saturating_sub(start),
        "start": start,
        "root": head.root,
        "key": key.to_string(),
        "checkpoints": checkpoints,
        "cosigned": witnessed,
        "extends": older.map(|older| older.size),
        "payloads": { "kept": kept, "erased": erased, "withheld": withheld },
    });
    context.print(&report, |_| {
        say(good("Verified ") + count(size.saturating_sub(start), "record") + " in the store.");
        let archived = (start > 0).then(|| format!("the first {}", count(start, "record")));
        fields(
            [
                ("archived", plain(archived.unwrap_or_default())),
                ("checkpoints", plain(checkpoints)),
            ]
            .into_iter()
            .chain(verify::findings([kept, erased, withheld], &head, key, older))
            .chain(witnesses::findings(&witnessed)),
        );
    })
}

async fn check(admin: &Admin) -> Result<Verification> {
    let stream = admin.open(Method::POST, "/audit/verify", None).await?.into_data_stream();
    let mut lines = StreamReader::new(stream.map_err(io::Error::other)).lines();
    let bar = progress("verifying")?;
    loop {
        let line = lines.next_line().await.ok().flatten().context("the check was cut short")?;
        match serde_json::from_str(&line).context("the gateway's answer cannot be read")? {
            Verifying::Progress(done, total) => bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            }),
            Verifying::Result(verification) => return Ok(verification),
            Verifying::Error(cause) => bail!("the store could not be checked: {cause}"),
        }
    }
}

async fn extends(admin: &Admin, head: &Checkpoint, older: &Checkpoint, start: u64) -> Result<()> {
    let (old, size) = (older.size, head.size);
    ensure!(
        old <= size,
        "the older checkpoint signs {old} records, but the log has {size}: it was rolled back"
    );
    ensure!(
        old >= start,
        "the older checkpoint ends among the {start} archived records; verify the archive with \
         it, and give the archive here"
    );
    let Consistency { proof } =
        admin.get(&format!("/audit/consistency?old={old}&size={size}")).await?;
    ensure!(
        head.extends(older, &proof),
        "the log was rewritten: its first {old} records are not those of the older checkpoint"
    );
    Ok(())
}
