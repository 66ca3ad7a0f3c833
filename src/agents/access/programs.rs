//! These tables sort programs by what they do. Each is a list of words.

/// These read, search, print or steer the shell.
pub(super) const UTILITIES: &str = "\
    : [ [[ test true false for break continue exit return export unset set local declare read shift \
    trap wait kill jobs sleep echo printf pwd which type whereis printenv date uname whoami id nproc \
    ps ls tree stat file du df cat head tail nl tac rev wc grep egrep fgrep rg ag fd sort uniq cut tr \
    paste join comm column fold fmt expand seq yes expr bc awk gawk jq yq diff cmp od xxd hexdump \
    strings base64 md5sum sha1sum sha256sum shasum cksum iconv basename dirname realpath readlink \
    mktemp patch tar gzip gunzip zcat zip unzip sqlite3";
/// These compile, test, lint and format.
pub(super) const TOOLS: &str = "\
    pytest py.test tox nox coverage ruff black isort flake8 pylint mypy pyright ty \
    jest vitest mocha ava tsc eslint prettier biome oxlint stylelint playwright \
    rustc rustfmt rustdoc gofmt gofumpt goimports golangci-lint staticcheck \
    cc c++ gcc g++ clang clang++ clang-format clang-tidy ctest gdb valgrind nm objdump \
    java javac kotlinc ktlint scala scalafmt swiftc swiftformat swiftlint elixir erl ghc runghc \
    rspec rubocop standardrb phpunit pest phpstan psalm php-cs-fixer \
    bats shellcheck shfmt markdownlint yamllint actionlint";
/// These run a project's tasks, or build it and fetch what it needs.
pub(super) const BUILD_TOOLS: &str = "\
    make just task rake cmake ninja meson bazel deno dotnet swift mix zig dart flutter sbt cabal stack";
/// These run a package's program.
pub(super) const PACKAGE_RUNNERS: &str = "npx pnpx bunx uvx";
/// With these, `install` puts a program outside the project.
pub(super) const GLOBAL_INSTALLERS: &str = "cargo go make";
/// These change the files that their arguments name.
pub(super) const FILE_CHANGERS: &str = "rm rmdir unlink mv mkdir touch chmod truncate tee";
pub(super) const SHELLS: &str = "sh bash dash zsh ksh";
/// These run the command that follows their own options.
pub(super) const LAUNCHERS: &str =
    "env exec command time timeout nice nohup stdbuf xargs cross-env";
/// A launcher's option that is one of these takes the next word as its value.
const OPTIONS_WITH_VALUE: &str = "\
    -I -a -d -p -s -u --directory --extra --from --group --package --project --python --with";
/// These reach other machines, or act for the whole of this one.
pub(super) const REMOTE_TOOLS: &str = "\
    curl wget http https xh nc ncat netcat socat telnet ftp ssh scp sftp rsync mail sendmail \
    gh glab hub aws gcloud gsutil az doctl heroku fly flyctl vercel netlify wrangler firebase \
    serverless cdk sam terraform tofu pulumi ansible ansible-playbook kubectl helm docker podman twine \
    sudo su doas apt apt-get dnf yum pacman brew systemctl launchctl crontab pkill killall";
/// As a package manager's or a build tool's task, these send something away or use an account.
pub(super) const REMOTE_TASKS: &str =
    "publish unpublish deploy upload push yank deprecate owner login logout adduser token";
/// These subcommands of git only read.
pub(super) const GIT_READERS: &str = "\
    status diff log show blame grep shortlog describe ls-files ls-tree cat-file rev-parse rev-list \
    merge-base show-ref for-each-ref diff-tree diff-index check-ignore check-attr version";

/// A kind says which rule a program's command is held to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It may run with any arguments.
    Ordinary,
    BuildTool,
    FileChanger,
    /// It writes to its last argument.
    Copier,
    Sed,
    Find,
    Git,
    Shell,
    Launcher,
    Remote,
    Unlisted,
}

impl Kind {
    pub fn of(name: &str) -> Self {
        match name {
            "cp" | "ln" => Self::Copier,
            "sed" => Self::Sed,
            "find" => Self::Find,
            "git" => Self::Git,
            _ if is_in(SHELLS, name) => Self::Shell,
            _ if is_in(UTILITIES, name) || is_in(TOOLS, name) => Self::Ordinary,
            _ if crate::shell::is_interpreter(name) => Self::Ordinary,
            _ if is_in(BUILD_TOOLS, name) => Self::BuildTool,
            _ if is_in(FILE_CHANGERS, name) => Self::FileChanger,
            _ if is_in(LAUNCHERS, name) => Self::Launcher,
            _ if is_in(REMOTE_TOOLS, name) => Self::Remote,
            _ => Self::Unlisted,
        }
    }
}

pub(super) fn is_remote_task(task: &str) -> bool {
    is_in(REMOTE_TASKS, task.split(':').next().unwrap_or(task))
}

/// Returns the command that a launcher with these arguments runs.
pub(super) fn launched(args: &[String]) -> &[String] {
    let is_setting = |word: &str| {
        word.contains('=') || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    };
    match args {
        [option, _, rest @ ..] if is_in(OPTIONS_WITH_VALUE, option) => launched(rest),
        [setting, rest @ ..] if is_setting(setting) => launched(rest),
        command => command,
    }
}

/// Returns git's arguments from its subcommand on.
pub(super) fn git_subcommand(args: &[String]) -> &[String] {
    match args {
        [option, _, rest @ ..] if is_in("-C -c", option) => git_subcommand(rest),
        [option, rest @ ..] if option.starts_with('-') => git_subcommand(rest),
        subcommand => subcommand,
    }
}

/// Tells whether git only reads, given its arguments from the subcommand on.
pub(super) fn git_only_reads(words: &[String]) -> bool {
    let [subcommand, args @ ..] = words else { return true };
    let starts_with = |list| args.first().is_some_and(|first| is_in(list, first));
    match subcommand.as_str() {
        "branch" | "tag" | "remote" | "reflog" => {
            starts_with("--list -l --show-current")
                || args.iter().all(|arg| is_in("-a -r -v -vv --all", arg))
        }
        "config" => starts_with("get list --get --list -l"),
        "stash" | "worktree" => starts_with("list show"),
        other => is_in(GIT_READERS, other),
    }
}

pub(super) fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
