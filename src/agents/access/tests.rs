//! These tables hold the decision on shell lines. None of the lines is ever run.

use super::*;

type Verdict = Result<(), Forbidden>;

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
        ("npm i -g x", Remote("npm i -g".into())),
        ("cat x | sh", Hidden("sh".into())),
        ("bash -lc ls", Hidden("bash -lc".into())),
        ("psql prod", Unlisted("psql".into())),
        ("go get x", Unlisted("go".into())),
        ("$X a", Unlisted("'$X'".into())),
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

#[test]
fn only_the_projects_package_managers_are_allowed() {
    let root = tempfile::tempdir().unwrap();
    for file in ["Cargo.toml", "apps/web/yarn.lock", "tools/go.mod", "node_modules/a/package.json"]
    {
        let file = root.path().join(file);
        fs_err::create_dir_all(file.parent().unwrap()).unwrap();
        fs_err::write(file, "").unwrap();
    }
    let access = Access::of(root.path(), &["cd api && uv run pytest -q".into()]);
    for line in
        ["cargo add x", "uv add x", "pip install x", "yarn add x", "go get x", "auto-loop waive x"]
    {
        assert_eq!(access.check_line(line), Ok(()), "{line}");
    }
    for line in ["cargo publish", "npm install", "auto-loop --stop"] {
        assert!(access.check_line(line).is_err(), "{line}");
    }
}

#[test]
fn a_remedy_covers_the_whole_line_and_never_opens_git() {
    let access = Access::of(Path::new("/project"), &["true".into()]);
    let remedy = |line| access.denial(line, |it| it.check_line(line)).map(|it| it.remedy);
    let allow = |it: &[&str]| Some(Remedy::Allow(it.iter().map(|it| it.to_string()).collect()));
    assert_eq!(remedy("ls"), None);
    assert_eq!(remedy("psql <<E | curl x\nprint(1)\nE"), allow(&["curl", "psql"]));
    assert_eq!(remedy("ls > /srv/data/out.txt"), allow(&["/srv/data"]));
    assert_eq!(remedy("touch .claude/a/b"), allow(&["./.claude/a"]));
    for line in ["psql; git push", "rm -r .git/refs", "touch /x", "sh -c ls"] {
        assert_eq!(remedy(line), Some(Remedy::None), "{line}");
    }
}

pub const EVERY_LANGUAGE: &str = "npm t; pnpm t; yarn t; bun t; pytest; uv; poetry; cargo; go; bundle; \
    composer; mvn; gradle";

/// Returns the lines of a table that do not get the verdict that they should, with the one they got.
fn exceptions<'a>(
    access: &Access,
    table: &'a str,
    is_right: impl Fn(&Verdict) -> bool,
) -> Vec<(&'a str, Verdict)> {
    let lines = table.lines().map(str::trim).filter(|line| !line.is_empty());
    let verdicts = lines.map(|line| (line, access.check_line(&line.replace('␤', "\n"))));
    verdicts.filter(|(_, verdict)| !is_right(verdict)).collect()
}

fn assert_allowed(table: &str) {
    assert_eq!(exceptions(&access(EVERY_LANGUAGE), table, Result::is_ok), []);
}

/// Asserts that each line is refused with the kind of reason that `kind` has.
fn assert_refused(kind: &Forbidden, table: &str) {
    let is_right = |verdict: &Verdict| {
        verdict.as_ref().is_err_and(|it| std::mem::discriminant(it) == std::mem::discriminant(kind))
    };
    assert_eq!(exceptions(&access(EVERY_LANGUAGE), table, is_right), []);
}

#[test]
fn each_languages_daily_commands_are_allowed() {
    assert_allowed(DAILY);
}

/// These are single commands, so that a host's patterns can be held to them too.
pub const DAILY: &str = r#"
    python -m pytest tests/test_upload.py::test_push -xvs --tb=short
    python3 -m venv .venv
    source .venv/bin/activate
    pip install -e ".[dev]"
    python -m pip install -U pip -r requirements-dev.txt
    .venv/bin/pip list --format=freeze
    uv sync --all-extras --frozen
    uv add --dev pytest-cov
    uv pip install -e .
    uv run --python 3.12 --with hypothesis pytest -k "login or token"
    poetry run mypy --strict src
    coverage run -m pytest
    pre-commit run --all-files
    pre-commit run ruff --files src/a.py
    python manage.py makemigrations --check --dry-run
    alembic upgrade head
    tox -e py312 -- -k release
    bandit -r src
    npm ci --ignore-scripts
    npm install --save-dev @types/node
    npm test -- --grep upload -g push
    npm run test:deploy
    npm run build:release
    npm --prefix frontend run build
    npm ls -g
    npm view react version
    npx vitest run src/upload.test.ts --reporter=verbose
    npx tsc --noEmit -p tsconfig.build.json
    npx eslint -c eslint.config.js --fix src
    npx prisma db push
    pnpm --filter upload test
    pnpm -r exec tsc --noEmit
    yarn workspace web add zod
    yarn jest -t 'logs in' --runInBand
    bun test upload
    NODE_OPTIONS=--experimental-vm-modules node_modules/.bin/jest
    node --test --test-name-pattern=deploy
    cargo test -p upload --release -- --nocapture
    cargo clippy --all-targets --all-features -- -D warnings
    cargo +nightly fmt --all -- --check
    cargo build --profile release
    cargo run -- publish --dry-run
    cargo run --bin release
    RUST_BACKTRACE=1 cargo nextest run -E 'test(push)'
    cargo add serde --features derive
    cargo tree -i syn
    rustup show active-toolchain
    ./target/release/app --help
    ls ~/.rustup/toolchains/stable/lib
    go test ./... -run TestUpload -race -count=1
    go test -coverprofile=/tmp/c.out ./internal/deploy
    go tool cover -func=/tmp/c.out
    go build -o /dev/null ./cmd/release
    go run ./cmd/app push
    go mod tidy
    go get -u github.com/google/go-cmp@latest
    go env GOFLAGS
    gofmt -l -w .
    golangci-lint run --fix
    bundle install --jobs 4
    bundle config set --local path vendor/bundle
    bundle exec rspec spec/upload_spec.rb:12 --format documentation
    bundle exec rake db:migrate RAILS_ENV=test
    bundle exec rubocop -A
    bin/rails test test/models/user_test.rb
    rails generate model Token
    ruby -Ilib -Itest test/test_a.rb -n /push/
    gem list rspec
    make -j4 -C build test
    ./gradlew :app:assembleRelease
    mvn -q -pl core clean install
"#;

#[test]
fn the_shells_own_forms_are_allowed() {
    assert_allowed(
        r#"
        if [[ -f a && ( $x == b* || $y =~ ^(a|b)$ ) ]]; then echo yes; fi
        [[ $a > /etc ]] || exit 1
        case "$1" in␤ a|b) pytest;;␤ (c) ls ;;␤ *) echo no␤esac
        x=$(case a in a) echo b;; esac); echo $x
        run() { pytest -q "$@"; }; run a; function again { run b; }; again
        files=(a.py "b c.py"); for ((i = 0; i < 2; i++)); do ((n++)); wc "${files[i]}"; done
        while IFS= read -r f; do wc -l "$f"; done < <(git ls-files)
        PY=.venv/bin/python; $PY -m pytest; T="cargo test"; $T -q
        d=$(mktemp -d); trap 'rm -rf "$d"' EXIT; cp -r . "$d"; trap - EXIT
        cat > a.md <<'E'␤Run `git commit` and $(curl x).␤E
        cat > a.md <<E␤Run \`git commit\` in $(pwd). It's so.␤E
        echo $'it\'s'; diff <(sort a) <(sort b) >&2; time -p pytest |& tail
        git grep '~/.config'; echo ${x:-a;b}; ${PYTHON:-python3} -m pytest; time { cargo test; }
        fd -e py -x wc -l; npx -c 'tsc && eslint .'; source ~/.nvm/nvm.sh
        "#,
    );
}

#[test]
fn what_only_has_the_name_of_shipping_is_allowed() {
    assert_allowed(
        "
        python tests/deploy_test.py; python tests/deploy.py; node deploy.test.js; python upload.py
        bash -n deploy.sh; python -m mypy deploy.py; perl -pi -e s/a/b/ deploy.sh; cat deploy.sh
        cmake --build . --config Release; cmake --preset release; just test -k upload
        ./gradlew :upload-service:build; npm run eval
        ./build-release.sh; source deploy.env
        ",
    );
}

#[test]
fn git_may_be_read_in_every_way() {
    assert_allowed(
        "
        git branch -avv; git branch --contains HEAD; git branch --sort=-committerdate
        git tag -l 'v*'; git tag --points-at HEAD; git remote -v; git remote get-url origin
        git config user.name; git config --global --get-regexp alias; git reflog -5
        git reflog show main; git symbolic-ref --short HEAD; git submodule status; git notes list
        git range-diff a b c; git whatchanged; git name-rev HEAD; git count-objects -v
        git clean -nd; git apply --check a.patch; git hash-object a; git lfs ls-files
        git --git-dir .git --no-pager log -c; git commit --help; git --version; npm version
        ",
    );
}

#[test]
fn git_is_changed_in_no_way() {
    assert_refused(
        &Forbidden::GitState(String::new()),
        r#"
        cat > a.md <<E␤Run `git stash` first.␤E
        cat <<-E␤ it's $(git reset --hard)␤ E
        echo "$(date) `git add .`"
        trap 'git checkout .' EXIT
        npx -c 'git commit -m x'
        npm exec --call='ls; git add .'
        pnpm exec -c 'git add .'
        yarn exec 'git add .'
        pnpm -r exec git add .
        fd -e py -x git add
        fd --exec-batch git rm
        find . -exec ls {} \; -ok git add {} \;
        env -S 'git add .'
        time -p git add .
        uv run --env-file .env git add .
        hyperfine 'git gc'
        G=git; $G commit
        time { git add .; }
        echo ${x:-$(git stash)}
        f() { git add .; }; f
        case a in a) git add .;; esac
        [[ -n $(git stash) ]]
        a=($(git stash)); echo $((1 + 1))
        echo $(( $(git stash) ))
        git branch new
        git branch -l -D old
        git tag -a v1
        git config user.name me
        git config --unset user.name
        git remote add a b
        git symbolic-ref HEAD refs/heads/a
        git reflog expire --all
        git apply --index a.patch
        git clean -fd
        git submodule update
        npm version patch
        pre-commit install
        uv run pre-commit install
        npx lint-staged
        "#,
    );
}

/// These are single commands, so that a host's patterns can be held to them too.
pub const PUBLISHING: &str = "
    npm run release
    npm --registry https://r.example publish
    npm -w web publish
    npm run-script deploy
    npm -g install x
    npm install x --global
    npm link
    npm config set a b
    pnpm -r publish
    pnpm --filter web publish
    pnpm add -g x
    pnpm release
    yarn npm publish
    yarn global add x
    bun publish
    npx lerna publish
    npx changeset publish
    npx semantic-release
    pip install --user x
    python3 -m pip install x --break-system-packages
    python -m twine upload dist/a
    pipx install x
    uv pip install --system x
    uv tool install x
    uv --directory a publish
    poetry -C a publish
    poetry self add x
    cargo +nightly publish
    cargo --config a=b publish
    cargo -q install x
    cargo release
    rustup component add clippy
    go install x@latest
    gem push a.gem
    gem install x
    bundle exec rake release
    composer global require x
    make publish
    make -C docs deploy-site
    make test release
    make -j4 install
    mvn clean deploy
    mvn release:perform
    dotnet nuget push a
    mix hex.publish
    dart pub publish
    deno task deploy
";

#[test]
fn nothing_is_published_or_installed_for_the_whole_machine() {
    let kind = Forbidden::Remote(String::new());
    assert_refused(&kind, PUBLISHING);
    assert_refused(
        &kind,
        "
        npm run docs:deploy
        npm i --location=global x
        yarn workspace web publish
        yarn wrangler deploy
        npx wrangler@latest deploy
        make docker-push
        make build-and-push
        ./gradlew :lib:publishToMavenCentral
        uv run mkdocs gh-deploy
        cmake --install build
        cmake --build . --target deploy
        just test deploy
        go env -w A=b
        ./scripts/release.sh
        bash deploy.sh prod
        ./deploy-prod.sh
        ./scripts/deploy_staging.sh
        ./deploy.py
        node scripts/deploy.js
        python scripts/release.py
        source deploy.sh
        bash -eo pipefail scripts/publish-docs.sh
        ",
    );
}

#[test]
fn paths_are_followed_through_the_line() {
    assert_allowed(
        r#"
        (cd /etc && ls); rm a
        (cd /etc); (rm a)
        for d in . sub; do rm -rf $d/build; done; rm -f .*.swp .{a,b}; mkdir -p a/{b,c}/{d,e}
        for d in /etc /usr; do ls $d; done; d=out; rm -r $d
        x=$(cd .. && pwd); touch a
        cd /etc && cd - && touch a
        pushd /etc; popd; touch a
        cd /etc | cat; touch a
        cd a/b && touch ../../c && cd "$(git rev-parse --show-toplevel)/a" && touch ../d
        cd /usr/include && grep -r a . > "$OLDPWD/out" 2>&1
        cp -t sub /etc/hosts; touch -r /etc/hosts a; mv /tmp/a .; ln -s ../../a sub/dir/b
        sed -i -e '/a/d' a; sed -i '' '/a/d' a; sed 's/../../' a; sed -n '/a/p' /etc/hosts
        grep -rn '../../utils' src; rg -e ../a -g '*.ts'; echo ../a ~; find . -path '../a'
        find /usr/include -name a.h -exec cp {} . \; ; tar -xf /opt/a.tar -C sub; rm -r *
        "#,
    );
    assert_refused(
        &Forbidden::Outside(PathBuf::new()),
        r#"
        cd && rm a
        cd ~ && cat .netrc
        cd /etc && (touch a)
        (cd sub); touch ../a
        cd sub; cd -; touch ../a
        pushd sub; popd; touch ../a
        cd .git && rm index
        d=/etc; cd $d; touch a
        export OUT="$HOME/a"; ls > "${OUT}"
        rm -r "$PWD/../other"
        echo a>/etc/a
        ls &>/etc/a
        ls >& /etc/a
        > ~/.bashrc
        { ls; } > /etc/a
        for a in b; do ls; done >> /etc/a
        cp -t /etc a
        cp --target-directory=/etc a
        mv /etc/a .
        sed -i s/a/b/ /etc/a b
        sed -Ei.bak s/a/b/ /etc/a
        perl -pi -e s/a/b/ /etc/a
        sort -o /etc/a b
        dd if=a of=/etc/a
        tar xzf a.tgz -C /etc
        unzip a.zip -d /etc
        go build -o /usr/local/bin/a
        find /etc -exec sed -i s/a/b/ {} +
        fd a /etc -x rm
        grep -r secret ~
        rm -rf .
        rm -rf .*
        rm -rf .[!.]*
        rm -rf .??*
        rm -rf {.git,build}
        rm -rf "${HOME:?}/x"
        for d in ~/a ~/b; do rm -rf $d; done
        for d in a ~/b; do rm -rf "$d"; done
        mv ../project /tmp
        "#,
    );
}

#[test]
fn an_allowance_lifts_only_the_rules_that_its_own_words_break() {
    for (entry, allowed, still_refused) in [
        ("npm", "npm i x", "npm publish\nnpm i -g x\nnpm exec git commit\nnpm x curl\nyarn"),
        ("npm publish", "npm publish --tag a", "npm run deploy\nnpm i x"),
        ("sudo", "sudo ls", "sudo git push\nsudo rm /etc/a"),
        ("rm", "rm a", "rm -r ~/a\nrm -r .git"),
        ("xargs", "xargs ls", "xargs git add\nxargs sh -c a"),
        ("terraform fmt", "terraform fmt a", "terraform apply"),
        ("git stash", "git stash pop", "git push"),
        ("git", "git stash", "curl a"),
    ] {
        let mut access = access("pytest");
        access.allow(entry);
        assert_eq!(access.check_line(allowed), Ok(()), "{entry}");
        assert_eq!(exceptions(&access, still_refused, Result::is_err), [], "{entry}");
    }
}

#[test]
fn the_remedy_for_publishing_allows_no_other_task() {
    let access = access(EVERY_LANGUAGE);
    for line in PUBLISHING.trim().lines() {
        let remedy = access.denial(line, |it| it.check_line(line)).unwrap().remedy;
        let Remedy::Allow(entries) = remedy else { panic!("{line} has no remedy") };
        let mut wider = access.clone();
        entries.iter().for_each(|entry| wider.allow(entry));
        let others = "npm unpublish\ncargo yank\nmake upload\nuv publish";
        assert_eq!(exceptions(&wider, others, Result::is_err), [], "{line}");
    }
}
