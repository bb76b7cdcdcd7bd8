//! `lockgate audit exceptions`

use anyhow::Result;
use lockgate_admin::api::audit::{Caveats, ExceptionItem, ExceptionList, Exceptions, Times};

use super::Period;
use crate::admin::Context;
use crate::terminal::{Line, Row, bold, dim, mark, plain, say, table, time, warning};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    period: Period,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let Period { from, to } = self.period;
        let path =
            format!("/audit/exceptions?{}", serde_urlencoded::to_string(Times { from, to })?);
        let exceptions: Exceptions = context.admin()?.get(&path).await?;
        warn_of(&exceptions.caveats);
        context.print(&exceptions, |exceptions| exceptions.kinds.iter().for_each(show))
    }
}

/// Says why an answer about a period may be wrong or short.
pub(super) fn warn_of(Caveats { fault, archived }: &Caveats) {
    if let Some(fault) = fault {
        warning(format!("the log does not verify, so this cannot be relied on: {fault}"));
    }
    archived.iter().for_each(warning);
}

fn show(ExceptionList { title, total, items, .. }: &ExceptionList) {
    say(bold(title) + format!(": {total}"));
    if items.is_empty() {
        return;
    }
    table(&Vec::from(items.clone()));
    if *total > items.len() as u64 {
        say(format!("These are the latest {}; --to TIME shows earlier ones.", items.len()));
    }
    say("");
}

impl Row for ExceptionItem {
    const HEADINGS: &[&str] = &["INDEX", "TIME", "EVENT", "BY", "CALL", "ABOUT"];

    fn cells(&self) -> Vec<Line> {
        vec![
            dim(self.index),
            plain(time::exact(self.time)),
            mark(&self.event),
            plain(self.actor.as_deref().unwrap_or_default()),
            dim(self.call.as_deref().unwrap_or_default()),
            plain(&self.about),
        ]
    }
}
