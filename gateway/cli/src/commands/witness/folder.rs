//! A witness, and the folder that is its memory.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use lockgate_audit::witness::{Cosigner, Refusal, Submission, WitnessKey};
use lockgate_audit::{Checkpoint, Digest, Keyring};
use parking_lot::Mutex;

use crate::whole_file::write_private;
use tracing::{error, info, warn};

const SECRET: &str = "secret";

#[derive(Debug)]
pub(super) struct Witness {
    folder: PathBuf,
    cosigner: Cosigner,
    trusted: Keyring,
    /// Two requests, or two processes, that read the same checkpoint could each cosign a fork of it.
    turn: Mutex<File>,
}

impl Witness {
    /// Makes the folder and the key if there are none.
    pub(super) fn open(folder: &Path, trusted: Keyring) -> Result<Self> {
        crate::private::make(folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock().context("another witness is using it")?;
        refuse_forgotten_logs(folder, &trusted)?;
        if !fs::exists(folder.join(SECRET))? {
            write_private(&folder.join(SECRET), &rand::random::<[u8; 32]>())?;
        }
        let seed = <[u8; 32]>::try_from(fs::read(folder.join(SECRET))?);
        let seed = seed.ok().context("its `secret` is damaged")?;
        let name = format!("lockgate-witness/{:.16}", Digest::of(&seed).to_string());
        let cosigner = Cosigner::from_seed(&name, seed)?;
        write_private(&folder.join("key"), format!("{}\n", cosigner.key()).as_bytes())?;
        Ok(Self { folder: folder.to_owned(), cosigner, trusted, turn: lock.into() })
    }

    pub(super) fn key(&self) -> WitnessKey {
        self.cosigner.key()
    }

    /// The last checkpoint that it has cosigned for the log whose origin has this digest.
    pub(super) fn latest(&self, log: Digest) -> io::Result<Option<String>> {
        match fs::read_to_string(self.folder.join(checkpoint_file(log))) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some),
        }
    }

    /// Answers `add-checkpoint` with a signature line. It blocks.
    pub(super) fn add(&self, body: &[u8]) -> Result<Result<String, Refusal>> {
        let opened = Submission::parse(body).and_then(|it| Ok((it.open(&self.trusted)?, it)));
        let ((origin, new, note), submission) = match opened {
            Ok(opened) => opened,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let log = Digest::of(origin.as_bytes());
        let size = new.size;

        let _turn = self.turn.lock();
        let latest = self.latest(log)?.as_deref().map(Checkpoint::of_kept).transpose()?;
        if let Err(refusal) = submission.check(latest, &new) {
            match refusal {
                Refusal::Inconsistent => {
                    let evidence = format!("{log}.refused-{size}-{}", new.root);
                    write_private(&self.folder.join(&evidence), body)?;
                    error!(origin, size, evidence, "refused a checkpoint of another history");
                }
                Refusal::OtherSize(cosigned) if size < cosigned => {
                    warn!(origin, size, cosigned, "refused a checkpoint of a shorter log");
                }
                _ => {}
            }
            return Ok(Err(refusal));
        }
        let cosignature = self.cosigner.cosign(origin, &new, Timestamp::now());
        let cosigned = format!("{note}{cosignature}");
        write_private(&self.folder.join(checkpoint_file(log)), cosigned.as_bytes())?;
        info!(origin, size, "cosigned");
        Ok(Ok(cosignature))
    }
}

fn checkpoint_file(log: Digest) -> String {
    format!("{log}.checkpoint")
}

/// Else an operator could pass off a whole new log as the old one with a new key.
fn refuse_forgotten_logs(folder: &Path, trusted: &Keyring) -> Result<()> {
    let logs = trusted.keys().iter().map(|key| Digest::of(key.origin().as_bytes()));
    let followed: Vec<_> = logs.map(|log| folder.join(checkpoint_file(log))).collect();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        ensure!(
            path.extension() != Some("checkpoint".as_ref()) || followed.contains(&path),
            "it has cosigned a log that no --key names. A rotation keeps a key's first part, so \
             a key with another is of a new log. To give up the old one, move {} out",
            path.display()
        );
    }
    Ok(())
}
