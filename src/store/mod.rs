//! What auto-loop keeps on disk.

pub mod changelog;
mod folder;

pub use folder::{Durability, Folder};
