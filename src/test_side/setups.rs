//! This module finds the files that a JavaScript runner is set to load before any test.

use std::collections::BTreeSet;

use super::manifests::values_of;
use crate::ecosystems::is_javascript;
use crate::model::RepoPath;
use crate::repo::Version;

const CONFIGS: &[&str] =
    &["package.json", "jest.config.", "vitest.config.", "vite.config.", ".mocharc"];
const KEYS: &[&str] = &["setupFiles", "setupFilesAfterEnv", "globalSetup", "--require", "--import"];
const MOCHAS_KEYS: &[&str] = &["require", "file"];

/// Returns the set-up files that the configuration in `folder` names, without their extensions.
pub(super) fn named_in(version: &Version, folder: &RepoPath) -> BTreeSet<RepoPath> {
    let is_config = |name: &String| CONFIGS.iter().any(|start| name.starts_with(start));
    let mut named = BTreeSet::new();
    for name in version.names_in(folder).into_iter().filter(is_config) {
        let text = version.text(&folder.child(&name)).unwrap_or_default();
        let keys = if name.starts_with(".mocharc") { MOCHAS_KEYS } else { KEYS };
        // A start script may preload the product's own code.
        let is_for_tests = |line: &&str| !line.contains("--") || line.contains("test");
        let text = text.lines().filter(is_for_tests).collect::<Vec<_>>().join("\n");
        let values = keys.iter().flat_map(|key| values_of(&text, key));
        let words = values.flat_map(|value| value.split(['"', '\'', ',', ' ', '\n', '[', '(']));
        let paths =
            words.map(|word| word.trim_start_matches("<rootDir>/").trim_start_matches("./"));
        named.extend(paths.map(|path| without_extension(&folder.child(path))));
    }
    named
}

pub(super) fn without_extension(path: &RepoPath) -> RepoPath {
    let is_script = is_javascript(path.extension());
    if is_script { path.to_path().with_extension("").as_path().into() } else { path.clone() }
}
