//! Files that people write, and errors that point into them.
//!
//! This crate owns decoding, positions, and the wording of syntax errors. It knows nothing of what
//! a config or a policy means. No message repeats a line or a value, since either may be a secret.

mod at;
mod diagnostic;
mod duration;
mod shape;
mod source;
mod suggest;
mod syntax;
mod toml_reader;

pub use at::At;
pub use diagnostic::{Diagnostic, Diagnostics, Position};
pub use duration::HumanDuration;
pub use source::Source;
pub use suggest::{did_you_mean, suggestion};
pub use toml_reader::Partial;
