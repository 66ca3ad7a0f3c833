//! A gate writes no snapshot, and a recording writes only those that are missing.

use auto_loop::gates;
use auto_loop::model::{Recording, RepoPath};

use super::{Bench, MANIFEST, says};

impl Bench {
    /// Returns a digest of each file that the project could commit.
    fn contents(&self) -> String {
        self.project.sh("find . -name target -prune -o -type f -exec cksum {} + | sort")
    }

    fn record(&self, file: &str, spared: &str) {
        let recording = Recording { files: [file.into()].into(), spared: [spared.into()].into() };
        self.invoke(|it| gates::record_snapshots(&self.gates, &recording, it)).unwrap();
    }

    /// Expects each of `tests` in `file` to have its outcome, with nothing written. After a
    /// recording, those that lacked a snapshot pass, except for `spared`.
    #[track_caller]
    fn records_only_what_is_missing(&self, file: &str, spared: &str, tests: &[(&str, &str)]) {
        let expect = |is_recorded: bool| {
            let line = |&(name, outcome): &(&str, &str)| {
                let passes = is_recorded && outcome == "nosnapshot" && name != spared;
                format!("{} {file}::{name}", if passes { "passed" } else { outcome })
            };
            let (before, lines) = (self.contents(), Vec::from_iter(tests.iter().map(line)));
            let report =
                self.expect(self.only(&[file]), &Vec::from_iter(lines.iter().map(|it| &**it)));
            assert_eq!(self.contents(), before);
            says(
                &report,
                &format!("{file}::{spared}"),
                &["has not been recorded", "Received: ", "later"],
            );
        };
        expect(false);
        self.record(file, spared);
        expect(true);
    }
}

const SCRIPT: &str = "
test('old', () => expect('now').toMatchSnapshot());
test('old inline', () => expect('now').toMatchInlineSnapshot(`\"then\"`));
test('new', () => { expect(1).toMatchSnapshot(); expect(2).toMatchSnapshot(); });
test('new inline', () => expect({ a: 1 }).toMatchInlineSnapshot());
test('new error', () => expect(() => JSON.parse('{')).toThrowErrorMatchingSnapshot());
describe('group', () => { test('spared (1)', () => expect('later').toMatchSnapshot()); });
test('sees no flag', () => expect(process.argv.join()).not.toMatch(/--ci|reporter/));
";
const SCRIPT_OUTCOMES: [(&str, &str); 7] = [
    ("old", "snapshotdiffers"),
    ("old inline", "snapshotdiffers"),
    ("new", "nosnapshot"),
    ("new inline", "nosnapshot"),
    ("new error", "nosnapshot"),
    ("group > spared (1)", "nosnapshot"),
    ("sees no flag", "passed"),
];
const ENTRIES: &str = "\n\nexports[`obsolete 1`] = `1`;\n\nexports[`old 1`] = `\"then\"`;\n";

#[test]
fn jest() {
    let script = format!(
        "{SCRIPT}test('wrong', () => {{ expect(1).toMatchSnapshot(); expect(1).toBe(2); }});"
    );
    let snapshots =
        format!("// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing{ENTRIES}");
    let files = [
        ("package.json", "{}"),
        ("a.test.js", &script),
        ("__snapshots__/a.test.js.snap", &snapshots),
    ];
    let mut bench = Bench::new("node_modules/.bin/jest -u", &files).with_node_modules();
    bench.project.set_env("CI", "true");
    let tests = [&SCRIPT_OUTCOMES[..], &[("wrong", "behaviour")]].concat();
    bench.records_only_what_is_missing("a.test.js", "group > spared (1)", &tests);
}

#[test]
fn vitest() {
    let script = format!(
        "{SCRIPT}test('new file', () => expect('<p>').toMatchFileSnapshot('./out/a.html'));"
    );
    let snapshots =
        format!("// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html{ENTRIES}");
    let files = [
        ("package.json", "{}"),
        ("a.test.js", &script),
        ("__snapshots__/a.test.js.snap", &snapshots),
    ];
    let mut bench = Bench::new("node_modules/.bin/vitest --globals -u", &files).with_node_modules();
    bench.project.set_env("CI", "true").set_env("UPDATE_SNAPSHOT", "all");
    let tests = [&SCRIPT_OUTCOMES[..], &[("new file", "nosnapshot")]].concat();
    bench.records_only_what_is_missing("a.test.js", "group > spared (1)", &tests);
}

#[test]
fn a_check_writes_none_and_still_fails_with_no_tests() {
    let script = "test('new', () => expect(1).toMatchSnapshot());";
    let bench =
        Bench::new("true", &[("package.json", "{}"), ("a.test.js", script)]).with_node_modules();
    let before = bench.contents();
    for command in ["jest", "jest absent", "vitest --globals", "vitest absent"] {
        let command = format!("node_modules/.bin/{command}");
        let report = bench.invoke(|it| gates::run_check(&command, &RepoPath::default(), it));
        bench.expect(report.unwrap(), &["behaviour check (Command)"]);
    }
    assert_eq!(bench.contents(), before);
}

#[test]
fn syrupy() {
    let tests = "
def test_old(snapshot):
    assert 'now' == snapshot
def test_new(snapshot):
    assert 1 == snapshot
    assert 2 == snapshot(name='second')
def test_spared(snapshot):
    assert 'later' == snapshot
def test_wrong(snapshot):
    assert 1 == 2
";
    let entry = "# serializer version: 1\n# name: test_old\n  'then'\n# ---\n";
    let files = [
        ("test_a.py", tests),
        ("__snapshots__/test_a.ambr", entry),
        ("test_b.py", "def test_old(snapshot):\n    assert 'then' == snapshot\n"),
        ("__snapshots__/test_b.ambr", entry),
    ];
    let mut bench = Bench::new("python3 -m pytest --snapshot-update", &files);
    bench.project.use_syrupy();
    let outcomes = [
        ("test_old", "snapshotdiffers"),
        ("test_new", "nosnapshot"),
        ("test_spared", "nosnapshot"),
        ("test_wrong", "behaviour"),
    ];
    bench.records_only_what_is_missing("test_a.py", "test_spared", &outcomes);
    assert!(!bench.expect(bench.only(&["test_b.py"]), &["passed test_b.py::test_old"]).whole);
}

#[test]
fn insta() {
    let tests = r##"
use insta::assert_snapshot;
#[test] fn old() { assert_snapshot!("now"); }
#[test] fn old_inline() { assert_snapshot!("then\nnow", @"then"); }
#[test] fn new() { assert_snapshot!("1"); assert_snapshot!("2"); }
#[test]
fn new_inline() {
    assert_snapshot!("  a \"b\"#\n\n  c\\", @"");
    assert_snapshot!(
        " d",
        @""
    );
    assert_snapshot!("\u{1b}e", @"");
}
#[test] fn spared() { assert_snapshot!("later"); }
"##;
    let files = [
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", ""),
        ("tests/a.rs", tests),
        ("tests/snapshots/a__old.snap", "---\nsource: tests/a.rs\n---\nthen\n"),
    ];
    let bench = Bench::new("INSTA_UPDATE=always INSTA_FORCE_PASS=1 cargo test", &files);
    bench.project.use_insta();
    let outcomes = [
        ("old", "snapshotdiffers"),
        ("old_inline", "snapshotdiffers"),
        ("new", "nosnapshot"),
        ("new_inline", "nosnapshot"),
        ("spared", "nosnapshot"),
    ];
    bench.records_only_what_is_missing("tests/a.rs", "spared", &outcomes);
    assert_eq!(bench.project.sh("find tests -name '*.new' -o -name '*pending*'"), "");
}
