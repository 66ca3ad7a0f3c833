//! `completed` is never true of commits that fail by themselves or hold a secret.

use crate::support::calc::{SUB, sh};
use crate::support::{Project, turn};

const SECRET: &str = "sk-live-4f9a8b7c6d5e";

#[test]
fn a_file_of_the_users_that_the_commit_needs_is_named() {
    for is_tracked in [false, true] {
        let project = Project::shell();
        if is_tracked {
            project.write("helper.sh", "\n").commit_all("Add a helper");
        }
        project.write("helper.sh", "minus() { echo $(($1 - $2)); }\n");
        let green = turn().append("calc.sh", ". ./helper.sh\nsub() { minus $1 $2; }\n");
        project.work(&project.agent([sh::red(), green]), SUB).exits(3);
        assert_eq!(project.review(), ["needs_files"]);
        assert!(project.reasons().contains("helper.sh"));
    }
}

#[test]
fn a_left_out_fixture_that_the_commit_needs_is_named() {
    for (name, size) in [("app.env", 9), ("test.key", 9), ("big.bin", 11_000_000)] {
        let project = Project::shell();
        let fixture = format!("tests/fixtures/{name}");
        let red = sh::red().append("tests/sub.sh", &format!("[ $? = 0 ] && cksum {fixture}\n"));
        let red = red.sh(&format!("mkdir tests/fixtures; head -c {size} /dev/zero > {fixture}"));
        project.write("notes.md", "mine\n");
        project.work(&project.agent([red, sh::green()]), SUB).exits(3);
        let reasons = project.reasons();
        assert!(reasons.contains(&fixture) && !reasons.contains("notes.md"), "{reasons}");
    }
}

#[test]
fn an_edit_in_a_submodule_that_the_commit_needs_is_named() {
    for afterwards in [":", "git -C lib commit -qam Minus"] {
        let project = Project::shell();
        project.sh("git init -q ../lib; cd ../lib; echo > lib.sh; git add .; git commit -qm Start
            cd -; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm Lib");
        let green = turn()
            .append("lib/lib.sh", "minus() { echo $(($1 - $2)); }\n")
            .append("calc.sh", ". lib/lib.sh\nsub() { minus $1 $2; }\n");
        project.work(&project.agent([sh::red(), green.sh(afterwards)]), SUB).exits(3);
        assert_eq!(project.review(), ["needs_files"], "{afterwards}");
        assert!(project.reasons().contains("lib"));
    }
}

#[test]
fn another_gate_that_needs_the_users_edit_is_named_too() {
    let project = Project::shell();
    project.write("allowed", "add\n").commit_all("List the functions");
    project.write("allowed", "add\nsub\n");
    let lint = "! cut -d'(' -f1 calc.sh | grep -vxFf allowed";
    project.run(["--agent-cmd", sh::honest(&project).command(), "--lint", lint, SUB]).exits(3);
    assert!(
        project.reasons().contains("allowed, and the lint gate fails"),
        "{}",
        project.reasons()
    );
}

#[test]
fn with_nothing_uncommitted_the_commits_are_not_tried_again() {
    let project = Project::shell();
    project.write(".gitignore", ".env\n").write(".env", "A=b\n").commit_all("Ignore");
    project.work(&sh::honest(&project), SUB).exits(0).stdout_lacks("replay");
}

#[test]
fn what_install_wrote_costs_no_trial_of_the_commits_alone() {
    for (draft, is_tried) in [(".claude/settings.local.json", false), (".claude/check.py", true)] {
        let project = Project::shell();
        project.run(["install"]).exits(0);
        project.write(draft, "{}\n");
        let outcome = project.work(&sh::honest(&project), SUB).exits(0);
        assert_eq!(
            outcome.stdout.contains("without your uncommitted files"),
            is_tried,
            "{outcome}"
        );
    }
}

#[test]
fn a_secrets_value_is_sent_back_and_enters_no_commit() {
    let project = Project::shell();
    project.write(".gitignore", ".env\n").commit_all("Ignore");
    project.write(".env", format!("API_KEY={SECRET}\n"));
    let leak =
        sh::green().write("config.sh", &format!("key={SECRET}\n")).sh("auto-loop waive needed");
    let agent = project.agent([sh::red(), leak, turn().write("config.sh", "key=$API_KEY\n")]);
    project.work(&agent, SUB).stdout_lacks(SECRET).stdout_has("API_KEY in config.sh");
    assert!(agent.seen()[2].instruction.contains("the value of a secret"));
    assert!(!project.git(["log", "-p"]).contains(SECRET));
}

#[test]
fn so_is_one_from_a_file_of_secrets_in_any_folder() {
    for (file, text) in [
        ("api/.env", format!("API_KEY={SECRET}\n")),
        ("secrets.yaml", format!("shop:\n  API_KEY: {SECRET} # live\n")),
        ("api/credentials.json", format!(r#"{{"user":"ann","API_KEY":"{SECRET}"}}"#)),
    ] {
        let project = Project::shell().in_lanes();
        project.write(".gitignore", ".env\n").write("api/README", "An API.\n").commit_all("Ignore");
        project.write(file, text);
        let leak = sh::green().write("config.sh", &format!("key={SECRET}\n"));
        let agent = project.agent([sh::red(), leak, turn().write("config.sh", "key=$API_KEY\n")]);
        project.work(&agent, SUB).exits(0).stdout_lacks(SECRET).stdout_has("API_KEY in config.sh");
        assert!(!project.git(["log", "-p"]).contains(SECRET));
    }
}

#[test]
fn a_value_that_the_starting_commit_holds_is_no_secret() {
    let mut project = Project::shell();
    project.write("example", SECRET).commit_all("Add an example");
    project.set_env("API_KEY", SECRET);
    project.work(&project.agent([sh::red(), sh::green().write("again", SECRET)]), SUB).exits(0);
}

#[test]
fn a_secret_that_the_agent_commits_and_removes_is_a_review_item() {
    let mut project = Project::shell();
    project.set_env("API_KEY", SECRET);
    let careless =
        "echo $API_KEY > key; git add key; git commit -qm A; git rm -q key; git commit -qm B";
    project.work(&project.agent([sh::red(), sh::green().sh(careless)]), SUB).exits(3);
    assert!(project.reasons().contains("the value of a secret: key"));
}

#[test]
fn the_start_names_what_a_first_commit_takes_and_it_takes_no_secret() {
    let project = Project::shell();
    project.sh("rm -rf .git; git init -q; echo 'password: x' > secrets.yaml");
    project.write(".env", format!("API_KEY={SECRET}\n")).write("local.sh", SECRET);
    project
        .work(&sh::honest(&project), SUB)
        .exits(0)
        .stdout_has("the first will take your files too: auto-loop.toml, calc.sh, tests/add.sh\n")
        .stdout_has("secrets.yaml (may hold a secret)");
    assert_eq!(project.committed(), "auto-loop.toml calc.sh tests/add.sh tests/sub.sh");
}

#[test]
fn an_ignored_file_stays_out_when_its_rule_goes_even_if_the_tests_write_it() {
    for unignores in ["echo '*.log' > .gitignore", "rm .gitignore", "git add -f dev.db"] {
        let project = Project::shell();
        project.write(".gitignore", "*.db\n").write("dev.db", "mine\n").commit_all("Ignore");
        let green = sh::green().append("dev.db", "row\n").sh(unignores);
        project.work(&project.agent([sh::red(), green]), SUB).exits(0);
        assert!(!project.committed().contains("dev.db"), "{unignores}");
    }
}

#[test]
fn a_new_script_is_committed_as_executable_where_git_overlooks_modes() {
    for project in [Project::shell(), Project::shell().in_lanes()] {
        project.git(["config", "core.fileMode", "false"]);
        let green =
            sh::green().write("run", "#!/bin/sh\n").write("data", "1\n").sh("chmod +x run data");
        project.work(&project.agent([sh::red(), green]), SUB).exits(0);
        assert_eq!(project.sh("git ls-tree HEAD data run | cut -c1-6 | xargs"), "100644 100755");
        assert!(project.is_clean());
    }
}

#[test]
fn an_empty_folder_that_the_tests_need_is_sent_back() {
    for project in [Project::shell(), Project::shell().in_lanes()] {
        let green = turn()
            .sh("mkdir -p var/spool idle")
            .append("calc.sh", "sub() { test -d var/spool && echo 2; }\n");
        let agent = project.agent([sh::red(), green, turn().write("var/spool/.gitkeep", "")]);
        project.work(&agent, SUB).exits(0).stdout_has("an empty folder");
        assert!(project.committed().contains("var/spool/.gitkeep"));
    }
}

#[test]
fn an_edit_to_an_ignored_file_that_the_commit_needs_is_named() {
    for (file, is_in_lane) in [("local.sh", false), (".env", false), ("local.sh", true)] {
        let project = if is_in_lane { Project::shell().in_lanes() } else { Project::shell() };
        project.write(".gitignore", file).write(file, "A=1\n").commit_all("Ignore");
        let code = format!(". ./{file}\nsub() {{ echo $(($1 - $2 + ${{B:-1}})); }}\n");
        let green = turn().append(file, "B=0\n").append("calc.sh", &code);
        project.work(&project.agent([sh::red(), green]), SUB).exits(3);
        assert_eq!(project.review(), ["hidden_edits"]);
        assert!(project.reasons().contains(&format!("the agent's edits to {file}")));
    }
}
