//! Reads source text as syntax trees, and answers questions about a change to it.
//!
//! A [`Source`] is one file, in terms that all languages share. A [`Diff`] is a change, and most
//! questions are its methods. Only the files in `languages` know a grammar.

mod additions;
mod assertions;
mod diff;
mod imports;
mod languages;
mod old_tests;
mod pairing;
mod prose;
mod renaming;
mod rust_outline;
mod shapes;
mod snapshots;
mod source;
mod stubs;
mod suite;
mod symbols;
#[cfg(test)]
pub(crate) mod tests;
mod tokens;
mod weakening;

pub use additions::Comments;
pub use assertions::{Assertion, Grade};
pub use diff::{Diff, FileVersions};
pub use languages::{ImportedName, LanguageTable};
pub use old_tests::{NewTest, TestEdit, TestFate};
pub use pairing::Pairing;
pub use rust_outline::{Module, RustItem, RustOutline, TestAttribute};
pub use snapshots::SnapshotEdit;
pub use source::{Kind, MAX_BYTES, Node, Source};
pub use stubs::Substance;
pub use suite::{Suite, Test};
pub use symbols::{Renames, Symbol, SymbolEdit, SymbolFate, SymbolKind};
pub use tokens::Tokens;
pub use weakening::is_table;
