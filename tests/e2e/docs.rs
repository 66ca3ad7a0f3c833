//! The manual and the layers stay true.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use auto_loop::cli::{self, Cli};
use clap::CommandFactory;

use crate::support::*;

fn files_in(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths =
        walkdir::WalkDir::new(source(folder)).into_iter().map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|found| found == extension));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    [files_in("docs", "md"), files_in("README.md", "md")].concat()
}

/// These are the layers of `docs/architecture.md`, from the top down.
const LAYERS: [&[&str]; 6] = [
    &["cli", "dialect", "hook", "main", "lib"],
    &["output", "view"],
    &["engine"],
    &["agents", "gates", "github", "repo", "store", "test_side"],
    &["process"],
    &[
        "cycle",
        "ecosystems",
        "model",
        "request",
        "prompt",
        "refusal",
        "shell",
        "strength",
        "syntax",
        "text",
    ],
];

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

#[test]
fn imports_point_down_the_layers() {
    for file in SourceFile::all() {
        let own = layer_of(file.top_module()).expect("a module in no layer");
        for module in file.imports() {
            assert!(layer_of(module).is_none_or(|used| used >= own), "{file} imports {module}");
        }
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let files = SourceFile::all();
    let mut imports: BTreeSet<(&str, &str)> = files
        .iter()
        .flat_map(|file| file.imports().map(|used| (file.top_module(), used)))
        .filter(|(user, used)| user != used)
        .collect();
    // An import is in no circle if nothing imports its user, or if what it uses imports nothing.
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = imports.iter().copied().unzip();
        let before = imports.len();
        imports.retain(|import| used.contains(import.0) && users.contains(import.1));
        if imports.len() == before {
            break;
        }
    }
    assert!(imports.is_empty(), "these imports form a circle: {imports:?}");
}

#[test]
fn the_last_layer_does_no_io_and_reads_no_clock() {
    const EFFECTS: &str = r"(?x)
        ^std::(os::unix::)?(env|fs|io|net|process|thread)\b
        | ^(etcetera|fs2|fs_err|git2|rustix|tempfile|walkdir|which)::
        | ::now$
        | ^(dbg|e?print(ln)?)$";
    let effect = regex::Regex::new(EFFECTS).unwrap();
    for file in SourceFile::all() {
        if layer_of(file.top_module()) == Some(LAYERS.len() - 1) {
            let effects: Vec<_> = file.paths.iter().filter(|path| effect.is_match(path)).collect();
            assert!(effects.is_empty(), "{file} is not pure: it uses {effects:?}");
        }
    }
}

#[test]
fn every_command_in_the_manual_parses() {
    let mut parsed = 0;
    for (path, text) in pages() {
        let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        for line in blocks.flat_map(|block| {
            block.replace("\\\n", "").lines().map(String::from).collect::<Vec<_>>()
        }) {
            let line = line.replace("cargo run --release --", "auto-loop");
            let Some(words) =
                shlex::split(&line).filter(|words| words.first().is_some_and(|w| w == "auto-loop"))
            else {
                continue;
            };
            let args =
                words.into_iter().take_while(|word| !["|", ">", ">>"].contains(&word.as_str()));
            cli::parse(args.map(Into::into).collect())
                .unwrap_or_else(|error| panic!("{path:?}: {line}\n{error}"));
            parsed += 1;
        }
    }
    assert!(parsed > 10);
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
    };
    for (path, text) in [pages(), files_in("CHANGELOG.md", "md")].concat() {
        for found in link.captures_iter(&text) {
            let page =
                if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let page = fs::read_to_string(&page).unwrap();
                page.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(
                page.exists() && found.get(2).is_none_or(has_heading),
                "{path:?}: {}",
                &found[0]
            );
        }
    }
}

/// `UPDATE_DOCS=1 tests/run docs::` writes it anew.
#[test]
fn the_command_reference_is_the_help() {
    const MARK: &str = "<!-- What follows is written by a test, from the help. -->\n";
    let project = Project::without_git();
    let help = |name: &str| {
        let help = project.run(name.split_terminator(' ').chain(["--help"])).exits(0).stdout;
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        format!(
            "\n### {}\n\n```text\n{}\n```\n",
            format!("auto-loop {name}").trim(),
            lines.join("\n")
        )
    };
    let command = Cli::command();
    let names = command
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .map(clap::Command::get_name);
    let reference: String = [""].into_iter().chain(names).map(help).collect();
    let path = source("docs/commands.md");
    let page = fs::read_to_string(&path).unwrap();
    let (prose, written) = page.split_once(MARK).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(&path, format!("{prose}{MARK}{reference}")).unwrap();
    }
    assert_eq!(written, reference);
}

#[test]
fn the_short_help_is_one_screen_and_begins_the_long_one() {
    let project = Project::without_git();
    let [short, long] = ["-h", "--help"].map(|flag| project.run([flag]).exits(0).stdout);
    assert!(short.lines().count() <= 24 && short.lines().all(|line| line.len() <= 80), "{short}");
    assert!(long.starts_with(short.trim_end().rsplit_once('\n').unwrap().0), "{long}");
}

#[test]
fn completions_and_the_man_page_know_the_flags() {
    let project = Project::without_git();
    for shell in ["bash", "zsh", "fish", "man"] {
        project.run(["completions", shell]).exits(0).stdout_has("resume").stdout_has("verify");
    }
}
