#!/bin/sh
# A scripted agent: records what it was asked, then plays the script for this turn, if there is one.
# shellcheck disable=SC2317,SC2329  # that script calls the functions
state=$(dirname "$0")

{
    printf '%s\n' "$AUTO_LOOP_PHASE" "$AUTO_LOOP_CRITERION" "$AUTO_LOOP_ITERATION"
    cat
} >"$state/seeing-$$"
# Agents in several lanes may want the same number, and only one can make the link.
number=1
while [ -e "$state/seen/$number" ] || ! ln "$state/seeing-$$" "$state/seen/$number" 2>/dev/null; do
    [ -e "$state/seen/$number" ] || exit 1
    number=$((number + 1))
done
rm "$state/seeing-$$"

mistake() {
    echo "turn $number: $1" >>"$state/mistakes"
}

# load FILE: into $text, final newlines included.
load() {
    text=$([ ! -e "$1" ] || cat -- "$1"; echo .)
    text=${text%.}
}

# has TEXT PART
has() {
    case $1 in *"$2"*) return 0 ;; *) return 1 ;; esac
}

# A kill leaves the old file or the new one. The copy keeps its mode.
write() {
    if [ -e "$1" ]; then cp -p -- "$1" "$state/draft-$$"; else mkdir -p -- "$(dirname -- "$1")"; fi
    printf %s "$2" >"$state/draft-$$"
    mv -- "$state/draft-$$" "$1" || mistake "could not write $1"
}

append() {
    load "$1"
    if [ "$may_repeat" ] && has "$text" "$2"; then return; fi
    write "$1" "$text$2"
}

replace() {
    load "$1"
    if [ "$may_repeat" ] && has "$text" "$3" && { has "$3" "$2" || ! has "$text" "$2"; }; then
        return
    elif has "$text" "$2"; then
        write "$1" "${text%%"$2"*}$3${text#*"$2"}"
    else
        mistake "$1 does not hold: $2"
    fi
}

remove() {
    rm -r -- "$1" || [ "$may_repeat" ] || mistake "could not remove $1"
}

script=$state/turns/$number may_repeat=
[ -e "$script" ] || script=$state/turns/$AUTO_LOOP_PHASE-$AUTO_LOOP_CRITERION may_repeat=yes
# shellcheck source=/dev/null
[ ! -e "$script" ] || . "$script"
exit 0
