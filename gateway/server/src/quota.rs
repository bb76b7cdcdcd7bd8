//! What one principal may ask of a listener: requests a second, and bytes in flight.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use parking_lot::Mutex;

use crate::response::{Rejection, Result};

const SECOND: Duration = Duration::from_secs(1);

/// The quotas of all who use one listener.
#[derive(Default)]
pub(crate) struct Quotas {
    by_principal: Mutex<HashMap<Arc<str>, Arc<Quota>>>,
    total: Arc<AtomicUsize>,
}

pub(crate) struct Quota {
    pub(crate) principal: Arc<str>,
    /// The bytes of its open requests and unsent answers.
    own: AtomicUsize,
    /// The bytes of everybody's open requests.
    total: Arc<AtomicUsize>,
    /// What `total` may be, as of its latest request.
    limit: AtomicUsize,
    /// When its requests so far would have ended at the full rate.
    paid_until: Mutex<Instant>,
}

/// The bytes that one request or answer counts for, until this is dropped.
pub(crate) struct Charge {
    quota: Arc<Quota>,
    own: usize,
    total: usize,
    /// What it pays for, once it is attached.
    bytes: Bytes,
}

impl Quotas {
    pub(crate) fn of(&self, principal: &Arc<str>) -> Arc<Quota> {
        let mut all = self.by_principal.lock();
        let now = Instant::now();
        // Sweeping only where the table would grow keeps the cost constant on average.
        if all.len() == all.capacity() {
            all.retain(|_, it| Arc::strong_count(it) > 1 || *it.paid_until.lock() > now);
            let in_use = all.len();
            all.reserve(in_use);
        }
        let fresh = || Quota {
            principal: principal.clone(),
            own: 0.into(),
            total: self.total.clone(),
            limit: usize::MAX.into(),
            paid_until: now.into(),
        };
        all.entry(principal.clone()).or_insert_with(|| fresh().into()).clone()
    }
}

impl Quota {
    /// Counts a request, of which `rate` may come in a second, and all of them at once.
    pub(crate) fn count_request(&self, now: Instant, rate: usize) -> Result<()> {
        let mut paid_until = self.paid_until.lock();
        let until = now.max(*paid_until) + SECOND / rate.try_into().unwrap_or(u32::MAX);
        if until > now + SECOND {
            let why = format!("a principal may send {rate} requests a second (limits.rate)");
            return Err(Rejection::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        *paid_until = until;
        Ok(())
    }

    /// A charge of nothing yet, among requests that may have `limit` bytes in all.
    pub(crate) fn charge(self: &Arc<Self>, limit: usize) -> Charge {
        self.limit.store(limit, Relaxed);
        Charge { quota: self.clone(), own: 0, total: 0, bytes: Bytes::new() }
    }

    /// Counts an answer until it has been sent. It exists already, so it is never refused. It
    /// counts against its principal alone, so that one who does not read shuts out nobody.
    pub(crate) fn until_sent(self: &Arc<Self>, bytes: Bytes) -> Bytes {
        self.own.fetch_add(bytes.len(), Relaxed);
        Bytes::from_owner(Charge { quota: self.clone(), own: bytes.len(), total: 0, bytes })
    }

    /// Whether answers, asked for while there was room, have taken it past the whole limit.
    pub(crate) fn is_overdrawn(&self) -> bool {
        self.own.load(Relaxed) > self.limit.load(Relaxed)
    }
}

impl Charge {
    /// Raises the charge to `bytes`. A principal may have as much as it leaves free: half of the
    /// limit if it is alone. So there is always room for one who has little.
    pub(crate) fn raise_to(&mut self, bytes: usize) -> Result<()> {
        if bytes <= self.own {
            return Ok(());
        }
        let limit = self.quota.limit.load(Relaxed);
        if bytes > limit / 2 {
            let why = format!(
                "the message counts as {bytes} bytes once parsed, and a principal may have {} \
                 (half of limits.bytes_in_flight)",
                limit / 2
            );
            return Err(Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, why));
        }
        let more = bytes - self.own;
        let own = self.quota.own.fetch_add(more, Relaxed) + more;
        let total = self.quota.total.fetch_add(more, Relaxed) + more;
        // A request that is refused drops its charge, which gives all of it back.
        self.own = bytes;
        self.total = bytes;
        if own + total > limit {
            let why = format!(
                "the sender's open requests and unread answers fill its share of {limit} bytes \
                 (limits.bytes_in_flight); try again when some have ended"
            );
            return Err(Rejection::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        Ok(())
    }

    /// Makes the charge last as long as any slice of `bytes`, wherever that is kept.
    pub(crate) fn attach_to(mut self, bytes: Bytes) -> Bytes {
        self.bytes = bytes;
        Bytes::from_owner(self)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.quota.own.fetch_sub(self.own, Relaxed);
        self.quota.total.fetch_sub(self.total, Relaxed);
    }
}

impl AsRef<[u8]> for Charge {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take(quota: &Arc<Quota>, bytes: usize) -> Option<Charge> {
        let mut charge = quota.charge(1000);
        charge.raise_to(bytes).ok().map(|()| charge)
    }

    #[test]
    fn a_seconds_worth_of_requests_passes_at_once_and_then_one_at_each_step() {
        let quota = Quotas::default().of(&"a".into());
        let start = Instant::now();
        let passing = |millis| {
            let now = start + Duration::from_millis(millis);
            std::iter::from_fn(|| quota.count_request(now, 10).ok()).count()
        };
        assert_eq!([0, 50, 100, 60_000].map(passing), [10, 0, 1, 10]);
    }

    #[test]
    fn each_principal_gets_half_of_what_the_others_leave() {
        let all = Quotas::default();
        let fill = |name: &str| {
            let quota = all.of(&name.into());
            std::iter::from_fn(|| take(&quota, 5)).collect::<Vec<_>>()
        };
        assert_eq!(["a", "b", "c"].map(fill).map(|it| it.len() * 5), [500, 250, 125]);
        assert_eq!(all.total.load(Relaxed), 0);
    }

    #[test]
    fn a_charge_lasts_as_long_as_the_last_slice() {
        let quota = Quotas::default().of(&"a".into());
        let slice = take(&quota, 500).unwrap().attach_to("message".into()).slice(..1);
        assert!(take(&quota, 1).is_none());
        drop(slice);
        assert!(take(&quota, 500).is_some());
    }

    #[test]
    fn principals_that_have_left_are_forgotten() {
        let all = Quotas::default();
        let staying = all.of(&"a".into());
        (0..10_000).for_each(|n| drop(all.of(&n.to_string().into())));
        assert!(all.by_principal.lock().len() < 100);
        assert!(Arc::ptr_eq(&staying, &all.of(&"a".into())));
    }
}
