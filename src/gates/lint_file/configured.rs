//! This module runs the command that `lint_file` sets.

use std::path::Path;

use super::EditedFile;
use crate::gates::config::FILE_PLACEHOLDER;
use crate::process::{Job, Termination};

/// These extensions are not code. The command sees every file, and calls prose or data a syntax
/// error if it expects code.
const NOT_CODE: [&str; 12] =
    ["", "md", "txt", "rst", "html", "css", "csv", "json", "toml", "yaml", "yml", "gitignore"];

/// Returns what `line` says about a copy that holds `text`, if it fails.
pub fn run(target: &EditedFile, line: &str, folder: &Path, text: &str) -> Option<String> {
    // The path goes in a variable, so that the shell never reads it as code.
    const VARIABLE: &str = "AUTO_LOOP_FILE";
    let line = ["\"", "'", ""].iter().fold(line.to_owned(), |line, quote| {
        line.replace(&format!("{quote}{FILE_PLACEHOLDER}{quote}"), &format!("\"${VARIABLE}\""))
    });
    let copy = target.copy(text)?;
    let path = copy.path().join(target.name);
    let output = target.run_tool(Job::shell(&line).dir(folder).env(VARIABLE, &path))?;
    if output.code == 0 || Termination::Code(output.code).could_not_start() {
        return None;
    }
    let printed =
        (output.stdout + &output.stderr).replace(&*path.to_string_lossy(), &target.shown());
    Some(if printed.trim().is_empty() {
        format!("`lint_file` exited with {}", output.code)
    } else {
        printed
    })
}

pub fn is_syntax_error(target: &EditedFile, output: &str) -> bool {
    const SIGNS: [&str; 4] = ["syntax error", "syntaxerror", "parse error", "parsing error"];
    // Without the file's name, it may be the command itself that the shell could not parse.
    let is_about_code = !NOT_CODE.contains(&target.extension()) && output.contains(target.name);
    is_about_code && SIGNS.iter().any(|sign| output.to_lowercase().contains(sign))
}
