# shellcheck shell=bash
# Completion for h5prof and h5prof-mpi. Commands, options and values come from the program's own help.

_h5prof_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_h5prof() {
    local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]} words options value
    program=${program/#\~\//$HOME/}
    COMPREPLY=()
    # Bash makes three words of --codec=gzip, and of Node:Totals.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=

    if ((COMP_CWORD == 1)); then
        words=$("$program" --help | sed -n 's/^  \([a-z0-9]\+\) .*/\1/p')
        _h5prof_offer -W "$words --help --version"
        return
    fi

    [[ $current == -* || $previous == -* || $previous == : ]] || return 0
    # A line for each option: its letter if it has one, its name, and the name of its value.
    options=$("$program" "$command" --help 2>/dev/null |
        sed -nE 's/^  ((-.),|   ) (--[a-z0-9-]+)( [^ ]+)?.*/\2 \3\4/p')
    value=$(awk -v option="$previous" '$NF !~ /^-/ && ($1 == option || $2 == option) { print $NF }' \
        <<<"$options")

    case $command,$previous,$value in
    sh5util,*,LEVEL) words='Node:Totals Node:TimeSeries' ;;
    sh5util,:,) words='Totals TimeSeries' ;;
    *'|'*) words=${value//|/ } ;;
    *,SERIES) words='Tasks Energy Network Filesystem' ;;
    *,USER) _h5prof_offer -u && return ;;
    *,DIR)
        compopt +o default -o dirnames 2>/dev/null
        return 0
        ;;
    *)
        [[ $current == -* ]] || return 0
        words=$(grep -o -- '--[^ ]*' <<<"$options")
        ;;
    esac
    _h5prof_offer -W "$words"
}

complete -o default -F _h5prof h5prof h5prof-mpi
