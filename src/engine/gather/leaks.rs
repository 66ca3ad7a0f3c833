//! Finds the values of known secrets in a change.

use anyhow::Result;

use super::FactGatherer;
use crate::cycle::Span;
use crate::model::{Leak, TreeId};

impl FactGatherer<'_> {
    /// Returns the secrets that `span` adds to a file, bar those that `public` holds already.
    pub fn leaks(&self, span: &Span, public: &TreeId) -> Result<Vec<Leak>> {
        let (secrets, mut leaks) = (&self.runner.secrets, Vec::new());
        if secrets.count() == 0 {
            return Ok(leaks);
        }
        for (file, delta) in self.repo.deltas(&span.from, &span.to)? {
            let found = |item: Option<_>| {
                secrets.found_in(&item.and_then(|it| self.repo.content(it)).unwrap_or_default())
            };
            let now = found(delta.new);
            let before = if now.is_empty() { Default::default() } else { found(delta.old) };
            for (secret, times) in now {
                let leak = Leak { file: file.clone(), variable: secret.variable.clone() };
                let is_added = before.get(&secret).is_none_or(|earlier| *earlier < times);
                if is_added
                    && !leaks.contains(&leak)
                    && !self.repo.holds_text(public, &secret.value)?
                {
                    leaks.push(leak);
                }
            }
        }
        Ok(leaks)
    }
}
