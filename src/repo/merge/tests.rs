//! Tests the rule on texts, and the merge of trees with real git.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::repo::Sandbox;

/// Returns the file as `merge_work` leaves it, or `None` for a conflict.
fn merged(name: &str, base: &str, landed: &str, lane: &str) -> Option<String> {
    thread_local!(static SANDBOX: Sandbox = Sandbox::new(""));
    SANDBOX.with(|sandbox| {
        let (repo, path) = (&sandbox.work_tree.repo, RepoPath::from(name));
        let [base, landed, lane] = [base, landed, lane].map(|text| {
            let file = Some(repo.store_file(text, TreeItem::FILE).unwrap());
            repo.edited(&repo.tree_of(None).unwrap(), &[(path.clone(), file)].into()).unwrap()
        });
        let result = repo.merge_work(&base, &lane, &landed).unwrap();
        assert!(result.conflicts.is_empty() || result.tree == landed);
        result
            .conflicts
            .is_empty()
            .then(|| repo.version(&result.tree).unwrap().text(&path).unwrap())
    })
}

/// Returns a file as it is when it has the work of each of `lanes`.
type Template = fn(lanes: &[usize]) -> String;

fn each(lanes: &[usize], text: &str) -> String {
    lanes.iter().map(|lane| text.replace('N', &lane.to_string())).collect()
}

fn when(is_needed: bool, text: &str) -> &str {
    if is_needed { text } else { "" }
}

fn has_odd(lanes: &[usize]) -> bool {
    lanes.iter().any(|lane| lane % 2 == 1)
}

const PYTHON_TEST: &str = "\n\n@pytest.mark.unit\ndef test_fN():\n    import os\n    x = 1\n\n    assert fN(x)\n    assert x\n";
const SCRIPT_TEST: &str =
    "\n  it('fN', () => {\n    const x = 1;\n\n    expect(fN(x)).toBe(1);\n  });\n";
const RUST_TEST: &str =
    "\n    #[test]\n    fn tN() {\n        if true {\n            fN();\n        }\n    }\n";
const GO_TEST: &str = "\nfunc TestFN(t *testing.T) {\n\tif FN() != 1 {\n\t\tt.Fail()\n\t}\n}\n";

const TEMPLATES: [(&str, Template); 13] = [
    ("calc.py", |it| each(it, "\n\ndef fN(x):\n    if x:\n        return 1\n    return 0\n")),
    ("test_a.py", |it| {
        format!("from calc import add{}\n{}", each(it, ", fN"), each(it, PYTHON_TEST))
    }),
    ("test_b.py", |it| {
        let imports = each(it, "from calc import fN\n");
        format!(
            "{}import pytest\n\n{imports}{}",
            when(has_odd(it), "import math\n"),
            each(it, PYTHON_TEST)
        )
    }),
    ("test_c.py", |it| {
        format!("from calc import (\n{})\n{}", each(it, "    fN,\n"), each(it, PYTHON_TEST))
    }),
    ("a.test.ts", |it| {
        let (names, tests) = (each(it, ", fN"), each(it, SCRIPT_TEST));
        format!("import {{ add{names} }} from './calc';\n\ndescribe('calc', () => {{{tests}}});\n")
    }),
    ("b.test.ts", |it| {
        format!(
            "import {{\n  add{}\n}} from './calc';\n{}",
            each(it, ",\n  fN"),
            each(it, SCRIPT_TEST)
        )
    }),
    ("calc.js", |it| {
        let functions = each(it, "function fN() {\n  return 1;\n}\n\n");
        format!("{functions}module.exports = {{ add{} }};\n", each(it, ", fN"))
    }),
    ("lib.rs", |it| {
        let (functions, tests) =
            (each(it, "#[inline]\npub fn fN() {\n    todo!()\n}\n\n"), each(it, RUST_TEST));
        let imports = when(has_odd(it), "    use std::fmt;\n");
        format!("{functions}#[cfg(test)]\nmod tests {{\n{imports}    use super::*;\n{tests}}}\n")
    }),
    ("calc.rs", |it| match it {
        [only] => format!("use calc::f{only};\n{}", each(it, RUST_TEST)),
        _ => {
            format!("use calc::{{f{}{}}};\n{}", it[0], each(&it[1..], ", fN"), each(it, RUST_TEST))
        }
    }),
    ("a_test.go", |it| {
        let (shared, own) = (when(has_odd(it), "\t\"fmt\"\n"), each(it, "\t\"example.com/pN\"\n"));
        format!("package calc\n\nimport (\n{shared}\t\"testing\"\n\n{own})\n{}", each(it, GO_TEST))
    }),
    ("b_test.go", |it| match it {
        [_] => format!("package calc\n\nimport \"testing\"\n{}", each(it, GO_TEST)),
        _ => format!(
            "package calc\n\nimport (\n{}\t\"testing\"\n)\n{}",
            each(&it[1..], "\t\"pN\"\n"),
            each(it, GO_TEST)
        ),
    }),
    ("calc.sh", |it| each(it, "fN() {\n  echo 1\n}\n")),
    ("test.sh", |it| {
        let (sources, tests) = (each(it, ". ./fN.sh\n"), each(it, "if ! fN; then\n  exit 1\nfi\n"));
        format!("set -e\n{sources}\n{tests}echo ok\n")
    }),
];

#[test]
fn eight_lanes_that_append_to_one_file_all_merge() {
    let forms: [fn(String) -> String; 4] = [
        |text| text,
        |text| text.replace('\n', "\r\n"),
        |text| text.trim_end().to_owned(),
        |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")),
    ];
    for ((name, template), form) in
        TEMPLATES.into_iter().flat_map(|it| forms.map(|form| (it, form)))
    {
        let (base, mut landed) = (form(template(&[0])), vec![0]);
        for lane in 1..=8 {
            let (tip, work) = (form(template(&landed)), form(template(&[0, lane])));
            landed.push(lane);
            assert_eq!(
                merged(name, &base, &tip, &work),
                Some(form(template(&landed))),
                "{name}, lane {lane}"
            );
        }
    }
}

#[test]
fn what_both_sides_did_at_one_place_is_joined_or_refused() {
    let markers = "<<<<<<< a\nx\n||||||| b\n=======\ny\n>>>>>>> c\n";
    let twice = format!("a\n{markers}z\n{markers}");
    let cases = [
        ("a.md", "a\n", &*format!("a\n{markers}"), &*format!("a\nz\n{markers}"), Some(&*twice)),
        ("a.md", "a\n", "a\nz\n", "a\nb\n", Some("a\nz\nb\n")),
        ("a.md", "a", "a\nb\n", "a\nc", Some("a\nb\nc\n")),
        ("a.md", "a\nb\n", "a\nc\n", "a\nd\n", None),
        ("a.md", "a\nb\n", "a\n", "a\nb\nc\n", None),
        ("a.bin", "a\0\n", "a\0\nb\n", "a\0\nc\n", None),
        ("a.py", "", "import os\n\nb\n", "import os\n\na\n", Some("import os\n\nb\n\na\n")),
        (
            "a.py",
            "import b\nx\n",
            "import a\nimport b\nx\n",
            "import b\nimport a\nx\n",
            Some("import a\nimport b\nx\n"),
        ),
        (
            "a.py",
            "from m import z, a\n",
            "from m import z, a, y\n",
            "from m import b, z, a\n",
            Some("from m import z, a, y, b\n"),
        ),
        (
            "a.py",
            "from m import a\n",
            "from m import a, c\n",
            "from m import (\n    a,\n    b,\n)\n",
            Some("from m import (\n    a,\n    b,\n    c,\n)\n"),
        ),
        (
            "a.py",
            "from m import a  # x\n",
            "from m import a, c  # x\n",
            "from m import a, b  # x\n",
            Some("from m import a, b, c  # x\n"),
        ),
        (
            "a.py",
            "from m import a\n",
            "from m import a, b\n",
            "from m import a\nimport c\n",
            Some("from m import a, b\nimport c\n"),
        ),
        ("a.py", "from m import a, b\n", "from m import a\n", "from m import a, b, c\n", None),
        ("a.py", "from m import a\n", "from n import a\n", "from m import a, b\n", None),
        ("a.py", "f(a)\n", "f(a, b)\n", "f(a, c)\n", None),
        (
            "a.ts",
            "x\n",
            "import { a, x } from 'm';\nx\n",
            "import { b, x } from 'm';\nx\n",
            Some("import { a, b, x } from 'm';\nx\n"),
        ),
        (
            "a.rs",
            "use m::{a, n::{x, y}};\n",
            "use m::{a, b, n::{x, y}};\n",
            "use m::{a, c, n::{x, y}};\n",
            Some("use m::{a, b, c, n::{x, y}};\n"),
        ),
        (
            "go.mod",
            "require a v1\n",
            "require (\n\ta v1\n\tc v1\n)\n",
            "require (\n\ta v1\n\tb v1\n\tc v1\n)\n",
            Some("require (\n\ta v1\n\tb v1\n\tc v1\n)\n"),
        ),
        ("requirements.txt", "a\n", "a\nb\nd\n", "a\nc\nd\n", Some("a\nb\nc\nd\n")),
    ];
    for (name, base, landed, lane, expected) in cases {
        assert_eq!(
            merged(name, base, landed, lane).as_deref(),
            expected,
            "{landed:?} and {lane:?}"
        );
    }
    assert_eq!(
        text::merge(&"a".into(), b"\xe9\n", b"\xe9\n\xff\n", b"\xe9\n\x85\n").unwrap(),
        b"\xe9\n\xff\n\x85\n"
    );
}

#[test]
fn a_sequel_merges_without_the_lines_before_it_unless_it_is_part_of_them() {
    let merge = |landed: &str, lane: &str| {
        let versions = ["a\ndef b():\n    b\n", landed, lane].map(str::as_bytes);
        text::merge_with_sequels(&"a.py".into(), versions).map(|it| String::from_utf8(it).unwrap())
    };
    let sequel = "a\ndef b():\n    b\n\ndef c():\n    c\n";
    assert_eq!(merge("a\n", sequel).as_deref(), Some("a\n\ndef c():\n    c\n"));
    assert_eq!(merge("a\nz\n", sequel).as_deref(), Some("a\nz\n\ndef c():\n    c\n"));
    assert_eq!(merge("a\n", "a\ndef b():\n    b\n    c\n"), None);
    assert_eq!(merge("a\n", "a\ndef b():\n    c\n"), None);
}

#[test]
fn a_package_json_gets_the_items_of_both_sides_and_no_key_twice() {
    let pretty = |members: &str| {
        let value: serde_json::Value =
            serde_json::from_str(&format!(r#"{{"scripts": {{"t": "x"}}{members}}}"#)).unwrap();
        format!("{value:#}\n")
    };
    let needs = |packages: &str| format!(r#", "dependencies": {{{packages}}}"#);
    let [a, b, c, newer] = [r#""a": "1""#, r#""b": "1""#, r#""c": "1""#, r#""a": "2""#];
    let list = |packages: &[&str]| needs(&packages.join(","));
    let files = r#", "files": ["x"]"#;
    for (base, landed, lane, expected) in [
        (list(&[a]), list(&[a, c]), list(&[a, b]), Some(list(&[a, b, c]))),
        (list(&[c]), list(&[b, c]), list(&[a, c]), Some(list(&[a, b, c]))),
        (list(&[]), list(&[b, c]), list(&[a, c]), Some(list(&[a, b, c]))),
        (String::new(), list(&[b]), list(&[a]), Some(list(&[a, b]))),
        (String::new(), list(&[a]), files.to_owned(), Some(list(&[a]) + files)),
        (list(&[]), list(&[a]), list(&[newer]), None),
        (list(&[b, c]), list(&[a, b, c]), list(&[b, c, newer]), None),
        (list(&[a]), list(&[newer]), list(&[r#""a": "3""#]), None),
    ] {
        let result = merged("package.json", &pretty(&base), &pretty(&landed), &pretty(&lane));
        assert_eq!(result, expected.map(|it| pretty(&it)), "{landed} and {lane}");
    }
}

#[test]
fn a_toml_manifest_gets_the_items_of_both_sides_in_their_own_tables() {
    for (base, landed, lane, expected) in [
        ("", "c = \"1\"\n", "b = \"1\"\nc = \"1\"\n", Some("b = \"1\"\nc = \"1\"\n")),
        ("", "\n[dev]\na = \"1\"\n", "b = \"1\"\n", Some("b = \"1\"\n\n[dev]\na = \"1\"\n")),
        (
            "",
            "\n[dev]\nb = \"1\"\n",
            "\n[dev]\na = \"1\"\n",
            Some("\n[dev]\na = \"1\"\nb = \"1\"\n"),
        ),
        (
            "",
            "[[bin]]\nn = 1\nx = 0\n",
            "[[bin]]\nn = 2\nx = 0\n",
            Some("[[bin]]\nn = 1\nx = 0\n[[bin]]\nn = 2\nx = 0\n"),
        ),
        ("", "# why\nz = 1\n", "a = 1 # so\n", Some("# why\nz = 1\na = 1 # so\n")),
        (
            "",
            "s = { f = [\"b\"] }\n",
            "s = { f = [\"a\"] }\n",
            Some("s = { f = [\"a\", \"b\"] }\n"),
        ),
        (
            "d = []\n",
            "d = [\n    \"b\",\n]\n",
            "d = [\n    \"a[x]>=1,<2\",\n]\n",
            Some("d = [\n    \"a[x]>=1,<2\",\n    \"b\",\n]\n"),
        ),
        (
            "d = [\"a\"]\r\n",
            "d = [\"a\", \"c\"]\r\n",
            "d = [\"a\", \"b\"]\r\n",
            Some("d = [\"a\", \"b\", \"c\"]\r\n"),
        ),
        ("", "a = \"1\"\n", "a = \"2\"\n", None),
        ("m = 1\nn = 1\n", "a = 1\nm = 1\nn = 1\n", "m = 1\nn = 1\na = 2\n", None),
    ] {
        let file =
            |text: &str| format!("about = \"\"\"\nit's , so,, [\n]\"\"\"\n[dependencies]\n{text}");
        for name in ["Cargo.toml", "sub/pyproject.toml"] {
            assert_eq!(
                merged(name, &file(base), &file(landed), &file(lane)),
                expected.map(file),
                "{landed}"
            );
        }
    }
}

#[test]
fn trees_merge_file_by_file() {
    let sandbox =
        Sandbox::with_commit("seq 20 > a; echo b > b; echo 1 > Cargo.lock; mkdir d; echo x > d/x");
    let tree = |edits: &str| {
        TreeId(sandbox.sh(&format!("git reset -q --hard; {edits}; git add -A; git write-tree")))
    };
    let base = tree(":");
    // The landed edits, the lane's, what is added to the landed ones, the conflicts and the stale locks.
    for (landed, lane, added, conflicts, stale) in [
        ("echo x > x", "rm b; ln -s a l", "rm b; ln -s a l", "", ""),
        ("chmod +x a", "echo z >> a", "echo z >> a", "", ""),
        ("mv a c", "echo z >> a", "echo z >> c", "", ""),
        ("echo y >> a", "mv a c; echo z >> c", "mv a c; echo z >> c", "", ""),
        ("mv a c; echo y >> c", "mv a c; echo z >> c", "echo z >> c", "", ""),
        ("mv a c", "mv a e", ":", "c e", ""),
        ("rm a", "mv a c", ":", "a c", ""),
        ("echo y >> a; echo c > c", "mv a c", ":", "a c", ""),
        ("rm a", "echo z >> a; echo z >> b", "echo z >> b", "a", ""),
        ("echo 1 > n", "echo 1 > n", ":", "", ""),
        ("echo 1 > n", "echo 2 > n", ":", "n", ""),
        ("echo 1 > n", "mkdir n; echo 2 > n/x", ":", "n/x", ""),
        ("echo y > d/y", "rm -r d; echo d > d", "rm d/x", "d", ""),
        ("echo y >> a", "rm -r d; echo d > d", "rm -r d; echo d > d", "", ""),
        ("echo 2 >> Cargo.lock", "echo 3 >> Cargo.lock", ":", "", "Cargo.lock"),
        ("echo 2 > d/uv.lock", "echo 3 > d/uv.lock", ":", "", "d/uv.lock"),
        ("echo y >> a", "echo 3 >> Cargo.lock", "echo 3 >> Cargo.lock", "", ""),
    ] {
        let paths = |names: &str| names.split_whitespace().map(RepoPath::from).collect();
        let expected = Merged {
            tree: tree(&format!("{landed}; {added}")),
            conflicts: paths(conflicts),
            stale_locks: paths(stale),
        };
        let result = sandbox.work_tree.repo.merge_work(&base, &tree(lane), &tree(landed));
        assert_eq!(result.unwrap(), expected, "{landed} and {lane}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 500, ..ProptestConfig::default() })]

    /// The blocks are made of a few lines that all of them share, which is what misleads a diff.
    #[test]
    fn inserted_blocks_stay_whole(
        bodies in prop::collection::vec((0..3usize, prop::collection::vec(0..4usize, 0..6)), 2..12),
    ) {
        let block = |(at, (_, body)): (usize, &(usize, Vec<usize>))| {
            let body: String = body.iter().map(|&it| ["\n", "  }\n", "  x();\n", "  if y {\n"][it]).collect();
            format!("#[test]\nfn t{at}() {{\n{body}}}\n\n")
        };
        let blocks = |sides: &[usize]| -> Vec<String> {
            bodies.iter().enumerate().filter(|(_, it)| sides.contains(&it.0)).map(block).collect()
        };
        let [base, landed, lane] = [&[0][..], &[0, 1], &[0, 2]].map(|it| blocks(it).concat());
        let text = text::merge(&"a.rs".into(), base.as_bytes(), landed.as_bytes(), lane.as_bytes());
        let (text, all) = (String::from_utf8(text.unwrap()).unwrap(), blocks(&[0, 1, 2]));
        prop_assert!(all.iter().all(|block| text.contains(block)), "{text}");
        prop_assert_eq!(text.len(), all.concat().len());
    }
}
