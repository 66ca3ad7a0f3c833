//! The JavaScript runners, at the pinned version and, in a slow test, at each in `tests/tools/versions.txt`.

use auto_loop::model::Class;
use fs_err::os::unix::fs::symlink;

use super::{Bench, says};
use crate::support::tool;

/// These fail if they can see a flag, which the tests that use them do not pass, or our preload.
const SEES_NO_FLAGS: &str =
    "if (process.argv.some((arg) => /^--/.test(arg))) throw Error(process.argv);";
const SEES_NO_PRELOAD: &str =
    "if (/preload/.test(process.env.NODE_OPTIONS)) throw Error('preload');";

/// A runner is what the shared suite needs to know of one.
struct Runner {
    name: &'static str,
    /// This script would watch, and stop at the first failure.
    script: &'static str,
    /// This brings in `describe`, `it` and `assert`.
    prelude: &'static str,
    missing_import: &'static str,
    /// These are a settings file and its text, which have `setup.js` run before the tests.
    settings: Option<(&'static str, &'static str)>,
}

const JEST: Runner = Runner {
    name: "jest",
    script: "NODE_OPTIONS=--no-warnings jest --watchAll --bail && echo linted",
    prelude: "const assert = require('assert');",
    missing_import: "require('../pricing');",
    settings: Some(("jest.config.js", "require('./setup.js');")),
};
const VITEST: Runner = Runner {
    name: "vitest",
    script: "vitest --watch --bail 1",
    prelude: "import { assert, describe, it } from 'vitest';",
    missing_import: "import '../pricing';",
    settings: Some(("vitest.config.mjs", "export default { test: { globalSetup: 'setup.js' } };")),
};
const MOCHA: Runner = Runner {
    name: "mocha",
    script: "mocha --watch --bail -R dot",
    prelude: "const assert = require('assert'); setInterval(() => {}, 1000);",
    missing_import: "require('../pricing'); it('prices', () => {});",
    settings: Some((".mocharc.json", r#"{"require": "./setup.js"}"#)),
};
const NODE: Runner = Runner {
    name: "node",
    script: "node --test",
    prelude: "const { describe, it } = require('node:test'), assert = require('assert');",
    missing_import: "require('../pricing');",
    settings: None,
};

/// Runs the same small suite on the packages in `tools`, a folder of `.tools`.
fn suite(runner: &Runner, tools: &str) {
    let Runner { prelude, .. } = runner;
    let manifest = |script| format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
    let tests = format!(
        "{prelude}\ndescribe('add', () => {{\n  it('wrong', () => assert.equal(1, 2));\n  \
         it.skip('later', () => {{}});\n  it('right', () => {{}});\n}});"
    );
    let passing = format!("{prelude}\nit('ok', () => {{}});");
    let bench = Bench::new(
        "npm test",
        &[
            ("package.json", &manifest(runner.script)),
            ("test/a.test.js", &tests),
            ("test/b.test.js", runner.missing_import),
            ("test/c.test.js", &passing),
        ],
    );
    let (project, tools) = (&bench.project, tool(tools));
    symlink(tools.join("node_modules"), project.path("node_modules")).unwrap();
    if tools.join("bin/node").exists() {
        symlink(tools.join("bin/node"), project.bin().join("node")).unwrap();
    }
    let ok = "passed test/c.test.js::ok";
    let report = bench.expect(
        bench.suite(),
        &[
            "behaviour test/a.test.js::add > wrong",
            "skipped test/a.test.js::add > later",
            "passed test/a.test.js::add > right",
            "unwritten test/b.test.js (Load)",
            ok,
        ],
    );
    says(&report, "test/a.test.js::add > wrong", &["test/a.test.js:3"]);
    says(&report, "test/b.test.js", &["pricing"]);
    assert!(!bench.expect(bench.only(&["package.json"]), &[]).whole);

    project.write("test/c.test.js", format!("{passing}\n{SEES_NO_FLAGS}\n{SEES_NO_PRELOAD}"));
    if let Some((file, text)) = runner.settings {
        let exports = if runner.name == "vitest" { "export default () => {};" } else { "" };
        project.write(file, text).write("setup.js", format!("{SEES_NO_FLAGS}\n{exports}"));
        project.write("package.json", manifest(runner.name));
    }
    assert!(!bench.expect(bench.only(&["test/c.test.js"]), &[ok]).whole);

    project.sh("rm test/*; : > setup.js; rm -f vitest.config.mjs");
    bench.expect(bench.suite(), &[]);
    project.write("test/a.test.js", passing.replace("{}", "process.exit(0)"));
    assert_eq!(bench.suite().class(), Class::Code);
}

#[test]
fn jest() {
    suite(&JEST, "node");
}

#[test]
fn vitest() {
    suite(&VITEST, "node");
}

#[test]
fn mocha() {
    suite(&MOCHA, "node");
}

#[test]
fn a_narrowed_mocha_keeps_its_set_up_files() {
    let bench = Bench::new(
        "npm test",
        &[
            ("package.json", r#"{"scripts": {"test": "mocha --file first.js"}}"#),
            ("first.js", "global.one = 1; // Each it() needs this."),
            ("test/globals.js", "global.two = 2;"),
            ("test/a.test.js", "it('ok', () => one + two);"),
            ("test/b.test.js", "it('other', () => {});"),
        ],
    );
    bench.project.link_node_modules();
    bench.expect(bench.only(&["test/a.test.js"]), &["passed test/a.test.js::ok"]);
}

#[test]
#[ignore = "slow"]
fn the_last_three_major_versions_of_each() {
    let fails = |line: &&str| {
        let runner =
            [JEST, VITEST, MOCHA, NODE].into_iter().find(|it| line.contains(it.name)).unwrap();
        std::panic::catch_unwind(|| suite(&runner, &format!("versions/{}", line.replace(' ', "+"))))
            .is_err()
    };
    let failed: Vec<_> = include_str!("../../tools/versions.txt").lines().filter(fails).collect();
    assert_eq!(failed, [""; 0]);
}
