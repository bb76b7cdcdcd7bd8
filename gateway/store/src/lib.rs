//! All that is durable: calls, their approvals, what policy remembers, and the audit log.
//!
//! The store decides nothing about a call. [`Store::run`] loads what a command of the core reads,
//! applies its effects and flushes them. One writer does that for many commands at once, with a
//! fixed number of statements. Only `sql` knows which database is behind it, and nothing here
//! knows a transport or an MCP revision.

mod accounts;
mod backend;
mod backup;
mod calls;
mod clock;
mod delegations;
mod deputies;
mod error;
mod families;
mod forget;
mod gauges;
mod grants;
mod keys;
mod lists;
mod log;
mod mark;
mod memory;
mod open;
mod origins;
mod page;
mod pending;
mod people;
mod pins;
mod principals;
mod relocate;
mod replicas;
mod room;
mod secret;
mod sessions;
mod sign_ins;
mod slices;
mod sql;
mod state;
mod statistics;
mod store;
#[cfg(test)]
mod tests;
mod tool_uses;
mod tx;
mod watch;
mod went_back;
mod writer;

pub use accounts::{Account, Connected, RefreshLease};
pub use backup::{BackupError, Restored, back_up, restore};
pub use calls::{Among, CallFilter, Story};
pub use deputies::Absence;
pub use error::Error;
pub use families::{Beginning, Ending, Family, FamilyId, FamilyLease};
pub use gauges::Backlog;
pub use keys::{AccessRefusal, Allowance, Key, KeyHash, Rotation};
pub use lists::ListKey;
pub use lockgate_core::Vault;
use lockgate_core::{CallId, CallState, Sealed};
pub use log::{
    Alteration, Archivable, ArchiveRefusal, Archived, Configured, ConfiguredPrincipal, Entry,
    Erased, Holder, LogFilter, Period, Roster, ServerTerms, Source, Survey, Surveyor, TextSearch,
    Verification,
};
pub use memory::{RunFilter, RunMemory, RunOrder, RunState, Spending};
pub use open::{Access, OFFLINE_ACTOR};
pub use origins::{Origin, Origins};
pub use page::{Page, Paging};
pub use people::{Credential, Cutoff, Disabling, EndingId, Heirs, Holdings, Issuer, Standing};
pub use pins::{Definition, Offering, Pin, PinState, Review, Sighting};
pub use principals::SeenPrincipal;
pub use relocate::relocate;
pub use room::NoRoom;
pub use sign_ins::{SessionSecrets, SignIn, SignInMethod};
pub use statistics::Statistics;
pub use store::{
    AuditReader, ConnectedAccounts, LogFeed, Pins, Principals, Reader, Recorder, Replicas,
    Sessions, SignIns, Store, TokenFamilies, Upkeep,
};
pub use watch::Watch;
pub use writer::{Submitted, Urgency};

type Result<T, E = Error> = std::result::Result<T, E>;
