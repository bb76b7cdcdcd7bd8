//! Reading a bundle's file line by line, in bounded memory.

use std::io::{BufRead, Read};

use serde::{Serialize, de::DeserializeOwned};

use super::{File, Place, VerifyError};
use crate::Record;

pub(super) const CUT_SHORT: &str = "the line does not end in a newline: the file was cut short";

pub(super) struct Lines<R> {
    reader: R,
    place: Place,
    piece: Vec<u8>,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(file: File, reader: R) -> Self {
        Self { reader, place: Place { file, line: 0 }, piece: Vec::new() }
    }

    /// The next line without its newline, if it has at most `limit` bytes.
    pub(super) fn next(&mut self, limit: usize) -> Result<Option<(Place, &[u8])>, VerifyError> {
        self.read_piece(limit + 1)?;
        match self.piece.as_slice() {
            [] => Ok(None),
            [line @ .., b'\n'] => Ok(Some((self.place, line))),
            piece if piece.len() > limit => {
                Err(self.place.fault(format_args!("the line is longer than {limit} bytes")))
            }
            _ => Err(self.place.fault(CUT_SHORT)),
        }
    }

    /// The next line as JSON, which must be spelled exactly as it would be written.
    pub(super) fn next_json<T: Serialize + DeserializeOwned>(
        &mut self,
    ) -> Result<Option<(Place, T)>, VerifyError> {
        let Some((place, line)) = self.next(Record::MAX_LINE)? else { return Ok(None) };
        let value = serde_json::from_slice(line).map_err(|error| place.fault(error))?;
        if serde_json::to_vec(&value).is_ok_and(|written| written == line) {
            Ok(Some((place, value)))
        } else {
            Err(place.fault("the line was reformatted or added to"))
        }
    }

    /// Reads up to and including the next newline, but no more than `limit` bytes.
    pub(super) fn read_piece(&mut self, limit: usize) -> Result<(), VerifyError> {
        if matches!(self.piece.last(), None | Some(b'\n')) {
            self.place.line += 1;
        }
        self.piece.clear();
        let read = self.reader.by_ref().take(limit as u64).read_until(b'\n', &mut self.piece);
        read.map(drop).map_err(|error| VerifyError::Read(self.place.file, error))
    }

    /// What was last read; empty at the end of the file.
    pub(super) fn piece(&self) -> &[u8] {
        &self.piece
    }

    pub(super) fn place(&self) -> Place {
        self.place
    }
}
