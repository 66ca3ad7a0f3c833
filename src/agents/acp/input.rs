//! This module reads a tool's input, whose shape the protocol leaves to each agent.

use std::path::PathBuf;

use serde_json::Value;

use crate::agents::access::SHELLS;
use crate::agents::adapter::Fields;
use crate::shell::{self, program_name};
use crate::text::is_among;

/// These are the usual keys, in lower case and with no underscores.
const COMMAND_KEYS: &str = "command cmd commandline shellcommand script argv";
const ARGUMENT_KEYS: &str = "args arguments";
const FOLDER_KEYS: &str = "cwd workdir workingdir workingdirectory dirpath directory";
const PATH_KEYS: &str = "\
    path paths file files filepath filepaths filename absolutepath targetfile notebookpath \
    source destination oldpath newpath";

pub(super) struct ToolInput {
    pub line: Option<String>,
    pub folder: Option<PathBuf>,
    pub paths: Vec<PathBuf>,
}

impl ToolInput {
    pub fn read(input: &Value) -> Self {
        // Some agents pass on the model's arguments as the JSON text that it wrote.
        let parsed = input.as_str().and_then(|text| serde_json::from_str(text).ok());
        let input = parsed.as_ref().unwrap_or(input);
        let command =
            if input.is_object() { fields(input, COMMAND_KEYS).next() } else { Some(input) };
        let arguments = fields(input, ARGUMENT_KEYS).flat_map(texts).collect();
        // A patch may come as a table of changes by their paths.
        let patched = input["changes"].as_object().into_iter().flat_map(|it| it.keys());
        let paths = fields(input, PATH_KEYS).flat_map(texts).chain(patched.map(String::as_str));
        Self {
            line: command.and_then(|command| line_of(texts(command), arguments)),
            folder: fields(input, FOLDER_KEYS).find_map(Value::as_str).map(Into::into),
            paths: paths.map(Into::into).collect(),
        }
    }
}

fn fields<'a>(input: &'a Value, keys: &'a str) -> impl Iterator<Item = &'a Value> {
    keys.split(' ').filter_map(|key| {
        let mut fields = input.as_object()?.iter();
        Some(fields.find(|(name, _)| name.replace('_', "").eq_ignore_ascii_case(key))?.1)
    })
}

/// Returns the strings of a list, or a string as a list of one.
fn texts(value: &Value) -> Vec<&str> {
    value.as_str().into_iter().chain(value.items().iter().filter_map(Value::as_str)).collect()
}

/// Returns a command as one shell line. It comes as a line or as a list of words, and may be the
/// agent's own call of a shell.
fn line_of(command: Vec<&str>, arguments: Vec<&str>) -> Option<String> {
    let line = match command[..] {
        [] => return None,
        [line] if arguments.is_empty() => line.to_owned(),
        [line] => format!("{line} {}", shlex::try_join(arguments).ok()?),
        _ => shlex::try_join(command.into_iter().chain(arguments)).ok()?,
    };
    Some(given_to_shell(&line).unwrap_or(line))
}

/// Returns the line that `call` gives to a shell, if that is all that it does.
fn given_to_shell(call: &str) -> Option<String> {
    let [command] = &shell::all_commands(call)[..] else { return None };
    let [program, options @ .., last_option, line] = &command.values()[..] else { return None };
    let is_shell = is_among(program_name(program), SHELLS);
    let are_options = options.iter().chain([last_option]).all(|word| word.starts_with('-'));
    (is_shell && are_options && last_option.ends_with('c') && !command.is_redirected())
        .then(|| line.clone())
}
