#!/bin/sh
# Runs `cargo test` and `cargo nextest run` so that every test binary goes through libtest.sh.
# shellcheck source=common.sh
. "${0%/*}/../common.sh"

# Find the subcommand, and how many words it takes to get past it.
subcommand='' words=0 is_value=''
for word; do
    words=$((words + 1))
    case $is_value:$subcommand:$word in
    yes:*) is_value='' ;;
    *:--color | *:--config | *:--manifest-path | *:-Z) is_value=yes ;;
    *:[-+]*) ;;
    ::nextest) subcommand=nextest ;;
    ::test | ::t) subcommand=cargo && break ;;
    :nextest:run | :nextest:r) break ;;
    *) exec cargo "$@" ;;
    esac
done
if [ -z "$subcommand" ] || ! is_our_run || has_flag '--no-run|--help|-h|--version|-V' "$@"; then
    exec cargo "$@"
fi
claim "$subcommand"
export AUTO_LOOP_CARGO_RECORD="$record"
echo >"$AUTO_LOOP_CARGO_STAMP"

# Runs the user's command with the words of $1 after the subcommand. Cargo's own output is kept too.
run() {
    targets=$1 index=0
    shift
    for word; do
        shift
        index=$((index + 1))
        case $word in --no-fail-fast | --fail-fast | --max-fail=*) continue ;; esac
        set -- "$@" "$word"
        # shellcheck disable=SC2086 # the names of targets have no spaces
        [ $index != $words ] || set -- "$@" --config "$AUTO_LOOP_CARGO_RUNNER" $no_fail_fast $targets
    done
    if [ "$subcommand" = nextest ]; then
        # Its stderr holds the output of the tests, of any size; the compiler's comes first.
        keep() { awk -v file="$record/build" '/Nextest run ID|Starting .* across/ { file = "" } file { print >>file } 1'; }
    else
        keep() { tee -a "$record/build"; }
    fi
    { { cargo "$@" 2>&1 >&3 3>&-; echo $? >"$record/status"; } | keep >&2; } 3>&1
    read -r status <"$record/status"
    return "$status"
}

# Prints the integration tests that the command covers. Given `--test` with no name, cargo lists them.
test_targets() {
    scope='' is_value=''
    for word; do
        case $is_value:$word in
        yes:*) scope="$scope $word" is_value='' ;;
        :--) break ;;
        :+*) toolchain=$word ;;
        :-p | :--package | :--exclude | :--manifest-path) scope="$scope $word" is_value=yes ;;
        :--workspace | :--all | :-p* | :--package=* | :--exclude=* | :--manifest-path=*) scope="$scope $word" ;;
        esac
    done
    # shellcheck disable=SC2086
    cargo ${toolchain-} test $scope --test 2>&1 | sed -n 's/^    \([^ ]*\)$/\1/p' | sort -u
}

set -f
no_fail_fast=--no-fail-fast
has_flag --max-fail "$@" && no_fail_fast=''
can_pick=yes
has_flag '--lib|--bin*|--test|--test=*|--tests|--example*|--bench*|--all-targets|--doc|--archive-file*' "$@" && can_pick=''

# Build no more than is needed. libtest.sh then leaves out the binaries that hold no selected file.
picked='' units='--lib --bins' names=''
if [ -e "$selected" ]; then
    export NEXTEST_NO_TESTS=pass
    grep -q '\.rs$' "$selected" || { echo 0 >"$record/status" && exit 0; }
    if [ -n "$can_pick" ]; then
        picked=${AUTO_LOOP_CARGO_UNITS-} names=${AUTO_LOOP_CARGO_TESTS-}
        [ -z "$names" ] || covered=" $(test_targets "$@" | tr '\n' ' ')"
        for name in $names; do
            case $covered in *" $name "*) picked="$picked --test $name" ;; *) picked='' && break ;; esac
        done
        if [ -n "$picked" ]; then units=${AUTO_LOOP_CARGO_UNITS-}; else picked=--tests; fi
    fi
fi

run "$picked" "$@"
first_status=$?

# A runner in the project's own configuration must stay. Then there is only the exit code.
if [ ! -e "$record/reached" ] && grep -Eqs 'several matching instances of .target|^ +Running .*\)$' "$record/build"; then
    rm -r "$record"
    [ -n "$picked" ] || [ "$first_status" != 0 ] || exit 0
    exec cargo "$@"
fi
[ "$first_status" != 0 ] || exit 0

# One test file that does not compile stops them all. If the code itself compiled, run the rest.
failed=$(sed -n 's/.*could not compile [^ ]* (\([^)]*\)).*/\1/p' "$record/build")
if [ -n "$can_pick" ] && [ -n "$failed" ] && ! printf '%s\n' "$failed" | grep -Eqv ' test$|^(test|example) '; then
    export NEXTEST_NO_TESTS=pass
    case $picked in '' | --tests) names=$(test_targets "$@") ;; esac
    for target in $units; do
        case $target:$failed in --lib:*'lib test'*) ;; *) run "$target" "$@" ;; esac
    done
    for name in $names; do
        case $failed in *"test \"$name\""*) ;; *) run "--test $name" "$@" ;; esac
    done
fi
echo "$first_status" >"$record/status"
exit "$first_status"
