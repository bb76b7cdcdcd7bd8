//! A witness, and the folder that is its memory.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use lockgate_audit::witness::{Cosigner, Refusal, Submission, WitnessKey};
use lockgate_audit::{Checkpoint, Digest, Keyring};
use parking_lot::Mutex;
use tempfile::NamedTempFile;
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
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock().context("another witness is using it")?;
        refuse_forgotten_logs(folder, &trusted)?;
        if !fs::exists(folder.join(SECRET))? {
            replace(folder, SECRET, &rand::random::<[u8; 32]>())?;
        }
        let seed = <[u8; 32]>::try_from(fs::read(folder.join(SECRET))?);
        let seed = seed.ok().context("its `secret` is damaged")?;
        let name = format!("lockgate-witness/{:.16}", Digest::of(&seed).to_string());
        let cosigner = Cosigner::from_seed(&name, seed)?;
        replace(folder, "key", format!("{}\n", cosigner.key()).as_bytes())?;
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
                    replace(&self.folder, &evidence, body)?;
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
        replace(&self.folder, &checkpoint_file(log), format!("{note}{cosignature}").as_bytes())?;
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

/// Writes a file that only its owner can read, whole and for good.
fn replace(folder: &Path, name: &str, content: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(folder.join(name))?;
    File::open(folder)?.sync_all()
}
