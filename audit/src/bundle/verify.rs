//! Verifying a bundle against keys that the auditor trusts.

use std::{
    fmt,
    io::{self, BufRead, Read},
    ops::Range,
};

use jiff::Timestamp;

use super::{
    File, VerifyError, cosignatures,
    erasures::Erasures,
    start,
    walk::{Step, Walk},
};
use crate::{Checkpoint, Frontier, KeyError, Keyring, VerifierKey, witness::Cosigned};

const MAX_SMALL_FILE: u64 = 1 << 20;
const RECORDS_PER_NOTICE: u64 = 4096;

/// Verifies a bundle.
///
/// `open` opens one of its files, and answers [`io::ErrorKind::NotFound`] for one that it lacks.
/// `since` is a checkpoint that the auditor saved earlier, which the bundle must extend.
///
/// Memory grows only with the number of erasures. An erasure comes after what it explains, so a
/// bundle with absent payloads is read twice.
pub fn verify<R: BufRead>(
    open: impl FnMut(File) -> io::Result<R>,
    trusted: &Keyring,
    since: Option<&[u8]>,
    mut notify: impl FnMut(Notice),
) -> Result<Verified, VerifyError> {
    let mut files = Files(open);
    let (checkpoint, key) = files.checkpoint(trusted)?;
    let start = files.start(checkpoint.size)?;
    let span = start.size()..checkpoint.size;
    let older = since.map(|note| open_older(note, trusted, key, &span)).transpose()?;
    let walk = Walk { start, older, checkpoint };

    let (mut kept, mut absent, mut withheld, mut period) = (0, 0, 0, None);
    let mut erasures = Erasures::default();
    files.walk(&walk, 1, &mut notify, |step, _| {
        let time = step.record.time;
        period = Some(period.map_or((time, time), |(from, to)| (time.min(from), time.max(to))));
        kept += step.kept;
        absent += step.absent.len() as u64;
        withheld += step.record.withheld.len() as u64;
        erasures.note(step.index, step.record);
    })?;
    // A witness must vouch for the erasures too, or a forged one could hide a payload.
    let last = match files.optional(File::Erasures)? {
        Some(reader) => erasures.read_later(reader, &checkpoint, key.origin(), trusted)?,
        None => checkpoint,
    };
    let cosigned = match files.optional(File::Cosignatures)? {
        Some(reader) => cosignatures::read(reader, key.origin(), &last)?,
        None => Cosigned::default(),
    };
    if absent > 0 {
        files.explain_absences(&walk, &erasures, &mut notify)?;
    }
    Ok(Verified {
        key: key.clone(),
        checkpoint,
        cosigned,
        older,
        span,
        period,
        kept,
        erased: absent,
        withheld,
    })
}

/// What a bundle has been shown to hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verified {
    /// The trusted key that signed it.
    pub key: VerifierKey,
    /// What that key signed.
    pub checkpoint: Checkpoint,
    /// What witnesses are said to have cosigned.
    pub cosigned: Cosigned,
    /// The older checkpoint that it extends, if one was given.
    pub older: Option<Checkpoint>,
    /// The indexes of its records. Tell the auditor if they do not start at 0.
    pub span: Range<u64>,
    /// The earliest and the latest time of its records, unless it has none.
    pub period: Option<(Timestamp, Timestamp)>,
    /// The number of payloads that are present.
    pub kept: u64,
    /// The number of payloads that erasures explain.
    pub erased: u64,
    /// The number of payloads that were never stored.
    pub withheld: u64,
}

/// What [`verify`] tells while it works.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    /// How far it is. `total` doubles if a second reading begins.
    Progress {
        /// The records that were read.
        done: u64,
        /// The records to be read.
        total: u64,
    },
    /// A payload is gone, and no erasure explains it. Verification will fail.
    Missing(MissingPayload),
}

/// A payload that a record commits to, and that the bundle lacks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingPayload {
    /// The record's index.
    pub record: u64,
    /// The payload's name.
    pub name: String,
}

impl fmt::Display for MissingPayload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of record {}", self.name, self.record)
    }
}

/// Opens an older checkpoint, which must be of the same log and end within the bundle's span.
fn open_older(
    note: &[u8],
    trusted: &Keyring,
    bundle_key: &VerifierKey,
    span: &Range<u64>,
) -> Result<Checkpoint, VerifyError> {
    let (older, key) = Checkpoint::open_saved(note, trusted).map_err(VerifyError::Since)?;
    if key.origin() != bundle_key.origin() {
        Err(VerifyError::OtherLog {
            older: key.origin().into(),
            bundle: bundle_key.origin().into(),
        })
    } else if older.size > span.end {
        Err(VerifyError::RolledBack { older: older.size, size: span.end })
    } else if older.size < span.start {
        Err(VerifyError::OutOfReach { older: older.size, start: span.start })
    } else {
        Ok(older)
    }
}

struct Files<F>(F);

impl<R: BufRead, F: FnMut(File) -> io::Result<R>> Files<F> {
    fn checkpoint<'k>(
        &mut self,
        trusted: &'k Keyring,
    ) -> Result<(Checkpoint, &'k VerifierKey), VerifyError> {
        let (checkpoint, key) = Checkpoint::open(&self.whole(File::Checkpoint)?, trusted)
            .map_err(VerifyError::Checkpoint)?;
        let listed = String::from_utf8(self.whole(File::Key)?).map_err(|_| KeyError::File);
        let listed: Keyring = listed.and_then(|text| text.parse()).map_err(VerifyError::Key)?;
        if listed.keys().contains(key) {
            Ok((checkpoint, key))
        } else {
            Err(VerifyError::KeyAbsent(key.to_string()))
        }
    }

    fn start(&mut self, size: u64) -> Result<Frontier, VerifyError> {
        self.optional(File::Start)?.map_or(Ok(Frontier::default()), |file| start::read(file, size))
    }

    fn explain_absences(
        &mut self,
        walk: &Walk,
        erasures: &Erasures,
        notify: &mut impl FnMut(Notice),
    ) -> Result<(), VerifyError> {
        let (mut count, mut first) = (0, None);
        self.walk(walk, 2, notify, |Step { index, record, absent, .. }, notify| {
            for name in absent.into_iter().filter(|_| !erasures.explain(index, record)) {
                let missing = MissingPayload { record: index, name: name.to_owned() };
                count += 1;
                first.get_or_insert_with(|| missing.clone());
                notify(Notice::Missing(missing));
            }
        })?;
        first.map_or(Ok(()), |first| Err(VerifyError::Missing { count, first }))
    }

    /// Every reading checks everything, since the files may change between two.
    fn walk<N: FnMut(Notice)>(
        &mut self,
        walk: &Walk,
        reading: u64,
        notify: &mut N,
        mut visit: impl FnMut(Step<'_>, &mut N),
    ) -> Result<(), VerifyError> {
        let total = walk.length().saturating_mul(reading);
        let mut done = total - walk.length();
        walk.run(self.required(File::Records)?, self.required(File::Payloads)?, |step| {
            visit(step, notify);
            done += 1;
            if done == total || (done < total && done.is_multiple_of(RECORDS_PER_NOTICE)) {
                notify(Notice::Progress { done, total });
            }
        })
    }

    fn whole(&mut self, file: File) -> Result<Vec<u8>, VerifyError> {
        let mut bytes = Vec::new();
        match self.required(file)?.take(MAX_SMALL_FILE + 1).read_to_end(&mut bytes) {
            Ok(length) if length as u64 <= MAX_SMALL_FILE => Ok(bytes),
            Ok(_) => Err(VerifyError::Read(file, io::ErrorKind::FileTooLarge.into())),
            Err(error) => Err(VerifyError::Read(file, error)),
        }
    }

    fn optional(&mut self, file: File) -> Result<Option<R>, VerifyError> {
        match self.required(file) {
            Err(VerifyError::Read(_, error)) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    fn required(&mut self, file: File) -> Result<R, VerifyError> {
        (self.0)(file).map_err(|error| VerifyError::Read(file, error))
    }
}
