//! A child agent works in a private lane, apart from the user.

mod keeping;
mod landing;
mod parking;
mod placement;
mod queue;

use crate::support::{Project, json_lines, multipliers};

const SHELL_GATE: &str = "for test in tests/*.sh; do sh $test; done";

fn shell() -> Project {
    Project::shell().in_lanes()
}

fn pytest() -> Project {
    Project::fixture("pytest").in_lanes()
}

/// Returns a request of `number` criteria that are known to be independent, so that no plan turn is given.
fn independent(number: usize) -> String {
    multipliers(&vec!["(after: none)"; number])
}

#[test]
fn the_agent_and_the_gates_work_elsewhere_and_the_lane_is_gone_afterwards() {
    let project = shell();
    let seen = project.outside("seen");
    let note =
        format!("echo \"$AUTO_LOOP_LANE $PWD $(git branch --show-current)\" >>{}", seen.display());
    let agent = project
        .multiplier(&format!("*) {note}; user 'test -z \"$(git status --short)\"' || exit ;;"));
    let gate = format!("{note}; set -e; {SHELL_GATE}");
    project
        .multiply(&agent, &["--test", &gate], &independent(2))
        .exits(0)
        .stdout_has("private copy");

    assert_eq!(agent.turns(), "red-1 green-1 red-2 green-2");
    let seen = project.read(seen);
    let first = seen.lines().next().unwrap();
    let [lane, folder, branch] = Vec::from_iter(first.split(' '))[..] else { panic!("{seen}") };
    assert!(seen.lines().all(|line| line == first), "{seen}");
    assert_eq!((lane, branch), ("1", "main"));
    assert!(!folder.starts_with(project.root().to_str().unwrap()) && !project.exists(folder));
    assert!(project.is_clean() && project.exists(".auto-loop/logs/001-red-agent.log"));
    assert_eq!(project.git(["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    project.assert_every_commit_passes(SHELL_GATE);
}

#[test]
fn every_path_and_command_that_an_instruction_names_works_in_the_lane() {
    let project = shell();
    let agent = project.multiplier(
        r#"green-1) once && exit
            log=$(echo "$told" | sed -n 's/.*Full output: `\(.*\)`.*/\1/p')
            grep -q failed "$log" && grep -q times1 .auto-loop/request.md .auto-loop/checkpoint.json || exit
            auto-loop --status | grep -q 'GREEN' && auto-loop describe 'Double a number' ;;
        red-2) touch .auto-loop/stop ;;"#,
    );
    project.multiply(&agent, &[], &independent(2)).exits(4);
    assert_eq!(agent.turns(), "red-1 green-1 green-1 red-2");
    assert_eq!(project.subjects().last().unwrap(), "Double a number");

    let folder = project.checkpoint()["lanes"][0]["folder"].as_str().unwrap().to_owned();
    project
        .run(["--status"])
        .exits(0)
        .stdout_has(&folder)
        .stdout_has("unfinished: tests/times2.sh");
    project.run(["--resume"]).exits(0);
    assert_eq!(agent.turns_of(2), "red green");
}

#[test]
fn a_gate_that_names_the_users_folder_runs_the_lanes_code() {
    let project = shell();
    let gate = format!("cd {}; set -e; {SHELL_GATE}", project.root().display());
    project.multiply(&project.multiplier(""), &["--test", &gate], &independent(1)).exits(0);
}

#[test]
fn a_careless_agent_changes_nothing_of_the_users() {
    let project = shell();
    project.write("notes", "old\n").commit_all("Add notes");
    project.sh("echo stashed >notes; git stash -q; echo edited >>notes; echo mine >untracked");
    let state =
        "cat notes untracked; git stash list; git status --short; git config --local --list";
    let before = project.sh(state);
    let agent = project.multiplier(
        "red-1) git stash -u; git reset --hard; git clean -fdx; git switch -c mine ;;
        green-1) green; git config user.name Other; git commit -am WIP; git checkout -q --detach ;;",
    );
    project.multiply(&agent, &[], &independent(1)).exits(0);
    assert_eq!(project.sh(state), before);
    assert_eq!(project.subjects().len(), 3);
    assert_eq!(project.git(["show", "--format=", "--name-only"]), "calc.sh\ntests/times1.sh");
}

#[test]
fn events_name_their_lane_and_the_status_shows_the_queue() {
    let project = shell();
    let (shown, go) = (project.outside("shown"), project.outside("go"));
    // The first commit is held up until another lane is seen waiting behind it.
    let hook = format!(
        "[ ! -e {go} ] || exit 0; cd {root}; unset GIT_DIR GIT_INDEX_FILE
        until auto-loop --status | grep 'queue: .*lane.*lane' >{shown}; do sleep 0.02; done; : >{go}",
        go = go.display(),
        shown = shown.display(),
        root = project.outside("pro").display().to_string() + "''ject",
    );
    project.write_script(".git/hooks/pre-commit", &hook);
    let outcome = project
        .multiply(&project.multiplier(""), &["--jobs", "2", "--json"], &independent(2))
        .exits(0);

    assert!(project.read(shown).contains("(lane 2)"));
    let events = json_lines(&outcome.stdout);
    let turns = events.iter().filter(|it| it["event"] == "turn");
    assert!(turns.clone().count() == 4 && turns.clone().all(|it| it["lane"] == it["criterion"]));
}

#[test]
fn iterate_finds_its_criteria_in_the_lane_and_a_refusal_leaves_no_run() {
    let project = shell();
    let agent = project.multiplier("attempt-) n=1; green ;;");
    let iterate = || project.run(["iterate", "--agent-cmd", &agent.command(), "Fix the tests"]);
    iterate().exits(1).stderr_has("passes already");
    assert!(!project.exists(".auto-loop/checkpoint.json"));

    project
        .write("tests/times1.sh", ". ./calc.sh\n[ \"$(times1 3)\" = 6 ]\n")
        .commit_all("Ask for more");
    iterate().exits(0);
    assert!(project.is_clean() && project.read("calc.sh").contains("times1"));
}
