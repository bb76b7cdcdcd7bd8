//! The room that callers have for large answers. An answer that has none stays at its server.

use std::fmt::Debug;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;

/// A message needs room to grow beyond this.
pub(crate) const LARGE: usize = 256 << 10;
const RECHECK: Duration = Duration::from_millis(50);

/// Keeps count of the answers that are on their way to callers.
pub trait Room: Debug + Send + Sync {
    /// Whether `principal` may have no more for now.
    fn is_short(&self, principal: &Arc<str>) -> bool;
    /// Counts `bytes` against `principal`, until what it returns is dropped.
    fn count(&self, principal: &Arc<str>, bytes: usize) -> Box<dyn Send + Sync>;
}

/// One principal's part of the room.
#[derive(Debug, Clone)]
pub(crate) struct Share {
    pub(crate) room: Arc<dyn Room>,
    pub(crate) principal: Arc<str>,
}

/// A large message, which is counted from when it is known whose it is until its last slice goes.
#[derive(Clone)]
pub(crate) struct LargeMessage {
    bytes: Bytes,
    counted: Arc<OnceLock<Box<dyn Send + Sync>>>,
}

impl Share {
    pub(crate) fn is_short(&self) -> bool {
        self.room.is_short(&self.principal)
    }

    pub(crate) async fn has_room(&self) {
        while self.is_short() {
            tokio::time::sleep(RECHECK).await;
        }
    }
}

impl LargeMessage {
    pub(crate) fn of(bytes: &Bytes) -> Option<Self> {
        (bytes.len() >= LARGE).then(|| Self { bytes: bytes.clone(), counted: Arc::default() })
    }

    pub(crate) fn count_against(&self, share: &Share) {
        // Until it is written, the log has a copy.
        self.counted.get_or_init(|| share.room.count(&share.principal, 2 * self.bytes.len()));
    }
}

impl AsRef<[u8]> for LargeMessage {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
