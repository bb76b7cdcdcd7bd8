//! Posting to a URL, and what the answer means.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Request, StatusCode, request, response};
use http_body_util::{BodyExt, Full, Limited};
use lockgate_audit::leaf_hash;
use lockgate_config::{Endpoint, ServerUrl};
use lockgate_net::{HttpClient, retry_after};
use url::Url;

use crate::retry::{Failure, in_time};

pub(crate) const JSON: &str = "application/json; charset=utf-8";
/// Bytes of an answer that are read.
const LONGEST_ANSWER: usize = 256 << 10;

/// Posts to one endpoint, with its headers and its roots. No redirect is followed.
#[derive(Debug, Clone)]
pub(crate) struct Poster {
    client: HttpClient,
    url: ServerUrl,
    headers: HeaderMap,
}

impl Poster {
    pub(crate) fn new(endpoint: &Endpoint) -> Result<Self, lockgate_net::Error> {
        let client = HttpClient::new(endpoint.ca_file.as_deref())?;
        Ok(Self { client, url: endpoint.url.clone(), headers: endpoint.headers.clone() })
    }

    /// The endpoint's whole URL. Never log it.
    pub(crate) fn url(&self) -> &Url {
        self.url.expose()
    }

    /// Sends `request` with the endpoint's headers, and returns the body of a success.
    pub(crate) async fn send(
        &self,
        request: request::Builder,
        body: Vec<u8>,
    ) -> Result<Bytes, Failure> {
        self.send_bare(self.with_headers(request), body).await
    }

    /// The same without the endpoint's headers, which hold its credentials.
    pub(crate) async fn send_bare(
        &self,
        request: request::Builder,
        body: Vec<u8>,
    ) -> Result<Bytes, Failure> {
        let (head, body) = self.exchange(request, body).await?;
        judge(head.status, &head.headers).map(|()| body)
    }

    pub(crate) fn with_headers(&self, mut request: request::Builder) -> request::Builder {
        if let Some(headers) = request.headers_mut() {
            headers.extend(self.headers.clone());
        }
        request
    }

    /// Sends `request` as it is, and returns the answer, whatever its status.
    pub(crate) async fn exchange(
        &self,
        request: request::Builder,
        body: Vec<u8>,
    ) -> Result<(response::Parts, Bytes), Failure> {
        let request = request.body(Full::from(body)).map_err(Failure::passing)?;
        in_time(async {
            let response = self.client.send(request).await.map_err(Failure::passing)?;
            let (head, body) = response.into_parts();
            // The status says whether it was taken, so a broken body is no reason to repeat it.
            let body = Limited::new(body, LONGEST_ANSWER).collect().await;
            Ok((head, body.map(|body| body.to_bytes()).unwrap_or_default()))
        })
        .await
    }
}

/// The beginning of a request.
pub(crate) fn request(url: &Url, content_type: &str) -> request::Builder {
    Request::post(url.as_str()).header(CONTENT_TYPE, content_type)
}

/// The id by which a receiver knows a repeat: the same for the same content at the same place in
/// the log, and for nothing else.
pub(crate) fn delivery_id(place: u64, content: &[u8]) -> String {
    format!("msg_{place}_{:.24}", leaf_hash(content).to_string())
}

/// The body of a failure is never told: it may repeat the URL or a credential.
pub(crate) fn judge(status: StatusCode, headers: &HeaderMap) -> Result<(), Failure> {
    let mut cause = format!("it answered with HTTP {status}");
    match status.as_u16() {
        200..300 => return Ok(()),
        300..400 => cause += ", and no redirect is followed; configure the final URL",
        // These blame a credential, the URL or the moment, and would be said of any notice.
        401 | 403..=405 | 407 | 408 | 410 | 425 | 429 => {}
        413 => return Err(Failure::TooLarge),
        400..500 => return Err(Failure::Refused(cause)),
        _ => {}
    }
    Err(Failure::Passing { cause, retry_after: retry_after(headers) })
}
