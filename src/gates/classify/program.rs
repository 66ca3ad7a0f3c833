//! This module recognises a program that could not be started.

use std::path::Path;

use super::{Case, first_group, missing};
use crate::model::{Cause, MissingKind};
use crate::process::Termination;

/// The shell exits with this code for a command that it cannot find.
const NOT_FOUND: i32 = 127;

pub fn suspect(case: &Case) -> Option<Cause> {
    // With a space, it is a whole command line that the code took for a program's name.
    let name = unstarted(case).or_else(|| looked_for(case)).filter(|name| !name.contains(' '))?;
    let project = case.project;
    let is_absent = if name.contains('/') {
        !is_own_path(case, &name) && !project.folder.join(&name).exists()
    } else {
        let in_node_modules =
            project.nearest(&format!("node_modules/.bin/{name}"), case.file).next();
        which::which_in(&name, project.variable("PATH"), project.folder).is_err()
            && in_node_modules.is_none()
            && !is_provided(case, &name)
    };
    is_absent.then(|| {
        let evidence =
            format!("`{name}` could not be started: it is neither installed nor the project's");
        let remedy = format!("install {name} or the project's dependencies, and have it on PATH");
        missing(MissingKind::Program, &name, evidence, remedy)
    })
}

/// Tells whether the command itself names a script of the project's that is not there.
pub fn lacks_own_script(case: &Case) -> bool {
    if !case.mentions(&["not found", "No such file", "No rule", "Missing script", "Cannot find"]) {
        return false;
    }
    let lacks_script = pattern!(
        r"(?m)sh: (?:\d+: |line \d+: )?(?:cannot open )?(\S*[./]\S+?):? (?:not found|No such file)",
        r"|can't open file '([^']+)|Cannot find module '([^']+)",
        r#"|No rule to make target [`']([^']+)'\.|Missing script: "([^"]+)"#,
    );
    let script = case.capture(lacks_script).and_then(|path| path.rsplit('/').next());
    let words = || case.project.command.split([' ', '/', ';', '"', '\'']);
    script.is_some_and(|script| words().any(|word| word == script))
}

/// Returns the program that the project looked for, if it says in its own words that it is not
/// there.
fn looked_for(case: &Case) -> Option<String> {
    if !case.mentions(&["not found", "install", "required", "missing", "PATH", "need"]) {
        return None;
    }
    let project = case.project;
    let scripts = project.command.split(' ').map(|word| project.folder.join(word));
    let files = case.own_frames().take(1).map(|frame| frame.file.clone()).chain(scripts);
    let lookup = pattern!(
        r#"(?:which(?:\.sync)?|LookPath)\(["']([\w.-]+)["']|(?:command -v|which) ([\w.-]+) *[>&|]"#
    );
    files.map(|file| project.source(&file)).chain([project.command.into()]).find_map(|source| {
        let mut names = lookup.captures_iter(&source).filter_map(|found| first_group(&found));
        names
            .find(|name| {
                case.claims
                    .split_whitespace()
                    .any(|word| word.trim_matches(['`', '\'', '"', ':', ',']) == *name)
            })
            .map(str::to_owned)
    })
}

fn unstarted(case: &Case) -> Option<String> {
    let signs =
        ["not found", "NotFound", "ENOENT", "No such file", "no such command", "not installed"];
    if !case.mentions(&signs) && !case.mentions(&["to spawn", "missing packages", "status 127"]) {
        return None;
    }
    let by_system = pattern!(
        r#"spawn(?:Sync)? (\S+) ENOENT|exec: "([^"]+)": executable file not found"#,
        r"|make(?:\[\d+\])?: (\S+): (?:No such file|[Cc]ommand not found)",
        r"|Failed to spawn: `([^`]+)",
        r#"|env: [‘']?([^\s’':]+)[’']?: No such file|(?:linker|tool) [`"]([^`"]+)[`"] not found"#,
        r#"|Cannot run program "([^"]+)|'(cargo-\w+)' is not installed for the toolchain"#,
        r"|Command '([\w.-]+)[^|;&\n]*' returned non-zero exit status 127",
        r#"|missing packages and no YES option: \["(@?[^@"]+)"#,
    );
    if case.is_raised_on_purpose() && !case.mentions(&["not found"]) {
        return None;
    }
    let subcommand = case.capture(pattern!(r"no such command: `([\w-]+)`"));
    let named = case.capture(by_system).or_else(|| by_shell(case)).map(str::to_owned);
    named.or(subcommand.map(|name| format!("cargo-{name}"))).or_else(|| by_source(case))
}

fn by_shell<'c>(case: &'c Case) -> Option<&'c str> {
    let complaint = pattern!(
        r"(?m)(\S+): (?:\d+: |line \d+: )(?:exec: )?(\S+): (?:(?:command )?not found",
        r"|No such file)|(\S*sh): (\S+): command not found",
    );
    let found = complaint.captures_iter(&case.claims).last()?;
    let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
    let (script, name) = (groups.next()?, groups.next()?);
    // A script carries on after a command that it cannot find, and may fail for another reason.
    let is_the_reason = case.exit.is_none_or(|exit| *exit == Termination::Code(NOT_FOUND))
        || case.mentions(&["127"])
        || case.claims.lines().rev().take(2).any(|line| line.contains(&found[0]));
    // In a script that reads another, the name may be a function still to be written.
    let source = case.project.source(&case.project.folder.join(script));
    let reads = pattern!(r"(?m)(?:^|[;&])\s*(?:\.|source) (\S+)");
    let mut read = reads.captures_iter(&source).chain(reads.captures_iter(case.project.command));
    let reads_another = read.any(|file| !file[1].contains("env") && !file[1].contains("activate"));
    (is_the_reason && !reads_another).then_some(name)
}

/// Finds the program with the help of the failing source. Python words the error like any missing
/// file, and Rust does not name the program at all.
fn by_source(case: &Case) -> Option<String> {
    if case.frames.iter().any(|frame| frame.file.ends_with("subprocess.py")) {
        let name = case.capture(pattern!(r"No such file or directory: '([^']+)'"))?;
        let is_folder = case.own_frames().next().is_some_and(|frame| {
            case.project.lines_up_to(frame, 1).contains(&format!("cwd=\"{name}"))
        });
        return (!is_folder).then(|| name.to_owned());
    }
    if !case.mentions(&["kind: NotFound", "os error 2)"]) {
        return None;
    }
    let statement = case.project.lines_up_to(case.own_frames().next()?, 8);
    let statement = statement.trim_end().trim_end_matches(';').rsplit(';').next()?;
    let found = pattern!(r#"Command::new\("([^"]+)"\)"#).captures(statement)?;
    first_group(&found).map(str::to_owned)
}

/// Tells whether `path` is in the project, other than where its tools are installed.
fn is_own_path(case: &Case, path: &str) -> bool {
    let is_installed = ["node_modules/", "venv/", "vendor/"].iter().any(|it| path.contains(it));
    let is_temporary = Path::new(path).starts_with(std::env::temp_dir());
    !is_installed && (is_temporary || case.project.folder.join(path).starts_with(case.project.root))
}

/// Tells whether `name` is one of the project's own scripts, binaries or packages.
fn is_provided(case: &Case, name: &str) -> bool {
    let project = case.project;
    let declares = |manifest: &Path| {
        let source = project.source(manifest);
        if let Ok(json) = serde_json::from_str::<serde_json::Value>(&source) {
            return json["name"] == name || json["bin"].get(name).is_some();
        }
        let Ok(table) = source.parse::<toml::Table>() else { return false };
        let toml = serde_json::json!(table);
        [&toml["project"], &toml["package"], &toml["bin"][0]]
            .iter()
            .any(|section| section["name"] == name || section["scripts"].get(name).is_some())
    };
    let is_manifest = |file: &str| ["package.json", "pyproject.toml", "Cargo.toml"].contains(&file);
    let is_script = |file: &str| file == name || file.strip_suffix(".sh") == Some(name);
    project.files_named(is_script).next().is_some()
        || project.files_named(is_manifest).any(declares)
}
