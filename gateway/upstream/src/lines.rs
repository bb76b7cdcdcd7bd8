//! Reading a pipe line by line, in bounded memory.

use bytes::{Bytes, BytesMut};
use lockgate_wire::framing::{Frame, Lines};
use tokio::io::{AsyncRead, AsyncReadExt};

const READ_SIZE: usize = 16 << 10;

/// The lines of a pipe.
#[derive(Debug)]
pub struct LineReader<R> {
    /// None after its end.
    source: Option<R>,
    buffer: BytesMut,
    unread: Bytes,
    framer: Lines,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    /// Keeps lines of up to `limit` bytes.
    pub fn new(source: R, limit: usize) -> Self {
        Self {
            source: Some(source),
            buffer: BytesMut::new(),
            unread: Bytes::new(),
            framer: Lines::new(limit),
        }
    }

    /// The next line, or none at the end of the pipe.
    pub async fn next(&mut self) -> Option<Frame> {
        loop {
            // One read can hold thousands of lines, and other tasks must run between them.
            tokio::task::consume_budget().await;
            if let Some(line) = self.framer.next(&mut self.unread) {
                return Some(line);
            }
            self.buffer.reserve(READ_SIZE);
            if let Ok(0) | Err(_) = self.source.as_mut()?.read_buf(&mut self.buffer).await {
                self.source = None;
                return self.framer.finish();
            }
            self.unread = self.buffer.split().freeze();
        }
    }
}
