//! What the console needs of the admin listener.

mod browsers;
mod inbox;
mod lists;
mod sessions;
mod statistics;
