//! Which calls touched a customer, an account or a file.

use std::ops::AddAssign;

use lockgate_audit::Words;
use lockgate_engine::Engine;
use lockgate_store::{LogFilter, Paging};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Entry, Found};
use crate::api::Page;
use crate::problem::{Problem, Result};

/// What one page of a search by `text` has read, and what it could not.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
pub struct Searched {
    /// The payloads that were read.
    pub payloads: u64,
    /// Of those, the ones that are kept with their secrets masked.
    pub masked: u64,
    /// The payloads that are erased.
    pub erased: u64,
    /// The payloads that were never kept, by configuration.
    pub withheld: u64,
    /// The records in archives that reach into the period. Each page gives the same number.
    pub archived: u64,
    /// The records that this page has covered.
    pub records: u64,
    /// The records that are left for further pages. The search is finished when this is 0.
    pub left: u64,
}

/// Every page is recorded, since anybody can begin with a cursor. The words are not: they would
/// outlive the erasure of the calls that they found.
pub(super) async fn search(
    engine: &Engine,
    actor: String,
    text: &str,
    filter: LogFilter,
    paging: Paging,
) -> Result<Found<Entry>> {
    let words = text.parse::<Words>().map_err(Problem::bad_request)?;
    let search = engine.audit().search_text(filter.clone(), words, paging).await?;
    engine.record_search(actor, &search).await?;

    let archives = engine.audit().archives(filter.period()).await?;
    let searched = Searched {
        payloads: search.read,
        masked: search.masked,
        erased: search.erased,
        withheld: search.withheld,
        archived: archives.iter().map(|it| it.span.end - it.span.start).sum(),
        records: search.covered.end - search.covered.start,
        left: search.left,
    };
    let page = Page {
        items: search.found.into_iter().map(|it| Entry::new(it.index, it.record)).collect(),
        next: (search.left > 0).then(|| search.covered.start.to_string()),
    };
    let mut found = Found::explained(engine, page, &filter).await?;
    found.notes.extend(searched.notes());
    Ok(Found { searched: Some(searched), ..found })
}

impl Searched {
    /// Why a call may have touched what was looked for, and yet not be found.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let gaps = [
            ("payloads not searched, since they are erased", self.erased),
            ("payloads not searched, since the config withholds them", self.withheld),
            ("payloads searched with their secrets masked", self.masked),
            ("records not searched, since they are archived", self.archived),
            ("the search is unfinished; records left", self.left),
        ];
        gaps.into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(gap, count)| format!("{gap}: {count}"))
    }
}

/// Adds the next page.
impl AddAssign for Searched {
    fn add_assign(&mut self, next: Self) {
        self.payloads += next.payloads;
        self.masked += next.masked;
        self.erased += next.erased;
        self.withheld += next.withheld;
        self.records += next.records;
        self.archived = next.archived;
        self.left = next.left;
    }
}
