//! This module makes the subject of a commit that the agent has not described.

use std::collections::BTreeSet;

use super::habit::{Habit, Prefix, Style, SubjectParts};
use super::layout::PROSE_WIDTH;
use super::phrase::{plain_words, test_sentence, whole_phrase};
use super::ticket::{self, Placement};
use crate::cycle::{Route, Run};
use crate::ecosystems::is_documentation;
use crate::model::{Evidence, History, RepoPath};
use crate::prompt::width;
use crate::text::{count, is_among};

/// The strictest common rule for a subject's length allows this many columns.
const SHORT_WIDTH: usize = 50;
const LONGEST_SCOPE: usize = 20;
/// A criterion or a request that begins with one of these words is of that conventional type.
const TYPES_BY_FIRST_WORD: [(&str, &str); 3] = [
    ("fix", "fix fixes bug bugfix repair correct"),
    ("refactor", "refactor rename extract"),
    ("perf", "speed optimise optimize"),
];

/// A change is all that a subject can be made from.
struct Change<'a> {
    /// These are the texts that it may be named after, best first.
    texts: Vec<String>,
    files: &'a BTreeSet<RepoPath>,
    kind: String,
    scope: Option<String>,
}

/// Returns the subject that follows the repository's habit, and then those that a hook may want
/// instead: a conventional one, one with the ticket, and a short one.
pub fn subjects(
    run: &Run,
    evidence: &[(u32, Evidence)],
    files: &BTreeSet<RepoPath>,
    history: &History,
) -> Vec<String> {
    let habit = Habit::of(history);
    let mut tests = evidence.iter().flat_map(|(_, evidence)| &evidence.tests);
    let change = Change::of(run, tests.find_map(|id| test_sentence(id)), files, &habit);
    let named = ticket::named(run, history);
    let known = named.as_deref().filter(|id| ticket::is_of_known_project(id, history));
    let usual_ticket = habit.ticket.zip(known);
    let styles = [habit.style, Style::CONVENTIONAL];

    let mut subjects = Vec::from(styles.map(|it| change.subject(it, usual_ticket, PROSE_WIDTH)));
    if let Some(ticket) = named.clone().or(ticket::ongoing(run, history)) {
        for placement in habit.ticket.into_iter().chain(Placement::ALL) {
            let ticket = Some((placement, ticket.as_str()));
            subjects.extend(styles.map(|style| change.subject(style, ticket, PROSE_WIDTH)));
        }
    }
    subjects.extend(styles.map(|style| change.subject(style, usual_ticket, SHORT_WIDTH)));
    let mut seen = BTreeSet::new();
    subjects.retain(|subject| seen.insert(subject.clone()));
    subjects
}

impl<'a> Change<'a> {
    fn of(run: &Run, test: Option<String>, files: &'a BTreeSet<RepoPath>, habit: &Habit) -> Self {
        let title = plain_words(&run.title);
        let criterion = run.criterion().map(|it| plain_words(&it.description));
        // A request that is only a checklist has its first criterion for a title.
        let first = run.acceptance_criteria.first().map(|it| plain_words(&it.description));
        let is_a_criterion = criterion.is_some()
            && first.is_some_and(|first| first.starts_with(title.trim_end_matches('…')));
        let mut texts: Vec<_> =
            criterion.into_iter().chain((!is_a_criterion).then_some(title)).collect();

        let typed = texts.iter().map(|text| SubjectParts::parse(text)).find(|it| it.kind.is_some());
        let (kind, scope) = typed.map_or((None, None), |header| (header.kind, header.scope));
        let kind = kind.unwrap_or_else(|| conventional_type(&texts, files)).to_owned();
        let scope = scope.map(Into::into).or_else(|| scope_of(files, habit));
        // A test's name is about this commit, and the title is about all of them.
        if let Some(test) = test.filter(|_| run.criterion().is_some()) {
            texts.insert(1, test);
        }
        if run.lane.cycle.route == Route::Repair {
            let number = run.criterion().map(|it| it.id).unwrap_or_default();
            let about = texts.first().and_then(|text| whole_phrase(text, SHORT_WIDTH));
            let about = about.map(|phrase| format!("Address the review of \"{phrase}\""));
            let by_number = format!("Address the review of criterion {number}");
            texts = about.into_iter().chain([by_number]).collect();
        }
        let scope = scope.filter(|scope| scope.len() <= LONGEST_SCOPE);
        Self { texts, files, kind, scope }
    }

    fn subject(&self, style: Style, ticket: Option<(Placement, &str)>, most: usize) -> String {
        let Self { kind, scope, .. } = self;
        let prefix = match (style.prefix, scope) {
            (Prefix::None, _) | (Prefix::Area, None) => String::new(),
            (Prefix::Area, Some(area)) => format!("{area}: "),
            (Prefix::TypeAndScope, Some(scope)) => format!("{kind}({scope}): "),
            (Prefix::Type | Prefix::TypeAndScope, _) => format!("{kind}: "),
        };
        let (before, after) = match ticket {
            Some((placement, ticket)) => placement.around(ticket, &prefix),
            None => (prefix, String::new()),
        };
        let room = most.saturating_sub(width(&before) + width(&after));
        let styled = |text: &String| {
            let text = match ticket::take_out(text) {
                (bare, Some(_)) if ticket.is_some_and(|(_, id)| text.contains(id)) => bare,
                _ => text.clone(),
            };
            let header = SubjectParts::parse(&text);
            let is_typed = header.kind.is_some();
            let text = if is_typed && !before.is_empty() { header.phrase } else { &text };
            // Putting a name in backticks takes two columns more.
            let phrases = [room, room.saturating_sub(2)].map(|room| whole_phrase(text, room));
            let cased = |it| if is_typed && before.is_empty() { it } else { cased(it, style) };
            phrases.into_iter().flatten().map(cased).find(|phrase| width(phrase) <= room)
        };
        let phrase = self.texts.iter().find_map(styled);
        let by_name = || self.texts.first().and_then(|text| name_phrase(text, room));
        let phrase = phrase.unwrap_or_else(|| {
            cased(by_name().unwrap_or_else(|| files_phrase(self.files, room)), style)
        });
        format!("{before}{phrase}{after}")
    }
}

/// Gives the first letter the style's case. A name from the code keeps its own, in backticks where
/// commitlint would refuse its capital.
fn cased(phrase: String, style: Style) -> String {
    let word = phrase.split(' ').next().unwrap_or_default().trim_end_matches([',', ':', ';']);
    let (first, rest) = phrase.split_at(phrase.chars().next().map_or(0, char::len_utf8));
    let is_plain = word.chars().skip(1).all(|c| c.is_lowercase() || "-'’".contains(c));
    let is_typed = matches!(style.prefix, Prefix::Type | Prefix::TypeAndScope);
    match (is_plain, style.is_capitalised) {
        // Git would take the line for a comment or a divider.
        _ if first == "#" || word == "---" => format!("`{word}`{}", &phrase[word.len()..]),
        (true, true) => first.to_uppercase() + rest,
        (true, false) => first.to_lowercase() + rest,
        (false, false) if is_typed && first.to_lowercase() != first => {
            let name = word.split(['(', '`']).next().unwrap_or(word);
            let name = if word.ends_with(')') && !word.contains('`') { word } else { name };
            format!("`{name}`{}", &phrase[name.len()..])
        }
        (false, _) => phrase,
    }
}

/// Returns a phrase that says only which name from the code `text` is about, if it begins with one.
fn name_phrase(text: &str, room: usize) -> Option<String> {
    let (name, _) = text.strip_prefix('`')?.split_once(['`', '('])?;
    Some(format!("Update `{name}`")).filter(|phrase| !name.is_empty() && width(phrase) <= room)
}

/// Returns a phrase that says only which files changed.
fn files_phrase(files: &BTreeSet<RepoPath>, room: usize) -> String {
    let main = main_files(files).next().map(RepoPath::file_name).unwrap_or_default();
    let named = match (files.len(), main_files(files).nth(1)) {
        (1, _) => format!("Update {main}"),
        (_, None) => format!("Update {main} and its tests"),
        (2, Some(other)) => format!("Update {main} and {}", other.file_name()),
        (all, _) => format!("Update {main} and {}", count(all - 1, "other file")),
    };
    let is_fit = !main.is_empty() && width(&named) <= room && !named.contains(char::is_control);
    if is_fit { named } else { format!("Update {}", count(files.len(), "file")) }
}

/// Returns the files that are not named as tests, with documentation last.
fn main_files(files: &BTreeSet<RepoPath>) -> impl Iterator<Item = &RepoPath> {
    let is_of_tests = |word: &str| ["test", "tests", "spec", "specs"].contains(&word);
    let is_main = |file: &&RepoPath| !file.as_str().split(['/', '.', '_', '-']).any(is_of_tests);
    let (prose, code): (Vec<_>, Vec<_>) =
        files.iter().filter(is_main).partition(|it| is_documentation(it.as_str()));
    code.into_iter().chain(prose)
}

/// Returns a scope in use that names a changed file or its folder. Where every subject has a
/// scope, a file's own name will do.
fn scope_of(files: &BTreeSet<RepoPath>, habit: &Habit) -> Option<String> {
    let is_in = |scope: &&String| {
        let names = |file: &RepoPath| {
            let path = format!("/{}", file.as_str().to_lowercase());
            ['/', '.'].iter().any(|end| path.contains(&format!("/{}{end}", scope.to_lowercase())))
        };
        main_files(files).any(names)
    };
    let own_name = || {
        let file = main_files(files).next()?;
        let stem = file.file_name().split('.').next()?.to_lowercase();
        let is_generic = ["", "index", "mod", "lib", "main", "__init__"].contains(&stem.as_str());
        let name = if is_generic { file.folder().file_name().to_lowercase() } else { stem };
        let is_word = name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        (is_word && !name.is_empty()).then_some(name)
    };
    habit.scopes.iter().find(is_in).cloned().or_else(|| habit.always_has_scope.then(own_name)?)
}

fn conventional_type(texts: &[String], files: &BTreeSet<RepoPath>) -> &'static str {
    let by_first_word = |text: &String| {
        let first = text.split([' ', ':']).next()?.to_lowercase();
        let has_it = |(_, words): &(_, &str)| is_among(&first, words);
        TYPES_BY_FIRST_WORD.into_iter().find(has_it).map(|(kind, _)| kind)
    };
    if files.iter().all(|file| is_documentation(file.as_str())) {
        "docs"
    } else if main_files(files).next().is_none() {
        "test"
    } else {
        texts.iter().find_map(by_first_word).unwrap_or("feat")
    }
}
