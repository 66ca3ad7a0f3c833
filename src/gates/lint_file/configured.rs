//! The command in `lint_file`.

use std::path::Path;

use super::Target;
use crate::gates::config::FILE_PLACEHOLDER;
use crate::process::{Exit, Job};

/// The command sees every file, and calls prose or data a syntax error if it expects code.
const NOT_CODE: [&str; 12] =
    ["", "md", "txt", "rst", "html", "css", "csv", "json", "toml", "yaml", "yml", "gitignore"];

/// What `line` says about a copy that holds `text`, if it fails.
pub fn run(target: &Target, line: &str, folder: &Path, text: &str) -> Option<String> {
    // The path goes in a variable, so that the shell never reads it as code.
    const VARIABLE: &str = "AUTO_LOOP_FILE";
    let line = ["\"", "'", ""].iter().fold(line.to_owned(), |line, quote| {
        line.replace(&format!("{quote}{FILE_PLACEHOLDER}{quote}"), &format!("\"${VARIABLE}\""))
    });
    let copy = target.copy(text)?;
    let path = copy.path().join(target.name);
    let said = target.ask(Job::shell(&line).dir(folder).env(VARIABLE, &path))?;
    if said.code == 0 || Exit::Code(said.code).could_not_start() {
        return None;
    }
    let output = (said.stdout + &said.stderr).replace(&*path.to_string_lossy(), &target.shown());
    Some(if output.trim().is_empty() {
        format!("`lint_file` exited with {}", said.code)
    } else {
        output
    })
}

pub fn is_syntax_error(target: &Target, output: &str) -> bool {
    const SIGNS: [&str; 4] = ["syntax error", "syntaxerror", "parse error", "parsing error"];
    // Without the file's name, it may be the command itself that the shell could not parse.
    let is_about_code = !NOT_CODE.contains(&target.extension()) && output.contains(target.name);
    is_about_code && SIGNS.iter().any(|sign| output.to_lowercase().contains(sign))
}
