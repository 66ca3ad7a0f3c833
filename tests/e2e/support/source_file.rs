//! Reads which paths auto-loop's own source names, for the tests of its layers.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

use super::source;

/// A source file is read as tokens, so comments, strings and `#[cfg(test)]` items do not count.
pub struct SourceFile {
    /// This is the module's path below the crate, such as `cycle::rules`.
    module: String,
    /// These are the paths that it names, with nested imports spelled out.
    pub paths: BTreeSet<String>,
    /// These are the modules that it declares only for tests.
    test_modules: Vec<String>,
}

impl SourceFile {
    /// Returns the files of `src/`, but for those that are compiled only for tests.
    pub fn all() -> Vec<Self> {
        let src = source("src");
        let paths = WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path());
        let read = |path: &Path| {
            Self::parse(path.strip_prefix(&src).unwrap(), &fs_err::read_to_string(path).unwrap())
        };
        let is_rust = |path: &Path| path.extension().is_some_and(|extension| extension == "rs");
        let mut files: Vec<_> =
            paths.filter(|path| is_rust(path)).map(|path| read(&path)).collect();
        let tests: Vec<_> = files.iter().flat_map(|file| file.test_modules.clone()).collect();
        files.retain(|file| !tests.iter().any(|test| file.is_within(test)));
        files
    }

    /// Parses `code` as the file at `path` below `src/`.
    pub fn parse(path: &Path, code: &str) -> Self {
        let module = path.to_str().unwrap().trim_end_matches(".rs").trim_end_matches("/mod");
        let module = module.replace('/', "::");
        let mut file = Self { module, paths: BTreeSet::new(), test_modules: Vec::new() };
        file.read("", code.parse().unwrap());
        file
    }

    pub fn top_module(&self) -> &str {
        self.module.split("::").next().unwrap()
    }

    /// Returns the top-level module of each path that starts at the crate's root.
    pub fn imports(&self) -> impl Iterator<Item = &str> {
        let up_to_root = "super::".repeat(self.module.split("::").count());
        self.paths.iter().filter_map(move |path| {
            path.strip_prefix("crate::").or(path.strip_prefix(&up_to_root))?.split("::").next()
        })
    }

    fn is_within(&self, module: &str) -> bool {
        format!("{}::", self.module).starts_with(&format!("{module}::"))
    }

    /// Adds the paths in `tokens`. Inside the braces of `use a::{b, c}`, `prefix` is `a::`.
    fn read(&mut self, prefix: &str, tokens: TokenStream) {
        let (mut tokens, mut path) = (tokens.into_iter(), String::new());
        while let Some(token) = tokens.next() {
            let goes_on = path.ends_with("::");
            match token {
                TokenTree::Ident(name) if goes_on => path += &name.to_string(),
                TokenTree::Group(group) if goes_on => {
                    self.read(&std::mem::take(&mut path), group.stream());
                }
                TokenTree::Punct(mark) if mark.as_char() == ':' && !path.is_empty() => path += ":",
                token => {
                    self.add(std::mem::take(&mut path));
                    match token {
                        TokenTree::Ident(name) => path = format!("{prefix}{name}"),
                        TokenTree::Group(group) if is_cfg_test(&group) => {
                            self.skip_item(&mut tokens)
                        }
                        TokenTree::Group(group) => self.read("", group.stream()),
                        _ => {}
                    }
                }
            }
        }
        self.add(path);
    }

    fn add(&mut self, path: String) {
        self.paths.extend(Some(path).filter(|path| !path.is_empty()));
    }

    /// Skips the item after a `#[cfg(test)]`, and notes it if it is a module.
    fn skip_item(&mut self, tokens: impl Iterator<Item = TokenTree>) {
        let ends_item = |token: &TokenTree| match token {
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            token => token.to_string() == ";",
        };
        let words = tokens.take_while(|token| !ends_item(token)).map(|token| token.to_string());
        if let [.., keyword, name] = &Vec::from_iter(words)[..]
            && keyword == "mod"
        {
            self.test_modules.push(format!("{}::{name}", self.module));
        }
    }
}

fn is_cfg_test(group: &proc_macro2::Group) -> bool {
    group.delimiter() == Delimiter::Bracket && group.to_string().replace(' ', "") == "[cfg(test)]"
}

impl fmt::Display for SourceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.module)
    }
}
