//! `lockgate audit list --text`

use anyhow::Result;
use lockgate_admin::api::audit::{Entry, Filter, Found, Searched};

use super::progress;
use super::which::explain;
use crate::admin::{Context, segment};
use crate::terminal::{count, note, say, table, warning};

/// Follows the search's pages until it has `limit` records, or there are no more.
pub(super) async fn search(context: &Context, filter: Filter, limit: usize) -> Result<()> {
    let admin = context.admin()?;
    let query = serde_urlencoded::to_string(&filter)?;
    let bar = progress("searching")?;
    let mut total = Searched::default();
    let mut items = Vec::new();
    let mut cursor = String::new();
    let next = loop {
        let wanted = limit - items.len();
        let path = format!("/audit?limit={wanted}&cursor={}&{query}", segment(&cursor));
        let page: Found<Entry> = admin.get(&path).await?;
        items.extend(page.items);
        total += page.searched.unwrap_or_default();
        bar.set_length(total.records + total.left);
        bar.set_position(total.records);
        match page.next {
            Some(next) if items.len() < limit => cursor = next,
            next => break next,
        }
    };
    drop(bar);

    let found = Found { items, next, notes: total.notes().collect(), searched: Some(total) };
    context.print(&found, |found| {
        if found.items.is_empty() {
            say(format!("No match in the {} searched.", count(total.payloads, "payload")));
        } else {
            table(&found.items);
        }
    })?;
    found.notes.iter().for_each(warning);
    if found.next.is_some() {
        note(format!("These are the latest {limit}; --limit N searches on."));
    }
    explain(&admin, "/audit", &Filter { text: None, ..filter }).await
}
