//! An excerpt is the first and the last lines of some output.

use std::collections::VecDeque;

/// This many bytes are kept at each end of an excerpt.
const KEPT: usize = 2000;

#[derive(Default)]
pub(super) struct Excerpt {
    head: String,
    tail: VecDeque<String>,
    tail_bytes: usize,
    has_gap: bool,
}

impl Excerpt {
    pub fn push(&mut self, line: &str) {
        // Cut between words: half of a secret could no longer be masked.
        let fits = (0..=KEPT.min(line.len()))
            .rev()
            .find(|&end| end == line.len() || line.as_bytes()[end] == b' ' || end == 0);
        let line = &line[..fits.unwrap_or_default()];
        if self.head.len() < KEPT {
            self.head.extend([line, "\n"]);
            return;
        }
        self.tail_bytes += line.len() + 1;
        self.tail.push_back(line.to_owned());
        while self.tail_bytes > 2 * KEPT {
            self.tail_bytes -= self.tail.pop_front().unwrap_or_default().len() + 1;
            self.has_gap = true;
        }
    }

    pub fn text(&self) -> String {
        let gap = if self.has_gap { "[…]\n" } else { "" };
        let tail = self.tail.iter().flat_map(|line| [line, "\n"]);
        [&self.head, gap].into_iter().chain(tail).collect()
    }
}
