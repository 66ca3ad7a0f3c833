//! This module reads as much of a Makefile or a justfile as it takes to see what a recipe runs.

/// Variables that name each other may do so for ever.
const DEEPEST: usize = 4;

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

    /// Tells whether the file holds recipes, as a runner's own does and those that it includes.
    pub fn any_reads(file_name: &str) -> bool {
        Self::ALL.iter().any(|runner| runner.files().contains(&file_name))
            || [".mk", ".just"].iter().any(|extension| file_name.ends_with(extension))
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
                let name = name.trim_start_matches("override ").trim_start_matches("export ");
                (!name.contains([':', ' '])).then(|| (name.to_owned(), value.trim().to_owned()))
            });
            // In a conditional of make's, an assignment may be indented. A shell's has no space in it.
            let is_indented_assignment =
                assignment.as_ref().is_some_and(|(name, _)| line.contains(&format!("{name} ")));
            if line.starts_with([' ', '\t']) && !is_indented_assignment {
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

    /// Parses `text` with the files that it includes. `read` gives the text of a path or a pattern.
    pub fn with_includes(text: &str, read: &dyn Fn(&str) -> String) -> Self {
        let (mut all, mut latest) = (text.to_owned(), text.to_owned());
        let mut seen = std::collections::BTreeSet::new();
        loop {
            let known = Self::parse(&all);
            let included = latest.lines().filter_map(|line| {
                let (word, paths) = line.trim_start().split_once(' ')?;
                let is_include =
                    ["include", "-include", "sinclude", "import", "import?"].contains(&word);
                is_include.then(|| known.expand(paths, DEEPEST))
            });
            let included: Vec<_> = included.collect();
            let paths = included.iter().flat_map(|it| it.split([' ', '"', '\'']));
            let new = paths.filter(|path| !path.is_empty() && seen.insert(path.to_string()));
            latest = new.map(|path| format!("\n{}", read(path))).collect();
            if latest.is_empty() {
                return known;
            }
            all += &latest;
        }
    }

    /// Returns the recipes as a shell would get them, as far as the text shows.
    pub fn expanded(self) -> Self {
        let words = |words: &[String]| {
            self.expand(&words.join(" "), DEEPEST).split_whitespace().map(str::to_owned).collect()
        };
        let line = |line: &String| {
            self.expand(line, DEEPEST).trim_start_matches(['@', '-', '+', ' ']).to_owned()
        };
        let rules = self.rules.iter().map(|rule| Rule {
            names: words(&rule.names),
            prerequisites: words(&rule.prerequisites),
            lines: rule.lines.iter().map(line).collect(),
        });
        Self { rules: rules.collect(), variables: Vec::new() }
    }

    /// Fills in each `$(NAME)`, `${NAME}` and `{{name}}`. One that is not known becomes a shell's variable.
    fn expand(&self, text: &str, depth: usize) -> String {
        let pairs = [("$$", ""), ("$(", ")"), ("${", "}"), ("{{", "}}")].into_iter();
        let first = pairs.filter_map(|pair| Some((text.find(pair.0)?, pair))).min();
        let Some((at, (open, close))) = first else { return text.to_owned() };
        let (before, rest) = (&text[..at], &text[at + open.len()..]);
        if open == "$$" {
            return format!("{before}${}", self.expand(rest, depth));
        }
        let is_balanced = |end: &usize| {
            rest[..*end].matches(['(', '{']).count() == rest[..*end].matches([')', '}']).count()
        };
        let Some(end) = rest.match_indices(close).map(|(end, _)| end).find(is_balanced) else {
            return text.to_owned();
        };
        let name = rest[..end].trim();
        let assigned =
            self.variables.iter().rfind(|(known, _)| known == name).filter(|_| depth > 0);
        let value = match (name.split_once(' '), assigned) {
            (_, Some((_, value))) => {
                let value = value.split(" #").next().unwrap_or_default();
                self.expand(
                    if open == "{{" { value.trim_matches(['"', '\'']) } else { value },
                    depth - 1,
                )
            }
            (Some(("shell", command)), _) => format!("$({})", self.expand(command, depth)),
            (Some(("wildcard", pattern)), _) => self.expand(pattern, depth),
            _ if name == "MAKE" => "make".to_owned(),
            _ if name == "CURDIR" => ".".to_owned(),
            _ => format!("${{{}}}", crate::text::words(name).next().unwrap_or("_")),
        };
        [before, &value, &self.expand(&rest[end + close.len()..], depth)].concat()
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
