//! What people read.

pub mod changelog;
