//! Room in the store: how much one principal may take, and what is kept back for operators.

mod disk;

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

pub(crate) use disk::Disk;
use disk::Space;
use jiff::Timestamp;
use lockgate_audit::Erasure;
use parking_lot::Mutex;

use crate::tx::Tx;
use crate::{Result, Store, Upkeep};

/// About what a record takes, with its share of the indexes and of its call's row.
pub(crate) const RECORD: u64 = 512;
/// A request's bytes reach the journal and then the database, and its result may be as large.
const COPIES: u64 = 3;
/// How long a measure of the disk is good for.
const FRESH: Duration = Duration::from_millis(100);
/// Refusals that go on are logged this often.
const WARN_EVERY: Duration = Duration::from_mins(1);

/// Why a principal may add nothing to the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoRoom {
    /// Nobody may.
    #[error("the store's disk is full")]
    Full,
    /// What is left is for the others.
    #[error("the store's disk is nearly full, and this agent's payloads take more than is left")]
    Share,
    /// It has added enough for one day.
    #[error(
        "this agent has added {0} bytes to the store today, which is the limit \
         (limits.stored_per_day); the day ends at midnight UTC"
    )]
    Today(u64),
}

#[derive(Debug)]
pub(crate) struct Room {
    /// None for a database on another machine.
    disk: Option<Disk>,
    ledger: Mutex<Ledger>,
}

#[derive(Debug, Default)]
struct Ledger {
    by_principal: HashMap<String, Stored>,
    space: Option<(Space, Instant)>,
    /// What has been let in since the disk was measured.
    promised: u64,
    /// The database's own free pages.
    reusable: u64,
    warned: Option<Instant>,
}

#[derive(Debug, Default, Clone, Copy)]
struct Stored {
    total: u64,
    today: u64,
    /// The part of both that only this process knows of.
    unsaved: u64,
}

impl Store {
    /// Whether `principal` may send a request of `size` bytes, if it may add `per_day` in a day.
    pub fn room_for(&self, principal: &str, size: usize, per_day: usize) -> Result<(), NoRoom> {
        let Room { disk, ledger } = &self.writer.shared.room;
        let mut ledger = ledger.lock();
        let admitted = ledger.admit(disk.as_ref(), principal, size as u64, per_day as u64);
        // A record of each refusal would fill the disk as well.
        if let Err(cause) = admitted
            && lockgate_net::is_due(&mut ledger.warned, WARN_EVERY)
        {
            tracing::warn!(principal, %cause, "calls are refused for want of room");
        }
        admitted
    }
}

impl Upkeep {
    /// Lets an operator's writes have the reserve, if the disk is full.
    pub fn make_room(&self) {
        self.writer.shared.room.make();
    }

    /// Saves what this process has counted, learns what others have, and renews the reserve.
    pub async fn take_stock(&self) -> Result<()> {
        let Room { disk, ledger } = &self.writer.shared.room;
        disk.iter().for_each(Disk::keep_reserve);
        let day = day_of(Timestamp::now());
        let unsaved = ledger.lock().take_unsaved();
        let rows: Vec<_> = unsaved.iter().map(|(id, bytes)| (id.clone(), day, *bytes)).collect();
        let sql = "INSERT INTO stored (principal, day, bytes) ?ROWS
            ON CONFLICT (principal, day) DO UPDATE SET bytes = stored.bytes + excluded.bytes";
        if self.write(move |tx| tx.execute_for(&rows, sql)).await.is_err() {
            // The writer has logged why, and the next time tries again.
            self.writer.shared.room.count(&unsaved);
        }

        let sql = "SELECT principal, CAST(sum(bytes) AS BIGINT),
                max(CASE WHEN day = ?1 THEN bytes ELSE 0 END)
            FROM stored GROUP BY principal";
        let saved: Vec<(String, (u64, u64))> = self.all(sql, &[&day]).await?;
        let reusable = self.read(|view| view.db.reusable_bytes()).await?;

        let mut ledger = ledger.lock();
        let since = ledger.take_unsaved();
        let stored = |(id, (total, today))| (id, Stored { total, today, unsaved: 0 });
        ledger.by_principal = saved.into_iter().map(stored).collect();
        since.iter().for_each(|(principal, bytes)| ledger.add(principal, *bytes));
        ledger.reusable = reusable;
        Ok(())
    }
}

impl Room {
    pub(crate) fn new(disk: Option<Disk>) -> Self {
        Self { disk, ledger: Mutex::default() }
    }

    /// Counts what a transaction has added.
    pub(crate) fn count(&self, added: &[(String, u64)]) {
        let mut ledger = self.ledger.lock();
        added.iter().for_each(|(principal, bytes)| ledger.add(principal, *bytes));
    }

    pub(crate) fn make(&self) {
        if self.disk.as_ref().is_some_and(Disk::give_up_reserve_if_full) {
            self.ledger.lock().space = None;
        }
    }

    /// Whether there is room for nobody's calls.
    pub(crate) fn is_full(&self) -> bool {
        let mut ledger = self.ledger.lock();
        self.disk.iter().for_each(|disk| ledger.measure(disk));
        ledger.free() == Some(0)
    }
}

impl Ledger {
    fn admit(
        &mut self,
        disk: Option<&Disk>,
        principal: &str,
        size: u64,
        per_day: u64,
    ) -> Result<(), NoRoom> {
        let Stored { total, today, .. } =
            self.by_principal.get(principal).copied().unwrap_or_default();
        if today >= per_day {
            return Err(NoRoom::Today(today));
        }
        let Some(disk) = disk else { return Ok(()) };
        let wanted = size * COPIES;
        if self.space.is_none_or(|(_, measured)| measured.elapsed() > FRESH) {
            self.promised = 0;
            self.measure(disk);
        }
        // Room may have been made a moment ago.
        if self.share(total, wanted).is_err() {
            self.measure(disk);
            self.share(total, wanted)?;
        }
        self.promised += wanted;
        Ok(())
    }

    fn add(&mut self, principal: &str, bytes: u64) {
        let stored = match self.by_principal.get_mut(principal) {
            Some(stored) => stored,
            None => self.by_principal.entry(principal.to_owned()).or_default(),
        };
        stored.total += bytes;
        stored.today += bytes;
        stored.unsaved += bytes;
        self.reusable = self.reusable.saturating_sub(bytes);
    }

    fn take_unsaved(&mut self) -> Vec<(String, u64)> {
        let unsaved = self.by_principal.iter_mut().filter(|(_, stored)| stored.unsaved > 0);
        unsaved.map(|(principal, it)| (principal.clone(), mem::take(&mut it.unsaved))).collect()
    }

    fn measure(&mut self, disk: &Disk) {
        // The promises are dropped when the first measure that they followed grows stale.
        let since = self.space.map(|(_, since)| since).filter(|since| since.elapsed() <= FRESH);
        self.space = disk.space().map(|space| (space, since.unwrap_or_else(Instant::now)));
    }

    fn free(&self) -> Option<u64> {
        let (space, _) = self.space?;
        Some((space.available + self.reusable).saturating_sub(space.reserve_lacks))
    }

    /// In the last fifth of the disk, a principal may have as much as it leaves free. So there is
    /// always room for one who has little.
    fn share(&self, total: u64, wanted: u64) -> Result<(), NoRoom> {
        let (Some(free), Some((space, _))) = (self.free(), self.space) else { return Ok(()) };
        if free == 0 {
            return Err(NoRoom::Full);
        }
        let left = free.saturating_sub(self.promised + wanted);
        if left < (total + wanted).min(space.size / 5) { Err(NoRoom::Share) } else { Ok(()) }
    }
}

/// Takes what an erasure frees off the count.
pub(crate) fn forget(tx: &mut Tx<'_>, scope: &Erasure) -> Result<()> {
    match scope {
        Erasure::Principal(id) => tx.execute("DELETE FROM stored WHERE principal = ?1", &[id])?,
        Erasure::Before(time) => {
            tx.execute("DELETE FROM stored WHERE day < ?1", &[&day_of(*time)])?
        }
        Erasure::Call(_) | Erasure::Other(_) => 0,
    };
    Ok(())
}

/// The same for an archiving of the records up to `time`.
pub(crate) fn forget_until(tx: &mut Tx<'_>, time: Timestamp) -> Result<()> {
    tx.execute("DELETE FROM stored WHERE day <= ?1", &[&day_of(time)]).map(drop)
}

fn day_of(time: Timestamp) -> i64 {
    time.as_second().div_euclid(24 * 3600)
}
