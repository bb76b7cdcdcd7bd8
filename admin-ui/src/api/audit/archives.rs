//! Saying where archived records went.

use jiff::SignedDuration;
use lockgate_core::CallId;
use lockgate_engine::Engine;
use lockgate_store::{Archived, LogFilter, Period};

use crate::problem::{Problem, Result};

/// More archives than this are told of as one.
const MAX_NAMED: usize = 3;

/// Tells of the archives that may hold records which `filter` would match.
pub(crate) async fn reached_by(engine: &Engine, filter: &LogFilter) -> Result<Vec<String>> {
    if let Some(call) = &filter.call {
        return Ok(Vec::from_iter(of_call(engine, call).await?));
    }
    Ok(describe_all(&engine.audit().archives(filter.period()).await?))
}

/// Tells where a call's first records went, if it is old enough to have been archived.
pub(crate) async fn of_call(engine: &Engine, id: &str) -> Result<Option<String>> {
    let id = CallId::from(id);
    let archive = match engine.reader().story(id.clone()).await? {
        Some(story) => {
            let archives = engine.audit().archives(Period::default()).await?;
            archives.into_iter().find(|it| it.span.contains(&story.call.first_record))
        }
        None => {
            let Some(minted) = id.minted() else { return Ok(None) };
            // Records' times are cut to the millisecond.
            let from = minted.checked_sub(SignedDuration::from_millis(1)).ok();
            engine.audit().archives(Period { from, to: None }).await?.into_iter().next()
        }
    };
    Ok(archive
        .map(|archive| format!("the call dates from an archived time: {}", describe(&archive))))
}

/// Says that the store does not have this call, and where it went if it may have had it.
pub(crate) async fn no_such_call(engine: &Engine, id: &str) -> Result<Problem> {
    let cause = of_call(engine, id).await?;
    Ok(Problem::not_found(cause.unwrap_or_else(|| "there is no call with that id".into())))
}

pub(super) fn describe_all(archives: &[Archived]) -> Vec<String> {
    match archives {
        [first, .., last] if archives.len() > MAX_NAMED => vec![format!(
            "records {} to {} were archived in {} bundles; give a shorter period to be told where \
             each is",
            first.span.start,
            last.span.end - 1,
            archives.len()
        )],
        few => few.iter().map(describe).collect(),
    }
}

fn describe(Archived { span, until, time, actor, place }: &Archived) -> String {
    let parts = [
        Some(format!("records {} to {}", span.start, span.end - 1)),
        until.map(|until| format!(" (up to {until:.0})")),
        Some(" were archived".into()),
        actor.as_ref().map(|actor| format!(" by {actor}")),
        time.map(|time| format!(" at {time:.0}")),
        Some(", and are now only in that bundle".into()),
        place.as_ref().map(|place| format!(", which was saved as `{place}`")),
    ];
    parts.into_iter().flatten().collect()
}
