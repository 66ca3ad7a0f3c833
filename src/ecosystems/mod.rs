//! This module knows which files and folders belong to which language and its tools.

mod backups;
mod cmake;
mod dependencies;
mod folders;
mod migrations;
mod package_commands;
mod prose;
mod syntax_errors;
mod tools;

pub use backups::original_of;
pub use cmake::{CMAKE_LISTS, CMakeCommand, cmake_commands};
pub use dependencies::Manifest;
pub use folders::{ToolFolder, holds_packages, is_foreign_folder, tool_folder, tool_folder_named};
pub use migrations::is_migration;
pub use package_commands::{PackageCommand, install_commands, relock_commands};
pub use prose::{differ_only_in_comments, is_documentation};
pub use syntax_errors::reports_syntax_error_in;
pub use tools::{TOOLS, Tool};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    Go,
    Python,
    JavaScript,
    TypeScript,
    Ruby,
    /// These languages name a test after its class: `ParserTest.java`.
    ClassNamed,
    Other,
}

struct Ecosystem {
    language: Language,
    extensions: &'static [&'static str],
    /// A folder that holds one of these files is the top of a project.
    manifests: &'static [&'static str],
    lock_files: &'static [&'static str],
}

const ECOSYSTEMS: [Ecosystem; 8] = [
    Ecosystem {
        language: Language::Rust,
        extensions: &["rs"],
        manifests: &["Cargo.toml"],
        lock_files: &["Cargo.lock"],
    },
    Ecosystem {
        language: Language::Go,
        extensions: &["go"],
        manifests: &["go.mod"],
        lock_files: &["go.sum", "go.work.sum"],
    },
    Ecosystem {
        language: Language::Python,
        extensions: &["py", "pyi"],
        manifests: &["pyproject.toml", "setup.py"],
        lock_files: &["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"],
    },
    Ecosystem {
        language: Language::JavaScript,
        extensions: &["js", "jsx", "mjs", "cjs"],
        manifests: &["package.json"],
        lock_files: &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "yarn.lock",
            "pnpm-lock.yaml",
            "bun.lock",
            "bun.lockb",
        ],
    },
    Ecosystem {
        language: Language::TypeScript,
        extensions: &["ts", "tsx", "mts", "cts"],
        manifests: &[],
        lock_files: &["deno.lock"],
    },
    Ecosystem {
        language: Language::Ruby,
        extensions: &["rb"],
        manifests: &[],
        lock_files: &["Gemfile.lock"],
    },
    Ecosystem {
        language: Language::ClassNamed,
        extensions: &["java", "kt", "scala", "groovy", "cs", "fs", "php", "swift", "hs"],
        manifests: &[],
        lock_files: &["composer.lock", "Package.resolved", "packages.lock.json", "gradle.lockfile"],
    },
    Ecosystem {
        language: Language::Other,
        extensions: &[
            "sh", "bash", "zsh", "bats", "c", "cc", "cpp", "cxx", "m", "ex", "exs", "erl", "dart",
            "lua", "pl", "t", "r", "R", "jl", "zig", "nim", "ml", "clj", "cr", "feature",
        ],
        manifests: &[],
        lock_files: &["mix.lock", "pubspec.lock"],
    },
];

impl Language {
    /// Returns the language of files with this extension, if they are source code.
    pub fn of(extension: &str) -> Option<Self> {
        ECOSYSTEMS.iter().find(|it| it.extensions.contains(&extension)).map(|it| it.language)
    }
}

/// Tells whether files with this extension are JavaScript or TypeScript.
pub fn is_javascript(extension: &str) -> bool {
    matches!(Language::of(extension), Some(Language::JavaScript | Language::TypeScript))
}

pub fn is_lock_file(name: &str) -> bool {
    ECOSYSTEMS.iter().any(|it| it.lock_files.contains(&name))
}

/// Returns the names of the files that mark the top of a project.
pub fn project_manifests() -> impl Iterator<Item = &'static str> {
    ECOSYSTEMS.iter().flat_map(|it| it.manifests).copied()
}

/// Reads JSON that may hold comments and trailing commas, as TypeScript's and Deno's settings do.
/// Anything else gives null.
pub fn parse_jsonc(text: &str) -> serde_json::Value {
    let text = text.trim_start_matches('\u{feff}');
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default()
}
