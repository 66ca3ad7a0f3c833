//! Takes the work that bundles offer out of quarantine, and puts it in line to be proved.

use std::collections::BTreeSet;

use anyhow::Result;

use super::manifest::Work;
use super::offer::{Offer, Offers};
use crate::cycle::{Import, NoImport};
use crate::engine::{Engine, Event};
use crate::model::{AgentNote, Concern, ConcernKind};
use crate::prompt;
use crate::repo::Repo;
use crate::text::{clip, count, short, some_of};

/// A bundle brings at most this many review items, and one more counts the rest.
const MOST_ITEMS: usize = 2_000;
const MOST_OF_REASON: usize = 1_000;
const MOST_OF_DIFF: usize = 20_000;

impl Engine<'_> {
    /// Puts the offered work in line. Returns the events that tell of it, for the caller to emit after its own.
    pub(in crate::engine) fn take_offers(&mut self, offers: Option<Offers>) -> Result<Vec<Event>> {
        let Some(Offers { quarantine, all }) = offers else { return Ok(Vec::new()) };
        self.catch_up_lanes(|_| true)?;
        let (mut events, items) = (Vec::new(), self.run.review.len());
        for offer in &all {
            let (mut criteria, mut refusals) = (BTreeSet::new(), Vec::new());
            for work in &offer.manifest.work {
                let Some(&id) = offer.numbers.get(&work.criterion) else { continue };
                match self.take_work(id, work, &quarantine.repo)? {
                    Ok(is_taken) => criteria.extend(is_taken.then_some(id)),
                    Err(why) => {
                        refusals.push(format!("its work on criterion {id} is refused: {why}"))
                    }
                }
            }
            if !offer.strays.is_empty() {
                let commits = count(offer.strays.len(), "commit");
                let ids = some_of(offer.strays.iter().map(|it| it.short()), 5);
                refusals.push(format!("refused {commits} for no criterion of this request: {ids}"));
            }
            self.take_items(offer);
            self.raise_lost_objection(offer);
            events.push(Event::Imported { file: offer.name.clone(), criteria });
            let refused = |reason| Event::NotImported { file: offer.name.clone(), reason };
            events.extend(refusals.into_iter().map(refused));
        }
        self.run.shelve_early_imports();
        let new = self.run.review.iter().skip(items);
        events.extend(new.map(|it| Event::Review { id: it.id, reason: it.concern.reason.clone() }));
        Ok(events)
    }

    /// Tells whether criterion `id` had a use for `work`, or returns why it may not have it.
    fn take_work(&mut self, id: u32, work: &Work, source: &Repo) -> Result<Result<bool, String>> {
        let (from, to) = (source.tree_of(work.from.as_ref())?, source.tree_of(Some(&work.to))?);
        let message = self.message_from(&source.message_of(&work.to)?);
        let failed_on = work.failed_on.as_ref().map(|it| source.tree_of(Some(it))).transpose()?;
        let (is_finished, is_doubted) = (work.finished, work.doubted);
        let import =
            Import { from, to, failed_on, message, is_finished, is_doubted, can_wait: false };
        match self.run.why_no_import(id, &import) {
            Some(NoImport::NotNeeded) => return Ok(Ok(false)),
            Some(NoImport::HasEdits) => {
                return Ok(Err(
                    "it has unfinished edits here, which `auto-loop --undo` drops".into()
                ));
            }
            None => {}
        }
        let (work_tree, snapshot) = (&self.project.work_tree, &self.run.lane.snapshot);
        let mut unwritable = work_tree.unwritable(source, [&import.from, &import.to], snapshot)?;
        if let Some(version) = &import.failed_on {
            unwritable.extend(work_tree.unwritable(source, [&import.from, version], snapshot)?);
        }
        if !unwritable.is_empty() {
            let files = short(&some_of(&unwritable, 5), 400);
            return Ok(Err(format!("it writes files that git is not to hold here: {files}")));
        }
        self.project.repo().copy_objects_from(source, &Vec::from_iter(import.trees()), &[])?;
        self.run.take_import(id, import);
        if !work.lost.is_empty() {
            let files = short(&some_of(&work.lost, 5), 400);
            let reason =
                format!("a later repair of it did not merge, and is not imported: {files}");
            self.run.raise_for_run(Concern {
                criterion: Some(id),
                ..Concern::new(ConcernKind::Imported, reason)
            });
        }
        Ok(Ok(true))
    }

    /// Returns a commit's message as if the agent had given it.
    fn message_from(&self, message: &str) -> Option<String> {
        let message = AgentNote::tidy_message(&prompt::without_our_trailers(message), |it| {
            self.secrets.scrub(it)
        });
        Some(message).filter(|it| !it.is_empty())
    }

    /// Raises the criterion that the bundle's challenge added, if this run lacks it. It is a part of the request all the same.
    fn raise_lost_objection(&mut self, offer: &Offer) {
        let lost = offer.manifest.objection.filter(|id| !offer.numbers.contains_key(id));
        let Some(added) = offer.manifest.criteria.iter().find(|it| Some(it.id) == lost) else {
            return;
        };
        let words = short(&self.secrets.scrub(&added.description), MOST_OF_REASON);
        let reason = format!(
            "the challenge of the imported run added a criterion that this run lacks, so no work on it is imported: \"{words}\"; `auto-loop plan --current` there prints a request that has it"
        );
        self.run.raise_for_run(Concern::new(ConcernKind::Imported, reason));
    }

    /// Raises what waited for the user where the bundle was written, unless its criterion is settled here.
    fn take_items(&mut self, offer: &Offer) {
        let items = &offer.manifest.review;
        for item in items.iter().take(MOST_ITEMS) {
            let criterion = item.criterion.and_then(|id| offer.numbers.get(&id).copied());
            if item.criterion.is_some() && criterion.is_none_or(|id| !self.run.is_unproved(id)) {
                continue;
            }
            let said = short(&self.secrets.scrub(&item.reason), MOST_OF_REASON);
            let is_passed_on = item.kind == ConcernKind::Imported;
            let reason =
                if is_passed_on { said } else { format!("in the run that was imported: {said}") };
            self.run.raise_for_run(Concern {
                criterion,
                diff: clip(&self.secrets.scrub(&item.diff), MOST_OF_DIFF),
                exported_as: if is_passed_on { item.exported_as } else { Some(item.kind) },
                ..Concern::new(ConcernKind::Imported, reason)
            });
        }
        if items.len() > MOST_ITEMS {
            let more = count(items.len() - MOST_ITEMS, "more item");
            let reason = format!("{} has {more} that waited for review", offer.name);
            self.run.raise_for_run(Concern::new(ConcernKind::Imported, reason));
        }
    }
}
