//! This module recognises a test that cannot open its golden file.

use super::Case;
use crate::model::Cause;

pub(super) fn suspect(case: &Case) -> Option<Cause> {
    if !case.error.contains("golden") {
        return None;
    }
    let is_absent = pattern!(r"(?i)no such file|ENOENT|does not exist|not ?found");
    let names_it = pattern!(r"\.golden\b|\bgolden/");
    let says_so = |line: &str| is_absent.is_match(line) && names_it.is_match(line);
    case.error.lines().any(says_so).then_some(Cause::NoSnapshot)
}
