//! A policy file, compiled: facts in, decision out.
//!
//! This crate owns what a policy means. It does no I/O and has no clock: the time is one of the
//! [`Facts`], and memory is a [`State`] that the caller lends. It knows nothing of transports,
//! databases or protocol revisions.
//!
//! [`Policy::compile`] reads a file, [`Policy::scope`] narrows it to one subject and target, and
//! that [`Scope`] screens, decides and inspects each call. [`author`] has the tools for trying a
//! policy before it binds. [`InputSchema`] checks arguments first, under the same meter as conditions.

mod access;
mod amount;
mod ask;
pub mod author;
mod bash;
mod check;
mod clause;
mod compile;
mod decision;
mod expression;
mod facts;
mod file;
mod fixed_regex;
mod glob;
mod guard;
mod location;
mod memo;
mod meter;
mod outlook;
mod paths;
mod place;
mod policy;
mod prospect;
mod provenance;
mod ruling;
mod schema;
mod scope;
mod screen;
mod shell;
mod sql;
mod state;
mod subject;
mod summary;
mod trial;

pub use access::HARNESS;
pub use amount::format_amount;
pub use ask::{Approver, Ask, Escalation, Grant, TermError};
pub use author::{Inventory, Listed, Offer, Unmatched};
pub use check::{Stated, Verdict, Verdicts};
pub use decision::{Charge, Decision, Effect, Mode, PrincipalLabel};
pub use expression::Memory;
pub use facts::{Facts, Kind, Target, ToolFacts};
pub use file::{Side, schema};
pub use guard::{Flag, flags, mask_credentials, mask_secrets};
pub use meter::if_cheap;
pub use outlook::Outlook;
pub use paths::Disk;
pub use place::Place;
pub use policy::Policy;
pub use provenance::{Ledger, Note, Provenance, Targets, Traced, Voice, WordKey, gist};
pub use schema::{InputSchema, fold_case};
pub use scope::{Evaluation, Scope};
pub use screen::{Inspection, Issued, Screening};
pub use state::{Blank, Labels, Per, State, Tallies, Tally};
pub use subject::{Action, Subject};
pub use summary::{BudgetSummary, RuleSummary, Summary};
