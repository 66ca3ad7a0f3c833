//! This module runs the per-file linter that the project has set up, if it has one.

use super::{EditedFile, job_in};
use crate::ecosystems::Language;
use crate::gates::detect::python_tools::{Environment, PythonTool};

pub fn run(target: &EditedFile, text: &str) -> Option<String> {
    let path = target.dir.path().join(target.name);
    let job = match Language::of(target.extension())? {
        Language::Python => {
            let ruff = "check --no-fix --no-cache --force-exclude --quiet --output-format concise - --stdin-filename";
            let linters =
                [(PythonTool::Ruff, ruff), (PythonTool::Flake8, "- --stdin-display-name")];
            target.nearest.upwards().find_map(|dir| {
                let (tool, arguments) =
                    linters.iter().find(|(tool, _)| tool.is_configured(&dir))?;
                let program = Environment::of(&dir).installed(&dir, tool.name())?;
                Some(job_in(&dir, &program).args(arguments.split(' ')))
            })?
        }
        Language::JavaScript | Language::TypeScript => {
            let is_config =
                |name: String| name.starts_with("eslint.config.") || name.starts_with(".eslintrc");
            let dir = target.nearest.upwards().find(|dir| dir.names().any(is_config))?;
            let job = job_in(&dir, &dir.path_to("node_modules/.bin/eslint")?);
            job.args(["--no-color", "--stdin", "--stdin-filename"])
        }
        _ => return None,
    };
    let output = target.run_tool(job.arg(&path).stdin(text))?;
    // All three exit with 1 for findings, and with 2 when they could not run.
    let findings = output.stdout.replace(&*path.to_string_lossy(), &target.shown());
    (output.code == 1 && !findings.trim().is_empty()).then_some(findings)
}
