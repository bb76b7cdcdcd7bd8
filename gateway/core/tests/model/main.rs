//! A model check of the core: any order of commands, crashes and two racing replicas, held against
//! the invariants of `docs/reference/architecture.md`.
//!
//! `LOCKGATE_TEST_SEEDS` sets how many orders are tried. `tests/mutant/core` plants faults in the
//! core's own source, to show that each is found.

#![allow(clippy::unwrap_used, clippy::panic, reason = "it fails the test")]

mod ahead;
mod disk;
mod grants;
mod oracle;
mod reading;
mod replica;
mod revising;
mod vouching;
mod world;

use std::collections::BTreeSet;

use oracle::Breach;
use replica::Fault;
use world::{Setup, World};

const MOVES: usize = 250;

fn seeds() -> u64 {
    std::env::var("LOCKGATE_TEST_SEEDS").map_or(400, |seeds| seeds.parse().unwrap())
}

/// What was seen to happen in all orders, or the first breach with its seed.
fn explore(fault: Option<Fault>) -> Result<BTreeSet<String>, (u64, Breach)> {
    let setup = Setup::new();
    let mut seen = BTreeSet::new();
    for seed in 0..seeds() {
        let mut world = World::new(&setup, seed, fault);
        for _ in 0..MOVES {
            world.make_a_move().map_err(|breach| (seed, breach))?;
        }
        seen.extend(world.oracle.seen);
    }
    Ok(seen)
}

#[test]
fn no_order_of_commands_and_crashes_at_two_replicas_breaks_an_invariant() {
    let seen = explore(None).unwrap_or_else(|(seed, breach)| panic!("seed {seed}: {breach:?}"));
    // A check that never gets anywhere finds nothing.
    let expected = [
        "call.approved",
        "call.edited",
        "call.escalated",
        "call.expired",
        "call.handed_over",
        "call.rejected",
        "call.reminded",
        "call.settled",
        "call.withdrawn",
        "grant.revoked",
        "run.labelled",
        "task.created",
        "vote.withdrawn",
        "a grant used up",
        "completed by a report",
        "forked",
        "left to a prompt",
        "held again",
        "joined",
        "released",
        "sent back",
        "started after an escalation",
        "started by a grant",
        "started by a grant for its values",
        "started by votes",
        "stop inherited",
        "taken back",
        "unknown",
        "withheld",
    ];
    let missed: Vec<_> = expected.into_iter().filter(|it| !seen.contains(*it)).collect();
    assert!(missed.is_empty(), "no order led to {missed:?}");
}

#[test]
fn each_fault_that_is_planted_in_the_store_is_found() {
    for (fault, invariants) in [
        (Fault::AnswersBeforeTheFlush, &[1][..]),
        (Fault::TrustsItsCache, &[2, 4, 8, 10]),
        (Fault::LosesCalls, &[2]),
        (Fault::LosesKeys, &[4]),
        (Fault::LosesStops, &[8]),
        (Fault::LosesLabels, &[8, 9]),
        (Fault::LosesCharges, &[9]),
        (Fault::IgnoresRevocations, &[10]),
        (Fault::IgnoresDisabling, &[10]),
    ] {
        let Err((_, breach)) = explore(Some(fault)) else { panic!("{fault:?} was not found") };
        assert!(invariants.contains(&breach.invariant), "{fault:?} was taken for {breach:?}");
    }
}

#[test]
#[should_panic = "a step ahead rests on rows that have changed"]
fn an_appender_that_does_not_hear_whose_rows_have_changed_is_found() {
    explore(Some(Fault::AppenderIsDeaf)).ok();
}
