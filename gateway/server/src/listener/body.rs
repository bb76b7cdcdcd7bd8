//! The bodies of a request and of its response, within the limits.

use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;
use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use lockgate_config::Limits;

use super::slots::{Phase, Slot};
use crate::quota::{Charge, Quota};
use crate::response::{Rejection, Result};

/// A smaller piece of an answer is not worth counting.
const LARGE: usize = 64 << 10;

pub(crate) type Request = http::Request<RequestBody>;

pub(crate) struct RequestBody {
    pub(super) body: Incoming,
    pub(super) slot: Arc<Slot>,
}

/// Lives as long as the body of a response, and so tells its connection when that has ended.
pub(super) struct ResponseMeter(pub(super) Arc<Slot>);

impl RequestBody {
    /// From now on, its connection makes room for no other.
    pub(crate) fn note_known_sender(&self) {
        self.slot.enter(Phase::Serving);
    }

    /// The quota of `principal`, against which the answer will count too.
    pub(crate) fn quota(&self, principal: &Arc<str>) -> Arc<Quota> {
        // A connection seldom changes hands, so the table of all principals is seldom asked.
        let quota = &mut self.slot.state.lock().quota;
        quota.take_if(|quota| quota.principal != *principal);
        quota.get_or_insert_with(|| self.slot.quotas.of(principal)).clone()
    }

    /// The whole body. `charge` is raised before the buffer grows, but for its `uncounted` bytes.
    pub(crate) async fn read(
        &mut self,
        limits: &Limits,
        charge: &mut Charge,
        uncounted: usize,
    ) -> Result<Bytes> {
        let limit = limits.message_size;
        let mut grow = |whole: &mut Vec<u8>, more: usize| {
            let needed = whole.len().saturating_add(more);
            if needed > limit {
                let why = format!("the message is larger than {limit} bytes (limits.message_size)");
                return Err(Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, why));
            }
            if needed > whole.capacity() {
                let capacity = (whole.capacity() * 2).clamp(needed, limit);
                charge.raise_to(capacity.saturating_sub(uncounted))?;
                whole.reserve_exact(capacity - whole.len());
            }
            Ok(())
        };
        let collect = async {
            let mut whole = Vec::new();
            grow(&mut whole, self.body.size_hint().lower().try_into().unwrap_or(usize::MAX))?;
            while let Some(frame) = self.body.frame().await {
                let frame = frame.map_err(|cause| {
                    Rejection::invalid(format!("the body cannot be read: {cause}"))
                })?;
                let data = frame.into_data().unwrap_or_default();
                grow(&mut whole, data.len())?;
                whole.extend_from_slice(&data);
            }
            Ok(whole.into())
        };
        let before = self.slot.enter(Phase::Uploading);
        let read = tokio::time::timeout(limits.client_timeout, collect).await;
        self.slot.enter(before);
        read.map_err(|_| Rejection::late("body", limits.client_timeout))?
    }
}

impl ResponseMeter {
    /// Counts a large piece against its principal until it has been sent.
    pub(super) fn count(&self, piece: Bytes) -> Bytes {
        if piece.len() < LARGE {
            return piece;
        }
        let Some(quota) = &self.0.state.lock().quota else { return piece };
        quota.answer(piece.len()).attach_to(piece)
    }
}

impl Drop for ResponseMeter {
    fn drop(&mut self) {
        self.0.enter(Phase::Flushing);
    }
}
