//! The secret, which only wraps a random root key, so that changing it rewrites one row.
//!
//! While a rotation lasts, the store holds the key under both secrets, so that a replica with
//! either can start. The first start with the new secret alone ends it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use lockgate_config::{ExposeSecret, SecretString, StoreConfig};

use crate::open::{SECRET, private_file};
use crate::sql::Connection;
use crate::tx::View;
use crate::{Access, Error, Result, Vault, log};

const ROOT_KEY: &str = "root key";
const UNDER_PREVIOUS: &str = "root key under the previous secret";

/// The store's vault. It makes the keys of a new store, and begins or ends a rotation.
pub(crate) fn unlock(db: &dyn Connection, config: &StoreConfig, access: Access) -> Result<Vault> {
    let path = config.data_dir.join(SECRET);
    let key = |secret: &SecretString| Vault::new(secret.expose_secret().as_bytes());
    let configured = config.secret.as_ref().map(key);
    let previous = config.previous_secret.as_ref().map(key);
    let wrap = |secret: &Vault, root: &[u8]| {
        db.set(ROOT_KEY, secret.seal(ROOT_KEY, &[root])).map(|()| Vault::new(root))
    };
    let Some(wrapped) = db.setting(ROOT_KEY)? else {
        let secret = configured.map_or_else(|| make_secret(&path), Ok)?;
        return wrap(&secret, &rand::random::<[u8; 32]>());
    };

    if let Some(secret) = &configured {
        if let Some(root) = secret.open(ROOT_KEY, wrapped.clone()) {
            // A command's shell may merely lack the variable of the previous secret.
            let is_over = access == Access::Serve && previous.is_none();
            let sql = "DELETE FROM settings WHERE name = ?1";
            if is_over && db.execute(sql, &[&UNDER_PREVIOUS])? > 0 {
                return record(db, Vault::new(&root), Event::SecretRetired);
            }
            return Ok(Vault::new(&root));
        }
        if let Some(root) = previous.and_then(|it| it.open(ROOT_KEY, wrapped.clone())) {
            db.set(UNDER_PREVIOUS, wrapped)?;
            return record(db, wrap(secret, &root)?, Event::SecretRotated);
        }
        if let Some(root) = db.setting(UNDER_PREVIOUS)?.and_then(|it| secret.open(ROOT_KEY, it)) {
            return Ok(Vault::new(&root));
        }
    }
    let on_disk = match fs::read_to_string(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Err(Error::WrongSecret),
        read => Vault::new(read.map_err(Error::file(&path))?.trim().as_bytes()),
    };
    let root = on_disk.open(ROOT_KEY, wrapped).ok_or(Error::WrongSecret)?;
    // A secret that was configured after the store was made takes over from the file.
    configured.map_or_else(|| Ok(Vault::new(&root)), |secret| wrap(&secret, &root))
}

fn make_secret(path: &Path) -> Result<Vault> {
    let secret = hex::encode(rand::random::<[u8; 32]>());
    let write = |mut file: File| -> io::Result<()> {
        file.set_len(0)?;
        writeln!(file, "{secret}")?;
        file.sync_all()?;
        lockgate_system::flush_name(path)
    };
    write(private_file(path)?).map_err(Error::file(path))?;
    Ok(Vault::new(secret.as_bytes()))
}

fn record(db: &dyn Connection, vault: Vault, event: Event) -> Result<Vault> {
    let view = View { db, vault: &vault };
    let mut head = log::Head::default();
    head.catch_up(view)?;
    head.append(db, Record::new(Timestamp::now(), event), &[])?;
    head.save(view)?;
    Ok(vault)
}
