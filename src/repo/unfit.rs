//! Which new files must never enter git.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::Path;

use anyhow::Result;

use super::Repo;
use super::trees::Version;
use crate::cycle::{LeftOut, RepoPath, TreeId, Unfit};

const MAX_FILE_BYTES: u64 = 10 * 1024 * 1024;
/// Enough for a key that follows a chain of certificates.
const OPENING_BYTES: usize = 16 * 1024;

/// What a tool keeps in a folder that it made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Made {
    Dependencies,
    /// Facts about an installed project, which it needs in order to run.
    Metadata,
    CargoTarget,
    Cache,
}

/// What the name alone tells.
pub(super) fn made_by_name(name: &str) -> Option<Made> {
    match name {
        "node_modules" | "bower_components" | ".venv" | "__pypackages__" | ".pnpm-store" => {
            Some(Made::Dependencies)
        }
        "__pycache__"
        | ".pytest_cache"
        | ".mypy_cache"
        | ".ruff_cache"
        | ".hypothesis"
        | ".tox"
        | ".nox"
        | ".eggs"
        | ".cache"
        | ".nyc_output"
        | ".next"
        | ".turbo"
        | ".parcel-cache"
        | ".vite"
        | ".vite-temp"
        | ".gradle"
        | ".terraform"
        | ".ipynb_checkpoints"
        | ".coverage"
        | ".eslintcache"
        | ".phpunit.cache"
        | ".phpunit.result.cache"
        | ".DS_Store" => Some(Made::Cache),
        ".nuxt" | ".svelte-kit" | ".dart_tool" => Some(Made::Metadata),
        _ => match name.rsplit_once('.')?.1 {
            "egg-info" => Some(Made::Metadata),
            "pyc" | "tsbuildinfo" => Some(Made::Cache),
            _ => None,
        },
    }
}

/// A folder's name (None: any), the files that give it away (`../` for one beside it), its kind.
const MARKS: &[(Option<&str>, &[&str], Made)] = &[
    (None, &["pyvenv.cfg", "conda-meta"], Made::Dependencies),
    (Some("venv"), &["bin/activate", "bin/python"], Made::Dependencies),
    (Some("vendor"), &["autoload.php"], Made::Dependencies),
    (Some("bundle"), &["../../Gemfile.lock"], Made::Dependencies),
    (Some("deps"), &["../mix.exs"], Made::Dependencies),
    (Some("target"), &["../Cargo.toml", ".rustc_info.json"], Made::CargoTarget),
    (Some("target"), &["../pom.xml", "../build.sbt"], Made::Cache),
    (Some("build"), &["../build.gradle", "../build.gradle.kts"], Made::Cache),
    (Some("_build"), &["../mix.exs", "../dune-project"], Made::Cache),
    (Some(".build"), &["../Package.swift"], Made::Cache),
    (Some("obj"), &["project.assets.json"], Made::Metadata),
    (Some("coverage"), &["lcov.info", "coverage-final.json", ".resultset.json"], Made::Cache),
    (Some("htmlcov"), &["index.html"], Made::Cache),
    (None, &["CACHEDIR.TAG", "CMakeCache.txt"], Made::Cache),
];

pub(super) fn is_our_state(path: &RepoPath) -> bool {
    matches!(path.as_str().split('/').next(), Some(".auto-loop" | ".director-mode"))
}

/// Where the new files are.
enum Files<'a> {
    WorkTree(&'a Path),
    Tree(Version<'a>),
}

pub(super) struct Inspector<'a> {
    repo: &'a Repo,
    files: Files<'a>,
    /// A folder that was already here is the project's own, whatever it looks like.
    before: Version<'a>,
    folders: HashMap<RepoPath, Option<Made>>,
}

impl<'a> Inspector<'a> {
    pub fn of_work_tree(repo: &'a Repo, before: &TreeId) -> Result<Self> {
        Self::new(repo, Files::WorkTree(&repo.root), before)
    }

    fn new(repo: &'a Repo, files: Files<'a>, before: &TreeId) -> Result<Self> {
        Ok(Self { repo, files, before: repo.version(before)?, folders: HashMap::new() })
    }

    /// Why the new file `path` must stay out, naming the folder if that is the reason.
    pub fn inspect(&mut self, path: &RepoPath, is_repository: bool) -> Option<LeftOut> {
        if let Some((folder, _)) = self.made_around(path) {
            return Some(LeftOut { path: folder, why: Unfit::Cache });
        }
        let why = if made_by_name(path.file_name()).is_some() {
            Unfit::Cache
        } else if is_repository {
            (!self.repo.submodule_paths().contains(path)).then_some(Unfit::NestedRepository)?
        } else {
            let (size, opening) = self.size_and_opening(path)?;
            if is_secret(path, &String::from_utf8_lossy(&opening)) {
                Unfit::Secret
            } else {
                (size > MAX_FILE_BYTES).then_some(Unfit::TooLarge)?
            }
        };
        Some(LeftOut { path: path.clone(), why })
    }

    /// The outermost folder around `path` that a tool made.
    pub fn made_around(&mut self, path: &RepoPath) -> Option<(RepoPath, Made)> {
        path.folders().into_iter().find_map(|folder| self.made(&folder).map(|made| (folder, made)))
    }

    pub fn made(&mut self, folder: &RepoPath) -> Option<Made> {
        if let Some(&known) = self.folders.get(folder) {
            return known;
        }
        let name = folder.file_name();
        let by_marks = || {
            let mut kinds = MARKS.iter().filter(|(named, ..)| named.is_none_or(|it| it == name));
            let found = kinds.find(|(_, marks, _)| marks.iter().any(|it| self.has(folder, it)));
            found.map(|&(.., made)| made)
        };
        let made = made_by_name(name).or_else(by_marks);
        let made = made.filter(|_| self.before.entry(folder).is_none());
        self.folders.insert(folder.clone(), made);
        made
    }

    fn has(&self, folder: &RepoPath, mark: &str) -> bool {
        if let Some(beside) = mark.strip_prefix("../") {
            return !folder.as_str().is_empty() && self.has(&folder.folder(), beside);
        }
        match &self.files {
            Files::WorkTree(root) => root.join(folder.to_path()).join(mark).exists(),
            Files::Tree(version) => version.entry(&folder.child(mark)).is_some(),
        }
    }

    /// None for anything but a plain file.
    fn size_and_opening(&self, path: &RepoPath) -> Option<(u64, Vec<u8>)> {
        match &self.files {
            Files::WorkTree(root) => {
                let path = root.join(path.to_path());
                let size = path.symlink_metadata().ok().filter(|it| it.is_file())?.len();
                let mut opening = Vec::with_capacity(OPENING_BYTES);
                let file = fs_err::File::open(path).ok()?;
                file.take(OPENING_BYTES as u64).read_to_end(&mut opening).ok()?;
                Some((size, opening))
            }
            Files::Tree(version) => {
                let mut content =
                    self.repo.content(version.entry(path).filter(|it| it.is_file())?)?;
                let size = content.len() as u64;
                content.truncate(OPENING_BYTES);
                Some((size, content))
            }
        }
    }
}

fn is_secret(path: &RepoPath, opening: &str) -> bool {
    const SHAREABLE: [&str; 8] =
        ["example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"];
    const SOURCE: [&str; 8] = ["js", "mjs", "cjs", "ts", "py", "rb", "go", "md"];
    let (name, extension) = (path.file_name(), path.extension());
    let holds_private_key = opening.contains("PRIVATE KEY");
    if name.split(['.', '-', '_']).any(|word| SHAREABLE.contains(&word)) && !holds_private_key {
        return false;
    }
    match (name, extension) {
        (_, "env" | "envrc" | "p12" | "pfx" | "p8" | "jks" | "keystore" | "ppk") => true,
        ("id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519", _) => true,
        (".netrc" | ".pypirc" | ".pgpass" | ".git-credentials" | "credentials.json", _) => true,
        (".npmrc", _) => opening.lines().any(|line| line.contains("_auth") && !line.contains("${")),
        (_, "pem" | "key") => {
            let is_public = opening.contains("CERTIFICATE") || opening.contains("PUBLIC KEY");
            holds_private_key || !is_public
        }
        _ if name.starts_with(".env.") || name.starts_with(".env-") => !SOURCE.contains(&extension),
        (_, "json") => holds_private_key && opening.contains("\"private_key\""),
        _ => holds_private_key && opening.trim_start().starts_with("-----BEGIN "),
    }
}

impl Repo {
    /// The files added between two trees that a snapshot would have left out.
    pub fn unfit_files(&self, from: &TreeId, to: &TreeId) -> Result<Vec<LeftOut>> {
        let mut inspector = Inspector::new(self, Files::Tree(self.version(to)?), from)?;
        let added = self.deltas(from, to)?.into_iter().filter(|(_, delta)| delta.old.is_none());
        let unfit: BTreeSet<_> = added
            .filter_map(|(path, delta)| inspector.inspect(&path, delta.new?.is_submodule()))
            .collect();
        Ok(unfit.into_iter().collect())
    }
}
