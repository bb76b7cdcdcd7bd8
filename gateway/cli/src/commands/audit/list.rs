//! `lockgate audit list`

use std::time::Duration;

use anyhow::Result;
use lockgate_admin::api::Page;
use lockgate_admin::api::audit::{Entry, Filter, Span};
use lockgate_audit::Stage;

use super::which::{Which, explain};
use crate::admin::{Admin, Context};
use crate::commands::calls::target;
use crate::signals::Signals;
use crate::terminal::{self, Line, Row, dim, mark, note, plain, say, time};

/// How often a log that is followed is asked for more.
const POLL: Duration = Duration::from_millis(250);
/// Records that are searched in one request, so that a busy log costs little memory.
const STRIDE: u64 = 1000;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    which: Which,
    /// Whose kept arguments, result or notes have each of these words, in any case
    #[arg(long, value_name = "WORDS", conflicts_with = "follow", allow_hyphen_values = true)]
    text: Option<String>,
    /// How many records at most, the latest first
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
    /// Print those, the earliest first, and then each new one as it comes; with --json, one a line
    #[arg(long, short, conflicts_with = "to")]
    follow: bool,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let Self { which, text, limit, follow } = self;
        let filter = Filter { text, ..Filter::from(which) };
        if filter.text.is_some() {
            return super::text::search(context, filter, limit).await;
        }
        let admin = context.admin()?;
        if follow {
            explain(&admin, "/audit", &filter).await?;
            let following = self::follow(&admin, filter, limit, context.json);
            return Signals::catch()?.unless_received(following).await.unwrap_or(Ok(()));
        }
        let mut entries = admin.first(limit.saturating_add(1), "/audit", &filter).await?;
        let is_cut = entries.len() > limit;
        entries.truncate(limit);
        context.list::<Entry>(entries, "No record matches.")?;
        if is_cut {
            note(format!("These are the latest {limit}; --limit N shows more."));
            return Ok(());
        }
        explain(&admin, "/audit", &filter).await
    }
}

async fn follow(admin: &Admin, mut filter: Filter, limit: usize, json: bool) -> Result<()> {
    let size = async || admin.get::<Span>("/audit/span").await.map(|span| span.end);
    let mut next = size().await?;
    let mut entries: Vec<Entry> = admin.first(limit.max(1), "/audit", &filter).await?;
    next = entries.first().map_or(next, |latest| next.max(latest.index + 1));
    entries.truncate(limit);
    while !terminal::is_closed() {
        for entry in entries.iter().rev() {
            if json {
                terminal::json_line(entry)?;
            } else {
                say(entry.cells().into_iter().fold(Line::default(), |line, it| line + it + "  "));
            }
        }
        let mut end = size().await?;
        while end <= next {
            tokio::time::sleep(POLL).await;
            end = size().await?;
        }
        (end, filter.after) = (end.min(next + STRIDE), next.checked_sub(1));
        let query = serde_urlencoded::to_string(&filter)?;
        let page = format!("/audit?limit={STRIDE}&cursor={end}&{query}");
        (entries, next) = (admin.get::<Page<Entry>>(&page).await?.items, end);
    }
    Ok(())
}

impl Row for Entry {
    const HEADINGS: &[&str] = &["INDEX", "TIME", "EVENT", "PRINCIPAL", "TARGET", "CALL", "DETAIL"];

    fn cells(&self) -> Vec<Line> {
        let record = &self.record;
        let text = |member: &Option<String>| member.clone().unwrap_or_default();
        let detail = [
            record.outcome.map(|outcome| outcome.to_string()),
            record.decision.filter(|_| record.observed).map(|it| format!("observed {it}")),
            record.actor.as_ref().map(|actor| format!("by {actor}")),
            self.denied_by.as_ref().map(|cause| format!("denied by {cause}")),
            Some(record.rules.join(", ")).filter(|it| !it.is_empty() && self.denied_by.is_none()),
            record.grants().next().filter(|_| record.call.is_some()).map(|_| "by a grant".into()),
            matches!(record.stage(), Some(Stage::Unsent(_))).then(|| "never sent".into()),
        ];
        vec![
            dim(self.index),
            plain(time::exact(record.time)),
            mark(&record.event),
            plain(text(&record.principal)),
            plain(target(&text(&record.server), &text(&record.tool))),
            dim(text(&record.call)),
            plain(detail.into_iter().flatten().collect::<Vec<_>>().join("; ")),
        ]
    }
}
