//! What a server gets of the gateway's environment. All else stays behind.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

use lockgate_config::Confinement;

/// What a program needs to start.
const BASICS: &str = "HOME LANG LC_ALL LC_CTYPE LOGNAME PATH SHELL TERM TMPDIR TZ USER";
/// Each counts in lower case too.
const PROXIES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
/// Whether to use a proxy, and the system's roots.
const SWITCHES: &str =
    "NO_PROXY no_proxy NODE_USE_ENV_PROXY NODE_USE_SYSTEM_CA UV_NATIVE_TLS UV_SYSTEM_CERTS";
/// Each names files or folders of certificate authorities.
pub(crate) const AUTHORITIES: &str = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO AWS_CA_BUNDLE DENO_CERT PIP_CERT";

pub(crate) type Environment = BTreeMap<OsString, OsString>;

/// The environment of a server whose config has `given`.
pub(crate) fn of_server(mut given: Environment, confinement: &Confinement) -> Environment {
    let mut whole = Environment::new();
    whole.extend(inherited(BASICS));
    let network = inherited(SWITCHES).chain(authorities()).chain(proxies(confinement));
    // Programs disagree on which letter case counts, and the config's choice must hold for all.
    whole.extend(network.filter(|(name, _)| !given.keys().any(|it| it.eq_ignore_ascii_case(name))));
    whole.append(&mut given);
    whole
}

fn inherited(names: &str) -> impl Iterator<Item = (OsString, OsString)> {
    names.split_whitespace().filter_map(|name| Some((name.into(), env::var_os(name)?)))
}

/// The paths are absolute, since a server starts in another folder.
fn authorities() -> impl Iterator<Item = (OsString, OsString)> {
    inherited(AUTHORITIES).filter_map(|(name, paths)| {
        let paths = env::split_paths(&paths).filter_map(|path| std::path::absolute(path).ok());
        Some((name, env::join_paths(paths).ok().filter(|paths| !paths.is_empty())?))
    })
}

fn proxies(confinement: &Confinement) -> impl Iterator<Item = (OsString, OsString)> {
    let names = PROXIES.into_iter().flat_map(|name| [name.to_owned(), name.to_lowercase()]);
    names.filter_map(move |name| {
        let url = without_user(&env::var(&name).ok()?);
        // A sandbox would send everything to a port that it cannot reach.
        let is_closed = matches!(confinement, Confinement::Sandbox(sandbox)
            if !sandbox.ports.contains(&port(&url)));
        (!is_closed).then(|| (name.into(), url.into()))
    })
}

/// The user's name goes too, as it may be a token. No parser is asked, since programs take
/// passwords with characters that a URL may not have, and proxies with no scheme.
fn without_user(url: &str) -> String {
    let Some((before, host)) = url.rsplit_once('@') else { return url.to_owned() };
    match before.split_once("://") {
        Some((scheme, _)) if scheme.chars().all(char::is_alphanumeric) => {
            format!("{scheme}://{host}")
        }
        _ => host.to_owned(),
    }
}

fn port(url: &str) -> u16 {
    let stated = url.trim_end_matches('/').rsplit_once(':').and_then(|(_, it)| it.parse().ok());
    stated.unwrap_or(if url.starts_with("https:") { 443 } else { 80 })
}
