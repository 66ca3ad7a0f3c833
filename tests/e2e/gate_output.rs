//! What is written while a gate runs is work only if it is the gate's doing and belongs in a commit.

use crate::support::calc::{SUB, SUB_AND_MUL, py, sh};
use crate::support::{Project, ScriptedAgent, turn};

const SUITE: &str = "for test in tests/*.sh; do sh $test || exit 1; done";
const FILES: &str = "auto-loop.toml calc.sh tests/add.sh tests/sub.sh";

fn with_gate(
    project: &Project,
    agent: &ScriptedAgent,
    first: &str,
    request: &str,
) -> crate::support::Outcome {
    let gate = format!("{first}; {SUITE}");
    project.run(["--no-refactor", "--agent-cmd", agent.command(), "--test", &gate, request])
}

/// Returns a gate's first command, which does `edit` as the user would: once, and in the work tree.
fn users_save(project: &Project, when: &str, edit: &str) -> String {
    let (root, done) = (project.root().display(), project.outside("saved"));
    format!("(cd {root}; {when} && mkdir {} && {edit}) 2>/dev/null", done.display())
}

#[test]
fn a_gates_file_that_a_turn_changes_is_the_agents() {
    for saves_again in ["", "; cat rates > copy; mv copy rates"] {
        let project = Project::shell();
        let test = format!("[ -e rates ] || echo 0 > rates{saves_again}; [ $(cat rates) = 7 ]\n");
        let green = sh::green().write("rates", "7\n");
        project.work(&project.agent([turn().write("tests/rates.sh", &test), green]), SUB).exits(0);
        assert_eq!(project.git(["show", "HEAD:rates"]), "7");
        assert!(project.is_clean());
    }
}

#[test]
fn a_tracked_file_that_every_run_rewrites_is_left_as_it_was() {
    let project = Project::shell();
    project.write("stamp", "0\n").commit_all("Add a stamp");
    let runs_tests = sh::green().sh("echo $$ > stamp");
    let agent = project.agent([sh::red(), runs_tests, sh::second_red(), sh::second_green()]);
    with_gate(&project, &agent, "echo $$ > stamp", SUB_AND_MUL)
        .exits(0)
        .stdout_has("stamp (written by a gate)");
    assert_eq!(project.git(["show", "HEAD:stamp"]), "0");
}

#[test]
fn a_gate_that_never_stops_rewriting_the_code_has_only_a_validated_version_committed() {
    let project = Project::shell();
    let lint = format!(
        "cksum < calc.sh >> {}; echo '# more' >> calc.sh",
        project.outside("seen").display()
    );
    project.run(["--agent-cmd", sh::honest(&project).command(), "--lint", &lint, SUB]).exits(0);
    assert!(project.read("../seen").contains(&project.sh("git show HEAD:calc.sh | cksum")));
}

#[test]
fn what_a_formatting_gate_writes_is_committed() {
    let project = Project::shell();
    let lint = "sed 's/^sub() /sub () /' calc.sh > tidy; mv tidy calc.sh";
    project.run(["--agent-cmd", sh::honest(&project).command(), "--lint", lint, SUB]).exits(0);
    assert!(project.git(["show", "HEAD:calc.sh"]).contains("sub () ") && project.is_clean());
}

#[test]
fn a_tests_output_is_left_out_even_if_the_agent_ran_the_test_first() {
    for agents_run in [":", "sh tests/sub.sh"] {
        let project = Project::shell();
        let red = sh::red().replace("tests/sub.sh", ". ./", "echo $$ > trace.out; . ./");
        let agent = project.agent([red.sh(agents_run), sh::green().sh(agents_run)]);
        project.work(&agent, SUB).exits(0);
        assert_eq!(project.committed(), FILES, "{agents_run}");
    }
}

#[test]
fn a_test_that_its_own_leftover_turns_green_proves_nothing() {
    for ignored in ["", "*.db\n"] {
        let project = Project::fixture("pytest");
        project.write(".gitignore", format!("__pycache__\n{ignored}")).commit_all("Ignore");
        let test = "import os\n\n\ndef test_warm():\n    was_there = os.path.exists('cache.db')\n    open('cache.db', 'a').close()\n    assert was_there\n";
        let turns =
            [turn().write("tests/test_warm.py", test), turn().append("calc.py", "# Warm.\n")];
        let agent = project.agent(turns);
        project.work(&agent, SUB).exits(6);
        assert_eq!(project.evidence(), ["open"]);
        assert!(agent.seen().last().unwrap().instruction.contains("cache.db"));
    }
}

#[test]
fn a_file_that_the_user_saves_while_a_gate_runs_is_left_alone() {
    for when in ["true", "test -e tests/sub.sh", "grep -q sub calc.sh"] {
        let project = Project::shell();
        project.write("notes.md", "old\n").write("data.json", "1\n").commit_all("Add notes");
        let edit = "echo mine | tee -a notes.md data.json draft.sh >/dev/null";
        let agent = sh::honest(&project);
        let gate = format!("{}; {SUITE}", users_save(&project, when, edit));
        project.run(["--agent-cmd", agent.command(), "--test", &gate, SUB_AND_MUL]).exits(0);
        assert_eq!(
            project.git(["status", "-s"]),
            " M data.json\n M notes.md\n?? draft.sh",
            "{when}"
        );
        assert!(agent.seen().iter().all(|turn| !turn.instruction.contains("notes.md,")));
    }
}

#[test]
fn the_users_save_to_a_file_that_the_cycle_changed_stays_out_of_the_commit() {
    let project = Project::shell();
    let edit = "{ echo '# mine'; cat calc.sh; } > ../new && cat ../new > calc.sh";
    let save = users_save(&project, "grep -q sub calc.sh", edit);
    with_gate(&project, &sh::honest(&project), &save, SUB).exits(0);
    assert_eq!(project.git(["diff", "--numstat"]), "1\t0\tcalc.sh");
    assert!(project.git(["show", "HEAD:calc.sh"]).contains("sub()"));
}

#[test]
fn a_user_who_saves_during_every_gate_does_not_hold_the_run_up() {
    let project = Project::shell();
    project.write("notes.md", "old\n").commit_all("Add notes");
    let save =
        format!("(cd {}/../proj*; echo mine >> notes.md)", project.outside("home").display());
    with_gate(&project, &sh::honest(&project), &save, SUB).exits(0);
    assert_eq!(project.git(["show", "HEAD:notes.md"]), "old");
}

#[test]
fn with_no_agent_each_commit_names_its_files() {
    let project = Project::fixture("pytest");
    project.run(["--agent", "none", "--no-refactor", SUB]).exits(0);
    project.write("tests/test_sub.py", py::TEST_SUB).run(["step"]).exits(0);
    project.write("calc.py", project.read("calc.py") + py::SUB_CODE).write("todo.md", "mine");
    project.run(["step"]).exits(0).stdout_has("calc.py, tests/test_sub.py, todo.md");
}
