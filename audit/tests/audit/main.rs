//! The audit formats, as the store and an auditor meet them.
#![cfg(test)]

mod bundle;
mod checkpoint;
mod erasure;
mod export;
mod history;
mod log;
mod receipt;
mod record;
mod tampering;
mod tree;
mod witness;
mod words;
