//! This module finds out why something failed.
//!
//! Text raises a suspicion, a look at the world confirms it, and the default is that the code is at
//! fault: a wrong "code" costs a few retries, but a wrong "missing" ends an unattended run.

/// Gives a regex that is compiled at its first use. Its classes are ASCII, which compiles much
/// faster.
macro_rules! pattern {
    ($($piece:expr),+ $(,)?) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::gates::classify::compile(concat!($($piece),+)));
        &*PATTERN
    }};
}

mod blame;
mod golden;
mod package;
mod program;
mod project;
mod python;
mod runtime;
mod service;
mod survey;
mod symptom;
mod variable;

use std::path::Path;

use self::project::ProjectFiles;
use self::symptom::Frame;
pub use self::symptom::Symptom;
use crate::model::{Cause, Missing, MissingKind, Unit};
use crate::process::{EnvChanges, Termination};

type Suspicion = fn(&Case) -> Option<Cause>;

/// These are tried in order, since a wrong runtime can look like any of the others.
const SUSPICIONS: [Suspicion; 5] =
    [runtime::suspect, package::suspect, program::suspect, variable::suspect, service::suspect];

/// A classifier finds the causes of one run's failures. It looks at nothing until there is one.
pub struct Classifier<'a> {
    project: ProjectFiles<'a>,
    suspicions: &'static [Suspicion],
}

/// A case is one failure, with all that is known about it.
struct Case<'a> {
    project: &'a ProjectFiles<'a>,
    symptom: &'a Symptom,
    unit: Unit,
    /// This is the test's own file.
    file: Option<&'a Path>,
    /// This is the error in full.
    error: &'a str,
    /// This is the error without the lines that only compare one value with another or quote the
    /// source.
    claims: String,
    frames: &'a [Frame],
    /// Only a whole command has an exit.
    exit: Option<&'a Termination>,
}

impl<'a> Classifier<'a> {
    pub fn new(root: &'a Path, folder: &'a Path, command: &'a str, env: &'a EnvChanges) -> Self {
        Self { project: ProjectFiles::new(root, folder, command, env), suspicions: &SUSPICIONS }
    }

    /// Has it look for nothing that the machine lacks, for code that ran confined. To confirm that, it
    /// would connect to the ports and start the programs that such code names.
    pub fn unsuspecting(self) -> Self {
        Self { suspicions: &[], ..self }
    }

    pub fn of_test(&self, symptom: &Symptom, unit: Unit, file: Option<&Path>, name: &str) -> Cause {
        let mut case = self.case(symptom, unit, file);
        let in_message;
        if case.frames.is_empty() && case.error.contains("File \"") {
            in_message = symptom::frames_in(case.error, self.project.folder);
            case.frames = &in_message;
        }
        let is_runners_call = unit != Unit::Test || symptom.presumed.is_some();
        if let Some(cause) = golden::suspect(&case).filter(|_| !is_runners_call) {
            return cause;
        }
        let found = match symptom.assertion {
            true => variable::suspect_guard(&case),
            false => self.suspicions.iter().find_map(|suspect| suspect(&case)),
        };
        match (found, &symptom.presumed) {
            (Some(Cause::Missing(missing)), _) if case.is_about(&missing, name) => Cause::Behaviour,
            (Some(missing @ Cause::Missing(_)), _) => missing,
            (_, Some(presumed)) => presumed.clone(),
            (found, None) => found.unwrap_or_else(|| blame::of(&case)),
        }
    }

    pub fn of_command(&self, symptom: &Symptom, exit: &Termination) -> Cause {
        let presumed = symptom.presumed.clone().unwrap_or(Cause::Behaviour);
        if symptom.error.is_empty() {
            return presumed;
        }
        let frames = symptom::frames_in(&symptom.error, self.project.folder);
        let case = self.case(symptom, Unit::Command, None);
        let case = Case { frames: &frames, exit: Some(exit), ..case };
        let mut found = self.suspicions.iter().filter_map(|suspect| suspect(&case));
        match found.find(|cause| matches!(cause, Cause::Missing(_))) {
            Some(missing) => missing,
            None if program::lacks_own_script(&case) => Cause::Broken,
            None => presumed,
        }
    }

    fn case<'c>(&'c self, symptom: &'c Symptom, unit: Unit, file: Option<&'c Path>) -> Case<'c> {
        let error = if symptom.error.is_empty() { &symptom.message } else { &symptom.error };
        let claims = if symptom.assertion { String::new() } else { claims_in(error) };
        let frames = &symptom.frames;
        Case { project: &self.project, symptom, unit, file, error, claims, frames, exit: None }
    }
}

fn claims_in(error: &str) -> String {
    let compares = pattern!(
        r"(?i)\b(assert\w*|expected|want(ed)?|got|actual)\b|^\s*(left|right|received):",
        r"|^\s*(--- FAIL|FAIL\b|not ok|ok |PASS|>? ?\d* +\||[-+] |raise |throw )",
    );
    let expects_success = pattern!(r"(?i)\b(no err|nil\b)");
    let is_claim = |line: &&str| !compares.is_match(line) || expects_success.is_match(line);
    error.lines().filter(is_claim).collect::<Vec<_>>().join("\n")
}

impl Case<'_> {
    /// Tells whether the error's claims hold any of `words`. This spares compiling a pattern that
    /// cannot match.
    fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.claims.contains(word))
    }

    /// Returns the first group that matched in the error's claims.
    fn capture(&self, pattern: &regex::Regex) -> Option<&str> {
        first_group(&pattern.captures(&self.claims)?)
    }

    /// Returns the frames in the project's own files, innermost first.
    fn own_frames(&self) -> impl Iterator<Item = &Frame> {
        self.frames.iter().filter(|frame| self.project.owns(&frame.file))
    }

    fn test_source(&self) -> std::rc::Rc<str> {
        let file = self.file.or_else(|| Some(&self.own_frames().last()?.file));
        file.map(|file| self.project.source(file)).unwrap_or_default()
    }

    /// Tells whether the test means the thing to be missing, to see how the code copes.
    fn is_about(&self, missing: &Missing, test_name: &str) -> bool {
        use MissingKind::{Program, Service, Variable};
        if self.unit != Unit::Test || !matches!(missing.kind, Variable | Service | Program) {
            return false;
        }
        let says_so = pattern!(
            r"(?i)defaults?[_ ]?(to|when|if)|falls?[_ ]?back|unset|not[_ ]?set|absent|unreachable",
            r"|unavailable|offline|is[_ ]?down|graceful",
        );
        let expects_error = pattern!(r"(?i)raises\w*\(|\.rejects\b|toThrow|\.throws\(");
        let mut in_test = self.frames.iter().filter(|it| Some(it.file.as_path()) == self.file);
        says_so.is_match(test_name)
            || in_test.any(|frame| expects_error.is_match(&self.project.lines_up_to(frame, 2)))
    }

    /// Tells whether the project itself, or a mock, raised the error. Then it says nothing of what
    /// is outside.
    fn is_raised_on_purpose(&self) -> bool {
        let Some(innermost) = self.frames.first() else { return false };
        let raises = pattern!(r"\braise\b|\bthrow\b|Error\(|side_effect");
        innermost.file.ends_with("unittest/mock.py")
            || (self.project.owns(&innermost.file)
                && raises.is_match(&self.project.lines_up_to(innermost, 1)))
    }
}

fn first_group<'t>(found: &regex::Captures<'t>) -> Option<&'t str> {
    found.iter().skip(1).flatten().next().map(|group| group.as_str())
}

fn missing(kind: MissingKind, name: &str, evidence: String, remedy: String) -> Cause {
    Cause::Missing(Missing { kind, name: name.to_owned(), evidence, remedy })
}

fn compile(pattern: &str) -> regex::Regex {
    let classes =
        [(r"\w", "[0-9A-Za-z_]"), (r"\d", "[0-9]"), (r"\s", r"[ \t\n]"), (r"\b", r"(?-u:\b)")];
    let ascii = classes.iter().fold(pattern.to_owned(), |text, (from, to)| text.replace(from, to));
    regex::Regex::new(&ascii).expect("our own patterns are valid")
}
