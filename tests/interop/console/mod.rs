//! The console, in real Chromium and Firefox.

mod access;
mod aiming;
mod auditing;
pub(crate) mod browser;
mod demo;
mod grants;
mod groups;
mod hooks;
mod inbox;
mod notifications;
mod operating;
mod pages;
mod people;
mod provenance;
mod questions;
mod reporting;
mod truth;
mod unseen;
