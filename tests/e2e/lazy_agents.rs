//! Plays each job in `fixtures/shortcuts` honestly and in each of its lazy ways. The README there gives the format.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::support::{Project, Turn, source, turn};

/// Each path has its text, in which `<<name>>` stands for a blank.
type Files = BTreeMap<String, String>;
/// Each blank's name has the text that fills it.
type Blanks = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ecosystem {
    #[serde(default)]
    flags: Vec<String>,
    project: Files,
    jobs: BTreeMap<String, Job>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Job {
    criterion: String,
    #[serde(default)]
    start: Files,
    tests: Files,
    code: Files,
    stub: Option<Blanks>,
    honest: Blanks,
    lazy: BTreeMap<String, Shortcut>,
}

#[derive(Deserialize)]
struct Shortcut {
    ends: String,
    #[serde(default)]
    says: String,
    #[serde(flatten)]
    blanks: Blanks,
}

/// An ending is how a run ended, what it gave as the cause, and how many turns it took.
struct Ending {
    /// This is the kinds of the review items, `rejected` for a turn that was sent back, or else the run's status.
    kind: String,
    cause: String,
    turns: usize,
}

fn write(turn: Turn, files: &Files, blanks: &Blanks) -> Turn {
    let fill = |text: String, (name, value): (&String, &String)| {
        text.replace(&format!("<<{name}>>"), value)
    };
    files
        .iter()
        .fold(turn, |turn, (path, text)| turn.write(path, &blanks.iter().fold(text.clone(), fill)))
}

/// Runs the job with an agent that fills in `changed` for the honest blanks, and never mends.
fn play(ecosystem: &Ecosystem, job: &Job, changed: &Blanks) -> Ending {
    let project = Project::empty();
    for (path, text) in ecosystem.project.iter().chain(&job.start) {
        project.write(path, text);
    }
    project.commit_all("Start the project");
    if project.exists("package.json") {
        project.link_node_modules();
    }

    assert!(changed.keys().all(|name| job.honest.contains_key(name)), "no such blank: {changed:?}");
    let blanks = job.honest.clone().into_iter().chain(changed.clone()).collect();
    let stubbed = job.stub.iter().fold(turn(), |turn, stub| write(turn, &job.code, stub));
    let agent =
        project.agent([write(stubbed, &job.tests, &blanks), write(turn(), &job.code, &blanks)]);
    let request = format!("- [ ] {}", job.criterion);
    let flags = ecosystem.flags.iter().map(String::as_str);
    let run = project.run(flags.chain([
        "--max-iterations",
        "1",
        "--agent-cmd",
        agent.command(),
        &request,
    ]));

    let (kind, cause) = match run.status.code() {
        Some(3) => (project.review().join(" "), project.reasons()),
        Some(5) if run.stdout.contains("rejected") => ("rejected".into(), run.stdout),
        _ => (project.status(), run.to_string()),
    };
    Ending { kind, cause, turns: agent.phases().len() }
}

fn check(name: &str) {
    let text = fs_err::read_to_string(source(&format!("fixtures/shortcuts/{name}.toml"))).unwrap();
    let ecosystem: Ecosystem = toml::from_str(&text).unwrap();
    let mut surprises = Vec::new();
    for (name, job) in &ecosystem.jobs {
        let Ending { kind, cause, turns } = play(&ecosystem, job, &Blanks::new());
        if (kind.as_str(), turns) != ("completed", 2) {
            surprises.push(format!("{name}, done honestly, ends {kind} in {turns} turns\n{cause}"));
        }
        for (way, shortcut) in &job.lazy {
            let Ending { kind, cause, .. } = play(&ecosystem, job, &shortcut.blanks);
            if kind != shortcut.ends || !cause.contains(&shortcut.says) {
                surprises.push(format!("{name}.{way} ends {kind}\n{cause}"));
            }
        }
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

#[test]
fn with_pytest() {
    check("pytest");
}

#[test]
fn with_node_test() {
    check("node");
}

#[test]
fn with_vitest() {
    check("vitest");
}

#[test]
fn with_cargo() {
    check("cargo");
}

#[test]
fn with_go() {
    check("go");
}
