//! A listener whose routes are another crate's, as the admin's are.

use std::sync::Arc;

use axum::Router;
use futures_util::FutureExt;
use http_body_util::{BodyExt, Either, Full};
use lockgate_config::Limits;
use tokio_util::sync::CancellationToken;
use tower_service::Service;

use crate::listener::{Listener, Request};

/// So much of a body counts as part of its connection. No flood can then keep out a vote.
const UNCOUNTED: usize = 16 << 10;

/// Gives `router` each request with its whole body, until `stop`.
pub async fn serve_router(
    listener: Listener,
    limits: impl Fn() -> Limits + Send + Sync + 'static,
    router: Router,
    stop: CancellationToken,
) {
    let handler = move |request: Request| {
        let limits = limits();
        let mut router = router.clone();
        async move {
            let (head, mut body) = request.into_parts();
            // Only the routes know who is who, so all have one quota.
            let mut charge = body.quota(&"".into()).charge(limits.bytes_in_flight);
            let body = match body.read(&limits, &mut charge, UNCOUNTED).await {
                Ok(body) => charge.attach_to(body),
                Err(rejection) => return rejection.into_problem(),
            };
            let Ok(response) = router.call(http::Request::from_parts(head, Full::new(body))).await;
            response.map(|body| {
                Either::Right(body.map_frame(|frame| frame.map_data(Into::into)).boxed_unsync())
            })
        }
        .boxed()
    };
    listener.serve(Arc::new(handler), &stop).await;
}
