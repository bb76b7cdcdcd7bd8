//! A call arrives. It joins an earlier one, or is denied, held or started.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_policy::{Approver, Ask, Decision, Effect, Inspection, Verdicts};
use lockgate_wire::{Client, Json, Object};

use super::{Decides, Prompt};
use crate::authority::Authority;
use crate::evaluation::Situation;
use crate::state::Change;
use crate::step::names;
use crate::{
    Binding, Call, CallId, CallState, Case, Command, Context, ErasedRepeats, Evaluated, Hold,
    Pending, People, Permit, Repeat, Result, Run, RunRef, Sealed, Step,
};

/// How long an idempotency key is remembered.
const KEY_LIFE: Duration = Duration::from_hours(24);
/// A held call's context is masked and sealed on the writer, where every other call waits for that.
const MAX_CONTEXT: usize = 64 << 10;
pub(super) const REVOKED: &str = "Its caller's key has been revoked.";
const ERASED: &str = "An earlier call of this tool in this run has been erased, so this one cannot \
    be told from a repeat that must not run twice. Ask a person how to go on.";
const NO_PROMPT: &str = "Only the harness's own prompt may approve it (`approvers = [\"client\"]`), \
    and a hook cannot show that in this harness. Ask the user to do it, or to name another approver.";
const KEY_IN_USE: &str = "This idempotency key was already used for a call with another tool or \
    other arguments. Nothing has run. Use a new key for a new call.";
const KEY_LOST: &str = "This idempotency key was already used for a call that the gateway has lost. \
    It may have run, and will not be sent again. Find out before you make it under a new key.";

/// A call that has just been received.
#[derive(Debug, Clone)]
pub struct Arrive {
    /// The id that it gets, unless it joins another call.
    pub id: CallId,
    /// Why it is refused whatever policy says, if it is.
    pub barred: Option<String>,
    /// It comes through a hook that can have its harness ask before the tool runs.
    pub can_prompt: bool,
    /// Why it cannot be sent, if its server is known to be away.
    outage: Option<String>,
    /// What the rules that look at arguments have found in its `_meta`.
    in_meta: Inspection,
    evaluated: Evaluated,
    people: People,
    client: Arc<Client>,
    meta: Object,
    idempotency_key: Option<Digest>,
    arguments: Sealed,
    /// The arguments as they are recorded if it is denied.
    redacted: Sealed,
    place: Option<Sealed>,
    redacted_place: Option<Sealed>,
}

/// What became of a call that has arrived.
#[derive(Debug)]
pub enum Admission {
    /// It may be sent.
    Started(Permit),
    /// It is stored as held or denied, or it repeats this stored call.
    Stored(CallId),
    /// Its idempotency key cannot be used, for this reason.
    Refused(&'static str),
}

/// What denies a call.
enum Cause<'a> {
    /// The decision on its arguments.
    Decision,
    /// These rules, for what they have found in its `_meta`.
    Guards(&'a [Arc<str>]),
    /// No rule, but this, as `denied_by` spells it.
    Other(&'static str),
}

/// What a run knows of the calls that equal this one.
#[derive(Default)]
struct Earlier {
    started: u64,
    /// The one whose outcome is this one's too.
    answering: Option<Call>,
    erased: ErasedRepeats,
}

impl Arrive {
    /// `meta` goes to the server with the call, and `idempotency_key` is the caller's name for it.
    pub fn new(
        evaluated: Evaluated,
        client: Arc<Client>,
        meta: &Object,
        idempotency_key: Option<&str>,
    ) -> Self {
        let case = &evaluated.case;
        case.prepare_fingerprint();
        let arguments = case.seal("arguments", &case.arguments);
        let redacted = match case.redact(&case.arguments) {
            Some(redacted) => case.seal("arguments", &redacted),
            None => arguments.clone(),
        };
        let meta = meta.to_json();
        let digest = |key: &str| {
            let parts = [case.subject.id.as_bytes(), key.as_bytes()];
            case.rules.vault.fingerprint("idempotency", &parts)
        };
        Self {
            id: CallId::mint(case.facts().now),
            barred: None,
            in_meta: case.scope.inspect_input(&case.facts(), meta.text()),
            can_prompt: false,
            outage: None,
            people: People::new(),
            idempotency_key: idempotency_key.map(digest),
            redacted: redacted.without_copy(),
            place: case.seal_place(),
            redacted_place: case.seal_redacted_place(),
            arguments,
            client,
            // It waits in the log with a held call, and is screened again as that is sent.
            meta: case.redact(&meta).unwrap_or(meta).as_object().unwrap_or_default(),
            evaluated,
        }
    }

    /// The call, as far as it has been screened.
    pub fn case(&self) -> &Arc<Case> {
        &self.evaluated.case
    }

    /// The same, where it can only be recorded, or answered as a repeat.
    #[must_use]
    pub fn unsendable(self, why: String) -> Self {
        Self { outage: Some(why), ..self }
    }
}

impl Command for Arrive {
    type Output = Admission;

    fn step(&self, step: &mut Step<'_>) -> Result<Admission> {
        let case = &self.evaluated.case;
        let is_revoked = step.is_revoked(&case.subject, &case.rules)?;
        if !is_revoked && let Some(admission) = self.under_key(step)? {
            return Ok(admission);
        }
        let run = step.enter_run(&case.subject.id, case.person, &case.run)?;
        let call = self.received(&run, step.now);
        let earlier = self.earlier(step, &run, &call)?;

        // A stop must not say "nothing has run" of a call that has. Collecting it is refused instead.
        let has_run = earlier.answering.as_ref().is_some_and(|it| it.state.may_have_output());
        let overruled = match (step.stops().clear(&call), &self.barred) {
            _ if is_revoked => Some((Cause::Other("gateway"), REVOKED.to_owned())),
            (Err(stopped), _) if !has_run => Some((Cause::Other("stop"), stopped.to_string())),
            _ if earlier.answering.is_none() && self.outage.is_some() => {
                self.outage.clone().map(|why| (Cause::Other("outage"), why))
            }
            (_, Some(reason)) => Some((Cause::Other("gateway"), reason.clone())),
            (_, None) => {
                let Inspection { blocked, blocked_by, .. } = &self.in_meta;
                blocked.clone().map(|reason| (Cause::Guards(blocked_by), reason))
            }
        };
        // Joining an open call needs no decision: it is that call, which has had or will get one.
        if let (None, Some(open)) = (&overruled, &earlier.answering)
            && open.is_open(step.now)
        {
            return Ok(self.join(step, open));
        }

        let situation = Situation {
            run: run.id,
            repeats: earlier.started + earlier.erased.started,
            is_free: earlier.answering.is_some(),
        };
        let decision = step.decide(&self.evaluated, situation)?;
        if let Some((cause, reason)) = overruled {
            return self.deny(step, call, &decision, cause, &reason);
        }
        if decision.effect == Effect::Deny {
            return self.deny(step, call, &decision, Cause::Decision, &decision.messages.join(" "));
        }
        if let Some(once) = &earlier.answering {
            return Ok(self.join(step, once));
        }
        if step.now < earlier.erased.bars_until {
            return self.deny(step, call, &decision, Cause::Other("erasure"), ERASED);
        }

        let mut asks = decision.asks.clone();
        let authority =
            Authority { rules: &case.rules, people: &self.people, caller: &case.subject };
        let digests = self.evaluated.digests.as_ref();
        let grants = step.apply_grants(&call, digests, &mut asks, &authority)?;
        let prompt = self.can_prompt.then(|| Prompt::take_from(&mut asks, &decision)).flatten();
        if call.is_builtin()
            && let Some(ask) = asks.iter().find(|ask| ask.approvers == [Approver::Client])
        {
            let reason = format!("The rule `{}` asks about it. {NO_PROMPT}", ask.rule);
            return self.deny(step, call, &decision, Cause::Other("gateway"), &reason);
        }
        let repeat = Repeat {
            call: call.id.clone(),
            started: earlier.started,
            once_until: Timestamp::default(),
        };
        if asks.is_empty() {
            self.start(step, call, &decision, repeat, grants, prompt)
        } else {
            self.hold(step, call, &decision, repeat, asks)
        }
    }

    fn step_ahead(&self, mut step: Step<'_>) -> Result<Option<(Admission, Pending)>> {
        let admission = self.step(&mut step)?;
        Ok(Pending::start(step.effects).map(|pending| (admission, pending)))
    }
}

impl Decides for Arrive {
    fn facts(&mut self) -> (Option<&mut Evaluated>, &mut People) {
        (Some(&mut self.evaluated), &mut self.people)
    }

    fn checked(&self, verdicts: Verdicts) -> Self {
        let meta = self.meta.to_json();
        let meta = match self.evaluated.case.scope.mask_as_checked(&verdicts, meta.text()) {
            Some(masked) => serde_json::from_str(&masked).unwrap_or_default(),
            None => self.meta.clone(),
        };
        let masked = Self::new(self.evaluated.checked(verdicts), self.client.clone(), &meta, None);
        let Self { id, barred, can_prompt, outage, in_meta, idempotency_key, people, .. } =
            self.clone();
        Self { id, barred, can_prompt, outage, in_meta, idempotency_key, people, ..masked }
    }
}

impl Arrive {
    /// What the idempotency key says, if it is taken.
    fn under_key(&self, step: &Step<'_>) -> Result<Option<Admission>> {
        let Some(key) = &self.idempotency_key else { return Ok(None) };
        let Some(binding) = step.state.bindings.get(key)? else { return Ok(None) };
        if binding.expires <= step.now {
            return Ok(None);
        }
        Ok(match step.call(&binding.call)? {
            Some(call) if call.unsent => None,
            _ if binding.fingerprint != self.case().fingerprint() => {
                Some(Admission::Refused(KEY_IN_USE))
            }
            Some(call) => Some(Admission::Stored(call.id)),
            None => Some(Admission::Refused(KEY_LOST)),
        })
    }

    fn earlier(&self, step: &Step<'_>, run: &Run, call: &Call) -> Result<Earlier> {
        if !run.has_repeats {
            return Ok(Earlier::default());
        }
        let erased = step.erased_repeats(call);
        let Some(repeat) = step.repeat(run.id, self.case().fingerprint())? else {
            return Ok(Earlier { erased: erased?, ..Earlier::default() });
        };
        let answers =
            |it: &Call| it.is_open(step.now) || (step.now < repeat.once_until && !it.unsent);
        let answering = step.call(&repeat.call)?.filter(answers);
        Ok(Earlier { started: repeat.started, answering, erased: erased? })
    }

    fn join(&self, step: &mut Step<'_>, call: &Call) -> Admission {
        self.bind_key(step, &call.id);
        Admission::Stored(call.id.clone())
    }

    fn start(
        &self,
        step: &mut Step<'_>,
        mut call: Call,
        decision: &Decision,
        repeat: Repeat,
        grants: Vec<u64>,
        prompt: Option<Prompt>,
    ) -> Result<Admission> {
        if self.evaluated.counts_repeats() || decision.once.is_some() {
            call.fingerprint = Some(self.case().fingerprint());
        }
        self.bind_key(step, &call.id);
        let case = &self.evaluated.case;
        let (mut permit, entry) = step.start(call, case, decision, Some(repeat), grants)?;
        entry.with(&self.arguments).with_some(self.place.as_ref());
        permit.answers_repeats |= self.idempotency_key.is_some();
        Ok(Admission::Started(permit.after(prompt, entry)))
    }

    fn hold(
        &self,
        step: &mut Step<'_>,
        mut call: Call,
        decision: &Decision,
        repeat: Repeat,
        asks: Vec<Ask>,
    ) -> Result<Admission> {
        let case = &self.evaluated.case;
        let context = Json::of(&Context {
            subject: case.subject.clone(),
            client: self.client.clone(),
            meta: self.meta.clone(),
            reasons: decision.messages.clone(),
            rules: names(&decision.rules),
            targets: self.evaluated.targets()?,
            checks: case.verdicts.clone(),
            met: case.scope.met().to_vec(),
        });
        if context.text().len() > MAX_CONTEXT {
            let reason = "It needs approval, and a call that waits may have 64 KiB of `_meta`.";
            return self.deny(step, call, decision, Cause::Other("limit"), reason);
        }
        let limit = case.rules.config.limits.held_calls;
        if *step.state.waiting.get(&call.principal)? >= limit as u64 {
            let reason = format!(
                "It needs approval, and {limit} of this agent's calls are waiting already, which is \
                 the limit (limits.held_calls). Wait for those first."
            );
            return self.deny(step, call, decision, Cause::Other("limit"), &reason);
        }
        call.fingerprint = Some(self.case().fingerprint());
        step.change(Change::Repeat(call.run.id, self.case().fingerprint(), repeat));
        self.bind_key(step, &call.id);

        let principal = call.principal.clone();
        let hold = Hold {
            principal,
            asks,
            version: 1,
            expires: None,
            since: step.now,
            reminded: step.now,
            votes: Vec::new(),
            handed: Vec::new(),
        };
        let entry = step.hold(&mut call, case, decision, hold)?;
        entry.with(&self.arguments).with_some(self.place.as_ref());
        entry.unsealed.push(("context", context, case.payload_mode));
        Ok(Admission::Stored(call.id))
    }

    fn deny(
        &self,
        step: &mut Step<'_>,
        mut call: Call,
        decision: &Decision,
        cause: Cause<'_>,
        reason: &str,
    ) -> Result<Admission> {
        let case = &self.evaluated.case;
        call.arguments_digest = self.redacted.digest;
        match cause {
            Cause::Decision => call.decided(case, decision),
            Cause::Guards(rules) => call.rules = names(rules),
            Cause::Other(_) => {}
        }
        let entry = step.advance(&mut call, CallState::Denied)?;
        entry.decided(case, decision).with(&self.redacted).with_some(self.redacted_place.as_ref());
        match cause {
            Cause::Decision => {}
            Cause::Guards(rules) => {
                let record = &mut entry.blame(names(rules)).record;
                record.decision = Some(lockgate_audit::Decision::Deny);
                record.observed = false;
            }
            Cause::Other(cause) => _ = entry.overruled_by(cause),
        }
        // The schema's complaint may quote an argument.
        let reason = Json::from(reason);
        entry.unsealed.push(("note", case.redact(&reason).unwrap_or(reason), case.payload_mode));
        Ok(Admission::Stored(call.id))
    }

    fn bind_key(&self, step: &mut Step<'_>, call: &CallId) {
        if let Some(key) = self.idempotency_key {
            let expires = step.after(KEY_LIFE);
            let binding =
                Binding { call: call.clone(), fingerprint: self.case().fingerprint(), expires };
            step.change(Change::Binding(key, binding));
        }
    }

    fn received(&self, run: &Run, now: Timestamp) -> Call {
        let case = &self.evaluated.case;
        Call {
            id: self.id.clone(),
            state: CallState::Received,
            principal: case.subject.id.clone(),
            run: RunRef { id: run.id, name: run.name.clone() },
            kind: case.kind,
            server: case.server.clone(),
            tool: case.tool_name(),
            definition: case.definition,
            rules: Vec::new(),
            policy: case.rules.policy.version().into(),
            created: now,
            updated: now,
            open: false,
            unsent: false,
            task_until: None,
            server_task: None,
            lease: None,
            settled: None,
            principal_labels: Vec::new(),
            fingerprint: None,
            payload_mode: case.payload_mode,
            first_record: 0,
            arguments_record: 0,
            arguments_digest: self.arguments.digest,
            last_record: 0,
        }
    }
}
