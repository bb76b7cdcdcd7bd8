//! The values that several tables share: parties, patterns, expressions and approval terms.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use lockgate_source::{At, HumanDuration};

use super::Compiler;
use crate::ask::{Approver, Ask, Escalation, TermError};
use crate::expression::{Expression, Flaw, Purpose};
use crate::facts::Kind;
use crate::file::EscalateTable;
use crate::glob::Glob;
use crate::subject::Party;

type Texts = At<Vec<At<String>>>;

pub(super) struct AskKeys<'a> {
    pub(super) approvers: Option<&'a Texts>,
    pub(super) quorum: Option<&'a At<NonZeroU32>>,
    pub(super) editable: Option<&'a At<bool>>,
    pub(super) expires: Option<&'a At<HumanDuration>>,
    pub(super) remind: Option<&'a At<HumanDuration>>,
    pub(super) escalate: Option<&'a At<EscalateTable>>,
    pub(super) grants: Option<&'a Texts>,
}

impl Compiler<'_> {
    /// An empty list is refused: it could be read as nothing or as everything.
    pub(super) fn list<'t, T>(&mut self, list: Option<&'t At<Vec<T>>>) -> &'t [T] {
        let Some(list) = list else { return &[] };
        if list.is_empty() && self.is_whole {
            self.fault(list.span(), "the list is empty", "add an entry, or remove the key");
        }
        list
    }

    pub(super) fn who(&mut self, list: Option<&Texts>) -> Vec<At<Party>> {
        let parties = self.list(list).iter().filter_map(|text| match text.parse() {
            Ok(_) if text.contains('*') => {
                self.refuse(text.span(), "`who` takes no patterns; give those callers a role")
            }
            Ok(party) => Some(text.with(party)),
            Err(()) => {
                let cause = "names nobody; write role:NAME, key:NAME or user:NAME";
                self.refuse(text.span(), format_args!("{:?} {cause}", **text))
            }
        });
        parties.collect()
    }

    /// Takes the lists of tools, resources and prompts.
    pub(super) fn targets(&mut self, lists: [&Option<Texts>; 3]) -> Vec<(Kind, At<Glob>)> {
        let mut targets = Vec::new();
        for (kind, list) in [Kind::Tool, Kind::Resource, Kind::Prompt].into_iter().zip(lists) {
            let globs = self.list(list.as_ref()).iter().filter_map(|text| self.glob(text));
            targets.extend(globs.map(|glob| (kind, glob)));
        }
        targets
    }

    pub(super) fn glob(&mut self, text: &At<String>) -> Option<At<Glob>> {
        Glob::new(text).map_or_else(|e| self.refuse(text.span(), e), |glob| Some(text.with(glob)))
    }

    pub(super) fn condition(&mut self, text: Option<&At<String>>) -> Option<At<Expression>> {
        self.expression(text?, Purpose::Condition)
    }

    pub(super) fn expression(&mut self, text: &At<String>, of: Purpose) -> Option<At<Expression>> {
        let flaws = match Expression::compile(text, of) {
            Ok(expression) => return Some(text.with(expression)),
            Err(flaws) => flaws,
        };
        // With escapes in the TOML string, offsets would be wrong; its start is the best there is.
        let written = self.source.text().get(text.span()).and_then(|raw| raw.find(text.as_str()));
        for Flaw { offset, message, help } in flaws {
            let at = text.span().start + written.map_or(0, |quotes| quotes + offset);
            let fault = self.diagnostic(at..at, message);
            self.faults.push(help.into_iter().fold(fault, |fault, help| fault.help(help)));
        }
        None
    }

    pub(super) fn duration(&mut self, duration: &At<HumanDuration>) -> Duration {
        let HumanDuration(length) = **duration;
        if length.is_zero() {
            self.fault(duration.span(), "the duration is zero", r#"write one such as "1h""#);
        }
        length
    }

    /// `switch` is the key that makes this kind of table ask.
    pub(super) fn ask(
        &mut self,
        name: &Arc<str>,
        asks: bool,
        keys: &AskKeys<'_>,
        switch: &str,
    ) -> Option<Ask> {
        let AskKeys { approvers, quorum, editable, expires, remind, escalate, grants } = *keys;
        if !asks {
            let lists = [approvers, grants].map(|list| list.map(At::span));
            let times = [expires, remind].map(|time| time.map(At::span));
            let others = [quorum.map(At::span), editable.map(At::span), escalate.map(At::span)];
            if let (Some(span), true) =
                (lists.into_iter().chain(others).chain(times).flatten().next(), self.is_whole)
            {
                let help = format!(r#"set `{switch} = "ask"`, or remove this key"#);
                self.fault(span, "this is a term of approval, but nobody is asked", &help);
            }
            return None;
        }
        let standard = Ask::standard(Arc::clone(name));
        let mut ask = Ask {
            approvers: if approvers.is_some() { self.terms(approvers) } else { standard.approvers },
            quorum: quorum.map_or(standard.quorum, |quorum| quorum.get()),
            editable: editable.map_or(standard.editable, |editable| **editable),
            expires: expires.map_or(standard.expires, |expires| self.duration(expires)),
            grants: grants
                .filter(|list| !list.is_empty())
                .map_or(Vec::new(), |g| self.terms(Some(g))),
            remind: remind.map(|remind| self.duration(remind)),
            escalate: None,
            is_escalated: false,
            rule: standard.rule,
        };
        ask.escalate = escalate.map(|table| self.escalation(table, &ask));
        let is_open = ask.approvers.iter().any(|approver| matches!(approver, Approver::Role(_)));
        let people = ask.approvers.iter().collect::<HashSet<_>>().len();
        if let Some(quorum) = quorum.filter(|quorum| !is_open && quorum.get() as usize > people) {
            self.fault(
                quorum.span(),
                "the quorum can never be met",
                "name more approvers, or a role",
            );
        }
        Some(ask)
    }

    fn escalation(&mut self, table: &EscalateTable, ask: &Ask) -> Escalation {
        let after = self.duration(&table.after);
        if after >= ask.expires && !ask.expires.is_zero() && self.is_whole {
            let cause = format!("the call expires first, after {}", HumanDuration(ask.expires));
            self.fault(table.after.span(), &cause, "shorten `after`, or lengthen `expires`");
        }
        let to: Vec<Approver> = self.terms(Some(&table.to));
        if to.contains(&Approver::Client) {
            let cause = "a harness's prompt cannot be shown later";
            self.fault(table.to.span(), cause, "put `client` in `approvers`, or name people");
        } else if !to.is_empty() && to.iter().all(|it| ask.approvers.contains(it)) {
            self.fault(table.to.span(), "these may approve from the start", "name somebody else");
        }
        Escalation { after, to }
    }

    fn terms<T: FromStr<Err = TermError>>(&mut self, list: Option<&Texts>) -> Vec<T> {
        let terms = self.list(list).iter().filter_map(|text| {
            text.parse().map_or_else(|error| self.refuse(text.span(), error), Some)
        });
        terms.collect()
    }
}
