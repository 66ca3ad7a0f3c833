//! The manual and the layers stay true.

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

#[test]
fn imports_point_down_the_layers() {
    const LAYERS: [&[&str]; 6] = [
        &["cli", "hook", "main", "lib", "link"],
        &["output", "view"],
        &["engine"],
        &["agents", "gates", "repo", "store", "test_side"],
        &["process"],
        &["cycle", "model", "request", "prompt", "refusal", "shell", "text"],
    ];
    const EFFECTS: [&str; 7] =
        ["std::fs", "fs_err", "std::env", "std::process", "std::io", "::now(", "git2"];
    let depth = |module: &str| LAYERS.iter().position(|layer| layer.contains(&module));
    let import = regex::Regex::new(r"\bcrate::(?:\{([^;]*)\};|(\w+))").unwrap();
    for (path, text) in files_in("src", "rs") {
        let relative = path.strip_prefix(source("src")).unwrap().with_extension("");
        let own =
            depth(relative.iter().next().unwrap().to_str().unwrap()).expect("a module in no layer");
        for found in import.captures_iter(&text) {
            let names = found.get(1).or(found.get(2)).unwrap().as_str();
            for module in names.split(',').filter_map(|name| name.trim().split("::").next()) {
                assert!(
                    depth(module).is_none_or(|used| used >= own),
                    "{relative:?} imports {module}"
                );
            }
        }
        let is_pure = own == LAYERS.len() - 1 && !relative.ends_with("tests");
        let product = text.split("#[cfg(test)]").next().unwrap();
        assert!(
            !(is_pure && EFFECTS.iter().any(|effect| product.contains(effect))),
            "{relative:?} is not pure"
        );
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
    let link = regex::Regex::new(r"\]\(([\w./-]+)(?:#[\w-]+)?\)").unwrap();
    for (path, text) in pages() {
        for target in link.captures_iter(&text) {
            assert!(path.with_file_name(&target[1]).exists(), "{path:?} links to {}", &target[1]);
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
fn completions_and_the_man_page_know_the_flags() {
    let project = Project::without_git();
    for shell in ["bash", "zsh", "fish", "man"] {
        project.run(["completions", shell]).exits(0).stdout_has("resume").stdout_has("verify");
    }
}
