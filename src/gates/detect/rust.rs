//! This module detects the gates of a Cargo project.

use super::{Build, Found, Lint, ProjectDir, is_on_path, own_command};

const MANIFEST: &str = "Cargo.toml";

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    if !dir.has(MANIFEST) {
        return None;
    }
    let manifest = dir.toml(MANIFEST);
    // Left alone, cargo would take only the root package.
    let takes_all = manifest.get("workspace").is_some_and(|workspace| {
        workspace.get("members").is_some() && workspace.get("default-members").is_none()
    });
    let cargo = |verb| format!("cargo {verb}{}", if takes_all { " --workspace" } else { "" });
    // Clippy gets no `-D warnings`: the project's own lint levels say what is an error.
    let clippy = (dir.upwards().any(|dir| configures_clippy(&dir)) && is_on_path("cargo-clippy"))
        .then(|| cargo("clippy"));
    let own =
        own_command::running(dir, |words| own_command::calls(words, "cargo", &["test", "nextest"]));
    let test = own.unwrap_or_else(|| cargo("test"));
    // The build shares its output with the tests, and covers code under `cfg(not(test))`.
    Some(Found::default().with_suites([test]).with(Build, cargo("build")).with(Lint, clippy))
}

fn configures_clippy(dir: &ProjectDir) -> bool {
    let manifest = dir.toml(MANIFEST);
    dir.has_any(&["clippy.toml", ".clippy.toml"])
        || [&manifest, &manifest["workspace"]].iter().any(|it| it["lints"]["clippy"].is_object())
}
