//! What would keep a waiting call from running, whatever its approvers say.

use std::collections::HashSet;
use std::sync::Arc;

use lockgate_core::{Call, Stops};
use lockgate_engine::Engine;
use lockgate_store::Story;

use crate::problem::Result;

/// The stops in force, and those principals of some calls that are not.
pub(super) struct Obstacles {
    stops: Stops,
    ended: HashSet<Arc<str>>,
}

impl Obstacles {
    pub(super) async fn of(engine: &Engine, stories: &[Story]) -> Result<Self> {
        let waiting = stories.iter().filter(|story| story.call.state.is_waiting());
        let principals: HashSet<_> = waiting.map(|story| story.call.principal.clone()).collect();
        let mut ended = HashSet::new();
        for principal in principals {
            if engine.identity().find(&principal).await?.is_none() {
                ended.insert(principal);
            }
        }
        Ok(Self { stops: engine.reader().stops().await?, ended })
    }

    /// What stands in the way of `call`, in words for its approvers.
    pub(super) fn before(&self, call: &Call) -> Option<String> {
        if !call.state.is_waiting() {
            return None;
        }
        if self.ended.contains(&call.principal) {
            let is_key = call.principal.starts_with("key:");
            let cause = if is_key { "key is revoked or has ended" } else { "sign-in has ended" };
            return Some(format!("Its agent's {cause}. An approval will not make it run."));
        }
        let stopped = self.stops.clear(call).err()?;
        Some(format!("{stopped} While that lasts, an approval will not make it run."))
    }
}
