//! Changing the secret that wraps the root key.
//!
//! While a rotation lasts, the store holds the key under both secrets, so that a replica with
//! either can start. The first start with the new secret alone ends it.

use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_config::{ExposeSecret, SecretString, StoreConfig};

use crate::open::ROOT_KEY;
use crate::sql::Connection;
use crate::tx::View;
use crate::{Access, Result, Vault, log};

const UNDER_PREVIOUS: &str = "root key under the previous secret";

/// The vault, if a configured secret opens the root key `wrapped`. Begins or ends a rotation.
pub(crate) fn unlock(
    db: &dyn Connection,
    config: &StoreConfig,
    access: Access,
    wrapped: &[u8],
) -> Result<Option<Vault>> {
    let key = |secret: &SecretString| Vault::new(secret.expose_secret().as_bytes());
    let Some(secret) = config.secret.as_ref().map(key) else { return Ok(None) };
    let previous = config.previous_secret.as_ref().map(key);

    if let Some(root) = secret.open(ROOT_KEY, wrapped.to_vec()) {
        let vault = Vault::new(&root);
        let sql = "DELETE FROM settings WHERE name = ?1";
        // A command's shell may merely lack the variable of the previous secret.
        let is_over = access == Access::Serve && previous.is_none();
        if is_over && db.execute(sql, &[&UNDER_PREVIOUS])? > 0 {
            record(View { db, vault: &vault }, Event::SecretRetired)?;
        }
        return Ok(Some(vault));
    }
    if let Some(root) = previous.and_then(|it| it.open(ROOT_KEY, wrapped.to_vec())) {
        db.set(UNDER_PREVIOUS, wrapped.to_vec())?;
        db.set(ROOT_KEY, secret.seal(ROOT_KEY, &[&root]))?;
        let vault = Vault::new(&root);
        record(View { db, vault: &vault }, Event::SecretRotated)?;
        return Ok(Some(vault));
    }
    let older = db.setting(UNDER_PREVIOUS)?;
    Ok(older.and_then(|older| secret.open(ROOT_KEY, older)).map(|root| Vault::new(&root)))
}

fn record(view: View<'_>, event: Event) -> Result<()> {
    let mut head = log::Head::default();
    head.catch_up(view)?;
    head.append(view.db, Record::new(Timestamp::now(), event), &[])?;
    head.save(view)
}
