//! Finds doc tests that were removed or bent. They go with the code, so no replay can show that.

use std::collections::HashSet;

use super::unfinished::is_held_to_rules;
use super::{Work, quoted, weakness};
use crate::model::{Weakness, WeaknessRule};
use crate::syntax::{Diff, Kind, Node, Source, SymbolFate};
use crate::text::words;

pub fn find(work: &Work) -> Vec<Weakness> {
    lost(work).into_iter().chain(bent(work)).filter(|it| is_held_to_rules(&it.path, work)).collect()
}

/// Returns a weakness if doc tests were removed. They may go along with what they document, so the rule holds only if
/// no symbol went.
fn lost(work: &Work) -> Option<Weakness> {
    let examples = |source: &Source| source.root().doc_tests().len();
    let lost_some = |diff: &Diff| {
        diff.new_sources().map(examples).sum::<usize>() < diff.old_sources().map(examples).sum()
    };
    if !lost_some(work.change)
        || !lost_some(work.run)
        || work.change.symbol_edits().iter().any(|it| it.fate == SymbolFate::Removed)
    {
        return None;
    }
    work.run.old_sources().find_map(|old| {
        let new = work
            .run
            .new_sources()
            .find(|new| new.path() == old.path() && examples(new) < examples(old))?;
        let kept = new.root().doc_tests();
        let example = old.root().doc_tests().into_iter().find(|it| !kept.contains(it))?.join(" ");
        let sign = format!("the doc test {} was removed or turned off", quoted(&example));
        Some(weakness(WeaknessRule::DocTestsLost, first_edited_comment(old, new), sign))
    })
}

/// Returns a weakness for each file with an example that now expects something else of the same call, though neither
/// the user's words nor a test of the run is about what it calls.
fn bent(work: &Work) -> Vec<Weakness> {
    let changes_code = work.change.symbol_edits().iter().any(|it| it.fate == SymbolFate::Changed);
    let in_file = |old: &Source| {
        let is_same_file = |new: &&Source| new.path() == old.path();
        let (changed, now) = (
            work.change.new_sources().find(is_same_file)?,
            work.run.new_sources().find(is_same_file)?,
        );
        let [before, after, today] = [old, changed, now].map(|it| it.root().doc_tests());
        let is_bent = |example: &&Vec<&str>| {
            let replaces_it =
                |it: &Vec<&str>| !before.contains(it) && question(it) == question(example);
            !today.contains(example)
                && after.iter().any(replaces_it)
                && !is_intended(example, old, work)
        };
        let example = before.iter().find(is_bent)?.join(" ");
        let sign = format!("the doc test {} was changed to fit the code", quoted(example.trim()));
        Some(weakness(WeaknessRule::DocTestsLost, first_edited_comment(old, now), sign))
    };
    let sources = work.change.old_sources().filter(|it| changes_code && it.code().next().is_some());
    sources.filter_map(in_file).collect()
}

/// Returns an example without what it expects: the output below a prompt, or an assertion's last argument.
fn question<'a>(example: &[&'a str]) -> Vec<&'a str> {
    let has_prompts = example.first().is_some_and(|it| it.starts_with(">>>"));
    let asked = |line: &&'a str| match line.rsplit_once(", ") {
        _ if has_prompts => line.starts_with(['>', '.']).then_some(*line),
        Some((call, _)) if line.starts_with("assert_eq!") => Some(call),
        _ => Some(*line),
    };
    example.iter().filter_map(asked).collect()
}

fn is_intended(example: &[&str], source: &Source, work: &Work) -> bool {
    let used: HashSet<_> = example.iter().flat_map(|line| words(line)).collect();
    let (edited, added) = work.run.paired_tests();
    let edited = edited.iter().filter(|(old, new)| old.node.text() != new.node.text());
    let targeted = work.suite.tests.iter().filter(|it| work.targets.contains(it.path()));
    let tests = added.iter().chain(edited.map(|(_, new)| new)).chain(targeted);
    let tested: HashSet<_> = tests
        .flat_map(|it| it.nodes())
        .filter(|it| it.is(Kind::Call))
        .map(Node::last_name)
        .collect();
    let mut names = source.symbols().into_iter().map(|it| it.name).filter(|it| used.contains(it));
    names.any(|name| tested.contains(name) || work.states(name))
}

fn first_edited_comment<'a>(old: &'a Source, new: &'a Source) -> Node<'a> {
    let comments = |source| Source::root(source).descendants().filter(|it| it.is(Kind::Comment));
    let mut pairs = comments(new).zip(comments(old));
    pairs.find(|(is, was)| is.text() != was.text()).map_or(new.root(), |it| it.0)
}
