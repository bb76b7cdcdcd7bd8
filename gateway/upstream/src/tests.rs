//! The crate against scripted servers on loopback, and shell scripts behind the real supervisor.

mod calls;
mod eras;
mod input;
mod mock;
mod network;
mod pool;
mod processes;
mod rig;
#[cfg(target_os = "linux")]
mod sandbox;
mod tasks;
