//! The disk of an embedded store, and the file that keeps some of it for operators.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::open::private_file;

/// The file in `data_dir`.
const FILE: &str = "reserve";
/// Erasing a payload writes all of it to the journal, and the largest has 16 MiB by default.
const RESERVE: u64 = 48 << 20;

#[derive(Debug, Clone)]
pub(crate) struct Disk {
    folder: PathBuf,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Space {
    pub(super) size: u64,
    pub(super) available: u64,
    /// How much of that belongs in the reserve.
    pub(super) reserve_lacks: u64,
}

impl Disk {
    pub(crate) fn of(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    /// None for a file system that does not tell.
    pub(super) fn space(&self) -> Option<Space> {
        let lockgate_system::Space { size, available } = lockgate_system::space(&self.folder)?;
        let kept = fs::metadata(self.folder.join(FILE)).map_or(0, |file| file.len());
        let reserve_lacks = reserve_of(size).saturating_sub(kept);
        Some(Space { size, available, reserve_lacks })
    }

    /// Fills the reserve, if as much again stays free.
    pub(crate) fn keep_reserve(&self) {
        let Some(Space { size, available, reserve_lacks }) = self.space() else { return };
        if reserve_lacks == 0 || available < reserve_lacks + reserve_of(size) {
            return;
        }
        let Ok(file) = private_file(&self.folder.join(FILE)) else { return };
        if let Err(error) = allocate(&file, reserve_of(size), reserve_lacks) {
            tracing::debug!(%error, "the disk's reserve is not whole");
        }
    }

    /// Returns whether it did.
    pub(crate) fn give_up_reserve_if_full(&self) -> bool {
        let is_full = self.space().is_some_and(|it| it.available < reserve_of(it.size) / 2);
        let is_given_up = is_full && fs::remove_file(self.folder.join(FILE)).is_ok();
        if is_given_up {
            tracing::warn!("the store's disk is full, and its reserve is left to operators");
        }
        is_given_up
    }
}

fn reserve_of(disk_size: u64) -> u64 {
    RESERVE.min(disk_size / 8)
}

fn allocate(mut file: &fs::File, size: u64, lacking: u64) -> io::Result<()> {
    lockgate_system::allocate(file, size)
        .or_else(|_| io::copy(&mut io::repeat(0).take(lacking), &mut file).map(drop))
}
