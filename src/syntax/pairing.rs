//! Finds which thing in an old version became which thing in a new one.

use std::cmp::Ordering;
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::mem::take;

use super::tokens::{Tokens, bag};

/// Looking for likeness compares all with all, so it is skipped past this many pairs.
const MAX_COMPARISONS: usize = 20_000;
/// Two things are alike when they share this part of their tokens.
const MIN_LIKENESS: f64 = 0.6;

/// Each step moves some of `old` and `new` to `pairs`, so the surest steps come first.
pub struct Pairing<T> {
    pub old: Vec<T>,
    pub new: Vec<T>,
    pub pairs: Vec<(T, T)>,
}

impl<T> Pairing<T> {
    pub fn new(old: Vec<T>, new: Vec<T>) -> Self {
        Self { old, new, pairs: Vec::new() }
    }

    /// Pairs things whose keys are equal, in order.
    pub fn by_key<K: Hash + Eq>(&mut self, key: impl Fn(&T) -> K) {
        let mut places: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (place, new) in self.new.iter().enumerate() {
            places.entry(key(new)).or_default().push_back(place);
        }
        let partners = self.old.iter().map(|old| places.get_mut(&key(old))?.pop_front());
        self.join(partners.collect());
    }

    /// Pairs things that are alike and that `may_pair` allows, the most alike first.
    pub fn by_likeness<'a>(
        &mut self,
        tokens: impl Fn(&T) -> Tokens<'a>,
        may_pair: impl Fn(&T, &T) -> bool,
    ) {
        if !(1..=MAX_COMPARISONS).contains(&(self.old.len() * self.new.len())) {
            return;
        }
        let bags = |things: &[T]| things.iter().map(|it| bag(&tokens(it))).collect::<Vec<_>>();
        let (old_bags, new_bags) = (bags(&self.old), bags(&self.new));
        let all =
            (0..self.old.len()).flat_map(|old| (0..self.new.len()).map(move |new| (old, new)));
        let mut alike: Vec<_> = all
            .filter(|&(old, new)| may_pair(&self.old[old], &self.new[new]))
            .map(|(old, new)| (likeness(&old_bags[old], &new_bags[new]), old, new))
            .filter(|(likeness, ..)| *likeness >= MIN_LIKENESS)
            .collect();
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut partners = vec![None; self.old.len()];
        for (_, old, new) in alike {
            if partners[old].is_none() && !partners.contains(&Some(new)) {
                partners[old] = Some(new);
            }
        }
        self.join(partners);
    }

    fn join(&mut self, partners: Vec<Option<usize>>) {
        let mut new: Vec<_> = take(&mut self.new).into_iter().map(Some).collect();
        for (old, partner) in take(&mut self.old).into_iter().zip(partners) {
            match partner.and_then(|place| new[place].take()) {
                Some(new) => self.pairs.push((old, new)),
                None => self.old.push(old),
            }
        }
        self.new = new.into_iter().flatten().collect();
    }
}

/// Returns the share of their tokens that two sorted lists have in common.
fn likeness(a: &Tokens, b: &Tokens) -> f64 {
    let (mut i, mut j, mut shared) = (0, 0, 0);
    while i < a.len() && j < b.len() {
        match a[i].cmp(&b[j]) {
            Ordering::Less => i += 1,
            Ordering::Greater => j += 1,
            Ordering::Equal => (i, j, shared) = (i + 1, j + 1, shared + 1),
        }
    }
    f64::from(2 * shared) / (a.len() + b.len()) as f64
}
