//! Turns paths into the user's tree into paths into a private checkout.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use crate::process::EnvChanges;

/// These variables name the two roots, and the user's own if the live tree is a lane. Our
/// `sitecustomize.py` reads them too.
const USERS_ROOT: &str = "AUTO_LOOP_USERS_ROOT";
const LIVE_ROOT: &str = "AUTO_LOOP_LIVE_ROOT";
const SCRATCH_ROOT: &str = "AUTO_LOOP_SCRATCH_ROOT";
const NAMING_A_REPOSITORY: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_CONFIG",
];

#[derive(Clone, Copy)]
pub struct Relocation<'a> {
    pub(in crate::repo::work_tree) live: &'a Path,
    pub(in crate::repo::work_tree) copy: &'a Path,
}

impl<'a> Relocation<'a> {
    pub(in crate::repo::work_tree) fn new(live: &'a Path, copy: &'a Path) -> Self {
        Self { live, copy }
    }

    /// Returns each of our variables that names the live tree, relocated, and the two roots.
    /// Those that would lead git to the live repository are removed.
    pub(in crate::repo::work_tree) fn environment(&self) -> EnvChanges {
        let moved = std::env::vars_os().filter_map(|(name, value)| {
            Some((name, OsString::from_vec(self.apply(value.as_encoded_bytes())?)))
        });
        let roots = [(LIVE_ROOT, self.live), (SCRATCH_ROOT, self.copy)];
        let roots = roots.map(|(name, root)| (name.into(), root.into()));
        let set = moved.chain(roots).map(|(name, value)| (name, Some(value)));
        let users_root = users_root_behind(self.live);
        let removed = NAMING_A_REPOSITORY.map(|name| (name.into(), None));
        set.chain(removed).chain([(USERS_ROOT.into(), users_root)]).collect()
    }

    /// Tells whether the live tree is itself a private checkout, which this process works in.
    pub(in crate::repo::work_tree) fn is_from_lane(&self) -> bool {
        users_root_behind(self.live).is_some()
    }

    /// Returns the shell line relocated, or `None` if it does not name the live tree.
    pub fn command(&self, line: &str) -> Option<String> {
        String::from_utf8(self.apply(line.as_bytes())?).ok()
    }

    /// Returns `text` relocated, or `None` if it does not name the live tree.
    pub(in crate::repo::work_tree) fn apply(&self, text: &[u8]) -> Option<Vec<u8>> {
        let [live, copy] = [self.live, self.copy].map(|it| it.as_os_str().as_encoded_bytes());
        let in_name =
            |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte) || *byte > 127;
        let (mut moved, mut copied) = (Vec::new(), 0);
        for start in memchr::memmem::find_iter(text, live) {
            let end = start + live.len();
            let is_inside = || {
                let is_whole =
                    ![text[..start].last(), text.get(end)].into_iter().flatten().any(in_name);
                is_whole && !text[end..].starts_with(b"/..")
            };
            if is_inside() {
                moved.extend([&text[copied..start], copy].concat());
                copied = end;
            }
        }
        (copied > 0).then(|| [&moved, &text[copied..]].concat())
    }

    /// Returns `content` with each of `moves` applied, unless it is binary.
    pub(in crate::repo::work_tree) fn apply_all(moves: &[Self], content: Vec<u8>) -> Vec<u8> {
        if content.contains(&0) {
            return content;
        }
        moves.iter().fold(content, |text, relocation| relocation.apply(&text).unwrap_or(text))
    }

    /// Returns `path` with each of `moves` applied.
    pub(in crate::repo::work_tree) fn path(moves: &[Self], path: PathBuf) -> PathBuf {
        OsString::from_vec(Self::apply_all(moves, path.into_os_string().into_vec())).into()
    }

    /// Returns where the copy of `link`, a symlink at that path below the root, must
    /// point.
    pub(in crate::repo::work_tree) fn link_target(&self, link: &Path, target: PathBuf) -> PathBuf {
        let folder = link.parent().unwrap_or(link);
        let climbs = target.components().take_while(|part| *part == Component::ParentDir).count();
        if climbs > folder.components().count() {
            return self.live.join(folder).join(target);
        }
        let moved = self.apply(target.as_os_str().as_encoded_bytes());
        moved.map_or(target, |moved| OsString::from_vec(moved).into())
    }
}

/// Returns the root of the user's tree, if `root` is that of the lane which this process works in.
pub fn users_root_behind(root: &Path) -> Option<OsString> {
    std::env::var_os(LIVE_ROOT)
        .filter(|_| std::env::var_os(SCRATCH_ROOT).is_some_and(|it| it == root))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_move() {
        let relocation = Relocation::new(Path::new("/app"), Path::new("/cache/app"));
        let moved = relocation.apply(b"/app/bin:/app-old:/srv/app:file:///app").unwrap();
        assert_eq!(moved, b"/cache/app/bin:/app-old:/srv/app:file:///cache/app");
        assert_eq!(relocation.apply(b"/apple:/app/../venv"), None);
    }

    #[test]
    fn links_that_leave_the_tree_still_arrive() {
        let relocation = Relocation::new(Path::new("/app"), Path::new("/cache/app"));
        let target = |to: &str| relocation.link_target(Path::new("node_modules/a"), to.into());
        assert_eq!(target("../packages/a"), Path::new("../packages/a"));
        assert_eq!(target("/app/packages/a"), Path::new("/cache/app/packages/a"));
        assert_eq!(target("../../a"), Path::new("/app/node_modules/../../a"));
    }
}
