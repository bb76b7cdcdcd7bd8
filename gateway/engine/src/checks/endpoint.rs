//! Putting a question to a service that the config names.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response};
use lockgate_config::Endpoint;
use lockgate_net::{Error, HttpClient};

/// Posts JSON, and reads an answer of at most `limit` bytes. No redirect is followed.
pub(crate) async fn post(
    client: &HttpClient,
    endpoint: &Endpoint,
    body: Bytes,
    limit: usize,
) -> Result<Response<Bytes>, Error> {
    let mut request = Request::new(body.into());
    *request.method_mut() = Method::POST;
    *request.uri_mut() = endpoint.url.expose().as_str().parse().unwrap_or_default();
    *request.headers_mut() = endpoint.headers.clone();
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    match client.fetch(request.clone(), limit).await {
        // The service may just have closed a kept connection, and asking twice does no harm.
        Err(Error::Broken(_)) => client.fetch(request, limit).await,
        response => response,
    }
}
