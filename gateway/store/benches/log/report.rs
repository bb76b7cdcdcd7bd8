//! All that a report asks of the log, for periods that hold as much in one log as in the other.

use lockgate_audit::{Figures, History};
use lockgate_store::{Entry, Period, Surveyor};

use crate::Outcome;
use crate::traffic::Log;

type Choice = fn(&Log) -> Period;

const PERIODS: [(&str, Choice); 2] = [
    ("first calls", |log| Period { from: None, to: Some(log.early) }),
    ("last calls", |log| Period { from: Some(log.late), to: None }),
];

#[derive(Default)]
struct Counter(Figures);

impl Surveyor for Counter {
    fn record(&mut self, _: Entry) {}

    fn call(&mut self, call: History) {
        self.0.add(&call);
    }
}

pub(crate) async fn compare(logs: [&Log; 2]) -> Outcome {
    for (name, period) in PERIODS {
        let report = async |log: &Log| -> Outcome<u64> {
            let (counter, survey) = log.store.audit.survey(period(log), Counter::default()).await?;
            survey.verification.fault.map_or(Ok(counter.0.calls), |fault| Err(fault.into()))
        };
        let found = [report(logs[0]).await?, report(logs[1]).await?];
        crate::compare(&format!("report: {name} {found:?}"), logs, 1, report).await?;
    }
    Ok(())
}
