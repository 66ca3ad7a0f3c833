//! This module reads as much of a Makefile or a justfile as it takes to see what a recipe runs.

#[derive(Debug, Clone, Copy)]
pub enum TaskRunner {
    Make,
    Just,
}

impl TaskRunner {
    pub const ALL: [Self; 2] = [Self::Make, Self::Just];

    pub fn program(self) -> &'static str {
        match self {
            Self::Make => "make",
            Self::Just => "just",
        }
    }

    /// Returns the names of its file, in the order in which it looks for them.
    pub fn files(self) -> [&'static str; 3] {
        match self {
            Self::Make => ["GNUmakefile", "makefile", "Makefile"],
            Self::Just => ["justfile", "Justfile", ".justfile"],
        }
    }

    pub fn any_reads(file_name: &str) -> bool {
        Self::ALL.iter().any(|runner| runner.files().contains(&file_name))
    }
}

#[derive(Default)]
pub struct Recipes {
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
                if let Some(rule) = recipes.rules.last_mut() {
                    rule.lines.push(line.trim().to_owned());
                }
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

    /// Returns the recipe that runs when none is named.
    pub fn first(&self) -> Option<&str> {
        let mut names = self.rules.iter().flat_map(|rule| &rule.names);
        names.find(|name| !name.starts_with('.')).map(String::as_str)
    }

    pub fn prerequisites(&self, name: &str) -> Vec<&str> {
        self.named(name).flat_map(|rule| &rule.prerequisites).map(String::as_str).collect()
    }

    /// Returns a recipe's lines, with a variable that stands for the program filled in. Other
    /// variables stay, since they often list source files, which honest work adds to.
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

    /// Returns each assignment's name and value.
    pub fn variables(&self) -> &[(String, String)] {
        &self.variables
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.names.iter().any(|it| it == name))
    }
}
