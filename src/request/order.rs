//! The order says which criteria come after which. Criteria are numbered from 1, as they are listed.

use std::collections::BTreeSet;

use super::{Item, meaning};
use crate::refusal::Refusal;
use crate::text::short;

/// Splits `(after: 1, 2)` off the end of a criterion, where it may stand on either side of a check.
pub fn split_after(description: &str) -> Option<(String, Vec<u32>)> {
    if let Some((words, after)) = split_final_after(description) {
        return Some((words.to_owned(), after));
    }
    let before_check = meaning::without_check(description);
    let (words, after) = split_final_after(before_check)?;
    Some(([words, &description[before_check.len()..]].concat(), after))
}

fn split_final_after(text: &str) -> Option<(&str, Vec<u32>)> {
    let text = text.strip_suffix('.').unwrap_or(text).strip_suffix(')')?;
    let (words, inside) = text.rsplit_once('(')?;
    let (opener, list) = inside.split_once(':')?;
    let stands_alone = words.ends_with(|c: char| c == ' ' || !c.is_ascii());
    if !opener.eq_ignore_ascii_case("after") || !stands_alone || words.trim().is_empty() {
        return None;
    }
    let pieces = list.split([',', ' ', '#']).filter(|it| !matches!(*it, "" | "and" | "none"));
    // A number that is too large is as unknown as any other past the last criterion.
    let number = |piece: &str| {
        piece.bytes().all(|byte| byte.is_ascii_digit()).then(|| piece.parse().unwrap_or(u32::MAX))
    };
    let after: BTreeSet<_> = pieces.map(number).collect::<Option<_>>()?;
    Some((words.trim_end(), after.into_iter().collect()))
}

/// Returns a criterion as a request would write it, with its order.
pub fn with_after(description: &str, after: &[u32]) -> String {
    if after.is_empty() {
        return description.to_owned();
    }
    let numbers: Vec<_> = after.iter().map(u32::to_string).collect();
    format!("{description} (after: {})", numbers.join(", "))
}

/// Refuses an order that cannot be kept, naming the criteria: one that comes after an unknown
/// criterion or after itself, or several that wait for each other. It takes each criterion's
/// description and `after`, whether the request or the agent gave them.
pub fn ensure_order<'a>(
    criteria: impl IntoIterator<Item = (&'a str, &'a [u32])>,
) -> Result<(), Refusal> {
    let (descriptions, after): (Vec<_>, Vec<_>) = criteria.into_iter().unzip();
    let name = |number| format!("criterion {number} (\"{}\")", short(descriptions[at(number)], 60));
    for (number, earlier) in (1..).zip(&after) {
        if let Some(unknown) = earlier.iter().find(|it| !(1..=after.len()).contains(&(**it as _))) {
            let cause = format!("{} comes after {unknown}, which does not exist", name(number));
            return Err(Refusal::new(cause)
                .hint(format!("criteria are numbered as listed, from 1 to {}", after.len())));
        }
    }
    ensure_no_circle(&after, name)
}

/// Refuses things that wait for themselves or for each other. Every number in `after` must exist.
pub(super) fn ensure_no_circle(
    after: &[&[u32]],
    name: impl Fn(u32) -> String,
) -> Result<(), Refusal> {
    let cause = match circle(after).as_deref() {
        None | Some([]) => return Ok(()),
        Some([only]) => format!("{} comes after itself", name(*only)),
        Some(circle @ [first, ..]) => {
            let rest: Vec<_> = circle[1..].iter().chain([first]).map(|it| name(*it)).collect();
            let rest = rest.join(", which comes after ");
            format!("the order is circular: {} comes after {rest}", name(*first))
        }
    };
    Err(Refusal::new(cause).hint("remove a dependency, so that there is somewhere to begin"))
}

/// Returns the members of a circle, if there is one. Each comes after the next.
fn circle(after: &[&[u32]]) -> Option<Vec<u32>> {
    let mut is_clear = vec![false; after.len()];
    for start in (1..).take(after.len()) {
        let mut path = vec![start];
        while let Some(&last) = path.last() {
            match after[at(last)].iter().find(|earlier| !is_clear[at(**earlier)]) {
                Some(earlier) => match path.iter().position(|seen| seen == earlier) {
                    Some(first) => return Some(path.split_off(first)),
                    None => path.push(*earlier),
                },
                None => {
                    is_clear[at(last)] = true;
                    path.pop();
                }
            }
        }
    }
    None
}

pub(super) fn unknown(task: &str, dependency: &str) -> Refusal {
    Refusal::new(format!("{task} depends on {}, which does not exist", short(dependency, 60)))
        .hint("add that task, or remove the dependency")
}

/// Returns the items that `keep` accepts, numbered anew. The order must have passed `ensure_order`.
pub fn keeping(items: &[Item], keep: impl FnMut(&Item) -> bool) -> Vec<Item> {
    let is_kept: Vec<_> = items.iter().map(keep).collect();
    let kept = items.iter().zip(&is_kept).filter(|(_, is_kept)| **is_kept);
    let reordered = kept.zip(among(&orders(items), &is_kept));
    reordered.map(|((item, _), after)| Item { after, ..item.clone() }).collect()
}

/// Returns the order among the things that are kept, numbered anew.
pub(super) fn among(after: &[&[u32]], is_kept: &[bool]) -> Vec<Vec<u32>> {
    let kept: Vec<_> = (0..after.len()).filter(|at| is_kept[*at]).collect();
    let renumbered = |old: u32| number(kept.partition_point(|it| *it < at(old)));
    kept.iter().map(|at| nearest(after, *at, is_kept).map(renumbered).collect()).collect()
}

/// Returns what the thing at `index` waits for. One that does not count stands for whatever it waits
/// for itself.
fn nearest(after: &[&[u32]], index: usize, counts: &[bool]) -> impl Iterator<Item = u32> {
    let (mut seen, mut pending) = (BTreeSet::new(), after[index].to_vec());
    while let Some(earlier) = pending.pop() {
        if seen.insert(earlier) && !counts[at(earlier)] {
            pending.extend(after[at(earlier)]);
        }
    }
    seen.into_iter().filter(|earlier| counts[at(*earlier)])
}

/// Has nothing wait for a criterion that names a gate, since those are settled last.
pub(super) fn pass_over_gates(items: &mut [Item]) {
    let counts: Vec<_> = items.iter().map(|it| !meaning::names_gate(&it.description)).collect();
    let old = orders(items);
    let new: Vec<Vec<_>> = (0..old.len()).map(|at| nearest(&old, at, &counts).collect()).collect();
    items.iter_mut().zip(new).for_each(|(item, after)| item.after = after);
}

/// Returns the items with the open ones as they are to be taken: of those that are ready, the one
/// with the lowest priority number first. Ticked ones keep their places. There must be no circle.
pub(super) fn by_priority(items: Vec<Item>, priorities: &[f64]) -> Vec<Item> {
    let mut open: Vec<_> = (0..items.len()).filter(|at| !items[*at].checked).collect();
    if open.windows(2).all(|pair| priorities[pair[0]] == priorities[pair[1]]) {
        return items;
    }
    let places = open.clone();
    open.sort_by(|a, b| priorities[*a].total_cmp(&priorities[*b]));
    let mut is_placed: Vec<_> = items.iter().map(|item| item.checked).collect();
    let mut moved_to: Vec<_> = (0..items.len()).collect();
    for place in places {
        let is_ready = |index: &usize| items[*index].after.iter().all(|it| is_placed[at(*it)]);
        let next = open.remove(open.iter().position(is_ready).unwrap_or_default());
        (is_placed[next], moved_to[next]) = (true, place);
    }
    let mut moved = vec![Item::default(); items.len()];
    for (mut item, place) in items.into_iter().zip(&moved_to) {
        item.after.iter_mut().for_each(|it| *it = number(moved_to[at(*it)]));
        item.after.sort_unstable();
        moved[*place] = item;
    }
    moved
}

fn orders(items: &[Item]) -> Vec<&[u32]> {
    items.iter().map(|item| item.after.as_slice()).collect()
}

/// Returns the index of the item with this number.
pub(super) fn at(number: u32) -> usize {
    number as usize - 1
}

pub(super) fn number(index: usize) -> u32 {
    u32::try_from(index + 1).unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_comes_off_the_end_on_either_side_of_a_check() {
        for (written, words, after) in [
            ("Adds (after: 2, 1, 2)", "Adds", &[1, 2][..]),
            ("Adds (After: #1 and #3).", "Adds", &[1, 3]),
            ("Adds (after: none)", "Adds", &[]),
            ("Adds (check: `a`) (after: 1)", "Adds (check: `a`)", &[1]),
            ("Adds (after: 1) (check: `a`)", "Adds (check: `a`)", &[1]),
        ] {
            assert_eq!(split_after(written), Some((words.into(), after.into())), "{written}");
        }
        for text in
            ["Ends (after: 5 minutes)", "Calls f(after: 1)", "Shows `a (after: 1)`", "(after: 1)"]
        {
            assert_eq!(split_after(text), None, "{text}");
        }
    }

    #[test]
    fn an_order_that_cannot_be_kept_is_refused_by_name() {
        let cause = |after: [&[u32]; 3]| {
            ensure_order(["a", "b", "c"].into_iter().zip(after)).err().map(|it| it.cause)
        };
        assert_eq!(cause([&[3], &[1, 3], &[]]), None);
        for (after, expected) in [
            ([&[][..], &[4], &[]], "criterion 2 (\"b\") comes after 4, which does not exist"),
            ([&[0], &[], &[]], "criterion 1 (\"a\") comes after 0, which does not exist"),
            ([&[], &[], &[1, 3]], "criterion 3 (\"c\") comes after itself"),
            (
                [&[2], &[3], &[2]],
                "the order is circular: criterion 2 (\"b\") comes after criterion 3 (\"c\"), \
                 which comes after criterion 2 (\"b\")",
            ),
        ] {
            assert_eq!(cause(after).as_deref(), Some(expected));
        }
    }

    #[test]
    fn dropping_an_item_keeps_the_order_of_the_rest() {
        let items = ["x", "a", "x (after: 2)", "b (after: 1, 3)"].map(Item::written);
        let kept = keeping(&items, |item| item.description != "x");
        assert_eq!(kept, ["a", "b (after: 1)"].map(Item::written));
    }
}
