//! This module reads what a runner wrote, within the limit on its size.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::refusal::Refusal;

const LARGEST_MIB: u64 = 64;

pub fn ensure_fits(path: &Path) -> Result<()> {
    if fs_err::metadata(path)?.len() <= LARGEST_MIB << 20 {
        return Ok(());
    }
    let cause = format!("the test report {} is over {LARGEST_MIB} MiB", path.display());
    Err(Refusal::new(cause).hint("run fewer tests, or keep their output out of the report").into())
}

/// Hands over each line of a record. A file that was never written has none.
pub fn for_each_line(path: &Path, mut on_line: impl FnMut(&str)) -> Result<()> {
    if !path.exists() {
        return Ok(());
    }
    ensure_fits(path)?;
    for line in BufReader::new(fs_err::File::open(path)?).split(b'\n') {
        on_line(&String::from_utf8_lossy(&line?));
    }
    Ok(())
}

/// Returns the text of a small file, if a shim got as far as writing it.
pub fn read_small(path: &Path) -> Option<String> {
    fs_err::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned())
}

pub fn oldest_first(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut dated = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        dated.push((entry.metadata()?.modified()?, entry.path()));
    }
    dated.sort();
    Ok(dated.into_iter().map(|(_, path)| path).collect())
}
