//! The records of changes to policy, roles, keys and tools.

use std::cmp::Reverse;

use lockgate_audit::Event;

use super::OF_TOOLS;
use crate::log::search::{find, policy_at};
use crate::log::{Entry, LogFilter, Period};
use crate::tx::View;
use crate::{AuditReader, Page, Paging, Result};

const OF_ACCESS: [Event; 10] = [
    Event::ConfigRecorded,
    Event::PrincipalSet,
    Event::PrincipalRemoved,
    Event::KeyCreated,
    Event::KeyRotated,
    Event::KeyRevoked,
    Event::PersonDisabled,
    Event::PersonEnabled,
    Event::StoreRestored,
    Event::StoreWentBack,
];

/// One change.
#[derive(Debug, Clone)]
pub struct Alteration {
    /// Its record, with the payloads that are kept.
    pub entry: Entry,
    /// For a policy, the version and the text of the one before, if the store has that.
    pub replaced: Option<(String, String)>,
}

impl AuditReader {
    /// The changes of a period, the latest first.
    pub async fn alterations(&self, period: Period, paging: Paging) -> Result<Page<Alteration>> {
        self.read_latest(move |view| {
            let below = paging.below();
            let limit = paging.size() as usize + 1;
            let within = |event: &Event| LogFilter {
                from: period.from,
                to: period.to,
                ..LogFilter::of_event(event)
            };
            let mut found = policies(view, &within(&Event::PolicyLoaded), below, limit)?;
            for event in OF_ACCESS.iter().chain(&OF_TOOLS) {
                let entries = find(view, &within(event), below, limit)?.into_iter();
                found.extend(entries.map(|entry| Alteration { entry, replaced: None }));
            }
            found.sort_by_key(|it| Reverse(it.entry.index));
            let mut page = paging.page(found, |it| it.entry.index.to_string());
            for Alteration { entry, .. } in &mut page.items {
                entry.payloads = view.payloads(entry.index)?;
            }
            Ok(page)
        })
        .await
    }
}

/// Each start loads the policy again, which is no change.
fn policies(
    view: View<'_>,
    loaded: &LogFilter,
    below: u64,
    limit: usize,
) -> Result<Vec<Alteration>> {
    let mut found = Vec::new();
    let mut entries = find(view, loaded, below, usize::MAX)?.into_iter().peekable();
    while found.len() < limit
        && let Some(entry) = entries.next()
    {
        if entries.peek().is_some_and(|earlier| earlier.record.policy == entry.record.policy) {
            continue;
        }
        let earlier = entry.index.checked_sub(1);
        let replaced = earlier.map(|index| policy_at(view, index)).transpose()?.flatten();
        if replaced.as_ref().map(|(version, _)| version) != entry.record.policy.as_ref() {
            found.push(Alteration { entry, replaced });
        }
    }
    Ok(found)
}
