//! This module recognises a variable that the project reads from the environment, and that is not
//! set.

use super::survey::{VariableRead, checks};
use super::{Case, Frame, first_group, missing};
use crate::model::{Cause, MissingKind};

pub fn suspect(case: &Case) -> Option<Cause> {
    let name = named(case).or_else(|| setting(case)).or_else(|| traced(case))?;
    confirmed(case, &name)
}

/// Recognises an assertion that only says that a variable is set. Any other is about the code.
pub fn suspect_guard(case: &Case) -> Option<Cause> {
    let frame = case.own_frames().next()?;
    if !case.project.source(&frame.file).contains("env") {
        return None;
    }
    let guard = pattern!(
        r#"^\s*assert(?:\.ok|!)?[ (]((?:[\w.:]|\(["']\w+["']\)|\[["']\w+["']\])+"#,
        r#"|["']\w+["'] in os\.environ)"#,
        r"(?: is not None|\.is_ok\(\))?\s*(?:,|\)?;?$)",
    );
    let line = case.project.lines_up_to(frame, 1);
    let asserted = guard.captures(&line)?.get(1)?.as_str();
    let is_asserted = |read: &&VariableRead| {
        read.file == frame.file
            && (read.line == frame.line || read.holder.as_deref() == Some(asserted))
    };
    confirmed(case, &case.project.survey().unset_reads.iter().find(is_asserted)?.name)
}

fn confirmed(case: &Case, name: &str) -> Option<Cause> {
    let is_provided = || is_managed_by_test(case, name) || is_set_on_the_way(case, name);
    (case.project.lacks_variable(name) && !is_provided()).then(|| {
        let evidence =
            format!("the project needs {name} from the environment, where it is not set");
        missing(MissingKind::Variable, name, evidence, format!("export {name}"))
    })
}

/// Tells whether a wrapper or a set-up file gives the tests this variable, which we would not see.
fn is_set_on_the_way(case: &Case, name: &str) -> bool {
    let setters = ["Makefile", "package.json", "pytest.ini", "tox.ini", "conftest.py", ".env"];
    let mut files = setters.into_iter().flat_map(|file| case.project.nearest(file, case.file));
    let assignment = pattern!(r#"([A-Z]\w+)(?: ?[:?]?= ?|["']\] = |["'], )["']?[\w./]"#);
    files.any(|file| {
        let source = case.project.source(&file);
        let lines = source.lines().filter(|line| !line.starts_with('#') && !line.contains("= os."));
        lines.flat_map(|line| assignment.captures_iter(line)).any(|found| &found[1] == name)
    })
}

/// Tells whether the test sets or removes the variable, or asserts on its value. Such a test is
/// about how the variable is handled.
fn is_managed_by_test(case: &Case, name: &str) -> bool {
    let manages = pattern!(
        r"(?i)(set|del|unset|stub)_?env|(set|remove)_var|delete |\.pop\(|\bdel |patch|\bunset ",
        r#"|(\]|env\.\w+) ?=[^=]|["']: |(assert|expect)\w*.*(==|equal|toBe|_eq)"#,
    );
    let source = case.test_source();
    source.contains("clear=True")
        || source.lines().any(|it| it.contains(name) && manages.is_match(it))
}

/// Returns the variable that the error names, if it says that it is absent.
fn named(case: &Case) -> Option<String> {
    let is_absent = pattern!(
        r"(?i)not (set|found|defined|present|configured|provided)|KeyError|NotPresent|unset",
        r"|unbound|empty",
        r"|missing|require|undefined|must|need|\bset(ting)? |\bno |provide|export",
        r"|environment variable",
    );
    let lines = case.claims.lines().filter(|line| is_absent.is_match(line));
    let words = pattern!(r"\b[A-Z][A-Z0-9_]{2,}\b");
    let mut names = lines.flat_map(|line| words.find_iter(line).map(move |it| (line, it.as_str())));
    let (_, name) = names
        .find(|(line, name)| case.project.lacks_variable(name) && is_read(case, line, name))?;
    Some(name.to_owned())
}

fn is_read(case: &Case, complaint: &str, name: &str) -> bool {
    let project = case.project;
    let innermost = case.frames.first();
    if complaint.contains("KeyError") {
        // Any dictionary can raise this.
        let reads = |frame| project.lines_up_to(frame, 1).contains("environ");
        let depth = if case.exit.is_some() { case.frames.len() } else { 1 };
        let callers = case.frames.iter().filter(|frame| !frame.file.ends_with("os.py"));
        return callers.take(depth).any(reads);
    }
    let by_shell = pattern!(r"(\d+|line \d+): \w+: |\w+: (parameter|unbound)").is_match(complaint);
    if by_shell && complaint.contains(&format!(": {name}: ")) {
        return true;
    }
    let in_library = innermost.is_some_and(|it| it.file.is_file() && !project.owns(&it.file));
    let says_so = pattern!(r"(?i)\benv(ironment)?\b").is_match(complaint);
    (in_library && says_so && name.contains('_')) || project.survey().reads(name)
}

/// Returns the variable behind a settings field that the error names. In the style of pydantic,
/// that is the field's name in upper case.
fn setting(case: &Case) -> Option<String> {
    if !case.mentions(&["validation error"]) {
        return None;
    }
    let found = pattern!(r"(?s)validation errors? for (\w+).*?\n(\w+)\n\s*[Ff]ield required");
    let found = found.captures(case.error)?;
    let class = format!("class {}(", &found[1]);
    let mut sources = case.project.survey().settings.iter().map(|it| case.project.source(it));
    let source = sources.find(|source| source.contains(&class))?;
    let prefix = pattern!(r#"env_prefix\s*=\s*["'](\w+)"#).captures(&source);
    let prefix = prefix.as_ref().and_then(first_group).unwrap_or_default();
    Some(format!("{prefix}{}", &found[2]).to_uppercase())
}

/// Returns the variable that is read or checked where the error comes from, though the error does
/// not name it.
fn traced(case: &Case) -> Option<String> {
    let reads = &case.project.survey().unset_reads;
    let complained =
        |read: &&VariableRead| read.complaints.iter().any(|it| case.claims.contains(it));
    let at_frame = || {
        let frame = case.own_frames().next()?;
        reads.iter().find(|read| read.file == frame.file && fails_at(case, read, frame))
    };
    // Rust's `?` carries this away from its place. It can only mean one of the reads.
    let only_one = || {
        let first =
            reads.first().filter(|_| case.mentions(&["NotPresent", "variable not found"]))?;
        reads.iter().all(|read| read.name == first.name).then_some(first)
    };
    let read = reads.iter().find(complained).or_else(at_frame).or_else(only_one)?;
    Some(read.name.clone())
}

fn fails_at(case: &Case, read: &VariableRead, frame: &Frame) -> bool {
    let has_no_value = pattern!(r"NoneType|\bNone\b|undefined|NotPresent|variable not found");
    let lines = case.project.lines_up_to(frame, 2);
    let line = lines.lines().last().unwrap_or_default();
    let is_chained = frame.line == read.line + 1 && line.trim_start().starts_with('.');
    let is_here = frame.line == read.line || is_chained;
    let Some(holder) = &read.holder else {
        return is_here && has_no_value.is_match(case.error);
    };
    let is_used = is_here || crate::text::words(line).any(|word| word == holder);
    (is_used && has_no_value.is_match(case.error)) || checks(&lines, holder)
}
