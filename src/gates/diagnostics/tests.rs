use super::*;

/// Each case is a tool's output and the diagnostics in it, one a line.
const CASES: &[(&str, &str)] = &[
    (
        "./a.py:3:1: E302 expected 2 blank lines\nb.ts(4,7): error TS1: no\nbin/run:9: tab\nFound 3 errors.",
        "a.py:3: E302 expected 2 blank lines\nb.ts:4: error TS1: no\nbin/run:9: tab",
    ),
    (
        "F401 unused\n --> a.py:1:8\n  |\n1 | import os  # error b.py:3\n  |  ^^\nhelp: Remove\n  - import os\n2 + x\n\n[*] 1 fixable with `--fix`.",
        "a.py:1: F401 unused",
    ),
    (
        "    Checking calc v0.1.0 (.)\nerror: odd\n  --> src/a.rs:2:5\n   = note: on by default\nnote: it is here\n  --> src/b.rs:1:1\n\nerror: could not compile `calc` (lib) due to 1 previous error\nwarning: build failed, waiting for other jobs to finish...",
        "src/a.rs:2: error: odd",
    ),
    (
        "\nsrc/a.js\n   1:7  error  'x' is unused  no-unused-vars\n  12:1  warning  odd\n\nb.js\n  2:1  error  no\n\n✖ 3 problems (2 errors, 1 warning)",
        "src/a.js:1: error 'x' is unused no-unused-vars\nsrc/a.js:12: warning odd\nb.js:2: error no",
    ),
    (
        "a.ts:1:7 - error TS2: no\n\n1 throw Error(b.c);\n        ~\n\n\nFound 2 errors in 2 files.\n\nErrors  Files\n     1  a.ts:1\n     1  b.ts:4",
        "a.ts:1: error TS2: no",
    ),
    ("a.ts:1:7 - error TS2: no\n\nFound 1 error in a.ts:1", "a.ts:1: error TS2: no"),
    (
        "In a.sh line 2:\n. ./b.sh $1 $2\n  ^-- SC1 (info): Quote.\n     ^--^ SC1 (info): Quote.\n\nDid you mean:\n. ./b.sh \"$1\"\n\nFor more information:\n  https://example.invalid/SC1 -- Quote, or it fails",
        "a.sh:2: SC1 (info): Quote.\na.sh:2: SC1 (info): Quote.",
    ),
    (
        "a.py:4: error: Wrong type (got \"int\")\n[return-value]\n    return a\n           ^\na.py:4: note: See the manual\na.sh:1:1: note: Quote [SC2086]",
        "a.py:4: error: Wrong type (got \"int\") [return-value]\na.sh:1: note: Quote [SC2086]",
    ),
    ("# example.invalid/calc\n# [example.invalid/calc]\nvet: ./a.go:5:2: odd", "a.go:5: vet: odd"),
    (
        "In file included from a.c:1:\nb.h: In function ‘f’:\nb.h:2:5: error: odd",
        "b.h:2: error: odd",
    ),
    ("a.py:1:1: F401 'os' unused\n12    F401 'os' unused", "a.py:1: F401 'os' unused"),
    ("a.go\npkg/b.go", "a.go\npkg/b.go"),
    ("would reformat a.py\n\nOh no!\n1 file would be reformatted.", "a.py: would reformat"),
    (
        "Checking formatting...\n[warn] a.ts\n[warn] Style issues in the above file. Run it with --write to fix.",
        "a.ts: [warn]",
    ),
    ("Diff in src/a.rs:1:\n-fn f(){ error() }\n+fn f() {}\n fail();", "src/a.rs:1: Diff in"),
    ("--- a.py\n+++ a.py\n@@ -1 +1 @@\n-fail( )\n+fail()", "a.py: ---\na.py: +++"),
    (
        "> calc@1.0.0 lint\nshellcheck a.sh b.sh\ncc -Werror -c c.c\nchecking d.sh\ne.sh: ok\nchecking f.sh: FAILED\nmake: *** [Makefile:2: lint] Error 1",
        "f.sh: checking FAILED\nmake: *** [Makefile:2: lint] Error 1",
    ),
    ("unformatted: a.go b.go", "a.go: unformatted:\nb.go: unformatted:"),
    ("the licence is missing\nat 12:30:45", "the licence is missing"),
];

#[test]
fn each_layout_gives_its_diagnostics_and_nothing_else() {
    for (output, expected) in CASES {
        let listed: Vec<_> = read(output).listed.iter().map(ToString::to_string).collect();
        assert_eq!(listed.join("\n"), *expected, "{output}");
    }
}

#[test]
fn a_summary_gives_its_count_of_problems() {
    let cases = [
        ("Found 12 errors in 30 files (checked 99 source files)", 12),
        ("✖ 3 problems (2 errors, 1 warning)", 3),
        ("Found 3 errors (2 fixed, 1 remaining).", 0),
        ("7 files would be reformatted", 0),
    ];
    for (summary, total) in cases {
        let found = read(summary);
        assert_eq!((found.total, found.summaries.len()), (total, 1), "{summary}");
    }
}
