//! Stands in for `confined` on a system that cannot confine a process.

use crate::{Plan, cannot_confine};

/// Whether a server can start here without `danger_unconfined`.
pub fn can_confine() -> bool {
    false
}

pub(crate) fn run(_: Plan) -> Result<u8, String> {
    Err(cannot_confine("that needs Landlock and seccomp, on Linux for x86-64 or ARM64"))
}
