//! A checkout is a tree on disk, with what a command needs in order to run there.

use std::path::Path;

use super::Relocation;
use crate::process::{Confinement, EnvChanges};

#[derive(Clone, Copy)]
pub struct Checkout<'a> {
    pub root: &'a Path,
    /// These changes are made to the environment of every command that runs here.
    pub env: &'a EnvChanges,
    /// Only a scratch checkout has a relocation, which leads paths into it from the user's tree.
    pub relocation: Option<Relocation<'a>>,
    /// Every command that runs here is confined so, since the code is not to be trusted.
    pub confinement: Option<&'a Confinement>,
}

impl<'a> Checkout<'a> {
    /// Returns the user's own tree, where commands run as they were typed.
    pub fn in_place(root: &'a Path) -> Self {
        static UNCHANGED: EnvChanges = EnvChanges::new();
        Self { root, env: &UNCHANGED, relocation: None, confinement: None }
    }
}
