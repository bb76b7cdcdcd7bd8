//! What has come of the votes for a grant on one call.

use lockgate_core::{CallState, Reach, StandingGrant};
use lockgate_policy::Grant;
use lockgate_store::Story;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The grant that a call's voters would give. It takes all of them.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Granting {
    /// Whether it was given.
    pub given: bool,
    /// Whether it has not yet ended, or been revoked or replaced.
    pub in_force: bool,
    /// The narrowest of each term that they have voted for. None if there will be no grant.
    pub terms: Option<Terms>,
    /// Those who have approved without one.
    pub declined_by: Vec<String>,
    /// How many waiting calls it has released, while it is in force.
    pub released: usize,
}

/// How far a grant reaches.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Terms {
    /// It is for the call's run alone.
    pub in_run: bool,
    /// How long it lasts, such as `1h`, unless that is as long as its run.
    pub time: Option<String>,
    /// The arguments that must have this call's values.
    pub same: Vec<String>,
    /// How many further calls it is for.
    pub calls: Option<u32>,
}

impl Granting {
    /// None unless somebody has voted for a grant.
    pub(super) fn of(story: &Story, in_force: &[StandingGrant]) -> Option<Self> {
        let Story { call, hold, .. } = story;
        let hold = hold.as_ref().filter(|it| it.votes.iter().any(|vote| vote.grant.is_some()))?;
        let grant = in_force.iter().find(|grant| grant.call.as_ref() == Some(&call.id));
        let is_carried = hold.missing().next().is_none();
        let reach = hold.agreed_grant(call).filter(|_| is_carried || call.state == CallState::Held);
        let plain = hold.votes.iter().filter(|vote| vote.grant.is_none());
        Some(Self {
            given: is_carried && reach.is_some(),
            in_force: grant.is_some(),
            terms: reach.map(Terms::from),
            declined_by: plain.map(|vote| vote.actor.clone()).collect(),
            released: grant.map_or(0, |grant| grant.released.len()),
        })
    }
}

impl From<Reach> for Terms {
    fn from(Reach { is_for_run, life, narrowing }: Reach) -> Self {
        Self {
            in_run: is_for_run,
            time: life.map(|life| Grant::For(life).to_string()),
            same: narrowing.same.into_iter().collect(),
            calls: narrowing.calls.map(Into::into),
        }
    }
}
