#!/bin/sh
# Cargo and nextest start each test binary through this. It has libtest write its results to a file,
# because anything on stdout may have been printed by a test.

binary=$1 spared=''
shift
sources=$binary.d
run=${AUTO_LOOP_CARGO_RECORD-}
unset AUTO_LOOP_CARGO_RECORD
# Doc tests have no list of sources.
if [ -z "$run" ] || [ ! -e "$sources" ]; then exec "$binary" "$@"; fi

: >"$run/reached"

# With a selection: leave if the binary is built from no selected file, else find their modules.
modules=''
if [ -e "$run/../selected" ]; then
    modules=$(awk '
        NR == FNR { selected[$0]; next }
        /^#/ || !sub(/:$/, "") || !/\.rs$/ { next }
        { gsub(/\\ /, " "); if (!root) { root = $0; folder = $0; sub(/[^\/]*$/, "", folder) } }
        {
            for (file in selected) {
                tail = substr(file, length(file) - length($0))
                if (file != $0 && tail != "/" $0 && $0 !~ /\.\.\//) continue
                module = substr($0, length(folder) + 1)
                sub(/(\/mod)?\.rs$/, "", module)
                gsub(/\//, "::", module)
                print ($0 == root ? "*" : module "::")
            }
        }' "$run/../selected" "$sources")
    [ -n "$modules" ] || exit 0
fi

record=$(mktemp -d "$run/binary.XXXXXX")
printf '%s\n' "$binary" "${CARGO_MANIFEST_DIR-}" "${NEXTEST:+${NEXTEST_TEST_NAME-}}" >"$record/about"

case ${NEXTEST-}:" $* " in
1:*' --list '*' --ignored '*) "$binary" "$@" | tee "$record/ignored" && exit ;;
*' --list '*) rm -r "$record" && exec "$binary" "$@" ;;
esac

# insta takes its orders only from the environment, so only a binary that holds it gets them.
if LC_ALL=C grep -q INSTA_UPDATE "$binary"; then
    unset INSTA_FORCE_UPDATE INSTA_FORCE_UPDATE_SNAPSHOTS
    export INSTA_UPDATE=no INSTA_FORCE_PASS=0 INSTA_OUTPUT=diff
    if [ -e "$run/../recording" ]; then
        # insta writes the files that are missing. All else that differs is left pending.
        export INSTA_UPDATE=unseen INSTA_FORCE_PASS=1 INSTA_PENDING_DIR="${run%/*}/pending"
        while read -r name; do spared="$spared --skip=$name"; done <"$run/../recording"
    fi
fi

exec 2>&1
echo "auto-loop: ${record##*/}"
# A binary with `harness = false` would not understand libtest's flags.
if LC_ALL=C grep -q RUST_TEST_SHUFFLE_SEED "$binary"; then
    if [ -n "${NEXTEST-}" ]; then
        for word; do case $word in -*) ;; *) echo "$word: test" ;; esac done >"$record/plan"
    else
        "$binary" --list "$@" >"$record/plan"
        # Filters add up, so ours only go where the user has none, and where each finds tests.
        set -f
        for word; do case $word in -*) ;; *) modules='' ;; esac done
        for module in $modules; do
            grep -q "^$module" "$record/plan" && [ "$module" != '*' ] || modules=''
        done
        if [ -n "$modules" ]; then
            # shellcheck disable=SC2086 # the names of modules have no spaces
            set -- "$@" $modules
            "$binary" --list "$@" >"$record/plan"
        fi
    fi
    # shellcheck disable=SC2086 # the names of tests have no spaces
    set -- --logfile "$record/results" $spared "$@"
fi
"$binary" "$@"
status=$?
echo $status >"$record/status"
echo "auto-loop: done"
exit $status
