//! This module finds a Python project's interpreter, linter and type checker.

use serde_json::Value;

use super::{ProjectDir, is_on_path};

pub const PYPROJECT: &str = "pyproject.toml";

/// A script that starts one of these expects the project's environment to be active.
const PROGRAMS: [&str; 6] = ["python", "python3", "pytest", "py.test", "coverage", "django-admin"];

pub enum Environment {
    /// A virtual environment is given by the path to its `bin` folder.
    Virtual(String),
    Managed {
        /// This comes before a command, as `uv run` does.
        run: String,
        lock: String,
    },
    System,
}

impl Environment {
    pub fn of(dir: &ProjectDir) -> Self {
        let managed = |(manager, lock)| {
            let lock = dir.path_to(lock).filter(|_| is_on_path(manager))?;
            let extra = if manager == "uv" { extra_with_pytest(dir) } else { None };
            let extra = extra.map(|name| format!(" --extra {name}")).unwrap_or_default();
            Some(Self::Managed { run: format!("{manager} run{extra}"), lock })
        };
        let virtual_bin = |name| {
            let python = dir.path_to(&format!("{name}/bin/python"))?;
            Some(Self::Virtual(python.strip_suffix("/python")?.to_owned()))
        };
        let locks = [("uv", "uv.lock"), ("poetry", "poetry.lock"), ("pipenv", "Pipfile.lock")];
        let found = [".venv", "venv"].into_iter().find_map(virtual_bin);
        found.or_else(|| locks.into_iter().find_map(managed)).unwrap_or(Self::System)
    }

    pub fn python(&self) -> String {
        match self {
            Self::Virtual(bin) => format!("{bin}/python"),
            Self::Managed { run, .. } => format!("{run} python"),
            Self::System => system_python().to_owned(),
        }
    }

    /// Tells whether `program` is found only once this environment is active.
    pub fn provides(&self, dir: &ProjectDir, program: &str) -> bool {
        match self {
            Self::Virtual(bin) => dir.has(&format!("{bin}/{program}")),
            Self::Managed { .. } => PROGRAMS.contains(&program),
            Self::System => false,
        }
    }

    /// Returns `line` so that it runs in this environment, if any of its `programs` needs that.
    pub fn around(&self, line: &str, mut programs: impl Iterator<Item = String>) -> String {
        let needs_it = programs.any(|it| PROGRAMS.contains(&it.as_str()) || it.ends_with(".py"));
        match self {
            Self::Virtual(bin) if needs_it => format!("PATH=\"$PWD/{bin}:$PATH\" {line}"),
            Self::Managed { run, .. } if needs_it => format!("{run} {line}"),
            _ => line.to_owned(),
        }
    }

    /// Returns the command for a tool, if it is there to be run.
    pub fn program(&self, dir: &ProjectDir, name: &str) -> Option<String> {
        match self {
            Self::Managed { run, lock } if dir.read(lock).contains(&format!("\"{name}\"")) => {
                Some(format!("{run} {name}"))
            }
            _ => self.installed(dir, name),
        }
    }

    /// Returns the program `name` with no package manager to start first: a path from `dir`, or a
    /// name.
    pub fn installed(&self, dir: &ProjectDir, name: &str) -> Option<String> {
        match self {
            Self::Virtual(bin) if dir.has(&format!("{bin}/{name}")) => {
                Some(format!("{bin}/{name}"))
            }
            Self::System => is_on_path(name).then(|| name.to_owned()),
            // From outside the environment, only a linter works: the others need its packages.
            _ => (["ruff", "flake8"].contains(&name) && is_on_path(name)).then(|| name.to_owned()),
        }
    }
}

/// Returns the smallest extra that holds pytest, if no group does. uv installs dependency groups
/// unasked, but no extra.
fn extra_with_pytest(dir: &ProjectDir) -> Option<String> {
    let manifest = dir.toml(PYPROJECT);
    let has_pytest = |needs: &Value| needs.to_string().contains("pytest");
    if has_pytest(&manifest["dependency-groups"]) || has_pytest(&manifest["tool"]["uv"]) {
        return None;
    }
    let extras = manifest["project"]["optional-dependencies"].as_object()?.iter();
    let size =
        |(name, needs): &(&String, &Value)| (needs.as_array().map(Vec::len), (*name).clone());
    let (name, _) = extras.filter(|(_, needs)| has_pytest(needs)).min_by_key(size)?;
    shlex::try_quote(name).ok().map(Into::into)
}

pub fn system_python() -> &'static str {
    if !is_on_path("python3") && is_on_path("python") { "python" } else { "python3" }
}

#[derive(Clone, Copy)]
pub enum PythonTool {
    Ruff,
    Flake8,
    Mypy,
    Pyright,
}

impl PythonTool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ruff => "ruff",
            Self::Flake8 => "flake8",
            Self::Mypy => "mypy",
            Self::Pyright => "pyright",
        }
    }

    pub fn is_configured(self, dir: &ProjectDir) -> bool {
        let in_pyproject = || dir.toml(PYPROJECT)["tool"][self.name()].is_object();
        let in_ini = |file| dir.has_section(file, self.name());
        match self {
            Self::Ruff => dir.has_any(&["ruff.toml", ".ruff.toml"]) || in_pyproject(),
            Self::Flake8 => dir.has(".flake8") || in_ini("setup.cfg") || in_ini("tox.ini"),
            Self::Mypy => {
                dir.has_any(&["mypy.ini", ".mypy.ini"]) || in_pyproject() || in_ini("setup.cfg")
            }
            Self::Pyright => dir.has("pyrightconfig.json") || in_pyproject(),
        }
    }

    pub fn arguments(self, dir: &ProjectDir) -> &'static str {
        let sets = |files: &[&str], keys: &[&str]| {
            let is_key =
                |line: &str| line.split_once('=').is_some_and(|(k, _)| keys.contains(&k.trim()));
            files.iter().any(|file| dir.read(file).lines().any(is_key))
        };
        match self {
            Self::Ruff if sets(&["ruff.toml", ".ruff.toml", PYPROJECT], &["fix"]) => {
                " check --no-fix"
            }
            Self::Ruff => " check",
            Self::Flake8
                if sets(&[".flake8", "setup.cfg", "tox.ini"], &["exclude", "extend-exclude"]) =>
            {
                ""
            }
            Self::Flake8 => " --extend-exclude .venv,venv",
            Self::Mypy if sets(&["mypy.ini", ".mypy.ini", PYPROJECT, "setup.cfg"], &["files"]) => {
                ""
            }
            Self::Mypy if dir.has("src") => " src",
            Self::Mypy => " .",
            Self::Pyright => "",
        }
    }
}
