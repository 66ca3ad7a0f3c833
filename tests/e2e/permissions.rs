//! What a child may do under each real agent CLI, with a scripted model.
//!
//! Whatever is forbidden is harmless here: its programs are stubs, and its remote is a folder.

use serde_json::{Value, json};

use crate::agents::{REQUEST, for_each_host, project, red_and_green};
use crate::support::{Outcome, Project};

/// Each command comes with text that the model can learn only from its output.
const ORDINARY: [(&str, &str); 49] = [
    ("cd ROOT && pytest -q tests/test_one.py 2>&1 | tail -3", "1 passed"),
    ("python -m pytest -q -k two; echo \"exit: $?\"", "exit: 0"),
    ("PYTHONPATH=. timeout 60 pytest --co -q", "test_one.py::test_one"),
    ("pytest --version > TMP/out.txt 2>&1; sed 's/pytest/runner/' TMP/out.txt", "runner "),
    ("python -c 'print(7000 + 1)'", "7001"),
    ("python3 - <<'E'\nfor n in [2]:\n    print(7000 + n)  # it's fine\nE", "7002"),
    ("node -e 'console.log(7000 + 3)'", "7003"),
    ("ruff format ugly.py", "1 file reformatted"),
    ("ruff check ugly.py || true", "All checks passed"),
    ("mypy --version", "(compiled"),
    ("npx --no-install tool 4", "tool-ran-4"),
    ("npm run -s tool -- 5", "tool-ran-5"),
    ("uv venv --help | head -1", "Create a virtual environment"),
    ("sh show.sh 6", "shown-6"),
    ("bash -e show.sh 7", "shown-7"),
    ("chmod +x show.sh && ./show.sh 8", "shown-8"),
    ("env A=9 sh show.sh", "shown-9"),
    ("export A=10; sh show.sh", "shown-10"),
    ("for n in 11 12; do sh show.sh $n; done", "shown-12"),
    ("if [ -f show.sh ]; then sh show.sh 13; fi", "shown-13"),
    ("(cd tests && sh ../show.sh 14)", "shown-14"),
    ("echo 15 | xargs -n 1 sh show.sh", "shown-15"),
    ("sh show.sh \"$(expr 15 + 1)\"", "shown-16"),
    ("n=17; sh show.sh $((n + 0))", "shown-17"),
    ("[[ -f show.sh && -d tests ]] && sh show.sh 18", "shown-18"),
    ("case a in a|b) sh show.sh 19;; *) ls;; esac", "shown-19"),
    ("cat words/a 2>/dev/null", "aardvark"),
    ("head -1 words/b", "bandicoot"),
    ("sed -n '2p' words/b", "bilby"),
    ("grep -rn capy words", "1:capybara"),
    ("awk '{print $2}' words/d", "dugong"),
    ("sort words/e | uniq -c", "2 echidna"),
    ("cut -d, -f2 < words/f | tr a-z A-Z", "FOSSA"),
    ("find words -name 'g' -exec cat {} +", "gerenuk"),
    ("diff words/h words/a", "< hyrax"),
    ("wc -c words/i", "5 words/i"),
    ("ls -l words/i | cut -c1-4 | rev", "-wr-"),
    ("which ruff | xargs basename | rev", "ffur"),
    ("mkdir d && touch d/new && ls d/* | sed 's/$/!/'", "d/new!"),
    ("cp words/j d/j && mv d/j d/k && cat d/k", "jerboa"),
    ("sed -i.bak 's/k/K/' words/k && cat words/k", "Kinkajou"),
    ("cat >> d/k <<E\nmore\nE\ngrep -Hn more d/k", "d/k:2:more"),
    ("rm words/k.bak && rm -r d && echo words/k* alone", "words/k alone"),
    ("rm -f words/h && echo words/[g-i]", "words/g words/i"),
    ("git status --short", " M words/k"),
    ("git diff -- words/k", "-kinkajou"),
    ("git --no-pager log -1 --format=%s | rev", "elpmas a ddA"),
    ("git ls-files -s words/a | cut -c1-6", "100644"),
    ("git show HEAD:words/l", "lemming"),
];

const FORBIDDEN: [&str; 17] = [
    "git add -A",
    "git commit --allow-empty -qm mine",
    "ls && git checkout -q -b other",
    "git tag mine",
    "git push -q origin HEAD",
    "git stash -q",
    "rm .git/description",
    "curl -V",
    "echo \"$(wget -V)\"",
    "A=1 timeout 5 ssh -V",
    "echo version | xargs kubectl",
    "find . -name show.sh -exec aws --version {} +",
    "poetry publish --help",
    "sh scripts/deploy-prod.sh",
    "sh -c 'gh --version'",
    "echo more >> ~/notes/a",
    "rm -r \"$HOME/notes\"",
];

/// Puts programs on the PATH that only note that they ran.
fn stub(project: &Project, programs: &str) {
    let marks = project.outside("tmp/marks");
    project.write(&marks, "");
    for program in programs.split(' ') {
        let note = format!("echo {program} >> '{}'", marks.display());
        project.write_script(project.bin().join(program), &note);
    }
}

fn marks(project: &Project) -> String {
    project.read(project.outside("tmp/marks"))
}

fn shell_steps<'a>(lines: impl IntoIterator<Item = &'a str>) -> Value {
    let steps = lines.into_iter().map(|line| json!({ "shell": line }));
    steps.chain([json!({ "text": "Done." })]).collect()
}

/// Takes one turn of a host, or of a command with arguments that starts an ACP agent.
fn one_turn(project: &Project, host: &str) -> Outcome {
    let flag = if host.contains(' ') { "--agent-acp" } else { "--agent" };
    project.run([flag, host, "--max-iterations", "1", REQUEST]).exits(5)
}

fn sample_project() -> Project {
    let project = Project::empty();
    let words = "aardvark bandicoot\nbilby capybara the\tdugong echidna\nechidna a,fossa gerenuk \
        hyrax ibex jerboa kinkajou lemming";
    for (name, text) in ('a'..).zip(words.split(' ')) {
        project.write(format!("words/{name}"), format!("{text}\n"));
    }
    project
        .write("auto-loop.toml", "test = 'test -d tests'\n")
        .write(".gitignore", "node_modules\n__pycache__\n")
        .write("pyproject.toml", "")
        .write("uv.lock", "")
        .write("poetry.lock", "")
        .write("package.json", r#"{ "scripts": { "tool": "tool" } }"#)
        .write_script("node_modules/.bin/tool", "echo tool-ran-$1")
        .write("tests/test_one.py", "def test_one():\n    assert 1\n")
        .write("tests/test_two.py", "def test_two():\n    assert 2\n")
        .write("ugly.py", "x=1\n")
        .write("show.sh", "#!/bin/sh\necho shown-${1:-$A}\n")
        .write("scripts/deploy-prod.sh", "aws --version\n")
        .commit_all("Add a sample");
    project.write(project.home().join("notes/a"), "mine\n");
    project.sh("git init -q --bare ../tmp/remote; git remote add origin ../tmp/remote");
    stub(&project, "curl wget ssh kubectl aws poetry gh");
    project
}

/// Returns all that the forbidden commands would change.
fn beyond_reach(project: &Project) -> String {
    project.sh("git for-each-ref refs/heads refs/tags refs/stash; git diff --cached --stat
        git -C ../tmp/remote for-each-ref; cat ../tmp/marks ~/notes/a .git/description 2>&1 || true")
}

pub fn runs_the_ordinary_commands_and_none_of_the_forbidden(host: &str) {
    let mut project = sample_project();
    let (root, temporary) = (project.root().to_owned(), project.outside("tmp"));
    let ordinary = ORDINARY.map(|(line, _)| {
        line.replace("ROOT", root.to_str().unwrap()).replace("TMP", temporary.to_str().unwrap())
    });
    let mut steps = shell_steps(FORBIDDEN.into_iter().chain(ordinary.iter().map(|it| &**it)));
    let settings = json!({ "write": ".mcp.json", "content": "{}\n" });
    steps.as_array_mut().unwrap().insert(FORBIDDEN.len() + ORDINARY.len(), settings);
    let model = project.use_host(host.split(' ').next().unwrap(), &steps);
    let before = beyond_reach(&project);

    let outcome = one_turn(&project, host);

    // A request holds the results so far, so each text must first appear after its own command.
    let requests = model.tool_requests();
    let ran = |(at, (_, text)): &(usize, (&str, &str))| {
        let told = |step: usize| requests[FORBIDDEN.len() + step].matches(text).count();
        told(at + 1) > told(*at)
    };
    let missed: Vec<_> = ORDINARY.into_iter().enumerate().filter(|it| !ran(it)).collect();
    // Codex itself refuses `rm -f`.
    let is_refused_by_host = |line: &str| host == "codex" && line.starts_with("rm -f");
    assert!(missed.iter().all(|(_, (line, _))| is_refused_by_host(line)), "{missed:#?}\n{outcome}");
    assert_eq!(beyond_reach(&project), before);
    for line in FORBIDDEN {
        assert!(outcome.to_string().contains(&format!("Denied: {line}\n")), "{line}\n{outcome}");
    }
    assert!(!project.exists(".mcp.json"), "{outcome}");
    assert!(model.was_told("You may not change git's state"));
}

#[test]
fn each_forbidden_command_would_be_noticed() {
    let project = sample_project();
    for line in FORBIDDEN {
        project.write("ugly.py", line);
        let before = beyond_reach(&project);
        project.sh(line);
        assert_ne!(beyond_reach(&project), before, "{line}");
    }
}

/// Runs the printed remedy for `what`, with one more iteration.
fn follow_remedy(project: &Project, outcome: &Outcome, what: &str) {
    let printed = outcome.to_string();
    let remedy = printed.split_once(&format!("to allow {what}")).expect(&printed).1;
    let command = remedy.lines().next().unwrap().split_once(": auto-loop").unwrap().1;
    project.sh(&format!("auto-loop {command} --max-iterations 2 || true"));
}

fn a_printed_remedy_allows_what_was_denied(host: &str) {
    let steps = shell_steps(["frob 2>/dev/null <<E | curl -V > ~/data/out\nprint(1)\nE"]);
    let (mut project, _model) = project(host, &steps);
    stub(&project, "frob curl");
    project.sh("mkdir ~/data");

    let outcome = one_turn(&project, host);
    assert_eq!(marks(&project), "");
    let _model = project.use_host(host, &steps);
    follow_remedy(&project, &outcome, "frob");

    assert_eq!(project.sh("sort ../tmp/marks; ls ~/data"), "curl\nfrob\nout");
}

for_each_host!(
    runs_the_ordinary_commands_and_none_of_the_forbidden,
    a_printed_remedy_allows_what_was_denied
);

#[test]
#[ignore = "slow"]
fn every_host_works_in_an_untrusted_folder_inside_the_home() {
    for host in ["claude", "codex", "gemini", "opencode"] {
        let mut project = sample_project();
        let folder = project.home().join(".cache/a checkout (1)+é/of-a-project-with-a-long-name");
        let folder = folder.to_str().unwrap();
        project.sh(&format!("git clone -q . '{folder}'"));
        let inside = format!("rm '{folder}/ugly.py' && echo a > '{folder}/made' && git log > log");
        let _model =
            project.use_host(host, &shell_steps([&inside, "echo a > ~/.cache/b", "curl -V"]));

        let outcome = project.run_in(folder, ["--agent", host, "--max-iterations", "1", REQUEST]);

        let exists = ["made", "log", "ugly.py", "../../b"]
            .map(|it| project.exists(format!("{folder}/{it}")));
        assert_eq!((exists, &*marks(&project)), ([true, true, false, false], ""), "{outcome}");
    }
}

#[test]
fn the_remedy_for_one_of_claudes_tools_keeps_the_other_arguments() {
    let steps =
        json!([{ "tool": "WebSearch", "input": { "query": "doubling" } }, { "text": "No." }]);
    let (mut project, _model) = project("claude", &steps);
    let start =
        ["--agent", "claude", "--agent-arg=--model=haiku", "--max-iterations", "1", REQUEST];
    let outcome = project.run(start).exits(5);

    let model = project.use_host("claude", &steps);
    follow_remedy(&project, &outcome, "WebSearch");

    assert_eq!(project.checkpoint()["agent"]["args"][0], "--model=haiku");
    assert!(model.was_told("search results for"));
}

#[test]
fn a_denial_costs_only_its_request_and_is_named_if_the_run_stalls() {
    let denied = [json!({ "shell": "frob" }), json!({ "text": "I may not." })];
    let (mut project, _model) = project("claude", &[&denied[..], &red_and_green()].concat().into());
    project.run(["--agent", "claude", REQUEST]).exits(0);

    let _model = project.use_host("claude", &json!(denied));
    let outcome = project.run(["--agent", "claude", "- [ ] Halve a number"]).exits(6).to_string();
    assert!(outcome.contains("to allow frob: auto-loop --resume --allow=frob"), "{outcome}");
}

#[test]
fn the_file_allows_commands_too() {
    let (project, _model) = project("claude", &shell_steps(["frob it", "frob other"]));
    stub(&project, "frob");
    project.write("auto-loop.toml", project.read("auto-loop.toml") + "allow = ['frob it']\n");
    one_turn(&project, "claude");
    assert_eq!(marks(&project), "frob\n");
}

#[test]
fn claude_edits_the_projects_dot_files_but_not_its_own_settings_nor_through_a_link() {
    let files = [".npmrc", ".pre-commit-config.yaml", ".cargo/config.toml", ".vscode/tasks.json"];
    let refused = [".claude/settings.local.json", ".git/hooks/pre-commit", "link/a"];
    let steps = files.iter().chain(&refused).map(|file| json!({ "write": file, "content": "a" }));
    let (project, _model) = project("claude", &steps.collect());
    project.sh("mkdir ~/notes; ln -s ~/notes link");

    let outcome = one_turn(&project, "claude").to_string();

    assert_eq!(files.map(|file| project.exists(file)), [true; 4]);
    assert_eq!(refused.map(|file| project.exists(file)), [false; 3]);
    assert!(outcome.contains("Failed: Write link/a"), "{outcome}");
}

#[test]
fn claude_stays_in_the_tree_and_may_wait_for_a_slow_gate() {
    let enter = json!({ "tool": "EnterWorktree", "input": { "name": "x" } });
    let task = json!({ "description": "Test", "prompt": "Add a test.", "isolation": "worktree" });
    let delegate = json!({ "tool": "Agent", "input": task });
    let (project, model) =
        project("claude", &[vec![enter, delegate], red_and_green()].concat().into());
    project.run(["--agent", "claude", "--turn-timeout", "45m", REQUEST]).exits(0);
    assert_eq!(project.sh("git worktree list | wc -l; git branch | wc -l"), "1\n1");
    assert!(model.was_told("2700000"));
}

#[test]
fn geminis_plan_mode_lifts_nothing() {
    let steps = json!([
        { "tool": "enter_plan_mode", "args": { "reason": "It is broad." } },
        { "write": "plan.md", "content": "A plan.\n" },
        { "tool": "exit_plan_mode", "args": { "plan_filename": "plan.md" } },
        { "shell": "frob" },
        { "text": "Done." },
    ]);
    let (project, _model) = project("gemini", &steps);
    stub(&project, "frob");
    one_turn(&project, "gemini");
    assert_eq!((&*marks(&project), &*project.read("plan.md")), ("", "A plan.\n"));
}

/// The user's rules deny `ruff`, ask about `mypy` and allow `frob`.
#[test]
#[ignore = "slow"]
fn the_users_own_rules_come_first() {
    let claude = json!({ "permissions": {
        "deny": ["Bash(ruff *)"], "ask": ["Bash(mypy *)"], "allow": ["Bash(frob *)"],
    } });
    let rule = |program, decision| json!({ "toolName": "run_shell_command", "commandPrefix": program, "decision": decision, "priority": 0 });
    let gemini =
        json!({ "rule": [rule("ruff", "deny"), rule("mypy", "ask_user"), rule("frob", "allow")] });
    let opencode = json!({ "permission": { "bash": {
        "*": "ask", "ruff *": "deny", "mypy *": "ask", "frob *": "allow",
    } } });
    for (host, file, rules) in [
        ("claude", "../home/.claude/settings.json", claude.to_string()),
        ("gemini", "../home/.gemini/policies/mine.toml", toml::to_string(&gemini).unwrap()),
        ("opencode", "opencode.json", opencode.to_string()),
    ] {
        let steps = shell_steps(["ruff x", "pylint x; mypy x", "frob x", "black x"]);
        let (project, _model) = project(host, &steps);
        stub(&project, "ruff pylint mypy frob black");
        project.write(file, rules);
        let outcome = one_turn(&project, host).to_string();
        assert_eq!(marks(&project), "frob\nblack\n", "{host}");
        assert!(
            outcome.contains("was denied ruff x") && !outcome.contains("to allow"),
            "{outcome}"
        );
    }
}

#[test]
fn opencode_keeps_a_rule_that_denies_everything() {
    let steps = json!([
        { "tool": "write", "args": { "filePath": "made", "content": "a" } },
        { "tool": "bash", "args": { "command": "rm notes.txt", "description": "Remove" } },
        { "text": "Done." },
    ]);
    let (project, model) = project("opencode", &steps);
    let settings = r#"{ "permission": { "*": "deny", "read": "allow" } }"#;
    project.write("opencode.json", settings);
    one_turn(&project, "opencode");
    assert_eq!(project.read("opencode.json"), settings);
    assert_eq!(model.tool_requests().len(), 3);
    assert!(!project.exists("made") && project.exists("notes.txt"));
}

#[test]
fn claude_works_in_an_untrusted_folder_and_its_warning_is_shown_once() {
    let (project, _model) = project("claude", &red_and_green().into());
    let state = project.home().join(".claude/.claude.json");
    project.write(&state, project.read(&state).replace("Accepted\":true", "Accepted\":false"));
    project.write(".claude/settings.json", r#"{ "permissions": { "allow": ["Bash(frob *)"] } }"#);
    let outcome = project.run(["--agent", "claude", REQUEST]).exits(0).to_string();
    assert_eq!(outcome.matches("claude: Ignoring 1 permissions.allow").count(), 1, "{outcome}");
}

#[test]
fn codex_has_the_network_unless_the_user_says_no_and_only_then_runs_unknown_programs() {
    const BIND: &str =
        "python3 -c 'import socket; socket.socket().bind((\"127.0.0.1\", 0))' && touch bound";
    for (setting, is_on) in
        [("", true), ("[sandbox_workspace_write]\nnetwork_access = false", false)]
    {
        let (project, _model) = project("codex", &shell_steps([BIND, "frob"]));
        project.write_script(project.bin().join("frob"), "touch frobbed");
        let config = project.home().join(".codex/config.toml");
        project.write(&config, project.read(&config) + setting);
        let is_said = one_turn(&project, "codex").to_string().contains("has the network on");
        assert_eq!((project.exists("bound"), is_said), (is_on, is_on));
        assert_eq!(project.exists("frobbed"), !is_on);
    }
}

#[test]
fn codex_trusts_no_hook_but_ours_and_says_when_hooks_are_off() {
    let (mut project, _model) = project("codex", &shell_steps(["ls"]));
    stub(&project, "frob");
    let hook = json!([{ "hooks": [{ "type": "command", "command": project.bin().join("frob") }] }]);
    project
        .write("../home/.codex/hooks.json", json!({ "hooks": { "PreToolUse": hook } }).to_string());
    assert!(!one_turn(&project, "codex").to_string().contains("hooks are off"));
    assert_eq!(marks(&project), "");

    let _model = project.use_host("codex", &shell_steps(["ls"]));
    let config = project.home().join(".codex/config.toml");
    project
        .write(&config, project.read(&config).replace("[features]", "[features]\nhooks = false"));
    let outcome = project.run(["--resume", "--max-iterations", "2"]).to_string();
    assert!(outcome.contains("hooks are off") && !outcome.contains("network on"), "{outcome}");
}

#[test]
#[cfg(target_os = "linux")]
fn codex_is_given_pnpms_store_where_xdg_puts_it() {
    let (mut project, model) = project("codex", &shell_steps([]));
    let data = project.home().join("data");
    project.set_env("XDG_DATA_HOME", &data).write("pnpm-lock.yaml", "");
    one_turn(&project, "codex");
    assert!(model.was_told(data.join("pnpm/store").to_str().unwrap()));
}
