//! The real binary, as its users see it. These tests need nothing but Rust.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "it fails the test")]

mod access;
mod accounts;
mod approvals;
mod at_most_once;
mod audit;
mod bridge;
mod catalog;
mod checks;
mod client_sessions;
mod compression;
mod console;
mod deciding;
mod eras;
mod faults;
mod fidelity;
mod floods;
mod framing;
mod identity;
mod importing;
mod input;
mod isolation;
mod lists;
mod long_calls;
mod lost_sessions;
mod many_servers;
mod memory;
mod mock;
mod network;
mod operations;
mod outbox;
mod pairings;
mod processes;
mod promises;
mod recording;
mod requests;
mod search;
mod server_sessions;
mod slots;
mod tutorial;
