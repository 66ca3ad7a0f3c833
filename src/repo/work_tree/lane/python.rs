//! Finds the Python environments that a project uses and keeps outside itself, so that a lane can have
//! its own copies.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::model::normalized;
use crate::process::Job;
use crate::repo::WorkTree;

/// Each row has a lock file, and the command with which its tool says where it keeps the environment.
const KEEPERS: [(&str, &str, &[&str]); 2] = [
    ("poetry.lock", "poetry", &["env", "info", "--path"]),
    ("Pipfile.lock", "pipenv", &["--venv"]),
];
const NAMING_AN_ENVIRONMENT: [&str; 3] = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX"];
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Environments {
    /// Our variables lead to these.
    pub active: Vec<PathBuf>,
    /// A tool finds this one by the project's path, so from a lane it must be told.
    pub kept_by_tool: Option<PathBuf>,
}

impl WorkTree {
    pub(super) fn outside_environments(&self) -> Environments {
        let is_outside = |it: &PathBuf| {
            is_environment(it) && !it.starts_with(&self.root) && !self.root.starts_with(it)
        };
        let named =
            NAMING_AN_ENVIRONMENT.iter().filter_map(env::var_os).map(|it| self.root.join(it));
        let on_path =
            which::which("python3").ok().and_then(|it| Some(it.parent()?.parent()?.to_owned()));
        let mut active: Vec<_> =
            named.chain(on_path).map(|it| normalized(&it)).filter(is_outside).collect();
        active.sort();
        active.dedup();
        let kept_by_tool = self.ask_keeper().filter(|it| is_outside(it) && !active.contains(it));
        Environments { active, kept_by_tool }
    }

    /// Asks the tool whose lock file is at the root, or else in a folder just below it.
    fn ask_keeper(&self) -> Option<PathBuf> {
        let below = self.root.read_dir().ok()?.flatten().map(|it| it.path());
        let says_poetry = fs_err::read_to_string(self.root.join("pyproject.toml"))
            .is_ok_and(|it| it.contains("[tool.poetry"));
        let keeper_in = |folder: PathBuf| {
            let is_used =
                |lock, program| folder.join(lock).exists() || (says_poetry && program == "poetry");
            let &(_, program, arguments) =
                KEEPERS.iter().find(|(lock, program, _)| is_used(lock, *program))?;
            Some(Job::program(program).args(arguments).dir(folder))
        };
        let question = [self.root.clone()].into_iter().chain(below).find_map(keeper_in)?;
        let answer = question.timeout(PATIENCE).capture().ok()?.stdout;
        Some(String::from_utf8(answer).ok()?.lines().next_back()?.into())
    }
}

/// Tells whether the folder is a virtual or a conda environment. Conda's base holds all the others, and
/// belongs to the machine as its own Python does.
fn is_environment(folder: &Path) -> bool {
    let has = |name| folder.join(name).exists();
    folder.is_absolute() && (has("pyvenv.cfg") || (has("conda-meta") && !has("condabin")))
}
