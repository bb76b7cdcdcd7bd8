//! The rules in force that name what does not exist.

use std::sync::Arc;

use lockgate_engine::Engine;
use lockgate_policy::{Policy, Unmatched};

/// The policy in force, with its patterns that match nothing which the servers have listed.
pub async fn unmatched_rules(engine: &Engine) -> (Arc<Policy>, Arc<[Unmatched]>) {
    let policy = engine.policy();
    let listed = engine.listed_tools();
    let asked = Arc::clone(&policy);
    // Thousands of rules against thousands of tools would hold up a thread that serves.
    let unmatched = tokio::task::spawn_blocking(move || asked.unmatched(listed));
    (policy, unmatched.await.unwrap_or_default())
}
