//! The core's state in tables. Loading and saving each take one statement a table, however many
//! commands a batch has.

mod endings;
pub(crate) mod layout;
pub(crate) mod load;
mod save;

pub(crate) use load::load;
pub(crate) use save::save;
