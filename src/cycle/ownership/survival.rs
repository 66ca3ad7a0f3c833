//! Tells how much of the user's edit to a file is still in it.

use std::collections::HashSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Survival {
    Intact,
    Partly,
    Gone,
}

impl Survival {
    /// Returns how much of the user's change from `before` to `theirs` is left in `now`. `None` is an absent file.
    ///
    /// Lines are compared without their white space, so a formatter takes nothing away.
    pub fn of(before: Option<&[u8]>, theirs: Option<&[u8]>, now: Option<&[u8]>) -> Self {
        let (theirs, now) = match (theirs, now) {
            _ if theirs == now || theirs == before => return Self::Intact,
            (Some(theirs), Some(text)) if now != before => (theirs, text),
            _ => return Self::Gone,
        };
        // A binary file that has changed may still hold what the user put in it.
        if theirs.contains(&0) {
            return Self::Partly;
        }
        // Text that is appended after a last line with no line break joins that line, and removes nothing.
        if theirs.last().is_some_and(|last| *last != b'\n') && now.starts_with(theirs) {
            return Self::Intact;
        }
        let [before, theirs, now] = [before.unwrap_or_default(), theirs, now].map(lines);
        let kept: Vec<_> = match Vec::from_iter(theirs.difference(&before)) {
            added if added.is_empty() => {
                before.difference(&theirs).map(|line| !now.contains(line)).collect()
            }
            added => added.into_iter().map(|line| now.contains(line)).collect(),
        };
        match (kept.contains(&true), kept.contains(&false)) {
            (_, false) => Self::Intact,
            (true, true) => Self::Partly,
            (false, true) => Self::Gone,
        }
    }
}

fn lines(text: &[u8]) -> HashSet<Vec<u8>> {
    let bare =
        |line: &[u8]| line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    text.split(|byte| *byte == b'\n').map(bare).filter(|line: &Vec<u8>| !line.is_empty()).collect()
}
