//! OpenCode adds a `$schema` line to each of a project's settings files that lacks one. That is not
//! the agent's work, so it is taken out again before the turn is judged.

use std::path::{Path, PathBuf};

const FILES: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];
const LINE: &str = "\n  \"$schema\": \"https://opencode.ai/config.json\",";

/// These are the settings files that had no such line before OpenCode started.
#[derive(Default)]
pub(in crate::agents) struct FilesWithoutSchema(Vec<PathBuf>);

impl FilesWithoutSchema {
    pub fn in_project(root: &Path) -> Self {
        let lacks_line =
            |file: &PathBuf| fs_err::read_to_string(file).is_ok_and(|it| !it.contains(LINE));
        Self(FILES.into_iter().map(|file| root.join(file)).filter(lacks_line).collect())
    }

    /// A file that cannot be put back is only one more change in the turn.
    pub fn put_back(&self) {
        for file in &self.0 {
            let text = fs_err::read_to_string(file).unwrap_or_default();
            if text.contains(LINE) {
                fs_err::write(file, text.replacen(LINE, "", 1)).ok();
            }
        }
    }
}
