#!/bin/sh
# Has ctest write its results as JUnit XML.
# shellcheck source=common.sh
. "${0%/*}/../common.sh"

runs_no_tests='-N|--show-only*|--print-labels|--list-presets|--version|--help*|-h'
if ! is_our_run || has_flag "$runs_no_tests|-S|--build-and-test|--output-junit" "$@"; then exec ctest "$@"; fi
claim ctest

for word; do
    shift
    [ "$word" = --stop-on-failure ] || set -- "$@" "$word"
done
ctest --output-junit "$record/report.xml" "$@"
status=$?
# Before CMake 3.21 there is no report, and so only the exit code.
[ -e "$record/report.xml" ] || rm -r "$record"
exit $status
