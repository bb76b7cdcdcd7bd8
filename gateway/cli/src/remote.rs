//! Where a running gateway is, and the key to show it.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use lockgate_config::connect::{KEY_VARIABLE, split_endpoint};
use lockgate_config::{Addresses, ServerName};
use lockgate_net::HttpClient;
use url::Url;

use crate::sign_in::SavedSignIn;

pub(crate) const ADMIN_KEY_VARIABLE: &str = "LOCKGATE_ADMIN_KEY";
pub(crate) const ADMIN_URL_VARIABLE: &str = "LOCKGATE_ADMIN_URL";
pub(crate) const URL_VARIABLE: &str = "LOCKGATE_URL";
const RUN_VARIABLE: &str = "LOCKGATE_RUN";

/// One listener of a gateway, as one caller reaches it.
#[derive(Debug)]
pub(crate) struct Remote {
    url: String,
    /// Sent with every request.
    pub(crate) headers: HeaderMap,
    sign_in: Option<SavedSignIn>,
    http: HttpClient,
}

/// How a command finds the agents' listener.
#[derive(Debug, clap::Args)]
pub(crate) struct AgentsUrl {
    /// The agents' listener [default: LOCKGATE_URL, or else the config's]
    #[arg(long)]
    url: Option<String>,
}

impl Remote {
    pub(crate) fn new(url: &str, headers: HeaderMap) -> Result<Self> {
        Ok(Self { url: url.to_owned(), headers, sign_in: None, http: HttpClient::new(None)? })
    }

    /// The agents' listener, as the agent of the environment or else the person who has signed in.
    pub(crate) fn agent(listener: &str) -> Result<Self> {
        let headers = agent_headers()?;
        Ok(Self { sign_in: sign_in_for(listener, &headers), ..Self::new(listener, headers)? })
    }

    /// The admin listener, as the person whose key is in the environment.
    pub(crate) fn admin(url: Option<&str>, config: &Path) -> Result<Self> {
        let key = variable(ADMIN_KEY_VARIABLE)?.with_context(|| {
            format!(
                "this command needs a person's key in {ADMIN_KEY_VARIABLE}; `lockgate init` prints \
                 one, and `lockgate keys create NAME --kind person --role admin --offline` another. \
                 With single sign-on, `lockgate login --admin` prints a token for it"
            )
        })?;
        let url = locate(url, ADMIN_URL_VARIABLE, config, |it| it.admin_url)?;
        Self::new(&url, bearer(&key).with_context(|| format!("cannot use {ADMIN_KEY_VARIABLE}"))?)
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        json: Option<Bytes>,
    ) -> Result<Response<Incoming>> {
        let mut headers = self.headers.clone();
        if let Some(sign_in) = &self.sign_in {
            headers.extend(bearer(&sign_in.token(None).await?)?);
        }
        if json.is_some() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let mut request = request.body(Full::new(json.unwrap_or_default()))?;
        *request.headers_mut() = headers;
        self.http.send(request).await.map_err(|error| match error {
            lockgate_net::Error::Unreachable(_) => {
                anyhow!("{error}; start the gateway with `lockgate serve`, or name it with --url")
            }
            _ => anyhow!("the gateway at {} gave no answer: {error}", self.url),
        })
    }
}

impl AgentsUrl {
    /// The listener, also if the URL is that of an MCP endpoint.
    pub(crate) fn listener(&self, config: &Path) -> Result<String> {
        let url = locate(self.url.as_deref(), URL_VARIABLE, config, |it| it.agents_url)?;
        Ok(split_endpoint(&url).0.to_owned())
    }

    /// The MCP endpoint of one server, or else the one that the URL names, or else that of all.
    pub(crate) fn endpoint(&self, config: &Path, server: Option<&ServerName>) -> Result<String> {
        let url = locate(self.url.as_deref(), URL_VARIABLE, config, |it| it.agents_url)?;
        let (base, named) = split_endpoint(&url);
        Ok(match server.map(ServerName::as_str).or(named) {
            Some(server) => format!("{base}/mcp/{server}"),
            None => format!("{base}/mcp"),
        })
    }
}

/// The agents' listener, from the option or the environment alone. People paste its MCP endpoint as
/// often, so that counts too.
pub(crate) fn stated_listener(option: Option<&str>) -> Result<String> {
    let url = stated(option, URL_VARIABLE)?;
    let url = url.with_context(|| format!("give it --url, or set {URL_VARIABLE}"))?;
    Ok(split_endpoint(&checked(&url, URL_VARIABLE)?).0.to_owned())
}

/// The headers of the agent whose key and run are in the environment.
pub(crate) fn agent_headers() -> Result<HeaderMap> {
    let key = variable(KEY_VARIABLE)?.map(|key| bearer(&key)).transpose();
    let mut headers =
        key.with_context(|| format!("cannot use {KEY_VARIABLE}"))?.unwrap_or_default();
    if let Some(run) = variable(RUN_VARIABLE)? {
        let run = run.parse().with_context(|| format!("cannot use {RUN_VARIABLE}"))?;
        headers.insert("lockgate-run", run);
    }
    Ok(headers)
}

/// The sign-in that stands in for a key, if `headers` have none. With neither, an agent is anonymous.
pub(crate) fn sign_in_for(listener: &str, headers: &HeaderMap) -> Option<SavedSignIn> {
    SavedSignIn::find(listener).filter(|_| !headers.contains_key(AUTHORIZATION))
}

pub(crate) fn bearer(key: &str) -> Result<HeaderMap> {
    let mut value = HeaderValue::try_from(format!("Bearer {key}"))?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
}

fn locate(
    option: Option<&str>,
    name: &str,
    config: &Path,
    pick: fn(Addresses) -> String,
) -> Result<String> {
    let url = match stated(option, name)? {
        Some(url) => url,
        None if config.exists() => pick(Addresses::load(config)?),
        None => bail!(
            "there is no {} to say where the gateway is; give --url or --config, or set {name}",
            config.display()
        ),
    };
    checked(&url, name)
}

fn stated(option: Option<&str>, name: &str) -> Result<Option<String>> {
    option.map_or_else(|| variable(name), |url| Ok(Some(url.to_owned())))
}

fn checked(url: &str, name: &str) -> Result<String> {
    // The URL is not repeated, since a mistaken one may hold a secret.
    let url = Url::parse(url).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.authority().find('@').is_none()
            && (url.query(), url.fragment()) == (None, None)
    });
    let url = url.with_context(|| {
        format!("--url and {name} take http://HOST:PORT or https://HOST, with no password or query")
    })?;
    ensure!(
        url.port() != Some(0),
        "port 0 names no gateway; give --url as `lockgate serve` printed it"
    );
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

/// An empty variable counts as unset, and the line end that a file leaves is dropped.
pub(crate) fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => bail!("{name} is not UTF-8 text"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_endpoint_names_its_listener_and_its_server() {
        for (url, parts) in [
            ("http://gate:1", ("http://gate:1", None)),
            ("http://gate/a/mcp", ("http://gate/a", None)),
            ("http://gate/mcp/pay", ("http://gate", Some("pay"))),
            ("http://gate/mcp/mcp", ("http://gate", Some("mcp"))),
            ("http://mcp", ("http://mcp", None)),
            ("http://mcp/mcp", ("http://mcp", None)),
        ] {
            assert_eq!(split_endpoint(url), parts, "{url}");
        }
    }
}
