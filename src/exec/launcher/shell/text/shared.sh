# shellcheck shell=sh disable=SC2016,SC2034,SC2154
# Extends the driver for --no-subshell. Each script sets the positional parameters to a sequence of
# jobs. Each is code that sets the job's values or, after the first and if parun_is_single_argument is set,
# the job's only argument.

# Before each job but the first, the shell writes the marker to stdout and stderr, and then checks
# that the file parun_continue_flag_path is not empty. A failure or a new $! ends the sequence without a
# marker. All of this precedes the job's code, so that the code may call break and continue.
parun_init_shared_shell() {
    parun_build_options
    parun_marker_code="\\$parun_builtin printf '$parun_marker'; "
    parun_marker_code="$parun_marker_code${parun_marker_code%; } >&2; "
    case $parun_builtin in
    builtin) parun_marker_code=$parun_marker_code'[[ -s $parun_continue_flag_path ]]' ;;
    *) parun_marker_code=$parun_marker_code'\[ -s "$parun_continue_flag_path" ]' ;;
    esac
    parun_marker_code=$parun_marker_code' || { parun_report=N; \break; }; '

    parun_main='\exec >>"$parun_report_path" 2>/dev/null; parun_report=R; '$parun_options
    parun_main=$parun_main" while \\$parun_builtin"' printf "%s\\000" "${parun_report:-"=$?"}"; '
    parun_main=$parun_main"\\$parun_builtin"' read -r parun_reply; do \. "$parun_script_path"; '
    parun_main=$parun_main'parun_report= parun_key= parun_single_argument_key=; '
    parun_main=$parun_main'for parun_value in "$@"; do case $?:${!-} in "$parun_single_argument_key") '
    parun_main=$parun_main$parun_marker_code'PARUN_JOB=$((PARUN_JOB + 1)); \set -- "$parun_value" ;; '
    parun_main=$parun_main'"$parun_key") '$parun_marker_code'\eval "$parun_value" ;; '
    parun_main=$parun_main'*) \parun_begin_sequence "$?" || \break; \eval "$parun_value" ;; esac; '
    parun_main=$parun_main"$parun_code
"'done <"$parun_stdin" >|"$parun_stdout" 2>|"$parun_stderr"; done'
}

# Sets the keys before the first job. After a later job, records its exit code $1 and returns 1.
parun_begin_sequence() {
    if [ -n "$parun_key" ]; then
        parun_report="=$1"
        return 1
    fi
    parun_key=0:${!-}
    parun_single_argument_key=${parun_is_single_argument:+$parun_key}
}
