//! Works out the variables of every process in a lane.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use etcetera::BaseStrategy;
use tempfile::NamedTempFile;

use super::config;
use super::copier::Borrowed;
use super::home::Home;
use crate::process::EnvChanges;
use crate::repo::WorkTree;
use crate::repo::work_tree::borrowing::{Loan, Relocation};

/// This variable lists the user's environments that the lane has a copy of. The process that makes the
/// lane could not find them otherwise, since its own variables already name the copies.
const BORROWED_ENVIRONMENTS: &str = "AUTO_LOOP_BORROWED_ENVIRONMENTS";
/// These variables say where the lanes are, so they must be the same in and out of one.
const NEVER_RELOCATED: [&str; 3] = ["HOME", "XDG_CACHE_HOME", "TMPDIR"];
const CARGO_FOLDERS: [&str; 3] =
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

impl WorkTree {
    /// Returns the changes to our variables for a process that works in the lane, or will make it.
    pub fn lane_environment(&self, number: u32) -> Result<EnvChanges> {
        let home = Home::of(&self.root, number)?;
        let mut changes = Relocation::new(&self.root, &home.root).environment();
        changes.retain(|name, _| !NEVER_RELOCATED.iter().any(|it| name == it));
        // Under this, `uv add` succeeds and installs nothing.
        changes.insert("UV_NO_SYNC".into(), None);
        changes.insert(BORROWED_ENVIRONMENTS.into(), None);

        let mut set = |name: &str, value: OsString| changes.insert(name.into(), Some(value));
        set("AUTO_LOOP_LANE", number.to_string().into());
        set("GIT_CONFIG_GLOBAL", write_global_config(&home)?.into());
        // Without its own repository, git must not find one above the lane.
        let ceilings = env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
        let ceilings = env::split_paths(&ceilings).filter(|it| it.is_absolute());
        set("GIT_CEILING_DIRECTORIES", env::join_paths(ceilings.chain([home.folder().into()]))?);
        if self.shares_cargo_target() {
            for name in CARGO_FOLDERS {
                set(name, home.cargo_target().into());
            }
        }
        Ok(changes)
    }

    /// Tells whether cargo is told to build outside the project. One build folder for two checkouts
    /// would have each run the other's binaries.
    fn shares_cargo_target(&self) -> bool {
        let is_outside = |folder: &Path| !super::copier::resolved(folder).starts_with(&self.root);
        let by_variable = CARGO_FOLDERS.iter().filter_map(env::var_os).map(|it| self.root.join(it));
        let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let cargo_home = cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let settings = self.root.ancestors().map(|folder| folder.join(".cargo")).chain(cargo_home);
        let by_file = settings.flat_map(|folder| {
            let text = ["config.toml", "config"]
                .iter()
                .find_map(|it| fs_err::read_to_string(folder.join(it)).ok());
            let table: toml::Table = text.and_then(|it| it.parse().ok()).unwrap_or_default();
            let named = |key| Some(PathBuf::from(table.get("build")?.get(key)?.as_str()?));
            // A file in the project names the same folder from the lane, unless its path is relative.
            ["target-dir", "build-dir"].map(|key| {
                named(key).map(|it| {
                    if it.is_absolute() { PathBuf::from("/") } else { folder.with_file_name(it) }
                })
            })
        });
        by_variable.chain(by_file.flatten()).any(|folder| is_outside(&folder))
    }
}

/// Returns the environments that [`WorkTree::lane_environment`] promised to this process.
pub fn borrowed_environments(home: &Home) -> Vec<Borrowed> {
    let listed = env::var_os(BORROWED_ENVIRONMENTS).unwrap_or_default();
    let folders = env::split_paths(&listed).filter(|it| it.is_absolute()).enumerate();
    folders
        .map(|(number, from)| Borrowed {
            to: home.environments().join(number.to_string()),
            from,
            loan: Loan::Mirror,
        })
        .collect()
}

/// Writes the lane's stand-in for the user's global git settings, so that `git config --global` there
/// leaves theirs alone. Returns its path.
fn write_global_config(home: &Home) -> Result<PathBuf> {
    let file = home.global_config();
    let users = match env::var_os("GIT_CONFIG_GLOBAL").map(PathBuf::from) {
        Some(chosen) if chosen == file => return Ok(file),
        Some(chosen) => std::path::absolute(chosen).into_iter().collect(),
        None => etcetera::choose_base_strategy().map_or(Vec::new(), |user| {
            vec![user.config_dir().join("git/config"), user.home_dir().join(".gitconfig")]
        }),
    };
    let written = NamedTempFile::new_in(home.folder())?;
    fs_err::write(
        &written,
        config::including(users.iter().map(PathBuf::as_path).filter(|it| it.is_file())),
    )?;
    written.persist(&file)?;
    Ok(file)
}
