//! In spec-kit's task lists, tasks are done in turn, except that those marked `[P]` may be done side
//! by side.

use std::collections::BTreeSet;

use crate::refusal::Refusal;
use crate::request::{Item, Request, order};

/// Gives the criteria their order, if any is marked. `sections` tells which are under one heading.
pub fn add_order(request: &mut Request, sections: &[usize]) -> Result<(), Refusal> {
    let items = &mut request.criteria;
    let is_parallel: Vec<_> = items.iter().map(|it| is_marked(&it.description)).collect();
    if !is_parallel.contains(&true) {
        return Ok(());
    }
    let ids: Vec<_> = items.iter().map(|item| task_number(first_word(item))).collect();
    let mut after: Vec<Vec<u32>> = Vec::new();
    let (mut earlier, mut together) = (Vec::new(), Vec::new());
    for ((at, number), item) in (0..).zip(1..).zip(items.iter()) {
        if !(at > 0 && is_parallel[at] && is_parallel[at - 1] && sections[at] == sections[at - 1]) {
            earlier = std::mem::take(&mut together);
        }
        together.push(number);
        let mut waits = BTreeSet::from_iter(earlier.iter().copied());
        for (first, last) in named_dependencies(&item.description) {
            if let Some(unknown) = [first, last].iter().find(|id| !ids.contains(&Some(**id))) {
                return Err(order::unknown(first_word(item), &format!("T{unknown:03}")));
            }
            let is_named = |id: &Option<u32>| id.is_some_and(|id| (first..=last).contains(&id));
            waits.extend((1..).zip(&ids).filter(|(_, id)| is_named(id)).map(|(number, _)| number));
        }
        after.push(waits.into_iter().collect());
    }
    items.iter_mut().zip(after).for_each(|(item, after)| item.after = after);
    order::pass_over_gates(items);
    request.gives_order = true;
    Ok(())
}

fn first_word(item: &Item) -> &str {
    item.description.split(' ').next().unwrap_or_default()
}

/// Tells whether `[P]` is among the id and tags that open a task, or is its last word.
fn is_marked(description: &str) -> bool {
    let words = || description.split(' ').map(|word| word.trim_matches(['*', '`']));
    let mut tags =
        words().take_while(|word| word.starts_with('[') || word.contains(char::is_numeric));
    tags.any(|word| word.contains("[P]")) || words().next_back() == Some("[P]")
}

fn task_number(word: &str) -> Option<u32> {
    word.trim_matches(|c: char| !c.is_alphanumeric()).strip_prefix('T')?.parse().ok()
}

/// Returns the first and last task of each range in "(depends on T012, T014-T016)".
fn named_dependencies(description: &str) -> Vec<(u32, u32)> {
    let list = ["depends on ", "Depends on "].iter().find_map(|it| description.split_once(it));
    let list = list.map_or("", |(_, rest)| rest.split([')', ';']).next().unwrap_or_default());
    let range = |word: &str| {
        let (first, last) = word.split_once(['-', '–']).unwrap_or((word, word));
        Some((task_number(first)?, task_number(last)?))
    };
    list.split([' ', ',']).filter(|word| !matches!(*word, "" | "and")).map_while(range).collect()
}
