//! An output log keeps both ends of a child's output, in bounded memory and in a bounded, masked
//! file.
//!
//! Only what is kept is masked, so a flood costs no more than copying it. Each cut keeps a margin
//! of the longest secret's length, in which a secret that straddles the cut is still recognised.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags};

use super::secrets::{Masker, Secrets};

/// This much of each end goes in the log.
const LOG_END_BYTES: usize = 1024 * 1024;
/// This much of each end goes in the summary.
const SUMMARY_END_BYTES: usize = 32 * 1024;

pub(super) struct OutputLog {
    masker: Masker,
    head: Vec<u8>,
    /// This holds the last of what came after the head.
    tail: VecDeque<u8>,
    total: usize,
    log: Option<File>,
    logged: usize,
}

impl OutputLog {
    pub fn unlogged(secrets: &Secrets) -> Self {
        let (head, tail) = Default::default();
        Self { masker: secrets.masker(), head, tail, total: 0, log: None, logged: 0 }
    }

    /// Also writes the output to `path`, if it can. A full disk, say, is no reason to stop the
    /// work.
    pub fn logged(path: &Path, secrets: &Secrets) -> Self {
        let mut output_log = Self::unlogged(secrets);
        output_log.log = create_anew(path);
        output_log
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let capacity = LOG_END_BYTES + self.masker.longest();
        let (early, late) = bytes.split_at(bytes.len().min(capacity - self.head.len()));
        self.head.extend_from_slice(early);
        self.tail.extend(late);
        self.tail.drain(..self.tail.len().saturating_sub(capacity));
        self.total += bytes.len();

        let settled = self.masker.settled(&self.head).min(LOG_END_BYTES);
        if let Some(log) = self.log.as_mut().filter(|_| settled > self.logged) {
            let _ = log.write_all(&self.masker.mask_part(&self.head, self.logged..settled));
            self.logged = settled;
        }
    }

    pub fn summary(&self) -> String {
        String::from_utf8_lossy(&self.ends(0, SUMMARY_END_BYTES)).into_owned()
    }

    /// Returns the first and the last `each` bytes, masked, leaving out those before `from`.
    fn ends(&self, from: usize, each: usize) -> Vec<u8> {
        let (older, newer) = self.tail.as_slices();
        let kept = [&self.head, older, newer].concat();
        if self.total <= 2 * each {
            return self.masker.mask_part(&kept, from..kept.len());
        }
        let gap = format!("\n[… {} bytes left out …]\n", self.total - 2 * each);
        let start = self.masker.mask_part(&kept, from..each);
        let end = self.masker.mask_part(&kept, kept.len() - each..kept.len());
        [start, gap.into_bytes(), end].concat()
    }
}

impl Drop for OutputLog {
    fn drop(&mut self) {
        if let Some(mut log) = self.log.take() {
            let _ = log.write_all(&self.ends(self.logged, LOG_END_BYTES));
        }
    }
}

/// Creates an empty file at `path`. It follows no link, whether there or in place of its folder.
fn create_anew(path: &Path) -> Option<File> {
    let flags = OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = rustix::fs::open(path.parent()?, flags | OFlags::DIRECTORY, Mode::empty()).ok()?;
    let name = path.file_name()?;
    let _ = rustix::fs::unlinkat(&folder, name, AtFlags::empty());
    let flags = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
    rustix::fs::openat(&folder, name, flags, Mode::RUSR | Mode::WUSR).ok().map(File::from)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// Returns the log and the summary.
    fn record(secret: &str, output: &str, piece: usize) -> (String, String) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut output_log =
            OutputLog::logged(&path, &Secrets::of([("SECRET".into(), secret.into())]));
        output.as_bytes().chunks(piece).for_each(|piece| output_log.push(piece));
        let summary = output_log.summary();
        drop(output_log);
        (fs_err::read_to_string(path).unwrap(), summary)
    }

    #[test]
    fn a_secret_is_masked_wherever_reads_end() {
        for secret in ["s3cr3t-value", "ab1\ncd2\nef3"] {
            for piece in 1..20 {
                let (log, summary) = record(secret, &format!("a\n{secret} b\n{secret}"), piece);
                assert_eq!((&*log, &*summary), ("a\n[masked] b\n[masked]", &*log));
            }
        }
    }

    #[test]
    fn a_flood_keeps_both_ends_and_no_part_of_a_secret_at_a_cut() {
        let secret = "QQQQ-ZZZZ";
        let filler = |length| ".".repeat(length);
        let to_the_log_cut = filler(LOG_END_BYTES - SUMMARY_END_BYTES - secret.len());
        let end = [&filler(SUMMARY_END_BYTES - 4), secret, &to_the_log_cut, secret].concat();
        let mirrored = [secret, &to_the_log_cut, secret, &filler(SUMMARY_END_BYTES - 8)].concat();
        let output = [&end, &*filler(1_000_000), &mirrored, "last"].concat();
        let (log, summary) = record(secret, &output, 65_536);
        for (text, each) in [(log, LOG_END_BYTES), (summary, SUMMARY_END_BYTES)] {
            assert!(text.ends_with("last") && !text.contains(['Q', 'Z']));
            assert!(text.len().abs_diff(2 * each) < 100);
        }
    }

    #[test]
    fn links_are_never_followed() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        fs_err::write(at("precious"), "mine").unwrap();
        symlink(at("precious"), at("log")).unwrap();
        symlink(folder.path(), at("logs")).unwrap();
        for path in [at("log"), at("logs/precious")] {
            OutputLog::logged(&path, &Secrets::default()).push(b"output");
        }
        assert_eq!(fs_err::read_to_string(at("precious")).unwrap(), "mine");
        assert_eq!(fs_err::read_to_string(at("log")).unwrap(), "output");
    }
}
