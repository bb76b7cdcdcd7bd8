//! `lockgate backup` and `lockgate restore`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use lockgate_config::StoreConfig;
use lockgate_store::{Restored, back_up, restore};

use crate::terminal::{count, say};

#[derive(Debug, clap::Args)]
pub(crate) struct Backup {
    /// The folder to make
    folder: PathBuf,
    /// Leave out the secret that was made in data_dir, without which nothing can be restored
    #[arg(long)]
    without_secret: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Restore {
    /// A folder that `backup` has made
    folder: PathBuf,
    /// Move aside the store that is in data_dir
    #[arg(long)]
    replace: bool,
}

impl Backup {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let store = embedded_store(config, "pg_dump")?;
        let has_secret = back_up(&store, &self.folder, !self.without_secret).await?;
        say(format!("Copied the store to {}.", self.folder.display()));
        say("It holds the log, payloads, calls, keys and accounts, but no config or policy file.");
        say(if has_secret {
            "It holds `secret` too: whoever can read it can read all of that, and sign the log."
        } else {
            "It does not hold `secret`, and cannot be restored without it."
        });
        Ok(())
    }
}

impl Restore {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let store = embedded_store(config, "pg_dump and pg_restore")?;
        let Restored { records, denied, has_carried, replaced } =
            restore(&store, &self.folder, self.replace).await?;
        say(format!("Restored a log of {}, which verifies.", count(records, "record")));
        say(format!("Denied {}, which may have run since.", count(denied, "waiting call")));
        if let Some(aside) = replaced {
            say(format!("What was there is now in {}.", aside.display()));
        }
        say(if has_carried {
            "Its revocations, stops, erasures, rejections, disconnections and idempotency keys still hold."
        } else {
            "No whole store was replaced, so revoked keys and grants may work again, and stops, erasures, \
             rejections and disconnections be undone. Do again what matters."
        });
        say("No call is served until you run `lockgate resume --store`.");
        Ok(())
    }
}

fn embedded_store(config: &Path, instead: &str) -> Result<StoreConfig> {
    let store = StoreConfig::load(config)?;
    ensure!(
        store.postgres.is_none(),
        "the store is in PostgreSQL; use {instead}, and keep `secret`"
    );
    Ok(store)
}
