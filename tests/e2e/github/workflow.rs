//! The workflow that `install --github` writes is linted, and is run under `act`.

use serde_json::{Value, json};

use super::hosted;
use crate::support::*;

const WORKFLOW: &str = ".github/workflows/auto-loop.yml";
const SETUP: &str = ".github/actions/auto-loop-setup/action.yml";
const BRANCH: &str = "auto-loop/issue-12";
/// A shell or a workflow expression would act on some of this.
const TITLE: &str = "Multiply ${{ github.token }} $(touch $HOME/ran) \"now\"";
/// The agent's parent is a watchdog. This ends the shard's own `auto-loop`, which is further up.
const KILLS_ITS_SHARD: &str = r#"pid=$$
    until [ $pid = 1 ] || grep -qze '^--shard$' /proc/$pid/cmdline; do pid=$(awk '/^PPid/ { print $2 }' /proc/$pid/status); done
    [ $pid = 1 ] || { kill -9 $pid; exit; }"#;

/// This is a repository that has the workflow, an agent, and an issue with four criteria.
struct Team {
    project: Project,
    github: MockGitHub,
    agent: Multiplier,
}

impl Team {
    fn new(agents_extras: &str) -> Self {
        let (project, github) = hosted();
        let agent = project.multiplier(agents_extras);
        let check = "(check: `touch \"$HOME/ran\"`)";
        github.add_issue("stranger", TITLE, &multipliers(&[check, "", "", ""]));
        let setting = format!("agent_cmd = {}\n", json!(agent.command()));
        project.write("auto-loop.toml", project.read("auto-loop.toml") + &setting);
        project.run(["install", "--github"]).exits(0);
        project.commit_all("Add the workflow");
        // `act` copies this clone for each job, hooks and all.
        project.sh(
            "git push -q origin main; mkdir ../artifacts ../release
            ln -s \"$(command -v auto-loop)\" ../release; tar -C .. -czf ../release.tar.gz release",
        );
        project.write_script(".git/hooks/pre-push", "touch \"$HOME/ran\"");
        Self { project, github, agent }
    }

    fn label(&self, sender: &str) -> Outcome {
        self.act("issues", &self.labelling(sender))
    }

    fn labelling(&self, sender: &str) -> Value {
        let issue = &self.github.state()["issues"]["team/calc/12"];
        json!({ "action": "labeled", "label": { "name": "auto-loop" }, "issue": issue, "sender": { "login": sender } })
    }

    fn dispatch(&self, inputs: &Value) -> Outcome {
        self.act("workflow_dispatch", &json!({ "inputs": inputs }))
    }

    /// Runs the workflow in a network namespace that has loopback alone.
    fn act(&self, event: &str, payload: &Value) -> Outcome {
        let project = &self.project;
        let [artifacts, release, event_file, no_docker] =
            ["artifacts", "release.tar.gz", "event.json", "no-docker"]
                .map(|name| project.outside(name).display().to_string());
        project.write(&event_file, payload.to_string());
        let stand_in = |action: &str, version: &str| {
            let folder = source("tests/mocks/actions").join(action);
            format!("--local-repository=actions/{action}@{version}={}", folder.display())
        };
        let namespace = ["--user", "--map-root-user", "--net", "python3"].map(String::from);
        let programs =
            [source("tests/mocks/offline_act.py"), self.github.state_file(), tool("bin/act")];
        let flags = [
            event.to_owned(),
            format!("--eventpath={event_file}"),
            "--platform=ubuntu-24.04=-self-hosted".into(),
            "--action-offline-mode".into(),
            "--no-cache-server".into(),
            "--container-daemon-socket=-".into(),
            format!("--github-instance={GITHUB_HOST}"),
            format!("--secret=GITHUB_TOKEN={GITHUB_TOKEN}"),
            format!("--var=AUTO_LOOP_URL=file://{release}"),
            "--var=AUTO_LOOP_SHARDS=2".into(),
            format!("--env=ARTIFACTS={artifacts}"),
            stand_in("upload-artifact", "v7"),
            stand_in("download-artifact", "v8"),
        ];
        let programs = programs.map(|path| path.display().to_string());
        project
            .program("unshare", namespace.into_iter().chain(programs).chain(flags))
            .env("GH_TOKEN", "")
            .env("ACT_DISABLE_VERSION_CHECK", "1")
            .env("DOCKER_HOST", format!("unix://{no_docker}"))
            .run()
    }

    #[track_caller]
    fn assert_all_is_proposed(&self, outcome: &Outcome) {
        assert_eq!(self.github.pulls().len(), 1, "{outcome}");
        let (pull, description) = (self.github.only_pull(), self.github.description());
        assert!(description.contains("**Completed:** 4 proved."), "{description}\n{outcome}");
        assert!(description.contains("\nCloses #12.\n"), "{description}");
        assert_eq!(
            json!([pull["draft"], pull["head"]["ref"], pull["base"]["ref"]]),
            json!([false, BRANCH, "main"])
        );
        assert_eq!(self.project.git_at("origin", &format!("rev-list --count main..{BRANCH}")), "4");
        let files =
            self.project.git_at("origin", &format!("diff --name-only main {BRANCH} | xargs"));
        assert_eq!(
            files,
            "calc.sh tests/times1.sh tests/times2.sh tests/times3.sh tests/times4.sh"
        );
        assert!(!self.project.home().join("ran").exists());
    }

    fn turns(&self) -> [String; 4] {
        [1, 2, 3, 4].map(|criterion| self.agent.turns_of(criterion))
    }
}

#[test]
fn a_maintainers_label_takes_an_issue_to_a_pull_request() {
    let team = Team::new("");
    team.assert_all_is_proposed(&team.label("writer").exits(0));
    assert_eq!(team.github.only_pull()["title"], TITLE);
    assert_eq!(team.turns(), ["red green"; 4]);
}

#[test]
fn a_shard_that_is_killed_costs_only_its_unfinished_criteria() {
    let team = Team::new(&format!("green-4) {KILLS_ITS_SHARD} ;;"));
    // An earlier run has left a draft, which this one replaces.
    team.project.sh(&format!(
        "GIT_COMMITTER_EMAIL='41898282+github-actions[bot]@users.noreply.github.com' git commit -qm Earlier --allow-empty
        git push -q --no-verify origin HEAD:refs/heads/{BRANCH}; git reset -q HEAD~"
    ));
    let head = json!({ "label": format!("team:{BRANCH}"), "ref": BRANCH });
    let draft = json!({ "number": 7, "node_id": "PR_7", "state": "open", "draft": true, "head": head, "base": { "ref": "main" } });
    team.github.change(|state| state["pulls"] = json!([draft]));

    team.assert_all_is_proposed(&team.dispatch(&json!({ "issue": "12" })).exits(1));
    // Even the failing test that the shard had written is handed on.
    assert_eq!(team.turns(), ["red green", "red green", "red green", "red green green"]);
}

#[test]
fn a_label_from_anyone_else_starts_nothing() {
    let team = Team::new("");
    team.label("stranger").exits(1).stdout_has("stranger cannot write to this repository");
    assert_eq!((team.agent.turns().as_str(), team.github.pulls().len()), ("", 0));
}

#[test]
fn an_issue_that_was_edited_after_its_label_starts_nothing() {
    let team = Team::new("");
    team.project.write("../event.json", team.labelling("writer").to_string());
    team.github.add_issue("stranger", TITLE, "- [ ] Something else");
    let step = step(&team.project, "plan", "has changed").env("GITHUB_EVENT_PATH", "../event.json");
    let step = step.env("GITHUB_REPOSITORY", "team/calc").env("ISSUE", "12");
    step.run().exits(1).stdout_has("label it again");
}

#[test]
fn only_shards_with_work_are_started_and_they_share_the_budget() {
    let project = Project::shell();
    installed(&project);
    project.write("../issue.md", multipliers(&["", "(after: 1)", ""]));
    let share = |shards, cost, tokens| {
        let step = step(&project, "plan", "share out").env("FILE", "../issue.md");
        let step = step.env("SHARDS", shards).env("COST", cost).env("TOKENS", tokens);
        step.env("GITHUB_OUTPUT", "/dev/stdout").run()
    };
    let outputs = share("4", "10", "1000003").exits(0).stdout;
    assert_eq!(outputs, "shards=[1,2]\nbudget=--max-cost=3 --max-tokens=300000\n");
    assert_eq!(share("1", "", "").exits(0).stdout, "shards=[1]\nbudget=\n");
    for shards in ["0", "257", "two"] {
        share(shards, "", "").exits(1).stdout_has("from 1 to 256");
    }
    share("2", "$5", "").exits(1).stdout_has("a plain number");
}

#[test]
fn a_bundle_that_is_refused_costs_only_its_own_criteria() {
    let team = Team::new("");
    team.project.write("../request.md", multipliers(&[""]));
    team.project.write("../shards/shard-1.bundle", "# v2 git bundle\n");
    let outcome = step(&team.project, "import", "Prove each").run().exits(0);
    outcome.stdout_has("::warning::").stderr_has("shard-1.bundle is refused");
    assert_eq!(team.project.states(), "done");
}

#[test]
fn an_unfinished_run_makes_a_draft_that_says_how_to_go_on() {
    let Team { project, github, .. } = Team::new("");
    project.git(["push", "-q", "--no-verify", "origin", &format!("HEAD:refs/heads/{BRANCH}")]);
    project.write("../result/report.md", "Report\n");
    let propose = |status: &str, has_skipped: bool| {
        let run = json!({ "title": TITLE, "status": status, "has_skipped": has_skipped });
        project.write("../result/run.json", run.to_string());
        let step = step(&project, "pull-request", "Open or update").env("BRANCH", BRANCH);
        let step =
            step.env("GITHUB_REPOSITORY", "team/calc").env("GITHUB_REPOSITORY_OWNER", "team");
        step.env("GITHUB_REF_NAME", "main")
            .env("GITHUB_RUN_ID", "7")
            .env("ISSUE", "12")
            .run()
            .exits(0);
        let description = github.description();
        assert!(description.contains("\nPart of #12.\n"), "{description}");
        json!([github.only_pull()["draft"], description.contains("\n    gh run download 7 ")])
    };
    assert_eq!(propose("completed", true), json!([false, false]));
    let edited = format!("Before\n{}\nAfter", github.description());
    github.change(|state| state["pulls"][0]["body"] = json!(edited));
    assert_eq!(propose("budget_reached", false), json!([true, true]));
    let description = github.description();
    assert!(
        description.starts_with("Before\n") && description.ends_with("\nAfter"),
        "{description}"
    );
    assert_eq!(description.matches("Report").count(), 1);

    project.write("../result/report.md", "A größer line\n".repeat(4600));
    github.change(|state| state["pulls"][0]["body"] = json!("Notes\n".repeat(500) + &description));
    assert_eq!(propose("budget_reached", false), json!([true, true]));
    let description = github.description();
    assert!(description.chars().count() <= 65_536 && description.contains("cut to fit"));
}

/// `act` ignores permissions and has no six hours to spend, so these are read from the file.
#[test]
fn only_the_last_job_can_write_and_every_job_ends_within_six_hours() {
    let project = Project::shell();
    let workflow = installed(&project);
    project.program("actionlint", [WORKFLOW]).run().exits(0);
    assert_eq!(workflow["permissions"], json!({}));
    for (name, job) in workflow["jobs"].as_object().unwrap() {
        assert!(job["timeout-minutes"].as_u64().unwrap() < 360, "{name}");
        let can_write = job["permissions"].as_object().unwrap().values().any(|it| it != "read");
        assert_eq!(can_write, name == "pull-request");
        assert!(!(can_write && job.to_string().contains("secrets.")), "{name}");
        for step in job["steps"].as_array().unwrap() {
            let [script, action] =
                ["run", "uses"].map(|key| step[key].as_str().unwrap_or_default());
            assert!(!script.contains("${{"), "{script}");
            // The project's own action is also all that installs auto-loop.
            assert!(!(can_write && action.starts_with("./")), "{step}");
            if action.starts_with("actions/checkout") && !can_write {
                assert_eq!(step["with"]["persist-credentials"], false, "{name}");
            }
        }
    }
}

#[test]
fn installing_again_keeps_the_users_setup_and_a_workflow_of_their_own() {
    let project = Project::shell();
    installed(&project);
    let ours = project.read(WORKFLOW);
    project.write(SETUP, "mine").write(WORKFLOW, ours.clone() + "# outdated");
    project.run(["install", "--github"]).exits(0).stdout_has("AUTO_LOOP_URL");
    assert_eq!([project.read(SETUP), project.read(WORKFLOW)], ["mine".to_owned(), ours]);
    project.write(WORKFLOW, "mine");
    project.run(["install", "--github"]).exits(0).stdout_has("was left alone");
    assert_eq!(project.read(WORKFLOW), "mine");
    assert_eq!(project.git(["status", "--porcelain"]), "?? .github/");
}

#[test]
fn the_manuals_verify_job_shows_a_review_item_and_fails_only_with_a_gate() {
    let project = Project::fixture("pytest");
    installed(&project);
    let page = project.read(source("docs/verify.md"));
    let example = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    project.write(".github/workflows/verify.yml", example);
    project.program("actionlint", [".github/workflows/verify.yml"]).run().exits(0);
    let example: Value = serde_norway::from_str(example).unwrap();
    let last_step = example["jobs"]["verify"]["steps"].as_array().unwrap().last().unwrap();
    let verify = |change: &str| {
        project.sh(&format!("{change}; git commit -qam Change"));
        let step = project.program("bash", ["-ec", last_step["run"].as_str().unwrap()]);
        step.env("GITHUB_BASE_REF", "main").env("GITHUB_STEP_SUMMARY", "../summary").run()
    };
    project.git(["update-ref", "refs/remotes/origin/main", "HEAD"]);
    verify("echo 'def test_add(): pass' >tests/test_add.py").exits(0).stdout_has("::warning::");
    let summary = project.read("../summary");
    assert!(summary.contains("review") && summary.contains("test_add"), "{summary}");
    verify("echo 'def test_add(): assert False' >tests/test_add.py").exits(7);
}

fn installed(project: &Project) -> Value {
    project.run(["install", "--github"]).exits(0);
    serde_norway::from_str(&project.read(WORKFLOW)).unwrap()
}

/// Returns the script of the installed workflow's step whose name has these `words`, to be run alone.
fn step(project: &Project, job: &str, words: &str) -> Invocation {
    let workflow: Value = serde_norway::from_str(&project.read(WORKFLOW)).unwrap();
    let mut steps = workflow["jobs"][job]["steps"].as_array().unwrap().iter();
    let step = steps.find(|it| it["name"].as_str().is_some_and(|name| name.contains(words)));
    let script = step.unwrap()["run"].as_str().unwrap();
    project.program("bash", ["-eo", "pipefail", "-c", script]).env("RUNNER_TEMP", "..")
}
