//! A function that is made to give wrong answers still builds and runs, in each real language.

use auto_loop::model::FileRole;
use auto_loop::strength::new_functions;
use auto_loop::syntax::{Diff, FileVersions};

use crate::support::*;

/// Makes every function in `code` wrong, one after another.
fn all_wrong(path: &str, code: &str) -> String {
    let added = |text: &str| {
        let new = Some(text.to_owned());
        Diff::new([FileVersions { path: path.into(), role: FileRole::Code, old: None, new }])
    };
    (0..new_functions(&added(code)).len()).fold(code.to_owned(), |text, number| {
        let wrong = new_functions(&added(&text))[number].with_wrong_answers();
        wrong.unwrap_or(text)
    })
}

/// Returns what `command` prints for the file as it is, and with wrong answers.
fn outputs(path: &str, code: &str, command: &str) -> [String; 2] {
    let project = Project::without_git();
    project.link_node_modules();
    [code.to_owned(), all_wrong(path, code)]
        .map(|text| project.write(path, text).sh(command).trim().to_owned())
}

#[test]
fn in_python() {
    let code = r#"
import asyncio
def number(a):
    """Doubles."""
    if a < 0: return-a
    return a * 2  # why
def flag(): return 1 < 2
def pair(): return 'a', 1.5
def rows(): return [1, 2, 3]
def table(): return {'a': 1, 'b': 2}
async def later(): return await asyncio.sleep(0, 'a')
def each():
    yield 1
def fill(a): a.append(1)
def chained(a):
    a.append(2)
    return a
def doubled(a):
    a *= 2
    return a
seen = []
fill(seen)
chained(seen)
print(doubled(2), number(2), number(-2), flag(), pair(), rows(), table(), asyncio.run(later()), list(each()), seen)
"#;
    assert_eq!(
        outputs("a.py", code, "python3 a.py"),
        [
            "4 4 2 True ('a', 1.5) [1, 2, 3] {'a': 1, 'b': 2} a [1] [1, 2]",
            "5 5 3 False ('ax', 2.5) [2, 3] {'a': 2} ax [] []",
        ]
    );
}

#[test]
fn in_typescript() {
    let code = r#"
export function number(a: number): number { return [a].map((it) => { return it * 2 })[0] }
const flag = (): boolean => 1 < 2
const record = () => ({ a: "a", b: 1 })
class Box { rows(): number[] { return [1, 2] } }
async function later(): Promise<string> { return Promise.resolve("a") }
function fill(a: number[]): void { a.push(1) }
function chained(a: number[]): number[] { a.push(2); return a }
const seen: number[] = []
fill(seen)
chained(seen)
later().then((it) => console.log(JSON.stringify([number(2), flag(), record(), new Box().rows(), it, seen])))
"#;
    let command = "node_modules/.bin/tsc --strict --target es2020 --module commonjs --skipLibCheck a.ts && node a.js";
    assert_eq!(
        outputs("a.ts", code, command),
        [r#"[4,true,{"a":"a","b":1},[1,2],"a",[1,2]]"#, r#"[5,false,{"a":"ax"},[2],"ax",[]]"#]
    );
}

#[test]
fn in_rust() {
    let code = r#"
fn number(a: i8) -> i8 { if a < 0 { return -a; } a * 2 }
fn word(a: &str) -> Option<&str> { a.split(' ').next() }
fn parsed(a: &str) -> Result<(f64, bool), std::num::ParseFloatError> { Ok((a.parse()?, true)) }
fn rows<T: Clone>(a: T) -> Vec<T> { vec![a; 2] }
fn each() -> impl Iterator<Item = u8> { 1..3 }
fn fill(a: &mut Vec<u8>) { a.push(1) }
fn unknown() -> std::cmp::Ordering { 1.cmp(&2) }
fn main() {
    let mut seen = Vec::new();
    fill(&mut seen);
    println!("{:?}", (number(2), number(-2), word("a b"), parsed("1"), rows(1), each().count(), seen, unknown()));
}
"#;
    assert_eq!(
        outputs("a.rs", code, "rustc --edition 2021 a.rs && ./a"),
        [
            r#"(4, 2, Some("a"), Ok((1.0, true)), [1, 1], 2, [1], Less)"#,
            r#"(5, 3, Some("x"), Ok((2.0, false)), [1], 1, [], Less)"#,
        ]
    );
}

#[test]
fn in_go() {
    let code = r#"package main
import ("fmt"; "strconv")
func flag() bool { return 1 < 2 }
func parsed(a string) (int, error) { return strconv.Atoi(a) }
func named() (a, b string) {
	a, b = "a", "b"
	return
}
func rows[T any](a T) []T { return []T{a, a} }
func fill(a *int) error {
	*a = 1
	return nil
}
func main() {
	seen := 0
	fill(&seen)
	number, _ := parsed("4")
	a, b := named()
	fmt.Println(flag(), number, a, b, rows(1), seen)
}
"#;
    assert_eq!(outputs("a.go", code, "go run a.go"), ["true 4 a b [1 1] 1", "false 5 ax bx [1] 0"]);
}
