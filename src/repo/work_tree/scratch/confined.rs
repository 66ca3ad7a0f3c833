//! This module lets untrusted code run in the scratch checkout, and throws away all that it writes.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;

use anyhow::Result;
use etcetera::BaseStrategy;

use super::{Scratch, cargo_target};
use crate::process::{ConfinedReach, Confinement};
use crate::repo::work_tree::borrowing::{Loan, remove};

/// Tools fail without these caches of the user's. Each has a variable that moves it, and a usual
/// place in the cache folder or the home folder.
const IN_CACHE_FOLDER: [(&str, &str); 4] = [
    ("GOCACHE", "go-build"),
    ("UV_CACHE_DIR", "uv"),
    ("DENO_DIR", "deno"),
    ("SCCACHE_DIR", "sccache"),
];
const IN_HOME_FOLDER: [(&str, &str); 2] = [("CARGO_HOME", ".cargo"), ("npm_config_cache", ".npm")];

/// This says what becomes of the Rust code that a confined command compiles.
#[derive(Clone, Copy)]
pub enum Compiled {
    /// It stays in the scratch's build folder, so that dependencies are compiled only once.
    Kept,
    Discarded,
}

impl Scratch {
    /// Returns a confinement in which the checkout is as it is now, whatever an earlier one wrote.
    pub fn confinement(&self, compiled: Compiled) -> Result<Confinement> {
        let (layers, target) = (self.slot.folder.join("layers"), cargo_target(&self.slot.folder));
        remove(&layers)?;
        fs_err::create_dir_all(&target)?;
        let (mut overlaid, mut writable) = (vec![self.root.clone()], Vec::new());
        overlaid.extend(self.caches()?);
        match compiled {
            Compiled::Kept => writable.push(target),
            Compiled::Discarded => overlaid.push(target),
        }
        Ok(Confinement { overlaid, layers, writable, reach: ConfinedReach::Nowhere })
    }

    /// Returns the folders outside the checkout in which runners keep what they have compiled.
    fn caches(&self) -> Result<BTreeSet<PathBuf>> {
        let user = etcetera::choose_base_strategy()?;
        let place = |base: PathBuf| {
            move |(variable, usual)| env::var_os(variable).map_or(base.join(usual), PathBuf::from)
        };
        let in_cache = IN_CACHE_FOLDER.map(place(user.cache_dir()));
        let in_home = IN_HOME_FOLDER.map(place(user.home_dir().into()));
        // The folder of dependencies may be a link to one that several projects share.
        let dependencies = self.loans.iter().filter(|(_, loan)| **loan == Loan::Mirror);
        let dependencies = dependencies.map(|(path, _)| self.root.join(path.to_path()));
        let all = in_cache.into_iter().chain(in_home).chain(dependencies);
        let is_apart = |it: &PathBuf| !it.starts_with(&self.root) && !self.root.starts_with(it);
        Ok(all.flat_map(|it| it.canonicalize()).filter(|it| it.is_dir() && is_apart(it)).collect())
    }
}
