//! Writing a bundle.

use std::{
    error::Error,
    io::{self, Write},
};

use serde::Serialize;

use super::{
    File,
    erasures::{LaterCheckpoint, LaterErasure},
    payloads, start,
};
use crate::{
    Checkpoint, Frontier, Keyring, Payload, Signer, Tree, TreeSource, VerifierKey, leaf_hash,
};

/// Streams the two large files of a bundle, and then makes the small ones.
#[derive(Debug)]
pub struct Writer<W> {
    records: W,
    payloads: W,
    start: Frontier,
    written: Frontier,
}

/// Why a bundle could not be written.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// A file could not be written.
    #[error("cannot write {0}: {1}")]
    Write(File, io::Error),
    /// A line would break in two.
    #[error("record {0}, or a payload of it, contains a newline")]
    Newline(u64),
    /// The log's tree could not be read.
    #[error("cannot read the log's tree: {0}")]
    Tree(Box<dyn Error + Send + Sync>),
    /// Nothing was signed, since the store disagrees with itself.
    #[error("the stored records from {0} on do not match the log's tree: the store was altered")]
    Altered(u64),
}

impl<W: Write> Writer<W> {
    /// Begins a bundle at the record after `start`, which is [`Tree::frontier_before`] that
    /// record. Both writers should be buffered.
    pub fn new(start: Frontier, records: W, payloads: W) -> Self {
        Self { records, payloads, written: start.clone(), start }
    }

    /// Adds the next record, with those of its payloads that are still kept, in any order.
    pub fn append(&mut self, line: &str, payloads: &[Payload]) -> Result<(), WriteError> {
        let index = self.written.size();
        if line.contains('\n') || payloads.iter().any(|payload| payload.value.get().contains('\n'))
        {
            return Err(WriteError::Newline(index));
        }
        writeln!(self.records, "{line}").map_err(writing(File::Records))?;
        let mut by_name: Vec<_> = payloads.iter().collect();
        by_name.sort_by_key(|payload| &payload.name);
        for payload in by_name {
            payloads::write(&mut self.payloads, index, payload).map_err(writing(File::Payloads))?;
        }
        self.written.push(leaf_hash(line.as_bytes()), drop);
        Ok(())
    }

    /// Flushes the two writers.
    pub fn flush(&mut self) -> Result<(), WriteError> {
        self.records.flush().map_err(writing(File::Records))?;
        self.payloads.flush().map_err(writing(File::Payloads))
    }

    /// Flushes the two writers, signs what was written if `log` begins with it, and returns the
    /// contents of the other files.
    ///
    /// `later_erasures` are the `audit.erased` records between the last one appended and the
    /// reading of the last payload, in order, as index and line: without them, payloads erased
    /// since a period's end would count as missing. `log` reaches at least to the last of them.
    pub fn finish<S: TreeSource<Error: Error + Send + Sync + 'static>>(
        mut self,
        log: &Tree<'_, S>,
        later_erasures: impl IntoIterator<Item = (u64, String)>,
        signer: &Signer,
        retired_keys: &[VerifierKey],
    ) -> Result<Vec<(File, Vec<u8>)>, WriteError> {
        self.flush()?;

        let unreadable = |error| WriteError::Tree(Box::new(error));
        let checkpoint = Checkpoint::from(&self.written);
        let head = log.checkpoint().map_err(unreadable)?;
        let proof = log.consistency(checkpoint.size).map_err(unreadable)?;
        if !head.extends(&checkpoint, &proof) {
            return Err(WriteError::Altered(self.start.size()));
        }

        let keys = Keyring::new(signer.verifier_key().clone(), retired_keys.iter().cloned());
        let mut files = vec![
            (File::Checkpoint, signer.sign(&checkpoint).into_bytes()),
            (File::Key, keys.to_string().into_bytes()),
        ];
        if self.start.size() > 0 {
            files.push((File::Start, start::render(&self.start).into_bytes()));
        }
        let mut later_erasures = later_erasures.into_iter().peekable();
        if later_erasures.peek().is_some() {
            let mut file = Vec::new();
            push_line(
                File::Erasures,
                &mut file,
                &LaterCheckpoint { checkpoint: signer.sign(&head), proof },
            )?;
            for (index, record) in later_erasures {
                let proof = log.inclusion(index).map_err(unreadable)?;
                push_line(File::Erasures, &mut file, &LaterErasure { index, record, proof })?;
            }
            files.push((File::Erasures, file));
        }
        Ok(files)
    }
}

pub(super) fn push_line(
    name: File,
    file: &mut Vec<u8>,
    line: &impl Serialize,
) -> Result<(), WriteError> {
    serde_json::to_writer(&mut *file, line)
        .map_err(|error| WriteError::Write(name, error.into()))?;
    file.push(b'\n');
    Ok(())
}

fn writing(file: File) -> impl Fn(io::Error) -> WriteError {
    move |error| WriteError::Write(file, error)
}
