//! Tests of what the code does already pass at once. They are evidence if the user asked for just that,
//! they check values of that code, and they fail when it is made to give wrong answers.

use std::collections::BTreeSet;

use super::probe::{self, Witnesses};
use super::refactor::symbol_in;
use super::{Judge, files, ids};
use crate::cycle::Need;
use crate::ecosystems::Language;
use crate::model::{
    Entry, Evidence, EvidenceKind, Fault, FileRole, Finding, ProbeOutcome, ProbeRecord, Rejection,
    Scope,
};
use crate::request::Intent;
use crate::strength::{NewFunction, new_functions};
use crate::syntax::{Kind, Node, Suite, Test};
use crate::text::{code_span, has_whole, some_of};

/// Coverage is what new tests have shown of old code.
pub struct Coverage {
    pub evidence: Evidence,
    pub probes: ProbeRecord,
}

impl<'a> Judge<'a> {
    /// Returns what the cycle's tests show, or why they are not what the criterion asks for.
    pub(super) fn coverage(&self) -> Result<Result<Coverage, Rejection>, Need> {
        let (facts, base) = (self.facts, &self.run.lane.base);
        let objection = |about: &str, message: &str| {
            Ok(Err(Rejection::new(Fault::NotCovered, vec![Finding::command(about, message)])))
        };
        let code = &self.files_beyond_prose()? & &facts.changes_since(base)?.of(FileRole::Code);
        if let Some(file) = code.iter().find(|it| Language::of(it.extension()).is_some()) {
            return objection(file.as_str(), "This code was changed, and no test needs that.");
        }
        let (diff, scope) = (&facts.reading_since(base)?.diff, Scope::Files(self.touched()?));
        let (kept, mut tests) = diff.paired_tests();
        tests.extend(
            kept.into_iter().filter(|(old, new)| old.node.text() != new.node.text()).map(|it| it.1),
        );
        let suite = Suite::of(diff.new_sources());
        let checks: Vec<_> = tests
            .iter()
            .flat_map(|it| suite.assertions(it.node))
            .filter(|it| it.grade.is_real())
            .collect();
        if checks.is_empty() {
            return objection("the new tests", "None is seen to check a value.");
        }
        let report = facts.tests(&scope)?;
        let is_own = |entry: &&Entry| {
            facts.baseline.test(&entry.id).is_none()
                || tests.iter().any(|it| has_whole(&entry.id, &it.name))
        };
        let passing: Vec<_> = report
            .entries
            .iter()
            .filter(|it| it.passed() && scope.covers(it))
            .filter(is_own)
            .collect();
        if passing.is_empty() {
            return objection("the new tests", "None has run and passed.");
        }
        let names = match self.run.intent() {
            Some(Intent::Tests { names }) => names,
            _ => Vec::new(),
        };
        let used = names_used_by(&tests);
        let functions = self.functions_under_test(&names, &used)?;
        let probes = match &self.run.lane.cycle.probes {
            Some(carried) => carried.clone(),
            // A wrong answer is no error, so tests that only expect errors cannot notice one.
            None if checks.iter().all(|it| it.error_detail.is_some()) => ProbeRecord::default(),
            None => {
                let witnesses = Witnesses {
                    scope: Some(scope),
                    only: Some(ids(passing.clone())),
                    baseline: &facts.baseline,
                };
                probe::probe(facts, &functions, &witnesses)?
            }
        };
        let missed = missed(&functions, &probes, &names, &used);
        if functions.is_empty() {
            return objection("the new tests", "They use none of the code that is to be tested.");
        } else if !missed.is_empty() {
            let missed = some_of(missed.iter().map(|it| code_span(it)), 5);
            return objection("the new tests", &format!("They pass whatever {missed} may give."));
        }
        let note = format!("new tests of the code as it is: {}", some_of(ids(passing.clone()), 3));
        let evidence = Evidence {
            tests: ids(passing.clone()),
            files: files(passing),
            ..Evidence::noted(EvidenceKind::Covered, note)
        };
        // What survived is only used in passing, or shares its name with what is tested.
        let probed =
            probes.probed.into_iter().filter(|it| it.outcome != ProbeOutcome::Survived).collect();
        Ok(Ok(Coverage { evidence, probes: ProbeRecord { probed, not_probed: probes.not_probed } }))
    }

    /// Returns the functions that `names` are or hold, or else all that the tests use. The likeliest come first.
    fn functions_under_test(
        &self,
        names: &[String],
        used: &BTreeSet<String>,
    ) -> Result<Vec<NewFunction<'a>>, Need> {
        let is_named =
            |it: &NewFunction| names.iter().any(|name| symbol_in(name) == symbol_in(&it.name));
        let is_asked_for = |it: &NewFunction| {
            names.iter().any(|name| it.path.is_called(name) || has_whole(&it.name, symbol_in(name)))
        };
        let mut functions =
            new_functions(&self.facts.code_named(names.iter().cloned().collect())?.diff);
        functions.retain(is_asked_for);
        if functions.is_empty() {
            functions = new_functions(&self.facts.code_named(used.clone())?.diff);
        }
        functions.retain(|it| is_named(it) || used.contains(symbol_in(&it.name)));
        let imported = self.facts.reading_since(&self.run.lane.base)?.new_words();
        let is_imported = |it: &NewFunction| {
            it.path.file_name().split('.').next().is_some_and(|stem| imported.contains(stem))
        };
        functions.sort_by_key(|it| (!is_named(it), !is_imported(it)));
        Ok(functions)
    }
}

fn names_used_by(tests: &[Test]) -> BTreeSet<String> {
    let names = tests
        .iter()
        .flat_map(Test::nodes)
        .filter(|it| matches!(it.kind(), Kind::Identifier | Kind::Member));
    names.map(Node::last_name).filter(|it| !it.is_empty()).map(Into::into).collect()
}

/// Returns the functions that the tests should check and do not: each that is named, or all if none is checked.
fn missed<'f>(
    functions: &'f [NewFunction],
    probes: &ProbeRecord,
    names: &[String],
    used: &BTreeSet<String>,
) -> BTreeSet<&'f str> {
    let had = |outcome, name: &str| probes.with(outcome).any(|it| symbol_in(&it.name) == name);
    let has_caught_any = probes.with(ProbeOutcome::Caught).next().is_some();
    let is_missed = |name: &&str| {
        let is_due = !has_caught_any || names.iter().any(|it| symbol_in(it) == *name);
        is_due
            && !had(ProbeOutcome::Caught, name)
            && (had(ProbeOutcome::Survived, name) || !used.contains(*name))
    };
    functions.iter().map(|it| symbol_in(&it.name)).filter(is_missed).collect()
}
