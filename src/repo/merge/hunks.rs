//! Lines up three versions of a sequence, as `diff3` does.
//!
//! What both sides inserted is kept whole. Trimming the lines that they share, as git's other
//! styles do, would leave two functions with one closing brace.

use std::collections::HashMap;
use std::ops::Range;

use git2::{DiffOptions, Patch};

/// A hunk is one stretch of the base, with what stands for it on each side.
pub struct Hunk<'a, T> {
    pub base: &'a [T],
    pub landed: &'a [T],
    pub lane: &'a [T],
}

/// A change replaces a range of the base by a range of one side.
struct Change {
    old: Range<usize>,
    new: Range<usize>,
}

/// Returns the version that differs from `base`, unless the two sides differ in different ways.
pub fn changed_one<T: PartialEq>(base: T, landed: T, lane: T) -> Option<T> {
    if landed == base { Some(lane) } else { (lane == base || lane == landed).then_some(landed) }
}

/// Returns the items of both lists, with those that they share once. Two sorted lists give a
/// sorted one, since formatters insist on that; otherwise the landed items come first.
pub fn unite<T: Clone>(landed: &[T], lane: &[T], key: impl Fn(&T) -> &str) -> Vec<T> {
    let is_new = |item: &&T| landed.iter().all(|it| key(it) != key(item));
    let mut all: Vec<_> = landed.iter().chain(lane.iter().filter(is_new)).cloned().collect();
    let is_sorted =
        |list: &[T]| list.is_sorted_by_key(&key) && !list.iter().any(|it| key(it).is_empty());
    if is_sorted(landed) && is_sorted(lane) {
        all.sort_by(|a, b| key(a).cmp(key(b)));
    }
    all
}

/// Cuts three versions into hunks that cover them, unchanged stretches included. Changes that
/// overlap or touch share a hunk. Items are compared by `key`.
pub fn align<'a, T>(
    [base, landed, lane]: [&'a [T]; 3],
    key: impl Fn(&T) -> &str,
) -> Option<Vec<Hunk<'a, T>>> {
    let mut numbers = HashMap::new();
    let [old, sides @ ..] = [base, landed, lane].map(|items| {
        let line = |item| {
            let next = numbers.len();
            format!("{}\n", numbers.entry(key(item)).or_insert(next))
        };
        items.iter().map(line).collect::<String>()
    });
    let mut changes = Vec::new();
    for (side, new) in sides.iter().enumerate() {
        changes.extend(diff(&old, new).ok()?.into_iter().map(|change| (side, change)));
    }
    changes.sort_by_key(|(_, change)| change.old.start);

    // A cut is a place in the base, with the same place on the landed side and on the lane's.
    let mut cuts = vec![(0, [0, 0])];
    let mut growth = [0, 0];
    let cut = |at: usize, growth: [isize; 2]| (at, growth.map(|by| at.saturating_add_signed(by)));
    let mut changes = changes.into_iter().peekable();
    while let Some(mut end) = changes.peek().map(|(_, first)| first.old.start) {
        cuts.push(cut(end, growth));
        while let Some((side, change)) = changes.next_if(|(_, it)| it.old.start <= end) {
            end = end.max(change.old.end);
            growth[side] = change.new.end.cast_signed() - change.old.end.cast_signed();
        }
        cuts.push(cut(end, growth));
    }
    cuts.push(cut(base.len(), growth));
    let hunks = cuts.iter().zip(&cuts[1..]).map(|(&(start, starts), &(end, ends))| Hunk {
        base: &base[start..end],
        landed: &landed[starts[0]..ends[0]],
        lane: &lane[starts[1]..ends[1]],
    });
    Some(hunks.collect())
}

fn diff(old: &str, new: &str) -> Result<Vec<Change>, git2::Error> {
    let mut options = DiffOptions::new();
    options.context_lines(0).minimal(true);
    let patch =
        Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options))?;
    // Lines count from 1, and an empty range is named by the line before it.
    let range = |start: u32, lines: u32| {
        let start = (start - lines.min(1)) as usize;
        start..start + lines as usize
    };
    let change = |index| {
        let (hunk, _) = patch.hunk(index)?;
        Ok(Change {
            old: range(hunk.old_start(), hunk.old_lines()),
            new: range(hunk.new_start(), hunk.new_lines()),
        })
    };
    (0..patch.num_hunks()).map(change).collect()
}
