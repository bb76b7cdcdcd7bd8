//! Whom a session is for, and how the server is to be spoken to for them.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use lockgate_wire::Client;

/// Whom a session is for. With neither a principal nor a run, it is for everyone.
#[derive(Debug, Clone, Default)]
pub struct Tenant {
    /// The one principal that uses it.
    pub principal: Option<Arc<str>>,
    /// The one run of that principal.
    pub run: Option<Arc<str>>,
    /// That of its client. It picks among the tenant's sessions, and does not tell tenants apart,
    /// so what is kept for a tenant is kept once. With none, any of its sessions will do, and a
    /// new one is opened as for a modern client with MCP Apps.
    pub dialect: Option<Dialect>,
}

/// What a server would learn of a client in a handshake, and could not unlearn afterwards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    /// Whether it speaks the modern revision.
    pub is_modern: bool,
    /// Whether it declares MCP Apps.
    pub has_apps: bool,
}

impl Tenant {
    /// All principals.
    pub const EVERYONE: Self = Self { principal: None, run: None, dialect: None };

    /// The same tenant, for a request that `client` makes.
    #[must_use]
    pub fn using(self, client: &Client) -> Self {
        let dialect =
            Dialect { is_modern: client.revision.is_modern(), has_apps: client.has_apps() };
        Self { dialect: Some(dialect), ..self }
    }

    /// Whether `principal` uses this tenant's session.
    pub fn covers(&self, principal: &str) -> bool {
        self.principal.as_deref().is_none_or(|own| own == principal)
    }

    pub(crate) fn is_everyone(&self) -> bool {
        self.principal.is_none()
    }

    /// Whether a server is told that its client has MCP Apps.
    pub fn has_apps(&self) -> bool {
        self.dialect.is_none_or(|it| it.has_apps)
    }
}

impl PartialEq for Tenant {
    fn eq(&self, other: &Self) -> bool {
        self.principal == other.principal && self.run == other.run
    }
}

impl Eq for Tenant {}

impl Hash for Tenant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.principal.hash(state);
        self.run.hash(state);
    }
}
