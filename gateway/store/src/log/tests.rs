//! The log's promises that need many records, a clock that jumps, or a look at the files.

mod erasing;
mod searching;
mod surveying;

use crate::tests::open;
