//! Decides which failures in a new lane may be the lane's fault, and not the code's.

use crate::model::{Cause, Entry, MissingKind, Report, Unit};

/// A failure that says one of these, in any case, may be about where the code is.
const ABOUT_A_PATH: [&str; 19] = [
    "no such file",
    "not found",
    "notfound",
    "enoent",
    "cannot find",
    "can't find",
    "could not find",
    "couldn't find",
    "cannot open",
    "can't open",
    "unable to open",
    "no module named",
    "exist",
    "not a directory",
    "permission denied",
    "is_file",
    "is_dir",
    "path(",
    "../",
];

/// Returns the failures that only a run in the user's tree can explain. `is_goal` says that the run is
/// there to mend failures, and `places` are the folders by which the two checkouts differ.
pub fn doubted_failures<'a>(report: &'a Report, is_goal: bool, places: &[&str]) -> Vec<&'a Entry> {
    let some_test_passes = report.entries.iter().any(Entry::passed);
    let names_files = report.diagnostics.as_ref().is_some_and(|it| it.in_files() > 0);
    let is_doubted = |entry: &&Entry| {
        let Some(failure) = entry.failure() else { return false };
        let words = failure.message.to_lowercase();
        let is_about_path = ABOUT_A_PATH.iter().any(|it| words.contains(it))
            || places.iter().any(|it| failure.message.contains(it));
        match (&failure.cause, entry.unit) {
            // A lane has the user's variables and reaches their services.
            (Cause::Missing(it), _)
                if matches!(it.kind, MissingKind::Variable | MissingKind::Service) =>
            {
                words.contains(".sock")
            }
            (Cause::Missing(_), _) => true,
            _ if is_about_path => true,
            _ if is_goal => false,
            (Cause::Unwritten, _) => false,
            (_, Unit::Test | Unit::DocTest) => !some_test_passes,
            (_, Unit::Load | Unit::Command) => !names_files,
        }
    };
    report.entries.iter().filter(is_doubted).collect()
}

/// Tells whether `other`, a report of the same gate, shows that what `failed` can work.
pub fn is_cleared_by(other: &Report, failed: &Entry) -> bool {
    match other.entries.iter().find(|entry| entry.id == failed.id) {
        Some(same) => same.passed(),
        // A file that loads, and a command whose tests all run, have no entry of their own.
        None => {
            let is_its_test = |it: &Entry| failed.file.is_none() || it.file == failed.file;
            matches!(failed.unit, Unit::Load | Unit::Command)
                && other.entries.iter().any(|it| it.passed() && is_its_test(it))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Failure, Outcome};

    #[test]
    fn a_failure_is_doubted_unless_it_is_plainly_the_codes_own() {
        let (alone, beside_a_pass) = (false, true);
        for (unit, cause, message, has_pass, is_goal, is_doubted) in [
            (
                Unit::Test,
                Cause::Behaviour,
                "tests/a.py:3: assert 1 == 2",
                beside_a_pass,
                false,
                false,
            ),
            (Unit::Test, Cause::Behaviour, "assert 1 == 2", alone, false, true),
            (Unit::Test, Cause::Behaviour, "assert 1 == 2", alone, true, false),
            (Unit::Test, Cause::Behaviour, "FileNotFoundError: 'x'", beside_a_pass, true, true),
            (Unit::Test, Cause::Behaviour, "'.' != '/home/app'", beside_a_pass, false, true),
            (Unit::Load, Cause::Unwritten, "cannot import name 'sub'", alone, false, false),
            (Unit::Load, Cause::Unwritten, "No module named 'made'", beside_a_pass, false, true),
            (Unit::Command, Cause::Behaviour, "`sh check` failed", alone, false, true),
            (Unit::Command, Cause::Behaviour, "`sh check` failed", alone, true, false),
        ] {
            let entry = |id: &str, outcome| Entry { id: id.into(), file: None, unit, outcome };
            let mut entries =
                vec![entry("a", Outcome::Failed(Failure { message: message.into(), cause }))];
            entries.extend(has_pass.then(|| entry("b", Outcome::Passed)));
            let report = Report { entries, ..Report::default() };
            let doubted = doubted_failures(&report, is_goal, &["/home/app"]);
            assert_eq!(!doubted.is_empty(), is_doubted, "{message}, as a goal: {is_goal}");
        }
    }
}
