//! What `connect --write` has changed for one client, so that it can be taken back.
//!
//! Each step is noted before it is taken, and taking back one that was never taken does no harm.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use lockgate_audit::Digest;
use lockgate_config::ImportContext;
use lockgate_config::connect::{Client, Edit, edited};
use serde::{Deserialize, Serialize};

use crate::clients::{self, ClientFile};
use crate::private;
use crate::whole_file::{replace, write_private};

const FILE: &str = "changes.json";

/// While it is open, no other command changes this client's files.
#[derive(Debug)]
pub(super) struct Journal {
    folder: PathBuf,
    steps: Vec<Step>,
    _lock: File,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    /// A key was made in the store of this config.
    Key {
        name: String,
        config: PathBuf,
    },
    File(Change),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Change {
    pub(super) path: PathBuf,
    /// The file as it was, if there was one.
    copy: Option<PathBuf>,
    /// Of the file as it was left.
    digest: Digest,
    reverse: Vec<Edit>,
}

impl Journal {
    pub(super) fn open(client: Client) -> Result<Self> {
        let folder = private::own_folder()?.join("clients").join(client.name());
        let lock = private::make(&folder).and_then(|()| File::create(folder.join("lock")));
        let lock = lock.and_then(|file| file.lock().map(|()| file));
        let _lock = lock.with_context(|| cannot_write(&folder))?;
        let file = folder.join(FILE);
        // The parser's own message could quote a secret.
        let steps =
            clients::bytes(&file)?.map_or(Some(Vec::new()), |it| serde_json::from_slice(&it).ok());
        let steps = steps
            .with_context(|| format!("{} is damaged; the copies are beside it", file.display()))?;
        Ok(Self { folder, steps, _lock })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn last(&self) -> Option<Step> {
        self.steps.last().cloned()
    }

    pub(super) fn note(&mut self, step: Step) -> Result<()> {
        self.steps.push(step);
        self.save()
    }

    pub(super) fn forget_last(&mut self) -> Result<()> {
        self.steps.pop();
        self.save()
    }

    /// Edits a file, and keeps a copy. A file that is given a key is left to its owner's eyes alone.
    pub(super) fn edit(
        &mut self,
        path: &Path,
        edits: &[Edit],
        reverse: Vec<Edit>,
        has_key: bool,
    ) -> Result<()> {
        let before = clients::bytes(path)?;
        ensure!(before.is_some() || !path.is_symlink(), "{} is a link to nothing", path.display());
        let after = rewritten(path, before.as_deref().unwrap_or_default(), edits)?;
        let copy = before.as_ref().map(|before| self.copy(path, before)).transpose()?;
        // A link stays a link.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let digest = Digest::of(&after);
        self.note(Step::File(Change { path: path.clone(), copy, digest, reverse }))?;
        let written = if has_key || before.is_none() {
            // A rename would not ask whether the file may be written.
            let may_write =
                before.map_or(Ok(()), |_| File::options().append(true).open(&path).map(drop));
            let folder = may_write.and_then(|()| private::make(&path.with_file_name("")));
            folder.and_then(|()| write_private(&path, &after))
        } else {
            replace(&path, &after)
        };
        written.with_context(|| cannot_write(&path))
    }

    /// Puts back the very bytes, unless the file has changed since. Then only the entries go back,
    /// and none over a newer one. Returns what is left for a person to do.
    pub(super) fn take_back(&self, change: &Change) -> Result<Option<String>> {
        let Change { path, copy, digest, reverse } = change;
        let by_hand = |why: &str| {
            Some(format!("{} {why}; its copy is {}", path.display(), copy.as_ref()?.display()))
        };
        let Some(now) = clients::bytes(path)? else { return Ok(by_hand("is gone")) };
        let before = copy.as_deref().map(clients::bytes).transpose()?.flatten();
        let is_as_left = Digest::of(&now) == *digest;
        let mut left = None;
        let written = match before {
            Some(before) if before == now => Ok(()),
            Some(before) if is_as_left => replace(path, &before),
            None if is_as_left && copy.is_none() => fs::remove_file(path),
            _ => {
                let servers = ClientFile::read(path, &ImportContext::of_process(path)?)?.servers;
                let (newer, free): (Vec<_>, Vec<_>) = reverse.iter().cloned().partition(|edit| {
                    servers.iter().any(|it| {
                        it.edit.is_at_place_of(edit)
                            && !it.is_gateway
                            && it.edit.entry != edit.entry
                    })
                });
                left =
                    newer.first().and_then(|it| by_hand(&format!("keeps its newer `{}`", it.name)));
                self.copy(path, &now)?;
                replace(path, &rewritten(path, &now, &free)?)
            }
        };
        written.map(|()| left).with_context(|| cannot_write(path))
    }

    fn copy(&self, path: &Path, bytes: &[u8]) -> Result<PathBuf> {
        let time = Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f");
        let copy =
            self.folder.join(format!("{time}-{}", path.file_name().unwrap_or_default().display()));
        write_private(&copy, bytes).with_context(|| cannot_write(&copy))?;
        Ok(copy)
    }

    fn save(&self) -> Result<()> {
        let file = self.folder.join(FILE);
        write_private(&file, &serde_json::to_vec_pretty(&self.steps)?)
            .with_context(|| cannot_write(&file))
    }
}

/// The file after `edits`, with the line ends that it has.
fn rewritten(path: &Path, bytes: &[u8], edits: &[Edit]) -> Result<Vec<u8>> {
    let text = edited(&clients::decode(path, bytes)?, edits)?;
    let has_returns = bytes.contains(&b'\r');
    Ok(if has_returns { text.replace('\n', "\r\n") } else { text }.into_bytes())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
