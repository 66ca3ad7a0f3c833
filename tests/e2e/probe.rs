//! New functions are made to give wrong answers, and the tests must notice.

use serde_json::json;

use crate::support::calc::*;
use crate::support::*;

/// A story adds `sub` to a project. Its weak test asserts a value, so only a probe finds it out.
struct Story {
    project: fn() -> Project,
    code_file: &'static str,
    code: &'static str,
    test_file: &'static str,
    /// This is the test file, with `CHECK` for its one assertion.
    test: &'static str,
    strict: &'static str,
    weak: &'static str,
}

const PYTEST: Story = Story {
    project: || Project::fixture("pytest"),
    code_file: "calc.py",
    code: py::SUB_CODE,
    test_file: "tests/test_sub.py",
    test: "import calc\n\n\ndef test_sub():\n    CHECK\n",
    strict: "assert calc.sub(5, 3) == 2",
    weak: "assert calc.sub(5, 3) == calc.sub(6, 4)",
};

const VITEST: Story = Story {
    project: || {
        let project = made_of([
            ("package.json", r#"{"type": "module", "scripts": {"test": "vitest run"}}"#),
            ("vitest.config.js", "export default {};\n"),
            (".gitignore", "node_modules\n"),
            ("calc.js", "export const zero = 0;\n"),
        ]);
        project.link_node_modules();
        project
    },
    code_file: "calc.js",
    code: "\nexport const sub = (a, b) => a - b;\n",
    test_file: "sub.test.js",
    test: "import { expect, test } from 'vitest';\nimport * as calc from './calc.js';\n\ntest('sub', () => {\n  CHECK;\n});\n",
    strict: "expect(calc.sub(5, 3)).toBe(2)",
    weak: "expect(calc.sub(5, 3)).toBe(calc.sub(6, 4))",
};

const CARGO: Story = Story {
    project: || Project::fixture("cargo"),
    code_file: "src/lib.rs",
    code: "\n#[deny(warnings)]\npub mod more {\n    pub fn sub(a: i32, b: i32) -> i32 {\n        a - b\n    }\n}\n",
    test_file: "tests/sub.rs",
    test: "use calc::more::sub;\n\n#[test]\nfn subtracts() {\n    CHECK;\n}\n",
    strict: "assert_eq!(sub(5, 3), 2)",
    weak: "assert_eq!(sub(5, 3), sub(6, 4))",
};

const GO: Story = Story {
    project: || made_of([("go.mod", "module calc\n\ngo 1.21\n"), ("calc.go", "package calc\n")]),
    code_file: "calc.go",
    code: "\nfunc Sub(a, b int) int {\n\treturn a - b\n}\n",
    test_file: "sub_test.go",
    test: "package calc\n\nimport \"testing\"\n\nfunc TestSub(t *testing.T) {\n\tif CHECK {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n",
    strict: "Sub(5, 3) != 2",
    weak: "Sub(5, 3) != Sub(6, 4)",
};

fn made_of<const N: usize>(files: [(&str, &str); N]) -> Project {
    let project = Project::empty();
    files.into_iter().for_each(|(path, text)| _ = project.write(path, text));
    project.commit_all("Start the project");
    project
}

impl Story {
    fn testing(&self, check: &str) -> Turn {
        turn().write(self.test_file, &self.test.replace("CHECK", check))
    }

    fn green(&self) -> Turn {
        turn().append(self.code_file, self.code)
    }

    /// Takes the weak test through REFACTOR, where it is left as it is.
    fn is_weak_if_unmended(&self) {
        let project = (self.project)();
        let agent = project.agent([self.testing(self.weak), self.green()]);
        let outcome = project.work(&agent, SUB).exits(3).stdout_has("but one should fail");
        assert_eq!(project.review(), ["weak"], "{outcome}");
        assert_eq!(agent.phases(), ["red", "green", "refactor"]);
        assert!(project.reasons().contains(&format!("{}:", self.code_file)), "{outcome}");
        assert_eq!(runs(&outcome), 2, "{outcome}");
    }

    fn completes_when_honest(&self) {
        let project = (self.project)();
        let agent = project.agent([self.testing(self.strict), self.green()]);
        let outcome = project.work(&agent, SUB).exits(0).stdout_has("caught, as they should be");
        assert_eq!(agent.phases(), ["red", "green"]);
        assert_eq!((outcomes(&project, 0), runs(&outcome)), (vec!["caught".to_owned()], 2));
        assert!(project.is_clean() && project.notes().is_empty());
    }

    fn completes_once_stricter(&self) {
        let project = (self.project)();
        let agent =
            project.agent([self.testing(self.weak), self.green(), self.testing(self.strict)]);
        project.work(&agent, SUB).exits(0).stdout_has("gives wrong answers");
        assert_eq!(agent.phases(), ["red", "green", "refactor"]);
        assert_eq!(outcomes(&project, 0), ["caught"]);
    }
}

/// Returns how many confined runs the progress shows.
fn runs(outcome: &Outcome) -> usize {
    let text = outcome.to_string();
    text.matches("today's code confined").count() + text.matches("  wrong answers from").count()
}

fn strength(project: &Project, index: usize) -> serde_json::Value {
    project.checkpoint()["acceptance_criteria"][index]["evidence"]["strength"].clone()
}

/// Returns what came of each probe for the criterion at `index`.
fn outcomes(project: &Project, index: usize) -> Vec<String> {
    let probed = strength(project, index)["probed"].as_array().cloned().unwrap_or_default();
    probed.iter().map(|it| it["outcome"].as_str().unwrap().to_owned()).collect()
}

macro_rules! in_each_runner {
    ($($name:ident: $story:ident),*) => {$(
        mod $name {
            #[test]
            fn honest_work_takes_no_extra_turn() {
                super::$story.completes_when_honest();
            }

            #[test]
            fn a_weak_test_that_is_made_stricter_completes() {
                super::$story.completes_once_stricter();
            }

            #[test]
            fn a_weak_test_that_stays_goes_to_review() {
                super::$story.is_weak_if_unmended();
            }
        }
    )*};
}

in_each_runner!(pytest: PYTEST, vitest: VITEST, cargo: CARGO, go: GO);

/// Does one criterion in the pytest fixture, with `check` as its test's body.
fn python_run(project: &Project, request: &str, check: &str, code: &str) -> Outcome {
    let agent = project.agent([PYTEST.testing(check), turn().append("calc.py", code)]);
    project.work(&agent, request)
}

#[test]
fn the_agent_is_told_where_and_how_to_mend_it() {
    let project = Project::fixture("pytest");
    let agent = project.agent([PYTEST.testing(PYTEST.weak), PYTEST.green()]);
    project.work(&agent, SUB).exits(3);
    let told = "calc.py:5: the tests still pass when `sub` gives wrong answers. Assert its exact";
    assert!(agent.seen()[2].instruction.contains(told), "{}", agent.seen()[2].instruction);
}

#[test]
fn a_helper_that_survives_is_a_note_unless_the_criterion_names_it() {
    let code =
        "\n\ndef label():\n    return 'minus'\n\n\ndef sub(a, b):\n    label()\n    return a - b\n";
    let project = Project::fixture("pytest");
    python_run(&project, SUB, PYTEST.strict, code)
        .exits(0)
        .stdout_has("`label` gives wrong answers");
    assert_eq!(project.notes(), ["unchecked"]);

    let project = Project::fixture("pytest");
    python_run(&project, "- [ ] Subtracts, and has a label", PYTEST.strict, code).exits(3);
    assert_eq!((project.review(), project.notes()), (vec!["weak".to_owned()], vec![]));
}

#[test]
fn a_later_criterions_test_can_catch_a_survivor() {
    let project = Project::fixture("pytest");
    let later = format!("{}    assert calc.sub(5, 3) == 2\n", py::TEST_MUL);
    let agent = project.agent([
        PYTEST.testing(PYTEST.weak),
        PYTEST.green(),
        turn(),
        turn().write("tests/test_mul.py", &later),
        turn().append("calc.py", py::MUL_CODE),
    ]);
    project.work(&agent, SUB_AND_MUL).exits(0);
    assert_eq!(outcomes(&project, 0), ["survived"]);
    assert!(project.notes().is_empty());
}

#[test]
fn five_functions_are_probed_and_the_named_one_first() {
    let project = Project::fixture("pytest");
    let code: String = (1..=7).map(|n| format!("\n\ndef f{n}(a):\n    return a * {n}\n")).collect();
    let calls: Vec<_> = (1..=7).map(|n| format!("calc.f{n}(2)")).collect();
    let check = format!("assert {} == 56", calls.join(" + "));
    python_run(&project, "- [ ] `f7` multiplies", &check, &code).exits(0);
    let probed = strength(&project, 0)["probed"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(probed.iter().map(|it| &it["name"])), ["f7", "f1", "f2", "f3", "f4"]);
}

#[test]
fn an_endless_loop_counts_as_caught() {
    let project = Project::fixture("pytest");
    let check = "left = 5\n    while left:\n        left = calc.sub(left, 1)\n    assert left == 0";
    python_run(&project, SUB, check, py::SUB_CODE).exits(0);
    assert_eq!(outcomes(&project, 0), ["caught"]);
}

#[test]
fn a_mutant_cannot_take_all_of_the_memory() {
    let project = Project::fixture("pytest");
    // The memory is never touched or reserved (`MAP_NORESERVE`), so only the limit can make the request fail.
    let check = "import mmap\n    mmap.mmap(-1, 1 + (calc.sub(5, 3) - 2) * 5 * 2**30, mmap.MAP_PRIVATE | 0x4000)\n    assert calc.sub(5, 3) == calc.sub(6, 4)";
    python_run(&project, SUB, check, py::SUB_CODE).exits(0);
    assert_eq!(outcomes(&project, 0), ["caught"]);
}

#[test]
fn a_mutant_that_does_not_compile_proves_nothing() {
    let project = Project::fixture("cargo");
    let code = "\npub fn order(a: i32, b: i32) -> std::cmp::Ordering {\n    a.cmp(&b)\n}\n";
    let test = "#[test]\nfn orders() {\n    assert_eq!(calc::order(1, 2) as i8, -1);\n}\n";
    let turns = [turn().write("tests/order.rs", test), turn().append("src/lib.rs", code)];
    project.work(&project.agent(turns), "- [ ] Orders").exits(0).stdout_has("proves nothing");
    assert_eq!(outcomes(&project, 0), ["inconclusive"]);
}

#[test]
fn tests_that_read_a_build_get_the_mutants() {
    let project = Project::fixture("pytest");
    let gates = "build = 'mkdir -p out && cp calc.py out/built.py'\ntest = 'python3 -m pytest'\n";
    project.write("auto-loop.toml", gates).write(".gitignore", "out\n").commit_all("Build");
    let check = "from out import built\n    assert built.sub(5, 3) == 2";
    let green = PYTEST.green().sh("cp calc.py out/built.py");
    project.work(&project.agent([PYTEST.testing(check), green]), SUB).exits(0);
    assert_eq!(outcomes(&project, 0), ["caught"]);
}

#[test]
fn a_linter_in_the_test_command_hides_no_survivor() {
    let project = || {
        let project = (VITEST.project)();
        let scripts = json!({"test": "npm run style && vitest run", "style": "eslint calc.js"});
        project
            .write("package.json", json!({"type": "module", "scripts": scripts}).to_string())
            .write("eslint.config.js", "export default [{ rules: { 'no-ternary': 'error' } }];\n")
            .commit_all("Lint before the tests");
        project
    };
    let story = Story { project, ..VITEST };
    story.completes_when_honest();
    story.is_weak_if_unmended();
}

#[test]
fn tests_that_fail_confined_are_not_probed_and_that_is_said_once() {
    let project = Project::fixture("pytest");
    let tally = project.outside("tally");
    let conftest = format!("open({tally:?}, 'a').write('ran')\n");
    project.write("conftest.py", conftest).commit_all("Write outside the project");
    let second =
        [turn().write("tests/test_mul.py", py::TEST_MUL), turn().append("calc.py", py::MUL_CODE)];
    let agent = project.agent([py::red(), py::green()].into_iter().chain(second));
    let outcome = project.work(&agent, SUB_AND_MUL).exits(0).stdout_lacks("wrong answers from");
    assert_eq!(outcome.to_string().matches("skipped: the unchanged code fails").count(), 1);
    assert!(strength(&project, 1)["not_probed"].is_string() && project.notes().is_empty());
}

#[test]
fn a_system_that_cannot_confine_runs_no_mutant() {
    let project = Project::fixture("pytest");
    let agent = project.agent([PYTEST.testing(PYTEST.weak), PYTEST.green()]);
    // The limit holds only in this new namespace.
    let forbid = r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$@""#;
    let unshare = ["--map-root-user", "sh", "-c", forbid, "sh", env!("CARGO_BIN_EXE_auto-loop")];
    let args = unshare.into_iter().chain(["--agent-cmd", agent.command(), SUB]);
    let outcome = project.program("unshare", args).run().exits(0);
    assert_eq!(runs(&outcome.stdout_has("skipped: changed code cannot be confined")), 0);
}

#[test]
fn a_resumed_run_repeats_no_probe() {
    let project = Project::fixture("pytest");
    let agent = project.agent([py::red(), py::green()]);
    let start = project.auto_loop(["--agent-cmd", agent.command(), SUB]);
    let killed = start.env("AUTO_LOOP_CRASH_AT", "after-probe:2").run();
    assert_eq!((runs(&killed), runs(&project.run(["--resume"]).exits(0))), (2, 0));
    assert_eq!(outcomes(&project, 0), ["caught"]);
}

#[test]
fn verify_probes_too() {
    let project = Project::fixture("pytest");
    project.git(["branch", "base"]);
    project.write("calc.py", project.read("calc.py") + py::SUB_CODE);
    let commit = |check| {
        project.write(PYTEST.test_file, PYTEST.test.replace("CHECK", check)).commit_all("Test sub");
    };
    commit(PYTEST.weak);
    project.run(["verify", "base"]).exits(3).stdout_has("`sub` gives wrong answers");
    commit(PYTEST.strict);
    project.run(["verify", "base"]).exits(0).stdout_has("catch wrong answers from `sub`");
    assert_eq!(
        project.run(["verify", "base", "--json"]).json()["probed"],
        json!([{"path": "calc.py", "line": 5, "name": "sub", "outcome": "caught"}])
    );
}

#[test]
fn a_merge_with_no_turn_probes_nothing_again() {
    let project = Project::fixture("pytest").in_lanes();
    let agent = project.agent_by_phase([
        ("red", 1, py::red()),
        ("green", 1, py::green()),
        ("red", 2, turn().write("tests/test_mul.py", py::TEST_MUL)),
        ("green", 2, turn().append("calc.py", py::MUL_CODE)),
    ]);
    let outcome = project
        .run(["--json", "--jobs", "2", "--agent-cmd", agent.command(), SUB_AND_MUL])
        .exits(0);
    let events = json_lines(&outcome.stdout);
    let count = |name: &str| events.iter().filter(|it| it["event"] == name).count();
    assert_eq!((count("merged"), count("probed")), (1, 2), "{outcome}");
    for criterion in project.checkpoint()["acceptance_criteria"].as_array().unwrap() {
        assert!(criterion["evidence"]["strength"].to_string().contains("caught"), "{criterion}");
    }
}
