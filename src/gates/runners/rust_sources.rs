//! Which source file holds a Rust test.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::record;

/// The sources of one test binary.
pub struct Crate {
    pub workspace: PathBuf,
    root: Option<PathBuf>,
    /// The file of each module path that was asked about.
    modules: HashMap<String, PathBuf>,
}

impl Crate {
    /// The compiler lists the sources beside the binary, root first, relative to the workspace.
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
    let mut file = root.to_owned();
    let mut folder = root.with_file_name("");
    for name in module.split("::").map(|name| name.trim_start_matches("r#")) {
        folder.push(name);
        let source = record::read_small(&file).unwrap_or_default();
        if source.contains(&format!("mod {name} {{")) && !source.contains(&format!("mod {name};")) {
            continue;
        }
        if let Some(path) = path_attribute(&source, name) {
            file.set_file_name(path);
            folder = file.with_file_name("");
        } else if let Some(found) =
            [folder.with_extension("rs"), folder.join("mod.rs")].into_iter().find(|it| it.is_file())
        {
            file = found;
        }
    }
    file.canonicalize().unwrap_or(file)
}

/// The file that `#[path = "…"] mod name;` gives.
fn path_attribute<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    let (before, _) = source.split_once(&format!("mod {name};"))?;
    let attributes = before.rsplit([';', '}', '{']).next()?;
    attributes.split_once("#[path")?.1.split('"').nth(1)
}
