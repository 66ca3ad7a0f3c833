//! A shard is one of several runs that share out a request's criteria, each in a clone of its own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Run;
use crate::model::Criterion;
use crate::refusal::Refusal;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Shards are numbered from 1.
    pub number: u32,
    pub of: u32,
}

impl Run {
    /// Leaves a run that has not begun with the shard's criteria alone. They keep their numbers.
    pub fn narrow_to(&mut self, shard: Shard) -> Result<(), Refusal> {
        let all = &mut self.acceptance_criteria;
        if all.is_empty() {
            return Err(Refusal::new("the request lists no criteria to share out")
                .hint("run `auto-loop plan REQUEST > plan.md`, and give every shard that file"));
        }
        let own = share(all, shard);
        self.intake.left_to_others = all.len() - own.len();
        all.retain(|it| own.contains(&it.id));
        all.iter_mut().for_each(|it| it.after.retain(|earlier| own.contains(earlier)));
        (self.options.shard, self.options.is_ordered) = (Some(shard), true);
        Ok(())
    }

    /// Returns how many criteria the request has, in all its shards.
    pub fn criteria_in_all(&self) -> usize {
        self.acceptance_criteria.len() + self.intake.left_to_others
    }
}

/// Returns the shard's open criteria. Each group, from the largest down, goes to the first shard that has the fewest.
fn share(criteria: &[Criterion], shard: Shard) -> BTreeSet<u32> {
    let mut groups = tied_groups(criteria);
    groups.sort_by_key(|group| (Reverse(group.len()), group.first().copied()));
    let mut shares = vec![BTreeSet::new(); groups.len().min(shard.of as usize)];
    for group in groups {
        if let Some(smallest) = shares.iter_mut().min_by_key(|share| share.len()) {
            smallest.extend(group);
        }
    }
    shares.into_iter().nth(shard.number as usize - 1).unwrap_or_default()
}

/// Returns the open criteria in groups, so that none comes after a criterion of another group.
fn tied_groups(criteria: &[Criterion]) -> Vec<BTreeSet<u32>> {
    let open = criteria.iter().filter(|it| it.is_open());
    let mut ties: BTreeMap<_, _> = open.clone().map(|it| (it.id, Vec::new())).collect();
    for (later, earlier) in open.flat_map(|it| it.after.iter().map(|earlier| (it.id, *earlier))) {
        if let Some(tied) = ties.get_mut(&earlier) {
            tied.push(later);
            ties.entry(later).or_default().push(earlier);
        }
    }
    let mut groups = Vec::new();
    while let Some((first, mut pending)) = ties.pop_first() {
        let mut group = BTreeSet::from([first]);
        while let Some(id) = pending.pop() {
            group.insert(id);
            pending.extend(ties.remove(&id).unwrap_or_default());
        }
        groups.push(group);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Evidence, EvidenceKind, Measure};

    fn shares(after: &[&[u32]], ticked: &[u32], of: u32) -> Vec<Vec<u32>> {
        let criterion = |(id, after): (u32, &&[u32])| {
            let mut criterion = Criterion::open(id, String::new(), Measure::Test);
            criterion.after = after.to_vec();
            if ticked.contains(&id) {
                criterion.close(Evidence::new(EvidenceKind::Given));
            }
            criterion
        };
        let all: Vec<_> = (1..).zip(after).map(criterion).collect();
        (1..=of).map(|number| Vec::from_iter(share(&all, Shard { number, of }))).collect()
    }

    #[test]
    fn shares_are_even_and_keep_tied_criteria_together() {
        assert_eq!(shares(&[&[], &[], &[], &[], &[]], &[], 2), [vec![1, 3, 5], vec![2, 4]]);
        let tied: &[&[u32]] = &[&[], &[6], &[], &[], &[3, 6], &[], &[], &[]];
        assert_eq!(shares(tied, &[], 2), [[2, 3, 5, 6], [1, 4, 7, 8]]);
        assert_eq!(shares(&[&[], &[1]], &[], 3), [vec![1, 2], vec![], vec![]]);
    }

    #[test]
    fn a_ticked_criterion_is_in_no_share_and_ties_nothing() {
        assert_eq!(shares(&[&[], &[1], &[1]], &[1], 2), [[2], [3]]);
    }
}
