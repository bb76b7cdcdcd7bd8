//! `cosignatures.jsonl`, which has a line for each witness.

use std::io::BufRead;

use super::{File, VerifyError, WriteError, lines::Lines, write::push_line};
use crate::Checkpoint;
use crate::witness::{Cosignature, Cosigned};

/// Far more than anybody has, and a bound on memory.
const MAX_WITNESSES: u64 = 1000;

/// The file for cosignatures that extend a bundle's last checkpoint, unless there are none.
pub fn cosignatures_file(all: &[Cosignature]) -> Result<Option<(File, Vec<u8>)>, WriteError> {
    let mut file = Vec::new();
    for cosignature in all {
        push_line(File::Cosignatures, &mut file, cosignature)?;
    }
    Ok((!file.is_empty()).then_some((File::Cosignatures, file)))
}

pub(super) fn read(
    reader: impl BufRead,
    origin: &str,
    last: &Checkpoint,
) -> Result<Cosigned, VerifyError> {
    let mut lines = Lines::new(File::Cosignatures, reader);
    let mut cosigned = Cosigned::default();
    while let Some((place, cosignature)) = lines.next_json()? {
        if place.line > MAX_WITNESSES {
            return Err(place.fault(format_args!("more than {MAX_WITNESSES} witnesses")));
        }
        cosigned.add(&cosignature, origin, last).map_err(|error| place.fault(error))?;
    }
    Ok(cosigned)
}
