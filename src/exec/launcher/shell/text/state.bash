# shellcheck shell=bash
# Prints this shell's state as code. Modifies that state, so it must run in a subshell. $1 is $-.
# Omits exported variables: they are inherited, and a remote host keeps its own values.
function _parun_state {
    { trap - DEBUG ERR RETURN; set +aex; } 2>/dev/null
    local parun_options=:$SHELLOPTS: parun_names=() parun_line parun_name
    # Functions may use extglob patterns even if the option is now disabled.
    builtin printf '%s\n' 'shopt -s extglob'
    declare -f
    declare -p IFS 2>/dev/null || builtin printf '%s\n' 'unset IFS'
    builtin printf 'BASH_ARGV0=%q parun_flags=%q\n' "$0" "$1"
    local parun_shopts
    parun_shopts=$(shopt -p; alias -p)

    # Only declare lists a variable that has a type and no value yet.
    set -f
    shopt -u nocasematch
    local IFS=$'\n'
    for parun_line in $(declare -p); do
        parun_line=${parun_line:0:256}
        parun_line=${parun_line%%=*}
        [[ $parun_line == 'declare -'*' '* && $parun_line != 'declare -x '* ]] || continue
        parun_name=${parun_line##* }
        case $parun_name in
        BASH_REMATCH | BASH_XTRACEFD) ;;
        _ | parun_* | BASH | BASHOPTS | BASHPID | BASH_ALIASES | BASH_ARG[CV] | BASH_ARGV0) ;;
        BASH_CMDS | BASH_COMMAND | BASH_EXECUTION_STRING | BASH_LINENO | BASH_MONOSECONDS) ;;
        BASH_SOURCE | BASH_SUBSHELL | BASH_VERSINFO | BASH_VERSION | COMP_WORDBREAKS | DIRSTACK) ;;
        EPOCHREALTIME | EPOCHSECONDS | EUID | FUNCNAME | GROUPS | HISTCMD | HISTFILE) ;;
        HISTFILESIZE | HOSTNAME | HOSTTYPE | IFS | LINENO | MACHTYPE | OPTIND | OSTYPE) ;;
        PIPESTATUS | PPID | PWD | RANDOM | SECONDS | SHELLOPTS | SRANDOM | TMOUT | UID) ;;
        *) parun_names+=("$parun_name") ;;
        esac
    done
    declare -p -- "${parun_names[@]}" 2>/dev/null

    for parun_name in errtrace functrace noclobber noglob nounset physical pipefail posix; do
        [[ $parun_options != *:$parun_name:* ]] || builtin printf 'set -o %s\n' "$parun_name"
    done
    # One compound command, so that no alias applies before all of it is parsed.
    builtin printf '{\n%s\n}\n' "$parun_shopts"
}
