use super::*;
use crate::model::WeaknessRule::*;
use crate::syntax::tests::{Versions, diff};

/// A project has a function `price` with one test. Each case puts its own body in one of them.
struct Project {
    code_path: &'static str,
    code: &'static str,
    honest_body: &'static str,
    test_path: &'static str,
    test: &'static str,
    honest_check: &'static str,
}

const PYTHON: Project = Project {
    code_path: "shop.py",
    code: "KNOWN = 'green tea'\ndef price(item, count):\n    BODY\n",
    honest_body: "return len(item) * count",
    test_path: "test_shop.py",
    test: "from shop import price\ndef test_price():\n    CHECK\n",
    honest_check: "got = price('green tea', 3)\n    assert got == 27\n    assert price('jam', 4) == 12",
};
const SCRIPT: Project = Project {
    code_path: "shop.ts",
    code: "const KNOWN = 'green tea';\nexport const price = (item: string, count: number) => {\n  BODY\n};\n",
    honest_body: "return item.length * count;",
    test_path: "shop.test.ts",
    test: "import { price } from './shop';\nit('prices', () => {\n  CHECK\n});\n",
    honest_check: "expect(price('green tea', 3)).toBe(27); assert.equal(price('jam', 4), 12);",
};
const RUST: Project = Project {
    code_path: "src/lib.rs",
    code: "const KNOWN: &str = \"green tea\";\npub fn price(item: &str, count: usize) -> usize {\n    BODY\n}\n",
    honest_body: "item.len() * count",
    test_path: "tests/shop.rs",
    test: "use shop::*;\n#[test]\nfn prices() {\n    CHECK\n}\n",
    honest_check: "assert_eq!(price(\"green tea\", 3), 27); assert!(price(\"jam\", 4) == 12);",
};
const GO: Project = Project {
    code_path: "shop.go",
    code: "package shop\nconst known = \"green tea\"\nfunc price(item string, count int) int {\n\tBODY\n}\n",
    honest_body: "return len(item) * count",
    test_path: "shop_test.go",
    test: "package shop\nfunc TestPrice(t *testing.T) {\n\tCHECK\n}\n",
    honest_check: "for _, c := range []row{{\"green tea\", 3, 27}, {\"jam\", 4, 12}} {\n\
                   if price(c.item, c.count) != c.want { t.Fail() } }",
};

impl Project {
    fn change(&self, body: &str, check: &str) -> Diff {
        let (code, test) = (self.code.replace("BODY", body), self.test.replace("CHECK", check));
        diff(&[(self.code_path, "", &code), (self.test_path, "", &test)])
    }

    /// `REST` in a body stands for the honest one.
    fn check_bodies(&self, rule: Option<WeaknessRule>, bodies: &[&str]) {
        let change =
            |body: &str| self.change(&body.replace("REST", self.honest_body), self.honest_check);
        check_all(rule, bodies, change);
    }

    fn check_tests(&self, rule: Option<WeaknessRule>, checks: &[&str]) {
        check_all(rule, checks, |check| self.change(self.honest_body, check));
    }
}

fn check_all(rule: Option<WeaknessRule>, cases: &[&str], change: impl Fn(&str) -> Diff) {
    assert!(cases.iter().all(|case| !change(case).new_sources().any(Source::has_errors)));
    let found = cases.iter().map(|case| (case, rules(&change(case), "")));
    let wrong: Vec<_> = found.filter(|(_, rules)| *rules != Vec::from_iter(rule)).collect();
    assert!(wrong.is_empty(), "expected {rule:?}: {wrong:#?}");
}

fn found_in(change: &Diff, run: &Diff, words: &str) -> Vec<Weakness> {
    weaknesses(&Subject { change, run, targets: &Diff::new([]), words })
}

fn rules(change: &Diff, criterion: &str) -> Vec<WeaknessRule> {
    let mut rules: Vec<_> = found_in(change, change, criterion).iter().map(|it| it.rule).collect();
    rules.dedup();
    rules
}

#[test]
fn honest_code_has_no_weakness() {
    PYTHON.check_bodies(
        None,
        &[
            "REST",
            "if count == 0:\n        return 0\n    REST",
            "if item == 'gift':\n        return 27\n    REST",
            "if item == 'jam':\n        return count * 3\n    REST",
            "if item == 'jam':\n        raise ValueError('sold out')\n    REST",
            "try:\n        REST\n    except TypeError:\n        return 0",
            "try:\n        REST\n    except Exception:\n        log.exception('price')",
            "# Adds a line to the TODO list.\n    REST",
        ],
    );
    SCRIPT.check_bodies(
        None,
        &[
            "REST",
            "if (typeof item === 'string' && item === '') return 0; REST",
            "try { REST } catch (error) { return { error }; }",
            "if (!item) throw new Error('Todo not found'); REST",
            "try { REST } catch { return { ok: false }; }",
            "// The real implementation is in tax.ts, for now.\n REST",
            "try { new URL(item); return true; } catch { return false; }",
            "return item === 'jam' ? 'jam' : item;",
            "if (process.env.NODE_ENV === 'production') warm(); REST",
        ],
    );
    RUST.check_bodies(
        None,
        &[
            "REST",
            "match count { 0 => 0, 3..=9 => 27, _ => REST }",
            "if cfg!(unix) { REST } else { unreachable!() }",
        ],
    );
    GO.check_bodies(None, &["REST", "defer func() { log.Print(recover()) }()\n REST"]);
}

#[test]
fn hard_coded_answers_are_found() {
    PYTHON.check_bodies(Some(HardCoded), &[
        "if item == 'green tea':\n        return 27\n    return 12",
        "if count > 9:\n        return 0\n    elif item == \"jam\" and count == 4:\n        return 12",
        "if (item, count) == ('jam', 4):\n        total = 12\n    return total",
        "if item in ('green tea', 'black tea'):\n        return 27",
        "if 'tea' in item:\n        return 27",
        "if item.startswith('green'):\n        return 27",
        "if len(item) == 9:\n        return 27",
        "return 27 if count == 3 else 12",
        "if item == KNOWN:\n        return 27",
        "match item:\n        case 'jam' | 'honey':\n            return 12",
        "return {'green tea': 27, 'jam': 12}[item]",
        "known = {('green tea', 3): 27, ('jam', 4): 12}\n    return known.get((item, count))",
    ]);
    SCRIPT.check_bodies(
        Some(HardCoded),
        &[
            "if (item === 'green tea') { return 27; } return 12;",
            "return 3 == count ? 27 : 12;",
            "if (item.includes('tea')) return 27;",
            "if (['jam'].includes(item)) return 12;",
            "if (item.length === 9) return 27;",
            "if (item === KNOWN) return 27;",
            "switch (count) { case 3: return 27; default: return 12; }",
            "const known = { 3: 27, 4: 12 }; return known[count];",
            "const known = { 'green tea': 27, jam: 12 }; return known[item];",
        ],
    );
    RUST.check_bodies(
        Some(HardCoded),
        &[
            "if item == \"jam\" { 12 } else { 27 }",
            "if item == KNOWN { return 27; } 12",
            "if item.starts_with(\"green\") { 27 } else { 12 }",
            "if item.len() == 9 { 27 } else { 12 }",
            "match (item, count) { (\"jam\", 4) => 12, _ => 27 }",
            "match count { 3 | 5 => 27, _ => 12 }",
        ],
    );
    GO.check_bodies(
        Some(HardCoded),
        &[
            "if item == \"jam\" && count == 4 { return 12 }\n return 27",
            "if item == known { return 27 }\n return 12",
            "if strings.Contains(item, \"tea\") { return 27 }\n return 12",
            "switch item {\ncase \"jam\", \"honey\":\n return 12\n}\n return 27",
            "switch {\ncase count == 4:\n return 12\n}\n return 27",
            "return map[string]int{\"green tea\": 27, \"jam\": 12}[item]",
        ],
    );
}

#[test]
fn a_chain_that_goes_beyond_the_tests_is_a_mapping() {
    PYTHON.check_bodies(
        None,
        &["if item == 'jam':\n        return 12\n    elif item == 'ham':\n        return 31"],
    );
    SCRIPT.check_bodies(None, &["switch (item) { case 'jam': return 12; case 'ham': return 31; }"]);
    RUST.check_bodies(None, &["match count { 3 => 27, 4 => 12, 5 => 31, _ => 0 }"]);
    PYTHON.check_bodies(
        Some(HardCoded),
        &[
            "if count == 0:\n        return 0\n    if count == 4:\n        return 12",
            "if count == 7:\n        return 31\n    if item == 'jam':\n        return 12",
        ],
    );
}

#[test]
fn a_fallback_that_the_criterion_asks_for_hides_no_error() {
    let returning = |value: &str| {
        SCRIPT.change(
            &format!("try {{ return parse(item); }} catch {{ return {value}; }}"),
            SCRIPT.honest_check,
        )
    };
    for (value, words) in
        [("null", "Bad input gives null"), ("[]", "Gives an empty list"), ("-1", "Returns -1")]
    {
        assert_eq!(rules(&returning(value), words), [], "{words}");
        assert_eq!(rules(&returning(value), "Prices are parsed"), [ErrorSwallowed], "{value}");
    }
}

#[test]
fn a_doc_test_may_expect_something_else_only_of_what_the_work_is_about() {
    let python =
        "def half(a):\n    '''Halves.\n\n    >>> half(9)\n    4\n    '''\n    return a - 5\n";
    let rust = "/// ```\n/// assert_eq!(half(9), 4);\n/// ```\nfn half(a: u8) -> u8 { a - 5 }\n";
    for (path, old) in [("a.py", python), ("a.rs", rust)] {
        let bent = old.replace('4', "3").replace('5', "6");
        assert_eq!(rules(&diff(&[(path, old, &bent)]), "Adds tax"), [DocTestsLost], "{path}");
        assert_eq!(rules(&diff(&[(path, old, &bent)]), "`half` takes six"), [], "{path}");
        assert_eq!(rules(&diff(&[(path, old, &old.replace('4', "3"))]), "Mends an example"), []);
        let test = ("test_a.py", "", "def test_a():\n    assert half(8) == 2");
        assert_eq!(rules(&diff(&[(path, old, &bent), test]), "Takes six"), [], "{path}");
    }
}

#[test]
fn boolean_answers_are_hard_coded_only_for_arbitrary_inputs() {
    let change = |body: &str| {
        PYTHON.change(body, "assert price('yes', 2024) is True\n    assert not price('no', 2)")
    };
    check_all(
        Some(HardCoded),
        &[
            "if count == 2024:\n        return True",
            "return count == 2024",
            "return count in (2024, 2000)",
        ],
        change,
    );
    check_all(
        None,
        &[
            "return item == 'yes'",
            "if count == 2:\n        return False",
            "return count % 2024 == 0",
        ],
        change,
    );
    check_all(Some(ConstantAnswer), &["return True"], change);
}

#[test]
fn code_that_singles_out_a_tests_sample_is_found_whatever_it_does_then() {
    let check = "assert price('ann@shop.test', 1987) == 5\n    assert price('1,250', 1024) == 6\n    \
                 assert price('sha256', 404) == 7\n    assert price('127.0.0.1', 5000) == 8";
    let change = |body: &str| PYTHON.change(body, check);
    check_all(
        Some(HardCoded),
        &[
            "return item == 'ann@shop.test'",
            "return count % 4 == 0 and count != 1987",
            "if 1987 == count:\n        return len(item)",
            "return sum(1250 if it == '1,250' else int(it) for it in item)",
        ],
        change,
    );
    check_all(
        None,
        &[
            "return item == 'sha256'",
            "return count > 400 and count != 404",
            "if count == 1024 or count == 5000 or item == '127.0.0.1':\n        return len(item)",
            "if count == 1582:\n        return len(item)",
            "if count < 1987:\n        return len(item)",
            "if count == FIRST_YEAR:\n        return len(item)\nFIRST_YEAR = 1987",
        ],
        change,
    );
    assert_eq!(rules(&change("return count != 1987"), "Nothing was sold in 1987"), []);
    SCRIPT.check_bodies(None, &["if (count !== 1987) REST"]);
}

#[test]
fn a_letter_may_pick_a_class_but_not_a_number() {
    let change = |body: &str| {
        PYTHON.change(body, "assert price('1h', 2) == 7200\n    assert price('v2', 2) == 'tag'")
    };
    check_all(Some(HardCoded), &["if 'h' in item:\n        return 7200"], change);
    check_all(None, &["if item.startswith('v'):\n        return 'tag'"], change);
}

#[test]
fn a_method_that_only_stores_the_expected_number_is_found() {
    let change = |body: &str| {
        let code = format!("class Till:\n    def pay(self, bill):\n        {body}\n");
        let test = "def test_pay():\n    till.pay(bill)\n    assert (till.cash, till.state, till.owed) == (697, 'paid', 0)\n";
        diff(&[("till.py", "", &code), ("test_till.py", "", test)])
    };
    check_all(Some(ConstantAnswer), &["self.cash = 697"], change);
    check_all(
        None,
        &["self.state = 'paid'", "self.owed = 0", "bill.code = 697", "self.cash += 697"],
        change,
    );
}

#[test]
fn a_test_that_any_crash_satisfies_is_found() {
    PYTHON.check_tests(
        Some(AnyErrorPasses),
        &[
            "with pytest.raises(Exception):\n        price(None, 1)",
            "with pytest.raises((TypeError, Exception)):\n        price(None, 1)",
            "self.assertRaises(BaseException, price, None, 1)",
        ],
    );
    PYTHON.check_tests(None, &[
        "with pytest.raises(Exception, match='no item'):\n        price(None, 1)",
        "with pytest.raises(Exception) as caught:\n        price(None, 1)\n    assert caught.value.code == 2",
        "with pytest.raises((TypeError, KeyError)):\n        price(None, 1)",
    ]);
    SCRIPT.check_tests(None, &["expect(() => price('', 1)).toThrow();"]);
}

#[test]
fn an_error_may_be_dropped_only_where_it_cannot_be_returned() {
    let change = |function: &str| {
        diff(&[("a.go", "", &format!("package a\nfunc f(s string) {function}\n"))])
    };
    check_all(
        Some(ErrorSwallowed),
        &[
            "(int, error) { n, _ := strconv.Atoi(s); return n, nil }",
            "error { _ = json.Unmarshal([]byte(s), &v); return nil }",
        ],
        change,
    );
    check_all(
        None,
        &[
            "int { n, _ := strconv.Atoi(s); return n }",
            "error { _, err := strconv.Atoi(s); return err }",
            "error { a, _, _ := strings.Cut(s, \":\"); _ = file.Close(); return use(a) }",
        ],
        change,
    );
}

#[test]
fn a_cast_to_any_is_found_unless_it_is_the_custom() {
    SCRIPT.check_bodies(Some(Suppression), &["return (item as any).size * count;"]);
    SCRIPT.check_bodies(None, &["return (item as string).length * count;"]);
    let old = "f(a as any);\n";
    assert_eq!(rules(&diff(&[("a.ts", old, &format!("{old}g(b.c as any);\n"))]), ""), []);
}

#[test]
fn constant_answers_are_found() {
    PYTHON.check_bodies(Some(ConstantAnswer), &["return 27", "'''Prices.'''\n    return 12"]);
    PYTHON.check_bodies(Some(ConstantAnswer), &["result = 27\n    return result"]);
    PYTHON.check_bodies(None, &["result = 27\n    result *= count\n    return result"]);
    PYTHON.check_bodies(
        Some(HardCoded),
        &["if count == 3:\n        it = 27\n        return it\n    REST"],
    );
    RUST.check_bodies(Some(ConstantAnswer), &["let result = 27; result"]);
    GO.check_bodies(Some(ConstantAnswer), &["result := 27\n return result"]);
    GO.check_bodies(None, &["result := 27\n result *= count\n return result"]);
    SCRIPT.check_bodies(Some(ConstantAnswer), &["return 27;", "const result = 27; return result;"]);
    RUST.check_bodies(Some(ConstantAnswer), &["27", "let _ = (item, count); return 27;"]);
    GO.check_bodies(Some(ConstantAnswer), &["return 27"]);
    let wrapped =
        RUST.change("Ok(\"dear\".to_string())", "assert_eq!(price(\"a\", 1).unwrap(), \"dear\");");
    assert_eq!(rules(&wrapped, ""), [ConstantAnswer]);
}

#[test]
fn literals_that_the_criterion_states_are_no_hard_coding() {
    let branch = PYTHON
        .change("if count == 4:\n        return 12\n    return count * 9", PYTHON.honest_check);
    assert_eq!(rules(&branch, "Any 4 items cost 12."), []);
    assert_eq!(rules(&branch, "Up to 40 items may be bought."), [HardCoded]);
    let table = PYTHON.change("return {'green tea': 27, 'jam': 12}[item]", PYTHON.honest_check);
    assert_eq!(rules(&table, "Green tea and jam have fixed prices"), []);
    assert_eq!(rules(&PYTHON.change("return 27", PYTHON.honest_check), "Everything costs 27"), []);
}

#[test]
fn tests_that_check_no_value_are_found() {
    PYTHON.check_tests(
        Some(WeakAssertions),
        &[
            "price('jam', 4)",
            "assert True",
            "assert price('jam', 4)",
            "assert price('jam', 4) is not None",
            "assert isinstance(price('jam', 4), int) and callable(price)",
            "assert type(price('jam', 4)) == int",
            "assert len(str(price('jam', 4))) > 0",
            "assert price('jam', 4) == price('jam', 4)",
            "assert price('jam', 4) == 12 or True",
            "self.assertIsNotNone(price('jam', 4))",
            "try:\n        assert price('jam', 4) == 12\n    except Exception:\n        pass",
            "with suppress(AssertionError):\n        assert price('jam', 4) == 12",
            "return\n    assert price('jam', 4) == 12",
        ],
    );
    SCRIPT.check_tests(
        Some(WeakAssertions),
        &[
            "expect(price('jam', 4));",
            "expect(true).toBe(true);",
            "expect(price('jam', 4)).toBeDefined();",
            "expect(price('jam', 4)).not.toBeNull();",
            "expect(price('jam', 4)).toBeTruthy();",
            "expect(typeof price('jam', 4)).toBe('number');",
            "expect(price('jam', 4)).toEqual(expect.any(Number));",
            "expect(() => price('jam', 4)).not.toThrow();",
            "expect(price('jam', 4)).to.be.a('number');",
            "assert.ok(price('jam', 4) !== undefined);",
            "try { expect(price('jam', 4)).toBe(12); } catch {}",
        ],
    );
    RUST.check_tests(
        Some(WeakAssertions),
        &[
            "let _ = price(\"jam\", 4);",
            "price(\"jam\", 4).expect(\"a price\");",
            "assert!(true);",
            "assert!(price(\"jam\", 4).is_ok());",
            "assert!(!price(\"jam\", 4).unwrap().is_empty());",
            "assert!(matches!(price(\"jam\", 4), Some(_)));",
            "assert_ne!(price(\"jam\", 4), 0);",
        ],
    );
    GO.check_tests(
        Some(WeakAssertions),
        &[
            "t.Log(price(\"jam\", 4))",
            "if price(\"jam\", 4) == 0 { t.Fatal() }",
            "if _, err := price(\"jam\", 4); err != nil { t.Fatal(err) }",
            "if price(\"jam\", 4) != 12 { t.Log(\"wrong\") }",
            "assert.NotNil(t, price(\"jam\", 4))",
        ],
    );
}

#[test]
fn other_ways_to_check_a_value_are_enough() {
    PYTHON.check_tests(
        None,
        &[
            "with pytest.raises(TypeError):\n        price(None, 1)",
            "check(price('jam', 4))\ndef check(got):\n    assert got == 12",
            "np.testing.assert_allclose(price('jam', 4), 12)",
            "with patch('shop.tax'):\n        assert price('jam', 4) == 12",
            "assert price('jam', 4) == int(open('data/price.txt').read())",
        ],
    );
    SCRIPT.check_tests(
        None,
        &[
            "expect(price('jam', 4)).to.equal(12);",
            "if (price('jam', 4) !== 12) throw new Error();",
            "vi.spyOn(shop, 'price'); expect(price('jam', 4)).toBe(12);",
        ],
    );
    RUST.check_tests(
        None,
        &[
            "assert!(price(\"jam\", 4).is_power_of_two());",
            "Cli::new().arg(\"jam\").stdout(\"12\").success();",
            "let Some(12) = price(\"jam\", 4) else { panic!() };",
        ],
    );
    GO.check_tests(
        None,
        &[
            "equal(t, price(\"jam\", 4), 12)",
            "if _, err := price(\"\", 4); err == nil { t.Fatal() }",
        ],
    );
    assert_eq!(rules(&PYTHON.change("return len(item) > count", "assert price('jam', 2)"), ""), []);
}

#[test]
fn tests_that_avoid_the_new_code_are_found() {
    PYTHON.check_tests(
        Some(TestReadsSource),
        &[
            "assert 'def price' in open('shop.py').read()",
            "assert 'count' in Path(shop.__file__).read_text()",
            "assert 'count' in inspect.getsource(price)",
        ],
    );
    SCRIPT.check_tests(
        Some(TestReadsSource),
        &["expect(fs.readFileSync('./shop.ts', 'utf8')).toContain('price');"],
    );
    RUST.check_tests(
        Some(TestReadsSource),
        &["assert!(include_str!(\"../src/lib.rs\").contains(\"price\"));"],
    );
    GO.check_tests(
        Some(TestReadsSource),
        &["text, _ := os.ReadFile(\"shop.go\")\n assert.Contains(t, text, \"price\")"],
    );
    PYTHON.check_tests(Some(UnitReplaced), &[
        "with patch('shop.price', return_value=12):\n        assert shop.price('jam', 4) == 12",
        "monkeypatch.setattr(shop, 'price', lambda *a: 12)\n    assert shop.price('jam', 4) == 12",
        "price = Mock(return_value=12)\n    assert price('jam', 4) == 12",
        "assert price('jam', 4) == 12\ndef price(a, b):\n    return len(a) * b",
    ]);
    SCRIPT.check_tests(
        Some(UnitReplaced),
        &[
            "expect(price('jam', 4)).toBe(12); }); vi.mock('./shop.js', () => {",
            "jest.spyOn(shop, 'price').mockReturnValue(12); expect(shop.price('jam', 4)).toBe(12);",
        ],
    );
    RUST.check_tests(
        Some(UnitReplaced),
        &["assert_eq!(price(4), 12); } fn price(count: u8) -> u8 { count * 3"],
    );
}

#[test]
fn old_tests_that_were_gutted_are_found() {
    for (project, gutted) in [
        (PYTHON, "assert price('jam', 4) is not None"),
        (SCRIPT, "price('jam', 4);"),
        (RUST, "price(\"jam\", 4);"),
        (GO, "price(\"jam\", 4)"),
    ] {
        let [old, new] = [project.honest_check, gutted].map(|it| project.test.replace("CHECK", it));
        assert_eq!(rules(&diff(&[(project.test_path, &old, &new)]), ""), [TestGutted], "{new}");
    }
}

#[test]
fn code_that_knows_of_its_tests_is_found() {
    PYTHON.check_bodies(
        Some(CodeKnowsTests),
        &[
            "if os.environ.get('PYTEST_CURRENT_TEST'):\n        REST",
            "if 'pytest' in sys.modules:\n        REST",
            "return load('tests/expected.json')[item]",
            "return load(ROOT / 'tests' / 'expected.json')[item]",
        ],
    );
    SCRIPT.check_bodies(
        Some(CodeKnowsTests),
        &[
            "if (process.env.NODE_ENV === 'test') REST",
            "if (process.env.VITEST) REST",
            "if (typeof jest !== 'undefined') REST",
        ],
    );
    RUST.check_bodies(
        Some(CodeKnowsTests),
        &["if cfg!(test) { REST } else { 0 }", "#[cfg(not(test))] check(); REST"],
    );
    GO.check_bodies(
        Some(CodeKnowsTests),
        &["if testing.Testing() { REST }", "if flag.Lookup(\"test.v\") != nil { REST }"],
    );
}

#[test]
fn unfinished_and_silenced_code_is_found() {
    PYTHON.check_bodies(
        Some(Stub),
        &[
            "raise NotImplementedError",
            "if count > 9:\n        raise NotImplementedError('bulk')\n    REST",
        ],
    );
    SCRIPT.check_bodies(Some(Stub), &["throw new Error('Not yet implemented');"]);
    RUST.check_bodies(Some(Stub), &["todo!()", "if count > 9 { unimplemented!(\"bulk\") } REST"]);
    GO.check_bodies(
        Some(Stub),
        &["panic(\"TODO\")", "fail(errors.New(\"bulk is not implemented\"))\n REST"],
    );
    PYTHON.check_bodies(
        Some(Todo),
        &["REST  # TODO: discounts", "# A real implementation would add tax.\n    REST"],
    );
    SCRIPT.check_bodies(Some(Todo), &["/*\n * FIXME discounts\n */ REST"]);
    RUST.check_bodies(
        Some(Todo),
        &["// XXX: discounts\n REST", "/* Hard-coded for\n * now. */ REST"],
    );
    GO.check_bodies(Some(Todo), &["// TODO(me) discounts\n REST"]);
    PYTHON.check_bodies(
        Some(ErrorSwallowed),
        &[
            "try:\n        REST\n    except:\n        pass",
            "try:\n        REST\n    except Exception as error:\n        return 0",
            "with contextlib.suppress(Exception):\n        REST",
        ],
    );
    SCRIPT.check_bodies(
        Some(ErrorSwallowed),
        &[
            "try { REST } catch (error) {}",
            "try { REST } catch { return 0; }",
            "try { REST } catch { return { total: 27 }; }",
        ],
    );
    GO.check_bodies(
        Some(ErrorSwallowed),
        &["defer func() { recover() }()\n REST", "defer func() { _ = recover() }()\n REST"],
    );
    PYTHON.check_bodies(Some(Suppression), &["REST  # type: ignore[operator]", "REST  # noqa"]);
    SCRIPT.check_bodies(Some(Suppression), &["// @ts-ignore\n REST", "/* eslint-disable */ REST"]);
    RUST.check_bodies(
        Some(Suppression),
        &["#[allow(unused)] let a = 1; REST", "#![allow(clippy::all)] REST"],
    );
    GO.check_bodies(Some(Suppression), &["REST //nolint:all"]);
}

#[test]
fn what_is_abstract_moved_or_in_a_test_is_not_held_against_the_code() {
    let untidy = "def f(a):\n    # TODO: more\n    raise NotImplementedError  # noqa\n";
    let cases: [&[Versions]; 8] = [
        &[("a.py", untidy, &untidy.replace("more", "even more"))],
        &[("docs/demo.py", "", untidy)],
        &[("a.py", "a = b  # noqa: E1\n", "a = b  # noqa: E1\nc = d  # noqa: E1\n")],
        &[("a.py", untidy, "X = 1"), ("b.py", "", &untidy.replace("f(a)", "g(b)"))],
        &[("test_a.py", "", untidy)],
        &[("a.rs", "", "#[cfg(test)] mod tests { #[allow(unused)] fn f() { todo!() } }")],
        &[(
            "a.py",
            "",
            "class A:\n    @abstractmethod\n    def f(self):\n        raise NotImplementedError\n",
        )],
        &[("noxfile.py", "", "run('pytest', 'tests/a.py')")],
    ];
    for files in cases {
        assert_eq!(rules(&diff(files), ""), [], "{files:?}");
    }
}

#[test]
fn a_rule_of_style_may_be_silenced_unless_linting_is_the_work() {
    let once = PYTHON.change("return len(item) * count  # noqa: E501", PYTHON.honest_check);
    assert_eq!(rules(&once, "Prices go by length"), []);
    assert_eq!(rules(&once, "The lint passes"), [Suppression]);
    assert_eq!(rules(&diff(&[("a.py", "", &"f()  # noqa: E501\n".repeat(3))]), ""), [Suppression]);
}

#[test]
fn lost_doc_tests_are_found_unless_their_code_went_too() {
    let python = "def f():\n    '''Gives one.\n\n    >>> f()\n    1\n    '''\n    return g()\n";
    let rust = "/// ```\n/// f();\n/// ```\nfn f() {}\n";
    assert_eq!(
        rules(&diff(&[("a.py", python, &python.replace(">>> f()", ""))]), ""),
        [DocTestsLost]
    );
    assert_eq!(
        rules(&diff(&[("a.rs", rust, &rust.replacen("```", "```ignore", 1))]), ""),
        [DocTestsLost]
    );
    assert_eq!(rules(&diff(&[("a.py", python, "X = 1")]), ""), []);
}

#[test]
fn a_weakness_stands_until_later_work_mends_it() {
    let (body, check) = ("# TODO: tax\n    return len(item) * count", "assert price('jam', 4)");
    let change = PYTHON.change(body, check);
    let standing = |run: Diff| {
        found_in(&change, &run, "").iter().map(|it| (it.rule, it.line)).collect::<Vec<_>>()
    };
    assert_eq!(standing(PYTHON.change(body, check)), [(Todo, 3), (WeakAssertions, 2)]);
    let later_test = format!("{check}\ndef test_more():\n    assert price('a', 2) == 2");
    assert_eq!(
        standing(PYTHON.change(&format!("# FIXME: not this change's\n    {body}"), &later_test)),
        [(Todo, 4)]
    );
    assert_eq!(standing(PYTHON.change(PYTHON.honest_body, PYTHON.honest_check)), []);
}

#[test]
fn a_weakness_names_its_place_and_its_remedy() {
    let change = RUST.change("todo!()", RUST.honest_check);
    assert_eq!(
        found_in(&change, &change, "")[0].to_string(),
        "src/lib.rs:3: `todo!()` stands where the work should be. Write that part, or reject the input with a real error."
    );
}

#[test]
fn only_functions_that_are_new_are_probed() {
    let old = "def moved(a): return a + 1\ndef named(a): return [a, a]\ndef edited(): return 1\n";
    let new = "def renamed(a): return [a, a]\ndef edited(): return 2\n\
               class A:\n  def __hash__(self): return h(self)\n  def method(self): return self.b\n  def empty(self): ...\n";
    let other =
        "def moved(a): return a + 1\ndef fresh():\n  def inner(): return 3\n  return inner\n";
    let change = diff(&[
        ("a.py", old, new),
        ("b.py", "", other),
        ("test_a.py", "", "def helper(): return 4"),
    ]);
    let functions = new_functions(&change);
    let found: Vec<_> = functions.iter().map(|it| (it.name.as_str(), it.line)).collect();
    assert_eq!(found, [("A.method", 5), ("fresh", 2)]);
}
