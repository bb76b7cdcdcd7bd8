//! One server, as the engine sees it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use lockgate_config::{ServerConfig, Share};

use crate::pool::Pool;
use crate::{AccountStore, Accounts, EndUser, Link, Result, Tenant};

/// What is the same for all servers.
#[derive(Debug, Clone)]
pub struct Options {
    /// The most bytes that one message may have.
    pub message_size: usize,
    /// The executable that has the [`crate::SUPERVISE_COMMAND`].
    pub supervisor: PathBuf,
    /// Which of `elicitation`, `sampling` and `roots` the gateway says that it can answer.
    pub client_features: Vec<String>,
    /// What no sandboxed server may reach.
    pub private_paths: Vec<PathBuf>,
    /// Where users' accounts are. Without it, nobody has one.
    pub accounts: Option<AccountStore>,
}

/// One server, with its sessions or processes.
#[derive(Clone)]
pub struct Upstream(pub(crate) Arc<Pool>);

impl Upstream {
    /// The server's configuration.
    pub fn config(&self) -> &Arc<ServerConfig> {
        &self.0.server.config
    }

    /// Whose session serves this caller, as `share` says.
    pub fn tenant(&self, principal: &Arc<str>, run: Option<&Arc<str>>) -> Tenant {
        match self.config().share {
            Share::All => Tenant::EVERYONE,
            Share::Principal => Tenant { principal: Some(principal.clone()), run: None },
            Share::Run => Tenant { principal: Some(principal.clone()), run: run.cloned() },
        }
    }

    /// The tenant's session, opened if need be. Callers share one handshake, which outlives them.
    pub async fn connect(&self, tenant: &Tenant) -> Result<Link> {
        let session = self.session(tenant).await?;
        Ok(Link { upstream: self.clone(), tenant: tenant.clone(), session })
    }

    /// Says who stands behind `principal`, which a server with each caller's own token must know.
    pub fn meet(&self, principal: &Arc<str>, user: EndUser) {
        if self.0.server.credentials.as_ref().is_some_and(|it| it.meet(principal, user)) {
            self.end_sessions_of(principal.clone());
        }
    }

    /// The users' accounts, if the server takes those.
    pub fn accounts(&self) -> Option<&Accounts> {
        self.0.server.credentials.as_ref()?.accounts.as_ref()
    }

    /// Ends the sessions of a person whose account has changed, and announces their new lists.
    pub fn start_afresh(&self, person: &str) {
        let principals = self.0.server.credentials.iter().flat_map(|it| it.principals_of(person));
        principals.for_each(|principal| self.end_sessions_of(principal));
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.config().name.fmt(f)
    }
}
