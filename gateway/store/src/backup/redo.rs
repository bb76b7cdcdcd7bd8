//! What people have erased, rejected and disconnected in a replaced store, which a restore does again.

use std::path::Path;

use lockgate_audit::{Erasure, Event, Record};

use crate::sql::{Database, Sqlite};
use crate::{OFFLINE_ACTOR, Pin, PinState, Result, Review, Store};

const PIN: &str = "server, tool, digest, definition, state, seen";

pub(super) struct Redo {
    /// The index of the replaced store's first record that was not archived.
    start: u64,
    /// Erasures and disconnections, each with its index.
    lines: Vec<(u64, String)>,
    rejected: Vec<Pin>,
    /// Some of these may be accepted in the backup, which has been undone since.
    pending: Vec<Pin>,
}

impl Redo {
    /// It reads only what every format of the store has.
    pub(super) fn read(database: &Path) -> Result<Self> {
        let db = Sqlite::new(database.to_owned()).connect()?;
        let events = [Event::AuditErased, Event::AccountDisconnected];
        let [erased, disconnected] = events.map(|it| format!("%\"{}\"%", it.as_str()));
        let lines = "SELECT seq, line FROM records WHERE line LIKE ?1 OR line LIKE ?2 ORDER BY seq";
        let pins = format!("SELECT {PIN} FROM pins WHERE state = ?1");
        Ok(Self {
            start: db.one("SELECT coalesce(min(seq), 0) FROM records", &[])?.unwrap_or_default(),
            lines: db.all(lines, &[&erased, &disconnected])?,
            rejected: db.all(&pins, &[&PinState::Rejected])?,
            pending: db.all(&pins, &[&PinState::Pending])?,
        })
    }

    /// Whether the replaced log still has all that came after a backup of `size` records.
    pub(super) fn reaches_back_to(&self, size: u64) -> bool {
        self.start <= size
    }

    pub(super) async fn apply(&self, store: &Store) -> Result<()> {
        for pin in &self.rejected {
            reject(store, pin.clone()).await?;
        }
        for pin in &self.pending {
            undo(store, pin.clone()).await?;
        }
        let mut erasures = Vec::new();
        let mut before = None;
        for record in unknown_to(store, self.lines.clone()).await? {
            if record.event == Event::AccountDisconnected
                && let Some(id) = record.detail.get("account").and_then(|id| id.as_str())
            {
                store.accounts.disconnect_account(id.into(), OFFLINE_ACTOR.into()).await?;
            }
            match record.erasure {
                // Retention makes one of these an hour, and the latest covers the others.
                Some(Erasure::Before(time)) => before = before.max(Some(time)),
                Some(scope) if !erasures.contains(&scope) => erasures.push(scope),
                _ => {}
            }
        }
        for scope in erasures.into_iter().chain(before.map(Erasure::Before)) {
            store.upkeep.erase(scope, Some(OFFLINE_ACTOR.into()), None).await?;
        }
        Ok(())
    }
}

/// The backup may never have seen the definition, and must not take it on trust at first sight.
async fn reject(store: &Store, pin: Pin) -> Result<()> {
    let known = store.reader.pin(&pin.server, &pin.tool, pin.digest).await?;
    if known.is_some_and(|it| it.state == PinState::Rejected) {
        return Ok(());
    }
    let Pin { server, tool, digest, .. } = pin.clone();
    let sql =
        format!("INSERT INTO pins ({PIN}) VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING");
    store.write(move |tx| tx.execute(&sql, &[&pin])).await?;
    store.pins.review(server, tool, digest, Review::Reject, OFFLINE_ACTOR.into()).await.map(drop)
}

async fn undo(store: &Store, Pin { server, tool, digest, .. }: Pin) -> Result<()> {
    let known = store.reader.pin(&server, &tool, digest).await?;
    if known.is_some_and(|it| it.state == PinState::Accepted) {
        store.pins.review(server, tool, digest, Review::Undo, OFFLINE_ACTOR.into()).await?;
    }
    Ok(())
}

/// An index alone does not tell: after an earlier restore, two logs differ at the same one.
async fn unknown_to(store: &Store, lines: Vec<(u64, String)>) -> Result<Vec<Record>> {
    store
        .write(move |tx| {
            let mut unknown = Vec::new();
            for (index, line) in &lines {
                let own = tx.db.one("SELECT line FROM records WHERE seq = ?1", &[index])?;
                if own.as_ref() != Some(line) {
                    unknown.extend(serde_json::from_str::<Record>(line).ok());
                }
            }
            Ok(unknown)
        })
        .await
}
