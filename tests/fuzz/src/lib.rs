//! Fuzz targets for the parsers that are written in this repository.
//!
//! A target gives any bytes to a parser, and panics if the parser breaks a promise. `short.rs` runs
//! each on seeded mutants of its corpus, and `long.rs` under libFuzzer. An input that once failed
//! joins `corpus/TARGET`, named for what it shows.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a panic is a finding")]

mod chunks;
mod diagnostics;
mod log;
mod memory;
mod mutator;
mod provider;
mod targets;
mod tree;

pub use mutator::Mutator;
pub use targets::{Target, Verdict};
