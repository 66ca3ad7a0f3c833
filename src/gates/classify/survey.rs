//! A survey is one pass over the project's sources, for all that they say about environment
//! variables.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::first_group;
use super::project::ProjectFiles;

/// A longer line was not written by hand.
const LONGEST_LINE: usize = 500;
/// A read's check can be up to this many lines after it.
const REACH: usize = 4;

/// This is a place where the project reads a variable, with no default to fall back on.
pub struct VariableRead {
    pub name: String,
    pub file: PathBuf,
    pub line: usize,
    /// The value is assigned to this name.
    pub holder: Option<String>,
    /// These are the messages of the check that follows, which the project gives when the variable
    /// is not set.
    pub complaints: Vec<String>,
}

#[derive(Default)]
pub struct Survey {
    /// These are the reads of variables that are not set.
    pub unset_reads: Vec<VariableRead>,
    /// These sources have a settings class in the style of pydantic.
    pub settings: Vec<PathBuf>,
    /// Some function reads whichever variable it is handed.
    has_helper: bool,
    quoted: HashSet<String>,
    expanded_by_shell: HashSet<String>,
    assigned_by_shell: HashSet<String>,
}

impl Survey {
    pub fn of(project: &ProjectFiles) -> Self {
        let mut survey = Self::default();
        survey.note_names(project.command);
        for file in project.source_files() {
            let source = project.source(file);
            let reads = reads_in(file, &source).into_iter();
            survey.unset_reads.extend(reads.filter(|read| project.lacks_variable(&read.name)));
            survey.settings.extend(source.contains("BaseSettings").then(|| file.to_owned()));
            survey.note_names(&source);
        }
        survey
    }

    /// Tells whether the project takes `name` from the environment, in whatever way.
    pub fn reads(&self, name: &str) -> bool {
        self.unset_reads.iter().any(|read| read.name == name)
            || (self.has_helper && self.quoted.contains(name))
            || (self.expanded_by_shell.contains(name) && !self.assigned_by_shell.contains(name))
    }

    fn note_names(&mut self, source: &str) {
        let helper = pattern!(
            r"(environ(\.get\(|\[)|[gG]etenv\(|LookupEnv\(|env::var\(&?|process\.env\[|\$\{!)[a-z]",
            r"|[a-z] in os\.environ",
        );
        self.has_helper |= helper.is_match(source);
        for found in pattern!(r"[A-Z][A-Z0-9]*_[A-Z0-9_]+").find_iter(source) {
            let (before, after) = (&source[..found.start()], &source[found.end()..]);
            let names = if before.ends_with('$') || before.ends_with("${") {
                &mut self.expanded_by_shell
            } else if after.starts_with('=') {
                &mut self.assigned_by_shell
            } else if before.ends_with(['"', '\'']) && after.starts_with(['"', '\'']) {
                &mut self.quoted
            } else {
                continue;
            };
            names.insert(found.as_str().to_owned());
        }
    }
}

/// Tells whether the lines test that `holder` has no value.
pub fn checks(lines: &str, holder: &str) -> bool {
    let check = pattern!(
        r#"\bif\b.*?(?:(?:not |!)(?:\w+\.)*(\w+)\s*[:){|]"#,
        r#"|(\w+)(?: is None| ===? (?:undefined|null|""|'')|\.is_(?:err|empty|none)\(\)))"#,
    );
    check.captures_iter(lines).any(|found| first_group(&found) == Some(holder))
}

fn reads_in(file: &Path, source: &str) -> Vec<VariableRead> {
    if !source.contains("env") && !source.contains("Env") && !source.contains("ENV") {
        return Vec::new();
    }
    let access = pattern!(
        r#"(?:environ(?:\.get\(|\[)|[gG]etenv\(|LookupEnv\(|\bvar(?:_os)?\("#,
        r#"|\benv(?:!\(|\[|\.get\()|ENV(?:\[|\.fetch\())"#,
        r#"["'](\w+)["'](?:[\])]|, (?:""|''|None))|\benv\.([A-Z]\w+)"#,
        r#"|["'](\w+)["'] (?:not )?in os\.environ"#,
        r"|\{ ?([A-Z]\w+)[\w, ]*\} = process\.env",
    );
    let has_default =
        pattern!(r#"^\s*(\|\||\?\?|or |\.unwrap_or)\s*[^"'\s]|^\s*(\|\||\?\?|or )\s*["'][^"']"#);
    let assignment = pattern!(r"(\w+)(?:, \w+)?\)?(?:: [^=]+)? :?= [\w.:]*$");
    let message = pattern!(r#""([^"{%\\]{10,})|'([^'{%\\]{10,})|`([^`$]{10,})"#);
    let rejects = pattern!(
        r#"\.(expect|map_err|ok_or\w*|context|unwrap_or_else)\(|\belse \{|if \(?(not |!)"#,
        r#"|[=!]= (""|nil)|not in "#,
    );

    let lines: Vec<_> = source.lines().collect();
    let mut reads = Vec::new();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.len() < LONGEST_LINE) {
        for found in access.captures_iter(line) {
            let span = found.get_match().range();
            if has_default.is_match(&line[span.end..]) && !line.contains("panic!") {
                continue;
            }
            let name = first_group(&found).unwrap_or_default().to_owned();
            let holder = assignment.captures(&line[..span.start]).map(|it| it[1].to_owned());
            let holder = holder.or_else(|| found.get(4).map(|_| name.clone()));
            let check = (index..lines.len().min(index + REACH)).find(|&at| {
                (at == index && rejects.is_match(line))
                    || holder
                        .as_ref()
                        .is_some_and(|it| checks(lines[at], it) || checks(lines[at], "ok"))
            });
            let body = check.map(|at| &lines[at..lines.len().min(at + 2)]).unwrap_or_default();
            let messages = body.iter().flat_map(|line| message.captures_iter(line));
            let complaints =
                messages.filter_map(|it| first_group(&it).filter(|it| it.contains(' ')));
            let complaints = complaints.map(str::to_owned).collect();
            reads.push(VariableRead {
                name,
                file: file.to_owned(),
                line: index + 1,
                holder,
                complaints,
            });
        }
    }
    reads
}
