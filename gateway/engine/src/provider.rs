//! Putting identity together with its way to the OpenID provider.

use lockgate_config::Config;
use lockgate_identity::{Identity, Sso};
use lockgate_net::HttpClient;
use lockgate_store::Store;

use crate::StartError;

/// The identities of `config`. What `previous` has fetched from the provider is kept.
pub(crate) fn identity(
    config: &Config,
    store: &Store,
    previous: Option<&Identity>,
) -> Result<Identity, StartError> {
    let mut identity = Identity::new(config, store.clone());
    if let Some(previous) = previous {
        identity = identity.after(previous);
    }
    let Some(oidc) = &config.oidc else { return Ok(identity) };
    let http = HttpClient::new(oidc.ca_file.as_deref()).map_err(StartError::Provider)?;
    let previous = previous.and_then(Identity::sso);
    Ok(identity.with_sso(Sso::new(config, oidc, store.clone(), http, previous)))
}
