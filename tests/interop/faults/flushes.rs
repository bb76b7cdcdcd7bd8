//! The order of flush and send. A kill cannot show it, since the kernel keeps what was only written.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use lockgate_tests::{Answer, Gate, Revision, eventually, installed, json};

use super::setup;
use super::trace::Trace;

const TRACE: &str = "trace";
const CLIENTS: usize = 16;

async fn traced(more_options: &[&str]) -> Gate {
    let (strace, options) = (installed("strace"), Trace::options(TRACE));
    let words = [strace.to_str().unwrap()].into_iter().chain(options.iter().map(String::as_str));
    setup("").under(&words.chain(more_options.iter().copied()).collect::<Vec<_>>()).start().await
}

async fn trace_of(gate: &mut Gate) -> Trace {
    let pid = gate.pid().to_string();
    gate.stop().await;
    let is_last = |line: &str| line.split_whitespace().take(2).eq([&pid, "+++"]);
    let whole = async || {
        let text = std::fs::read_to_string(gate.path(TRACE)).unwrap();
        text.lines().next_back().is_some_and(is_last).then_some(text)
    };
    Trace::parse(&eventually("the end of the trace", whole).await)
}

/// The job's name is in its record as the run, and in its request as the argument.
async fn call(gate: &Gate, tool: &str, job: usize) -> Answer {
    let agent = gate.agent("ci").speaking(Revision::ERAS[job % 2]).in_run(&format!("job-{job}"));
    agent.call(tool, json!({ "job": job })).await
}

fn flush_before_send(trace: &Trace, job: usize) -> usize {
    let record = [r#""event":"call.started""#, &format!(r#""run":"job-{job}""#)];
    let request = [r#""method":"tools/call""#, &format!(r#"{{"job":{job}}}"#)];
    trace.flush_before(&record, &request).unwrap_or_else(|fault| panic!("job {job}: {fault}"))
}

#[tokio::test]
async fn every_call_is_flushed_before_it_is_sent_alone_or_in_a_crowd() {
    const ALONE: usize = 4;
    const CALLS: usize = ALONE + 6 * CLIENTS;
    let mut gate = traced(&[]).await;
    for job in 0..ALONE {
        call(&gate, "pay__echo", job).await.text();
    }
    let client = async |first| {
        for job in (first..CALLS).step_by(CLIENTS) {
            call(&gate, "pay__echo", job).await.text();
        }
    };
    join_all((ALONE..ALONE + CLIENTS).map(client)).await;

    let trace = trace_of(&mut gate).await;
    let flushes: BTreeSet<_> = (0..CALLS).map(|job| flush_before_send(&trace, job)).collect();
    println!("{CALLS} calls, behind {} flushes", flushes.len());
    assert!(flushes.len() < CALLS, "no two calls shared a flush");
}

#[tokio::test]
async fn every_approval_is_flushed_before_it_is_acknowledged_and_its_start_before_it_is_sent() {
    let mut gate = traced(&[]).await;
    let approve = async |job| {
        let held = call(&gate, "pay__refund", job).await.held();
        gate.person("lead").approve(&held).await;
        gate.agent("ci").wait(&held).await.text();
        held
    };
    let calls = join_all((0..CLIENTS).map(approve)).await;

    let trace = trace_of(&mut gate).await;
    for (job, id) in calls.iter().enumerate() {
        for state in ["held", "approved"] {
            let record = [&format!(r#""event":"call.{state}""#), &**id];
            let flush = trace.flush_before(&record, &[&format!(r#""state":"{state}""#), id]);
            flush.unwrap_or_else(|fault| panic!("the word that job {job} is {state}: {fault}"));
        }
        flush_before_send(&trace, job);
    }
}

#[tokio::test]
async fn a_call_whose_flush_fails_is_refused_and_the_next_passes() {
    const CALLS: usize = 40;
    // The count is each thread's, and leaves room for the flushes of the start.
    let mut gate = traced(&["--inject=fsync,fdatasync:error=EIO:when=15+5"]).await;
    let mut passed = Vec::new();
    for job in 0..CALLS {
        // A hold takes one flush and a call two. With calls alone, each failure could fall on an end.
        if job % 3 == 0 {
            call(&gate, "pay__refund", CALLS + job).await;
        }
        let answer = call(&gate, "pay__echo", job).await;
        if answer.result()["isError"] == true {
            assert!(answer.refusal().contains("cannot keep its records"), "{}", answer.raw);
        } else {
            passed.push(job);
        }
    }
    assert!((CALLS / 2..CALLS).contains(&passed.len()), "{passed:?}");
    assert_eq!(gate.server("pay").calls("echo"), passed.len());
    gate.cli("auditor", &["audit", "verify"]).await.ok();

    let trace = trace_of(&mut gate).await;
    for job in passed {
        flush_before_send(&trace, job);
    }
}
