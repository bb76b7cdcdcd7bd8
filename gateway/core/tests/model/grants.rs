//! What the log says of grants, and whether each use keeps within them.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use lockgate_audit::Record;
use lockgate_core::command::Proposal;
use lockgate_policy::Grant;

use crate::oracle::{Breach, ensure};
use crate::replica::Request;

/// Those in force, by id.
#[derive(Default)]
pub(crate) struct Grants(pub(crate) HashMap<u64, Given>);

pub(crate) struct Given {
    pub(crate) givers: Vec<String>,
    pub(crate) run: Option<i64>,
    /// The call that it came with, and whose vote completed it.
    origin: (Option<String>, Option<String>),
    principal: &'static str,
    until: Timestamp,
    arguments: Option<String>,
    calls_left: Option<u64>,
}

impl Grants {
    /// `last` is what the last of `givers` has voted for.
    pub(crate) fn give(
        &mut self,
        id: u64,
        record: &Record,
        (request, run): (&Request, i64),
        givers: Vec<String>,
        last: &Proposal,
    ) -> Result<(), Breach> {
        let is_timed = record.detail["for"] != "run";
        let is_for_run = !is_timed || record.detail.contains_key("in_run");
        let calls_left = record.detail.get("calls").and_then(|calls| calls.as_u64());
        let most = last.narrowing.calls.map_or(u64::MAX, |calls| calls.get().into());
        let is_within = if last.grant == Grant::Run { is_for_run } else { is_timed };
        let is_within = is_within && calls_left.unwrap_or(u64::MAX) <= most;
        let given = Given {
            givers,
            run: is_for_run.then_some(run),
            origin: (record.call.clone(), record.actor.clone()),
            principal: request.agent,
            until: if is_timed {
                record.time + SignedDuration::from_hours(1)
            } else {
                Timestamp::MAX
            },
            arguments: (!last.narrowing.same.is_empty()).then(|| request.arguments.clone()),
            calls_left,
        };
        self.0.insert(id, given);
        ensure(is_within, 10, "a grant reaches further than its giver would have it")
    }

    /// A grant goes with the vote that gave it.
    pub(crate) fn take_back(&mut self, record: &Record) {
        let voter = record.detail["voter"].as_str().map(str::to_owned);
        let origin = (record.call.clone(), voter);
        self.0.retain(|_, grant| grant.origin != origin);
    }

    /// The grant on which a record says that a call is approved or started, if it says so.
    pub(crate) fn relied_on(
        &mut self,
        record: &Record,
        (request, run): (&Request, i64),
    ) -> Result<Option<&mut Given>, Breach> {
        let Some(ids) = record.detail.get("grants") else { return Ok(None) };
        let grant = self.0.get_mut(&ids[0].as_u64().unwrap());
        let covers = grant.as_ref().is_some_and(|grant| {
            grant.principal == request.agent
                && record.time < grant.until
                && grant.run.is_none_or(|it| it == run)
                && grant.arguments.as_ref().is_none_or(|it| *it == request.arguments)
        });
        ensure(covers, 10, "a call has passed on a grant that does not cover it").map(|()| grant)
    }
}

impl Given {
    /// Returns what is worth noting of it.
    pub(crate) fn spend(&mut self) -> Result<Option<&'static str>, Breach> {
        ensure(self.calls_left != Some(0), 10, "a grant has let too many calls through")?;
        self.calls_left = self.calls_left.map(|left| left - 1);
        Ok(match self.calls_left {
            Some(0) => Some("a grant used up"),
            _ => self.arguments.as_ref().map(|_| "started by a grant for its values"),
        })
    }
}
