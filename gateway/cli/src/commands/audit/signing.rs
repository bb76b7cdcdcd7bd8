//! `lockgate audit checkpoint`, `key` and `rotate`

use anyhow::Result;
use lockgate_admin::api::audit::{Rotation, SignedCheckpoint, VerifierKeys};
use lockgate_audit::Keyring;

use crate::admin::{Admin, Context, NOTHING};
use crate::terminal::{note, paragraph, say};

pub(super) async fn checkpoint(context: &Context) -> Result<()> {
    let signed: SignedCheckpoint = context.admin()?.post("/audit/checkpoint", NOTHING).await?;
    context.print(&signed, |it| paragraph(&it.checkpoint))
}

pub(super) async fn keys(context: &Context) -> Result<()> {
    let keys: VerifierKeys = context.admin()?.get("/audit/key").await?;
    context.print(&keys, |it| it.keys.iter().map(String::as_str).for_each(say))
}

pub(super) async fn rotate(context: &Context) -> Result<()> {
    let rotation: Rotation = context.admin()?.post("/audit/rotate", NOTHING).await?;
    context.print(&rotation, |it| {
        it.keys.iter().map(String::as_str).for_each(say);
        note("The first key signs from now on. Give this list to everybody who verifies the log.");
    })
}

/// The keys as the gateway itself tells them.
pub(crate) async fn keyring(admin: &Admin) -> Result<Keyring> {
    let VerifierKeys { keys } = admin.get("/audit/key").await?;
    Ok(Keyring::from_saved(keys.join("\n").as_bytes())?)
}
