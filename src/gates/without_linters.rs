//! A test command such as `eslint . && vitest run` stops at a probe's altered code for its style,
//! before any test has seen it. This module takes the linters out of such a command.

use std::path::Path;

use super::package_script::{DEEPEST_SCRIPT, PackageScript, changes_folder};
use crate::ecosystems::TOOLS;
use crate::model::GateKind;
use crate::shell::{self, is_launcher, program_name};
use crate::text::is_among;

/// These are linters and formatters besides those that people name in a goal.
const OTHER_LINTERS: &str = "xo standard semistandard ts-standard jshint black isort fmt";
/// Besides launchers, these may stand before a linter's name, as in `cargo clippy`.
const LEADING_WORDS: &str = "pnpm yarn python python3 cargo go";

/// Returns `line` with `true` for each step that only lints, or `None` if it can see no such step.
pub fn without_linters(line: &str, folder: &Path) -> Option<String> {
    stripped(line, Some(folder), DEEPEST_SCRIPT)
}

/// `folder` is where the line runs, while that is known.
fn stripped(line: &str, mut folder: Option<&Path>, depth: usize) -> Option<String> {
    let (mut written, mut is_changed) = (Vec::new(), false);
    for step in shell::steps(line) {
        folder = folder.filter(|_| !changes_folder(step));
        let in_script = folder.and_then(|folder| stripped_script(step, folder, depth));
        let changed = in_script.or_else(|| is_linter(step).then(|| "true".to_owned()));
        is_changed |= changed.is_some();
        written.push(changed.unwrap_or_else(|| step.to_owned()));
    }
    is_changed.then(|| written.join(" && "))
}

fn stripped_script(step: &str, folder: &Path, depth: usize) -> Option<String> {
    let script = PackageScript::run_by(step, folder)?;
    script.replaced_by(&stripped(&script.lines.join(" && "), Some(folder), depth.checked_sub(1)?)?)
}

fn is_linter(step: &str) -> bool {
    let [command] = &shell::commands(step)[..] else { return false };
    let words = command.launched();
    let leads_up =
        |name: &str| is_launcher(name) || is_among(name, LEADING_WORDS) || name.starts_with('-');
    let name = words.iter().map(|word| program_name(word)).find(|name| !leads_up(name));
    name.is_some_and(|name| {
        is_among(name, OTHER_LINTERS)
            || TOOLS.iter().any(|tool| tool.kind == GateKind::Lint && tool.name == name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_steps_that_lint_are_taken_out() {
        let project = tempfile::tempdir().unwrap();
        let scripts = r#"{"scripts": {"test": "pnpm lint && ava", "lint": "xo && prettier -c .",
            "preunit": "standard", "unit": "tape", "plain": "tsc && ava", "loop": "npm run loop"}}"#;
        fs_err::write(project.path().join("package.json"), scripts).unwrap();
        for (line, expected) in [
            ("uv run ruff check && pytest", Some("true && pytest")),
            ("cargo fmt --check && cargo clippy && cargo test", Some("true && true && cargo test")),
            ("pnpm exec eslint . && pnpm exec ava", Some("true && pnpm exec ava")),
            ("pnpm test", Some(r#"(PATH="$PATH"; (PATH="$PATH"; true && true) && ava)"#)),
            ("npm run unit", Some("npm exec -c 'true && tape'")),
            ("npm run plain", None),
            ("npm run loop", None),
            ("cd other && pnpm test", None),
            ("mocha test/eslint", None),
            ("go test ./fmt", None),
            ("eslint .; mocha", None),
        ] {
            assert_eq!(without_linters(line, project.path()).as_deref(), expected, "{line}");
        }
    }
}
