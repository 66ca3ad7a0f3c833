//! A plan is what `auto-loop plan` prints: the request as a quotation, and then its criteria with their order.
//!
//! It is read line by line, with none of the guesses that other markdown needs, so it gives back just what was written.

use super::{FORMATS, Format};
use crate::model::{Criterion, EvidenceKind, WordedBy};
use crate::refusal::Refusal;
use crate::request::{Item, Request, lines, order, without_check};
use crate::text::{one_line, short};

pub const FORMAT: Format = Format { extensions: &[], recognises, read };

const MARKER: &str = "<!-- auto-loop plan -->";
const USERS_HEADING: &str = "## Criteria";
const AGENTS_HEADING: &str = "## Criteria that the agent wrote";
const INDENT: &str = "    ";

pub fn recognises(text: &str) -> bool {
    text.trim_start_matches(|c: char| c.is_whitespace() || c == crate::request::BOM)
        .starts_with(MARKER)
}

/// Returns the plan for a request and its criteria.
pub fn write(request: &str, criteria: &[Criterion]) -> String {
    let prefixed = |prefix: &str, text: &str| -> String {
        let line = |line| format!("{}\n", format!("{prefix}{line}").trim_end());
        lines::tidy(text).lines().map(line).collect()
    };
    let mut plan = format!("{MARKER}\n\n{}", prefixed("> ", request));
    let mut worded_by = None;
    for criterion in criteria {
        if worded_by.replace(criterion.worded_by) != worded_by {
            let is_agents = criterion.worded_by == WordedBy::Agents;
            plan += &format!("\n{}\n\n", if is_agents { AGENTS_HEADING } else { USERS_HEADING });
        }
        let tick = if criterion.evidence_of(EvidenceKind::Given).is_some() { 'x' } else { ' ' };
        plan += &format!("{}. [{tick}] {}\n", criterion.id, words(criterion));
        plan += &prefixed(INDENT, &criterion.detail);
    }
    plan
}

/// Returns a criterion's line, so worded that reading it makes no check and no order out of mere text.
fn words(criterion: &Criterion) -> String {
    let line = one_line(&lines::tidy(&criterion.description));
    let line = if criterion.check().is_some() { &line } else { without_check(&line) };
    match order::split_after(line) {
        Some(_) if criterion.after.is_empty() => format!("{line} (after: none)"),
        _ => order::with_after(line, &criterion.after),
    }
}

fn read(plan: &str) -> Result<Request, Refusal> {
    let (mut text, mut worded_by, mut criteria) = (String::new(), None, Vec::<Item>::new());
    let mut planned = Vec::new();
    for (number, line) in (1..).zip(plan.lines()).skip_while(|(_, it)| !recognises(it)).skip(1) {
        let detail = line.strip_prefix(INDENT).or(line.trim().is_empty().then_some(""));
        match (worded_by, line.trim_end(), criteria.last_mut().zip(detail)) {
            (_, _, Some((item, detail))) => item.detail += &format!("{detail}\n"),
            (_, "", _) => {}
            (_, USERS_HEADING, _) => worded_by = Some(WordedBy::Users),
            (_, AGENTS_HEADING, _) => worded_by = Some(WordedBy::Agents),
            (None, _, _) => {
                let quoted = line.strip_prefix('>').ok_or_else(|| stray(number, line))?;
                text += &format!("{}\n", quoted.strip_prefix(' ').unwrap_or(quoted));
            }
            (Some(author), _, _) => {
                criteria.push(item(line, criteria.len() + 1).ok_or_else(|| stray(number, line))?);
                planned.extend((author == WordedBy::Agents).then_some(criteria.len() as u32));
            }
        }
    }
    if criteria.is_empty() || text.trim().is_empty() {
        return Err(
            Refusal::new("the plan is cut short").hint("print it again with `auto-loop plan`")
        );
    }
    criteria.iter_mut().for_each(|it| it.detail = it.detail.trim_end().to_owned());
    let format = FORMATS.into_iter().find(|it| (it.recognises)(text.trim()));
    let Request { name, background, .. } =
        format.and_then(|it| (it.read)(&text).ok()).unwrap_or_default();
    Ok(Request {
        text,
        criteria,
        gives_order: true,
        planned,
        name,
        background,
        ..Request::default()
    })
}

fn item(line: &str, number: usize) -> Option<Item> {
    let (tick, words) = line.strip_prefix(&format!("{number}. ["))?.split_once("] ")?;
    let checked = matches!(tick, "x" | "X");
    let is_item = (checked || tick == " ") && !words.trim().is_empty();
    is_item.then(|| Item { description: words.trim().to_owned(), checked, ..Item::default() })
}

fn stray(number: usize, line: &str) -> Refusal {
    Refusal::new(format!("line {number} of the plan cannot be read: {}", short(line, 80))).hint(
        "write each criterion as `N. [ ] what must be so`, counting from 1, and indent its detail by 4 spaces",
    )
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::model::Measure;
    use crate::request::{check_command, parse};

    fn read_back(request: &str, criteria: &[Criterion]) -> Request {
        let plan = write(request, criteria);
        parse(&plan, Format::of(Some(Path::new("plan.json")), &plan)).unwrap()
    }

    #[test]
    fn a_plan_gives_back_what_was_written() {
        let request = "Sums\n\n> quoted\n## Criteria\n\n1. [x] Not this one\n";
        let mut first = Criterion::open(1, "Adds".into(), Measure::Test);
        first.detail = "Given\n\n  2. [ ] no criterion".into();
        let mut second = Criterion::open(2, "Subtracts".into(), Measure::Test).planned();
        second.after = vec![1];
        let read = read_back(request, &[first.clone(), second]);
        assert_eq!((read.text.as_str(), read.planned), (request, vec![2]));
        let expected = [
            Item { detail: first.detail, ..Item::written("Adds") },
            Item::written("Subtracts (after: 1)"),
        ];
        assert_eq!(read.criteria, expected);
    }

    #[test]
    fn text_that_was_no_check_does_not_become_one() {
        for text in
            ["Adds (check: `a\nb`)", "Adds (check: `a`) (after: 1)", "Adds (check:\u{200b} `a`)"]
        {
            let read = read_back("Sums", &[Criterion::open(1, text.into(), Measure::Test)]);
            let Item { description, after, .. } = &read.criteria[0];
            assert_eq!((check_command(description), after.len()), (None, 0), "{text}");
        }
    }

    #[test]
    fn a_line_that_is_out_of_place_is_refused() {
        let plan = format!("{MARKER}\n> Sums\n{USERS_HEADING}\n1. [ ] Adds\n3. [ ] Divides\n");
        let cause = read(&plan).unwrap_err().cause;
        assert_eq!(cause, "line 5 of the plan cannot be read: 3. [ ] Divides");
    }
}
