# shellcheck shell=bash
# Completion for h5prof and h5prof-mpi. Commands and options come from the program's own help.

_h5prof_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_h5prof() {
    # h5prof-mpi would start MPI to print its help.
    local program=${1%-mpi} current=$2 previous=$3 command=${COMP_WORDS[1]} words
    program=${program/#\~\//$HOME/}
    COMPREPLY=()
    # Bash makes three words of --codec=gzip, and of Node:Totals.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=

    if ((COMP_CWORD == 1)); then
        words=merge
        [[ $1 == *-mpi ]] || words=$("$program" --help | sed -n 's/^  \([a-z0-9]\+\) .*/\1/p')
        _h5prof_offer -W "$words --help --version"
        return
    fi

    case $command,$previous in
    *,--codec) words='prof gzip' ;;
    *,--by) words='node task none' ;;
    *,--format) words='table csv json' ;;
    sh5util,-l | sh5util,--level) words='Node:Totals Node:TimeSeries' ;;
    sh5util,:) words='Totals TimeSeries' ;;
    *,-s | *,--series) words='Tasks Energy Network Filesystem' ;;
    *,-u | *,--user) _h5prof_offer -u && return ;;
    *,-p | *,--profile-dir | *,--profiledir | *,--output-dir)
        compopt +o default -o dirnames 2>/dev/null
        return 0
        ;;
    *)
        [[ $current == -* ]] || return 0
        words=$("$program" "$command" --help 2>/dev/null |
            sed -n 's/^ \+\(-., \)\?\(--[a-z0-9-]\+\).*/\2/p')
        ;;
    esac
    _h5prof_offer -W "$words"
}

complete -o default -F _h5prof h5prof h5prof-mpi
