//! Linux and macOS.

mod files;
mod process;
mod terminal;

pub use files::*;
pub use process::*;
pub use terminal::*;
