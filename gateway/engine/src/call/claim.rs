//! Sending an approved call, which happens only for somebody: a caller who waits, or a task.

use lockgate_core::command::{Claim, Deny};
use lockgate_core::{Call, CallId, CallState, People, Permit};
use lockgate_store::{PinState, Story};
use tracing::debug;

use super::driver::Extras;
use super::{Fault, Purpose, Waiter, messages};
use crate::catalog::Tool;
use crate::{Caller, Engine, Outlet, Presence};

impl Engine {
    /// Decides an approved call again and sends it. A harness's own tool is not the gateway's to
    /// send, so its permit is returned. While its server is away, the waiter's run is stopped or the
    /// gateway stops, this fails and the approval stands. A held call is sent if it needs no
    /// approval any more, and is otherwise left as it is.
    pub(super) async fn claim(
        &self,
        story: &Story,
        waiting: Option<(&Caller, &Outlet)>,
    ) -> Result<Option<Permit>, Fault> {
        let Story { call, arguments, place, hold, context, .. } = story;
        let (Some(arguments), Some(hold), Some(context)) = (arguments, hold, context) else {
            return self.deny(call, "Its arguments have been erased.").await;
        };
        let rules = self.rules();
        // A request may have waited through a reload. Only a token brings its roles along.
        let principal = match waiting.filter(|(caller, _)| caller.principal.token.is_some()) {
            Some((caller, _)) => Some(caller.principal.clone()),
            None => self.identity().find(&call.principal).await?,
        };
        let Some(principal) = principal else {
            return self.deny(call, "Its caller's key has been revoked.").await;
        };
        let client = waiting.map_or(&context.client, |(caller, _)| &caller.client);
        let target = match self.recall(call, arguments, place.clone()).await? {
            Some(target) => target.using(client).reach().await?,
            None => None,
        };
        let Some(target) = target else {
            return self.deny(call, "Its server or its tool is no longer there.").await;
        };
        if !target.is_fixed_as(&rules, &principal.subject, call, arguments) {
            return self.deny(call, "Its tool's fixed arguments have changed since.").await;
        }
        let mut evaluated =
            self.evaluate(&rules, &target, &principal.subject, call, arguments).await?;
        // Checks have seen the call as it was held. What they said of an edit is not kept.
        if hold.version == 1 && !context.checks.is_empty() {
            let context = context.clone();
            let checked = move || evaluated.as_held(&context);
            evaluated = self.compute(&call.principal, arguments.text().len(), checked).await?;
        }
        // The store is asked, since word of a rejection may not have reached this replica's lists.
        if let Some(digest) = call.definition
            && let Some(pin) = self.reader().pin(&call.server, &call.tool, digest).await?
            && pin.state == PinState::Rejected
        {
            return self.deny(call, Tool::REJECTED).await;
        }
        // Reaching the server may have taken a while, and so may a check.
        let is_awaited = || waiting.is_none_or(|(_, outlet)| outlet.presence() == Presence::Here);
        if !is_awaited() {
            return Ok(None);
        }
        if self.0.closing.is_cancelled() {
            return Err(Fault::Refused(messages::STOPPING.into()));
        }

        let mut claim = Claim {
            call: call.id.clone(),
            run: waiting.map_or(call.run.name.clone(), |(caller, _)| caller.run_name()),
            version: hold.version,
            evaluated,
            people: People::new(),
            can_prompt: waiting.is_some_and(|(caller, _)| caller.can_prompt),
        };
        let is_wanted = || is_awaited() && !self.0.closing.is_cancelled();
        let claimed = self.decide(&mut claim, &context.meta, is_wanted).await?;
        let Some(permit) = claimed.flatten() else { return Ok(None) };
        let permit = permit.map_err(|stopped| Fault::Refused(stopped.to_string()))?;
        if target.session.is_none() {
            return Ok(Some(permit));
        }
        let extras = Extras::new(client.clone(), context.meta.clone());
        let story = Story { call: permit.call().clone(), ..story.clone() };
        let case = claim.evaluated.case().clone();
        let (running, driver) = self.drive(permit, story, case, target, extras);
        if let Some((_, outlet)) = waiting.filter(|(caller, _)| caller.run_name() == call.run.name)
        {
            running.listen(outlet);
        }
        tokio::spawn(driver);
        Ok(None)
    }

    /// Stands in for a client that holds a waiting call as a task, and sends it once it is approved.
    pub(crate) fn stand_in(&self, id: CallId) {
        let engine = self.clone();
        self.0.drivers.spawn(async move {
            while let Err(fault) = Waiter::new(&engine, None, Purpose::StandIn).wait(&id).await {
                debug!(call = %id, %fault, "cannot look at a task's call");
                if !engine.pause(super::driver::RETRY).await {
                    return;
                }
            }
        });
    }

    async fn deny(&self, call: &Call, reason: &'static str) -> Result<Option<Permit>, Fault> {
        if call.state == CallState::Approved {
            self.store().run(Deny { call: call.id.clone(), reason }).await?;
        }
        Ok(None)
    }
}
