# shellcheck shell=sh disable=SC2034
# Every shim reads this. A shim stands first on PATH, alone in a folder named after its program.

program=${0##*/}
plugins=${0%/shims/*}

# With the shim off the path, the program's name means the real one, also to version managers.
PATH=":$PATH:"
while case $PATH in *":${0%/*}:"*) ;; *) false ;; esac; do
    PATH=${PATH%%":${0%/*}:"*}:${PATH#*":${0%/*}:"}
done
PATH=${PATH#:}
PATH=${PATH%:}

# With this mark, a failure is worth trying again without the plugins. `true` may fail, where `:` would end the shell.
[ -z "${AUTO_LOOP_RECORDS-}" ] || true 2>/dev/null >"$AUTO_LOOP_RECORDS/loaded"

# Fails in a runner that a test started, or that works on some other project.
is_our_run() {
    [ -n "${AUTO_LOOP_RECORDS-}" ] || return 1
    cd -P . || return 1
    case $PWD/ in "$AUTO_LOOP_ROOT"/*) ;; *) return 1 ;; esac
}

# Takes the run, and makes $record, a folder for it. Whatever the tests start will not see auto-loop.
claim() {
    selected=$AUTO_LOOP_RECORDS/selected
    record=$AUTO_LOOP_RECORDS/$1.$$
    unset AUTO_LOOP_RECORDS
    mkdir "$record" && printf %s "$PWD" >"$record/folder"
}

# Succeeds if any later word matches the first, which is a pattern list such as "-a|--b=*".
has_flag() {
    patterns=$1
    shift
    for word; do
        [ "$word" = -- ] && break
        eval "case \$word in $patterns) return 0 ;; esac"
    done
    return 1
}
