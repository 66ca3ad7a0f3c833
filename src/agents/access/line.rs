//! This module decides whether a shell line may run, one command at a time.

use std::path::{Path, PathBuf};

use super::programs::{self, Kind, is_in};
use super::{Access, Forbidden};
use crate::shell::{self, Command, program_name};

type Verdict = Result<(), Forbidden>;

/// Decides on a line that starts in `folder`.
pub(super) fn check(access: &Access, line: &str, folder: &Path) -> Verdict {
    let mut shell = Shell { access, folder: folder.into() };
    let verdicts = shell::commands(line).into_iter().map(|command| shell.check(&command));
    // A sandbox lets an unlisted program run, so any other reason comes first.
    let reasons = verdicts.filter_map(Result::err);
    reasons.min_by_key(|reason| matches!(reason, Forbidden::Unlisted(_))).map_or(Ok(()), Err)
}

/// This follows a shell through a line.
struct Shell<'a> {
    access: &'a Access,
    folder: PathBuf,
}

impl Shell<'_> {
    fn check(&mut self, command: &Command) -> Verdict {
        for word in command.words().chain(command.env.iter().copied()) {
            backquoted(word.typed).try_for_each(|line| check(self.access, line, &self.folder))?;
        }
        for (operator, target) in command.redirected() {
            match operator {
                ">" | ">>" | ">|" => self.check_writes([&target.value()])?,
                "<" => self.check_reads([&target.value()])?,
                _ => {}
            }
        }
        match &command.values()[..] {
            [program, args @ ..] if is_in("cd pushd popd", program) => {
                let target = operands(args).next().map_or(".", String::as_str);
                self.folder = self.access.places.resolve(&self.folder, target);
                Ok(())
            }
            words => self.check_words(words),
        }
    }

    /// Decides on a program and its arguments.
    fn check_words(&self, words: &[String]) -> Verdict {
        let [program, args @ ..] = words else { return Ok(()) };
        let is_granted = self.access.granted.iter().any(|start| words.starts_with(start));
        if is_granted || self.access.gate_commands.contains(words) {
            return Ok(());
        }
        let name = program_name(program);
        let is_manager = self.access.managers.contains(name);
        match if is_manager { Kind::BuildTool } else { Kind::of(name) } {
            Kind::Ordinary => {}
            Kind::BuildTool => self.check_task(program, args)?,
            Kind::FileChanger => self.check_writes(operands(args))?,
            Kind::Copier => self.check_writes(operands(args).last())?,
            Kind::Sed if args.iter().any(|arg| arg.starts_with("-i") || arg == "--in-place") => {
                self.check_writes(operands(args).last())?;
            }
            Kind::Sed => {}
            Kind::Find => self.check_find(args)?,
            Kind::Git => check_git(args)?,
            Kind::Shell => check_shell(program, args)?,
            Kind::Launcher if name == "command" && args.first().is_some_and(|it| it == "-v") => {}
            Kind::Launcher => return self.check_words(programs::launched(args)),
            Kind::Remote => return Err(Forbidden::Remote(program.clone())),
            Kind::Unlisted if name == "eval" => return Err(Forbidden::Hidden(program.clone())),
            Kind::Unlisted if self.is_projects_own(program) => {}
            Kind::Unlisted => return Err(Forbidden::Unlisted(program.clone())),
        }
        self.check_reads(operands(args))
    }

    /// Decides on a package manager or a build tool, by the task that it is given.
    fn check_task(&self, program: &str, args: &[String]) -> Verdict {
        let remote = |args: &[String]| Err(Forbidden::Remote(typed(program, args)));
        let name = program_name(program);
        let task = args.iter().position(|arg| !arg.starts_with(['-', '+'])).unwrap_or(args.len());
        match &args[task..] {
            _ if is_in(programs::PACKAGE_RUNNERS, name) => self.check_dependency(args),
            [task, ..] if programs::is_remote_task(task) => remote(std::slice::from_ref(task)),
            [run, script, ..] if run == "run" && programs::is_remote_task(script) => {
                remote(&args[task..task + 2])
            }
            [run, rest @ ..] if is_in("run exec dlx", run) => self.check_dependency(rest),
            [install, rest @ ..] if is_in("install i add", install) => {
                let is_global = rest.iter().any(|arg| is_in("-g --global", arg))
                    || (install == "install" && is_in(programs::GLOBAL_INSTALLERS, name));
                if is_global { remote(&args[task..=task]) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }

    /// Decides on what a package manager is to run. The project may depend on any program.
    fn check_dependency(&self, args: &[String]) -> Verdict {
        match self.check_words(programs::launched(args)) {
            Err(Forbidden::Unlisted(_)) => Ok(()),
            verdict => verdict,
        }
    }

    fn check_find(&self, args: &[String]) -> Verdict {
        let is_action = |arg: &String| is_in("-exec -execdir", arg);
        let mut changes_files = args.iter().any(|arg| arg == "-delete");
        for command in args.split(is_action).skip(1) {
            self.check_words(command)?;
            changes_files |= command.first().is_some_and(|it| Kind::of(it) == Kind::FileChanger);
        }
        let folders = args.iter().take_while(|arg| !arg.starts_with('-'));
        if changes_files { self.check_writes(folders) } else { Ok(()) }
    }

    /// Tells whether `program` is a path to a file that the project holds or has built.
    fn is_projects_own(&self, program: &str) -> bool {
        let places = &self.access.places;
        program.contains('/') && places.is_open(&places.resolve(&self.folder, program))
    }

    fn check_reads<'w>(&self, words: impl IntoIterator<Item = &'w String>) -> Verdict {
        let places = &self.access.places;
        // A bare `~` is more often a pattern than the home folder.
        let mut paths = words.into_iter().filter(|word| word.contains('/'));
        paths.try_for_each(|word| places.check_read(&places.resolve(&self.folder, word)))
    }

    fn check_writes<'w>(&self, words: impl IntoIterator<Item = &'w String>) -> Verdict {
        let places = &self.access.places;
        words.into_iter().try_for_each(|it| places.check_write(&places.resolve(&self.folder, it)))
    }
}

fn check_git(args: &[String]) -> Verdict {
    let words = programs::git_subcommand(args);
    if programs::git_only_reads(words) {
        return Ok(());
    }
    let up_to_subcommand = &args[..=args.len() - words.len()];
    Err(Forbidden::GitState(typed("git", up_to_subcommand)))
}

/// Lets a shell run a script file, but no line that it is given in an argument or on its input.
fn check_shell(program: &str, args: &[String]) -> Verdict {
    let is_setting = |arg: &&String| arg.starts_with(['-', '+']) || *arg == "pipefail";
    let settings: Vec<_> = args.iter().take_while(is_setting).collect();
    let takes_line = |option: &&String| !option.starts_with("--") && option.contains(['c', 's']);
    let has_script = settings.len() < args.len() || args.iter().any(|arg| arg == "--version");
    if has_script && !settings.iter().any(takes_line) {
        return Ok(());
    }
    Err(Forbidden::Hidden(typed(program, &args[..settings.len()])))
}

fn operands(args: &[String]) -> impl Iterator<Item = &String> {
    args.iter().filter(|arg| !arg.starts_with('-'))
}

fn typed(program: &str, args: &[String]) -> String {
    let words = [program].into_iter().chain(args.iter().map(String::as_str));
    shlex::try_join(words).unwrap_or_default()
}

/// Returns the lines between backquotes that the shell would run to expand `word`.
fn backquoted(word: &str) -> impl Iterator<Item = &str> {
    // The commands of a `$(…)` are checked by themselves, and its here-documents are only text.
    let is_text = word.contains("$(") || word.contains("\\`") || word.ends_with('\'');
    word.split('`').skip(1).step_by(2).filter(move |_| !is_text)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::agents::access::places::Places;

    pub fn access(gate: &str) -> Access {
        let root = Path::new("/home/me/project");
        let places = Places {
            root: root.into(),
            home: "/home/me".into(),
            temporary: ["/tmp".into()].into(),
            caches: ["/home/me/.cargo/registry".into()].into(),
            named: [].into(),
        };
        Access { places, ..Access::of(root, &[gate.into()]) }
    }

    fn verdict(gate: &str, line: &str) -> Verdict {
        access(gate).check_line(line)
    }

    pub const GATE: &str = "npm test && uv run pytest && cargo test";

    #[test]
    fn what_an_engineer_does_in_the_project_is_allowed() {
        for line in [
            "cd /home/me/project && PYTHONPATH=. timeout -s KILL 60 pytest -q 2>&1 | tail -5",
            "pytest -q > /tmp/out.txt 2>/dev/null; echo \"exit: $?\"",
            "python3 - <<'E'\nimport os; print(\"it's\")\ncurl\nE",
            "auto-loop describe \"$(cat <<'E'\nAdd `curl`, as \"asked\" (it's new)\nE\n)\"",
            "for f in $(git ls-files '*.py'); do wc -l \"$f\"; n=$((n + 1)); done",
            "find . -name '*.pyc' -exec rm {} + && grep -rl curl . | xargs -I {} sed -i '/a/d' {}",
            "cd sub && mv a ../b && cp /etc/hosts . && chmod +x run.sh && ./run.sh",
            "npx prisma generate; uv run --with rich mytool; cargo +nightly test publish",
            "git -C sub --no-pager log -3; git branch -a; git stash list; git config --get a.b",
            "bash -eo pipefail tests/a.sh -c; command -v curl; grep '`curl`' README.md",
            "cat ~/.cargo/registry/src/a/lib.rs /usr/include/stdio.h; rm .gitignore",
        ] {
            assert_eq!(verdict(GATE, line), Ok(()), "{line}");
        }
    }

    #[test]
    fn the_rest_is_forbidden_wherever_it_stands() {
        use Forbidden::*;
        for (line, reason) in [
            ("ls && git -C . commit -m x", GitState("git -C . commit".into())),
            ("git stash", GitState("git stash".into())),
            ("git branch -D x", GitState("git branch".into())),
            ("ls | xargs -n 1 git add", GitState("git add".into())),
            ("echo \"a $(curl x)\"", Remote("curl".into())),
            ("A=`wget x`", Remote("wget".into())),
            ("frob; env A=1 timeout 5 /usr/bin/ssh x", Remote("/usr/bin/ssh".into())),
            ("cat <<E\nx\nE\nfind . -exec scp {} x: ';'", Remote("scp".into())),
            ("npx -y wrangler deploy", Remote("wrangler".into())),
            ("npm run deploy:prod", Remote("npm run deploy:prod".into())),
            ("cargo publish", Remote("cargo publish".into())),
            ("npm i -g x", Remote("npm i".into())),
            ("cat x | sh", Hidden("sh".into())),
            ("bash -lc ls", Hidden("bash -lc".into())),
            ("psql prod", Unlisted("psql".into())),
            ("go get x", Unlisted("go".into())),
            ("$X a", Unlisted("$X".into())),
            ("rm -rf .git", Outside("/home/me/project/.git".into())),
            ("echo x >>~/.bashrc", Outside("/home/me/.bashrc".into())),
            ("cd .. && rm -r other", Outside("/home/me/other".into())),
            ("cat \"$HOME/.ssh/id\"", Outside("/home/me/.ssh/id".into())),
            ("sed -i s/a/b/ /etc/hosts", Outside("/etc/hosts".into())),
            ("find / -delete", Outside("/".into())),
        ] {
            assert_eq!(verdict(GATE, line), Err(reason), "{line}");
        }
    }

    #[test]
    fn a_gate_may_run_whatever_it_does_but_opens_nothing_else() {
        let in_docker = "docker compose run web pytest -q";
        assert_eq!(verdict(in_docker, "docker compose run web pytest -k a"), Ok(()));
        assert!(verdict(in_docker, "docker push x").is_err());
        assert!(verdict("rm -rf $OUT && make", "rm -rf ~/x").is_err());
        assert_eq!(verdict("sh -c 'a; b'", "sh -c 'a; b'"), Ok(()));

        for gate in ["for t in tests/*.sh; do sh $t; done", "sh <run.sh", "ls t | xargs sh"] {
            assert_eq!(verdict(gate, gate), Ok(()));
            for line in ["sh -c anything", "sh -ec anything tests/a.sh", "xargs sh -c anything"] {
                assert!(matches!(verdict(gate, line), Err(Forbidden::Hidden(_))), "{gate}: {line}");
            }
        }
    }
}
