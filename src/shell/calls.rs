//! This module reads where a line's commands run, and which package scripts they call.

use std::path::PathBuf;

use serde_json::Value;

use super::{Command, program_name};

const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// These run every script that they are given.
const SEQUENCERS: [&str; 4] = ["run-s", "run-p", "npm-run-all", "npm-run-all2"];
const FOLDER_FLAGS: [&str; 4] = ["--prefix", "--dir", "--cwd", "-C"];
const OTHER_FLAGS_WITH_VALUES: [&str; 4] = ["--filter", "-F", "--workspace", "--loglevel"];

/// Returns each of a line's `commands` after the path that the `cd`s before it lead to.
pub fn with_folders(commands: Vec<Command<'_>>) -> Vec<(PathBuf, Command<'_>)> {
    let mut moves: Vec<(Vec<usize>, String)> = Vec::new();
    let mut placed = Vec::new();
    for command in commands {
        moves.retain(|(subshells, _)| command.subshells.starts_with(subshells));
        let folder = moves.iter().map(|(_, to)| to).collect();
        match &command.values()[..] {
            [cd, to] if cd == "cd" && to == "-" => _ = moves.pop(),
            // Only running the line would tell where a variable leads.
            [cd, to] if cd == "cd" && !to.contains(['$', '`']) => {
                moves.push((command.subshells.clone(), to.clone()));
            }
            _ => {}
        }
        placed.push((folder, command));
    }
    placed
}

/// This is a command's call of scripts in a `package.json`.
pub struct ScriptCall {
    /// This leads from the command's folder to the package's.
    pub folder: String,
    /// Each is a name, or a pattern such as `lint:*`.
    patterns: Vec<String>,
}

impl ScriptCall {
    pub fn of(command: &Command) -> Option<Self> {
        let words = Some(command).filter(|it| !it.only_prints())?.values();
        // Any wrapper may stand before the runner, as in `nyc npm test` or `yarn run-s a b`.
        let find = |any: &[&str]| words.iter().position(|it| any.contains(&program_name(it)));
        let at = find(&SEQUENCERS).or_else(|| find(&MANAGERS))?;
        let program = program_name(&words[at]);
        let (mut folder, mut operands) = ("", Vec::new());
        let mut rest = words[at + 1..].iter().map(String::as_str).take_while(|it| *it != "--");
        while let Some(word) = rest.next() {
            let (flag, value) = word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
            if FOLDER_FLAGS.contains(&flag) {
                folder = value.or_else(|| rest.next())?;
            } else if OTHER_FLAGS_WITH_VALUES.contains(&word) || (program, word) == ("npm", "-w") {
                rest.next();
            } else if !word.starts_with('-') {
                // A sequencer takes a script and its arguments as one word.
                operands.extend(word.split(' ').next());
            }
        }
        let patterns = match operands[..] {
            _ if SEQUENCERS.contains(&program) => operands,
            ["t", ..] => vec!["test"],
            ["run" | "run-script", name, ..] | [name, ..] => vec![name],
            [] => return None,
        };
        Some(Self {
            folder: folder.into(),
            patterns: patterns.into_iter().map(Into::into).collect(),
        })
    }

    /// Returns the names that it calls. A pattern stands for those of `scripts` that match it.
    pub fn names<'a>(&'a self, scripts: &'a Value) -> Vec<&'a str> {
        let named_by = |pattern: &'a String| {
            if !pattern.ends_with('*') {
                return vec![pattern.as_str()];
            }
            let matches = |name: &&str| {
                let rest = name.strip_prefix(pattern.trim_end_matches('*'));
                rest.is_some_and(|it| pattern.ends_with("**") || !it.contains(':'))
            };
            let all = scripts.as_object().into_iter().flatten();
            all.map(|(name, _)| name.as_str()).filter(matches).collect()
        };
        self.patterns.iter().flat_map(named_by).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::commands;

    #[test]
    fn a_script_is_found_in_its_own_folder() {
        let scripts = serde_json::json!({"lint:js": "", "lint:js:fix": "", "test": ""});
        for (line, expected) in [
            ("nyc npm t", "test"),
            ("yarn run-s lint:* 'test -- -u'", "lint:js test"),
            ("run-p lint:**", "lint:js lint:js:fix"),
            ("(cd a && npm run x -- y); cd b; pnpm y; cd -; yarn z", "a/x b/y z"),
            ("npm --prefix a run x && yarn --cwd=b y", "a/x b/y"),
            ("cd $ROOT && npm -w a test; echo npm run x", "test"),
        ] {
            let mut found = Vec::new();
            for (folder, command) in with_folders(commands(line)) {
                let Some(call) = ScriptCall::of(&command) else { continue };
                let path = |name| folder.join(&call.folder).join(name).display().to_string();
                found.extend(call.names(&scripts).into_iter().map(path));
            }
            assert_eq!(found.join(" "), expected, "{line}");
        }
    }
}
