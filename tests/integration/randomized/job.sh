# shellcheck shell=sh disable=SC2154
# The job of every scenario. Its first input is its key, which names its behavior, as in 3-fails.
# The scenario prepends assignments to `reads_stdin`, `is_worker`, `awaits_output`, `line_count` and
# `line_width`.

run_job() {
    if [ "$reads_stdin" = true ]; then
        set --
        while read -r input || [ -n "$input" ]; do
            eval "set -- \"\$@\" $input"
        done
        [ "$#" != 0 ] || exit 3
    fi
    echo "$*" >>starts
    echo "<$1 stderr>" >&2
    if [ "$is_worker" = false ]; then
        for input; do echo "<$1 $input>"; done
        case $1 in *-large-output) seq -f "<$1 %0${line_width}g>" "$line_count" || exit ;; esac
    fi
    [ -e faults-disabled ] || inject_fault "$1"
    case $is_worker,$1 in
    true,*-large-output) printf "<$1 %0$((line_count * line_width))d>\\n" 0 ;;
    false,*-writes-late) { sleep 0.3; echo "<$1 end>"; } & ;;
    *) echo "<$1 end>" ;;
    esac
}

inject_fault() {
    case ${1#*-} in
    lists-fds) ls /proc/self/fd >>descriptors ;;
    forks)
        if [ "$awaits_output" = true ]; then
            { cat <&3 >/dev/null 2>&1 & } 3<background-fifo
        else
            { cat <&3 & } 3<background-fifo
        fi
        ;;
    fails) exit 3 ;;
    fails-once) [ -e "failed/$1" ] || { : >"failed/$1" && exit 3; } ;;
    is-killed) sh -c 'kill -KILL $PPID'; exit 3 ;;
    kills-shell) kill -KILL $$; exit 3 ;;
    hangs) sleep 200 & sleep 200; exit 3 ;;
    ignores-sigterm) trap '' TERM; sleep 200; exit 3 ;;
    esac
}

serve_requests() {
    while read -r request _; do run_job "$request"; done
}
