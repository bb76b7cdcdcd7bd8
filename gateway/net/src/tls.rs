//! Which certificates are trusted, and which one is shown.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use lockgate_config::{ClientCertificate, Postgres, PostgresTls};
use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore};
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;

use crate::any_name::AnyName;
use crate::{BoxError, Error};

/// Reading these takes time and memory, which a gateway without an HTTPS server never spends.
static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs();
    for error in &found.errors {
        tracing::warn!(%error, "cannot read some of the system's root certificates");
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs);
    Arc::new(roots)
});

/// Trusts the system's roots, which are read when first needed, and those of one file.
#[derive(Debug)]
pub struct Tls {
    own_roots: RootCertStore,
    identity: Option<Arc<CertifiedKey>>,
    config: OnceCell<Arc<ClientConfig>>,
}

impl Tls {
    /// Also trusts the certificate authorities in the PEM file `ca_file`.
    pub fn new(ca_file: Option<&Path>) -> Result<Self, Error> {
        let own_roots = ca_file.map_or(Ok(RootCertStore::empty()), read_roots)?;
        Ok(Self { own_roots, identity: None, config: OnceCell::new() })
    }

    /// Shows `certificate` to a server that asks for one.
    pub fn showing(self, certificate: Option<&ClientCertificate>) -> Result<Self, Error> {
        Ok(Self { identity: certificate.map(identity).transpose()?, ..self })
    }

    /// What opens TLS connections with that trust.
    pub async fn connector(&self) -> Result<TlsConnector, BoxError> {
        let config = self.config.get_or_try_init(async || {
            let mut roots = tokio::task::spawn_blocking(|| SYSTEM_ROOTS.clone()).await?;
            if !self.own_roots.is_empty() {
                Arc::make_mut(&mut roots).roots.extend_from_slice(&self.own_roots.roots);
            }
            let config = client(roots, self.identity.clone())?;
            Ok::<_, BoxError>(Arc::new(config))
        });
        Ok(config.await?.clone().into())
    }
}

/// Trusts the `ca_file` alone, as PostgreSQL's clients do, or else the system's roots.
/// It reads files, and so blocks.
pub fn postgres_tls(postgres: &Postgres) -> Result<ClientConfig, Error> {
    let ca_file = postgres.ca_file.as_deref().filter(|_| postgres.tls != PostgresTls::Off);
    let certificate = postgres.certificate.as_ref();
    let roots =
        ca_file.map_or_else(|| Ok(SYSTEM_ROOTS.clone()), |it| read_roots(it).map(Arc::new))?;
    let mut config = client(roots.clone(), certificate.map(identity).transpose()?)?;
    if postgres.tls == PostgresTls::AnyName {
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots, provider().into()).build();
        let verifier = verifier.map_err(|cause| Error::Setup(cause.to_string()))?;
        config.dangerous().set_certificate_verifier(Arc::new(AnyName(verifier)));
    }
    Ok(config)
}

fn client(
    roots: Arc<RootCertStore>,
    identity: Option<Arc<CertifiedKey>>,
) -> Result<ClientConfig, Error> {
    let builder = ClientConfig::builder_with_provider(Arc::new(provider()))
        .with_safe_default_protocol_versions()
        .map_err(|cause| Error::Setup(cause.to_string()))?;
    let builder = builder.with_root_certificates(roots);
    Ok(match identity {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    })
}

fn provider() -> CryptoProvider {
    rustls::crypto::aws_lc_rs::default_provider()
}

fn identity(
    ClientCertificate { chain, key }: &ClientCertificate,
) -> Result<Arc<CertifiedKey>, Error> {
    let read = || -> Result<_, BoxError> {
        let chain = CertificateDer::pem_file_iter(chain)?.collect::<Result<_, _>>()?;
        // The parser's own error could quote the key.
        let key = PrivateKeyDer::from_pem_slice(&std::fs::read(key)?);
        let key = key.map_err(|_| "there is no unencrypted PEM key")?;
        Ok(CertifiedKey::from_der(chain, key, &provider())?.into())
    };
    read().map_err(|cause| {
        let (chain, key) = (chain.display(), key.display());
        Error::Setup(format!("cannot use the certificate {chain} with the key {key}: {cause}"))
    })
}

fn read_roots(path: &Path) -> Result<RootCertStore, Error> {
    let read = || -> Result<_, BoxError> {
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_file_iter(path)? {
            roots.add(certificate?)?;
        }
        if roots.is_empty() {
            return Err("it holds no PEM certificate".into());
        }
        Ok(roots)
    };
    read().map_err(|cause| {
        Error::Setup(format!("cannot use the CA file {}: {cause}", path.display()))
    })
}
