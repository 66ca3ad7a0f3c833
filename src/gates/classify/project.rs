//! This module gives what a suspected cause is checked against: the project's files, and its
//! environment.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Frame;
use super::survey::Survey;
use crate::ecosystems::{self, Language};
use crate::gates::files::project_files;
use crate::process::{self, EnvChanges};

const LARGEST_SOURCE: u64 = 1 << 20;
const MOST_CACHED: usize = 8;

pub struct ProjectFiles<'a> {
    pub root: &'a Path,
    /// The command ran in this folder.
    pub folder: &'a Path,
    pub command: &'a str,
    pub env: &'a EnvChanges,
    /// This holds every line of the project that speaks of a failed connection.
    pub refusal_lines: OnceCell<Vec<String>>,
    survey: OnceCell<Survey>,
    files: OnceCell<Vec<PathBuf>>,
    sources: RefCell<HashMap<PathBuf, Rc<str>>>,
}

impl<'a> ProjectFiles<'a> {
    pub fn new(root: &'a Path, folder: &'a Path, command: &'a str, env: &'a EnvChanges) -> Self {
        Self {
            root,
            folder,
            command,
            env,
            survey: OnceCell::new(),
            refusal_lines: OnceCell::new(),
            files: OnceCell::new(),
            sources: RefCell::default(),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.get_or_init(|| project_files(self.root).collect()).iter().map(PathBuf::as_path)
    }

    pub fn files_named(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Path> {
        self.files()
            .filter(move |file| file.file_name().and_then(OsStr::to_str).is_some_and(&wanted))
    }

    pub fn source_files(&self) -> impl Iterator<Item = &Path> {
        self.files_named(|name| {
            let extension = name.rsplit_once('.').map(|(_, extension)| extension);
            extension.is_none_or(|extension| Language::of(extension).is_some())
        })
    }

    /// Returns a file's text. It is empty for a file that is not there, or too large to be written
    /// by hand.
    pub fn source(&self, file: &Path) -> Rc<str> {
        let mut sources = self.sources.borrow_mut();
        if sources.len() >= MOST_CACHED && !sources.contains_key(file) {
            sources.clear();
        }
        let read = || {
            let fits = file.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SOURCE);
            let bytes = fits.then(|| fs_err::read(file).ok()).flatten();
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into()
        };
        Rc::clone(sources.entry(file.to_owned()).or_insert_with(read))
    }

    /// Returns a file's JSON, which is null for any other content.
    pub fn json(&self, file: &Path) -> serde_json::Value {
        serde_json::from_str(&self.source(file)).unwrap_or_default()
    }

    /// Returns the `count` lines that end with the frame's.
    pub fn lines_up_to(&self, frame: &Frame, count: usize) -> String {
        let source = self.source(&frame.file);
        let lines = source.lines().take(frame.line).skip(frame.line.saturating_sub(count));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Returns the files of that name above `file`, or else above the command's folder, nearest
    /// first.
    pub fn nearest(&self, name: &str, file: Option<&Path>) -> std::vec::IntoIter<PathBuf> {
        let folders = file.unwrap_or(self.folder).ancestors();
        let inside = folders.take_while(|folder| folder.starts_with(self.root));
        let found = inside.map(|folder| folder.join(name)).filter(|path| path.exists());
        found.collect::<Vec<_>>().into_iter()
    }

    pub fn owns(&self, file: &Path) -> bool {
        let is_installed = |part: &OsStr| part.to_str().is_some_and(ecosystems::holds_packages);
        file.strip_prefix(self.root).is_ok_and(|below| !below.iter().any(is_installed))
            && file.is_file()
    }

    pub fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| Survey::of(self))
    }

    pub fn lacks_variable(&self, name: &str) -> bool {
        self.variable(name).is_none() && !self.command.contains(&format!("{name}="))
    }

    /// Returns the value that the command saw, unless it was empty.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        process::variable(self.env, name).filter(|value| !value.is_empty())
    }
}
