//! Claude Code takes a project's allow rules only in a folder that the user has trusted, and nobody has
//! been asked about a lane. So a lane is given the rules of the folder that it is a copy of.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::adapter::{self, Fields};
use crate::repo::users_root_behind;

const PROJECT_SETTINGS: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// Claude Code says this of the rules that it passes over.
pub const COMPLAINT: &str = "this workspace has not been trusted";

/// Returns the allow rules of the user's own folder, if `root` is a lane of it and they trust it.
pub fn inherited_rules(root: &Path) -> Vec<String> {
    let Some(users) = users_root_behind(root).map(PathBuf::from).filter(|it| is_trusted(it)) else {
        return Vec::new();
    };
    let settings = PROJECT_SETTINGS.map(|file| read(&users.join(file)));
    let rules = settings.iter().flat_map(|it| it["permissions"]["allow"].items());
    rules.filter_map(Value::as_str).map(Into::into).collect()
}

fn is_trusted(folder: &Path) -> bool {
    let state = read(&adapter::folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"));
    state["projects"][&*folder.to_string_lossy()]["hasTrustDialogAccepted"] == true
}

fn read(file: &Path) -> Value {
    serde_json::from_slice(&fs_err::read(file).unwrap_or_default()).unwrap_or_default()
}
