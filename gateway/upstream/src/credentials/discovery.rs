//! Finding a server's authorization server: RFC 9728, then RFC 8414 or OpenID Connect Discovery.

use serde::Deserialize;
use url::Url;

use super::CredentialError::Mismatch;
use super::challenge::{self, Scopes};
use super::{OAuthClient, Result};
use crate::secrets::excerpt;

const ISSUER: &str = "the authorization server";

/// Where and how to ask for a server's tokens.
pub(super) struct Discovered {
    pub(super) provider: Provider,
    /// The `resource` parameter.
    pub(super) resource: Option<String>,
    /// The scopes to begin with.
    pub(super) scopes: Scopes,
}

/// An authorization server's metadata.
#[derive(Default, Deserialize)]
pub(super) struct Provider {
    pub(super) issuer: String,
    pub(super) token_endpoint: String,
    pub(super) authorization_endpoint: Option<String>,
    pub(super) registration_endpoint: Option<String>,
    pub(super) revocation_endpoint: Option<String>,
    pub(super) scopes_supported: Option<Scopes>,
    pub(super) code_challenge_methods_supported: Option<Vec<String>>,
    pub(super) token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub(super) client_id_metadata_document_supported: Option<bool>,
    pub(super) authorization_response_iss_parameter_supported: Option<bool>,
}

/// A server's protected resource metadata.
#[derive(Deserialize)]
struct Resource {
    resource: String,
    #[serde(default)]
    authorization_servers: Vec<String>,
    scopes_supported: Option<Scopes>,
}

impl OAuthClient {
    /// Nothing is cached: this is rare, and a server may move to another authorization server.
    pub(super) async fn discover(&self) -> Result<Discovered> {
        let mut resource = self.config.resource.clone();
        let mut scopes = self.config.scopes.clone().map(Scopes::from_iter);
        let provider = match self.configured() {
            Some(provider) => provider,
            None => {
                let headers = self.challenge().await?;
                scopes = scopes.or(challenge::scopes(&headers));
                let mut issuers = Vec::new();
                if let Some(found) = self.resource(&headers).await? {
                    resource = resource.or(Some(found.resource));
                    scopes = scopes.or(found.scopes_supported);
                    issuers = found.authorization_servers;
                }
                self.provider(&self.issuer(&issuers)?).await?
            }
        };
        let own_name = || self.server_url().as_str().trim_end_matches('/').to_owned();
        let resource = Some(resource.unwrap_or_else(own_name)).filter(|name| !name.is_empty());
        Ok(Discovered { provider, resource, scopes: scopes.unwrap_or_default() })
    }

    fn configured(&self) -> Option<Provider> {
        Some(Provider {
            token_endpoint: self.config.token_url.as_ref()?.to_string(),
            authorization_endpoint: self.config.authorization_url.as_ref().map(Url::to_string),
            issuer: self.config.issuer.clone().unwrap_or_default(),
            code_challenge_methods_supported: Some(vec!["S256".into()]),
            ..Provider::default()
        })
    }

    async fn resource(&self, headers: &http::HeaderMap) -> Result<Option<Resource>> {
        let server = self.server_url();
        let (origin, path) = split(&server);
        let root = format!("{origin}/.well-known/oauth-protected-resource");
        let urls = match challenge::parameter(headers, "resource_metadata") {
            Some(named) => vec![named],
            None => vec![format!("{root}{path}"), root],
        };
        match self.first_of::<Resource>("the server's metadata", urls).await? {
            Some(found) if !covers(&found.resource, &server) => Err(Mismatch(
                "the server's metadata is for another resource",
                excerpt(&found.resource),
            )),
            found => Ok(found),
        }
    }

    /// A server that names none is its own authorization server, as in revision 2025-03-26.
    fn issuer(&self, named: &[String]) -> Result<String> {
        let is_named = |own: &str| named.iter().any(|other| is_same_issuer(other, own));
        match (&self.config.issuer, named.first()) {
            (Some(own), Some(other)) if !is_named(own) => Err(Mismatch(
                "the authorization server that the server names is not the `issuer` of the config",
                excerpt(other),
            )),
            (Some(own), _) => Ok(own.clone()),
            (None, Some(first)) => {
                let allowed = named.iter().find(|issuer| self.allowed(ISSUER, issuer).is_ok());
                Ok(allowed.unwrap_or(first).clone())
            }
            (None, None) => Ok(self.server_url().origin().ascii_serialization()),
        }
    }

    async fn provider(&self, issuer: &str) -> Result<Provider> {
        let url = self.allowed(ISSUER, issuer)?;
        let (origin, path) = split(&url);
        let urls = vec![
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        let Some(provider) = self.first_of::<Provider>(ISSUER, urls).await? else {
            let fault = "the authorization server publishes no metadata; set `oauth.issuer` or `oauth.token_url`";
            return Err(Mismatch(fault, excerpt(issuer)));
        };
        let is_configured =
            self.config.issuer.is_some() && is_same_issuer(&provider.issuer, issuer);
        if provider.issuer != issuer && !is_configured {
            let fault = "the authorization server calls itself by another name in its metadata";
            return Err(Mismatch(fault, excerpt(&provider.issuer)));
        }
        self.allowed("the token endpoint", &provider.token_endpoint)?;
        Ok(provider)
    }
}

/// People and SDKs differ on a last slash.
pub(super) fn is_same_issuer(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

/// The origin, and the path without a last slash.
fn split(url: &Url) -> (String, &str) {
    (url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

/// Whether `resource` names `server`, or something that `server` lies within.
pub(super) fn covers(resource: &str, server: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let rest = split(server).1.strip_prefix(split(&resource).1);
        resource.origin() == server.origin()
            && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    })
}
