//! What an ordinary call costs, in counts that do not depend on the machine's speed.
//!
//! All are taken from outside the gateway, for lone calls that are allowed. `--show-output` shows them.

use std::collections::HashSet;
use std::fs::{File, read_to_string};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Instant;

use lockgate_tests::{
    ALLOW_ALL, Agent, Gate, Mock, Postgres, Revision, Setup, Tool, Transport, installed, json, psql,
};

// The ceilings. Lower one when a change saves something; raise one only for a reason.
const SYSTEM_CALLS: usize = 74;
const SQLITE_STATEMENTS: usize = 16;
const POSTGRES_STATEMENTS: usize = 2;
const ALLOCATIONS: usize = 735;
/// A replica's transactions of several statements come by the clock, and not with each call.
const POSTGRES_TRANSACTIONS_A_SECOND: usize = 30;

/// Enough to fetch the server's list, begin the run and prepare the statements.
const WARM_UP: usize = 10;
const CALLS: usize = 40;
/// A gateway's timers add to some calls, and to most on a slow machine. So a quiet call counts: the
/// one at this place from the cheapest.
const QUIET: usize = 3;
/// Enough for an answer to wait until its record is on disk.
const LARGE_RESULT: usize = 300 << 10;
const BEGIN: &str = ": BEGIN";
/// How often threads sleep and wake each other, and when memory is mapped, is up to the scheduler.
const UNSTEADY: &str = "futex,epoll_wait,epoll_pwait,sched_yield,clock_nanosleep,%memory";

/// 100 rules with conditions, of which five apply, as in the benchmark.
fn setup() -> Setup {
    let rule = |number| {
        let (tools, effect, when) = match number {
            0 => ("pay/*".to_owned(), "allow", "args.cents > 0".to_owned()),
            1..5 => ("pay/*".to_owned(), "deny", format!("args.cents > {number}000000")),
            _ => (format!("pay/other_{number}"), "deny", "args.cents > 0".to_owned()),
        };
        format!(
            "[[rule]]\nname = 'rule {number}'\ntools = ['{tools}']\nwhen = '{when}'\neffect = '{effect}'\n"
        )
    };
    let policy: String = (0..100).map(rule).collect();
    let server = Mock::new(Revision::MODERN, Transport::Json);
    Gate::setup().sqlite().policy(&policy).server("pay", server)
}

async fn make_calls(agent: &Agent, calls: usize) {
    for _ in 0..calls {
        agent.call("pay__echo", json!({ "cents": 900 })).await.text();
    }
}

/// How many lines that count each call adds to a file, from the fewest to the most.
async fn lines_a_call(
    file: &Path,
    mut call: impl AsyncFnMut(),
    mut counts: impl FnMut(&str) -> bool,
) -> Vec<usize> {
    let mut file = BufReader::new(File::open(file).unwrap());
    let mut samples = Vec::new();
    for _ in 0..WARM_UP + CALLS {
        call().await;
        samples.push((&mut file).lines().filter(|line| counts(line.as_ref().unwrap())).count());
    }
    samples.drain(..WARM_UP);
    samples.sort_unstable();
    println!("{samples:?}");
    samples
}

/// Waits for the record of its end, which could otherwise share a transaction with the next call.
async fn whole_call(gate: &Gate) {
    make_calls(&gate.agent("ci"), 1).await;
    let calls = gate.server("pay").calls("echo");
    gate.recorded("call.ended", calls).await;
}

#[track_caller]
fn assert_within(ceiling: usize, count: usize, what: &str) {
    println!("{count} {what} a call; the ceiling is {ceiling}");
    assert!(count > 0, "no {what} were seen, so the count is broken");
    assert!(count <= ceiling, "a call has grown to {count} {what}; the ceiling is {ceiling}");
}

#[tokio::test]
async fn a_call_makes_no_more_system_calls() {
    let strace = installed("strace");
    let steady = format!("--trace=!{UNSTEADY}");
    let command =
        [strace.to_str().unwrap(), "-Dfy", "--successful-only", &steady, "--output=trace"];
    let gate = setup().under(&command).start().await;
    // Writing to that is how one thread wakes another.
    let is_steady = |line: &str| !line.contains("[eventfd]");
    let counts =
        lines_a_call(&gate.path("trace"), async || whole_call(&gate).await, is_steady).await;
    assert_within(SYSTEM_CALLS, counts[QUIET], "system calls");
}

#[tokio::test]
async fn a_call_runs_no_more_statements_in_sqlite() {
    assert_within(SQLITE_STATEMENTS, sqlite_statements(setup()).await, "statements in SQLite");
}

#[tokio::test]
async fn an_answer_that_waits_for_its_flush_is_not_read_back_from_the_store() {
    let large = Tool::new("echo").saying(|_| "x".repeat(LARGE_RESULT));
    let server = Mock::new(Revision::MODERN, Transport::Json).offering([large]);
    let statements =
        sqlite_statements(Gate::setup().sqlite().policy(ALLOW_ALL).server("pay", server));
    // A large payload is written by itself.
    assert_within(SQLITE_STATEMENTS + 2, statements.await, "statements in SQLite");
}

async fn sqlite_statements(setup: Setup) -> usize {
    // rusqlite resets a statement once each time that it has run it.
    let script = "set logging file trace
        set logging redirect on
        set logging enabled on
        set startup-with-shell off
        set disable-randomization off
        dprintf sqlite3_reset,\"statement\\n\"
        run";
    let gdb = installed("gdb");
    let command = [gdb.to_str().unwrap(), "-nx", "-batch", "-x", "script", "--args"];
    let gate = setup.file("script", script).under(&command).start().await;
    let is_statement = |line: &str| line == "statement";
    lines_a_call(&gate.path("trace"), async || whole_call(&gate).await, is_statement).await[QUIET]
}

#[tokio::test]
async fn a_call_sends_no_more_statements_to_postgresql() {
    let postgres = Postgres::start(None);
    let database = postgres.database();
    psql(&database, "ALTER ROLE lockgate SET log_statement = 'all'");
    let gate = setup().postgres(&database).start().await;
    let agent = gate.agent("ci");
    make_calls(&agent, WARM_UP).await;
    let transactions = || read_to_string(postgres.log()).unwrap().matches(BEGIN).count();
    let began = Instant::now();
    let before = transactions();

    let mut log = StatementLog::default();
    let call = async || make_calls(&agent, 1).await;
    let counts = lines_a_call(&postgres.log(), call, |line| log.stands_alone(line)).await;
    // Timers add little here, and the cheapest calls have shared a statement with the next.
    assert_within(POSTGRES_STATEMENTS, counts[CALLS / 3], "statements in PostgreSQL");

    // A slow machine only raises this bound.
    let begun = transactions() - before;
    let seconds = began.elapsed().as_secs_f64() + 0.5;
    let allowed = (POSTGRES_TRANSACTIONS_A_SECOND as f64 * seconds) as usize;
    println!("{begun} transactions beside those calls; the ceiling is {allowed}");
    assert!(begun <= allowed, "calls seem to begin transactions");
}

/// Follows PostgreSQL's log, whose lines are `TIME [PROCESS] LOG:  statement: SQL` and the like.
#[derive(Default)]
struct StatementLog {
    /// The processes that are in a transaction.
    within: HashSet<String>,
}

impl StatementLog {
    /// Whether the line is of a statement that is a transaction by itself.
    fn stands_alone(&mut self, line: &str) -> bool {
        let Some((head, entry)) = line.split_once("] LOG:  ") else { return false };
        if !entry.starts_with("statement:") && !entry.starts_with("execute") {
            return false;
        }
        let (_, process) = head.rsplit_once('[').unwrap();
        if entry.contains(BEGIN) {
            self.within.insert(process.to_owned());
            return false;
        }
        if entry.ends_with("COMMIT") || entry.ends_with("ROLLBACK") {
            self.within.remove(process);
            return false;
        }
        !self.within.contains(process)
    }
}

/// The allocator tells its count only at the end, so two lives are compared, whose starts cancel.
#[tokio::test]
async fn a_call_makes_no_more_allocations() {
    let (short, long) = tokio::join!(allocations_of(3 * CALLS), allocations_of(6 * CALLS));
    assert_within(ALLOCATIONS, (long - short) as usize / (3 * CALLS), "allocations");
}

/// In the whole life of a gateway that makes so many calls.
async fn allocations_of(calls: usize) -> f64 {
    // A thread's count is whole only once it has ended, and the gateway does not wait for that. So
    // strace holds up the main thread where Rust takes down its signal stack, just before the exit.
    let strace = installed("strace");
    let linger = "--inject=sigaltstack:delay_enter=500ms:when=3+";
    let command = [strace.to_str().unwrap(), "-D", "--trace=sigaltstack", linger, "--output=trace"];
    for _try in 0..5 {
        let mut gate = setup().env("MIMALLOC_SHOW_STATS", "1").under(&command).start().await;
        make_calls(&gate.agent("ci"), calls).await;
        gate.stop().await;
        let log = gate.log();
        let threads = log.lines().find(|line| line.trim_start().starts_with("threads "));
        let living = threads.expect("mimalloc gave no statistics").split_whitespace().next_back();
        if living == Some("1") {
            return log.lines().filter_map(allocations_in_bin).sum();
        }
    }
    panic!("other threads keep outliving the main one, so their allocations are not counted");
}

/// Reads the last figure of a line such as `bin S 2 : 8.4 KiB ... 1.5 K  not all freed`.
fn allocations_in_bin(line: &str) -> Option<f64> {
    let figures = line.trim().strip_prefix("bin ")?;
    let figures = figures.trim_end_matches("not all freed").trim_end_matches("ok");
    let mut words = figures.split_whitespace().rev();
    let (number, unit) = match words.next()? {
        "K" => (words.next()?, 1e3),
        "M" => panic!("mimalloc's count is too coarse at this size: {line}"),
        number => (number, 1.0),
    };
    Some(number.parse::<f64>().unwrap() * unit)
}
