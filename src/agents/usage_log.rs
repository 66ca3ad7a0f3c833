//! A usage log is a host's own record of a conversation. It tells what was spent long before the
//! host's stream does.

use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::Value;
use walkdir::WalkDir;

/// If the file is not there, or not as expected, spend is only known at the end of a turn.
pub(super) struct UsageLog {
    folder: PathBuf,
    name_ends: String,
    path: Option<PathBuf>,
    read: u64,
}

impl UsageLog {
    /// Follows the file somewhere in `folder` whose name ends in `id`.
    pub fn of(folder: PathBuf, id: &str) -> Self {
        Self { folder, name_ends: format!("{id}.jsonl"), path: None, read: 0 }
    }

    /// Returns the entries about tokens that have been finished since the last call.
    pub fn new_entries(&mut self) -> Vec<Value> {
        let mut entries = Vec::new();
        let Some(mut file) = self.open() else { return entries };
        let mut line = String::new();
        while file.read_line(&mut line).is_ok() && line.ends_with('\n') {
            self.read += line.len() as u64;
            if line.contains("tokens\"") {
                entries.extend(serde_json::from_str(&line));
            }
            line.clear();
        }
        entries
    }

    fn open(&mut self) -> Option<impl BufRead + use<>> {
        if self.path.is_none() {
            // Names start with the date, so the newest come first.
            let walk = WalkDir::new(&self.folder).max_depth(4);
            let mut files =
                walk.sort_by(|a, b| b.file_name().cmp(a.file_name())).into_iter().flatten();
            let found =
                files.find(|file| file.file_name().to_string_lossy().ends_with(&self.name_ends));
            self.path = Some(found?.into_path());
        }
        let mut file = fs_err::File::open(self.path.as_ref()?).ok()?;
        file.seek(SeekFrom::Start(self.read)).ok()?;
        Some(BufReader::new(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_whole_entry_is_read_once() {
        let folder = tempfile::tempdir().unwrap();
        let mut usage_log = UsageLog::of(folder.path().into(), "abc");
        assert!(usage_log.new_entries().is_empty());
        let text = "{\"tokens\":1}\n{\"other\":0}\n{\"tokens\":2}\n";
        for (written, tokens) in [(text.len() - 3, 1), (text.len(), 2)] {
            fs_err::write(folder.path().join("2027-abc.jsonl"), &text[..written]).unwrap();
            assert_eq!(usage_log.new_entries(), [serde_json::json!({ "tokens": tokens })]);
        }
    }
}
