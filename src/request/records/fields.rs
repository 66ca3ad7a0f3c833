//! This module knows what the tools call a task's fields. Names are compared without case or
//! punctuation, so `dependsOn` is `depends_on`.

use serde_json::Value;

const TITLE: &str =
    "title name task summary feature story subject description desc text content criterion";
const ID: &str = "id key taskid storyid featureid";
const DONE_FLAG: &str = "passes passed passing done completed complete checked implemented finished \
    resolved closed isdone iscompleted iscomplete completedat closedat";
const STATUS: &str = "status state";
const PRIORITY: &str = "priority prio";
const DEPENDENCIES: &str =
    "dependencies dependson depends deps blockedby after needs requires prerequisites";
/// These name the tasks that wait for this one.
const DEPENDANTS: &str = "blocks blocking unblocks";
const CRITERIA: &str = "acceptancecriteria acceptance criteria successcriteria";
const SUBTASKS: &str = "subtasks children";
/// These name a list of tasks. Where a file has several, the first is the one to work on.
pub const LISTS: &str =
    "userstories stories tasks features issues tickets todos items requirements";
/// These fields say nothing about the work.
const BOOKKEEPING: &str = "createdat updatedat startedat created updated createdby \
    assignee owner parentid contenthash sourcerepo dependencycount dependentcount commentcount \
    compactionlevel originalsize";

const DONE: &str = "done completed complete closed passing passed passes pass finished resolved \
    implemented verified shipped merged fixed solved released delivered true yes";
const DROPPED: &str = "cancelled canceled tombstone wontfix wontdo notplanned skipped dropped abandoned obsolete duplicate";
const DEFERRED: &str = "deferred postponed";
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
    /// The task is cancelled, so nothing waits for it.
    Dropped,
    /// The task is put off, and so is whatever waits for it.
    Deferred,
}

impl State {
    /// Returns the state that `word` names, as a status or as the name of a list.
    pub fn named(word: &str) -> Option<Self> {
        let states = [
            (DONE, Self::Done),
            (DROPPED, Self::Dropped),
            (DEFERRED, Self::Deferred),
            (OPEN, Self::Open),
        ];
        states.into_iter().find_map(|(words, state)| is_one_of(word, words).then_some(state))
    }

    pub fn is_wanted(self) -> bool {
        matches!(self, Self::Open | Self::Done)
    }
}

/// A reference names another task, by its id or its title.
pub enum TaskReference {
    WaitsFor(String),
    Blocks(String),
    PartOf(String),
}

/// This says how a task stands to its parent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nesting {
    TopLevel,
    Subtask,
    Criterion,
}

/// A record is one task as its file has it: an object, or only a title.
#[derive(Clone, Copy)]
pub struct TaskRecord<'a>(pub &'a Value);

impl<'a> TaskRecord<'a> {
    /// Returns the fields that have one of `names`, in the order of those.
    pub fn fields(self, names: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        names
            .split(' ')
            .flat_map(move |name| self.all().filter(move |(key, _)| is_one_of(key, name)))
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
        let named = |word: &str| State::named(word).or(is_tick(word).then_some(State::Done));
        let status = self.text(STATUS).map(|word| named(&word).unwrap_or(State::Open));
        let flag = self.text(DONE_FLAG);
        match (flag.as_deref(), status) {
            _ if is_no_task => Some(State::Dropped),
            // A date stays when a task is reopened or cancelled.
            (Some(flag), _) if is_date(flag) => status.or(Some(State::Done)),
            (Some(flag), _) if flag == "1" || named(flag) == Some(State::Done) => Some(State::Done),
            (_, Some(State::Dropped | State::Deferred)) => status,
            (Some(flag), _) if is_one_of(flag, "false no 0") => Some(State::Open),
            (flag, _) => status.or(flag.map(|_| State::Open)),
        }
    }

    /// Returns the priority. The lowest number is taken first.
    pub fn priority(self) -> Option<f64> {
        let text = self.text(PRIORITY)?;
        let named = (0..).zip(PRIORITIES).find(|(_, words)| is_one_of(&text, words));
        named.map(|(rank, _)| f64::from(rank)).or(text.trim_start_matches(['P', 'p']).parse().ok())
    }

    pub fn is_epic(self) -> bool {
        self.text("issuetype type").is_some_and(|kind| is_one_of(&kind, "epic"))
    }

    /// Tells whether the record says what it waits for, if only that it is nothing.
    pub fn gives_order(self) -> bool {
        self.fields(DEPENDENCIES).next().is_some()
    }

    pub fn links(self) -> Vec<TaskReference> {
        let link = |value: &Value| {
            let record = TaskRecord(value);
            let name = line(value).or_else(|| record.text("dependsonid id taskid"))?;
            match record.text("type dependencytype") {
                Some(kind) if is_one_of(&kind, "parentchild") => Some(TaskReference::PartOf(name)),
                Some(kind) if !is_one_of(&kind, "blocks blockedby conditionalblocks waitsfor") => {
                    None
                }
                _ => (!is_one_of(&name, "none")).then_some(TaskReference::WaitsFor(name)),
            }
        };
        let links = |(_, value): (&str, &Value)| match value {
            Value::Array(values) => values.iter().filter_map(link).collect(),
            Value::String(names) => names.split(',').filter_map(|it| link(&it.into())).collect(),
            _ => Vec::from_iter(link(value)),
        };
        let reversed = self.fields(DEPENDANTS).flat_map(links).filter_map(|link| match link {
            TaskReference::WaitsFor(name) => Some(TaskReference::Blocks(name)),
            _ => None,
        });
        self.fields(DEPENDENCIES).flat_map(links).chain(reversed).collect()
    }

    /// Returns the record's lists of subtasks and of acceptance criteria, each with its field's name.
    pub fn parts(self) -> Vec<(Nesting, &'a str, &'a Vec<Value>)> {
        let lists = |names, place| {
            self.fields(names).filter_map(move |(key, it)| Some((place, key, it.as_array()?)))
        };
        // Under a task, bare texts in a list of tasks are steps to take. Under a phase, they are its tasks.
        let is_phase =
            self.state().is_none() && lists(CRITERIA, Nesting::Criterion).next().is_none();
        let tasks = lists(LISTS, Nesting::Subtask).filter(|(_, key, list)| {
            let are_tasks = is_phase && is_one_of(key, "tasks stories userstories features");
            list.iter().any(|it| are_tasks || it.is_object() && TaskRecord(it).title().is_some())
        });
        let subtasks = lists(SUBTASKS, Nesting::Subtask)
            .filter(|(.., list)| list.iter().any(|it| TaskRecord(it).title().is_some()));
        subtasks.chain(tasks).chain(lists(CRITERIA, Nesting::Criterion)).collect()
    }

    pub fn has_parts(self, place: Nesting) -> bool {
        self.parts().iter().any(|part| part.0 == place)
    }

    /// Tells whether the record words its acceptance criteria as prose, which is its detail.
    pub fn has_criteria_in_prose(self) -> bool {
        self.text(CRITERIA).is_some()
    }

    /// Tells whether the record holds a list of tasks in their own right, and not of subtasks.
    pub fn is_phase(self) -> bool {
        self.parts().iter().any(|(_, key, _)| is_one_of(key, LISTS))
    }

    /// Returns all that the record says beyond its title, its state, its order and its parts.
    pub fn detail(self) -> String {
        let title = self.title().unwrap_or_default();
        let parts = self.parts();
        let is_read = |key: &str, value: &Value| {
            [ID, DONE_FLAG, STATUS, PRIORITY, DEPENDENCIES, BOOKKEEPING]
                .iter()
                .any(|it| is_one_of(key, it))
                || parts.iter().any(|part| part.1 == key)
                || is_one_of(key, TITLE) && line(value).is_some_and(|text| title.contains(&text))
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

/// Tells whether a field of this name holds a task's parts.
pub fn names_parts(key: &str) -> bool {
    [CRITERIA, SUBTASKS].iter().any(|names| is_one_of(key, names))
}

/// Tells whether a field of this name holds a list of tasks, or of a task's parts.
pub fn names_list(key: &str) -> bool {
    names_parts(key) || is_one_of(key, LISTS) || State::named(key).is_some()
}

/// Tells whether a field of this name makes an object a record.
pub fn is_known(key: &str) -> bool {
    names_list(key) || [TITLE, ID, DONE_FLAG, STATUS].iter().any(|names| is_one_of(key, names))
}

fn is_tick(text: &str) -> bool {
    is_one_of(text, "x y") || text.starts_with(['✅', '✔', '✓', '☑'])
}

/// Tells whether `text` opens with a date in figures, whichever way round.
fn is_date(text: &str) -> bool {
    let parts = text.split(['-', '/', '.']).take(3);
    parts.filter(|it| it.starts_with(|c: char| c.is_ascii_digit())).count() == 3
}

fn is_one_of(name: &str, names: &str) -> bool {
    let letters = || name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
    names.split(' ').any(|known| letters().eq(known.chars()))
}
