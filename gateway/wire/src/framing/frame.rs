//! Collecting one message in bounded memory.

use bytes::Bytes;

use crate::RequestId;

/// The bytes of one message, or word that there were too many.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Frame {
    /// All of them.
    Whole(Bytes),
    /// They were dropped.
    Oversize {
        /// The request that the message answered, if it was a response.
        answers: Option<RequestId>,
    },
}

/// A frame in the making.
#[derive(Debug)]
pub(super) struct Collector {
    limit: usize,
    kept: Vec<u8>,
    outline: Option<Outline>,
}

impl Collector {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, kept: Vec::new(), outline: None }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        if self.outline.is_none() && self.kept.len().saturating_add(bytes.len()) <= self.limit {
            return self.kept.extend_from_slice(bytes);
        }
        let outline = self.outline.get_or_insert_default();
        outline.push(&std::mem::take(&mut self.kept));
        outline.push(bytes);
    }

    /// How many bytes are kept; none once there have been too many.
    pub(super) fn kept(&self) -> Option<usize> {
        self.outline.is_none().then_some(self.kept.len())
    }

    /// Ends the frame, unless it holds nothing but blanks.
    pub(super) fn take(&mut self) -> Option<Frame> {
        if let Some(outline) = self.outline.take() {
            return Some(Frame::Oversize { answers: outline.answers() });
        }
        let kept = std::mem::take(&mut self.kept);
        (!kept.trim_ascii().is_empty()).then(|| Frame::Whole(kept.into()))
    }
}

/// A JSON object with its nested values emptied. Some servers write `id` after `result`, so the
/// beginning of a message does not tell whose it is.
#[derive(Debug, Default)]
struct Outline {
    text: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    const LIMIT: usize = 1024;

    fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => self.depth = self.depth.saturating_add(1),
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if before.min(self.depth) <= 1 && self.text.len() < Self::LIMIT {
                self.text.push(byte);
            }
        }
    }

    fn answers(self) -> Option<RequestId> {
        let envelope = super::parse(self.text.into()).ok()?.as_object()?;
        RequestId::new(envelope.get("id").filter(|_| !envelope.has("method"))?)
    }
}
