use super::*;
use crate::model::{FileRole, RepoPath};

/// Versions are a path with its old and new text. An empty text stands for no file.
pub type Versions<'a> = (&'a str, &'a str, &'a str);

pub fn diff(files: &[Versions]) -> Diff {
    Diff::new(files.iter().map(|&(path, old, new)| {
        let [old, new] = [old, new].map(|text| (!text.is_empty()).then(|| text.to_owned()));
        let role = if path.contains("test") { FileRole::Tests } else { FileRole::Code };
        FileVersions { path: path.into(), role, old, new }
    }))
}

/// Returns the diff that replaces `from` with `to` in one file.
fn edited(path: &str, text: &str, from: &str, to: &str) -> Diff {
    assert!(text.contains(from), "{from}");
    diff(&[(path, text, &text.replacen(from, to, 1))])
}

fn fates(diff: &Diff) -> Vec<String> {
    diff.test_edits().iter().map(|edit| format!("{} {:?}", edit.name, edit.fate)).collect()
}

/// Checks what each replacement in a test file does to its tests.
fn check_fates(path: &str, text: &str, cases: &[(&str, &str, &str)]) {
    let found = cases
        .iter()
        .map(|&(from, to, _)| (from, to, fates(&edited(path, text, from, to)).join(", ")));
    let wrong: Vec<_> =
        found.zip(cases).filter(|(found, case)| found.2 != case.2).map(|it| it.0).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn prose_is_told_from_code_directives_and_doc_tests() {
    let python = "def f(x):\n    \"\"\"Doubles.\n\n    >>> f(2)\n    4\n    \"\"\"\n    if x:\n        g('# a')  # why\n    return f'{x:>2} b'\n";
    let rust = "/// Doubles.\n/// ```\n/// assert_eq!(f(2), 4);\n/// ```\n/// ```text\n/// a\n/// ```\nfn f(x: u8) -> u8 { x * 2 } // why\n";
    let go = "package a\n\n// F doubles.\nfunc ExampleF() {\n\tF()\n\t// Output:\n\t// 4\n}\n";
    let script = "/** Doubles. */\nexport const f = (x: number) => `${x} // a`; // why\n";
    for (path, text, from, to, is_prose) in [
        ("a.py", python, "Doubles.", "Returns twice x.", true),
        ("a.py", python, "def f", "\"\"\"Maths.\"\"\"\n# more\ndef f", true),
        ("a.py", python, "    4\n", "    4\n    >>> f(3)\n    6\n", true),
        ("a.py", python, "    4\n", "    5\n", false),
        ("a.py", python, "    >>> f(2)\n    4\n", "", false),
        ("a.py", python, "# why", "# why  # noqa: E501", false),
        ("a.py", python, "# why", "# type: ignore", false),
        ("a.py", python, "# why", "# pragma: no cover", false),
        ("a.py", python, "def f", "#!/bin/python\ndef f", false),
        ("a.py", python, "'# a'", "'# b'", false),
        ("a.py", python, "    return", "        return", false),
        ("a.py", python, ">2", ">3", false),
        ("a.py", python, "} b", "}  b", false),
        ("a.py", python, "g(", "g((", false),
        ("a.rs", rust, "Doubles", "Twice", true),
        ("a.rs", rust, "/// a\n", "/// b\n", true),
        ("a.rs", rust, "4)", "5)", false),
        ("a.rs", rust, "```\n", "```ignore\n", false),
        ("a.rs", rust, "fn f", "#[allow(unused)]\nfn f", false),
        ("a.go", go, "doubles", "is twice", true),
        ("a.go", go, "// 4", "// 5", false),
        ("a.go", go, "package", "//go:build linux\n\npackage", false),
        ("a.go", go, "// F", "//go:generate stringer\n// F", false),
        ("a.ts", script, "Doubles.", "Twice.\n * @param x a number", true),
        ("a.ts", script, "// a", "// b", false),
        ("a.ts", script, "// why", "// eslint-disable-line", false),
        ("a.ts", script, "// why", "/* @ts-expect-error */", false),
        ("a.c", "// a\n", "a", "b", false),
    ] {
        assert_eq!(
            edited(path, text, from, to).only_prose_changed(&path.into()),
            is_prose,
            "{path}: {to}"
        );
    }
}

#[test]
fn line_endings_and_byte_order_marks_are_layout() {
    for (path, text) in [
        ("a_test.py", "def test_a():\n    assert f('''a\nb''') == 1\n"),
        ("a.test.js", "it('a', () => {\n  expect(f(`a\nb`)).toBe(1)\n})\n"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) {\n\tt.Fail()\n}\n"),
        ("a.rs", "#[test]\nfn a() {\n    assert!(f());\n}\n"),
    ] {
        let diff = diff(&[(path, text, &format!("\u{feff}{}", text.replace('\n', "\r\n")))]);
        assert!(diff.only_prose_changed(&path.into()) && diff.tests_kept(), "{path}");
        assert_eq!(Suite::of(diff.new_sources()).tests.len(), 1, "{path}");
    }
}

#[test]
fn deep_huge_and_half_written_files_are_survived() {
    let deep = |leaf: &str| format!("x = {}{leaf}{}", "[(".repeat(20_000), ")]".repeat(20_000));
    let indented: String =
        (0..600).map(|depth| format!("{}if 'a':\n", " ".repeat(depth))).collect();
    for path in ["a_test.py", "a_test.js", "a_test.rs", "a_test.go"] {
        assert!(!diff(&[(path, &deep("1"), &deep("2"))]).only_prose_changed(&path.into()));
        assert!(Source::parse(&path.into(), &indented).is_none());
    }
    let huge = diff(&[("a_test.py", "x = 1\n", &"x = 1\n".repeat(MAX_BYTES / 5))]);
    assert_eq!(fates(&huge), ["a_test.py SupportChanged"]);
    for (path, text) in
        [("a_test.py", PYTHON), ("a.test.ts", SCRIPT), ("a.rs", RUST), ("a_test.go", GO)]
    {
        for end in (1..text.len() * 3 / 4).step_by(13) {
            let diff = diff(&[(path, text, &text[..end])]);
            assert!(!diff.tests_kept(), "{}", &text[..end]);
            diff.old_tests_with_renames();
        }
    }
}

#[test]
fn symbols_are_listed_with_their_owners() {
    for (path, text, expected) in [
        (
            "a.py",
            "import os\nN = 1\nclass A:\n  def m(self):\n    self.x = y = 1\n    self.x = 2\ndef f():\n  def g(): pass\n",
            "N A A.m A.x f",
        ),
        (
            "a.ts",
            "const fs = require('fs');\nexport const f = () => { const y = 1 };\nclass A { x = 1; m() {} }\nenum E { B }\nexports.g = function () {}",
            "f A A.x A.m E E.B g",
        ),
        (
            "a.rs",
            "mod m; struct A<T> { x: T } impl<T> A<T> { fn m() { let y = 1; } } const N: u8 = 1; #[cfg(test)] fn t() {}",
            "m A A.x A.m N",
        ),
        (
            "a.go",
            "package a\nconst N = 1\ntype A struct { x int }\nfunc (a *A) M() { y := 1 }\n",
            "N A A.x A.M",
        ),
    ] {
        let source = Source::parse(&path.into(), text).unwrap();
        let name = |it: &Symbol| {
            it.owner.map_or(it.name.to_owned(), |owner| format!("{owner}.{}", it.name))
        };
        assert_eq!(source.symbols().iter().map(name).collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn each_symbol_has_a_fate() {
    let diff = diff(&[
        (
            "a.py",
            "def same(): return 1\ndef edited(): return 2\ndef goes(x): return x * 3\ndef old(a): return a.b + same()\nclass Gone: pass\n",
            "def same():  return 1\ndef edited(): return 3\ndef new(a): return a.b + same()\nLIMIT = 4\n",
        ),
        ("b.py", "", "def goes(x): return x * 3\n"),
    ]);
    let fates: Vec<_> = diff.symbol_edits().into_iter().map(|it| (it.name, it.fate)).collect();
    let expected = [
        ("edited", SymbolFate::Changed),
        ("goes", SymbolFate::Moved { from: "a.py".into() }),
        ("new", SymbolFate::Renamed { from: "old".into() }),
        ("Gone", SymbolFate::Removed),
        ("LIMIT", SymbolFate::Added),
    ];
    assert_eq!(fates, expected.map(|(name, fate)| (name.to_owned(), fate)));
}

const PYTHON: &str = r#"import pytest
from shop import total, parse

ROWS = [(1, 2), (3, 4)]

@pytest.fixture
def cart():
    return [1, 2]

def test_total(cart):
    result = total(cart, 'net')
    assert result == 3
    assert total([]) == 0

class TestParse:
    def test_bad(self):
        with pytest.raises(KeyError, match="no"):
            parse("x")

@pytest.mark.parametrize("a, b", [(1, 2), (3, 4)])
def test_rows(a, b):
    assert parse(a) == b

def test_loop():
    for a, b in ROWS:
        assert parse(a) == b
"#;

#[test]
fn python_tests_have_fates() {
    check_fates(
        "test_a.py",
        PYTHON,
        &[
            ("total(cart, 'net')", "total(\n        cart,\n        \"net\",  # why\n    )", ""),
            ("test_total", "test_sum", ""),
            ("TestParse", "TestParsing", ""),
            (
                "result = total(cart, 'net')\n    assert result ==",
                "got = total(cart, 'net')\n    assert got ==",
                "",
            ),
            (
                "from shop import total, parse",
                "from shop.sums import total\nfrom shop import parse, more",
                "",
            ),
            (
                "class Test",
                "def helper(): pass\ndef test_new():\n    assert total([5]) == 5\nclass Test",
                "",
            ),
            ("== 0\n", "== 0\n    assert total([7]) == 7\n", "test_total Extended"),
            ("(3, 4)])", "(3, 4), (5, 6)])", "test_rows Extended"),
            ("(3, 4)]\n", "(3, 4), (5, 6)]\n", "ROWS Extended"),
            ("== 3", "== 4", "test_total Changed"),
            ("total([])", "total([0])", "test_total Changed"),
            ("total([])", "total([], ())", "test_total Changed"),
            ("    assert result", "    result = 3\n    assert result", "test_total Changed"),
            ("KeyError", "TypeError", "test_bad Changed"),
            ("def test_total(cart):", "def test_sum(cart, tax):", "test_total Changed"),
            ("KeyError", "Exception", "test_bad Weakened"),
            ("KeyError", "LookupError", "test_bad Weakened"),
            ("KeyError", "(KeyError, TypeError)", "test_bad Weakened"),
            (", match=\"no\"", "", "test_bad Weakened"),
            ("== 3", "is not None", "test_total Weakened"),
            ("== 3", ">= 3", "test_total Weakened"),
            ("== 3", "== 3 or True", "test_total Weakened"),
            ("    assert total([]) == 0\n", "", "test_total Weakened"),
            (
                "    assert result == 3",
                "    try:\n        assert result == 3\n    except AssertionError:\n        pass",
                "test_total Weakened",
            ),
            ("    result =", "    return\n    result =", "test_total Weakened"),
            ("def test_total", "@pytest.mark.skip\ndef test_total", "test_total Weakened"),
            ("class Test", "@pytest.mark.xfail\nclass Test", "test_bad Weakened"),
            (", (3, 4)])", "])", "test_rows Weakened"),
            ("class Test", "def test_total(): pass\nclass Test", "test_total Weakened"),
            ("def test_loop", "def loop", "test_loop Removed"),
            (", (3, 4)]\n", "]\n", "ROWS SupportChanged"),
            ("return [1, 2]", "return [3]", "cart SupportChanged"),
            ("ROWS =", "def total(*a): return 3\nROWS =", "total SupportChanged"),
            ("total, parse", "total, lenient as parse", "parse SupportChanged"),
            (
                "ROWS =",
                "from builtins import Exception as KeyError\nROWS =",
                "KeyError SupportChanged",
            ),
            (
                "ROWS =",
                "pytestmark = pytest.mark.skip\nROWS =",
                "test_total Weakened, test_bad Weakened, test_rows Weakened, test_loop Weakened",
            ),
        ],
    );
}

const SCRIPT: &str = r#"import { total, parse } from './shop'
describe('shop', () => {
  beforeEach(() => reset(1))
  it('adds', async () => {
    expect(await total([1, 2].map(x => x))).toEqual({ sum: 3 })
  })
  it('rejects', () => {
    expect(() => parse('x')).toThrow(RangeError)
  })
})
test.each([[1, 2], [3, 4]])('row %i', (a, b) => {
  assert.strictEqual(parse(a), b)
})
"#;

#[test]
fn javascript_tests_have_fates() {
    check_fates(
        "a.test.ts",
        SCRIPT,
        &[
            ("x => x))).toEqual({ sum: 3 })", "(x) => x))).toEqual({\n sum: 3,\n });", ""),
            ("'adds'", "\"sums\"", ""),
            ("'shop', ", "'the shop', ", ""),
            (
                "import { total, parse } from './shop'",
                "const { total, parse } = require('./store')",
                "",
            ),
            (
                "test.each",
                "describe('new', () => { beforeEach(f); it('a', () => {}) })\ntest.each",
                "",
            ),
            ("[3, 4]]", "[3, 4], [5, 6]]", "row %i Extended"),
            ("sum: 3", "sum: 4", "adds Changed"),
            ("reset(1)", "reset(2)", "adds Changed, rejects Changed"),
            (
                "describe(",
                "vi.mock('./shop')\ndescribe(",
                "adds Changed, rejects Changed, row %i Changed",
            ),
            ("toEqual({ sum: 3 })", "toBeDefined()", "adds Weakened"),
            ("{ sum: 3 }", "expect.anything()", "adds Weakened"),
            ("toEqual", "toMatchObject", "adds Weakened"),
            ("RangeError", "", "rejects Weakened"),
            ("it('adds'", "it.skip('adds'", "adds Weakened"),
            ("describe(", "describe.skip(", "adds Weakened, rejects Weakened"),
            (", [3, 4]]", "]", "row %i Weakened"),
            ("strictEqual(parse(a), b)", "ok(parse(a))", "row %i Weakened"),
        ],
    );
}

#[test]
fn a_word_skips_a_test_only_where_the_runner_reads_it() {
    let (more, less) = ("a Extended", "a Weakened");
    check_fates(
        "a.test.js",
        "test('a', (t) => { assert.equal(f(), 1); });",
        &[
            ("1);", "1); const todo = g({ skip: 2 }); assert.equal(todo.skip, 2);", more),
            ("(t)", "{ todo: true }, (t)", less),
            ("{ assert", "{ t.skip(); assert", less),
        ],
    );
    check_fates(
        "a.rs",
        "#[test] fn a() { assert_eq!(f(), 1); }",
        &[
            ("1);", "1); let ignore = g(); assert_eq!(ignore, 2);", more),
            ("fn a", "#[cfg_attr(unix, ignore)] fn a", less),
        ],
    );
}

const RUST: &str = r#"pub fn total(a: &[u8]) -> u8 { a.iter().sum() }
#[cfg(test)]
mod tests {
    use super::*;
    fn cart() -> Vec<u8> { vec![1, 2] }
    #[test]
    fn adds() {
        assert_eq!(total(&cart()), 3)
    }
    #[test]
    #[should_panic(expected = "overflow")]
    fn overflows() { total(&[255, 1]); }
    #[test]
    fn rows() {
        for (a, b) in [(1, 1), (2, 2)] { assert!(total(&[a]) == b); }
    }
}
"#;

#[test]
fn rust_tests_have_fates() {
    check_fates(
        "a.rs",
        RUST,
        &[
            ("a.iter().sum()", "0", ""),
            ("(total(&cart()), 3)", "(\n total(&cart()),\n 3,\n);", ""),
            ("fn adds", "fn sums", ""),
            ("3)\n", "3);\n assert_eq!(total(&[]), 0);\n", "adds Extended"),
            ("(2, 2)]", "(2, 2), (3, 3)]", "rows Extended"),
            (", 3)", ", 4)", "adds Changed"),
            ("assert_eq!(total(&cart()), 3)", "assert!(total(&cart()) > 0)", "adds Weakened"),
            ("fn adds", "#[ignore]\n fn adds", "adds Weakened"),
            ("(expected = \"overflow\")", "", "overflows Weakened"),
            (", (2, 2)]", "]", "rows Weakened"),
            ("#[test]\n    fn adds", "fn adds", "adds Removed"),
            ("vec![1, 2]", "vec![1, -2]", "cart SupportChanged"),
        ],
    );
}

#[test]
fn a_macro_of_tests_may_gain_one() {
    check_fates(
        "tests/a.rs",
        "proptest! { #[test] fn a(x in 0..9) { prop_assert!(f(x)); } }",
        &[
            ("} }", "} #[test] fn b() { prop_assert!(g()); } }", "a Extended"),
            ("0..9", "0..1", "a Changed"),
            ("fn a", "#[ignore] fn a", "a Weakened"),
        ],
    );
}

const GO: &str = r#"package shop

import "testing"

func TestTotal(t *testing.T) {
	cases := []struct{ in, want int }{{in: 1, want: 2}, {in: 3, want: 4}}
	for _, c := range cases {
		if got := Total(c.in); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}

func TestParse(t *testing.T) {
	require.Equal(t, 3, Parse("3"))
}

func ExampleTotal() {
	fmt.Println(Total(1))
	// Output: 2
}
"#;

#[test]
fn go_tests_have_fates() {
    check_fates(
        "a_test.go",
        GO,
        &[
            ("TestTotal", "TestSum", ""),
            ("import \"testing\"", "import (\n\"os\"\n\"testing\"\n)", ""),
            ("want: 4}}", "want: 4},\n}", ""),
            ("want: 4}}", "want: 4}, {in: 5, want: 6}}", "TestTotal Extended"),
            ("want: 4", "want: 5", "TestTotal Changed"),
            ("Output: 2", "Output: 3", "ExampleTotal Changed"),
            (
                "package shop",
                "//go:build never\n\npackage shop",
                "TestTotal Changed, TestParse Changed, ExampleTotal Changed",
            ),
            (", {in: 3, want: 4}", "", "TestTotal Weakened"),
            ("got != c.want", "got == 0", "TestTotal Weakened"),
            ("t.Errorf", "t.Logf", "TestTotal Weakened"),
            ("\tcases :=", "\tt.Skip()\n\tcases :=", "TestTotal Weakened"),
            ("Equal(t, 3, ", "NotNil(t, ", "TestParse Weakened"),
            ("\t// Output: 2\n", "", "ExampleTotal Weakened"),
        ],
    );
}

#[test]
fn tests_follow_the_renames_that_the_code_makes() {
    let python = "class Cart:\n    def total(self, rate):\n        self.items = []\n        return sum(self.items) * rate\n";
    let python_test = "from shop import Cart\n@patch('shop.Cart')\ndef test_a():\n    assert Cart().total(rate=2) == len(Cart().items)\n";
    let script = "export function total(a) { return a.length }\nexport enum Size { Big }\n";
    let script_test =
        "import { total } from \"./shop\";\nit('a', () => { expect(total([Size.Big])).toBe(1) })\n";
    let go = "package shop\ntype Cart struct { Items int }\nfunc (c Cart) Total() int { return c.Items }\n";
    let go_test = "package shop\nfunc TestA(t *testing.T) { if (Cart{Items: 1}).Total() != 1 { t.Fail() } }\n";
    for (extension, code, test, names) in [
        (
            "py",
            python,
            python_test,
            &[("Cart", "Basket"), ("total", "price"), ("rate", "tax"), ("items", "goods")][..],
        ),
        ("py", python, python_test, &[("shop", "store")]),
        ("ts", script, script_test, &[("total", "count"), ("Big", "Large"), ("shop", "store")]),
        ("go", go, go_test, &[("Cart", "Basket"), ("Items", "Goods"), ("Total", "Price")]),
    ] {
        let rename = |text: &str| {
            names.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
        };
        let (path, test_path) = (format!("shop.{extension}"), format!("a_test.{extension}"));
        let (new_path, new_code, new_test) = (rename(&path), rename(code), rename(test));
        let mut files = vec![(&*test_path, test, &*new_test)];
        if names[0].0 != "shop" {
            assert!(!diff(&files).tests_kept(), "{new_test}");
        }
        if new_path == path {
            files.push((&path, code, &new_code));
        } else {
            files.extend([(&*path, code, ""), (&*new_path, "", &*new_code)]);
        }
        assert_eq!(fates(&diff(&files)), [""; 0], "{new_test}");
        let bent = new_test.replace(['1', '2'], "7");
        files[0].2 = &bent;
        assert!(!diff(&files).tests_kept(), "{bent}");
        assert_eq!(diff(&files).old_tests_with_renames()[&RepoPath::from(&*test_path)], new_test);
    }
}

#[test]
fn inline_tests_are_renamed_and_their_code_is_not() {
    let diff = diff(&[("a.rs", RUST, &RUST.replace("total", "sum_of").replace("cart", "basket"))]);
    assert!(diff.tests_kept());
    assert_eq!(diff.old_tests_with_renames()[&"a.rs".into()], RUST.replace("total(&", "sum_of(&"));
}

#[test]
fn a_rename_does_not_excuse_an_expected_string() {
    let files = [
        ("a.py", "def total(): return 1\n", "def price(): return 1\n"),
        (
            "test_a.py",
            "def test_a():\n    assert label() == 'total'\n",
            "def test_a():\n    assert label() == 'price'\n",
        ),
    ];
    let edits = diff(&files).test_edits();
    assert_eq!(edits[0].words, ["label", "test_a", "total"].map(String::from).into());
}

#[test]
fn tests_may_move_with_or_without_their_code() {
    let (stays, goes) = PYTHON.split_at(PYTHON.find("class Test").unwrap());
    assert!(diff(&[("test_a.py", PYTHON, stays), ("test_b.py", "", goes)]).tests_kept());
    assert!(diff(&[("a.rs", RUST, "mod b;"), ("b.rs", "", RUST)]).tests_kept());

    let (code, test) =
        ("def f(): return 1\n", "from util import g, f\ndef test_a():\n    assert f() == g()\n");
    let moved = |new_test| {
        diff(&[
            ("util.py", code, "X = 1"),
            ("text.py", "Y = 2", code),
            ("test_a.py", test, new_test),
        ])
    };
    assert!(
        moved("import text\nfrom util import g\ndef test_a():\n    assert text.f() == g()\n")
            .tests_kept()
    );
    assert_eq!(
        moved("from util import g\nfrom text import f, h\n").old_tests_with_renames()
            [&"test_a.py".into()],
        test.replace("g, f", "g\nfrom text import f")
    );
}

#[test]
fn data_files_may_move_and_snapshot_files_may_grow() {
    let snapshot = "// v1\n\nexports[`a 1`] = `\n1\n`;\n";
    for (files, is_kept) in [
        (&[("tests/a.txt", "1", ""), ("tests/b.txt", "", "1")][..], true),
        (&[("tests/a.txt", "1", "2")], false),
        (&[("tests/a.txt", "1", "")], false),
        (&[("tests/a.snap", snapshot, &format!("{snapshot}\nexports[`b 1`] = `2`;\n"))], true),
        (&[("tests/a.snap", snapshot, &snapshot.replace("\n1", "\n1\n2"))], false),
        (&[("conftest.py", "", "@fixture\ndef a(): pass")], true),
        (&[("conftest.py", "", "@fixture(autouse=True)\ndef a(): pass")], false),
    ] {
        assert_eq!(diff(files).tests_kept(), is_kept, "{files:?}");
    }
}

#[test]
fn snapshots_are_told_from_other_assertions() {
    for (path, text, has_only_snapshots) in [
        (
            "a.test.js",
            "it('a', () => { expect(f()).toBeDefined(); expect(f()).toMatchSnapshot() })",
            true,
        ),
        ("a.test.js", "it('a', () => expect(f).toThrowErrorMatchingInlineSnapshot())", true),
        (
            "a.test.js",
            "it('a', () => { expect(f()).toMatchSnapshot(); expect(g()).toBe(1) })",
            false,
        ),
        ("a.test.js", "it('a', () => { f() })", false),
        ("test_a.py", "def test_a(snapshot):\n    assert f() == snapshot(name='a')", true),
        ("a.rs", "#[test] fn a() { insta::assert_debug_snapshot!(f().unwrap()); }", true),
    ] {
        assert_eq!(
            diff(&[(path, "", text)]).new_tests()[0].has_only_snapshots,
            has_only_snapshots,
            "{text}"
        );
    }
    let script = "it('a', () => { expect(f(1)).toMatchInlineSnapshot(`2`) })";
    let rust = "#[test] fn a() { assert_snapshot!(f(1), @\"2\"); }";
    for (path, text, from, to, is_only_snapshots) in [
        ("a.test.js", script, "2", "3", true),
        ("a.test.js", script, "`2`", "", true),
        ("a.test.js", script, "1", "3", false),
        ("a.test.js", script, "{ ", "{  ", false),
        ("a.rs", rust, "\"2\"", "r#\"\n3\n\"#", true),
        ("a.rs", rust, "1", "3", false),
    ] {
        assert_eq!(
            edited(path, text, from, to).only_inline_snapshots_changed(&path.into()),
            is_only_snapshots,
            "{text}: {to}"
        );
    }
}

#[test]
fn only_new_lines_of_code_are_counted() {
    let diff = diff(&[
        ("a.rs", "", RUST),
        ("a.py", "def moved():\n    pass\n", "# why\n\ndef f():\n    '''What.'''\n    return 1\n"),
        ("b.py", "", "def moved():\n    pass\n"),
        ("a.c", "", "int a;\n\n"),
        ("a.md", "", "words\n"),
        ("test_a.py", "", PYTHON),
    ]);
    assert_eq!(diff.added_code_lines(), 4);
}

#[test]
fn stubs_are_told_from_work() {
    use super::Substance::{OnlyStubs, SomeStubs, Unclear, Work};
    for (path, old, new, substance) in [
        ("a.js", "", "export const f = (a) => null;", OnlyStubs),
        ("a.js", "", "export function f(a) { return a; }", OnlyStubs),
        (
            "a.ts",
            "",
            "export function f(a: string): string { throw new Error(`no ${a}`); }",
            OnlyStubs,
        ),
        ("a.py", "", "def f(a):\n    \"\"\"Adds one.\"\"\"\n    pass", OnlyStubs),
        ("a.py", "", "def f(a):\n    raise NotImplementedError", OnlyStubs),
        ("a.rs", "", "fn f(a: u8) -> String { let _ = a; String::new() }", OnlyStubs),
        ("a.rs", "", "fn f(a: u8) -> String { todo!(\"later\") }", OnlyStubs),
        ("a.go", "", "package a\nfunc F(a int) (string, error) { return \"\", nil }", OnlyStubs),
        ("a.js", "", "const f = () => null; const g = (a) => f(a) + 1;", SomeStubs),
        ("a.js", "", "const f = () => 'badge';", Unclear),
        ("a.js", "", "export const TITLE = '';", Unclear),
        ("a.sh", "", "f() { :; }", Unclear),
        ("a.js", "", "const f = (a) => `[${a}]`;", Work),
        ("a.jsx", "", "const F = ({ text }) => <b>{text}</b>;", Work),
        ("a.rs", "", "fn f(a: u8) -> String { format!(\"[{a}]\") }", Work),
        ("a.py", "TITLE = 'a'", "TITLE = 'b'", Work),
    ] {
        assert_eq!(diff(&[(path, old, new)]).substance(), substance, "{new}");
    }
}
