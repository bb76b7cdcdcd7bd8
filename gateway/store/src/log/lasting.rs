//! The texts that records name by a version or a digest.

use lockgate_audit::{Digest, Event, Record};
use lockgate_wire::Json;

use super::{LogFilter, search};
use crate::tx::View;
use crate::{AuditReader, Result};

impl AuditReader {
    /// The text of the policy with this version, unless it is archived or erased.
    pub async fn policy_named(&self, version: String) -> Result<Option<String>> {
        let filters =
            [Event::PolicyLoaded, Event::AuditArchived].map(|it| LogFilter::of_event(&it));
        let is_it = move |record: &Record| record.policy.as_ref() == Some(&version);
        let text = self.read(move |view| brought(view, &filters, "policy", is_it)).await?;
        Ok(text.and_then(|text| text.read()))
    }

    /// The definition of a server's tool that has this digest, unless it is archived or erased.
    pub async fn definition_named(
        &self,
        server: &str,
        tool: &str,
        digest: Digest,
    ) -> Result<Option<Json>> {
        let filters = [Event::ToolPinned, Event::ToolAccepted, Event::ToolChanged].map(|event| {
            let (server, tool) = (Some(server.into()), Some(tool.into()));
            LogFilter { server, tool, ..LogFilter::of_event(&event) }
        });
        let is_it = move |record: &Record| record.definition == Some(digest);
        self.read(move |view| brought(view, &filters, "definition", is_it)).await
    }
}

/// The payload `name` of any record that matches one of `filters`, is the one, and still has it.
fn brought(
    view: View<'_>,
    filters: &[LogFilter],
    name: &str,
    is_it: impl Fn(&Record) -> bool,
) -> Result<Option<Json>> {
    for filter in filters {
        for entry in search::find_all(view, filter)?.iter().filter(|it| is_it(&it.record)) {
            if let Some(payload) = view.payload(entry.index, name)? {
                return Ok(Some(payload));
            }
        }
    }
    Ok(None)
}
