//! The URL of a PostgreSQL store, which is libpq's. It may hold a password, so no fault repeats it.

use percent_encoding::percent_decode_str;

use super::Reader;
use crate::file::File;
use crate::{ClientCertificate, Postgres, PostgresTls};

pub(super) fn store(reader: &mut Reader<'_>, file: &File) -> Option<Postgres> {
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

    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let mut options: Vec<_> = query.split('&').filter(|option| !option.is_empty()).collect();
    let mut take = |name: &str| {
        let taken = options.extract_if(.., |it| it.split('=').next() == Some(name)).last()?;
        let value = percent_decode_str(taken.split_once('=')?.1).decode_utf8_lossy();
        Some(url.with(value.into_owned()))
    };

    let wanted = take("target_session_attrs");
    if wanted.is_some_and(|it| !["any", "read-write", "primary"].contains(&it.as_str())) {
        reader
            .fault(url.span(), "the gateway writes, so `target_session_attrs` must be read-write");
    }
    let ca_file = take("sslrootcert").filter(|it| it.as_str() != "system");
    let ca_file = ca_file.as_ref().or(file.store_ca_file.as_ref());
    let ca_file = ca_file.and_then(|path| reader.trusted_path(path));
    let certificate = match (take("sslcert"), take("sslkey")) {
        (Some(chain), Some(key)) => {
            let key = reader.private_path(Some(&key), "");
            reader.absolute(&chain).map(|chain| ClientCertificate { chain, key })
        }
        (None, None) => None,
        _ => {
            reader.fault(url.span(), "`sslcert` and `sslkey` go together");
            None
        }
    };
    let mode = take("sslmode");
    let tls = match mode.as_ref().map_or("prefer", |mode| mode.as_str()) {
        "disable" => Ok(PostgresTls::Off),
        "allow" | "prefer" if ca_file.is_none() && certificate.is_none() => {
            Ok(PostgresTls::UnlessLocal)
        }
        "allow" | "prefer" | "require" | "verify-full" => Ok(PostgresTls::Full),
        // Anybody can get a certificate for some name from the system's authorities.
        "verify-ca" if ca_file.is_none() => Err("`sslmode=verify-ca` needs sslrootcert"),
        "verify-ca" => Ok(PostgresTls::AnyName),
        _ => Err("`sslmode` is one of disable, prefer, require, verify-ca and verify-full"),
    };
    let tls = reader.parse(url, |_| tls)?;
    let url = format!("{base}?{}", options.join("&")).into();
    Some(Postgres { url, tls, ca_file, certificate })
}
