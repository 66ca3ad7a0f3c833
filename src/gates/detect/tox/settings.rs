//! This module reads the settings of tox's default environment, from any of its file formats.

use serde_json::Value;

use crate::gates::detect::python_tools::PYPROJECT;
use crate::gates::project_dir::ProjectDir;

/// Settings that refer to each other may do so for ever.
const DEEPEST_REFERENCE: usize = 3;

#[derive(Default)]
pub struct TestEnv {
    pub commands: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub changes_folder: bool,
}

impl TestEnv {
    pub fn of(dir: &ProjectDir) -> Self {
        let in_pyproject = &dir.toml(PYPROJECT)["tool"]["tox"];
        let legacy = in_pyproject["legacy_tox_ini"].as_str().unwrap_or_default();
        let all = [
            Self::from_ini(&dir.read("tox.ini")),
            Self::from_ini(&dir.read("setup.cfg")),
            Self::from_ini(legacy),
            Self::from_toml(&in_pyproject["env_run_base"]),
            Self::from_toml(&dir.toml("tox.toml")["env_run_base"]),
        ];
        let is_set = |env: &Self| !env.commands.is_empty() || !env.variables.is_empty();
        all.into_iter().find(is_set).unwrap_or_default()
    }

    fn from_ini(text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let lines = |keys: [&str; 2]| {
            keys.map(|key| ini_lines(&text, "testenv", key, DEEPEST_REFERENCE)).concat()
        };
        let variable = |line: &String| {
            line.split_once('=').map(|(name, value)| (name.trim().into(), value.trim().into()))
        };
        Self {
            commands: lines(["commands_pre", "commands"]),
            variables: lines(["setenv", "set_env"]).iter().filter_map(variable).collect(),
            changes_folder: !lines(["changedir", "change_dir"]).is_empty(),
        }
    }

    fn from_toml(table: &Value) -> Self {
        let line = |command: &Value| {
            // A table stands for the user's arguments, and may have a default.
            let words = command.as_array()?.iter().flat_map(|word| match &word["default"] {
                Value::Array(default) => default.iter().collect(),
                _ => vec![word],
            });
            shlex::try_join(words.filter_map(Value::as_str)).ok()
        };
        let variable = |(name, value): (&String, &Value)| {
            let default = value["default"].as_str().unwrap_or_default();
            let from_outside = value["name"].as_str().map(|it| format!("{{env:{it}:{default}}}"));
            Some((name.clone(), value.as_str().map(str::to_owned).or(from_outside)?))
        };
        let commands = ["commands_pre", "commands"].map(|key| table[key].as_array());
        Self {
            commands: commands.into_iter().flatten().flatten().filter_map(line).collect(),
            variables: table["set_env"]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(variable)
                .collect(),
            changes_folder: !table["change_dir"].is_null(),
        }
    }
}

/// Returns the lines of a key's value that hold for a plain `tox -e py`, with each `{[section]key}` filled in.
fn ini_lines(text: &str, section: &str, wanted: &str, depth: usize) -> Vec<String> {
    let header = format!("[{section}]");
    let lines = text.lines().skip_while(|line| !line.starts_with(&header)).skip(1);
    let (mut key, mut found) = ("", Vec::new());
    for mut line in lines.take_while(|line| !line.starts_with('[')) {
        if !line.starts_with([' ', '\t', '#', ';']) && !line.trim().is_empty() {
            (key, line) = line.split_once(['=', ':']).unwrap_or_default();
        }
        let Some(line) = unconditional(line.trim()).filter(|_| key.trim() == wanted) else {
            continue;
        };
        found.extend(with_references(line, text, depth).lines().map(str::to_owned));
    }
    found
}

/// Returns what a line says, unless it is a comment or, like `py38: pytest -x`, for other environments.
fn unconditional(line: &str) -> Option<&str> {
    let first = line.split_whitespace().next().filter(|word| !word.starts_with(['#', ';']))?;
    let Some(condition) = first.strip_suffix(':') else { return Some(line) };
    let holds = |it: &str| it.split('-').all(|factor| factor == "py" || factor.starts_with('!'));
    condition.split(',').any(holds).then(|| line[first.len()..].trim())
}

fn with_references(line: &str, text: &str, depth: usize) -> String {
    let filled = || {
        let (before, rest) = line.split_once("{[")?;
        let (reference, after) = rest.split_once('}')?;
        let (section, key) = reference.split_once(']')?;
        let value = ini_lines(text, section, key, depth.checked_sub(1)?).join("\n");
        Some([before, &value, &with_references(after, text, depth)].concat())
    };
    filled().unwrap_or_else(|| line.to_owned())
}
