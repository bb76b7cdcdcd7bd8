//! The rules of a call's life, and the door between agents and servers.
//!
//! Each thing that can happen to a call is a [`command`]. [`step`] takes the [`State`], a command
//! and the time, and gives [`Effects`]: records and changed rows. This crate has no I/O, clock or
//! SQL, so a test can drive it in any order. The store makes the effects durable, and only then
//! hands out the command's output, such as a [`Permit`].
//!
//! Whatever costs time in proportion to a caller's data happens as a command is made: conditions,
//! screening, hashing and sealing. A step only looks up, compares and records.

mod approval;
mod authority;
mod call;
mod case;
pub mod command;
mod conversation;
mod door;
mod evaluation;
mod grant;
mod memory;
mod payload;
mod pending;
mod provenance;
mod query;
mod state;
mod step;
mod stops;
mod vault;

pub use approval::{Context, Handed, Hold, Vote, Voter};
pub use authority::People;
pub use call::{Call, CallId, CallState, Conclusion, Permit, RunRef};
pub use case::{Case, Input, Rules};
pub use conversation::Conversation;
pub use door::{Awaiting, Clearance, Door, FromServer, Measured, Screened, ToServer};
pub use evaluation::Evaluated;
pub use grant::{ArgumentDigests, ArgumentPattern, Narrowing, Reach, StandingGrant};
pub use memory::{Binding, DEFAULT_RUN, ErasedRepeats, Label, Owner, Repeat, Run, RunUse};
pub use payload::{Ciphertext, Logged, Sealed};
pub use pending::{Pending, step_ahead};
pub use query::Query;
pub use state::{Settings, State, Table};
pub use step::{Command, Effects, Entry, Halt, Stale, Step, step};
pub use stops::{Stop, StopTarget, Stopped, Stops};
pub use vault::Vault;

type Result<T, E = Halt> = std::result::Result<T, E>;
