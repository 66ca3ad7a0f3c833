#!/bin/sh
# Puts our preload back when a wrapper has set NODE_OPTIONS anew.
# shellcheck source=common.sh
. "${0%/*}/../common.sh"

if is_our_run; then
    case ${NODE_OPTIONS-} in
    *"$AUTO_LOOP_NODE_PRELOAD"*) ;;
    *) export NODE_OPTIONS="$AUTO_LOOP_NODE_PRELOAD ${NODE_OPTIONS-}" ;;
    esac
    # Each test file reports for itself. This tells "no files" from "not a runner that we know".
    if has_flag --test "$@"; then
        echo '{"event":"end"}' >"$AUTO_LOOP_RECORDS/node.$$"
    fi
fi
exec node "$@"
