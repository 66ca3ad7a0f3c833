//! Decides whether a change made a lint, typecheck or build gate worse. A gate that failed already
//! is compared by its diagnostics, so that old ones are never the agent's and hide no new one.

mod pairing;

use self::pairing::{Placed, remove_pairs};
use super::{Judge, Judged};
use crate::cycle::{Facts, Need};
use crate::model::{
    Baseline, Concern, ConcernKind, Diagnostic, Diagnostics, Fault, FileEdit, Finding, GateKind,
    Gates, Rejection, Report,
};
use crate::text::{count, short, some_of};

/// This many findings are shown, since an instruction has no room for more.
const MOST_SHOWN: usize = 20;

pub enum Worsening {
    None,
    /// The change answers for these failures.
    Certain(Vec<Finding>),
    /// Only a person can tell, for this reason.
    Possible(String),
}

impl Judge<'_> {
    /// Rejects the turn if it made a gate other than the tests worse, and returns any doubts.
    pub(super) fn other_gates_hold(&self) -> Judged<Vec<Concern>> {
        let (Self { run, facts }, mut doubts) = (self, Vec::new());
        let items = run.review.iter().chain(&run.accepted);
        let is_raised = |reason: &str| items.clone().any(|item| item.concern.reason == reason);
        for &kind in run.gates.commands.keys().filter(|kind| **kind != GateKind::Test) {
            match of_gate(facts, &facts.baseline, &run.gates, kind)? {
                Worsening::Certain(findings) => {
                    let report = facts.gate(kind)?;
                    self.block_on_missing(report.failures())?;
                    let rejection = Rejection::new(Fault::Gate(kind), findings);
                    return Err(Rejection { log: report.log.clone(), ..rejection }.into());
                }
                Worsening::Possible(reason) if !is_raised(&reason) => {
                    doubts.push(Concern::new(ConcernKind::Uncompared, reason));
                }
                Worsening::Possible(_) | Worsening::None => {}
            }
            // A build may rewrite files that are committed, and the other gates need judge only those.
            if kind == GateKind::Build {
                facts.settled()?;
            }
        }
        Ok(doubts)
    }
}

/// Compares the gate on `facts.now` with what `baseline` holds of it.
pub fn of_gate(
    facts: &Facts,
    baseline: &Baseline,
    gates: &Gates,
    kind: GateKind,
) -> Result<Worsening, Need> {
    let report = facts.gate(kind)?;
    let whole_failure = || Worsening::Certain(Finding::list(report.failures()));
    if !report.has_failure() {
        return Ok(Worsening::None);
    }
    let Some(earlier) = baseline.reports().get(&kind).filter(|it| it.has_failure()) else {
        return Ok(whole_failure());
    };
    let (old, new) = match (complete_diagnostics(earlier), complete_diagnostics(report)) {
        (Some(old), Some(new)) => (old, new),
        (Some(_), None) => return Ok(whole_failure()),
        (None, _) => {
            return Ok(Worsening::Possible(format!(
                "the {kind} gate failed before, with output that was too long or cut short, so new findings cannot be told from old"
            )));
        }
    };
    let is_chain = gates.command(kind).is_some_and(|line| line.contains("&&"));
    Ok(match compare(old, new, facts.line_edits_since(&baseline.tree)?, is_chain) {
        Difference { new, .. } if !new.is_empty() => {
            let heading =
                format!("{} (older ones are not shown):", count(new.len(), "new finding"));
            let lines = [heading].into_iter().chain(new.into_iter().take(MOST_SHOWN));
            let message = lines.collect::<Vec<_>>().join("\n");
            Worsening::Certain(vec![Finding::command(kind.to_string(), message)])
        }
        Difference { uncovered, .. } if !uncovered.is_empty() => Worsening::Possible(format!(
            "the {kind} gate gets further than before, and reports what its earlier failure may have hidden: {}",
            some_of(uncovered.iter().map(|it| short(it, 160)), 3)
        )),
        Difference { .. } => Worsening::None,
    })
}

fn complete_diagnostics(report: &Report) -> Option<&Diagnostics> {
    report.diagnostics.as_ref().filter(|diagnostics| diagnostics.is_complete)
}

/// A difference holds the diagnostics that only the later run has, as they are shown.
#[derive(Debug, Default, PartialEq, Eq)]
struct Difference {
    new: Vec<String>,
    /// These may have been there all along, behind a step that failed first and is now mended.
    uncovered: Vec<String>,
}

/// Returns the diagnostics that only the later run has. `is_chain` says that the gate's line is `a && b`, where a
/// failure of `a` keeps `b` from running.
fn compare(old: &Diagnostics, new: &Diagnostics, edits: &[FileEdit], is_chain: bool) -> Difference {
    let remarks: &[Diagnostic] = if new.in_files() == 0 { &new.remarks } else { &[] };
    let earlier = old.listed.iter().chain(&old.remarks);
    let mut gone: Vec<_> = earlier.map(|it| Placed::new(it, edits, |edit| &edit.before)).collect();
    let later = new.listed.iter().chain(remarks);
    let mut added: Vec<_> = later.map(|it| Placed::new(it, edits, |edit| &edit.after)).collect();
    remove_pairs(&mut gone, &mut added);

    // The gate has got as far as a later step if no old diagnostic and no old summary is left.
    gone.retain(|it| it.diagnostic.file.is_some());
    let has_got_further = gone.len() == old.in_files() && old.summaries.is_disjoint(&new.summaries);
    // With no file named, a later step's old failure looks like a crash of the first.
    let has_mended_chain =
        is_chain && !gone.is_empty() && gone.iter().all(|it| it.is_in_edited_file);
    let may_be_old = |it: &Placed| match it.diagnostic.file {
        Some(_) => has_got_further && it.is_in_untouched_code(),
        None => has_got_further && has_mended_chain,
    };
    let mut difference = Difference::default();
    for placed in added {
        let list =
            if may_be_old(&placed) { &mut difference.uncovered } else { &mut difference.new };
        list.push(placed.diagnostic.to_string());
    }
    if difference == Difference::default() && counts_more_than_it_lists(old, new) {
        difference.new.push(format!(
            "it counts {}, up from {}",
            count(new.total, "problem"),
            old.total
        ));
    }
    difference
}

/// Tells whether problems were added that the tool counts and does not list, as past a limit.
fn counts_more_than_it_lists(old: &Diagnostics, new: &Diagnostics) -> bool {
    let unlisted = |it: &Diagnostics| it.total.saturating_sub(it.in_files());
    new.total > old.total && unlisted(new) > unlisted(old)
}

#[cfg(test)]
mod tests;
