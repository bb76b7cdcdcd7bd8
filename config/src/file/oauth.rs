use schemars::JsonSchema;
use serde::Deserialize;

use super::At;
use crate::{ClientAuth, Grant};

/// How the gateway gets tokens for the server.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ServerOAuth")]
pub(crate) struct OAuth {
    pub grant: At<Grant>,
    /// The only authorization server to use, spelt as in its metadata. Default: the first allowed
    /// one that the server names.
    pub issuer: Option<At<String>>,
    /// Origins that discovery may lead to, besides the server's and those of this table's URLs.
    #[serde(default)]
    pub allowed_origins: Vec<At<String>>,
    /// The token endpoint, in place of discovery. The grant "user" then needs `authorization_url`
    /// and `issuer` too.
    pub token_url: Option<At<String>>,
    /// The authorization endpoint, to go with `token_url` for the grant "user".
    pub authorization_url: Option<At<String>>,
    /// A client that was registered by hand. It needs `issuer` or `token_url`. Default: the gateway
    /// registers itself.
    pub client_id: Option<At<String>>,
    /// That client's secret.
    pub client_secret: Option<At<String>>,
    /// How the secret is sent. Default: whichever way the authorization server takes.
    pub client_auth: Option<ClientAuth>,
    /// The https URL of the gateway's client ID metadata document.
    pub client_metadata_url: Option<At<String>>,
    /// The scopes to ask for. Default: those that the server names.
    pub scopes: Option<Vec<At<String>>>,
    /// The `resource` parameter; "" sends none. Default: what the server calls itself.
    pub resource: Option<String>,
    /// The `audience` parameter, for authorization servers that want one.
    pub audience: Option<String>,
}
