//! Running a gateway: reloading, stopping, watching, backing up and deploying it.

mod backup;
mod deploying;
mod metrics;
mod reloading;
mod secret;
mod stopping;
mod traces;
mod trouble;

use lockgate_tests::http::Request;
use lockgate_tests::{Gate, secret};
use rustix::process::{Pid, Signal, kill_process};

const ASK: &str = "default = 'ask'";

fn signal(gate: &Gate, signal: Signal) {
    kill_process(Pid::from_raw(gate.pid().cast_signed()).unwrap(), signal).unwrap();
}

fn scrape_as(gate: &Gate, key: &str) -> Request {
    Request::new("GET", &gate.admin_url("/metrics"))
        .header("authorization", &format!("Bearer {}", secret(key)))
}

async fn scrape(gate: &Gate) -> String {
    scrape_as(gate, "auditor").send().await.text().await
}

/// The value of one series, which must be there.
async fn metric(gate: &Gate, series: &str) -> f64 {
    let text = scrape(gate).await;
    let value = text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {series} in {text}")).parse().unwrap()
}
