//! The files of a set-up that is under way. Half of one would stand in the way of the next attempt,
//! so they go unless they are kept.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

#[derive(Debug, Default)]
pub(super) struct Draft {
    files: Vec<PathBuf>,
    folder: Option<PathBuf>,
}

impl Draft {
    /// Never overwrites.
    pub(super) fn create(
        &mut self,
        path: &Path,
        text: &str,
        mut options: OpenOptions,
    ) -> Result<()> {
        let mut write = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = options.write(true).create_new(true).open(path)?;
            self.files.push(path.to_owned());
            file.write_all(text.as_bytes())
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Takes charge of a folder that is about to be made.
    pub(super) fn will_make(&mut self, folder: &Path) {
        self.folder = Some(folder.to_owned());
    }

    pub(super) fn keep(mut self) {
        (self.files, self.folder) = (Vec::new(), None);
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.files.iter().for_each(|file| drop(fs::remove_file(file)));
        self.folder.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
    }
}
