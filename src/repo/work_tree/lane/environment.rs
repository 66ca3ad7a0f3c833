//! Works out the variables of every process in a lane.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::config;
use super::copier::Borrowed;
use super::home::Home;
use super::python::Environments;
use crate::model::normalized;
use crate::process::{EnvChanges, variable};
use crate::repo::WorkTree;
use crate::repo::work_tree::borrowing::{Loan, Relocation};

/// This variable lists the user's environments that the lane has a copy of. The process that makes the
/// lane could not find them otherwise, since its own variables already name the copies.
const BORROWED_ENVIRONMENTS: &str = "AUTO_LOOP_BORROWED_ENVIRONMENTS";
/// These variables say where the lanes are, so they must be the same in and out of one.
const NEVER_RELOCATED: [&str; 3] = ["HOME", "XDG_CACHE_HOME", "TMPDIR"];
const SITECUSTOMIZE: &[u8] = include_bytes!("../../../gates/runners/python/sitecustomize.py");
/// This file in the home has the user's own values of the variables that a lane changes.
const USERS_VARIABLES: &str = "users-variables.json";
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
        let files = self.repo.files_of(&self.head_tree()?)?;
        // These tools would link each file to their store, through which an edit reaches the user's copy.
        if files.iter().any(|file| file.file_name() == "pnpm-lock.yaml") {
            for tool in ["npm", "pnpm"] {
                set(&format!("{tool}_config_package_import_method"), "clone-or-copy".into());
            }
        }
        if files.iter().any(|file| file.extension() == "py" || file.file_name() == "pyproject.toml")
        {
            // On macOS it makes reflinks.
            if cfg!(target_os = "linux") {
                set("UV_LINK_MODE", "copy".into());
            }
            self.lead_python_to_lane(&home, &mut changes)?;
        }
        let undoing: Vec<_> = changes.keys().map(|name| (name, env::var_os(name))).collect();
        home.write(USERS_VARIABLES, &serde_json::to_vec(&undoing)?)?;
        Ok(changes)
    }

    /// Has Python import the lane's code, and install into the lane's copies of the user's environments.
    fn lead_python_to_lane(&self, home: &Home, changes: &mut EnvChanges) -> Result<()> {
        let Environments { active, kept_by_tool } = self.outside_environments();
        let copies = with_places(home, active.into_iter().chain(kept_by_tool.clone()));
        let moves: Vec<_> = copies.iter().map(|it| Relocation::new(&it.from, &it.to)).collect();
        for (name, original) in env::vars_os() {
            let Some(value) = changes.get(&name).cloned().unwrap_or(Some(original)) else {
                continue;
            };
            let moved = Relocation::path(&moves, value.clone().into()).into_os_string();
            changes.extend((moved != value).then_some((name, Some(moved))));
        }
        if let Some(copy) = copies.last().filter(|_| kept_by_tool.is_some()) {
            changes.insert("VIRTUAL_ENV".into(), Some(copy.to.clone().into()));
            prepend(changes, "PATH", copy.to.join("bin"))?;
        }
        let listed = env::join_paths(copies.iter().map(|it| &it.from))?;
        changes.insert(BORROWED_ENVIRONMENTS.into(), Some(listed));
        // An editable install in any other Python still names the user's tree.
        let script = home.write("python/sitecustomize.py", SITECUSTOMIZE)?;
        prepend(changes, "PYTHONPATH", script.parent().unwrap_or(&script).to_owned())
    }

    /// Tells whether cargo would build in one folder for the user and the lane. Each would then run the
    /// other's binaries.
    fn shares_cargo_target(&self) -> bool {
        let is_outside = |folder: PathBuf| !normalized(&folder).starts_with(&self.root);
        let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let cargo_home = cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let mut settings = self.root.ancestors().map(|it| it.join(".cargo")).chain(cargo_home);
        CARGO_FOLDERS.iter().filter_map(env::var_os).any(|it| is_outside(self.root.join(it)))
            || settings.any(|folder| {
                let mut named = build_folders_named_in(&folder).into_iter();
                named.any(|it| it.is_absolute() || is_outside(folder.with_file_name(it)))
            })
    }
}

/// Returns the build folders that cargo's settings in `folder` name.
fn build_folders_named_in(folder: &Path) -> Vec<PathBuf> {
    let text = ["config.toml", "config"]
        .iter()
        .find_map(|it| fs_err::read_to_string(folder.join(it)).ok());
    let table: toml::Table = text.and_then(|it| it.parse().ok()).unwrap_or_default();
    let named = |key| Some(table.get("build")?.get(key)?.as_str()?.into());
    ["target-dir", "build-dir"].into_iter().filter_map(named).collect()
}

/// Returns the environments that [`WorkTree::lane_environment`] promised to this process.
pub fn borrowed_environments(home: &Home) -> Vec<Borrowed> {
    let listed = env::var_os(BORROWED_ENVIRONMENTS).unwrap_or_default();
    with_places(home, env::split_paths(&listed).filter(|it| it.is_absolute()))
}

/// Returns the changes that give a process in the lane the user's own variables again.
pub fn users_variables(home: &Home) -> Result<EnvChanges> {
    let undoing: Vec<_> =
        serde_json::from_slice(&fs_err::read(home.folder().join(USERS_VARIABLES))?)?;
    Ok(undoing.into_iter().collect())
}

fn with_places(home: &Home, environments: impl Iterator<Item = PathBuf>) -> Vec<Borrowed> {
    let place = |number: usize| home.environments().join(number.to_string());
    environments
        .zip(1..)
        .map(|(from, number)| Borrowed { from, to: place(number), loan: Loan::Mirror })
        .collect()
}

/// Writes the lane's stand-in for the user's global git settings, so that `git config --global` there
/// leaves theirs alone. Returns its path.
fn write_global_config(home: &Home) -> Result<PathBuf> {
    let users = match env::var_os("GIT_CONFIG_GLOBAL").map(PathBuf::from) {
        Some(chosen) if chosen == home.global_config() => return Ok(chosen),
        Some(chosen) => std::path::absolute(chosen).into_iter().collect(),
        // Git expands `~` as it reads, so a test that sets its own HOME still gets its own settings.
        None => {
            let settings =
                env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
            vec![settings.unwrap_or("~/.config".into()).join("git/config"), "~/.gitconfig".into()]
        }
    };
    home.write(home.global_config(), &config::including(users.iter().map(PathBuf::as_path)))
}

/// Puts `folder` first in the search path `name`.
fn prepend(changes: &mut EnvChanges, name: &str, folder: PathBuf) -> Result<()> {
    let rest = variable(changes, name).filter(|it| !it.is_empty());
    let folders = [folder].into_iter().chain(rest.iter().flat_map(env::split_paths));
    changes.insert(name.into(), Some(env::join_paths(folders)?));
    Ok(())
}
