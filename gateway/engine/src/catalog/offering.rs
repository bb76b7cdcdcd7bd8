//! Telling the store what a server offers now, so that people see what it has taken back.

use lockgate_store::Offering;
use lockgate_upstream::Dialect;
use lockgate_wire::ListKind;
use tracing::warn;

use super::Server;
use super::fetch::Entry;
use super::listing::{Offer, Part};

impl Server {
    /// Takes an answer that has just come. No call depends on this, so a failure is only logged.
    pub(super) async fn note_offering(&self, part: Part, offer: &Offer, entry: &Entry) {
        let digests = match part {
            None => offer.entries.iter().map(|(digest, _)| *digest).collect(),
            Some(ListKind::Tools) => {
                let tools = entry.listing.items.iter().filter_map(|item| item.tool.as_ref());
                tools.map(|tool| tool.digest).collect()
            }
            Some(_) => return,
        };
        let offering = Offering {
            server: self.name().to_string(),
            is_greeting: part.is_none(),
            digests,
            principal: entry.asker.principal.as_deref().map(str::to_owned),
            client: entry.asker.dialect.map(|dialect| kind(dialect, entry.session.is_modern)),
            is_shared: entry.is_shared,
            is_personal: !self.shares(part),
        };
        if let Err(error) = self.shared.pins.note_offering(offering).await {
            warn!(server = %self.name(), %error, "cannot note what a server offers");
        }
    }
}

/// All that a server can tell of a client before it gives its list.
fn kind(dialect: Dialect, is_modern_session: bool) -> String {
    let era = if is_modern_session { "modern" } else { "legacy" };
    if dialect.has_apps { format!("{era} with apps") } else { era.to_owned() }
}
