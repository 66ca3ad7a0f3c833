//! Whether a script of the project's can serve as a gate.

/// False for a script that rewrites the files it checks, or never ends.
pub fn only_checks(script: &str) -> bool {
    script.split(['&', '|', ';', '\n']).all(|command| {
        let words: Vec<_> = words(command).collect();
        let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
        // To these, `-w` means a workspace or workers.
        let is_short_form = has(&["-w"]) && !has(&["npm", "pnpm", "jest"]);
        let formats = has(&["fmt", "black", "isort"]) || has(&["ruff"]) && has(&["format"]);
        let rewrites = has(&["--fix", "--write", "--apply"])
            || formats && !has(&["--check", "--check-only", "--diff"]);
        let watches = has(&["--watch", "--watchAll", "--watchAll=true", "watch", "nodemon"]);
        !(is_short_form || rewrites || watches)
    })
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
