//! This module builds the environment that a gate runs in, and installs the plugins that it points
//! to.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err::os::unix::fs::OpenOptionsExt;
use tempfile::TempDir;

use super::{RUNNERS, jest, vitest};
use crate::process::{Confinement, EnvChanges, Job, variable};
use crate::repo::Checkout;
use crate::shell::{self, Command};

/// This file in the records folder lists the selected files. Without it, everything runs.
pub const SELECTED: &str = "selected";

/// With this file in the records folder, missing snapshots are written. It lists the tests to spare.
const RECORDING: &str = "recording";

const RECORDS: &str = "AUTO_LOOP_RECORDS";
/// This names the records folder of a check, which only Jest and Vitest are to notice.
const CHECK: &str = "AUTO_LOOP_CHECK";
const RECORDS_PREFIX: &str = "records-";
const PYTHON_SHIM: &str = include_str!("shims/python.sh");
const PYTHON_LAUNCHERS: [&str; 5] = ["python", "python3", "pytest", "uv", "poetry"];
/// tox clears the environment, but for the variables that its settings name. These are the names of
/// that list in each of its file formats.
const TOX_VARIABLE_LISTS: [&str; 3] =
    ["testenv.pass_env", "env_run_base.pass_env", "tool.tox.env_run_base.pass_env"];
const SHARED_PLUGINS: &[(&str, &str)] = &[
    ("shims/common.sh", include_str!("shims/common.sh")),
    ("shims/node/node", include_str!("shims/node.sh")),
    ("shims/python/python", PYTHON_SHIM),
    ("shims/python3/python3", PYTHON_SHIM),
    ("shims/pytest/pytest", PYTHON_SHIM),
    ("shims/uv/uv", PYTHON_SHIM),
    ("shims/poetry/poetry", PYTHON_SHIM),
    // Coverage tools pass over a folder of this name, so our code lowers no project's figure.
    ("node_modules/preload.cjs", include_str!("node/preload.cjs")),
    ("node_modules/journal.cjs", include_str!("node/journal.cjs")),
    ("ruby/auto_loop_preload.rb", include_str!("ruby/auto_loop_preload.rb")),
    ("ruby/auto_loop_loading.rb", include_str!("ruby/auto_loop_loading.rb")),
    ("ruby/auto_loop_journal.rb", include_str!("ruby/auto_loop_journal.rb")),
    ("python/sitecustomize.py", include_str!("python/sitecustomize.py")),
    ("python/auto_loop_journal.py", include_str!("python/auto_loop_journal.py")),
];

pub struct RunnerEnv {
    pub(super) root: PathBuf,
    tool_dir: PathBuf,
    plugins: PathBuf,
    /// This holds the plugins if they cannot be in `tool_dir`.
    _spare_folder: Option<TempDir>,
    env: EnvChanges,
    selected: Vec<PathBuf>,
    confinement: Option<Confinement>,
}

impl RunnerEnv {
    /// Returns the environment that every gate gets. In it, Python neither reads nor writes
    /// bytecode in the project.
    pub fn new(checkout: Checkout, tool_dir: &Path) -> Result<Self> {
        let mut runner_env = Self::without_plugins(checkout, tool_dir)?;
        runner_env.set("AUTO_LOOP_ROOT", checkout.root);
        runner_env.set("AUTO_LOOP_PYTHONPATH", runner_env.plugin("python"));
        runner_env.prepend("PYTHONPATH", runner_env.plugin("python"), ":");
        // In a scratch checkout, a Python without our `sitecustomize` could import the user's live
        // code.
        if checkout.relocation.is_some() {
            PYTHON_LAUNCHERS.into_iter().for_each(|program| runner_env.shim(program));
        }
        Ok(runner_env)
    }

    /// Returns an environment in which no code of ours is loaded.
    pub fn without_plugins(checkout: Checkout, tool_dir: &Path) -> Result<Self> {
        let Checkout { root, env, confinement, .. } = checkout;
        let tool_dir = std::path::absolute(tool_dir)?;
        // PATH and its like cannot name a folder that has a colon in its path.
        let has_colon = tool_dir.as_os_str().as_bytes().contains(&b':');
        let spare_folder = has_colon.then(|| TempDir::with_prefix("auto-loop-")).transpose()?;
        let plugins = install_plugins(spare_folder.as_ref().map_or(&tool_dir, TempDir::path))?;
        let bytecode = tool_dir.join("bytecode");
        let of_project = bytecode.join(root.strip_prefix("/")?);
        if of_project.exists() {
            fs_err::remove_dir_all(of_project)?;
        }
        let mut runner_env = Self {
            root: root.to_owned(),
            tool_dir,
            plugins,
            _spare_folder: spare_folder,
            env: env.clone(),
            selected: Vec::new(),
            confinement: confinement.cloned(),
        };
        runner_env.set("PYTHONPYCACHEPREFIX", bytecode);
        // Left by a test runner above us, these would make ours report to it.
        for inherited in [RECORDS, CHECK, "NODE_TEST_CONTEXT", "PYTEST_XDIST_WORKER", "NEXTEST"] {
            runner_env.env.insert(inherited.into(), None);
        }
        Ok(runner_env)
    }

    /// Offers every runner its plugin. Returns the folder where they will leave their records.
    pub fn ask_for_results(&mut self, selected: Option<Vec<PathBuf>>) -> Result<TempDir> {
        let records = TempDir::with_prefix_in(RECORDS_PREFIX, &self.tool_dir)?;
        self.set(RECORDS, records.path());
        if let Some(confinement) = &mut self.confinement {
            confinement.writable.push(records.path().into());
        }
        if let Some(files) = selected {
            let real = |file: PathBuf| file.canonicalize().unwrap_or(file);
            self.selected = files.into_iter().map(real).collect();
            let lines = self.selected.iter().flat_map(|file| [file.as_os_str().as_bytes(), b"\n"]);
            fs_err::write(records.path().join(SELECTED), lines.collect::<Vec<_>>().concat())?;
        }

        self.preload_node();
        self.preload_ruby();
        self.set("AUTO_LOOP_PYTHON_HOOKS", "");
        for list in TOX_VARIABLE_LISTS {
            self.prepend("TOX_OVERRIDE", format!("{list}+=AUTO_LOOP_*,PYTHONPATH"), ";");
        }
        PYTHON_LAUNCHERS.into_iter().chain(["node"]).for_each(|program| self.shim(program));
        RUNNERS.iter().for_each(|runner| (runner.prepare)(self));
        Ok(records)
    }

    /// Has the runners that report to `records` write the snapshots that are missing, except for
    /// the tests named in `spared`.
    pub fn ask_for_snapshots(records: &Path, spared: &BTreeSet<String>) -> Result<()> {
        let lines: String = spared.iter().map(|name| format!("{name}\n")).collect();
        Ok(fs_err::write(records.join(RECORDING), lines)?)
    }

    /// Keeps a command that is judged by its exit code from writing snapshots. Returns a folder that
    /// must outlive the command.
    pub fn forbid_snapshots(&mut self) -> Result<TempDir> {
        let records = TempDir::with_prefix_in(RECORDS_PREFIX, &self.tool_dir)?;
        self.set(CHECK, records.path());
        self.set("INSTA_UPDATE", "no");
        self.preload_node();
        [jest::RUNNER, vitest::RUNNER].iter().for_each(|runner| (runner.prepare)(self));
        Ok(records)
    }

    fn preload_node(&mut self) {
        let preload = format!("--require {}", quoted(&self.plugin("node_modules/preload.cjs")));
        self.prepend("NODE_OPTIONS", &preload, " ");
        self.set("AUTO_LOOP_NODE_PRELOAD", preload);
        self.set("AUTO_LOOP_NODE_HOOKS", "");
    }

    fn preload_ruby(&mut self) {
        let file = self.plugin("ruby/auto_loop_preload.rb");
        // RUBYOPT has no way to quote a space. RUBYLIB is the second choice, as scripts set it anew.
        let preload = match file.to_str().filter(|path| !path.contains(char::is_whitespace)) {
            Some(path) => format!("-r{path}"),
            None => {
                self.prepend("RUBYLIB", self.plugin("ruby"), ":");
                "-rauto_loop_preload".to_owned()
            }
        };
        self.prepend("RUBYOPT", &preload, " ");
        self.set("AUTO_LOOP_RUBY_PRELOAD", preload);
        self.set("AUTO_LOOP_RUBY_HOOKS", "");
    }

    /// Returns the job that runs a shell line in this environment.
    pub fn shell(&self, line: &str) -> Result<Job> {
        let has_our_python = self.env.contains_key(OsStr::new("AUTO_LOOP_PYTHONPATH"));
        let line = &if has_our_python { keeping_our_pythonpath(line) } else { line.to_owned() };
        let job = self.confinement.as_ref().map_or(Ok(Job::shell(line)), |it| it.shell(line))?;
        Ok(job.envs(&self.env))
    }

    pub(super) fn is_confined(&self) -> bool {
        self.confinement.is_some()
    }

    pub(super) fn selected(&self, suffix: &'static str) -> impl Iterator<Item = &Path> {
        let matches = |file: &&Path| file.as_os_str().as_bytes().ends_with(suffix.as_bytes());
        self.selected.iter().map(PathBuf::as_path).filter(matches)
    }

    pub(super) fn plugin(&self, path: &str) -> PathBuf {
        self.plugins.join(path)
    }

    /// Returns a path for something that is kept between runs in this tree.
    pub(super) fn kept(&self, name: &str) -> PathBuf {
        self.tool_dir.join(format!("{name}-{:016x}", fingerprint([&self.root])))
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.into(), Some(value.into()));
    }

    /// Puts `shims/<program>/<program>` first on PATH, if there is a real one for it to call.
    pub(super) fn shim(&mut self, program: &str) {
        let path = variable(&self.env, "PATH").unwrap_or_default();
        if std::env::split_paths(&path).any(|folder| folder.join(program).is_file()) {
            self.prepend("PATH", self.plugin("shims").join(program), ":");
        }
    }

    /// Has every Node.js call `attach` in `node_modules/<file>` as it starts.
    pub(super) fn hook_node(&mut self, file: &str) {
        self.prepend("AUTO_LOOP_NODE_HOOKS", file, " ");
    }

    /// Has every Python call `on_import` in `plugin` when `module` is imported.
    pub(super) fn hook_python(&mut self, module: &str, plugin: &str) {
        self.prepend("AUTO_LOOP_PYTHON_HOOKS", format!("{module}={plugin}"), " ");
    }

    /// Has every Ruby load `plugin` once `class` has been defined.
    pub(super) fn hook_ruby(&mut self, class: &str, plugin: &str) {
        self.prepend("AUTO_LOOP_RUBY_HOOKS", format!("{class}={plugin}"), " ");
    }

    fn prepend(&mut self, name: &str, first: impl Into<OsString>, separator: &str) {
        let mut value = first.into();
        if let Some(rest) = variable(&self.env, name).filter(|rest| !rest.is_empty()) {
            value.extend([OsStr::new(separator), &rest]);
        }
        self.set(name, value);
    }
}

/// Returns `line` with our folder added to any PYTHONPATH that it sets. No shim stands before
/// `.venv/bin/pytest` to put it back.
fn keeping_our_pythonpath(line: &str) -> String {
    const ASSIGNMENT: &str = "PYTHONPATH=";
    let mut commands = shell::commands(line);
    let is_shell = |command: &&Command| command.words().any(|word| word.typed == "-c");
    commands.extend(
        commands.iter().filter(is_shell).flat_map(Command::inner_commands).collect::<Vec<_>>(),
    );
    let exports = commands.iter().flat_map(Command::exports);
    let starts: BTreeSet<_> =
        exports.filter(|it| it.typed.starts_with(ASSIGNMENT)).map(|it| it.at).collect();
    let mut kept = line.to_owned();
    for at in starts.into_iter().rev() {
        kept.insert_str(at + ASSIGNMENT.len(), "\"$AUTO_LOOP_PYTHONPATH\":");
    }
    kept
}

/// Returns the path in double quotes, as both NODE_OPTIONS and TOML read them.
pub fn quoted(path: &Path) -> String {
    serde_json::Value::from(path.to_string_lossy()).to_string()
}

fn fingerprint(items: impl IntoIterator<Item: Hash>) -> u64 {
    let mut hasher = DefaultHasher::new();
    items.into_iter().for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}

/// Removes what runners recorded for a process that was killed, since nothing in it is masked. No
/// gate may be using `tool_dir`.
pub fn remove_old_records(tool_dir: &Path) {
    for entry in tool_dir.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(RECORDS_PREFIX) {
            fs_err::remove_dir_all(entry.path()).ok();
        }
    }
}

/// Writes the plugins, and returns their folder. It is named after its contents and appears whole,
/// so it is written only once.
fn install_plugins(tool_dir: &Path) -> Result<PathBuf> {
    let files = || SHARED_PLUGINS.iter().chain(RUNNERS.iter().flat_map(|runner| runner.plugins));
    let folder = tool_dir.join(format!("plugins-{:016x}", fingerprint(files())));
    if folder.exists() {
        return Ok(folder);
    }

    fs_err::create_dir_all(tool_dir)?;
    let draft = TempDir::with_prefix_in("draft-", tool_dir)?;
    for (path, text) in files() {
        let path = draft.path().join(path);
        fs_err::create_dir_all(path.parent().unwrap_or(tool_dir))?;
        let mut options = fs_err::OpenOptions::new();
        options.write(true).create_new(true).mode(0o755).open(path)?.write_all(text.as_bytes())?;
    }
    match fs_err::rename(draft.path(), &folder) {
        Err(error) if !folder.exists() => Err(error.into()),
        _ => Ok(folder),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pythonpath_that_reaches_the_environment_gets_ours() {
        let gets_ours = |start: &str| {
            keeping_our_pythonpath(&format!("{start}PYTHONPATH=src pytest"))
                .ends_with("PYTHONPATH=\"$AUTO_LOOP_PYTHONPATH\":src pytest")
        };
        for start in ["", "CI=1 ", "cd a && ", "a || (", "export ", "env A=1 ", "PYTHONPATH=a b;"] {
            assert!(gets_ours(start), "{start}");
        }
        assert!(keeping_our_pythonpath("sh -c 'cd a && PYTHONPATH=b c'").contains("=\"$AUTO_LOOP"));
        for start in ["MY", "docker run -e ", "make test ", "run --set="] {
            assert!(!gets_ours(start), "{start}");
        }
    }
}
