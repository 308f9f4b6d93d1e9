# shellcheck shell=sh disable=SC2016,SC2034,SC2154
# The driver for sh, bash and zsh. It is followed by the calling shell's state, parun's variables,
# and a call of a parun_init_* function, which sets parun_main to the code to run. The backslashes
# in that code suppress the calling shell's aliases.

# These options would abort or trace the driver, or export its variables, so only jobs enable them.
parun_flags=$-
set +aex

# The calling shell may define functions named read or printf.
parun_builtin='command'
parun_prelude=
if [ -n "${BASH_VERSION-}${ZSH_VERSION-}" ]; then
    parun_builtin='builtin'
    parun_prelude='SECONDS=0;'
fi
unset TMOUT

parun_stop() { parun_send_request S ''; }
parun_add() { [ "$#" = 0 ] || parun_send_request A "$@"; }
parun_unlock() { parun_send_request U "${1-}"; }

# A process that has outlived its job cannot acquire a lock, so it exits.
parun_lock() {
    parun_check_run_active || return
    {
        IFS='' "$parun_builtin" read -r parun_reply <"$parun_script_path" &&
            [ "$parun_reply" = "#$parun_job_generation" ] &&
            parun_send_request L "${1-}" && "$parun_builtin" read -r parun_reply
    } <"$parun_reply_path" || exit 1
}

parun_check_run_active() {
    [ -z "$parun_job_generation" ] || return 0
    "$parun_builtin" echo 'the run has finished, so --teardown cannot call parun_stop, parun_add, parun_lock or parun_unlock' >&2
    return 1
}

# Sends one request with the tag $1 for each further argument.
parun_send_request() {
    parun_check_run_active || return
    parun_format="$1$parun_job_generation %s\\000"
    shift
    parun_send_report "$parun_format" "$@"
}

parun_send_report() { "$parun_builtin" printf "$@" >>"$parun_report_path"; }

# Sends the functions and aliases from BASH_ENV or .zshenv to the report pipe $1.
parun_report_definitions() {
    [ -n "${BASH_VERSION:+${BASH_ENV-}}${ZSH_VERSION-}" ] || return 0
    {
        "$parun_builtin" printf D
        "$parun_builtin" typeset -f
        "$parun_builtin" alias
        "$parun_builtin" printf '\000'
    } >>"$1"
}

# Reports an error and exits if the code $2 has a syntax error. $1 is its name in the message.
parun_check_syntax() {
    case ${BASH_VERSION:+$2} in *extglob*) "$parun_builtin" shopt -s extglob ;; esac
    parun_parse_code "$2" 2>/dev/null && return
    parun_send_report 'E%s\n' "$1"
    # A separate shell prints the clearest diagnostic, if it detects the error.
    { "$parun_shell" -n -c "$2" && parun_parse_code "$2"; } >>"$parun_report_path" 2>&1
    parun_send_report '\000'
    exit 2
}

parun_parse_code() {
    "$parun_builtin" eval "\\return 0; { \\:; $1
}"
}

# Sets parun_options to code that enables the options in parun_flags that the driver disabled.
parun_build_options() {
    parun_options=
    for parun_flag in a e x; do
        case $parun_flags in *"$parun_flag"*) parun_options="$parun_options \\set -$parun_flag;" ;; esac
    done
}

parun_init_cold_shell() {
    parun_build_options
    parun_main="$parun_options $parun_code"
}

# The job's code is part of the loop: it is parsed once, keeps its line numbers, and runs outside
# any function. A trap waits for the subshell, so the shell outlives a job's own cleanup.
# In $(...) bash would save the fork of a function's last program, but lose the function's traps.
parun_init_warm_shell() {
    parun_build_options
    parun_main='\trap "\\parun_send_report T%s\\\\000 \"\$?\"; \\exit" HUP INT QUIT TERM; '
    parun_main=$parun_main'\exec >>"$parun_report_path" 2>/dev/null; \parun_send_report R\\000; '
    parun_main=$parun_main"while \\$parun_builtin read -r parun_reply; do "
    parun_main=$parun_main'\. "$parun_script_path"; '"( ${parun_prelude:-\\:;} $parun_options $parun_code
"') <"$parun_stdin" >|"$parun_stdout" 2>|"$parun_stderr"; '
    parun_main=$parun_main"\\$parun_builtin"' printf "=%s\\000" "$?"; done'
}
