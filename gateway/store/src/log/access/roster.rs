//! The principals, the policy and one tool, as they were at some time.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use lockgate_audit::{Digest, Event, Record};
use lockgate_config::KeyKind;
use lockgate_policy::Subject;
use serde::{Deserialize, Serialize};

use super::carry::{Lasting, lasting};
use super::{OF_TOOLS, ServerTerms};
use crate::log::search::{find_all, policy_at};
use crate::log::{Entry, LogFilter, Period, period, stored};
use crate::people::PREFIX;
use crate::tx::View;
use crate::{AuditReader, Key, PinState, Result, keys};

/// How things stood at one time.
#[derive(Debug, Default)]
pub struct Roster {
    /// The version and the text of the policy, if the store still has a record of that time.
    pub policy: Option<(String, String)>,
    /// The credentials that were in force.
    pub holders: Vec<Holder>,
    /// The servers. None if the config had not been recorded yet, and so its principals neither.
    pub servers: Option<BTreeMap<String, ServerTerms>>,
    /// Whether there was an identity provider.
    pub has_provider: bool,
    /// The roles that its claims gave, unless that is erased or archived.
    pub mapping: Option<Vec<String>>,
    /// The targets of the stops in force.
    pub stops: BTreeSet<String>,
    /// The tool's definitions, in the order in which they were first seen.
    pub definitions: Vec<(Digest, PinState)>,
    /// False if earlier records were archived, and nothing was carried over from them.
    pub is_whole: bool,
    /// Whether records of that time or before were lost, because the store went back since.
    pub is_lost: bool,
}

/// A credential, as it was then.
#[derive(Debug, Clone)]
pub struct Holder {
    /// Its id, address and roles. Of a key with a maker, the roles that they chose.
    pub subject: Subject,
    /// The listener that it opened.
    pub kind: KeyKind,
    /// What gave it its roles.
    pub source: Source,
    /// The index of the record that says so, unless that is a stored key's and archived.
    pub record: Option<u64>,
    /// Whether it may have had a user whose address is erased or archived.
    pub lacks_user: bool,
    /// The person who made it for their own agent.
    pub maker: Option<String>,
}

/// What gives a principal its roles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    /// The config file.
    Config,
    /// Whoever made the key.
    Store,
    /// The identity provider.
    Provider,
}

/// A user of the provider has one id, and roles of their own at each listener.
type Side = (String, KeyKind);

impl AuditReader {
    /// How things stood just before `at`. Of the principals of `today`, only addresses are taken,
    /// and only where the log shows that they have not changed since.
    pub async fn roster(
        &self,
        at: Timestamp,
        server: String,
        tool: String,
        today: HashMap<Side, String>,
    ) -> Result<Roster> {
        self.read_latest(move |view| {
            let span = period::span(view, Period { from: None, to: Some(at) })?;
            if span.end <= stored(view)?.start {
                return Ok(Roster::default());
            }
            let Lasting { entries, is_whole } = lasting(view, Some((&server, &tool)))?;
            let (earlier, later) =
                entries.split_at(entries.partition_point(|it| it.index < span.end));
            let mut unchanged = today;
            for side in later.iter().filter(|it| may_change_user(it)).filter_map(side) {
                unchanged.remove(&side);
            }

            let mut holders = holders(view, earlier, &unchanged)?;
            let configured: HashSet<_> = holders.iter().map(|it| it.subject.id.clone()).collect();
            // A key of the config takes over its name.
            let stored = stored_keys(view, at)?.into_iter();
            holders.extend(stored.filter(|key| !configured.contains(&key.subject.id)));
            remove_disabled(view, earlier, &mut holders);
            holders.sort_by(|a, b| a.subject.id.cmp(&b.subject.id));

            let config = earlier.iter().rfind(|it| it.record.event == Event::ConfigRecorded);
            let mapping = config.map(|it| view.payload(it.index, "mapping")).transpose()?;
            Ok(Roster {
                policy: policy_at(view, span.end - 1)?,
                holders,
                servers: config.and_then(|it| it.record.fact("servers")),
                has_provider: config.is_some_and(|it| it.record.payloads.contains_key("mapping")),
                mapping: mapping.flatten().and_then(|it| it.read()),
                stops: stops(earlier),
                definitions: definitions(earlier),
                is_whole,
                is_lost: is_lost(view, at)?,
            })
        })
        .await
    }
}

fn side(Entry { record, .. }: &Entry) -> Option<Side> {
    record.principal.clone().zip(record.fact("kind"))
}

fn may_change_user(Entry { record, .. }: &Entry) -> bool {
    let changed = record.fact::<Vec<String>>("changed");
    changed.is_none_or(|names| names.iter().any(|name| name == "user" || name == "kind"))
}

/// The principals of the config and of the provider.
fn holders(
    view: View<'_>,
    entries: &[Entry],
    unchanged: &HashMap<Side, String>,
) -> Result<Vec<Holder>> {
    let mut latest = HashMap::new();
    // When each principal's person was last disabled.
    let mut ended = HashMap::new();
    for entry in entries {
        let ids: Vec<String> = entry.record.fact("principals").unwrap_or_default();
        ended.extend(ids.into_iter().map(|id| (id, entry.index)));
        if let Some(((id, kind), source)) = side(entry).zip(entry.record.fact("source")) {
            // A principal of the config has one side, which may change.
            latest
                .insert((id, (source == Source::Provider).then_some(kind)), (entry, kind, source));
        }
    }
    let mut holders = Vec::new();
    for ((id, _), (Entry { index, record, .. }, kind, source)) in latest {
        let key = Subject::key_in(&id).map(str::to_owned);
        // Only a key comes back from that, with another secret. The provider issues new tokens.
        let since = record.fact::<u64>("since").filter(|_| key.is_some());
        let has_ended = source == Source::Config && ended.get(&id).copied() > since;
        if record.event != Event::PrincipalSet || has_ended {
            continue;
        }
        let had_user = record.payloads.contains_key("user");
        let mut user = None;
        if had_user {
            let logged = view.payload(*index, "user")?.and_then(|it| it.read());
            user = logged.or_else(|| unchanged.get(&(id.clone(), kind)).cloned());
        }
        let roles = record.fact("roles").unwrap_or_default();
        holders.push(Holder {
            lacks_user: had_user && user.is_none(),
            subject: Subject { id: id.into(), key, user, roles },
            kind,
            source,
            record: Some(*index),
            maker: None,
        });
    }
    Ok(holders)
}

/// A stored key's row stays for good, and its roles never change. Its expiry moves only while it
/// is in force, so the last one tells when it ended.
fn stored_keys(view: View<'_>, at: Timestamp) -> Result<Vec<Holder>> {
    let created = find_all(view, &LogFilter::of_event(&Event::KeyCreated))?;
    let created: HashMap<_, _> = created.iter().map(|it| (&it.record.principal, it)).collect();
    let was_in_force = |key: &Key| {
        let mut ends = key.revoked.iter().chain(&key.expires);
        key.created.is_some_and(|created| created < at) && ends.all(|end| at < *end)
    };
    let mut holders = Vec::new();
    for key in keys::all(view)?.into_iter().filter(was_in_force) {
        let id = key.principal();
        let entry = created.get(&Some(id.clone()));
        // An erasure takes the user only from a key that has ended.
        let may_have_had_user = match entry {
            Some(entry) => entry.record.payloads.contains_key("user"),
            None => !key.is_in_force(Timestamp::now()),
        };
        holders.push(Holder {
            lacks_user: may_have_had_user && key.user.is_none(),
            record: entry.map(|it| it.index),
            subject: Subject {
                id: id.into(),
                key: Some(key.name),
                user: key.user,
                roles: key.roles,
            },
            kind: key.kind,
            source: Source::Store,
            maker: key.maker,
        });
    }
    Ok(holders)
}

fn remove_disabled(view: View<'_>, entries: &[Entry], holders: &mut Vec<Holder>) {
    let mut disabled: HashMap<_, Vec<String>> = HashMap::new();
    for Entry { record, .. } in entries {
        let Some(person) = record.principal.clone() else { continue };
        match record.event {
            Event::PersonDisabled => {
                disabled.insert(person, record.fact("principals").unwrap_or_default());
            }
            Event::PersonEnabled => _ = disabled.remove(&person),
            _ => {}
        }
    }
    let theirs: HashSet<&str> = disabled.values().flatten().map(String::as_str).collect();
    holders.retain(|Holder { subject, source, .. }| {
        let person = view.vault.person(subject).map(|person| format!("{PREFIX}{person}"));
        let is_theirs = *source == Source::Provider && theirs.contains(&*subject.id);
        !is_theirs && person.is_none_or(|person| !disabled.contains_key(&person))
    });
}

fn stops(entries: &[Entry]) -> BTreeSet<String> {
    let mut stops = BTreeSet::new();
    for Entry { record, .. } in entries {
        match (&record.event, record.fact::<String>("target")) {
            (Event::StopSet, Some(target)) => _ = stops.insert(target),
            (Event::StopLifted, Some(target)) => _ = stops.remove(&target),
            _ => {}
        }
    }
    stops
}

fn definitions(entries: &[Entry]) -> Vec<(Digest, PinState)> {
    let mut definitions: Vec<(Digest, PinState)> = Vec::new();
    let mut before_acceptance = HashMap::new();
    for Entry { record, .. } in entries.iter().filter(|it| OF_TOOLS.contains(&it.record.event)) {
        let Some(digest) = record.definition else { continue };
        let state = match record.event {
            Event::ToolPinned => PinState::Pinned,
            Event::ToolAccepted => PinState::Accepted,
            Event::ToolRejected => PinState::Rejected,
            Event::ToolUnaccepted => *before_acceptance.get(&digest).unwrap_or(&PinState::Pending),
            _ => PinState::Pending,
        };
        if state != PinState::Accepted {
            before_acceptance.insert(digest, state);
        }
        match definitions.iter_mut().find(|(known, _)| *known == digest) {
            Some(definition) => definition.1 = state,
            None => definitions.push((digest, state)),
        }
    }
    definitions
}

/// Whether `at` lies between the last record that survived a loss, and the record of that loss.
fn is_lost(view: View<'_>, at: Timestamp) -> Result<bool> {
    let spans = |record: &Record| record.fact::<Timestamp>("since").is_none_or(|since| since < at);
    for event in [Event::StoreRestored, Event::StoreWentBack] {
        let later = LogFilter { from: Some(at), ..LogFilter::of_event(&event) };
        if find_all(view, &later)?.iter().any(|entry| spans(&entry.record)) {
            return Ok(true);
        }
    }
    Ok(false)
}
