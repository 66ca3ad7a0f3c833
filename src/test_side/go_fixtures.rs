//! This module finds the Go tests that could read a file in `testdata`, so that no others are run
//! for its sake. In any doubt it names too many, or gives up.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::model::{Change, FileRole, RepoPath, TreeId};
use crate::repo::Repo;
use crate::syntax::Source;

const FOLDER: &str = "testdata";
/// A test with one of these words may reach the folder without naming it, as libraries for golden
/// files do.
const SIGNS: [&str; 9] =
    [FOLDER, "gold", "snap", "cupaloy", "fixture", "fuzz", "walk", "readdir", "glob("];

/// Gives each changed fixture the tests that could read it, where that can be told.
pub(super) fn name_readers(
    changes: &mut [Change],
    repo: &Repo,
    versions: [&TreeId; 2],
) -> Result<()> {
    let mut known = BTreeMap::new();
    for change in changes.iter_mut().filter(|change| change.role == FileRole::Support) {
        let Some(package) = package_of(&change.path) else { continue };
        if !known.contains_key(&package) {
            known.insert(package.clone(), readers(repo, versions, &package)?);
        }
        change.read_by.clone_from(&known[&package]);
    }
    Ok(())
}

/// Returns the package that `fixture` belongs to, if it is in a `testdata` folder.
fn package_of(fixture: &RepoPath) -> Option<RepoPath> {
    Some(fixture.folders().iter().find(|folder| folder.file_name() == FOLDER)?.folder())
}

/// Returns the test files that could read the fixtures of `package` in either version, if that can
/// be told.
fn readers(
    repo: &Repo,
    versions: [&TreeId; 2],
    package: &RepoPath,
) -> Result<Option<BTreeSet<RepoPath>>> {
    let mut readers = BTreeSet::new();
    for tree in versions {
        let (version, files) =
            (repo.version(tree)?, repo.changed_files(&repo.tree_of(None)?, tree)?);
        let sources =
            files.into_iter().filter(|it| it.extension() == "go" && package_of(it).is_none());
        let texts =
            sources.filter_map(|file| version.text(&file).map(|text| (file, text))).collect();
        let has_fixtures = |folder: &RepoPath| version.entry(&folder.child(FOLDER)).is_some();
        let Some(found) = readers_among(&texts, package, has_fixtures) else { return Ok(None) };
        readers.extend(found);
    }
    Ok(readers.iter().any(|file| file.folder() == *package).then_some(readers))
}

fn readers_among(
    texts: &BTreeMap<RepoPath, String>,
    package: &RepoPath,
    has_fixtures: impl Fn(&RepoPath) -> bool,
) -> Option<BTreeSet<RepoPath>> {
    let (tests, code): (Vec<_>, Vec<_>) =
        texts.iter().partition(|(file, _)| file.as_str().ends_with("_test.go"));
    // Any test at all could call such a helper.
    if code.iter().any(|(_, text)| text.contains(FOLDER)) {
        return None;
    }
    let reads_itself = |(file, text): &(&RepoPath, &String)| {
        if file.folder() == *package {
            let text = text.to_lowercase();
            return SIGNS.iter().any(|sign| text.contains(sign));
        }
        let names_package = !package.as_str().is_empty() && text.contains(package.file_name());
        text.contains(FOLDER)
            && (names_package || text.contains("\"..") || !has_fixtures(&file.folder()))
    };
    let (mut pending, mut others): (Vec<_>, Vec<_>) = tests.into_iter().partition(reads_itself);
    let mut readers = BTreeSet::new();
    while let Some((file, text)) = pending.pop() {
        let source = Source::parse(file, text)?;
        let names: BTreeSet<_> = source.symbols().iter().map(|symbol| symbol.name).collect();
        let serves_all = names.contains("TestMain") || names.contains("init");
        let uses_it = |(other, text): &mut (&RepoPath, &String)| {
            let mut words = crate::text::words(text);
            other.folder() == file.folder()
                && (serves_all || words.any(|word| names.contains(word)))
        };
        pending.extend(others.extract_if(.., uses_it));
        readers.insert(file.clone());
    }
    Some(readers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_spared_only_if_nothing_leads_from_it_to_the_folder() {
        let reader = ("p/a_test.go", r#"func load() { open("testdata/x") }"#);
        for (file, text, expected) in [
            ("p/b_test.go", "func TestB(t *testing.T) { add() }", Some(1)),
            ("p/b_test.go", "func TestB(t *testing.T) { load() }", Some(2)),
            ("p/b_test.go", "func TestB(t *testing.T) { goldie.New(t) }", Some(2)),
            ("q/b_test.go", r#"func TestB(t *testing.T) { load(); open("testdata/x") }"#, Some(2)),
            ("q/b_test.go", "func TestB(t *testing.T) { load() }", Some(1)),
            ("util/util.go", r#"const Folder = "testdata""#, None),
        ] {
            let texts = [reader, (file, text)]
                .map(|(file, text)| (file.into(), format!("package p\n{text}\n")));
            let found = readers_among(&texts.into(), &"p".into(), |folder| folder.as_str() == "p");
            assert_eq!(found.map(|files| files.len()), expected, "{file}: {text}");
        }
    }
}
