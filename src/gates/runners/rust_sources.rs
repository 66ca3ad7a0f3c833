//! This module finds the source file that holds a Rust test.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::record;
use crate::syntax::{Module, RustOutline};

/// A crate is the sources of one test binary.
pub struct Crate {
    pub workspace: PathBuf,
    root: Option<PathBuf>,
    /// This holds the file of each module path that was asked about.
    modules: HashMap<String, PathBuf>,
}

impl Crate {
    /// Finds the crate of a test binary. The compiler lists its sources beside it, root first and relative to the
    /// workspace.
    pub fn of(binary: &str, package: &Path) -> Self {
        let sources = record::read_small(Path::new(&format!("{binary}.d"))).unwrap_or_default();
        let root = sources.lines().find_map(|line| line.strip_suffix(':')).unwrap_or_default();
        let root = root.replace("\\ ", " ");
        let holds_root = |folder: &&Path| {
            folder.join(&root).starts_with(package) && folder.join(&root).is_file()
        };
        let workspace = package.ancestors().find(holds_root);
        Self {
            root: workspace.and_then(|folder| folder.join(&root).canonicalize().ok()),
            workspace: workspace.unwrap_or(package).to_owned(),
            modules: HashMap::new(),
        }
    }

    pub fn file_of(&mut self, test: &str) -> Option<PathBuf> {
        let root = self.root.as_ref()?;
        let module = test.rsplit_once("::").map_or("", |(module, _)| module);
        let file = self.modules.entry(module.to_owned());
        Some(file.or_insert_with(|| module_file(root, module)).clone())
    }
}

/// Follows `mod` lines down from the crate's root, as far as they lead to other files.
fn module_file(root: &Path, module: &str) -> PathBuf {
    let items_of =
        |file: &Path| RustOutline::of(&record::read_small(file).unwrap_or_default()).items;
    let mut file = root.to_owned();
    let mut folder = root.with_file_name("");
    let mut inline_items = None;
    for name in module.split("::").map(|name| name.trim_start_matches("r#")) {
        folder.push(name);
        let items = inline_items.take().unwrap_or_else(|| items_of(&file));
        let mut modules = items.into_iter().filter_map(|item| item.module);
        match modules.find(|it| it.name.trim_start_matches("r#") == name) {
            Some(Module { body: Some((items, _)), .. }) => inline_items = Some(items),
            Some(Module { path: Some(path), .. }) => {
                file.set_file_name(path);
                folder = file.with_file_name("");
            }
            // A macro may have written the `mod` line.
            _ => {
                let usual = [folder.with_extension("rs"), folder.join("mod.rs")];
                file = usual.into_iter().find(|it| it.is_file()).unwrap_or(file);
            }
        }
    }
    file.canonicalize().unwrap_or(file)
}
