//! What the doctor has found. A person sees each finding as it is made.

use std::fmt::Display;

use serde::Serialize;

use crate::terminal::{bad, bold, dim, good, notable, plain, say};

/// The columns before a finding's text.
const MARGIN: usize = 17;

#[derive(Debug, Serialize)]
pub(super) struct Report {
    findings: Vec<Finding>,
    #[serde(skip)]
    is_quiet: bool,
}

#[derive(Debug, Serialize)]
struct Finding {
    state: State,
    part: &'static str,
    text: String,
    advice: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Ok,
    Warning,
    Fault,
}

impl Report {
    pub(super) fn new(is_quiet: bool) -> Self {
        Self { findings: Vec::new(), is_quiet }
    }

    pub(super) fn ok(&mut self, part: &'static str, text: impl Display) {
        self.add(State::Ok, part, &text, None);
    }

    /// For what works, and is less safe than it could be.
    pub(super) fn warning(&mut self, part: &'static str, text: impl Display, advice: impl Display) {
        self.add(State::Warning, part, &text, Some(&advice));
    }

    /// For what does not work, or goes round the gateway.
    pub(super) fn fault(&mut self, part: &'static str, text: impl Display, advice: impl Display) {
        self.add(State::Fault, part, &text, Some(&advice));
    }

    pub(super) fn faults(&self) -> usize {
        self.findings.iter().filter(|finding| finding.state == State::Fault).count()
    }

    fn add(
        &mut self,
        state: State,
        part: &'static str,
        text: &dyn Display,
        advice: Option<&dyn Display>,
    ) {
        let finding = Finding {
            state,
            part,
            text: format!("{text:#}"),
            advice: advice.map(ToString::to_string),
        };
        if !self.is_quiet {
            finding.show();
        }
        self.findings.push(finding);
    }
}

impl Finding {
    fn show(&self) {
        let state = match self.state {
            State::Ok => good("ok      "),
            State::Warning => notable("warning "),
            State::Fault => bad("fault   "),
        };
        let (mut lines, margin) = (self.text.lines(), " ".repeat(MARGIN));
        say(state + bold(format!("{:9}", self.part)) + lines.next().unwrap_or_default());
        lines.for_each(|line| say(plain(&margin) + line));
        self.advice.iter().for_each(|advice| say(plain(&margin) + dim(advice)));
    }
}
