//! A project in a temporary folder, with a home and an environment of its own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err::os::unix::fs::symlink;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Invocation, Outcome, Running, environment, json_lines, source, tool, write_file};

pub struct Project {
    sandbox: TempDir,
    root: PathBuf,
    env: BTreeMap<OsString, OsString>,
    /// A run that is started with an agent then gets `--in-place`. Most tests are of the cycle, which is the same in a
    /// lane, and look at its unfinished files.
    is_in_place: bool,
}

/// Setting one up.
impl Project {
    /// An empty folder outside git.
    pub fn without_git() -> Self {
        let temp = fs_err::canonicalize(std::env::temp_dir()).unwrap();
        let sandbox = TempDir::with_prefix_in("auto-loop-test-", temp).unwrap();
        let root = sandbox.path().join("project");
        fs_err::create_dir(&root).unwrap();
        Self { env: environment::set_up(sandbox.path()), sandbox, root, is_in_place: true }
    }

    /// A repository with no files and no commits.
    pub fn empty() -> Self {
        let project = Self::without_git();
        project.git(["init"]);
        project
    }

    /// A repository whose one commit is a folder of `fixtures/projects`: `add` and its passing test.
    pub fn fixture(name: &str) -> Self {
        let project = Self::empty();
        let fixture = source("fixtures/projects").join(name);
        for entry in WalkDir::new(&fixture).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                let path = entry.path().strip_prefix(&fixture).unwrap();
                project.write(path, fs_err::read(entry.path()).unwrap());
            }
        }
        project.commit_all("Start the project");
        project
    }

    /// The cheapest fixture: `calc.sh`, and a test gate that runs `tests/*.sh` for their exit codes.
    pub fn shell() -> Self {
        Self::fixture("shell")
    }

    /// Leaves every child agent in its default, a private lane.
    pub fn in_lanes(self) -> Self {
        Self { is_in_place: false, ..self }
    }

    /// Sets a variable for every later child.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.insert(name.into(), value.as_ref().into());
        self
    }

    /// Gives the project jest, vitest, mocha, typescript and eslint.
    pub fn link_node_modules(&self) {
        symlink(tool("node/node_modules"), self.path("node_modules")).unwrap();
    }

    /// Gives pytest the syrupy plugin.
    pub fn use_syrupy(&mut self) {
        self.set_env("PYTHONPATH", tool("syrupy"));
    }

    /// Gives the project Ruby, with Bundler, Rake, minitest and RSpec.
    pub fn use_ruby(&mut self) -> &mut Self {
        let (ruby, gems) = (tool("conda/ruby"), tool("gems"));
        let bundled =
            fs_err::read_dir(ruby.join("lib/ruby/gems")).unwrap().next().unwrap().unwrap();
        let path = std::env::split_paths(&self.env[OsStr::new("PATH")]);
        let path = [gems.join("bin"), ruby.join("bin")].into_iter().chain(path);
        self.set_env("PATH", std::env::join_paths(path).unwrap());
        self.set_env("GEM_PATH", std::env::join_paths([gems, bundled.path()]).unwrap())
    }

    /// Makes insta a dependency of the project's Cargo.toml, at the version that our own tests use.
    /// Only the downloaded crates are shared with the machine's cargo, and none of its settings.
    pub fn use_insta(&self) {
        let default = || std::env::home_dir().unwrap().join(".cargo");
        let cargo_home = std::env::var_os("CARGO_HOME").map_or_else(default, PathBuf::from);
        fs_err::create_dir_all(self.home().join(".cargo")).unwrap();
        symlink(cargo_home.join("registry"), self.home().join(".cargo/registry")).unwrap();
        let more = "[dev-dependencies]\ninsta = { version = \"1\", default-features = false }\n[profile.dev]\ndebug = false\n";
        self.write("Cargo.toml", self.read("Cargo.toml") + more);
        self.write("Cargo.lock", fs_err::read(source("Cargo.lock")).unwrap());
        self.sh("cargo update --workspace");
    }

    /// Installs the real `pre-commit`, with one hook that runs `command`.
    pub fn use_pre_commit(&self, command: &str) {
        let hook = serde_json::json!({ "id": "ours", "name": "ours", "entry": command, "language": "system", "pass_filenames": false });
        let config = serde_json::json!({ "repos": [{ "repo": "local", "hooks": [hook] }] });
        self.write(".pre-commit-config.yaml", config.to_string());
        self.sh("git add .pre-commit-config.yaml; git commit -qm Hooks .pre-commit-config.yaml; pre-commit install");
    }

    /// A folder outside the project that comes first on its PATH.
    pub fn bin(&self) -> PathBuf {
        self.outside("bin")
    }

    pub fn home(&self) -> PathBuf {
        self.outside("home")
    }

    /// A path beside the project, removed with it.
    pub fn outside(&self, path: impl AsRef<Path>) -> PathBuf {
        self.sandbox.path().join(path)
    }

    /// Returns the temporary folder that holds the project and its home.
    pub(super) fn sandbox(&self) -> &str {
        self.sandbox.path().to_str().unwrap()
    }

    /// A new folder beside the project.
    pub(super) fn new_folder(&self, prefix: &str) -> PathBuf {
        TempDir::with_prefix_in(prefix, &self.sandbox).unwrap().keep()
    }
}

/// Its files. A relative path starts at the root.
impl Project {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        write_file(&self.path(path), contents);
        self
    }

    /// Writes an executable shell script: a git hook, say, or a program in [`Self::bin`].
    pub fn write_script(&self, path: impl AsRef<Path>, body: &str) -> &Self {
        self.write(&path, format!("#!/bin/sh\n{body}\n"));
        fs_err::set_permissions(self.path(path), Permissions::from_mode(0o755)).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs_err::read_to_string(self.path(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    #[track_caller]
    pub fn checkpoint(&self) -> Value {
        serde_json::from_str(&self.read(".auto-loop/checkpoint.json")).unwrap()
    }

    #[track_caller]
    pub fn changelog(&self) -> Vec<Value> {
        json_lines(&self.read(".director-mode/changelog.jsonl"))
    }
}

/// Running things in it.
impl Project {
    /// Runs auto-loop to its end.
    #[track_caller]
    pub fn run(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Outcome {
        self.auto_loop(args).run()
    }

    #[track_caller]
    pub fn run_in(&self, folder: &str, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Outcome {
        self.auto_loop(args).dir(self.path(folder)).run()
    }

    /// Starts auto-loop and leaves it running.
    #[track_caller]
    pub fn spawn(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Running {
        self.auto_loop(args).spawn()
    }

    /// auto-loop, yet to be given its input or variables.
    pub fn auto_loop(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Invocation {
        let mut args: Vec<OsString> = args.into_iter().map(|arg| arg.as_ref().into()).collect();
        let names_agent = args.iter().position(|arg| arg == "--agent-cmd" || arg == "--agent");
        let is_start = !args.iter().any(|arg| arg == "--resume" || arg == "--in-place");
        if let Some(place) = names_agent.filter(|_| self.is_in_place && is_start) {
            args.insert(place, "--in-place".into());
        }
        self.program(environment::BINARY, args)
    }

    /// Any program on the project's PATH.
    pub fn program(&self, name: &str, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Invocation {
        let mut command = self.command(name);
        command.args(args);
        Invocation::new(command)
    }

    /// Runs a shell line that must succeed, and returns its stdout without the final newlines.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        self.program("sh", ["-ec", line]).run().exits(0).stdout.trim_end().to_owned()
    }

    /// Runs a git command that must succeed, and returns its stdout without the final newlines.
    #[track_caller]
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        self.program("git", args).run().exits(0).stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn commit_all(&self, subject: &str) {
        self.git(["add", "--all"]);
        self.git(["commit", "--message", subject]);
    }

    /// The subjects of the commits, oldest first.
    #[track_caller]
    pub fn subjects(&self) -> Vec<String> {
        self.git(["log", "--reverse", "--format=%s"]).lines().map(Into::into).collect()
    }

    pub(super) fn command(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(&self.root).env_clear().envs(&self.env);
        command
    }
}
