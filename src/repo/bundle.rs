//! A bundle is git's file for carrying commits: a header that names refs, and then a pack.
//!
//! We write the header ourselves, because `git bundle create` can name only refs that the repository has.

use std::collections::BTreeMap;

use anyhow::Result;
use git2::ObjectFormat;

use super::{Repo, git};
use crate::model::CommitId;

pub const MAX_BUNDLE_BYTES: u64 = 64 << 20;
const VERSION_2: &str = "# v2 git bundle\n";
/// Only this version can name another hash than SHA-1.
const VERSION_3: &str = "# v3 git bundle\n";

#[derive(Debug, Default)]
pub struct BundleHeader {
    /// The pack builds on these commits, and does not hold them.
    pub prerequisites: Vec<CommitId>,
    pub refs: BTreeMap<String, CommitId>,
}

pub fn is_bundle(bytes: &[u8]) -> bool {
    [VERSION_2, VERSION_3].iter().any(|signature| bytes.starts_with(signature.as_bytes()))
}

impl BundleHeader {
    /// Returns a bundle's header and its pack, if the header is whole.
    pub fn split_off(bundle: &[u8]) -> Option<(Self, &[u8])> {
        let end = memchr::memmem::find(bundle, b"\n\n")?;
        let mut header = Self::default();
        let text = String::from_utf8_lossy(&bundle[..end]);
        for line in text.lines().skip(1).filter(|line| !line.starts_with('@')) {
            let (id, name) = line.split_once(' ').unwrap_or((line, ""));
            match id.strip_prefix('-') {
                Some(id) => header.prerequisites.push(CommitId(id.into())),
                None => _ = header.refs.insert(name.into(), CommitId(id.into())),
            }
        }
        Some((header, &bundle[end + 2..]))
    }
}

impl Repo {
    /// Returns a bundle of all that the header's refs reach, and its prerequisites do not.
    pub fn bundle(&self, header: &BundleHeader) -> Result<Vec<u8>> {
        let mut text = match self.git.object_format() {
            ObjectFormat::Sha1 => VERSION_2.to_owned(),
            format => format!("{VERSION_3}@object-format={format}\n"),
        };
        let mut revisions = String::new();
        for CommitId(id) in &header.prerequisites {
            text += &format!("-{id}\n");
            revisions += &format!("^{id}\n");
        }
        for (name, CommitId(id)) in &header.refs {
            text += &format!("{id} {name}\n");
            revisions += &format!("{id}\n");
        }
        let pack = ["pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset"];
        let pack = git::output(self.git().args(pack).stdin(revisions))?;
        Ok([text.as_bytes(), b"\n", &pack].concat())
    }
}
