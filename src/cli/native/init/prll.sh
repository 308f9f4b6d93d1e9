# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# For bash and zsh: implements the functions of prll with parun.
function prll {
    local parun_code='' parun_jobs="${PRLL_NRJOBS:-${PRLL_NR_CPUS-}}" parun_output=grouped
    local parun_source=--args parun_quiet='' parun_flag OPTIND=1 OPTARG
    case ${PRLL_BUFFER-} in no | 0) parun_output=raw ;; esac
    while getopts s:p0c:bBqQ parun_flag; do
        case $parun_flag in
        s) parun_code="prll_body() { $OPTARG"$'\n'"}; prll_body" ;;
        p) parun_source='-d\n' ;;
        0) parun_source=-0 ;;
        c) parun_jobs=$OPTARG ;;
        b) parun_output=raw ;;
        B) parun_output=grouped ;;
        q) parun_quiet=${parun_quiet:---progress=never} ;;
        Q) parun_quiet=--quiet ;;
        *) _prll_print_usage; return ;;
        esac
    done
    shift $((OPTIND - 1))
    if [ -z "$parun_code" ]; then
        [ "$#" -gt 0 ] || { _prll_print_usage; return; }
        printf -v parun_code %q "$1"
        shift
    fi
    case ${1-} in
    -p) parun_source='-d\n'; shift ;;
    -0) parun_source=-0; shift ;;
    esac
    # This placeholder never occurs in shell code, so braces in the code stay literal.
    parun --shell "${BASH:-zsh}" -I $'\001' --drain --no-tag --output "$parun_output" \
        ${parun_jobs:+"-j$parun_jobs"} ${parun_quiet:+"$parun_quiet"} "$parun_source" \
        -s 'prll_jobnr=$((PARUN_JOB - 1)) prll_input=$1; '"$parun_code"' "$1"' -- "$@"
}

function _prll_print_usage {
    echo 'usage: prll [-b | -B] [-c NUM] [-q | -Q] {-s CODE | FUNCTION} {-p | -0 | ARG...}' >&2
    return 2
}

function prll_interrupt { parun_stop; }
function prll_lock { _prll_check_lock_number "${1:-0}" && parun_lock "${1:-0}"; }
function prll_unlock { _prll_check_lock_number "${1:-0}" && parun_unlock "${1:-0}"; }

function _prll_check_lock_number {
    case $1 in [0-4]) return 0 ;; esac
    echo "prll: there is no lock $1; they are numbered 0 to 4" >&2
    return 1
}

function prll_seq {
    local prll_number=1
    [ "$#" -lt 2 ] || { prll_number=$1; shift; }
    while [ "$prll_number" -le "$1" ]; do
        echo "$prll_number"
        prll_number=$((10#$prll_number + 1))
    done
}

# Applies word splitting and quote removal, but no expansion, because an input is data.
function prll_splitarg {
    local prll_remainder="$prll_input " prll_word='' prll_quote='' prll_in_word='' prll_char
    prll_arg_num=0
    while [ -n "$prll_remainder" ]; do
        prll_char=${prll_remainder:0:1}
        prll_remainder=${prll_remainder:1}
        case $prll_quote:$prll_char in
        :[[:space:]])
            [ -n "$prll_in_word" ] || continue
            prll_arg_num=$((prll_arg_num + 1))
            eval "prll_arg_$prll_arg_num=\$prll_word"
            prll_word='' prll_in_word=''
            continue
            ;;
        :\' | :\") prll_quote=$prll_char ;;
        \':\' | \":\") prll_quote='' ;;
        :\\ | \":\\)
            case $prll_quote$prll_remainder in \"[!\"\\\$\`]*) prll_word=$prll_word\\ ;; esac
            prll_word=$prll_word${prll_remainder:0:1}
            prll_remainder=${prll_remainder:1}
            ;;
        *) prll_word=$prll_word$prll_char ;;
        esac
        prll_in_word=1
    done
    [ -z "$prll_in_word" ] && return
    echo "prll: unterminated quote in job $prll_jobnr's argument" >&2
    return 1
}
