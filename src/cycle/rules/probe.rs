//! New functions are made to give wrong answers. One that the tests do not notice is a weakness.

use super::ids;
use super::refactor::symbol_in;
use crate::cycle::{Facts, Mutant, Need, ProbeRound};
use crate::model::{
    Baseline, ProbeOutcome, ProbeRecord, ProbedFunction, Scope, TreeId, Weakness, WeaknessRule,
};
use crate::strength::{NewFunction, new_functions};
use crate::text::{code_span, words};

const MOST_PROBES: usize = 5;

/// These are the tests that are to notice wrong answers.
pub struct Witnesses<'a> {
    pub scope: Option<Scope>,
    /// Only the tests with these ids count, if they are given.
    pub only: Option<Vec<String>>,
    /// This tells which of them fail anyway.
    pub baseline: &'a Baseline,
}

/// Probes the functions that were added since `base`, beginning with those that `said` names.
pub fn since(
    facts: &Facts,
    base: &TreeId,
    witnesses: &Witnesses,
    said: &str,
) -> Result<ProbeRecord, Need> {
    let mut functions = new_functions(&facts.reading_since(base)?.diff);
    functions.sort_by_key(|function| !is_named(&function.name, said));
    probe(facts, &functions, witnesses)
}

/// Returns `record` with its survivors probed again as they are now, in the run that began at `start`.
///
/// A survivor that is gone is dropped, and one that cannot be probed again stays a survivor.
pub fn again(
    facts: &Facts,
    start: &TreeId,
    witnesses: &Witnesses,
    record: &ProbeRecord,
) -> Result<ProbeRecord, Need> {
    let functions = new_functions(&facts.reading_since(start)?.diff);
    let mut probed: Vec<_> = record.probed.clone();
    probed.retain(|function| function.outcome != ProbeOutcome::Survived);
    let survivors = record.with(ProbeOutcome::Survived).filter_map(|was| {
        let namesakes = functions.iter().filter(|it| it.name == was.name);
        namesakes.min_by_key(|it| *it.path != was.path).cloned()
    });
    let survivors: Vec<_> = survivors.collect();
    let now = probe(facts, &survivors, witnesses)?;
    probed.extend(survivors.iter().map(|function| {
        let is_caught = now.with(ProbeOutcome::Caught).any(|it| function.is_at(&it.path, it.line));
        with_outcome(
            function,
            if is_caught { ProbeOutcome::Caught } else { ProbeOutcome::Survived },
        )
    }));
    Ok(ProbeRecord { probed, not_probed: None })
}

/// Returns a weakness for each function whose wrong answers went unnoticed.
pub fn survivors(record: &ProbeRecord) -> Vec<Weakness> {
    let weakness = |function: &ProbedFunction| Weakness {
        path: function.path.clone(),
        line: function.line,
        rule: WeaknessRule::WrongAnswersPass,
        sign: format!(
            "the tests still pass when {} gives wrong answers",
            code_span(&function.name)
        ),
    };
    record.with(ProbeOutcome::Survived).map(weakness).collect()
}

/// Tells whether the survivors put the work itself in doubt, and not only a helper of it.
pub fn is_grave(record: &ProbeRecord, said: &str) -> bool {
    let survivors = || record.with(ProbeOutcome::Survived);
    survivors().any(|function| is_named(&function.name, said))
        || (survivors().count() == record.probed.len() && !record.probed.is_empty())
}

/// Probes the first few of `functions`.
pub fn probe(
    facts: &Facts,
    functions: &[NewFunction],
    Witnesses { scope, only, baseline }: &Witnesses,
) -> Result<ProbeRecord, Need> {
    let (mut mutants, mut probed) = (Vec::new(), Vec::new());
    for function in functions {
        if mutants.len() == MOST_PROBES {
            break;
        }
        match function.with_wrong_answers() {
            Some(text) => mutants.push((function, text)),
            None => probed.push(with_outcome(function, ProbeOutcome::Inconclusive)),
        }
    }
    let skipped = |why: &str| ProbeRecord { probed: Vec::new(), not_probed: Some(why.to_owned()) };
    if mutants.is_empty() {
        return Ok(ProbeRecord { probed, not_probed: None });
    }
    let Some(scope) = scope.as_ref().filter(|scope| !scope.is_empty()) else {
        return Ok(skipped("the change has no tests of its own"));
    };
    let (functions, mutants): (Vec<_>, _) = mutants
        .into_iter()
        .map(|(it, text)| (it, Mutant { function: it.name.clone(), path: it.path.clone(), text }))
        .unzip();
    let failing = ids(baseline.tests().iter().filter(|entry| entry.failure().is_some()));
    let round = ProbeRound {
        scope: scope.clone(),
        only: only.clone(),
        failing: failing.into_iter().collect(),
        mutants,
    };
    Ok(match facts.probed(round)? {
        Err(why) => skipped(why),
        Ok(outcomes) => {
            probed.extend(functions.iter().zip(outcomes).map(|(it, seen)| with_outcome(it, *seen)));
            ProbeRecord { probed, not_probed: None }
        }
    })
}

fn with_outcome(function: &NewFunction, outcome: ProbeOutcome) -> ProbedFunction {
    let (path, name) = (function.path.clone(), function.name.clone());
    ProbedFunction { path, line: function.line, name, outcome }
}

/// Tells whether `said` holds the function's own name, with or without its type's.
fn is_named(function: &str, said: &str) -> bool {
    words(said).any(|word| word.eq_ignore_ascii_case(symbol_in(function)))
}

/// Tells whether a word of `said` begins with the function's name, as "Multiplies" does with `mul`.
pub fn is_hinted_at(function: &str, said: &str) -> bool {
    let name = symbol_in(function).to_lowercase();
    is_named(function, said)
        || (name.len() > 2 && words(said).any(|word| word.to_lowercase().starts_with(&name)))
}
