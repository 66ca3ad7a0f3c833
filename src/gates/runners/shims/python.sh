#!/bin/sh
# Puts our plugins back when a wrapper has set PYTHONPATH anew.
# shellcheck source=common.sh
. "${0%/*}/../common.sh"

case :${PYTHONPATH-}: in
*":$plugins/python:"*) ;;
*) [ -z "${AUTO_LOOP_RECORDS-}${AUTO_LOOP_LIVE_ROOT-}" ] || export PYTHONPATH="$plugins/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$program" "$@"
