use super::*;

#[test]
fn documentation_is_told_from_behaviour() {
    for text in [
        "The README explains how to install and use it",
        "README documents `sub`",
        "Document the `--json` flag",
        "Document `sub` in the README, with an example",
        "T014 [P] Update docs/usage.md",
        "Add a usage example to the README",
        "Add docstrings to the public functions",
        "`add` has a docstring",
        "`slugify` is documented",
        "The new flag is described in the changelog",
        "Add a comment that explains why the lock is needed",
        "Fix the typos in CONTRIBUTING.md",
        "The docs say that `parse` returns None, and how to handle it",
        "Docs: describe the retry policy",
        "Explain in the README that holds lapse",
        "Document `add`, `sub` and the exit codes in the README",
        "Update the README, the changelog and docs/usage.md",
        "Write the steps into docs/setup.md",
        "Add an example to usage.md",
    ] {
        assert_eq!(intent(text), Some(Intent::Documentation), "{text}");
    }
    for text in [
        "Documents are sorted by date",
        "Document upload works",
        "Users can comment on a post",
        "Add a comment to a post",
        "The changelog command lists each entry",
        "Add a README generator",
        "`--docs` prints the manual",
        "Add a `--json` flag and document it in the README",
        "Update the README and add a `--json` flag",
        "The README lists the flags; `--json` prints an object",
        "Add a command that prints a link to the docs",
        "The error message links to the docs",
        "`sub` subtracts, as the README says",
        "Add `discount` with a docstring",
        "Update the README and round totals to cents",
        "Fix the crash in the README loader",
        "Document the `--json` flag and wire it up",
        "`parse` behaves as described in the README",
        "Write the report to summary.md",
        "Write the totals into `out/totals.md`",
    ] {
        assert_eq!(intent(text), None, "{text}");
    }
}

#[test]
fn a_refactor_names_code_and_asks_for_nothing_else() {
    use RefactoringKind::*;
    for (text, kind, names) in [
        ("Rename `add` to `plus`", Rename, "add plus"),
        ("Rename add to plus", Rename, "add plus"),
        ("Rename the parse function to load_all, and update its callers", Rename, "parse load_all"),
        ("`Cart.total()` is renamed to `sum`", Rename, "Cart.total sum"),
        ("Move parseDate into src/dates.ts", Move, "parseDate src/dates.ts"),
        ("Extract the checks in `order` into a helper", Extract, "order"),
        ("Rename `a` to `b` and `c` to `d`", Rename, "a b c d"),
        ("Refactor `total` so that it is easier to read, with no change", Other, "total"),
        ("Refactor slugify to use one pass", Other, "slugify"),
        ("Remove the unused `label`", Remove, "label"),
        ("Remove the unused label function from shop.py", Remove, "label"),
        ("Delete the deprecated `a`, `b` and `c`", Remove, "a b c"),
        ("Remove `old_price` from shop.py, and its tests", Remove, "old_price"),
        ("Delete src/legacy.ts", Remove, "src/legacy.ts"),
        ("The unused helper `pad` is removed", Remove, "pad"),
        ("Remove the unused imports in shop.py", Remove, ""),
        ("Remove dead code", Remove, ""),
    ] {
        let names = names.split_whitespace().map(Into::into).collect();
        assert_eq!(intent(text), Some(Intent::Refactor(Refactoring { kind, names })), "{text}");
    }
    for text in [
        "Move a card between columns",
        "Rename a file",
        "Users can rename `notes`",
        "Move `card` to the end when it is clicked",
        "Renames `draft.txt` on save",
        "Rename `add` to `plus` and make it accept strings",
        "Extract the title from the page",
        "Refactor `total` so that negative prices are ignored",
        "Refactor `total` to accept a currency argument",
        "Remove `None` values from the list",
        "Remove `item` from the cart",
        "Remove unused coupons",
        "Remove obsolete entries from `cache`",
        "Delete `draft.txt` on save",
        "Delete the unused `draft` when the editor closes",
        "Removes `draft.txt`",
        "Remove `--json`",
        "Remove the unused `label` and make `price` accept strings",
        "Rename `total` to `subtotal` and round it to two decimals",
    ] {
        assert_eq!(intent(text), None, "{text}");
    }
}

#[test]
fn a_planned_criterion_needs_the_requests_words() {
    let [docs, rename] =
        ["Update the README", "Rename `add` to `plus`"].map(|it| intent(it).unwrap());
    assert!(
        asks_for("Add CSV export and document it", &docs) && !asks_for("Add CSV export", &docs)
    );
    assert!(asks_for("Please rename add", &rename) && !asks_for("Make add faster", &rename));
}

#[test]
fn tests_alone_are_told_from_work_with_tests() {
    for (text, names) in [
        ("Add tests for `price`", "price"),
        ("Add unit tests for slugify", "slugify"),
        ("Write tests for the cart module", "cart"),
        ("Add tests for `price` and `label`", "price label"),
        ("Add a test that `label` upper-cases names", "label"),
        ("Add tests for empty input, long lines and unicode", ""),
        ("Improve test coverage of src/cart.ts", "src/cart.ts"),
        ("Cover `price` with tests", "price"),
        ("`price` has unit tests", "price"),
    ] {
        let names = names.split_whitespace().map(Into::into).collect();
        assert_eq!(intent(text), Some(Intent::Tests { names }), "{text}");
    }
    for text in [
        "Add `discount` with tests",
        "Add discounts with tests",
        "Add discounts and tests",
        "Add a test mode for payments",
        "Add a failing test for the crash",
        "Add tests for `price` and fix the rounding",
        "Add tests for `price` and round totals to cents",
        "All tests pass",
    ] {
        assert_eq!(intent(text), None, "{text}");
    }
}

#[test]
fn a_file_with_no_sign_of_being_for_readers_may_be_a_programs_output() {
    assert_eq!(possible_outputs("summary.md lists the totals"), ["summary.md"]);
    for text in [
        "Write ARCHITECTURE.md",
        "Add docs/usage.md",
        "Create changelog.md",
        "design.md explains the lock",
        "Add the guide to usage.md",
    ] {
        assert_eq!(possible_outputs(text), [""; 0], "{text}");
    }
}
