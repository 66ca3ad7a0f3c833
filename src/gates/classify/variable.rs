//! A variable that the project reads from the environment, and that is not set.

use std::path::PathBuf;

use super::project::Project;
use super::{Case, Frame, first_group, missing};
use crate::cycle::{Cause, MissingKind};

/// How many lines after a read its check can still be.
const REACH: usize = 4;

/// A place where the project reads a variable, with no default to fall back on.
pub struct Read {
    name: String,
    file: PathBuf,
    line: usize,
    /// What the value is assigned to.
    holder: Option<String>,
    /// The messages of the check that follows, which the project gives when it is not set.
    complaints: Vec<String>,
}

pub fn suspect(case: &Case) -> Option<Cause> {
    let name = named(case).or_else(|| setting(case)).or_else(|| traced(case))?;
    confirmed(case, &name)
}

/// An assertion is about the code, unless all that it asserts is that a variable is set.
pub fn suspect_guard(case: &Case) -> Option<Cause> {
    let frame = case.own_frames().next()?;
    if !case.project.source(&frame.file).contains("env") {
        return None;
    }
    let guard = pattern!(
        r#"^\s*assert(?:\.ok|!)?[ (]((?:[\w.:]|\(["']\w+["']\)|\[["']\w+["']\])+|["']\w+["'] in os\.environ)"#,
        r"(?: is not None|\.is_ok\(\))?\s*(?:,|\)?;?$)",
    );
    let line = case.project.lines_up_to(frame, 1);
    let asserted = guard.captures(&line)?.get(1)?.as_str();
    let is_asserted = |read: &&Read| {
        read.file == frame.file
            && (read.line == frame.line || read.holder.as_deref() == Some(asserted))
    };
    confirmed(case, &unset_reads(case.project).iter().find(is_asserted)?.name)
}

fn confirmed(case: &Case, name: &str) -> Option<Cause> {
    let is_provided = || is_managed_by_test(case, name) || is_set_on_the_way(case, name);
    (is_unset(case.project, name) && !is_provided()).then(|| {
        let evidence =
            format!("the project needs {name} from the environment, where it is not set");
        missing(MissingKind::Variable, name, evidence, format!("export {name}"))
    })
}

fn is_unset(project: &Project, name: &str) -> bool {
    project.variable(name).is_none() && !project.command.contains(&format!("{name}="))
}

/// Wrappers and set-up files give the tests variables that we do not see.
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

/// A test that sets or removes the variable, or asserts on its value, is about how it is handled.
fn is_managed_by_test(case: &Case, name: &str) -> bool {
    let manages = pattern!(
        r"(?i)(set|del|unset|stub)_?env|(set|remove)_var|delete |\.pop\(|\bdel |patch|\bunset ",
        r#"|(\]|env\.\w+) ?=[^=]|["']: |(assert|expect)\w*.*(==|equal|toBe|_eq)"#,
    );
    let source = case.test_source();
    source.contains("clear=True")
        || source.lines().any(|it| it.contains(name) && manages.is_match(it))
}

/// The error names the variable, and says that it is absent.
fn named(case: &Case) -> Option<String> {
    let is_absent = pattern!(
        r"(?i)not (set|found|defined|present|configured|provided)|KeyError|NotPresent|unset|unbound|empty",
        r"|missing|require|undefined|must|need|\bset(ting)? |\bno |provide|export|environment variable",
    );
    let lines = case.claims.lines().filter(|line| is_absent.is_match(line));
    let words = pattern!(r"\b[A-Z][A-Z0-9_]{2,}\b");
    let mut names = lines.flat_map(|line| words.find_iter(line).map(move |it| (line, it.as_str())));
    let (_, name) =
        names.find(|(line, name)| is_unset(case.project, name) && is_read(case, line, name))?;
    Some(name.to_owned())
}

fn is_read(case: &Case, complaint: &str, name: &str) -> bool {
    let project = case.project;
    let innermost = case.frames.first();
    if complaint.contains("KeyError") {
        // Any dictionary can raise this.
        let reads = |frame| project.lines_up_to(frame, 1).contains("environ");
        let depth = if case.exit.is_some() { case.frames.len() } else { 2 };
        return case.frames.iter().take(depth).any(reads);
    }
    let by_shell = pattern!(r"(\d+|line \d+): \w+: |\w+: (parameter|unbound)").is_match(complaint);
    if by_shell && complaint.contains(&format!(": {name}: ")) {
        return true;
    }
    if unset_reads(project).iter().any(|read| read.name == name) {
        return true;
    }
    if !name.contains('_') {
        return false;
    }
    // A library reads it, or a helper of the project's that is handed the name.
    let says_so = pattern!(r"(?i)\benv(ironment)?\b").is_match(complaint);
    let in_library =
        innermost.is_some_and(|frame| frame.file.is_file() && !project.owns(&frame.file));
    let reads_by_name = pattern!(
        r"(environ(\.get\(|\[)|[gG]etenv\(|LookupEnv\(|env::var\(&?|process\.env\[|\$\{!)[a-z]|[a-z] in os\.environ"
    );
    let any_source =
        |test: &dyn Fn(&str) -> bool| project.source_files().any(|it| test(&project.source(it)));
    let is_quoted =
        |source: &str| ['"', '\''].iter().any(|it| source.contains(&format!("{it}{name}{it}")));
    let is_in_shell =
        |source: &str| ["$", "${"].iter().any(|it| source.contains(&format!("{it}{name}")));
    let is_assigned =
        |source: &str| source.lines().any(|it| it.trim_start().starts_with(&format!("{name}=")));
    (says_so && in_library)
        || ((is_in_shell(project.command) || any_source(&is_in_shell)) && !any_source(&is_assigned))
        || (any_source(&is_quoted) && any_source(&|source| reads_by_name.is_match(source)))
}

/// Settings classes in the style of pydantic name the field, whose variable is in upper case.
fn setting(case: &Case) -> Option<String> {
    if !case.mentions(&["validation error"]) {
        return None;
    }
    let found = pattern!(r"(?s)validation errors? for (\w+).*?\n(\w+)\n\s*[Ff]ield required");
    let found = found.captures(case.error)?;
    let class = format!("class {}(", &found[1]);
    let sources = case.project.source_files().map(|file| case.project.source(file));
    let source =
        sources.into_iter().find(|it| it.contains(&class) && it.contains("BaseSettings"))?;
    let prefix = pattern!(r#"env_prefix\s*=\s*["'](\w+)"#).captures(&source);
    let prefix = prefix.as_ref().and_then(first_group).unwrap_or_default();
    Some(format!("{prefix}{}", &found[2]).to_uppercase())
}

/// The error does not name the variable, but it comes from where the value is read or checked.
fn traced(case: &Case) -> Option<String> {
    let reads = unset_reads(case.project);
    let complained = |read: &&Read| read.complaints.iter().any(|it| case.claims.contains(it));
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

fn fails_at(case: &Case, read: &Read, frame: &Frame) -> bool {
    let has_no_value = pattern!(r"NoneType|\bNone\b|undefined|NotPresent|variable not found");
    let lines = case.project.lines_up_to(frame, 2);
    let line = lines.lines().last().unwrap_or_default();
    let is_chained = frame.line == read.line + 1 && line.trim_start().starts_with('.');
    let is_here = frame.line == read.line || is_chained;
    let Some(holder) = &read.holder else {
        return is_here && has_no_value.is_match(case.error);
    };
    let mut words = line.split(|it: char| !is_in_name(it));
    let is_used = is_here || words.any(|word| word == holder);
    (is_used && has_no_value.is_match(case.error)) || checks(&lines, holder)
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether the lines test that `holder` has no value.
fn checks(lines: &str, holder: &str) -> bool {
    let check = pattern!(
        r#"\bif\b.*?(?:(?:not |!)(?:\w+\.)*(\w+)\s*[:){|]|(\w+)(?: is None| ===? (?:undefined|null|""|'')|\.is_(?:err|empty|none)\(\)))"#
    );
    check.captures_iter(lines).any(|found| first_group(&found) == Some(holder))
}

fn unset_reads<'p>(project: &'p Project) -> &'p [Read] {
    project.unset_reads.get_or_init(|| {
        let reads = project.source_files().flat_map(|file| reads_in(file, &project.source(file)));
        reads.filter(|read| is_unset(project, &read.name)).collect()
    })
}

fn reads_in(file: &std::path::Path, source: &str) -> Vec<Read> {
    if !source.contains("env") && !source.contains("Env") && !source.contains("ENV") {
        return Vec::new();
    }
    let access = pattern!(
        r#"(?:environ(?:\.get\(|\[)|[gG]etenv\(|LookupEnv\(|\bvar(?:_os)?\(|\benv(?:!\(|\[|\.get\()|ENV(?:\[|\.fetch\())"#,
        r#"["'](\w+)["'](?:[\])]|, (?:""|''|None))|\benv\.([A-Z]\w+)|["'](\w+)["'] (?:not )?in os\.environ"#,
        r"|\{ ?([A-Z]\w+)[\w, ]*\} = process\.env",
    );
    let has_default =
        pattern!(r#"^\s*(\|\||\?\?|or |\.unwrap_or)\s*[^"'\s]|^\s*(\|\||\?\?|or )\s*["'][^"']"#);
    let assignment = pattern!(r"(\w+)(?:, \w+)?\)?(?:: [^=]+)? :?= [\w.:]*$");
    let message = pattern!(r#""([^"{%\\]{10,})|'([^'{%\\]{10,})|`([^`$]{10,})"#);
    let rejects = pattern!(
        r#"\.(expect|map_err|ok_or\w*|context|unwrap_or_else)\(|\belse \{|if \(?(not |!)|[=!]= (""|nil)|not in "#
    );

    let lines: Vec<_> = source.lines().collect();
    let mut reads = Vec::new();
    for (index, line) in lines.iter().enumerate() {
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
            reads.push(Read { name, file: file.to_owned(), line: index + 1, holder, complaints });
        }
    }
    reads
}
