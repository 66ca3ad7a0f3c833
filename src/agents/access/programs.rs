//! These tables sort programs by what they do. Each is a list of words.

use super::git::HOOK_MANAGERS;
use super::package_managers::PackageManager;
use crate::text::is_among;

/// These read, search, print or steer the shell.
pub(super) const UTILITIES: &str = "\
    : [ [[ test true false for case break continue exit return export unset set local declare readonly \
    read mapfile readarray shift let getopts shopt ulimit umask hash trap wait kill jobs disown sleep \
    cd pushd popd dirs echo printf pwd which type whereis printenv date uname arch hostname whoami id \
    nproc free uptime locale getconf tput clear ps pgrep lsof ls tree stat file du df find cat head \
    tail less more nl tac rev wc grep egrep fgrep rg ag fd fdfind sed sort uniq shuf cut tr paste join \
    comm column fold fmt expand split seq yes expr bc awk gawk jq yq xmllint envsubst diff cmp od xxd \
    hexdump strings base64 md5sum sha1sum sha256sum sha512sum shasum cksum uuidgen iconv dos2unix \
    basename dirname realpath readlink mktemp cp ln install dd patch tar gzip gunzip zcat xz bzip2 \
    zip unzip sqlite3 cloc tokei hyperfine git deactivate";
/// These compile, test, lint, format, or serve the project on this machine.
pub(super) const TOOLS: &str = "\
    pytest py.test tox nox coverage ruff black isort flake8 pylint mypy pyright basedpyright ty \
    pyflakes pycodestyle pydocstyle autopep8 autoflake yapf pyupgrade bandit vulture codespell \
    virtualenv pip-compile ipython pydoc sphinx-build django-admin flask uvicorn gunicorn alembic \
    jest vitest mocha ava tap c8 nyc tsc vue-tsc svelte-check eslint prettier biome oxlint stylelint \
    knip playwright cypress vite next webpack rollup esbuild tsup babel concurrently \
    rustc rustfmt rustdoc cargo-nextest taplo typos \
    gofmt gofumpt goimports golangci-lint golint revive staticcheck gotestsum ginkgo gopls mockgen \
    mockery stringer sqlc protoc \
    cc c++ gcc g++ clang clang++ clang-format clang-tidy cppcheck ctest gcov gdb lldb valgrind ar nm \
    objdump readelf ldd pkg-config \
    java javac kotlinc ktlint scala scalafmt swiftc swiftformat swiftlint elixir erl ghc runghc \
    rspec cucumber rubocop standardrb rails irb erb ri rdoc yard srb steep brakeman reek \
    phpunit pest phpstan psalm php-cs-fixer phpcs \
    bats shellcheck shfmt markdownlint yamllint actionlint hadolint sqlfluff";
/// These run a project's tasks, or build it and fetch what it needs.
pub(super) const BUILD_TOOLS: &str = "\
    make just task rake cmake ninja meson bazel deno dotnet swift mix zig dart flutter sbt cabal stack \
    turbo nx lerna changeset vsce flit maturin mkdocs wasm-pack buf rustup";
/// These run a package's program.
pub(super) const PACKAGE_RUNNERS: &str = "npx pnpx bunx uvx";
/// These change the files that their arguments name.
pub(super) const FILE_CHANGERS: &str = "rm rmdir unlink mv mkdir mkfifo touch chmod truncate tee";
pub(in crate::agents) const SHELLS: &str = "sh bash dash zsh ksh";
/// These run the command that follows their own options.
pub(super) const LAUNCHERS: &str =
    "env exec command builtin time timeout nice nohup stdbuf xargs cross-env";
/// These reach other machines, or act for the whole of this one.
pub(super) const REMOTE_TOOLS: &str = "\
    curl wget http https xh nc ncat netcat socat telnet ftp ssh scp sftp rsync mail sendmail \
    gh glab hub aws gcloud gsutil az doctl heroku fly flyctl vercel netlify wrangler firebase \
    serverless cdk sam terraform tofu pulumi ansible ansible-playbook kubectl helm docker podman twine \
    semantic-release release-it np gh-pages jsr goreleaser cap kamal fastlane \
    sudo su doas apt apt-get dnf yum pacman brew systemctl launchctl crontab pkill killall";

/// A kind says which rules a program's command is held to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ProgramKind {
    Ordinary,
    BuildTool,
    /// It may run only in a project that uses it.
    PackageManager,
    Shell,
    Remote,
    Unlisted,
}

impl ProgramKind {
    pub fn of(name: &str) -> Self {
        let ordinary = [UTILITIES, TOOLS, FILE_CHANGERS, LAUNCHERS, HOOK_MANAGERS];
        match name {
            _ if is_among(name, SHELLS) => Self::Shell,
            _ if ordinary.iter().any(|list| is_among(name, list)) => Self::Ordinary,
            _ if crate::shell::is_interpreter(name) || name.starts_with("((") => Self::Ordinary,
            _ if is_among(name, BUILD_TOOLS) => Self::BuildTool,
            _ if PackageManager::of_program(name).is_some() => Self::PackageManager,
            _ if is_among(name, REMOTE_TOOLS) => Self::Remote,
            _ => Self::Unlisted,
        }
    }

    pub fn takes_tasks(self) -> bool {
        matches!(self, Self::BuildTool | Self::PackageManager)
    }
}
