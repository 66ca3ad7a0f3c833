//! `iterate` starts a run that tries until its criteria hold, without test-driven phases.

use anyhow::Result;

use crate::cli::Invocation;
use crate::cli::args::Iterate;
use crate::cli::input::ensure_not_a_command;
use crate::cycle::Mode;
use crate::output::Exit;
use crate::request::{self, Item};
use crate::text::one_line;

impl Invocation {
    pub(super) fn iterate(&mut self, iterate: Iterate) -> Result<Exit> {
        let Iterate { goal, criteria, start, mut driving, max_iterations, gates } = iterate;
        ensure_not_a_command(goal.as_deref().unwrap_or_default(), Some("iterate"), &self.folder)?;
        driving.max_attempts = driving.max_attempts.or(max_iterations);
        let mut request =
            self.request(goal.clone(), start.file.as_deref(), start.issue.as_ref())?;
        let mut choices = self.choices(driving, gates)?;
        choices.strict = start.strict;
        choices.max_iterations = choices.max_iterations.or(request::max_attempts(&request.text)?);
        if let Some(goal) = goal.filter(|_| start.file.is_some() || start.issue.is_some()) {
            request.text = format!("{goal}\n\n{}", request.text);
        }
        request.criteria.extend(criteria.iter().map(|text| Item::written(&one_line(text))));
        self.begin(Mode::Iterate, &request, &choices, &start, &[])
    }
}
