//! Knows the names that editors, `sed` and `patch` give to what they leave beside a file.

const ENDINGS: [&str; 6] = [".bak", ".backup", ".old", ".orig", ".rej", "~"];

/// Returns the path of the file that `path` is named as a backup of.
pub fn original_of(path: &str) -> Option<&str> {
    ENDINGS
        .iter()
        .find_map(|ending| path.strip_suffix(ending))
        .filter(|it| !it.ends_with('/') && !it.is_empty())
}
