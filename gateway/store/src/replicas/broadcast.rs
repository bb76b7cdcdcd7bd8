//! What a transaction has changed, on its way to the other replicas. It goes with the commit.

use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{io, thread};

use lockgate_wire::Json;

use crate::sql::Database;
use crate::tx::View;
use crate::watch::{Changes, Watchers};
use crate::{Result, Vault};

const PURPOSE: &str = "changes";
/// A notification takes 8,000 bytes. Those of one transaction arrive together and in order.
const PIECE: usize = 7000;
const RETRY: Duration = Duration::from_millis(250);

/// Each piece is `LEASE PIECES-TO-COME TEXT`.
pub(crate) fn broadcast(view: View<'_>, lease: &str, changes: &Changes) -> Result<()> {
    let sealed = view.vault.seal_token(PURPOSE, Json::of(changes).text().as_bytes());
    let pieces = sealed.as_bytes().chunks(PIECE).map(String::from_utf8_lossy);
    let mut pieces = (0..pieces.len()).rev().zip(pieces);
    pieces.try_for_each(|(to_come, text)| view.db.notify(&format!("{lease} {to_come} {text}")))
}

/// Passes on what other replicas change, for as long as the store is open.
pub(crate) fn listen(
    database: Arc<dyn Database>,
    lease: Arc<str>,
    vault: &Arc<Vault>,
    watchers: Arc<Watchers>,
) -> io::Result<()> {
    let vault = Arc::downgrade(vault);
    let mut listener = Listener { lease, vault, watchers, sealed: String::new() };
    let listen = move || {
        while let Err(error) = database.listen(&mut |piece| listener.hear(piece)) {
            tracing::debug!(%error, "cannot hear the other replicas");
            thread::sleep(RETRY);
            if listener.vault.strong_count() == 0 {
                return;
            }
        }
    };
    thread::Builder::new().name("replicas".into()).spawn(listen).map(drop)
}

struct Listener {
    lease: Arc<str>,
    vault: Weak<Vault>,
    watchers: Arc<Watchers>,
    sealed: String,
}

impl Listener {
    /// Returns whether to listen on. No piece means that listening has just begun.
    fn hear(&mut self, piece: Option<&str>) -> bool {
        let Some(vault) = self.vault.upgrade() else { return false };
        let Some(piece) = piece else {
            self.sealed.clear();
            self.watchers.wake_all();
            self.watchers.signals.send(None).ok();
            return true;
        };
        let mut parts = piece.splitn(3, ' ');
        let (Some(from), Some(to_come), Some(text)) = (parts.next(), parts.next(), parts.next())
        else {
            return true;
        };
        if *from != *self.lease {
            self.sealed.push_str(text);
        }
        if to_come == "0"
            && let Some(plain) = vault.open_token(PURPOSE, &std::mem::take(&mut self.sealed))
            && let Ok(changes) = serde_json::from_slice::<Changes>(&plain)
        {
            self.watchers.heard.lock().add(changes.progress);
            self.watchers.wake(&changes);
            for message in changes.signals {
                self.watchers.signals.send(Some(message)).ok();
            }
        }
        true
    }
}
