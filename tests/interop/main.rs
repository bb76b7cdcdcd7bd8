//! The real binary between real clients and real servers. Run these with `tests/run`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "it fails the test")]

mod accounts;
mod agentdojo;
mod approvals;
mod audit;
mod checks;
mod conformance;
mod console;
mod costs;
mod deploying;
mod eras;
mod everything;
mod faults;
mod identity;
mod memory;
mod merged_list;
mod monitoring;
mod openapi;
mod outbox;
mod popular;
mod post_quantum;
mod replicas;
mod sdk;
mod starting;
mod story;
mod terminal;
