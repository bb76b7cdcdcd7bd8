//! What a principal's agent would be listed, for an operator who is not that principal.

use std::sync::Arc;

use lockgate_config::ServerName;
use lockgate_identity::Principal;
use lockgate_upstream::{Error, Tenant};
use lockgate_wire::{Client, Json, ListKind, Object, Revision, RpcError};

use super::Server;
use super::listing::{Listing, Part};
use crate::{Caller, Engine, Route};

/// The answers to `initialize` and `tools/list`, as far as they are nobody's own.
#[derive(Debug)]
pub struct Preview {
    /// What the model is told.
    pub instructions: Option<String>,
    /// The definitions, in the order of the list.
    pub tools: Vec<Json>,
    /// The servers whose tools are missing here, though the agent may get them.
    pub missing: Vec<(ServerName, Missing)>,
}

/// Why a preview lacks a server's tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    /// Each caller has their own credential there, or is given a list of their own.
    Personal,
    /// No list of it is stored, and its command is not started for one.
    NotStarted,
    /// It did not answer in time.
    Unavailable,
}

/// The kind of client that most agents are: legacy, and with no extensions.
pub(super) fn plain_client() -> Client {
    let revision = Revision::LATEST_LEGACY;
    Client { revision, info: None, capabilities: Object::new(), log_level: None }
}

impl Engine {
    /// Uses no session or credential of the principal's, and starts no process.
    pub async fn preview(
        &self,
        principal: Arc<Principal>,
        route: Route,
    ) -> Result<Preview, RpcError> {
        let caller = Caller {
            principal,
            client: plain_client().into(),
            route,
            run: None,
            hold: None,
            can_prompt: false,
            is_previewed: true,
        };
        let kind = ListKind::Tools;
        let instructions = self.greeting(&caller).await.instructions;
        let listings = self.listings(&caller, Some(kind)).await?;
        let list = self.list(&caller, kind).await?;

        let missing = listings.iter().filter(|(_, listing)| listing.is_none());
        let missing = missing.map(|(server, _)| (server.name().clone(), server.why_missing()));
        Ok(Preview {
            instructions,
            tools: list.read(kind.member()).unwrap_or_default(),
            missing: missing.collect(),
        })
    }
}

impl Server {
    /// What it offers to anybody, as `nobody` finds it.
    pub(super) async fn previewed(
        self: &Arc<Self>,
        part: Part,
        nobody: &Tenant,
    ) -> Result<Option<Arc<Listing>>, Error> {
        if self.config.is_personal() {
            return Ok(None);
        }
        if !self.is_process() {
            return self.shown(part, nobody, true).await;
        }
        if let Some(listing) = self.known(part, nobody).await {
            return Ok(Some(listing));
        }
        match self.stored(part, !nobody.has_apps()).await? {
            Some(stored) => Ok(Some(stored.listing)),
            None => self.known_to_be_empty(part, nobody).await,
        }
    }

    fn why_missing(&self) -> Missing {
        if self.config.is_personal() || self.is_process() && !self.shares(Some(ListKind::Tools)) {
            Missing::Personal
        } else if self.is_process() {
            Missing::NotStarted
        } else {
            Missing::Unavailable
        }
    }
}
