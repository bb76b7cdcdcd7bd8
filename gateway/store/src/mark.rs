//! The mark: one record's place and hash, kept apart from the database. A store that lacks that
//! record has gone back in time, whatever its size.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{io, mem};

use lockgate_audit::{Digest, Event, leaf_hash};
use lockgate_config::StoreConfig;
use serde::{Deserialize, Serialize};

use crate::open::{make_data_dir, private_file};
use crate::tx::View;
use crate::{Access, Error, Result, log};

/// The file in `data_dir`.
pub(crate) const MARK: &str = "mark";

/// The records that are marked, besides those of calls that are held or known from their repeats.
pub(crate) const MARKED: &[Event] = &[
    Event::StopSet,
    Event::KeyRevoked,
    Event::KeyRotated,
    Event::PersonDisabled,
    Event::GrantRevoked,
    Event::ToolRejected,
    Event::ToolUnaccepted,
    Event::AccountDisconnected,
    Event::SignedOut,
    Event::TokensRevoked,
    Event::AuditErased,
    Event::GatewayStarted,
    Event::GatewayStopped,
];

/// A record's index, and the hash of its line.
pub(crate) type Place = (u64, Digest);

/// How far some commits have got.
#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// Their last record.
    pub(crate) last: Option<Place>,
    /// Harm could come of losing them, so the file must name that before any is acknowledged.
    pub(crate) is_due: bool,
}

#[derive(Default)]
pub(crate) struct Mark {
    /// None for a replica with no disk.
    file: Option<PathBuf>,
    latest: Progress,
    /// Of other replicas, which may be gone when the loss shows. It has yet to be checked.
    pub(crate) heard: Progress,
    /// The file names a record that is known to be lost.
    is_void: bool,
}

impl Progress {
    pub(crate) fn add(&mut self, later: Self) {
        self.last = later.last.or(self.last);
        self.is_due |= later.is_due;
    }

    fn is_before(self, place: &Place) -> bool {
        self.last.is_none_or(|last| last.0 < place.0)
    }
}

impl Mark {
    /// Only a gateway makes the file, so that a command run by another user cannot come to own it.
    pub(crate) fn open(config: &StoreConfig, access: Access) -> Result<Self> {
        let path = config.data_dir.join(MARK);
        if access == Access::Serve {
            match make_data_dir(&config.data_dir).and_then(|()| private_file(&path)) {
                Ok(_) => {}
                Err(error) if config.postgres.is_none() || path.exists() => return Err(error),
                Err(error) => tracing::warn!(%error, "the mark is kept in memory alone"),
            }
        }
        Ok(Self { file: path.exists().then_some(path), ..Self::default() })
    }

    /// How many records the log is known to have had, if it lacks the last of those.
    pub(crate) fn check(&mut self, view: View<'_>) -> Result<Option<u64>> {
        let on_disk = self.file.as_deref().map(read).transpose()?.flatten();
        let on_disk = on_disk.filter(|it| self.latest.is_before(it));
        let mut known = None;
        for (index, leaf) in [self.latest.last, self.heard.last, on_disk].into_iter().flatten() {
            let line =
                view.db.one::<String>("SELECT line FROM records WHERE seq = ?1", &[&index])?;
            let is_lost = match line {
                Some(line) => leaf_hash(line.as_bytes()) != leaf,
                // What has been archived can no longer be compared, and was there to be archived.
                None => index >= log::stored(view)?.start,
            };
            if is_lost {
                known = known.max(Some(index + 1));
            }
        }
        self.is_void |= known.is_some();
        Ok(known)
    }

    /// Notes a commit, and returns once the file names it, if that is due.
    pub(crate) fn advance(&mut self, commit: Progress) -> Result<()> {
        let mut heard = mem::take(&mut self.heard);
        heard.last = heard.last.filter(|it| self.latest.is_before(it));
        self.latest.add(heard);
        self.latest.add(commit);
        let is_due = self.latest.is_due || self.is_void;
        if let (true, Some(path), Some(place)) = (is_due, &self.file, self.latest.last) {
            let file = lockgate_system::private_file().write(true).create(true).open(path);
            let file = file.map_err(Error::file(path))?;
            // A command beside the gateway may have marked a later record meanwhile.
            file.lock().map_err(Error::file(path))?;
            let before = read(path)?;
            if self.is_void || before.is_none_or(|(index, _)| index < place.0) {
                write(&file, path, place, before.is_none()).map_err(Error::file(path))?;
            }
        }
        self.latest.is_due = false;
        self.is_void = false;
        Ok(())
    }
}

/// None for a store that has had no mark.
pub(crate) fn read(path: &Path) -> Result<Option<Place>> {
    let text = match fs::read_to_string(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        Ok(text) if text.is_empty() => return Ok(None),
        read => read.map_err(Error::file(path))?,
    };
    let words = text.trim().split_once(' ');
    let place = words.and_then(|(index, leaf)| index.parse().ok().zip(leaf.parse().ok()));
    place.map(Some).ok_or(Error::Damaged("the file `mark` in data_dir"))
}

/// Every mark is as long as the last and lies within one sector, so it needs no new room, and no
/// crash tears it.
fn write(mut file: &File, path: &Path, (index, leaf): Place, is_first: bool) -> io::Result<()> {
    file.write_all(format!("{index:020} {leaf}\n").as_bytes())?;
    file.sync_data()?;
    if is_first {
        lockgate_system::flush_name(path)?;
    }
    Ok(())
}
