//! What one principal may ask of a listener: requests a second, and bytes in flight.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use lockgate_engine::Room;
use parking_lot::Mutex;

use crate::response::{Rejection, Result};

/// A client that has taken nothing for this long does not read.
pub(crate) const NOT_READING: Duration = Duration::from_secs(5);
const SECOND: Duration = Duration::from_secs(1);

/// The quotas of all who use one listener.
#[derive(Debug)]
pub(crate) struct Quotas {
    by_principal: Mutex<HashMap<Arc<str>, Arc<Quota>>>,
    totals: Arc<InFlight>,
    limit: Arc<AtomicUsize>,
}

#[derive(Debug)]
pub(crate) struct Quota {
    pub(crate) principal: Arc<str>,
    own: InFlight,
    /// Everybody's.
    totals: Arc<InFlight>,
    /// What `totals` may add up to, as of the latest request.
    limit: Arc<AtomicUsize>,
    /// When its requests so far would have ended at the full rate.
    paid_until: Mutex<Instant>,
}

/// In bytes.
#[derive(Debug, Default)]
struct InFlight {
    requests: AtomicUsize,
    /// All that is on its way to a client, or kept for one that may resume.
    answers: AtomicUsize,
}

/// The bytes that one request, answer or stream counts for, until this is dropped.
pub(crate) struct Charge {
    pub(crate) quota: Arc<Quota>,
    request: usize,
    answer: usize,
    /// What it pays for, once it is attached.
    bytes: Bytes,
}

impl Quotas {
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            by_principal: Mutex::default(),
            totals: Arc::default(),
            limit: Arc::new(limit.into()),
        }
    }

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
            own: InFlight::default(),
            totals: self.totals.clone(),
            limit: self.limit.clone(),
            paid_until: now.into(),
        };
        all.entry(principal.clone()).or_insert_with(|| fresh().into()).clone()
    }

    /// Below this, no principal is short of room.
    pub(crate) fn is_half_full(&self) -> bool {
        self.totals.weight() > self.limit.load(Relaxed) / 2
    }
}

impl Room for Quotas {
    fn is_short(&self, principal: &Arc<str>) -> bool {
        self.is_half_full() && self.of(principal).is_short()
    }

    fn count(&self, principal: &Arc<str>, bytes: usize) -> Box<dyn Send + Sync> {
        Box::new(self.of(principal).answer(bytes))
    }
}

impl InFlight {
    fn sum(&self) -> usize {
        self.requests.load(Relaxed) + self.answers.load(Relaxed)
    }

    /// An answer lies in a buffer that has grown by doubling, so it takes up to twice its length.
    fn weight(&self) -> usize {
        self.sum() + self.answers.load(Relaxed)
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
        self.answer(0)
    }

    /// Counts an answer. It exists already, so it is never refused.
    pub(crate) fn answer(self: &Arc<Self>, bytes: usize) -> Charge {
        let mut charge = Charge { quota: self.clone(), request: 0, answer: 0, bytes: Bytes::new() };
        charge.set_answer(bytes);
        charge
    }

    /// Whether its answers take more than all leave free. Then no more large ones are read for it,
    /// and what its clients do not read is let go.
    pub(crate) fn is_short(&self) -> bool {
        self.own.answers.load(Relaxed) + self.totals.weight() > self.limit.load(Relaxed)
    }
}

impl Charge {
    /// Raises the charge to `bytes`. A principal may have as much as it leaves free: half of the
    /// limit if it is alone. So there is always room for one who has little.
    pub(crate) fn raise_to(&mut self, bytes: usize) -> Result<()> {
        if bytes <= self.request {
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
        let more = bytes - self.request;
        let Quota { own, totals, .. } = &*self.quota;
        own.requests.fetch_add(more, Relaxed);
        let requests = totals.requests.fetch_add(more, Relaxed) + more;
        // A request that is refused drops its charge, which gives all of it back.
        self.request = bytes;
        // Others' answers give way to a request, so that those who do not read shut out nobody.
        if own.sum() + requests > limit {
            let why = format!(
                "the sender's open requests and unread answers fill its share of {limit} bytes \
                 (limits.bytes_in_flight); try again when some have ended"
            );
            return Err(Rejection::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        Ok(())
    }

    pub(crate) fn set_answer(&mut self, bytes: usize) {
        // An atomic's sum wraps around, so this also subtracts.
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.answer, bytes));
        if change != 0 {
            self.quota.own.answers.fetch_add(change, Relaxed);
            self.quota.totals.answers.fetch_add(change, Relaxed);
        }
    }

    /// Makes the charge last as long as any slice of `bytes`, wherever that is kept.
    pub(crate) fn attach_to(mut self, bytes: Bytes) -> Bytes {
        self.bytes = bytes;
        Bytes::from_owner(self)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set_answer(0);
        self.quota.own.requests.fetch_sub(self.request, Relaxed);
        self.quota.totals.requests.fetch_sub(self.request, Relaxed);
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
        let quota = Quotas::new(1000).of(&"a".into());
        let start = Instant::now();
        let passing = |millis| {
            let now = start + Duration::from_millis(millis);
            std::iter::from_fn(|| quota.count_request(now, 10).ok()).count()
        };
        assert_eq!([0, 50, 100, 60_000].map(passing), [10, 0, 1, 10]);
    }

    #[test]
    fn each_principal_gets_half_of_what_the_others_leave() {
        let all = Quotas::new(1000);
        let fill = |name: &str| {
            let quota = all.of(&name.into());
            std::iter::from_fn(|| take(&quota, 5)).collect::<Vec<_>>()
        };
        assert_eq!(["a", "b", "c"].map(fill).map(|it| it.len() * 5), [500, 250, 125]);
        assert_eq!(all.totals.sum(), 0);
    }

    #[test]
    fn one_principals_answers_leave_room_for_others_and_all_together_fill_the_limit() {
        let all = Quotas::new(1000);
        let [a, b, c] = ["a", "b", "c"].map(|name| all.of(&name.into()));
        let _first = a.answer(400);
        assert!(a.is_short() && !b.is_short());
        let second = b.answer(200);
        assert!(c.is_short() && take(&c, 100).is_some());
        drop(second);
        assert!(!c.is_short());
    }

    #[test]
    fn a_charge_lasts_as_long_as_the_last_slice() {
        let quota = Quotas::new(1000).of(&"a".into());
        let slice = take(&quota, 500).unwrap().attach_to("message".into()).slice(..1);
        assert!(take(&quota, 1).is_none());
        drop(slice);
        assert!(take(&quota, 500).is_some());
    }

    #[test]
    fn principals_that_have_left_are_forgotten() {
        let all = Quotas::new(1000);
        let staying = all.of(&"a".into());
        (0..10_000).for_each(|n| drop(all.of(&n.to_string().into())));
        assert!(all.by_principal.lock().len() < 100);
        assert!(Arc::ptr_eq(&staying, &all.of(&"a".into())));
    }
}
