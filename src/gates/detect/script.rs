//! Whether a script of the project's can serve as a gate.

/// False for a script that rewrites the files it checks, or never ends.
pub fn only_checks(script: &str) -> bool {
    !rewrites(script) && !commands(script).any(watches)
}

fn watches(command: &str) -> bool {
    let has = |any: &[&str]| has_any(command, any);
    // To these, `-w` means a workspace or workers.
    let is_short_form = has(&["-w"]) && !has(&["npm", "pnpm", "jest"]);
    is_short_form || has(&["--watch", "--watchAll", "--watchAll=true", "watch", "nodemon"])
}

pub fn rewrites(script: &str) -> bool {
    commands(script).any(|command| {
        let has = |any: &[&str]| has_any(command, any);
        let formats = has(&["fmt", "black", "isort"]) || has(&["ruff"]) && has(&["format"]);
        has(&["--fix", "--write", "--apply"])
            || formats && !has(&["--check", "--check-only", "--diff"])
    })
}

/// True for a script that only prints and exits, as the one that `npm init` writes.
pub fn is_placeholder(script: &str) -> bool {
    let mut programs = commands(script).filter_map(|command| words(command).next());
    programs.all(|program| ["echo", "exit", "true", ":"].contains(&program))
}

fn commands(script: &str) -> impl Iterator<Item = &str> {
    script.split(['&', '|', ';', '\n'])
}

fn has_any(command: &str, any: &[&str]) -> bool {
    words(command).any(|word| any.contains(&word))
}

pub fn words(script: &str) -> impl Iterator<Item = &str> {
    script.split(|c: char| c.is_whitespace() || "\"'&|;@".contains(c)).filter(|w| !w.is_empty())
}
