//! This module knows the folders that tools make in a project.

use super::project_manifests;

/// This says what a tool keeps in a folder that it made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolFolder {
    Dependencies,
    /// An installed project needs these facts about itself in order to run.
    Metadata,
    CargoTarget,
    Cache,
}

/// Returns what a file or folder holds, if its name alone shows that a tool made it.
pub fn tool_folder_named(name: &str) -> Option<ToolFolder> {
    match name {
        "node_modules" | "bower_components" | ".venv" | "__pypackages__" | ".pnpm-store" => {
            Some(ToolFolder::Dependencies)
        }
        "__pycache__"
        | ".pytest_cache"
        | ".mypy_cache"
        | ".ruff_cache"
        | ".hypothesis"
        | ".tox"
        | ".nox"
        | ".eggs"
        | ".cache"
        | ".nyc_output"
        | ".next"
        | ".turbo"
        | ".parcel-cache"
        | ".vite"
        | ".vite-temp"
        | ".gradle"
        | ".terraform"
        | ".ipynb_checkpoints"
        | ".coverage"
        | ".eslintcache"
        | ".phpunit.cache"
        | ".phpunit.result.cache"
        | ".DS_Store" => Some(ToolFolder::Cache),
        ".nuxt" | ".svelte-kit" | ".dart_tool" => Some(ToolFolder::Metadata),
        _ => match name.rsplit_once('.')?.1 {
            "egg-info" => Some(ToolFolder::Metadata),
            "pyc" | "tsbuildinfo" => Some(ToolFolder::Cache),
            _ => None,
        },
    }
}

/// Each row has a folder's name (`None` for any), the files that give it away (`../` for one beside
/// it), and what it holds.
const MARKS: &[(Option<&str>, &[&str], ToolFolder)] = &[
    (None, &["pyvenv.cfg", "conda-meta"], ToolFolder::Dependencies),
    (Some("venv"), &["bin/activate", "bin/python"], ToolFolder::Dependencies),
    (Some("vendor"), &["autoload.php"], ToolFolder::Dependencies),
    (Some("bundle"), &["../../Gemfile.lock"], ToolFolder::Dependencies),
    (Some("deps"), &["../mix.exs"], ToolFolder::Dependencies),
    (Some("target"), &["../Cargo.toml", ".rustc_info.json"], ToolFolder::CargoTarget),
    (Some("target"), &["../pom.xml", "../build.sbt"], ToolFolder::Cache),
    (Some("build"), &["../build.gradle", "../build.gradle.kts"], ToolFolder::Cache),
    (Some("_build"), &["../mix.exs", "../dune-project"], ToolFolder::Cache),
    (Some(".build"), &["../Package.swift"], ToolFolder::Cache),
    (Some("obj"), &["project.assets.json"], ToolFolder::Metadata),
    (Some("coverage"), &["lcov.info", "coverage-final.json", ".resultset.json"], ToolFolder::Cache),
    (Some("htmlcov"), &["index.html"], ToolFolder::Cache),
    (None, &["CACHEDIR.TAG", "CMakeCache.txt"], ToolFolder::Cache),
];

/// Returns what the folder `name` holds, if a tool made it. `has` tells whether a path from that
/// folder exists.
pub fn tool_folder(name: &str, has: impl Fn(&str) -> bool) -> Option<ToolFolder> {
    tool_folder_named(name).or_else(|| {
        let mut rows = MARKS.iter().filter(|(named, ..)| named.is_none_or(|it| it == name));
        rows.find(|(_, marks, _)| marks.iter().any(|mark| has(mark))).map(|&(.., kind)| kind)
    })
}

/// Tells whether a folder of this name holds other people's packages.
pub fn holds_packages(name: &str) -> bool {
    name == "site-packages" || tool_folder_named(name) == Some(ToolFolder::Dependencies)
}

/// Tells whether a search for the project's own files passes over the folder `name`. `has` tells
/// whether a path from that folder exists.
pub fn is_foreign_folder(name: &str, has: impl Fn(&str) -> bool) -> bool {
    // Tools use these names at the top of a project. Further down, as in `src/build`, people do.
    const USUAL_OUTPUT: [&str; 5] = ["build", "dist", "target", "vendor", "venv"];
    let is_at_top = || project_manifests().chain([".git"]).any(|it| has(&format!("../{it}")));
    name.starts_with('.')
        || holds_packages(name)
        || (USUAL_OUTPUT.contains(&name) && is_at_top())
        || tool_folder(name, &has).is_some()
}
