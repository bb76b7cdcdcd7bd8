//! `lockgate audit changes`

use anyhow::Result;
use lockgate_admin::api::audit::Times;
use lockgate_admin::api::audit::changes::{AccessChange, AccessChanges};

use super::Period;
use crate::admin::Context;
use crate::terminal::{Line, Row, bad, bold, dim, good, note, plain, say, table, time};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    period: Period,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let admin = context.admin()?;
        let times = Times { from: self.period.from, to: self.period.to };
        let path = format!("/audit/changes?limit=1000&{}", serde_urlencoded::to_string(times)?);
        let mut changes: AccessChanges = admin.get(&path).await?;
        while let Some(cursor) = changes.next.take() {
            let page: AccessChanges = admin.get(&format!("{path}&cursor={cursor}")).await?;
            changes.items.extend(page.items);
            changes.next = page.next;
        }
        context.print(&changes, show)
    }
}

fn show(AccessChanges { items, notes, .. }: &AccessChanges) {
    if items.is_empty() {
        say("The store has no record of a change in that period.");
    } else {
        table(items);
    }
    for change in items {
        let Some(diff) = &change.diff else { continue };
        say("");
        say(bold(format!("The policy at {}:", time::exact(change.time))));
        for line in diff.lines() {
            say(match line.chars().next() {
                Some('+') => good(line),
                Some('-') => bad(line),
                _ => dim(line),
            });
        }
    }
    notes.iter().for_each(|it| note(format!("Note: {it}.")));
}

impl Row for AccessChange {
    const HEADINGS: &[&str] = &["RECORD", "TIME", "ABOUT", "BY", "CHANGE"];

    fn cells(&self) -> Vec<Line> {
        let user = self.user.as_ref().map(|user| format!(" ({user})")).unwrap_or_default();
        vec![
            plain(self.index),
            plain(time::exact(self.time)),
            plain(format!("{}{user}", self.about)),
            plain(&self.by),
            plain(&self.what),
        ]
    }
}
