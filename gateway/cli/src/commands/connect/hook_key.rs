//! The key with which the hook speaks for the harness.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use lockgate_admin::api::keys::{IssuedKey, NewKey};
use lockgate_config::connect::{HOOK_FOLDER, HOOK_KEY};
use tempfile::NamedTempFile;

use crate::admin::Admin;
use crate::private;
use crate::remote::Remote;
use crate::terminal::{note, warning};

const ROLE: &str = "harness";
const PATIENCE: Duration = Duration::from_secs(10);

/// Makes the key unless it is there, or else says how to. The hook guards tools without it.
pub(super) async fn provide(config: &Path) {
    let file = format!("~/{HOOK_FOLDER}/{HOOK_KEY}");
    match make(config).await {
        Ok(Some(name)) => note(format!("Made the key {name}, with the role {ROLE}, in {file}.")),
        Ok(None) => note(format!("The hook shows the key in {file} as the harness's.")),
        Err(cause) => {
            warning(format!(
                "the hook has no key yet, so no request vouches for anything: {cause:#}"
            ));
            note("Run this again as an admin. Or have one run");
            note(format!("  lockgate keys create NAME --role {ROLE}"));
            note(format!("and put the secret in {file}, with mode 0600."));
        }
    }
}

/// Gives the name of the key, if it is new.
async fn make(config: &Path) -> Result<Option<String>> {
    let folder = private::own_folder()?;
    let file = folder.join(HOOK_KEY);
    if file.exists() {
        return Ok(None);
    }
    let admin = Admin(Remote::admin(None, config)?);
    let unwritable = || format!("cannot write {}", file.display());
    // The file comes first, so that no key is made which cannot be kept. Its mode is 0600.
    private::make(&folder).with_context(unwritable)?;
    let mut draft = NamedTempFile::new_in(&folder).with_context(unwritable)?;

    // No name is used twice, and each machine has a key of its own.
    let name = Timestamp::now().strftime("hook-%Y%m%d-%H%M%S%.3f").to_string();
    let key = NewKey { name, roles: vec![ROLE.to_owned()], ..NewKey::default() };
    let issued = tokio::time::timeout(PATIENCE, admin.post::<IssuedKey>("/keys", &key)).await;
    let issued = issued.ok().context("the gateway does not answer")??;
    writeln!(draft, "{}", issued.secret).with_context(unwritable)?;
    draft.persist(&file).with_context(unwritable)?;
    Ok(Some(key.name))
}
