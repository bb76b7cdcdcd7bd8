//! Whom a session is for, and what it reports outside any call.

use std::sync::Arc;

use lockgate_core::FromServer;
use lockgate_wire::{ListKind, Notification};

/// Whom a session is for. With neither part, it is for everyone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Tenant {
    /// The one principal that uses it.
    pub principal: Option<Arc<str>>,
    /// The one run of that principal.
    pub run: Option<Arc<str>>,
}

/// Something that a server said or did outside any call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    /// A list has changed.
    Changed {
        /// For whom.
        tenant: Tenant,
        /// Which.
        list: ListKind,
    },
    /// A new process or session replaced a lost one, or the server is back: all lists may differ.
    Reconnected {
        /// For whom.
        tenant: Tenant,
    },
    /// A resource that was subscribed to has changed.
    ResourceUpdated {
        /// For whom.
        tenant: Tenant,
        /// Which.
        uri: String,
        /// The server's own words.
        notification: FromServer<Notification>,
    },
    /// A log message or other notification of a session that is not everyone's.
    Other {
        /// For whom.
        tenant: Tenant,
        /// The server's own words.
        notification: FromServer<Notification>,
    },
}

impl Tenant {
    /// All principals.
    pub const EVERYONE: Self = Self { principal: None, run: None };

    /// Whether `principal` uses this tenant's session.
    pub fn covers(&self, principal: &str) -> bool {
        self.principal.as_deref().is_none_or(|own| own == principal)
    }

    pub(crate) fn is_everyone(&self) -> bool {
        self.principal.is_none()
    }
}
