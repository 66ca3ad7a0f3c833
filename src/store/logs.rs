//! Commands that need no run each log to a numbered folder of their own, so that two at once never
//! touch each other's logs.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::Result;

use super::Folder;

/// The newest folders are kept however old they are.
const FOLDERS_KEPT: u64 = 10;
/// A folder that changed more recently than this may still be in use.
const KEPT_FOR: Duration = Duration::from_secs(2 * 60 * 60);

impl Folder {
    /// Makes the next numbered subfolder, and removes those that are long out of use.
    pub fn next_log_folder(&self) -> Result<Self> {
        let numbers: Vec<u64> = self.names()?.iter().filter_map(|name| name.parse().ok()).collect();
        let mut next = numbers.iter().max().map_or(1, |last| last + 1);
        for number in numbers.iter().filter(|number| *number + FOLDERS_KEPT <= next) {
            let name = number.to_string();
            if self.is_older(&name, KEPT_FOR) {
                // Another command may be removing it too.
                fs_err::remove_dir_all(self.path().join(name)).ok();
            }
        }
        loop {
            match fs_err::create_dir(self.path().join(next.to_string())) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => next += 1,
                made => {
                    return made.map_err(Into::into).and_then(|()| self.child(&next.to_string()));
                }
            }
        }
    }
}
