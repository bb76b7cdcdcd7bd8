//! Adding to the end of a file that a person keeps. No byte of theirs changes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use crate::whole_file::replace;

/// A change that has been made.
#[derive(Debug)]
pub(super) struct Appended {
    path: PathBuf,
    bytes: Vec<u8>,
    former_length: usize,
}

impl Appended {
    pub(super) fn to(path: &Path, text: &str) -> Result<Self> {
        let append = || {
            // A link stays a link.
            let path = fs::canonicalize(path)?;
            let mut bytes = fs::read(&path)?;
            let former_length = bytes.len();
            bytes.extend(continuation(&bytes, text));
            replace(&path, &bytes)?;
            io::Result::Ok(Self { path, bytes, former_length })
        };
        append().with_context(|| format!("cannot change {}", path.display()))
    }

    pub(super) fn undo(self) -> Result<()> {
        let failure = || format!("cannot take back what was added to {}", self.path.display());
        let bytes = fs::read(&self.path).with_context(failure)?;
        ensure!(bytes == self.bytes, "{}: it has been edited since", failure());
        replace(&self.path, &bytes[..self.former_length]).with_context(failure)
    }
}

/// `text` after an empty line, in the encoding and with the line ends of `file`.
fn continuation(file: &[u8], text: &str) -> Vec<u8> {
    let encode = |text: &str| match file {
        [0xff, 0xfe, ..] => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xfe, 0xff, ..] => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.as_bytes().to_vec(),
    };
    let is_used = |end: &&str| {
        let end = encode(end);
        file.windows(end.len()).any(|bytes| bytes == end)
    };
    let end = ["\r\n", "\n", "\r"].into_iter().find(is_used).unwrap_or("\n");
    let gap = if file.is_empty() {
        ""
    } else if file.ends_with(&encode(end)) {
        "\n"
    } else {
        "\n\n"
    };
    encode(&format!("{gap}{text}").replace('\n', end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_added_is_written_as_the_file_is() {
        for (file, added) in [
            (&b""[..], &b"b\n"[..]),
            (b"a\n", b"\nb\n"),
            (b"# a", b"\n\nb\n"),
            (b"\xef\xbb\xbfa\r\n", b"\r\nb\r\n"),
            (b"a\r", b"\rb\r"),
            (b"\xff\xfea\0\r\0\n\0", b"\r\0\n\0b\0\r\0\n\0"),
            (b"\xfe\xff\0a\0\n", b"\0\n\0b\0\n"),
        ] {
            assert_eq!(continuation(file, "b\n"), added, "{file:?}");
        }
    }
}
