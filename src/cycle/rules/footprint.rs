//! The footprint of a change is what it does beyond the code: it may delete files, and add
//! dependencies and migrations. No test speaks for those, so each gets a note.

use std::collections::{BTreeMap, BTreeSet};

use crate::cycle::{Facts, Need};
use crate::ecosystems::{self, Manifest};
use crate::model::{
    ChangeSummary, Concern, ConcernKind, FileFate, FileRole, FileSummary, RepoPath, TreeId,
};
use crate::text::{count, some_of};

const MOST_NAMED: usize = 10;

/// Returns the notes on `change`, which was made to `start`. `raised` holds what the user is told besides.
pub fn notes(
    facts: &Facts,
    start: &TreeId,
    change: &ChangeSummary,
    raised: &[&Concern],
) -> Result<Vec<Concern>, Need> {
    let footprint = Footprint { facts, start, change };
    let notes = [
        footprint.deleted_files(raised)?,
        footprint.new_dependencies()?,
        footprint.new_migrations()?,
    ];
    Ok(notes.into_iter().flatten().collect())
}

struct Footprint<'a> {
    facts: &'a Facts,
    start: &'a TreeId,
    change: &'a ChangeSummary,
}

impl Footprint<'_> {
    fn deleted_files(&self, raised: &[&Concern]) -> Result<Option<Concern>, Need> {
        let tells_of_loss = |concern: &&Concern| {
            !concern.tests.is_empty()
                || matches!(
                    concern.kind,
                    ConcernKind::TestChanged
                        | ConcernKind::SnapshotChanged
                        | ConcernKind::ReplayUnavailable
                        | ConcernKind::EditsLost
                )
        };
        let told = raised.iter().copied().filter(tells_of_loss);
        let told: BTreeSet<_> = told.flat_map(|concern| &concern.files).collect();
        let deleted = self.change.paths(FileFate::Deleted).filter(|it| !told.contains(it));
        let mut deleted: BTreeSet<_> = deleted.cloned().collect();
        if !deleted.is_empty() {
            // The syntax trees show moves that git misses.
            let reading = self.facts.reading_since(self.start)?;
            let moved = &reading.renames().files;
            let has_moved_tests =
                |file: &RepoPath| reading.renamed_tests().iter().any(|it| it.old_path == *file);
            deleted.retain(|file| !moved.contains_key(file) && !has_moved_tests(file));
        }
        Ok(note_on_files(ConcernKind::FilesDeleted, "deleted", "file", deleted))
    }

    /// A package that only goes from one manifest to another is not new.
    fn new_dependencies(&self) -> Result<Option<Concern>, Need> {
        let own: BTreeSet<_> = self.change.files.iter().flat_map(FileSummary::paths).collect();
        if !own.iter().any(|file| Manifest::at(file.as_str()).is_some()) {
            return Ok(None);
        }
        let (mut known, mut asked_for) = (BTreeSet::new(), Vec::new());
        let files = self.facts.reading_since(self.start)?.diff.unparsed();
        for file in files.filter(|it| own.contains(&it.path) && it.role != FileRole::Support) {
            let Some(manifest) = Manifest::at(file.path.as_str()) else { continue };
            let read = |text: &Option<String>| {
                text.as_ref().map_or(Some(BTreeSet::new()), |text| manifest.packages(text))
            };
            let (Some(old), Some(new)) = (read(&file.old), read(&file.new)) else { continue };
            known.extend(old.into_iter().map(|name| (manifest.registry, name)));
            asked_for.extend(new.into_iter().map(|name| (&file.path, (manifest.registry, name))));
        }
        let mut added: BTreeMap<&RepoPath, Vec<String>> = BTreeMap::new();
        for (file, (_, name)) in asked_for.iter().filter(|(_, package)| !known.contains(package)) {
            added.entry(file).or_default().push(format!("`{name}`"));
        }
        let place = |(file, names): (&&RepoPath, &Vec<String>)| {
            format!("{} in `{file}`", some_of(names, MOST_NAMED))
        };
        let reason =
            format!("added dependencies: {}", Vec::from_iter(added.iter().map(place)).join("; "));
        let files = added.keys().copied().cloned().collect();
        Ok((!added.is_empty())
            .then(|| Concern::new(ConcernKind::DependencyAdded, reason).in_files(files)))
    }

    fn new_migrations(&self) -> Result<Option<Concern>, Need> {
        let added = self.change.paths(FileFate::Added);
        let mut migrations: BTreeSet<_> =
            added.filter(|file| ecosystems::is_migration(file.as_str())).cloned().collect();
        if !migrations.is_empty() {
            migrations = &migrations - &self.facts.changes_since(self.start)?.test_side();
        }
        Ok(note_on_files(ConcernKind::MigrationAdded, "added", "migration", migrations))
    }
}

fn note_on_files(
    kind: ConcernKind,
    verb: &str,
    noun: &str,
    files: BTreeSet<RepoPath>,
) -> Option<Concern> {
    let names = some_of(files.iter().map(|file| format!("`{file}`")), MOST_NAMED);
    let reason = format!("{verb} {}: {names}", count(files.len(), noun));
    (!files.is_empty()).then(|| Concern::new(kind, reason).in_files(files))
}
