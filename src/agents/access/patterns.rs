//! This module words a child's access as regular expressions, for Gemini CLI, which cannot ask us.
//!
//! The host splits a line into commands, and matches each one's text, as a JSON string, from its
//! start. The first pattern that matches decides. It takes no look-ahead, no repeat of a group that
//! holds a repeat or a `?`, and no pattern of more than about 2,000 characters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::package_managers::PackageManager;
use super::places::{STREAMS, TOOLCHAINS};
use super::programs::*;
use super::{Access, git, tasks};
use crate::shell::INTERPRETERS;
use crate::text::is_among;

pub(in crate::agents) enum Pattern {
    Allow(String),
    Deny(String),
}

/// This matches the end of a word: a space, an operator, a line break or the end of the text.
const END: &str = r#"(?:[ ;&|)<>"]|\\[n"])"#;
/// This matches any arguments of one command, up to the space before another.
const ARGUMENTS: &str = r#"(?: [^;&|\\"]*|) "#;
const HOME: &str = r"(?:~|\$HOME|\$\x7bHOME\x7d)";
/// This matches any start of the first line that ends outside quotes.
const UP_TO_OPERATOR: &str = r#"([^\\"']|\\[^n"]|'([^'"\\]|\\[^n])*'|\\"([^"\\]|\\[^n"])*\\")*"#;
const QUOTE: &str = r#"['\\"]*"#;
/// A line may start with these, and its commands are matched one by one as well.
const OPENERS: &str = r"[({!#]|\\n|\w+=[^ ]*[;\x22]|\w+=[^ ]* &&|\w+=\$\(|(?:if|while|until|case) ";
/// These show or copy the files that they are given, or enter a folder.
const READERS: &str =
    "cat head tail less grep rg sed awk jq ls find cp tar base64 source . cd pushd";
/// This many assignments, launchers and their options may come before a program.
const MOST_LEADING_WORDS: usize = 4;
/// The alternatives of one pattern take at most this many characters.
const MOST_CHARACTERS: usize = 900;

impl Access {
    /// Returns the patterns in order. A command that none matches is to be denied.
    pub(in crate::agents) fn patterns(&self) -> Vec<Pattern> {
        let leading = format!(r"(?:(?:\w+=[^ ]*|{}|[-0-9][^ ]*|\x7b\x7d) |)", any_of(LAUNCHERS));
        let leading = leading.repeat(MOST_LEADING_WORDS);
        let command = |start: String| format!("{leading}{start}");
        let words = |words: &Vec<String>| {
            let quoted = words.iter().map(|word| format!("{QUOTE}{}{QUOTE}", literal(word)));
            quoted.collect::<Vec<_>>().join(" ")
        };
        // A package manager that is allowed by its name alone may still not publish.
        let (managers, allowed): (Vec<_>, Vec<_>) = self
            .allowed
            .iter()
            .partition(|it| it.len() == 1 && ProgramKind::of(&it[0]).takes_tasks());
        let gates = self.gate_commands.iter().map(|it| format!("{}\"", words(it)));
        let granted = self.granted.iter().chain(allowed).map(|it| words(it) + END).chain(gates);
        let ordinary = self.ordinary().chain(managers.into_iter().map(|it| words(it) + END));

        let mut patterns: Vec<_> = self.writes_elsewhere().map(Pattern::Deny).collect();
        patterns.extend(granted.map(command).map(Pattern::Allow));
        patterns.extend(self.reads_home().map(Pattern::Deny));
        patterns.extend(reaches_elsewhere().map(command).map(Pattern::Deny));
        let (harmless_script, shipping_script) = self.scripts_by_name();
        patterns.push(Pattern::Allow(command(harmless_script)));
        patterns.push(Pattern::Deny(command(shipping_script)));
        patterns.extend(ordinary.map(command).map(Pattern::Allow));
        patterns.push(Pattern::Allow(OPENERS.into()));
        patterns
    }

    /// Returns the pattern for the start of a path to git's state or a host's settings.
    pub(in crate::agents) fn protected_path(&self) -> String {
        let names = Vec::from_iter(self.places.protected().map(literal)).join("|");
        format!(r"(?:\./|{}/|)(?:{names})(?:/|{END})", path(&self.places.root))
    }

    fn ordinary(&self) -> impl Iterator<Item = String> {
        let lists = [UTILITIES, TOOLS, BUILD_TOOLS, FILE_CHANGERS, git::HOOK_MANAGERS];
        let names = lists.into_iter().flat_map(|list| list.split(' ')).chain(INTERPRETERS);
        let names = names.chain(self.managers.iter().map(String::as_str));
        // These run a line or a subcommand, so they have patterns of their own or none.
        let names =
            names.filter(|it| !is_among(it, SHELLS) && !is_among(it, "git hyperfine concurrently"));
        let programs = in_alternations(names.map(literal));

        let git = r"git (?:-C [^ ]+ |)(?:--no-pager |)";
        let forms = git::READING_FORMS.map(|(name, forms)| format!("{name} (?:{})", any_of(forms)));
        let special = [
            format!("python[0-9.]*{END}|command -v "),
            format!("{git}(?:{}|{}){END}", any_of(git::READERS), forms.join("|")),
            format!("{git}(?:config --(?:get|list)|branch --show-current|reflog show)"),
            format!("{git}(?:branch|tag) (?:{})(?:=|{END})", any_of(git::LISTING_OPTIONS)),
            format!(r#"{git}(?:branch|tag|remote|reflog)(?: -[arv0-9]+|)(?:[;"]| [&|])"#),
            format!("(?:{}) (?:-[euxno]+ |)(?:pipefail |)[^-<]", any_of(SHELLS)),
            self.project_path(),
        ];
        let programs = programs.into_iter().map(|names| format!("(?:{names}){END}"));
        programs.chain(special.map(|pattern| format!("(?:{pattern})")))
    }

    /// Returns the pattern for the start of a path in the project.
    fn project_path(&self) -> String {
        format!(r"(?:\./|\.?\w[\w.-]*/|{}/)", path(&self.places.root))
    }

    /// Returns the patterns for a script whose name says that it only checks or builds, and for one
    /// whose name says that it sends the project away. `release-build.sh` matches both.
    fn scripts_by_name(&self) -> (String, String) {
        let runners = any_of(&format!("{SHELLS} {}", INTERPRETERS.join(" ")));
        let runner = format!("(?:{runners}|python[0-9.]*) (?:-[euxo]+ |)(?:pipefail |)");
        let start = format!(r"(?:{runner}|{})(?:[\w./][\w./-]*[/_.-]|)", self.project_path());
        let (checks, builds) = (any_of(tasks::CHECKS), any_of(tasks::BUILDS));
        let end = format!(r"(?:\.(?:{})|){END}", any_of(tasks::SCRIPT_EXTENSIONS));
        let harmless = format!(
            "(?:{checks})(?:[/_-]|{end})|(?:{builds})[_-]release{end}|release[_-](?:{builds}){end}"
        );
        let shipping = format!(r"(?:{})(?:[_-][\w-]*|){end}", any_of(tasks::SCRIPT_SHIPPING));
        (format!("{start}(?:{harmless})"), format!("{start}{shipping}"))
    }

    /// Returns the patterns for a write to a closed place, named in the command or entered before
    /// it. They look only at the first line, since the rest may be a here-document.
    fn writes_elsewhere(&self) -> impl Iterator<Item = String> {
        let closed = |spelling, base: &Path| {
            let open = self.places.open().filter_map(|place| place.strip_prefix(base).ok());
            closed_paths(spelling, open.chain(STREAMS.map(|it| Path::new(&it[1..]))))
        };
        let mut anywhere = [closed("", Path::new("/")), closed(HOME, &self.places.home)].concat();
        anywhere.push(format!("{}|{HOME}{END}", self.protected_path()));
        let mut above = closed(r"\.\.", self.places.root.parent().unwrap_or(&self.places.root));
        above.push(format!(r"\.\.{END}"));

        let changers = format!(r"(?:{}|sed -[a-zA-Z]*i[^ ]*)", any_of(FILE_CHANGERS));
        let then_writes = format!(r"[^\\]*[;&] ?(?:{changers} |cp |ln |[^\\]*> ?[\w.])");
        // Later in a line, `cd ..` only comes back from a folder of the project.
        let places = [(anywhere, r"(?:[^\\]*[;&(] ?|)"), (above, "")].into_iter();
        let places = places.flat_map(|(places, before)| {
            in_alternations(places.into_iter()).into_iter().map(move |place| (place, before))
        });
        places.flat_map(move |(place, before)| {
            [
                format!("{UP_TO_OPERATOR}>[>|]? ?{QUOTE}(?:{place})"),
                format!("(?:{}){ARGUMENTS}{QUOTE}(?:{place})", any_of(FILE_CHANGERS)),
                format!(r#"(?:cp|ln|sed -[a-zA-Z]*i[^ ]*){ARGUMENTS}(?:{place})[^ ]*""#),
                format!("{before}(?:cd|pushd) {QUOTE}(?:{place}){then_writes}"),
            ]
        })
    }

    /// Returns the patterns for a look into the closed part of the home folder.
    fn reads_home(&self) -> impl Iterator<Item = String> {
        let (home, readers) = (&self.places.home, any_of(READERS));
        let open = self.places.open().filter_map(|place| place.strip_prefix(home).ok());
        let open = open.chain(TOOLCHAINS.split(' ').map(Path::new));
        let closed = closed_paths(&format!("(?:{HOME}|{})", path(home)), open);
        let closed = closed.into_iter().filter(|_| !self.places.is_open(home));
        closed.map(move |place| format!("(?:{readers}){ARGUMENTS}{QUOTE}{place}"))
    }
}

/// Returns the patterns for an ordinary program that is told to do what no child may.
fn reaches_elsewhere() -> impl Iterator<Item = String> {
    let managers = Vec::from_iter(PackageManager::all().flat_map(PackageManager::programs));
    let managers = format!("{BUILD_TOOLS} {}", managers.join(" "));
    let launched = "(?:python[0-9.]* -m |bundle exec |npx |uv run |[^ ]*/|)";
    let options = r"(?:[-+][^ ]* [^ ]+ |[-+]\w+ |--(?:recursive|silent|quiet) |)".repeat(2);
    let program = |list: &str| format!("{launched}(?:{}) {options}", any_of(list));
    let (manager, run) = (program(&managers), any_of(tasks::RUN_WORDS));
    let task =
        format!("(?:{}|{})(?:[:-]|{END})", any_of(tasks::SHIPPING), any_of(tasks::ACCOUNT_TASKS));
    let (installs, global) = (any_of(tasks::INSTALLS), any_of(tasks::GLOBAL_OPTIONS));
    let runner = format!(
        "(?:{}|python[0-9.]* -m|trap|(?:{}) (?:{run})|(?:find|fd){ARGUMENTS}(?:-exec|-execdir|-x|-X)) \
         (?:-[^ ]* |){QUOTE}",
        any_of(PACKAGE_RUNNERS),
        any_of(tasks::SCRIPT_RUNNERS),
    );
    let for_machine = tasks::GLOBAL_TASKS.map(|(programs, group, tasks)| {
        format!("{}(?:{group}|component|target) ?(?:{}){END}", program(programs), any_of(tasks))
    });
    for_machine.into_iter().chain([
        format!("{manager}(?:(?:{run}|{}) |){task}", any_of(tasks::GROUPS)),
        format!("{launched}(?:{}){ARGUMENTS}{task}", any_of(tasks::TASK_RUNNERS)),
        format!("{manager}(?:pip |)(?:{installs}){ARGUMENTS}(?:{global}){END}"),
        format!("{manager}(?:{global}) (?:{installs}){END}"),
        format!("{launched}(?:{}) (?:install|uninstall|init){END}", any_of(git::HOOK_MANAGERS)),
        format!("(?:{runner}|[^ ]*/)(?:git|{}){END}", any_of(REMOTE_TOOLS)),
        format!("{runner}(?:{}) -[a-z]*c", any_of(SHELLS)),
    ])
}

/// Returns patterns for the paths below a folder, spelt as `base`, that are in none of `open`.
fn closed_paths<'a>(base: &str, open: impl Iterator<Item = &'a Path>) -> Vec<String> {
    let rests = paths_that_start_with_none_of(open.map(|rest| format!("/{}", rest.display())));
    in_alternations(rests.into_iter()).iter().map(|rest| format!("{base}(?:{rest})")).collect()
}

/// Returns patterns that together match every absolute path with none of these starts: each is a
/// part of one, and then a character that goes on with none.
fn paths_that_start_with_none_of(starts: impl Iterator<Item = String>) -> Vec<String> {
    let starts: BTreeSet<_> = starts.collect();
    let mut next = BTreeMap::<&str, BTreeSet<char>>::new();
    for start in &starts {
        for (at, character) in start.char_indices().skip(1) {
            next.entry(&start[..at]).or_default().insert(character);
        }
    }
    next.retain(|part, _| !starts.iter().any(|start| part.starts_with(start)));
    let pattern = |(part, next): (&str, BTreeSet<char>)| {
        format!("{}[^{}]", literal(part), literal(&String::from_iter(next)))
    };
    next.into_iter().map(pattern).collect()
}

/// Joins `alternatives` with `|`, into as few patterns as the limit on length allows.
fn in_alternations(alternatives: impl Iterator<Item = String>) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for alternative in alternatives {
        match joined.last_mut().filter(|it| it.len() + alternative.len() < MOST_CHARACTERS) {
            Some(last) => last.extend(["|", &alternative]),
            None => joined.push(alternative),
        }
    }
    joined
}

fn any_of(list: &str) -> String {
    list.split(' ').map(literal).collect::<Vec<_>>().join("|")
}

fn path(path: &Path) -> String {
    literal(&path.to_string_lossy())
}

/// Returns the pattern for `text` as it stands in a JSON string.
fn literal(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    regex::escape(&json[1..json.len() - 1])
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::super::tests::{DAILY, EVERY_LANGUAGE, GATE, PUBLISHING, access};
    use super::*;

    /// Returns the commands on which the patterns and the decision differ.
    fn differences<'a>(access: &Access, commands: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let compiled = |pattern| {
            let (is_allowed, text) = match pattern {
                Pattern::Allow(text) => (true, text),
                Pattern::Deny(text) => (false, text),
            };
            assert!(text.len() < 1950, "{text}");
            // As in the host, `\w` is only ASCII.
            let text = text.replace(r"[\w", "[0-9A-Za-z_").replace(r"\w", "[0-9A-Za-z_]");
            (is_allowed, Regex::new(&format!("^\"(?:{text})")).unwrap())
        };
        let patterns: Vec<_> = access.patterns().into_iter().map(compiled).collect();
        let differs = |command: &&str| {
            let text = serde_json::Value::from(*command).to_string();
            let first = patterns.iter().find(|(_, pattern)| pattern.is_match(&text));
            first.is_some_and(|(is_allowed, _)| *is_allowed) != access.check_line(command).is_ok()
        };
        commands.map(str::trim).filter(|command| !command.is_empty()).filter(differs).collect()
    }

    #[test]
    fn the_patterns_agree_with_the_decision_on_each_languages_commands() {
        let commands = DAILY.lines().chain(PUBLISHING.lines());
        assert_eq!(differences(&access(EVERY_LANGUAGE), commands), [""; 0]);
    }

    #[test]
    fn the_patterns_agree_with_the_decision_on_scripts() {
        let commands = "./deploy-prod.sh; bash scripts/release.sh 1.2; python3 tools/publish_docs.py; \
            sh -e ./deploy; node docs-deploy.mjs; bin/deploy; /home/me/project/deploy.sh; \
            ./release-build.sh; ./build_release.sh; ./build-deploy.sh; python tests/deploy.py; \
            python test_deploy.py; node deploy.test.js; python deployment.py; sh -n deploy.sh; \
            python upload.py; cat deploy.sh; target/release/app; ./run.sh deploy.sh; deploy/run.sh";
        assert_eq!(differences(&access(GATE), commands.split("; ")), [""; 0]);
    }

    #[test]
    fn the_patterns_agree_with_the_decision_on_git_launchers_and_places() {
        let mut access = access(GATE);
        access.allow("yarn");
        let commands = "A=1 timeout 5 pytest -q; timeout 5 curl x; xargs -n 1 git add; git diff; \
            git branch; git branch x; git stash; git stash list; sh a.sh; sh -c a; sh; npx tsc; \
            npx -y wrangler x; uv run git push; npm run deploy:x; npm run build; npm i -g x; \
            cargo install x; cargo test publish; ./run.sh; .venv/bin/aws x; /usr/bin/ssh x; psql; \
            find . -exec rm {} +; find . -exec scp {} x: +; rm -rf .git; rm .gitignore; rm ../x; \
            rm /tmp/a /home/me/project/b; rm /tmp/a /home/me/other; rm \"$HOME/x\"; rm -rf /; rm -rf ~; rm ~/project/a; \
            cp /etc/hosts .; cp a /etc/hosts; ls 2>/dev/null; ls >> ~/x; ls >/etc/x; \
            grep '> /etc' a; grep \"> /etc\" a; echo \"a\" > /etc/x; auto-loop ask x; auto-loop --stop; \
            yarn add x; yarn publish; trap 'git stash' EXIT; trap 'rm a' EXIT; fd -x git add; \
            npx -c 'git add .'; pre-commit install; git tag -l; git remote get-url a; \
            cd .. && rm -r other; ls && cd /etc && touch a; cd .git && echo a > HEAD; \
            cd a && ls && cd .. && rm b; cd /usr/include && ls 2>/dev/null; cd /tmp && rm a; \
            sed -i s/a/b/ /etc/a; sed -i '/a/d' b; cat ~/.ssh/id; grep -r a /home/me/other; \
            cat ~/.cargo/registry/a /home/me/project/b; ls /home/me/project";
        assert_eq!(differences(&access, commands.split("; ")), [""; 0]);
    }
}
