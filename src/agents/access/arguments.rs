//! This module sorts a command's words into options and operands.

use crate::shell::program_name;
use crate::text::is_among;

/// Each row has programs, and those of their options that take a value.
const OPTIONS_WITH_VALUE: [(&str, &str); 26] = [
    ("env", "-u -C -S --unset --chdir --split-string"),
    ("exec", "-a"),
    ("time", "-f -o"),
    ("timeout", "-s -k --signal"),
    ("sudo doas", "-u -g"),
    ("xargs", "-I -a -d -E"),
    ("npx pnpx bunx npm", "-p -c -w --package --call --workspace --prefix --registry --location"),
    ("pnpm yarn bun turbo lerna", "-C -F --dir --cwd --filter --scope --package --registry"),
    (
        "uv uvx poetry pdm hatch pipx",
        "-p -w -C -P --directory --project --python --with --from --extra --group --package --env-file",
    ),
    ("pip", "-t -r -e --target --prefix --root"),
    ("cargo", "-C -Z -p --config --manifest-path --root"),
    ("make ninja just rake task", "-C -f -d --directory --file"),
    ("mvn mvnw gradle gradlew", "-D -P -f -p -x -pl --tests"),
    ("cmake", "-S -B -G -D --build --config --preset"),
    ("git", "-C -c --git-dir --work-tree --output"),
    (
        "grep egrep fgrep rg ag",
        "-e -f -g -t -m -A -B -C --regexp --file --glob --include --exclude",
    ),
    ("sed perl ruby", "-e -f -I -M --expression --file"),
    ("awk gawk", "-f -v -F"),
    ("python", "-c -m -W -X"),
    ("fd fdfind", "-e -t -d -E"),
    ("cp mv ln install", "-t -m --target-directory"),
    ("touch truncate mkdir", "-r -s -d -m --reference"),
    ("sort go rustc cc c++ gcc g++ clang clang++", "-o --output --out-dir"),
    ("unzip patch", "-d --directory"),
    ("tar", "-f -C --file --directory"),
    ("hyperfine concurrently", "-w -r -n -c --warmup --runs --names"),
];

pub(super) struct Arguments<'a> {
    /// This is the program's name, with no folder and no version.
    pub program: &'a str,
    /// These are the program and all its arguments.
    pub words: &'a [String],
    pub options: Vec<Given<'a>>,
    /// The operands stand at these places in `words`.
    pub operands: Vec<usize>,
}

/// This is one option as it was given. `-ab` gives two.
pub(super) struct Given<'a> {
    pub name: String,
    pub value: Option<&'a str>,
    /// It ends at this place in the command's words.
    pub at: usize,
}

impl<'a> Arguments<'a> {
    pub fn of(words: &'a [String]) -> Self {
        let program = bare_name(words.first().map_or("", String::as_str));
        let takes_value = |option: &str| {
            OPTIONS_WITH_VALUE.iter().any(|row| is_among(program, row.0) && is_among(option, row.1))
        };
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        let mut rest = words.iter().map(String::as_str).enumerate().skip(1);
        while let Some((at, word)) = rest.next() {
            if word == "--" {
                operands.extend(rest.by_ref().map(|(at, _)| at));
            } else if word.len() < 2 || !word.starts_with('-') {
                operands.push(at);
            } else {
                for (name, attached) in options_in(word, takes_value) {
                    let next = (attached.is_none() && takes_value(&name)).then(|| rest.next());
                    let (at, value) =
                        next.flatten().map_or((at, attached), |it| (it.0, Some(it.1)));
                    options.push(Given { name, value, at });
                }
            }
        }
        Self { program, words, options, operands }
    }

    pub fn operands(&self) -> Vec<&'a str> {
        self.operands.iter().map(|at| self.words[*at].as_str()).collect()
    }

    /// Returns the first option that is in the list `names`.
    pub fn option(&self, names: &str) -> Option<&Given<'a>> {
        self.options.iter().find(|option| is_among(&option.name, names))
    }

    pub fn has(&self, names: &str) -> bool {
        self.option(names).is_some()
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.option(names)?.value
    }
}

/// Returns the options in one word, each with the value that is attached to it.
fn options_in(word: &str, takes_value: impl Fn(&str) -> bool) -> Vec<(String, Option<&str>)> {
    if word.starts_with("--") || takes_value(word) {
        let (name, value) = word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
        return vec![(name.into(), value)];
    }
    let mut options = Vec::new();
    for (at, letter) in word.char_indices().skip(1) {
        let (name, rest) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
        if takes_value(&name) {
            options.push((name, Some(rest).filter(|rest| !rest.is_empty())));
            break;
        }
        options.push((name, None));
    }
    options
}

/// Returns `python` for `.venv/bin/python3.12`, and `wrangler` for `wrangler@latest`.
fn bare_name(program: &str) -> &str {
    let name = program_name(program).split('@').next().unwrap_or_default();
    let without_version = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if is_among(without_version, "python pip") { without_version } else { name }
}
