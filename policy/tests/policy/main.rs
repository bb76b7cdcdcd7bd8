//! The policy crate, through its public interface.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod approvers;
mod author;
mod checks;
mod conditions;
mod cost;
mod deciding;
mod draft;
mod faults;
mod flags;
mod flawed_schemas;
mod guards;
mod harness;
mod memory;
mod paths;
mod properties;
mod propose;
mod provenance;
mod published;
mod replay;
mod schemas;
mod shell;
mod shell_oracle;
mod sql;
