//! A call as policy sees it.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_config::{Config, PayloadMode};
use lockgate_policy::{
    Facts, Kind, Memory, Note, Place, Policy, Scope, Subject, Target, ToolFacts, Verdicts,
};
use lockgate_wire::{Json, JsonError};
use serde_json::Value;

use crate::{ArgumentDigests, Sealed, Settings, Vault};

/// One config and one policy, in force together.
#[derive(Debug)]
pub struct Rules {
    /// The config.
    pub config: Arc<Config>,
    /// The policy.
    pub policy: Arc<Policy>,
    /// The store's keys.
    pub vault: Arc<Vault>,
    /// One more with each reload.
    pub generation: u64,
}

/// What a call brings.
#[derive(Debug, Clone)]
pub struct Input {
    /// Its arguments.
    pub arguments: Json,
    /// Where it would run, if a hook has said.
    pub place: Option<Arc<Place>>,
}

/// One exact call under one set of rules. Policy, approver, log and server all get its one set of
/// arguments, which nothing can change once it is made.
#[derive(Debug, Clone)]
pub struct Case {
    pub(crate) rules: Arc<Rules>,
    pub(crate) subject: Arc<Subject>,
    pub(crate) person: Option<Digest>,
    pub(crate) run: Arc<str>,
    pub(crate) kind: Kind,
    pub(crate) server: Arc<str>,
    pub(crate) name: Arc<str>,
    pub(crate) definition: Option<Digest>,
    pub(crate) arguments: Json,
    /// The rules that masked something in the arguments.
    pub(crate) masked_by: Vec<Arc<str>>,
    pub(crate) scope: Arc<Scope>,
    pub(crate) payload_mode: PayloadMode,
    /// What the run's ledger is told as the call starts, if policy needs that.
    pub(crate) sent: Option<Note>,
    /// What checks have said of it.
    pub(crate) verdicts: Verdicts,
    /// The same call before a check masked it.
    pub(crate) unmasked: Option<Arc<Self>>,
    place: Option<Arc<Place>>,
    as_sent: Input,
    fingerprint: OnceLock<Digest>,
    value: Value,
    tool: ToolFacts,
    now: Timestamp,
}

impl Rules {
    /// What every step must know of them.
    pub fn settings(&self) -> Settings {
        Settings { generation: self.generation, default_idle: self.config.runs.default_idle }
    }
}

impl From<Json> for Input {
    fn from(arguments: Json) -> Self {
        Self { arguments, place: None }
    }
}

impl Case {
    /// Screens the arguments, and keeps them as screened. `tool` is the definition's digest and
    /// what may be believed of it.
    pub fn new(
        rules: Arc<Rules>,
        subject: Arc<Subject>,
        run: Arc<str>,
        target: Target<'_>,
        tool: Option<(Digest, ToolFacts)>,
        input: impl Into<Input>,
        now: Timestamp,
    ) -> Result<Self, JsonError> {
        let as_sent = input.into();
        let Input { arguments, place } = as_sent.clone();
        let mut case = Self {
            scope: rules.policy.scope(&subject, &target),
            payload_mode: rules.config.audit.payload_mode(target.server, target.name),
            kind: target.kind,
            server: target.server.into(),
            name: target.name.into(),
            definition: tool.map(|(digest, _)| digest),
            tool: tool.map(|(_, facts)| facts).unwrap_or_default(),
            value: serde_json::from_str(arguments.text())?,
            fingerprint: OnceLock::new(),
            masked_by: Vec::new(),
            sent: None,
            verdicts: Verdicts::default(),
            unmasked: None,
            person: rules.vault.person(&subject),
            rules,
            subject,
            run,
            arguments,
            place,
            as_sent,
            now,
        };
        let screening = case.scope.screen_arguments(&case.facts(), case.arguments.text());
        if let Some(masked) = screening.masked {
            case.mask(masked, screening.rules)?;
        }
        if case.scope.notes_arguments() {
            case.sent = Some(case.rules.vault.word_key().sent(&case.value));
        }
        Ok(case)
    }

    /// The same call with these further verdicts, and with the masks that they ask for.
    pub(crate) fn checked(self: &Arc<Self>, mut verdicts: Verdicts, memory: &Memory) -> Self {
        let mut case = Self::clone(self);
        if let Some(masked) = self.scope.mask_as_checked(&verdicts, self.arguments.text()) {
            case.unmasked.get_or_insert_with(|| self.clone());
            let met = self.scope.met_by(&self.facts(), memory.clone());
            case.scope = self.scope.having_met(met).into();
            let rules = self.scope.rules_checked_by(|check| verdicts.has_mask(check));
            if case.mask(masked, rules).is_err() {
                verdicts = verdicts.without_masks("its masks leave no valid arguments");
            } else if self.kind == Kind::Resource {
                // Rules were chosen by the URI as it was, so none has judged the masked one.
                verdicts = verdicts.without_masks("a resource's URI cannot be masked");
            }
        }
        case.verdicts.extend(verdicts);
        case
    }

    fn mask(&mut self, masked: String, rules: Vec<Arc<str>>) -> Result<(), JsonError> {
        self.value = serde_json::from_str(&masked)?;
        self.arguments = Json::parse(masked)?;
        self.masked_by.extend(rules);
        self.place = self.place.take().map(|place| place.for_other_arguments().into());
        Ok(())
    }

    /// Whether the caller could use the target with any arguments at all.
    pub fn is_usable(&self) -> bool {
        self.scope.is_usable(&self.tool)
    }

    /// Who calls.
    pub fn principal(&self) -> &Arc<str> {
        &self.subject.id
    }

    /// Its arguments, as masked.
    pub fn arguments(&self) -> &Json {
        &self.arguments
    }

    /// The bytes of its arguments.
    pub fn size(&self) -> usize {
        self.as_sent.arguments.text().len()
    }

    /// The name of its run.
    pub fn run(&self) -> &Arc<str> {
        &self.run
    }

    /// Whether a condition asks how the run's earlier calls went.
    pub fn reads_history(&self) -> bool {
        self.scope.reads_history()
    }

    /// The arguments as they were sent, parsed, unless they have been masked.
    pub fn unmasked_value(&self) -> Option<&Value> {
        self.is_as_sent().then_some(&self.value)
    }

    pub(crate) fn is_as_sent(&self) -> bool {
        self.arguments == self.as_sent.arguments
    }

    /// The name that records give the target. A resource's URI is an argument instead.
    pub(crate) fn tool_name(&self) -> Arc<str> {
        if self.kind == Kind::Resource { "".into() } else { self.name.clone() }
    }

    /// Equal for two calls when principal, target, arguments and place are.
    pub(crate) fn fingerprint(&self) -> Digest {
        *self.fingerprint.get_or_init(|| self.take_fingerprint())
    }

    /// Few calls need their fingerprint. A step may take that of a small one, but of no other.
    pub(crate) fn prepare_fingerprint(&self) {
        const SMALL: usize = 512;
        if self.size() > SMALL || self.as_sent.place.is_some() {
            self.fingerprint();
        }
    }

    fn take_fingerprint(&self) -> Digest {
        let arguments = self.as_sent.arguments.canonical();
        let parts = [&self.subject.id, self.kind.as_str(), &self.server, &self.name, &arguments];
        let mut parts = parts.map(str::as_bytes).to_vec();
        // Stored fingerprints have no part for a place that is not there.
        let place = self.as_sent.place.as_deref().map(Json::of);
        parts.extend(place.as_ref().map(|place| place.text().as_bytes()));
        self.rules.vault.fingerprint("call", &parts)
    }

    /// What a narrowed grant knows it by, if a rule could give it one.
    pub(crate) fn argument_digests(&self) -> Option<ArgumentDigests> {
        if !self.scope.offers_grants() {
            return None;
        }
        let place = self.place.as_deref();
        ArgumentDigests::of(&self.rules.vault, &self.subject.id, &self.arguments, place)
    }

    pub(crate) fn handle_fingerprint(&self, handle: &str, value: &str) -> Digest {
        self.rules.vault.fingerprint("handle", &[handle.as_bytes(), value.as_bytes()])
    }

    pub(crate) fn seal(&self, name: &'static str, value: &Json) -> Sealed {
        Sealed::under(&self.rules.vault, self.payload_mode, name, value)
    }

    /// The payload that goes with its arguments, wherever they are recorded.
    pub(crate) fn seal_place(&self) -> Option<Sealed> {
        Some(self.seal("place", &Json::of(self.place.as_deref()?)))
    }

    /// The same for a call that is denied.
    pub(crate) fn seal_redacted_place(&self) -> Option<Sealed> {
        let place = Json::of(self.place.as_deref()?);
        Some(self.seal("place", &self.redact(&place).unwrap_or(place)).without_copy())
    }

    /// The form in which to record something of a denied call, if that differs.
    pub(crate) fn redact(&self, json: &Json) -> Option<Json> {
        let masked = self.scope.redact(json.text())?;
        Some(Json::parse(masked).unwrap_or(Json::EMPTY_OBJECT))
    }

    pub(crate) fn facts(&self) -> Facts<'_> {
        Facts {
            subject: &self.subject,
            target: Target { kind: self.kind, server: &self.server, name: &self.name },
            tool: &self.tool,
            args: &self.value,
            place: self.place.as_deref(),
            run: &self.run,
            now: self.now,
        }
    }
}
