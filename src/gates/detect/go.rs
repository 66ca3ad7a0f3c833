//! This module detects the gates of Go modules and workspaces.

use super::{Build, Found, Lint, ProjectDir, is_on_path, own_command};

pub fn detect(dir: &ProjectDir) -> Option<Found> {
    let packages = if dir.has("go.mod") { "./...".to_owned() } else { workspace_packages(dir)? };
    let configures_golangci = dir.names().any(|name| name.starts_with(".golangci."));
    let lint = if configures_golangci && is_on_path("golangci-lint") {
        format!("golangci-lint run {packages}")
    } else {
        format!("go vet {packages}")
    };
    let own = own_command::running(dir, |words| own_command::calls(words, "go", &["test"]));
    // Without `-o`, building a lone command leaves its binary in the work tree.
    let build = format!("go build -o /dev/null {packages}");
    Some(
        Found::default()
            .with_suites([own.unwrap_or_else(|| format!("go test {packages}"))])
            .with(Lint, lint)
            .with(Build, build),
    )
}

/// Returns a pattern for each module of a workspace. At its top, `./...` matches nothing.
fn workspace_packages(dir: &ProjectDir) -> Option<String> {
    let workspace = dir.read("go.work");
    let modules = workspace.lines().filter_map(|line| {
        let line = line.split("//").next()?.trim();
        let module = line.strip_prefix("use ").unwrap_or(line).trim().trim_matches('"');
        let is_module = !module.is_empty() && dir.has(&format!("{module}/go.mod"));
        is_module.then(|| format!("./{}/...", module.trim_start_matches("./")))
    });
    let patterns: Vec<_> = modules.collect();
    shlex::try_join(patterns.iter().map(String::as_str)).ok().filter(|line| !line.is_empty())
}
