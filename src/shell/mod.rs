//! This module reads what a shell line or a Makefile runs, as far as its text shows. Nothing is
//! expanded.

mod calls;
mod chain;
mod command;
mod parse;
mod recipes;

pub use calls::{ScriptCall, with_folders};
pub use chain::steps;
pub use command::{Command, INTERPRETERS, Sequel, Word, is_interpreter, is_launcher};
pub use parse::{all_commands, commands};
pub use recipes::{Recipes, TaskRunner};

/// Returns the program that a word names, without its folder.
pub fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Returns the program that `line` starts with, then its arguments, without their quotes.
pub fn first_command(line: &str) -> Vec<String> {
    commands(line).first().map(Command::values).unwrap_or_default()
}
