//! What a session reports outside any call.

use lockgate_core::FromServer;
use lockgate_wire::{ListKind, Notification};

use crate::Tenant;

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
