//! Crashes, and faults of the disk and the store. Those that need an outside program to bring
//! about, such as a clock that jumps, are among the interop tests.

mod damage;
mod evidence;
#[cfg(target_os = "linux")]
mod file_size;
mod fleet;
mod going_back;
mod kills;
mod load;
mod releases;
