//! Bounding what callers cost before they are known.
//!
//! A good credential looks like a bad one until it is checked, so nothing here refuses: callers
//! share one piece of work, or take turns at it.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep_until};

/// The least time from the start of one shared read to the next.
const PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Addresses are spread over this many queues.
const QUEUES: usize = 256;

/// A read that any number of callers may want. One runs at a time, and serves all who asked before
/// it began, so nobody gets an outcome that is older than their question.
#[derive(Debug)]
pub struct SharedRead<T>(Mutex<Latest<T>>);

#[derive(Debug)]
struct Latest<T> {
    /// With the time when its read began.
    outcome: Option<(Instant, T)>,
    next: Instant,
}

/// Lets one caller work at a time. Addresses take turns, so a flood delays only its own address.
#[derive(Debug)]
pub(crate) struct Turns {
    by_address: Vec<Mutex<()>>,
    spread: RandomState,
    working: Arc<Mutex<()>>,
}

/// Where a caller waits for its turn, and its address.
pub(crate) type Queue<'a> = (&'a Turns, Option<&'a IpAddr>);

/// The next caller's turn comes when this is dropped.
pub type Turn = OwnedMutexGuard<()>;

impl<T> Default for SharedRead<T> {
    fn default() -> Self {
        Self(Mutex::new(Latest { outcome: None, next: Instant::now() }))
    }
}

impl<T: Clone> SharedRead<T> {
    /// The outcome of `read`, or of another caller's that began after this was asked.
    pub async fn get(&self, read: impl Future<Output = T>) -> T {
        let asked = Instant::now();
        let mut latest = self.0.lock().await;
        if let Some((began, outcome)) = &latest.outcome
            && *began > asked
        {
            return outcome.clone();
        }
        sleep_until(latest.next).await;
        let began = Instant::now();
        // Set first, since a caller who hangs up does not stop a read that has begun.
        latest.next = began + PAUSE;
        let outcome = read.await;
        // A costly read takes no more than a quarter of the time.
        latest.next = began + (4 * began.elapsed()).clamp(PAUSE, LONGEST_PAUSE);
        latest.outcome = Some((began, outcome.clone()));
        outcome
    }
}

impl Default for Turns {
    fn default() -> Self {
        let by_address = (0..QUEUES).map(|_| Mutex::default()).collect();
        Self { by_address, spread: RandomState::new(), working: Arc::default() }
    }
}

impl Turns {
    pub(crate) async fn take(&self, address: Option<&IpAddr>) -> Turn {
        let _first_of_its_address = self.by_address[self.queue_of(address)].lock().await;
        self.working.clone().lock_owned().await
    }

    fn queue_of(&self, address: Option<&IpAddr>) -> usize {
        // One host commonly has a whole /64.
        let network = address.map(|address| match address.to_canonical() {
            IpAddr::V4(address) => address.to_bits().into(),
            IpAddr::V6(address) => address.to_bits() >> 64,
        });
        self.spread.hash_one(network) as usize % QUEUES
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use tokio::task::{JoinSet, yield_now};

    use super::*;

    #[tokio::test]
    async fn those_who_ask_during_a_read_share_the_next() {
        let shared = Arc::new((SharedRead::default(), AtomicUsize::new(0)));
        let mut askers = JoinSet::new();
        let first = shared.0.0.lock().await;
        for _ in 0..100 {
            let shared = shared.clone();
            askers
                .spawn(async move { shared.0.get(async { shared.1.fetch_add(1, SeqCst) }).await });
            yield_now().await;
        }
        drop(first);
        assert_eq!(askers.join_all().await, [0; 100]);
        assert_eq!(shared.0.get(async { 7 }).await, 7);
    }

    #[tokio::test]
    async fn another_address_goes_before_the_rest_of_a_flood() {
        let turns = Arc::new(Turns::default());
        let mut addresses = (0..=255).map(|last| IpAddr::from([192, 0, 2, last]));
        let flood = addresses.next().unwrap();
        let is_apart = |it: &IpAddr| turns.queue_of(Some(it)) != turns.queue_of(Some(&flood));
        let other = addresses.find(is_apart).unwrap();
        let mut callers = JoinSet::new();
        let first = turns.take(None).await;
        for address in [flood, flood, flood, other] {
            let turns = turns.clone();
            callers.spawn(async move { (turns.take(Some(&address)).await, address).1 });
            yield_now().await;
        }
        drop(first);
        assert_eq!(callers.join_all().await, [flood, other, flood, flood]);
    }
}
