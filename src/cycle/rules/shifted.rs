//! A row of a table of tests may have its place in its id, as `test_sum[case2]` does. A row that is
//! put in above it then gives it another id, and does not make it a new test.

use std::collections::{HashMap, HashSet};

use crate::model::{Baseline, Entry, Report, Unit};

/// Returns the tests of `suite` that the baseline lacks, under any id. `failing_before` are the
/// tests of `suite` that fail on the baseline's code.
pub fn new_tests<'a>(
    baseline: &Baseline,
    suite: &'a Report,
    failing_before: &[&Entry],
) -> Vec<&'a Entry> {
    let present: HashSet<_> = suite.entries.iter().map(|entry| &entry.id).collect();
    let gone = baseline.tests().iter().filter(|entry| !present.contains(&entry.id));
    // An id that passed on the same code before belongs to another row now.
    let taken_over = failing_before.iter().copied().filter(|entry| baseline.passed(&entry.id));
    let mut vacated = [Vacated::of(gone, without_places), Vacated::of(taken_over, without_numbers)];

    let is_proof = |entry: &Entry| failing_before.iter().any(|it| it.id == entry.id);
    let unknown =
        suite.entries.iter().filter(|it| it.unit == Unit::Test && baseline.test(&it.id).is_none());
    unknown
        .filter(|entry| is_proof(entry) || !vacated.iter_mut().any(|it| it.explains(entry)))
        .collect()
}

/// This counts the ids that old rows have left, by what stays of an id when its row moves.
struct Vacated {
    lasting_part: fn(&str) -> String,
    counts: HashMap<String, usize>,
}

impl Vacated {
    fn of<'a>(entries: impl Iterator<Item = &'a Entry>, lasting_part: fn(&str) -> String) -> Self {
        let mut counts = HashMap::new();
        entries.for_each(|entry| *counts.entry(lasting_part(&entry.id)).or_default() += 1);
        Self { lasting_part, counts }
    }

    /// Tells whether `entry` is one of those rows. Each explains only one.
    fn explains(&mut self, entry: &Entry) -> bool {
        let count = self.counts.get_mut(&(self.lasting_part)(&entry.id));
        count.filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }
}

/// Returns `id` without the numbers that follow a word in its row, as in `[args3-7]` and `case 3`.
fn without_places(id: &str) -> String {
    let (test, row) = split(id);
    let mut kept = test.to_owned();
    for character in row.chars() {
        let before = kept.strip_suffix([' ', '_']).unwrap_or(&kept);
        let follows_word = before.ends_with(|it: char| it.is_alphabetic() || it == '#');
        kept.extend((!character.is_ascii_digit() || !follows_word).then_some(character));
    }
    kept
}

fn without_numbers(id: &str) -> String {
    let (test, row) = split(id);
    test.chars().chain(row.chars().filter(|it| !it.is_ascii_digit() && *it != '#')).collect()
}

/// Returns the part of `id` that names the test, and the part that may name a row.
fn split(id: &str) -> (&str, &str) {
    let name = id.find("::").unwrap_or_default();
    id.split_at(id[name..].find(['[', '/', ' ']).map_or(id.len(), |row| name + row))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{GateKind, Outcome, TreeId};

    fn report(ids: &str) -> Report {
        let entry = |id: &str| Entry {
            id: format!("t/a.py::{id}"),
            file: None,
            unit: Unit::Test,
            outcome: Outcome::Passed,
        };
        Report { entries: ids.split_terminator(',').map(entry).collect(), ..Report::default() }
    }

    #[test]
    fn only_rows_that_were_added_are_new() {
        for (before, now, failing, new) in [
            ("t[v0-a],t[v1-b]", "t[v0-x],t[v1-a],t[v2-b]", "", "t[v0-x]"),
            ("t[v9-1]", "t[v9-2],t[v10-1]", "", "t[v9-2]"),
            ("t[v0],t[v1]", "t[v0],t[v1],t[v2]", "t[v0]", ""),
            ("T/#00", "T/#00,T/#01,T/#02", "T/#00", "T/#02"),
            ("sums > case 1: a", "sums > case 1: x,sums > case 2: a", "", "sums > case 1: x"),
            ("t[1-2]", "t[5-6]", "", "t[5-6]"),
            ("test_utf8", "test_utf16", "", "test_utf16"),
        ] {
            let baseline =
                Baseline::new(TreeId::default(), [(GateKind::Test, report(before))].into());
            let (suite, failing) = (report(now), report(failing));
            let found = new_tests(&baseline, &suite, &Vec::from_iter(&failing.entries));
            assert_eq!(found, Vec::from_iter(&report(new).entries), "{before} → {now}");
        }
    }
}
