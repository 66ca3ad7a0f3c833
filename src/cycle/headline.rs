//! A run's headline counts its criteria by how each stands.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Run;
use crate::model::{Criterion, CriterionState, EvidenceKind};

/// The headline counts them in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Done(EvidenceKind),
    ToReview,
    Open,
    Parked,
    Skipped,
}

impl Run {
    /// Returns how the criteria stand, as in "7 proved, 1 to review, 1 skipped".
    pub fn progress(&self) -> String {
        let under_review: BTreeSet<_> =
            self.review.iter().filter_map(|it| it.concern.criterion).collect();
        let group = |it: &Criterion| match (it.state(), it.evidence.as_ref().map(|it| it.kind)) {
            (CriterionState::Skipped, _) => Group::Skipped,
            (CriterionState::Parked, _) => Group::Parked,
            _ if under_review.contains(&it.id) => Group::ToReview,
            (CriterionState::Done, Some(EvidenceKind::Unproved)) => Group::ToReview,
            (CriterionState::Done, Some(kind)) => Group::Done(kind),
            _ => Group::Open,
        };
        let mut counts: BTreeMap<_, usize> = BTreeMap::new();
        self.acceptance_criteria.iter().for_each(|it| *counts.entry(group(it)).or_default() += 1);
        let parts = Vec::from_iter(counts.iter().map(|(group, count)| format!("{count} {group}")));
        if parts.is_empty() { "no criteria yet".into() } else { parts.join(", ") }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Done(kind) => return kind.fmt(f),
            Self::ToReview => "to review",
            Self::Open => "open",
            Self::Parked => "parked",
            Self::Skipped => "skipped",
        })
    }
}
