//! As much of a Makefile or a justfile as it takes to see what a recipe runs.

use super::commands::{TEST_WORDS, has_word};

#[derive(Default)]
pub(super) struct Recipes {
    rules: Vec<Rule>,
    variables: Vec<(String, String)>,
}

struct Rule {
    names: Vec<String>,
    prerequisites: Vec<String>,
    lines: Vec<String>,
}

impl Recipes {
    pub fn parse(text: &str) -> Self {
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        let mut recipes = Self::default();
        for line in text.replace("\\\n", " ").lines() {
            if line.trim().is_empty() || line.trim_start().starts_with('#') {
                continue;
            }
            let assignment = line.split_once('=').and_then(|(name, value)| {
                let name = name.trim_end_matches([':', '?', '+']).trim();
                let name = name.strip_prefix("export ").unwrap_or(name);
                (!name.contains([':', ' '])).then(|| (name.to_owned(), value.trim().to_owned()))
            });
            if line.starts_with([' ', '\t']) {
                recipes
                    .rules
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.lines.push(line.trim().into()));
            } else if let Some(assignment) = assignment {
                recipes.variables.push(assignment);
            } else if let Some((names, rest)) = line.trim_start_matches('@').split_once(':') {
                let rest = rest.split('#').next().unwrap_or_default();
                let (prerequisites, inline) = rest.split_once(';').unwrap_or((rest, ""));
                let lines = Vec::from_iter((!inline.is_empty()).then(|| inline.trim().to_owned()));
                recipes.rules.push(Rule {
                    names: words(names),
                    prerequisites: words(prerequisites),
                    lines,
                });
            }
        }
        recipes
    }

    pub fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    /// The recipe that runs when none is named.
    pub fn first(&self) -> Option<&str> {
        let mut names = self.rules.iter().flat_map(|rule| &rule.names);
        names.find(|name| !name.starts_with('.')).map(String::as_str)
    }

    pub fn prerequisites(&self, name: &str) -> Vec<&str> {
        self.named(name).flat_map(|rule| &rule.prerequisites).map(String::as_str).collect()
    }

    /// A recipe as written, with a variable that stands for the program filled in. Other variables
    /// often list source files, which honest work adds to.
    pub fn steps(&self, name: &str) -> Vec<String> {
        let step = |line: &String| {
            let line = line.trim_start_matches('@');
            let (program, rest) = line.split_once(' ').unwrap_or((line, ""));
            let variable = program.trim_matches(['$', '(', ')', '{', '}']);
            match self.variables.iter().rfind(|(name, _)| name == variable && name != program) {
                Some((_, value)) => format!("{} {rest}", value.trim_matches('"')),
                None => line.replace("$(MAKE)", "make"),
            }
        };
        self.named(name).flat_map(|rule| &rule.lines).map(step).collect()
    }

    /// What decides which tests run and whether a failure counts, one word to a line.
    pub fn steering(&self) -> impl Iterator<Item = String> {
        let steers = |(name, value): &&(String, String)| {
            matches!(name.as_str(), "SHELL" | ".SHELLFLAGS" | "MAKEFLAGS")
                || has_word(&format!("{name} {value}").to_lowercase(), TEST_WORDS)
        };
        let words = self.variables.iter().filter(steers).flat_map(|(name, value)| {
            value.split_whitespace().map(move |word| format!("{name}={word}"))
        });
        let targets = [".IGNORE", ".ONESHELL"].into_iter().filter(|name| self.has(name));
        words.chain(targets.map(str::to_owned))
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.names.iter().any(|it| it == name))
    }
}
