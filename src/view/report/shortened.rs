//! A pull request's description has a limit on its length, so a long report gives up what a reviewer needs least.

use super::{Report, Section, WAITING};
use crate::cycle::Run;
use crate::text::clip_middle;

const NOTICE: &str = "*This is shortened to fit. `auto-loop report` prints all of it.*\n\n";

/// Returns the report in at most `limit` characters. It always has the title and the outcome.
pub fn within(run: &Run, limit: usize) -> String {
    let whole = Report::of(run).to_string();
    if length(&whole) <= limit {
        return whole;
    }
    let mut report = Report::of(&without_excerpts(run, limit / 4));
    report.opening += NOTICE;
    let mut room = limit.saturating_sub(length(&report.opening) + length(&report.closing));
    let mut by_need = Vec::from_iter(&mut report.sections);
    by_need.sort_by_key(|section| section.title != WAITING);
    for section in by_need {
        section.fit(room);
        room -= length(&section.to_string());
    }
    report.to_string()
}

impl Section {
    /// Keeps each block for which there is still room, and says how many others there are.
    fn fit(&mut self, room: usize) {
        if length(&self.to_string()) <= room {
            return;
        }
        self.blocks.retain(|block| !block.is_empty());
        let all = self.blocks.len();
        let remark = |left_out| format!("*{left_out} more did not fit.*\n\n");
        let empty = Self { title: self.title, blocks: vec![remark(all)] };
        let Some(mut room) = room.checked_sub(length(&empty.to_string())) else {
            return self.blocks.clear();
        };
        self.blocks
            .retain(|block| room.checked_sub(length(block)).map(|left| room = left).is_some());
        self.blocks.push(remark(all - self.blocks.len()));
    }
}

/// Returns `run` without the diffs and the output that a report folds away, so one long item crowds out no other.
fn without_excerpts(run: &Run, most_cause_chars: usize) -> Run {
    let mut run = run.clone();
    let items = run.review.iter_mut().chain(&mut run.accepted).map(|item| &mut item.concern);
    items.chain(&mut run.notes).for_each(|concern| concern.diff.clear());
    let evidence = run.acceptance_criteria.iter_mut().flat_map(|it| &mut it.evidence);
    evidence.for_each(|evidence| evidence.failure = None);
    run.reason.iter_mut().for_each(|it| it.cause = clip_middle(&it.cause, most_cause_chars));
    run
}

fn length(text: &str) -> usize {
    text.chars().count()
}

#[cfg(test)]
mod tests {
    use chrono::DateTime;

    use super::*;
    use crate::cycle::{Mode, Status};
    use crate::model::{Concern, ConcernKind, Criterion, Measure};

    fn long_run(items: u32) -> Run {
        let (title, at) = ("Größe".to_owned(), DateTime::UNIX_EPOCH);
        let mut run = Run::new("1".into(), Mode::Tdd, title, String::new(), at);
        run.acceptance_criteria =
            (1..=300).map(|id| Criterion::open(id, "größer ".repeat(20), Measure::Test)).collect();
        for number in 1..=items {
            let concern = Concern::new(ConcernKind::Unproved, format!("doubt {number} ß"));
            let exported_as = Some(ConcernKind::Weak);
            run.raise(Concern { diff: "+ a line\n".repeat(500), exported_as, ..concern });
        }
        Run { status: Status::NeedsReview, ..run }
    }

    #[test]
    fn every_item_outlasts_the_diffs_and_the_evidence() {
        let text = within(&long_run(40), 5000);
        assert!(text.contains("doubt 40 ß") && text.contains("--accept"), "{text}");
        assert!(text.contains(NOTICE) && !text.contains("+ a line"), "{text}");
        let shown = text.matches("\n### ").count();
        assert!(shown > 0 && text.contains(&format!("*{} more did not", 300 - shown)), "{text}");
    }

    #[test]
    fn it_fits_any_limit_and_keeps_the_outcome() {
        let run = long_run(60);
        for limit in (400..2400).step_by(97) {
            let text = within(&run, limit);
            assert!(length(&text) <= limit && length(&text) + 400 > limit.min(1500), "{text}");
            assert!(text.contains("60 items wait for you"), "{text}");
        }
    }
}
