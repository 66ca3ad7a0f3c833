//! This module runs a changed copy of a script in `package.json`, and leaves that file as it is.

use std::path::Path;

use super::scripts;
use crate::shell;

/// Scripts that call each other may do so for ever.
pub const DEEPEST_SCRIPT: usize = 3;

/// A package script is what one call of a package manager runs.
pub struct PackageScript<'a> {
    manager: &'a str,
    folder: &'a Path,
    /// These are its `pre` script, itself and its `post` script, as far as they exist.
    pub lines: Vec<String>,
}

impl<'a> PackageScript<'a> {
    /// Returns the script that `step` runs in `folder`, if it does nothing else.
    pub fn run_by(step: &'a str, folder: &'a Path) -> Option<Self> {
        let [command] = &shell::commands(step)[..] else { return None };
        // The command that takes its place would lose these.
        if command.is_negated || !command.env.is_empty() || !command.redirections.is_empty() {
            return None;
        }
        let words =
            command.words().map(|it| it.typed).filter(|it| !["-s", "--silent"].contains(it));
        let (manager, name) = match Vec::from_iter(words)[..] {
            [manager @ ("npm" | "pnpm" | "yarn" | "bun"), "run" | "run-script", name]
            | [manager @ ("npm" | "pnpm" | "yarn"), name @ "test"] => (manager, name),
            // Without `run`, a name such as `check` may be the manager's own command.
            [manager @ ("pnpm" | "yarn"), name]
                if name.contains("lint") || name.contains("type") =>
            {
                (manager, name)
            }
            _ => return None,
        };
        let scripts = scripts::package_scripts(folder);
        let line = |when: &str| Some(scripts[format!("{when}{name}")].as_str()?.to_owned());
        let lines = [line("pre"), Some(line("")?), line("post")].into_iter().flatten().collect();
        Some(Self { manager, folder, lines })
    }

    /// Returns a command that runs `line` with the package's programs, if one can be written.
    pub fn replaced_by(&self, line: &str) -> Option<String> {
        if self.manager == "npm" {
            return Some(format!("npm exec -c {}", shlex::try_quote(line).ok()?));
        }
        // Yarn's own shell expands a bare `**`, and its Plug'n'Play keeps no programs in a folder.
        let has_bare_glob = |script: &str| {
            (shell::commands(script).iter().flat_map(|command| &command.args))
                .any(|word| word.typed.contains("**") && !word.typed.contains(['"', '\'']))
        };
        if self.lines.iter().any(|script| script.contains("npm_") || has_bare_glob(script))
            || self.folder.ancestors().any(|it| it.join(".pnp.cjs").exists())
        {
            return None;
        }
        let levels = self.folder.ancestors().enumerate();
        let path: String = levels
            .filter(|(_, it)| it.join("node_modules/.bin").is_dir())
            .map(|(level, _)| format!("$PWD/{}node_modules/.bin:", "../".repeat(level)))
            .collect();
        Some(format!("(PATH=\"{path}$PATH\"; {line})"))
    }
}

/// Tells whether `step` enters another folder, which has other scripts.
pub fn changes_folder(step: &str) -> bool {
    step.starts_with("cd ") || step.starts_with("pushd ")
}
