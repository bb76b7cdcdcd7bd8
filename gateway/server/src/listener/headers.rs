//! The checks of every request's headers. Those of `Host` and `Origin` keep web pages out, and CORS
//! lets in the origins that may.

use std::future::ready;
use std::net::IpAddr;

use futures_util::FutureExt;
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};

use super::{Handler, Request};
use crate::request::single_header;
use crate::response::{self, Rejection, Response, Result, set_header};

pub(super) struct HeaderCheck {
    /// None where any will do.
    hosts: Option<Vec<String>>,
    origins: Vec<String>,
}

impl HeaderCheck {
    pub(super) const ANY_HOST: Self = Self { hosts: None, origins: Vec::new() };

    pub(super) fn new(config: &lockgate_config::Listener) -> Self {
        let mut hosts = config.allowed_hosts.clone();
        let mut origins = config.allowed_origins.clone();
        if let Some(url) = &config.public_url {
            hosts.extend(url.host_str().map(str::to_owned));
            origins.push(url.origin().ascii_serialization());
        }
        Self { hosts: Some(hosts), origins }
    }

    /// Gives the request to `handler` if it passes, and answers it otherwise.
    pub(super) fn check(
        &self,
        request: Request,
        handler: &Handler,
    ) -> impl Future<Output = Response> + use<> {
        let (response, origin) = match self.admit(request.headers()) {
            Err(rejection) => (ready(rejection.into_problem()).boxed(), None),
            Ok(Some(origin)) if request.method() == Method::OPTIONS => {
                (ready(preflight(request.headers())).boxed(), Some(origin))
            }
            Ok(origin) => (handler(request), origin),
        };
        response.map(|mut response| {
            // Lets the page that sent the request read its response.
            if let Some(origin) = origin {
                let exposed = "mcp-session-id, www-authenticate";
                set_header(&mut response, header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
                set_header(&mut response, header::VARY, "origin");
                response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            }
            response
        })
    }

    /// Returns the origin that the request came from, if that is not the gateway's own.
    fn admit(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>> {
        let host = single_header(headers, "host").ok().flatten().unwrap_or_default();
        if !self.admits_host(host) {
            let why = "This Host is not one of the gateway's. Add it to `allowed_hosts`.";
            return Err(Rejection::new(StatusCode::FORBIDDEN, why));
        }
        let mut codings = headers.get_all(header::CONTENT_ENCODING).iter();
        if !codings.all(|coding| coding.as_bytes().eq_ignore_ascii_case(b"identity")) {
            let why = "The gateway unpacks no body. Send it without `Content-Encoding`.";
            return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
        }
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(None) };
        let text = origin.to_str().unwrap_or_default();
        if let Some(("http" | "https", authority)) = text.split_once("://")
            && authority.eq_ignore_ascii_case(host)
        {
            return Ok(None);
        }
        if !is_listed(&self.origins, text) {
            let why = "This Origin may not call the gateway. Add it to `allowed_origins`.";
            return Err(Rejection::new(StatusCode::FORBIDDEN, why));
        }
        Ok(Some(origin.clone()))
    }

    /// Rebinding takes a name that the attacker controls, so an address is always safe.
    fn admits_host(&self, host: &str) -> bool {
        let Some(hosts) = &self.hosts else { return true };
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        let is_known = name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || is_listed(hosts, name)
            || is_listed(hosts, host);
        is_known && !host.contains('@')
    }
}

fn is_listed(list: &[String], text: &str) -> bool {
    list.iter().any(|entry| entry.eq_ignore_ascii_case(text))
}

fn preflight(headers: &HeaderMap) -> Response {
    let mut response = response::empty(StatusCode::OK);
    set_header(&mut response, header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE");
    if let Some(asked) = headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    response
}
