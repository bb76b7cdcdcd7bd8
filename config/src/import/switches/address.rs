//! Claude Code's `serverUrl` patterns, such as `https://*.example.com/*`. They are compared part by
//! part, so that a path cannot pass for a host.

use url::Url;

use crate::import::pattern::fits;

/// A pattern's parts. One that it leaves out is empty.
struct Parts<'a> {
    scheme: &'a str,
    host: String,
    port: &'a str,
    /// With the query, and without the first slash.
    path: &'a str,
}

pub(super) fn is_allowed(pattern: &str, url: &str) -> bool {
    let Some(url) = parse(url) else { return false };
    let parts = Parts::of(pattern);
    let port_fits = match parts.port {
        "" => url.port().is_none() || parts.host == "*",
        port => fits(port, &port_of(&url)),
    };
    let path = url[url::Position::BeforePath..].trim_start_matches('/');
    let is_whole_host = parts.path.is_empty() && !pattern.ends_with('/');
    pattern == "*"
        || (fits(parts.scheme, url.scheme())
            && fits(&parts.host, host_of(&url))
            && port_fits
            && (is_whole_host || fits(parts.path, path)))
}

/// Scheme, letter case, query and a last slash make no difference to a denial.
pub(super) fn is_denied(pattern: &str, url: &str) -> bool {
    let pattern = pattern.trim().to_lowercase();
    if fits(&pattern, &url.to_lowercase()) {
        return true;
    }
    let Some(url) = parse(url) else { return false };
    let parts = Parts::of(&pattern);
    let wanted = parts.path.split('?').next().unwrap_or_default().trim_end_matches('/');
    let path = url.path().trim_matches('/').to_lowercase();
    fits(&parts.host, host_of(&url))
        && (parts.port.is_empty() || fits(parts.port, &port_of(&url)))
        && (wanted.is_empty() || fits(wanted, &path) || fits(wanted, &format!("{path}/")))
}

/// Whether variables could make the two match: they stand in a host, or the hosts match already.
pub(super) fn may_become_denied(pattern: &str, url: &str) -> bool {
    let denied = Parts::of(pattern).host;
    let host = Parts::of(url).host;
    let has_variable = pattern.contains("${") || url.contains("${");
    has_variable && (denied.contains('$') || host.contains('$') || fits(&denied, &host))
}

impl<'a> Parts<'a> {
    fn of(pattern: &'a str) -> Self {
        // What looks like a scheme may be the end of a variable's default.
        let split = pattern.split_once("://").filter(|(scheme, _)| !scheme.contains('$'));
        let (scheme, rest) = split.unwrap_or(("", pattern));
        let (authority, path) = rest.split_once(['/', '?']).unwrap_or((rest, ""));
        let authority = authority.rsplit('@').next().unwrap_or_default();
        let split = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
        let (host, port) = split.unwrap_or((authority, ""));
        Self { scheme, host: host.trim_end_matches('.').to_lowercase(), port, path }
    }
}

fn parse(url: &str) -> Option<Url> {
    Url::parse(url).ok().filter(|_| !url.contains("${"))
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

fn port_of(url: &Url) -> String {
    url.port_or_known_default().unwrap_or_default().to_string()
}
