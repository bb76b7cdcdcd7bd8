//! `lockgate migrate`

use std::path::Path;

use anyhow::Result;
use lockgate_audit::{Event, Record};
use lockgate_config::StoreConfig;
use lockgate_store::{Access, Store, relocate};

use crate::block_on;
use crate::terminal::say;

pub(crate) fn run(config: &Path) -> Result<()> {
    let config = StoreConfig::load(config)?;
    let rows = relocate(&config)?;
    block_on(async {
        let store = Store::open(&config, Access::Offline)?;
        store.recorder.log(Record::of(Event::StoreMoved), None).await?;
        Ok(())
    })?;
    say(format!(
        "Moved {rows} rows to PostgreSQL. Start the replicas, and run `lockgate audit verify`."
    ));
    say(format!(
        "The store in {} can no longer be served; delete it once that passes.",
        config.data_dir.display()
    ));
    Ok(())
}
