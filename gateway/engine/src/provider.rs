//! Putting identity together with its way to the OpenID provider.

use http::{Request, Response};
use http_body_util::{BodyExt, Full, Limited};
use lockgate_config::Config;
use lockgate_identity::{Fetch, Fetching, Identity, Sso};
use lockgate_net::HttpClient;
use lockgate_store::Store;

use crate::StartError;

const LARGEST_ANSWER: usize = 1 << 20;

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
    let http = Http(HttpClient::new(oidc.ca_file.as_deref()).map_err(StartError::Provider)?);
    let previous = previous.and_then(Identity::sso);
    Ok(identity.with_sso(Sso::new(config, oidc, store.clone(), http, previous)))
}

#[derive(Debug)]
struct Http(HttpClient);

impl Fetch for Http {
    fn fetch(&self, request: Request<String>) -> Fetching<'_> {
        Box::pin(async {
            let answer = self.0.send(request.map(Full::from)).await;
            let (head, body) = answer.map_err(|error| error.to_string())?.into_parts();
            let body = Limited::new(body, LARGEST_ANSWER).collect().await;
            let body = body.map_err(|error| error.to_string())?;
            Ok(Response::from_parts(head, body.to_bytes().into()))
        })
    }
}
