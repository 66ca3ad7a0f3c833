//! This module tells which files a command reads, writes and removes.

use super::arguments::Arguments;
use super::programs::FILE_CHANGERS;
use crate::text::is_among;

/// These open none of their operands.
const TEXT_TAKERS: &str = "\
    echo printf tr expr seq test [ [[ case for export local declare basename dirname which type cd pushd";
/// The first operand of these is a pattern or a script, unless an option gives that.
const SCRIPT_TAKERS: &str = "grep egrep fgrep rg ag fd fdfind sed awk gawk jq yq";
/// Each row has programs, and the options that name where they write.
const OUTPUT_OPTIONS: [(&str, &str); 5] = [
    ("cp mv ln install", "-t --target-directory"),
    ("sort git go rustc cc c++ gcc g++ clang clang++", "-o --output --out-dir"),
    ("unzip patch", "-d --directory"),
    ("pip", "-t --target --prefix --root"),
    ("cargo", "--root"),
];

#[derive(Default)]
pub(super) struct Files<'a> {
    /// Any other operand may name a file that is read.
    pub read: Vec<&'a str>,
    pub written: Vec<&'a str>,
    pub removed: Vec<&'a str>,
}

impl<'a> Files<'a> {
    pub fn of(command: &Arguments<'a>) -> Self {
        let (program, mut operands) = (command.program, command.operands());
        if is_among(program, TEXT_TAKERS) {
            return Self::default();
        }
        // On macOS `sed -i` takes an empty word.
        operands.retain(|operand| !operand.is_empty());
        let is_script_given = command.has("-e -f --regexp --expression --file --files");
        if is_among(program, SCRIPT_TAKERS) && !is_script_given && !operands.is_empty() {
            operands.remove(0);
        }
        let output_options = OUTPUT_OPTIONS.iter().find(|row| is_among(program, row.0));
        let output = output_options.and_then(|row| command.value(row.1));

        let mut files = Self { written: Vec::from_iter(output), ..Self::default() };
        if is_among(program, "cp mv ln install") && output.is_none() && operands.len() > 1 {
            files.written.extend(operands.pop());
        }
        match program {
            "rm" | "rmdir" | "mv" => files.removed = operands,
            _ if is_among(program, FILE_CHANGERS) => files.written = operands,
            "sed" | "perl" | "ruby" | "yq" if command.has("-i --in-place --inplace") => {
                files.written = operands;
            }
            // A link's target starts at the link, and is not opened.
            "ln" => {}
            "dd" => {
                let named = |key| operands.iter().filter_map(move |it| it.strip_prefix(key));
                (files.read, files.written) = (named("if=").collect(), named("of=").collect());
            }
            "find" if command.words.iter().any(|word| word == "-delete") => {
                files.written = search_folders(command.words);
            }
            "find" => files.read = search_folders(command.words),
            "tar" if command.has("-x --extract") || operands.first().is_some_and(is_extraction) => {
                files.written.push(command.value("-C --directory").unwrap_or("."));
            }
            "tar" if command.has("-c --create") => {
                (files.read, files.written) =
                    (operands, Vec::from_iter(command.value("-f --file")));
            }
            _ => files.read = operands,
        }
        files
    }
}

/// Tells whether tar's first operand, which may be its options without a dash, has it extract.
fn is_extraction(first: &&str) -> bool {
    first.starts_with('x') && first.chars().all(|letter| letter.is_ascii_alphabetic())
}

/// Returns the folders in which a `find` command searches.
pub(super) fn search_folders(words: &[String]) -> Vec<&str> {
    let args = words[1..].iter().map(String::as_str).skip_while(|word| is_among(word, "-H -L -P"));
    let folders = Vec::from_iter(args.take_while(|word| !word.starts_with(['-', '(', '!'])));
    if folders.is_empty() { vec!["."] } else { folders }
}
