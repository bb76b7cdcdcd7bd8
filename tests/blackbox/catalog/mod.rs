//! The stored catalog, what pins compare, and what the gateway says of itself.

mod adding;
mod apps;
mod flags;
mod greeting;
mod meaning;
mod overrides;
mod preview;
mod sets;
mod stored;
mod tasks;
mod trouble;
