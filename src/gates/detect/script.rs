//! Whether a script of the project's can serve as a gate.

/// False for a script that rewrites the files it checks, or never ends.
pub fn only_checks(script: &str) -> bool {
    !rewrites(script)
        && !any_command(script, |has| {
            // To these, `-w` means a workspace or workers.
            let is_short_form = has(&["-w"]) && !has(&["npm", "pnpm", "jest"]);
            is_short_form || has(&["--watch", "--watchAll", "--watchAll=true", "watch", "nodemon"])
        })
}

pub fn rewrites(script: &str) -> bool {
    any_command(script, |has| {
        let formats = has(&["fmt", "black", "isort"]) || has(&["ruff"]) && has(&["format"]);
        has(&["--fix", "--write", "--apply"])
            || formats && !has(&["--check", "--check-only", "--diff"])
    })
}

/// `is_so` can ask whether a command has any of some words.
fn any_command(script: &str, is_so: impl Fn(&dyn Fn(&[&str]) -> bool) -> bool) -> bool {
    let mut commands = script.split(['&', '|', ';', '\n']);
    commands.any(|command| is_so(&|any| words(command).any(|word| any.contains(&word))))
}

/// True for a script that only prints and exits, as the one that `npm init` writes.
pub fn is_placeholder(script: &str) -> bool {
    let mut programs =
        script.split(['&', '|', ';', '\n']).filter_map(|command| words(command).next());
    programs.all(|program| ["echo", "exit", "true", ":"].contains(&program))
}

pub fn words(script: &str) -> impl Iterator<Item = &str> {
    script.split(|c: char| c.is_whitespace() || "\"'&|;@".contains(c)).filter(|w| !w.is_empty())
}
