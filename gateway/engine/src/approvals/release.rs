//! Having a new grant approve the calls that were waiting for it.

use std::sync::Arc;

use lockgate_core::command::Release;
use lockgate_core::{ArgumentDigests, Call, CallState, People};
use lockgate_store::{CallFilter, Error, Paging, Story};
use lockgate_wire::Object;
use tracing::{debug, warn};

use crate::Engine;

impl Engine {
    /// Releases what a grant that came with `approved` covers, the oldest first. A call that
    /// arrives meanwhile finds the grant itself, and one that is missed only goes on waiting.
    pub(super) async fn release_like(&self, approved: Call, actor: Arc<str>) {
        let engine = self.clone();
        // It must finish, even if the approver's connection breaks.
        let whole = tokio::spawn(async move {
            let mut people = People::new();
            for story in engine.waiting_like(&approved).await?.into_iter().rev() {
                engine.release(story, &actor, &mut people).await?;
            }
            Ok(())
        });
        if let Err(error) = whole.await.unwrap_or(Err(Error::Panicked)) {
            warn!(%error, "a grant was given, and some calls that it covers still wait");
        }
    }

    /// The held calls of the same principal and tool, the newest first.
    async fn waiting_like(&self, call: &Call) -> Result<Vec<Story>, Error> {
        let principal = Some(call.principal.clone());
        let filter = CallFilter { state: Some(CallState::Held), principal, ..<_>::default() };
        let is_like = |it: &Story| it.call.server == call.server && it.call.tool == call.tool;
        let mut found = Vec::new();
        let mut cursor = None;
        loop {
            let page =
                self.reader().stories(filter.clone(), Paging { cursor, limit: None }).await?;
            found.extend(page.items.into_iter().filter(is_like));
            cursor = page.next;
            if cursor.is_none() {
                return Ok(found);
            }
        }
    }

    async fn release(
        &self,
        story: Story,
        actor: &Arc<str>,
        people: &mut People,
    ) -> Result<(), Error> {
        let arguments = self.digest_arguments(&story).await?;
        let Some(context) = story.context else { return Ok(()) };
        let mut release = Release {
            call: story.call.id,
            caller: context.subject,
            arguments,
            actor: actor.clone(),
            rules: self.rules(),
            people: std::mem::take(people),
        };
        let is_released = loop {
            match self.decide(&mut release, &Object::new(), || true).await? {
                Some(is_released) => break is_released,
                None => release.rules = self.rules(),
            }
        };
        debug!(call = %release.call, is_released, "a new grant was tried on a held call");
        *people = release.people;
        Ok(())
    }

    pub(super) async fn digest_arguments(
        &self,
        story: &Story,
    ) -> Result<Option<ArgumentDigests>, Error> {
        let Story { call, arguments: Some(arguments), place, .. } = story.clone() else {
            return Ok(None);
        };
        let size = arguments.text().len();
        let vault = self.store().vault().clone();
        let digest =
            move || ArgumentDigests::of(&vault, &call.principal, &arguments, place.as_deref());
        self.compute(&story.call.principal, size, digest).await
    }
}
