//! An offer is what a bundle holds, once the bundle is known to be whole and to be meant for this run.
//!
//! All of it stays in quarantine, so a refusal leaves nothing in the repository.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::manifest::{self, BundleManifest, ExportedCriterion};
use crate::cycle::{Mode, Run};
use crate::engine::Project;
use crate::model::CommitId;
use crate::process::Interrupted;
use crate::refusal::Refusal;
use crate::repo::{self, BundleHeader, MAX_BUNDLE_BYTES, Quarantine};
use crate::text::{one_line, short};

const MAX_MANIFEST_BYTES: u64 = 32 << 20;
/// No version of the project in a bundle may be this much larger than the one that it builds on.
const MAX_GROWTH_BYTES: u64 = 1 << 30;

/// These are the bundles of one command.
pub struct Offers<'a> {
    pub(super) quarantine: Quarantine<'a>,
    pub(super) all: Vec<Offer>,
}

pub(super) struct Offer {
    pub name: String,
    pub manifest: BundleManifest,
    /// This gives the local number of each of its criteria that the run has too.
    pub numbers: BTreeMap<u32, u32>,
    /// These commits of its branch belong to none of those.
    pub strays: Vec<CommitId>,
}

impl Project {
    /// Reads the bundles that `run` is to import. It refuses them all, naming each one that is at fault.
    pub fn offers(&self, files: &[PathBuf], run: &Run) -> Result<Option<Offers<'_>>> {
        if files.is_empty() {
            return Ok(None);
        }
        if run.mode == Mode::Iterate {
            bail!(Refusal::new("`iterate` proves no criterion by itself, so it takes no import"));
        }
        if run.criteria_in_all() == 0 {
            bail!(Refusal::new("the request lists no criteria, and an import brings none").hint(
                "start from the exported run's plan: `auto-loop plan --current` prints it there"
            ));
        }
        self.ensure_not_built(run)?;
        let mut offers = Offers { quarantine: self.repo().quarantine()?, all: Vec::new() };
        let mut faults = Vec::new();
        for file in files {
            let name = one_line(&file.display().to_string());
            match self.read_offer(&name, &self.folder.join(file), run, &mut offers.quarantine) {
                Ok(offer) => offers.all.push(offer),
                Err(error) if error.is::<Interrupted>() => return Err(error),
                Err(error) => {
                    faults
                        .push(format!("{name} is refused: {}", short(&format!("{error:#}"), 400)));
                }
            }
        }
        if !faults.is_empty() {
            let hint = "export it again, or leave it out: the agent does what no bundle brings";
            bail!(Refusal::new(faults.join("\n")).hint(hint));
        }
        Ok(Some(offers))
    }

    /// Refuses a start on top of a finished run of the same request. Work that is there already cannot be proved again,
    /// so the agent would be set to all of it.
    fn ensure_not_built(&self, run: &Run) -> Result<()> {
        let earlier = self.store.read().ok().flatten().map(|it| it.run);
        let earlier = earlier.filter(|it| it.status.is_finished() && it.id != run.id);
        let Some(earlier) = earlier.filter(|it| it.request == run.request) else { return Ok(()) };
        let Some(first) = earlier.change.commits.first() else { return Ok(()) };
        let before = first.since.clone().or(self.repo().parent(&first.id).ok().flatten());
        if let Some(before) = before.filter(|_| self.work_tree.contains(&first.id).unwrap_or(false))
        {
            let hint = format!(
                "to import afresh, export that run too, and import on a branch from before it: `git switch -c NAME {}`",
                before.short()
            );
            bail!(
                Refusal::new("this branch has the work of a finished run of this request already")
                    .hint(hint)
            );
        }
        Ok(())
    }

    fn read_offer(
        &self,
        name: &str,
        file: &Path,
        run: &Run,
        quarantine: &mut Quarantine,
    ) -> Result<Offer> {
        let bytes = read(file)?;
        ensure!(repo::is_bundle(&bytes), "it is not a git bundle");
        let (header, pack) = BundleHeader::split_off(&bytes).context("it is cut short")?;
        let export =
            header.refs.get(manifest::REF).context("`auto-loop export` did not write it")?;
        header.prerequisites.iter().try_for_each(|commit| self.ensure_has(commit))?;
        quarantine.admit(pack).context("it is cut short, damaged or too large")?;

        let manifest = read_manifest(quarantine, export)?;
        manifest.base.iter().try_for_each(|commit| self.ensure_has(commit))?;
        let mut branches = header.refs.iter().filter(|(name, _)| *name != manifest::REF);
        let is_as_listed = branches.all(|(_, commit)| Some(commit) == manifest.head.as_ref());
        ensure!(is_as_listed, "it has been changed since it was exported");
        ensure_sizes(quarantine, &manifest)?;

        let numbers = local_numbers(&manifest.criteria, run);
        if numbers.is_empty() && !manifest.criteria.is_empty() {
            bail!("it is for another request, \"{}\"", short(&manifest.title, 80));
        }
        let ours = manifest.work.iter().filter(|it| numbers.contains_key(&it.criterion));
        let ours: HashSet<_> = ours.flat_map(|it| &it.commits).map(|it| &it.0).collect();
        let mut strays = Vec::new();
        if let Some(head) = &manifest.head {
            let mut next = Some(head.clone());
            while let Some(commit) = next.filter(|it| !self.repo().has_commit(it)) {
                next = quarantine.repo.parent(&commit)?;
                strays.extend(Some(commit).filter(|it| !ours.contains(&it.0)));
            }
        }
        Ok(Offer { name: name.to_owned(), manifest, numbers, strays })
    }

    fn ensure_has(&self, commit: &CommitId) -> Result<()> {
        let cause = "which this repository lacks; it is from another, or needs a `git fetch` first";
        ensure!(self.repo().has_commit(commit), "it builds on commit {}, {cause}", commit.short());
        Ok(())
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let metadata = std::fs::metadata(file).context("it cannot be read")?;
    ensure!(metadata.is_file(), "it is not a file");
    ensure!(metadata.len() <= MAX_BUNDLE_BYTES, "it is larger than {} MiB", MAX_BUNDLE_BYTES >> 20);
    let mut bytes = Vec::new();
    fs_err::File::open(file)?.take(MAX_BUNDLE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_manifest(quarantine: &mut Quarantine, export: &CommitId) -> Result<BundleManifest> {
    const UNREADABLE: &str = "its manifest cannot be read";
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let tree = quarantine.repo.tree_of(Some(export)).context(UNREADABLE)?;
    ensure!(quarantine.weight_of(&tree)? <= MAX_MANIFEST_BYTES, "its manifest is too large");
    let text = quarantine.repo.read(&tree, &manifest::FILE.into())?.context(UNREADABLE)?;
    let Versioned { format } = serde_json::from_slice(&text).context(UNREADABLE)?;
    ensure!(format <= manifest::FORMAT, "a newer auto-loop wrote it; upgrade to import it");
    let manifest: BundleManifest = serde_json::from_slice(&text).context(UNREADABLE)?;
    let criteria: BTreeSet<_> = manifest.work.iter().map(|it| it.criterion).collect();
    ensure!(criteria.len() == manifest.work.len(), "its manifest lists a criterion's work twice");
    Ok(manifest)
}

/// Refuses work that is not in the bundle, or that would take too much room once it was checked out.
fn ensure_sizes(quarantine: &mut Quarantine, manifest: &BundleManifest) -> Result<()> {
    let mut weight = |commit: Option<&CommitId>| {
        let tree =
            quarantine.repo.tree_of(commit).ok().context("it lacks a commit that it lists")?;
        quarantine.weight_of(&tree)
    };
    let most = weight(manifest.base.as_ref())?.saturating_add(MAX_GROWTH_BYTES);
    for commit in
        manifest.work.iter().flat_map(|it| [it.from.as_ref(), Some(&it.to), it.failed_on.as_ref()])
    {
        ensure!(weight(commit)? <= most, "its files take more than {} GiB", MAX_GROWTH_BYTES >> 30);
    }
    Ok(())
}

/// Pairs criteria by their words, so that a request may have gained or lost some. Twins are paired by their numbers.
fn local_numbers(listed: &[ExportedCriterion], run: &Run) -> BTreeMap<u32, u32> {
    let mut local = HashMap::<_, BTreeSet<_>>::new();
    for criterion in &run.acceptance_criteria {
        local.entry(manifest::words(&criterion.description)).or_default().insert(criterion.id);
    }
    let pair = |it: &ExportedCriterion| {
        let twins = local.get_mut(&it.description)?;
        Some((it.id, twins.take(&it.id).or_else(|| twins.pop_first())?))
    };
    listed.iter().filter_map(pair).collect()
}
