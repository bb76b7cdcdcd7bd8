//! Starting a call, and holding it instead: the two ways on from a decision that does not deny.

use lockgate_policy::{Ask, Decision};

use crate::evaluation::require_verdicts;
use crate::state::Change;
use crate::{Call, CallState, Case, Entry, Hold, Permit, Repeat, Result, Step};

impl Step<'_> {
    /// Starts a call, with all that its decision says of that. `repeat` is its row among the
    /// repeats, if it has one.
    pub(super) fn start(
        &mut self,
        mut call: Call,
        case: &Case,
        decision: &Decision,
        repeat: Option<Repeat>,
        grants: Vec<u64>,
    ) -> Result<(Permit, &mut Entry)> {
        require_verdicts(decision)?;
        self.label_run(call.run.id, &decision.labels, &call.id)?;
        self.label_principal(&call.principal, &decision.principal_labels, &call.id)?;
        for charge in &decision.charges {
            self.charge(&call, charge)?;
        }
        if !grants.is_empty() {
            self.spend_grants(&call, &grants)?;
        }
        if let Some((fingerprint, mut repeat)) = call.fingerprint.zip(repeat) {
            repeat.started += 1;
            repeat.once_until = decision.once.map(|once| self.after(once)).unwrap_or_default();
            self.change(Change::Repeat(call.run.id, fingerprint, repeat));
        }
        if let Some(sent) = &case.sent {
            let is_new = call.state == CallState::Received;
            let record = if is_new { self.next_index() } else { call.arguments_record };
            self.note(call.run.id, record, sent)?;
        }
        call.decided(case, decision);
        call.principal_labels.clone_from(&decision.principal_labels);
        let entry = self.advance(&mut call, CallState::Started)?.decided(case, decision);
        if !grants.is_empty() {
            entry.detail("grants", grants);
        }
        let answers_repeats = call.open || decision.once.is_some();
        let arguments = case.arguments.clone();
        Ok((Permit { call: Box::new(call), arguments, answers_repeats, prompt: None }, entry))
    }

    /// Has a call wait for `asks`, for as long as the least patient of them.
    pub(super) fn hold(
        &mut self,
        call: &mut Call,
        case: &Case,
        decision: &Decision,
        hold: Hold,
    ) -> Result<&mut Entry> {
        require_verdicts(decision)?;
        let expires = Some(self.after(Hold::patience(&hold.asks)));
        let hold = Hold { expires, since: self.now, reminded: self.now, ..hold };
        self.change(Change::Hold(call.id.clone(), hold));
        call.open = true;
        call.decided(case, decision);
        Ok(self.advance(call, CallState::Held)?.decided(case, decision))
    }
}

impl Hold {
    /// How long a call waits for `asks`.
    pub fn patience(asks: &[Ask]) -> std::time::Duration {
        asks.iter().map(|ask| ask.expires).min().unwrap_or_default()
    }
}
