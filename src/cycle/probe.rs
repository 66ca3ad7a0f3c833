//! This module says what a round of probes is, and what the runs of its tests mean.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::model::{Entry, ProbeOutcome, RepoPath, Report, Scope, Unit};
use crate::text::some_of;

/// The control gets this long, and no probe of a round begins once the others have taken this long.
pub const PROBE_BUDGET: Duration = Duration::from_secs(120);

/// A round runs the same tests on the unchanged code, which is its control, and then on each mutant.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ProbeRound {
    pub scope: Scope,
    /// Only the tests with these ids can catch a mutant, if they are given.
    pub only: Option<Vec<String>>,
    /// These tests fail anyway, so they say nothing about the confinement.
    pub failing: BTreeSet<String>,
    pub mutants: Vec<Mutant>,
}

/// A mutant is a file in which one function gives wrong answers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Mutant {
    pub function: String,
    pub path: RepoPath,
    pub text: String,
}

impl ProbeRound {
    /// Returns what a mutant's report shows, if its tests ended in time.
    pub fn outcome(&self, control: &Report, mutant: &Report) -> ProbeOutcome {
        let mut passed = control.passing();
        passed.retain(|id| self.only.as_ref().is_none_or(|only| only.iter().any(|it| it == id)));
        if mutant.failures().any(|entry| passed.contains(entry.id.as_str())) {
            ProbeOutcome::Caught
        } else if passed.is_subset(&mutant.passing()) {
            ProbeOutcome::Survived
        } else {
            ProbeOutcome::Inconclusive
        }
    }

    /// Returns why the control's report is no ground for comparison, if it is none.
    pub fn fault_in(&self, control: &Report) -> Option<String> {
        let is_new = |it: &&Entry| it.unit == Unit::Command || !self.failing.contains(&it.id);
        let failures: Vec<_> = control.failures().filter(is_new).map(|it| &it.id).collect();
        match (failures.is_empty(), control.passing().is_empty()) {
            (false, _) => Some(format!(
                "the unchanged code fails with no network and no writes outside the project: {}",
                some_of(failures, 3)
            )),
            (true, true) => Some("none of the change's tests ran".to_owned()),
            (true, false) => None,
        }
    }
}

/// Returns how long a mutant's tests may take, given how long the control's took.
pub fn mutant_timeout(control: Duration) -> Duration {
    3 * control + Duration::from_secs(4)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Cause, Failure, Outcome};

    /// Reads words such as `a` for a test that passed, `!a` for one that failed and `!load` for a file.
    fn report(words: &str) -> Report {
        let entry = |word: &str| {
            let id = word.trim_start_matches('!');
            let failure = Failure { message: String::new(), cause: Cause::Behaviour };
            Entry {
                id: id.to_owned(),
                file: None,
                unit: match id {
                    "load" => Unit::Load,
                    "command" => Unit::Command,
                    _ => Unit::Test,
                },
                outcome: if id == word { Outcome::Passed } else { Outcome::Failed(failure) },
            }
        };
        Report { entries: words.split_whitespace().map(entry).collect(), ..Report::default() }
    }

    fn round(only: Option<Vec<String>>) -> ProbeRound {
        let failing = ["old", "command"].map(String::from).into();
        ProbeRound { scope: Scope::Suite, only, failing, mutants: Vec::new() }
    }

    #[test]
    fn a_test_that_does_not_count_catches_nothing() {
        let outcome = |words| round(Some(vec!["b".into()])).outcome(&report("a b"), &report(words));
        assert_eq!(["!a b", "a !b"].map(outcome), [ProbeOutcome::Survived, ProbeOutcome::Caught]);
    }

    #[test]
    fn only_a_test_that_passed_in_the_control_catches_a_mutant() {
        for (control, mutant, expected) in [
            ("a b", "a !b", ProbeOutcome::Caught),
            ("command", "!command", ProbeOutcome::Caught),
            ("a b", "a b", ProbeOutcome::Survived),
            ("a !b", "a !b", ProbeOutcome::Survived),
            ("a", "a !command", ProbeOutcome::Survived),
            ("a b", "a !load", ProbeOutcome::Inconclusive),
            ("a", "!command", ProbeOutcome::Inconclusive),
            ("a", "", ProbeOutcome::Inconclusive),
        ] {
            assert_eq!(
                round(None).outcome(&report(control), &report(mutant)),
                expected,
                "{mutant}"
            );
        }
    }

    #[test]
    fn a_control_may_fail_only_the_tests_that_fail_anyway() {
        let is_sound = |words| round(None).fault_in(&report(words)).is_none();
        assert_eq!(["a", "a !old"].map(is_sound), [true; 2]);
        assert_eq!(["a !b", "a !command", "!old", ""].map(is_sound), [false; 4]);
    }
}
