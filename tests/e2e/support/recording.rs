//! A recording is a whole repository in one text file: its objects, index, refs and files.
//!
//! Each section is a line `━━━ KIND NAME`, the exact text, and one more newline.

use std::collections::BTreeMap;
use std::fmt::Write;

use walkdir::WalkDir;

use super::Project;

const MARK: &str = "━━━ ";
const SANDBOX: &str = "[sandbox]";

/// `git init` writes the rest of the git directory.
const RECORDED_IN_GIT: [&str; 4] = [".git/HEAD", ".git/refs/", ".git/logs/", ".git/auto-loop/"];
/// These folders hold only what is written again when it is missing.
const CACHES: [&str; 2] = [".git/auto-loop/work/", "__pycache__/"];
/// This file's time says when the run's last child ended. Newer files count as the user's edits.
const DEATH_MARKER: &str = ".git/auto-loop/died";

impl Project {
    /// Returns the bytes of every file below the root, the git directory included.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = WalkDir::new(self.root()).into_iter().map(Result::unwrap);
        let read = |entry: walkdir::DirEntry| {
            let path = entry.path().strip_prefix(self.root()).unwrap().to_str().unwrap();
            (path.to_owned(), fs_err::read(entry.path()).unwrap())
        };
        entries.filter(|entry| entry.file_type().is_file()).map(read).collect()
    }

    /// Returns a recording of the repository. Its files must be text, and not executable.
    pub fn record(&self) -> String {
        // The watchdogs of a killed driver outlive it for a moment, and hold this lock until they end.
        if let Ok(marker) = std::fs::File::open(self.path(DEATH_MARKER)) {
            fs2::FileExt::lock_exclusive(&marker).unwrap();
        }
        let git = |args: &[&str]| self.program("git", args).run().exits(0).stdout;
        let mut recording = String::new();
        let mut add = |heading: &str, text: &str| {
            assert!(!text.contains(MARK), "{heading} would not be read back");
            writeln!(recording, "{MARK}{heading}\n{text}").unwrap();
        };
        for (path, bytes) in self.files().into_iter().filter(|(path, _)| is_recorded(path)) {
            add(&format!("file {path}"), str::from_utf8(&bytes).expect(&path));
        }
        add("index entries", &git(&["ls-files", "--stage"]));
        let list = ["cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)"];
        for object in git(&list).lines() {
            add(object, &git(&["cat-file", "-p", object.split_once(' ').unwrap().1]));
        }
        recording.replace(self.sandbox(), SANDBOX)
    }

    /// Returns a project that holds the recorded repository.
    pub fn restore(recording: &str) -> Self {
        let project = Self::empty();
        let recording = recording.replace(SANDBOX, project.sandbox());
        let mut sections: Vec<_> = recording.split(MARK).skip(1).map(parse_section).collect();
        sections.sort_by_key(|(_, name, _)| *name == DEATH_MARKER);
        for (kind, name, text) in sections {
            let git =
                |args: &[&str]| project.program("git", args).stdin(text).run().exits(0).stdout;
            match kind {
                "file" => _ = project.write(name, text),
                "index" => _ = git(&["update-index", "--index-info"]),
                "tree" => assert_eq!(git(&["mktree", "--missing"]).trim(), name),
                _ => assert_eq!(git(&["hash-object", "-w", "--stdin", "-t", kind]).trim(), name),
            }
        }
        project.git(["update-index", "-q", "--refresh"]);
        project
    }
}

fn is_recorded(path: &str) -> bool {
    let is_wanted =
        !path.starts_with(".git/") || RECORDED_IN_GIT.iter().any(|start| path.starts_with(start));
    is_wanted && !CACHES.iter().any(|cache| path.contains(cache))
}

/// Returns a section's kind, name and text.
fn parse_section(section: &str) -> (&str, &str, &str) {
    let (heading, text) = section.split_once('\n').unwrap();
    let (kind, name) = heading.split_once(' ').unwrap();
    (kind, name, text.strip_suffix('\n').unwrap())
}
