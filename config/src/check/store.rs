//! Where the store is, and the secrets that unlock it.

use secrecy::SecretString;

use super::{Reader, keys, postgres};
use crate::StoreConfig;
use crate::file::File;

/// All that [`section`] reads.
pub(super) const KEYS: &[&str] =
    &["data_dir", "store", "store_ca_file", "secret", "previous_secret"];

pub(super) fn section(reader: &mut Reader<'_>, file: &File) -> StoreConfig {
    StoreConfig {
        data_dir: reader.private_path(file.data_dir.as_ref(), "data"),
        postgres: postgres::store(reader, file),
        secret: file.secret.as_ref().map(|secret| keys::gateway_secret(reader, secret)),
        previous_secret: previous_secret(reader, file),
    }
}

/// An empty one, as `${VAR:-}` leaves between rotations, counts as none.
fn previous_secret(reader: &mut Reader<'_>, file: &File) -> Option<SecretString> {
    let previous = file.previous_secret.as_ref().filter(|it| !it.is_empty())?;
    if file.secret.is_none() {
        reader.missing(previous.span(), "`previous_secret` needs the new one as `secret`");
    }
    Some(keys::gateway_secret(reader, previous))
}
