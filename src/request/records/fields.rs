//! This module knows what the tools call a task's fields. Names are compared without case or
//! punctuation, so `dependsOn` is `depends_on`.

use serde_json::Value;

const TITLE: &str =
    "title name task summary feature story subject description desc text content criterion";
const ID: &str = "id key taskid storyid featureid";
const DONE_FLAG: &str = "passes passed passing done completed complete checked implemented";
const STATUS: &str = "status state";
const PRIORITY: &str = "priority prio";
const DEPENDENCIES: &str =
    "dependencies dependson depends deps blockedby after needs requires prerequisites";
const CRITERIA: &str = "acceptancecriteria acceptance criteria successcriteria";
const SUBTASKS: &str = "subtasks children";
/// These name a list of tasks. Where a file has several, the first is the one to work on.
pub const LISTS: &str =
    "userstories stories tasks features issues tickets todos items requirements";
/// These fields say nothing about the work.
const BOOKKEEPING: &str = "createdat updatedat closedat startedat completedat created updated createdby \
    assignee owner parentid contenthash sourcerepo dependencycount dependentcount commentcount \
    compactionlevel originalsize";

const DONE: &str = "done completed complete closed passing passed passes pass finished resolved \
    implemented verified shipped merged true yes";
const DROPPED: &str =
    "cancelled canceled deferred tombstone wontfix wontdo skipped dropped obsolete duplicate";
const OPEN: &str = "todo pending open backlog inprogress doing next blocked planned";
const PRIORITIES: [&str; 5] = [
    "critical highest urgent blocker",
    "high must",
    "medium normal should",
    "low could",
    "lowest backlog",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Open,
    Done,
    /// The task is cancelled or put off.
    Dropped,
}

impl State {
    /// Returns the state that `word` names, as a status or as the name of a list.
    pub fn named(word: &str) -> Option<Self> {
        let states = [(DONE, Self::Done), (DROPPED, Self::Dropped), (OPEN, Self::Open)];
        states.into_iter().find_map(|(words, state)| is_among(word, words).then_some(state))
    }
}

/// A link names another task, by its id or its title.
pub enum Link {
    WaitsFor(String),
    PartOf(String),
}

/// A record is one task as its file has it: an object, or only a title.
#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a Value);

impl<'a> Record<'a> {
    /// Returns the fields that have one of `names`, in the order of those.
    pub fn fields(self, names: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        names
            .split(' ')
            .flat_map(move |name| self.all().filter(move |(key, _)| is_among(key, name)))
    }

    pub fn all(self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    fn text(self, names: &'a str) -> Option<String> {
        self.fields(names).find_map(|(_, value)| line(value))
    }

    pub fn id(self) -> Option<String> {
        self.text(ID)
    }

    pub fn title(self) -> Option<String> {
        let title = if self.0.is_string() { line(self.0) } else { self.text(TITLE) }?;
        // A name such as `cli_add` does not say what is to be so.
        let is_slug = !title.contains(' ') && title.contains(['_', '-']);
        match self.text("description").filter(|more| is_slug && *more != title) {
            Some(more) => Some(format!("{title}: {more}")),
            None => Some(title),
        }
    }

    pub fn project(self) -> Option<String> {
        self.text("project projectname name title")
    }

    pub fn state(self) -> Option<State> {
        // Beads keeps its memories and messages among its issues.
        let is_no_task = self.0.get("_type").is_some_and(|kind| kind != "issue");
        let status = self.text(STATUS).map(|word| State::named(&word).unwrap_or(State::Open));
        let flag = self.fields(DONE_FLAG).find_map(|(_, flag)| line(flag));
        match (flag, status) {
            _ if is_no_task => Some(State::Dropped),
            (Some(flag), _) if is_among(&flag, "true yes") => Some(State::Done),
            (_, Some(State::Dropped)) => status,
            (Some(flag), _) if is_among(&flag, "false no") => Some(State::Open),
            (flag, _) => status.or(flag.map(|_| State::Open)),
        }
    }

    /// Returns the priority. The lowest number is taken first.
    pub fn priority(self) -> Option<f64> {
        let text = self.text(PRIORITY)?;
        let named = (0..).zip(PRIORITIES).find(|(_, words)| is_among(&text, words));
        named.map(|(rank, _)| f64::from(rank)).or(text.trim_start_matches(['P', 'p']).parse().ok())
    }

    pub fn is_epic(self) -> bool {
        self.text("issuetype type").is_some_and(|kind| is_among(&kind, "epic"))
    }

    /// Tells whether the record says what it waits for, if only that it is nothing.
    pub fn gives_order(self) -> bool {
        self.fields(DEPENDENCIES).next().is_some()
    }

    pub fn links(self) -> Vec<Link> {
        let link = |value: &Value| {
            let record = Record(value);
            let name = line(value).or_else(|| record.text("dependsonid id taskid"))?;
            match record.text("type dependencytype") {
                Some(kind) if is_among(&kind, "parentchild") => Some(Link::PartOf(name)),
                Some(kind) if !is_among(&kind, "blocks blockedby conditionalblocks waitsfor") => {
                    None
                }
                _ => (!is_among(&name, "none")).then_some(Link::WaitsFor(name)),
            }
        };
        let links = |(_, value): (_, &Value)| match value {
            Value::Array(values) => values.iter().filter_map(link).collect(),
            Value::String(names) => names.split(',').filter_map(|it| link(&it.into())).collect(),
            _ => Vec::from_iter(link(value)),
        };
        self.fields(DEPENDENCIES).flat_map(links).collect()
    }

    /// Returns the record's own list of acceptance criteria, with its field's name.
    pub fn criteria(self) -> Option<(&'a str, &'a Vec<Value>)> {
        self.fields(CRITERIA).find_map(|(key, value)| Some((key, value.as_array()?)))
    }

    /// Tells whether the record holds a list of tasks in their own right, and not of subtasks.
    pub fn is_phase(self) -> bool {
        self.subtasks().is_some_and(|(key, _)| !is_among(key, SUBTASKS))
    }

    /// Returns the tasks that the record is made of, with their field's name.
    pub fn subtasks(self) -> Option<(&'a str, &'a Vec<Value>)> {
        let lists = self.fields(SUBTASKS).chain(self.fields(LISTS));
        let mut lists = lists.filter_map(|(key, value)| Some((key, value.as_array()?)));
        // Under a task, bare texts are steps to take. Under a phase, they are its tasks.
        let is_bare = self.state().is_none() && self.criteria().is_none();
        lists.find(|(key, list)| {
            let is_named = is_bare && is_among(key, "tasks stories userstories features");
            list.iter().any(|it| is_named || it.is_object() && Record(it).title().is_some())
        })
    }

    /// Returns all that the record says beyond its title, its state, its order and its parts.
    pub fn detail(self) -> String {
        let title = self.title().unwrap_or_default();
        let parts = [self.criteria(), self.subtasks()].map(|part| part.map(|(key, _)| key));
        let is_read = |key: &str, value: &Value| {
            [ID, DONE_FLAG, STATUS, PRIORITY, DEPENDENCIES, BOOKKEEPING]
                .iter()
                .any(|it| is_among(key, it))
                || parts.contains(&Some(key))
                || is_among(key, TITLE) && line(value).is_some_and(|text| title.contains(&text))
        };
        let rest = self.all().filter(|(key, value)| !is_read(key, value));
        rest.filter_map(|(key, value)| shown(key, value)).collect::<Vec<_>>().join("\n")
    }
}

/// Returns a field as the agent is to read it, unless it is empty.
pub fn shown(key: &str, value: &Value) -> Option<String> {
    let text =
        |value: &Value| value.as_str().map_or_else(|| value.to_string(), |it| it.trim().to_owned());
    let text = match value {
        Value::Null => String::new(),
        Value::Array(values) => values.iter().map(|it| format!("\n- {}", text(it))).collect(),
        _ => format!(" {}", text(value)),
    };
    (!matches!(text.trim(), "" | "{}")).then(|| format!("{key}:{text}"))
}

/// Returns a text, number or flag on one line, unless it is empty.
pub fn line(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => crate::request::lines::tidy(text),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return None,
    };
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    (!lines.is_empty()).then(|| lines.join(" "))
}

fn is_among(name: &str, names: &str) -> bool {
    let letters = || name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
    names.split(' ').any(|known| letters().eq(known.chars()))
}
