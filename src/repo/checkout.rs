//! A checkout is a tree on disk, with what a command needs in order to run there.

use std::path::Path;

use super::Relocation;
use crate::process::EnvChanges;

#[derive(Clone, Copy)]
pub struct Checkout<'a> {
    pub root: &'a Path,
    /// These changes are made to the environment of every command that runs here.
    pub env: &'a EnvChanges,
    /// Only a scratch checkout has a relocation, which leads paths into it from the user's tree.
    pub relocation: Option<Relocation<'a>>,
}

impl<'a> Checkout<'a> {
    /// Returns the user's own tree, where commands run as they were typed.
    pub fn in_place(root: &'a Path) -> Self {
        static UNCHANGED: EnvChanges = EnvChanges::new();
        Self { root, env: &UNCHANGED, relocation: None }
    }
}
