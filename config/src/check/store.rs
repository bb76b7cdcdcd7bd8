//! Where the store is, and the secrets that unlock it.

use secrecy::SecretString;

use super::{Reader, keys};
use crate::StoreConfig;
use crate::file::File;

/// All that [`section`] reads.
pub(super) const KEYS: &[&str] =
    &["data_dir", "store", "store_ca_file", "secret", "previous_secret"];

pub(super) fn section(reader: &mut Reader<'_>, file: &File) -> StoreConfig {
    StoreConfig {
        data_dir: reader.private_path(file.data_dir.as_ref(), "data"),
        url: url(reader, file),
        ca_file: file.store_ca_file.as_ref().and_then(|path| reader.trusted_path(path)),
        secret: file.secret.as_ref().map(|secret| keys::gateway_secret(reader, secret)),
        previous_secret: previous_secret(reader, file),
    }
}

/// The URL of a PostgreSQL store. It may hold a password, so no fault repeats it.
fn url(reader: &mut Reader<'_>, file: &File) -> Option<SecretString> {
    if let (None, Some(ca_file)) = (&file.store, &file.store_ca_file) {
        reader.missing(ca_file.span(), "`store_ca_file` has no use without `store`; remove it");
    }
    let url = file.store.as_ref()?;
    if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
        let fix = "write one like \"postgres://lockgate@db.example.com/lockgate\"";
        reader.fault(url.span(), format!("`store` is a PostgreSQL URL; {fix}, or leave it out"));
    } else if file.secret.is_none() {
        reader.missing(url.span(), "`store` needs `secret`, the same on every replica");
    }
    Some(url.as_str().into())
}

/// An empty one, as `${VAR:-}` leaves between rotations, counts as none.
fn previous_secret(reader: &mut Reader<'_>, file: &File) -> Option<SecretString> {
    let previous = file.previous_secret.as_ref().filter(|it| !it.is_empty())?;
    if file.secret.is_none() {
        reader.missing(previous.span(), "`previous_secret` needs the new one as `secret`");
    }
    Some(keys::gateway_secret(reader, previous))
}
