//! What lists and schemas take in memory, where equal ones are kept once.
//!
//! Each is found only by a digest of all that it is made from, so nobody gets one but whoever has
//! just been given the same by a server.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use lockgate_audit::Digest;
use lockgate_policy::InputSchema;
use lockgate_wire::{Json, Shape};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use super::listing::Listing;
use super::weight;

/// In bytes, of each cache.
const CAPACITY: usize = 64 << 20;
/// A schema is parsed, and then compiled to a validator of about that size again.
const FORMS_OF_A_SCHEMA: usize = 2;

/// Each value with its bytes.
type Weighed<K, T> = LazyLock<Cache<K, (Arc<T>, usize)>>;

/// This alone keeps a listing for longer than a request.
static LISTINGS: Weighed<Digest, Listing> = LazyLock::new(cache);
static SCHEMAS: Weighed<(Digest, bool), InputSchema> = LazyLock::new(cache);

fn cache<K, T>() -> Cache<K, (T, usize)>
where
    K: std::hash::Hash + Eq + Send + Sync + 'static,
    T: Clone + Send + Sync + 'static,
{
    Cache::builder()
        .max_capacity(CAPACITY as u64)
        // What is too large to be kept would be made anew for every call.
        .weigher(|_, (_, bytes): &(T, usize)| weight((*bytes).min(CAPACITY / 2)))
        .eviction_policy(EvictionPolicy::lru())
        .time_to_idle(Duration::from_hours(1))
        .build()
}

/// `listing`, or an equal one of the same server that is in memory already.
pub(super) fn keep(server: u64, listing: Listing) -> Arc<Listing> {
    let (digest, bytes) = listing.measure(server);
    let (kept, _) = LISTINGS.get_with(digest, || (Arc::new(listing), bytes));
    // By itself, the cache evicts only after many insertions.
    LISTINGS.run_pending_tasks();
    kept
}

/// A schema as it checks arguments, which takes many times the room of its text.
pub(super) fn schema(text: &Json, digest: Digest, validate: bool) -> Arc<InputSchema> {
    let prepare = || {
        let schema = InputSchema::new(text.read().unwrap_or(true.into()), validate);
        (Arc::new(schema), FORMS_OF_A_SCHEMA * Shape::of(text.text().as_bytes()).weight)
    };
    SCHEMAS.get_with((digest, validate), prepare).0
}
