//! Telling a test that gained a forgotten import from one that was changed.

use std::collections::BTreeSet;

use anyhow::Result;
use regex::Regex;

use super::classifier::FileClassifier;
use super::rust::Source;
use super::{FileKind, TestSideRules, texts};
use crate::model::TreeId;
use crate::repo::Repo;

/// Go's two forms, which cover JavaScript's `import`; `require`; and Rust's `use`.
const IMPORT: &str = r#"(?mx) ^\s* (?:
    import \s* \( [^)]* \)
  | import \s [^;"'()=]* ["'] [^"'\n]* ["'] ;?
  | (?:const|let|var) \s [^=;]* = \s* require\( [^()]* \) ;?
  | use \s [^;()=]* ;
)"#;

impl TestSideRules {
    /// Whether the test side differs by nothing but names that it now imports as well.
    pub fn only_gained_imports(&self, repo: &Repo, from: &TreeId, to: &TreeId) -> Result<bool> {
        let (classifier, import) =
            (FileClassifier::new(repo, self, [from, to])?, Regex::new(IMPORT)?);
        Ok(repo.deltas(from, to)?.into_iter().all(|(path, delta)| {
            let [old, new] = match classifier.kind(&path, delta) {
                FileKind::Whole(role) if role.is_test_side() => texts(repo, delta),
                FileKind::Rust => {
                    texts(repo, delta).map(|it| Source::new(it).tests().unwrap_or_default())
                }
                FileKind::Whole(_) | FileKind::Manifest => return true,
            };
            body(&import, &old) == body(&import, &new)
                && imported(&import, &old).is_subset(&imported(&import, &new))
        }))
    }
}

fn body(import: &Regex, text: &str) -> Vec<String> {
    let body = import.replace_all(text, "");
    body.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
}

fn imported<'a>(import: &Regex, text: &'a str) -> BTreeSet<&'a str> {
    let statements = import.find_iter(text).map(|statement| statement.as_str());
    let words = statements.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter(|word| !word.is_empty()).collect()
}
