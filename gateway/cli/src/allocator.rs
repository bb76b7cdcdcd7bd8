//! The allocator. Unlike the system's, it can be told to keep no large message's memory.

use std::ffi::c_long;
use std::time::Duration;

use mimalloc::MiMalloc;
use mimalloc::sys::mi_option_arena_purge_immediate_size;

/// In KiB. The largest page that mimalloc shares out has 4 MiB, so anything above is one message.
const LARGE: c_long = 4097;
const TRIM_EVERY: Duration = Duration::from_millis(500);

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Has the memory of a large message go back to the system at once, and not a second later.
pub(crate) fn tune() {
    mimalloc::option_set(mi_option_arena_purge_immediate_size, LARGE);
}

/// Gives back what this thread has freed. An idle process would keep it until it next allocates.
pub(crate) fn trim() {
    mimalloc::collect(true);
}

/// Trims for ever, on whichever thread serves.
pub(crate) async fn keep_trimmed() {
    loop {
        tokio::time::sleep(TRIM_EVERY).await;
        trim();
    }
}
