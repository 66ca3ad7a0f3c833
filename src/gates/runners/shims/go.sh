#!/bin/sh
# Runs `go test` with -json, keeps the events, and prints what the user asked for.
# shellcheck source=common.sh
. "${0%/*}/../common.sh"

if [ "${1-}" != test ] || ! is_our_run || has_flag '-c|-n|-h|-list*|-C*' "$@"; then exec go "$@"; fi
claim go
shift

if [ -e "$selected" ]; then
    grep -q '_test\.go$' "$selected" || { echo 0 >"$record/status" && exit 0; }
    for word; do
        shift
        count=$#
        if [ "$word" = ./... ]; then
            while IFS= read -r file; do
                case $file in "$PWD"/*_test.go) set -- "$@" "${file%/*}" ;; esac
            done <"$selected"
        fi
        [ $# != "$count" ] || set -- "$@" "$word"
    done
    if [ -n "${AUTO_LOOP_GO_TESTS-}" ] && ! has_flag '-run*|--run*|-test.run*' "$@"; then
        case ${GOFLAGS-} in *-run*) ;; *) set -- -run "$AUTO_LOOP_GO_TESTS" "$@" ;; esac
    fi
fi

for word; do
    shift
    case $word in -failfast | --failfast | -failfast=true | -test.failfast) ;; *) set -- "$@" "$word" ;; esac
done
[ -z "${AUTO_LOOP_GO_VET-}" ] || set -- "-vet=$AUTO_LOOP_GO_VET" "$@"
wants_json=''
case " $* ${GOFLAGS-} " in *' -json '*) wants_json=yes ;; esac

# Of each test's output, only the first and last lines are kept.
keep() {
    awk -v file="$record/events" -v json="$wants_json" '
    function field(name) { return match($0, "\"" name "\":\"[^\"]*") ? substr($0, RSTART, RLENGTH) : "" }
    BEGIN { kept = 40 }
    !/^[{]/ { print; if (++plain < 500) print >>file; next }
    json { print }
    { key = field("Package") field("ImportPath") field("Test"); start = index($0, "\"Output\":\"") }
    start {
        if (++count[key] <= kept) print >>file; else last[key, count[key] % kept] = $0
        if (json) next
        text = substr($0, start + 10)
        sub(/(\\n)?"(,"[A-Za-z]*":"[a-z-]*")*[}]$/, "", text)
        gsub(/\\t/, "\t", text)
        gsub(/\\"/, "\"", text)
        print text
        next
    }
    {
        for (n = (count[key] > 2 * kept ? count[key] - kept : kept) + 1; n <= count[key]; n++) {
            print last[key, n % kept] >>file
            delete last[key, n % kept]
        }
        delete count[key]
        print >>file
    }'
}

# Prints the tests that have a result, as a pattern.
finished() {
    sed -En 's/.*"Action":"(pass|fail|skip)".*"Test":"([^"/]*)".*/\2/p' "$record/events" | paste -sd '|' -
}

{ go test -json -count=1 "$@" 2>&1; echo $? >"$record/status"; } | keep
read -r status <"$record/status"

# A panic ends its package's run, so the tests after it are given another.
panics=0
while [ "$status" != 0 ] && ! has_flag '-skip*' "$@" && [ "$panics" -lt 100 ]; do
    before=$panics
    panics=$(grep -c '"Test":.*"Output":"panic: ' "$record/events")
    if [ "${panics:-0}" = "$before" ] || grep -q 'panic: test timed out' "$record/events"; then break; fi
    go test -json -count=1 -skip "^($(finished))\$" "$@" 2>/dev/null | keep
done
exit "$status"
