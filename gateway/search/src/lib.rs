//! Ranking tools for a query, by their words and by their meaning.
//!
//! Start at [`Index`]. This crate has no I/O, and knows neither MCP nor who may see what: an index
//! is made of the tools that its user may see, so no other tool can bear on their order.

mod index;
mod terms;
mod vector;

pub use index::{Document, Index};
pub use vector::Vector;
