//! `kill -9` at random moments under load. `tests/faults` runs the long form.
//!
//! The seed fixes after how many answers each kill comes. What is then under way is up to the
//! scheduler, so two runs with one seed differ.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use lockgate_tests::Postgres;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::evidence::Evidence;
use super::fleet::{Fleet, aside};
use super::load::Load;

/// The kills that one store goes through. More are shared out among stores that run side by side.
const SERIES: u64 = 250;
/// A gateway is killed after fewer answers than this.
const LONGEST_LIFE: u64 = 30;
/// The share of kills that are followed by one while the gateway starts and recovers.
const WHILE_STARTING: f64 = 0.1;
/// A database that replicas share is restarted after so many kills, and twice in a shorter series.
const KILLS_TO_A_RESTART: u64 = 25;

type Counts = Vec<(usize, &'static str)>;

fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |it| it.parse().expect(variable))
}

#[test]
fn no_kill_loses_a_record_or_an_approval_or_runs_a_call_twice() {
    let kills = setting("LOCKGATE_TEST_KILLS", 12);
    let seed = setting("LOCKGATE_TEST_SEED", 1);
    let replicas = setting("LOCKGATE_TEST_REPLICAS", 1) as usize;

    let begun = AtomicU64::new(0);
    let work = || {
        let mut counts = Vec::new();
        loop {
            let before = begun.fetch_add(SERIES, Relaxed);
            if before >= kills {
                return counts;
            }
            let random = StdRng::seed_from_u64(seed << 32 | before);
            counts.push(series(SERIES.min(kills - before), replicas, random));
        }
    };
    // A series spends half of its time waiting.
    let side_by_side = 2 * thread::available_parallelism().unwrap().get();
    let counts: Vec<Counts> = thread::scope(|scope| {
        let threads: Vec<_> = (0..side_by_side).map(|_| scope.spawn(work)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });

    println!("\n{:>8} stores (gateways on each: {replicas}; seed: {seed})", counts.len());
    for (row, (_, what)) in counts[0].iter().enumerate() {
        let sum: usize = counts.iter().map(|series| series[row].0).sum();
        println!("{sum:>8} {what}");
    }
}

/// Fails at a breach.
#[tokio::main(flavor = "current_thread")]
async fn series(kills: u64, replicas: usize, mut random: StdRng) -> Counts {
    let mut fleet = Fleet::start(replicas).await;
    let load = Load::on(&fleet.gates);
    let kills_to_a_restart = KILLS_TO_A_RESTART.min(kills.div_ceil(2));
    let mut while_starting = 0;
    let mut crashes = 0;
    let mut shutdowns = 0;

    let killing = async {
        for kill in 0..kills {
            if kill == kills / 2 {
                Evidence::witness(&fleet.gates[0]).await;
            }
            load.answers(random.random_range(1..LONGEST_LIFE)).await;
            // So that a kill does not always follow one of the clients' steps.
            let pause = Duration::from_micros(random.random_range(0..5000));
            aside(move || thread::sleep(pause)).await;
            let victim = random.random_range(0..replicas);
            load.reaches(victim).await;
            fleet.kill(victim).await;

            if replicas > 1 && kill % kills_to_a_restart == kills_to_a_restart / 2 {
                if crashes == shutdowns {
                    fleet.restart_database(Postgres::crash).await;
                    crashes += 1;
                } else {
                    fleet.restart_database(Postgres::shut_down).await;
                    shutdowns += 1;
                }
            }
            if random.random_bool(WHILE_STARTING) {
                fleet.kill_while_starting(victim, random.random()).await;
                while_starting += 1;
            }
            fleet.restart(victim).await;
        }
    };
    let jobs = load.during(killing).await;

    let evidence = Evidence::gather(&mut fleet.gates, jobs).await;
    evidence.assert_sound();
    let mut counts = vec![
        (kills as usize, "kills under load"),
        (while_starting, "more during a start"),
        (crashes, "restarts of the database after a crash"),
        (shutdowns, "after a shutdown"),
    ];
    counts.extend(evidence.counts());
    counts
}
