//! How the store fails.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

/// Why an operation did not happen. One fault may fail every operation of a flush, hence `Clone`.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The database refused.
    #[error("the store failed: {0}")]
    Database(Arc<dyn std::error::Error + Send + Sync>),
    /// A file in the data folder could not be used.
    #[error("cannot use {}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// What was read is not what was written.
    #[error("the store is damaged: {0} cannot be read")]
    Damaged(&'static str),
    /// Beginning anew would forget every stop, revocation and record without a word.
    #[error(
        "{} is missing or empty, though its folder has held a store; put a backup in its place \
         with `lockgate restore`, or use an empty data_dir to begin a new log",
        .0.display()
    )]
    Lost(PathBuf),
    /// What is written to the open files could never be found again.
    #[error("a file of the store has been removed or replaced since the gateway opened it")]
    Taken,
    /// The log disagrees with its own tree, checkpoints or digests.
    #[error("the store was altered: {0}")]
    Altered(String),
    /// The writer tries again, and has ordinary calls wait meanwhile.
    #[error("a call was started on what a transaction was about to change")]
    Overtaken,
    /// Two gateways would each take the other's calls for lost.
    #[error("another gateway is serving from {}; stop it, or use another data_dir", .0.display())]
    InUse(PathBuf),
    /// Serving it too would fork its log.
    #[error("the store in {} has moved to PostgreSQL; set `store`, or use another data_dir", .0.display())]
    Moved(PathBuf),
    /// The store cannot be moved to PostgreSQL.
    #[error("nothing was moved: {0}")]
    Relocation(&'static str),
    /// The store was made by a later release.
    #[error("the store has format {found}, and this release reads up to {known}; upgrade Lockgate")]
    TooNew {
        /// The store's format.
        found: i64,
        /// The latest format of this release.
        known: usize,
    },
    /// The keys that the store holds cannot be unwrapped.
    #[error(
        "the store was made with another `secret`; restore that setting, or the file `secret` in data_dir"
    )]
    WrongSecret,
    /// A command's step was not taken.
    #[error(transparent)]
    Halted(lockgate_core::Halt),
    /// A bug has stopped an operation.
    #[error("the store has met a fault of its own; the gateway's log has the place")]
    Panicked,
    /// A bundle could not be written.
    #[error("{0}")]
    Export(Arc<dyn std::error::Error + Send + Sync>),
    /// The gateway is shutting down.
    #[error("the store is closed")]
    Closed,
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File { path: path.into(), cause: Arc::new(cause) }
    }

    pub(crate) fn export(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Export(Arc::new(cause))
    }
}
