# shellcheck shell=sh disable=SC2016,SC2034,SC2154
# Extends the driver for the shell that runs --setup and --teardown.

# The setup may call exit or replace the EXIT trap, so both a trap and a direct call follow it.
parun_init_setup_shell() {
    parun_build_options
    parun_main='\trap "\\parun_wait_for_teardown \"\$?\"" EXIT; \trap "\\exit 130" HUP INT QUIT TERM; '
    parun_main=$parun_main$parun_options' \eval "$parun_setup"; \parun_wait_for_teardown "$?"'
}

# Sends the shell state and the setup's exit code $1, waits for a reply, and runs the teardown.
parun_wait_for_teardown() {
    { parun_flags=$-; set +aex; } 2>/dev/null
    [ -n "$parun_job_generation" ] || return 0
    parun_job_generation=
    parun_exit_code=$1
    trap '' HUP INT QUIT TERM
    if [ "$1" = 0 ]; then
        (
            (_parun_state "$parun_flags")
            "$parun_builtin" printf '\000%s\000' "$PWD"
            exec /usr/bin/env -0
        ) >|"$parun_script_path"
        parun_exit_code=$?
    fi
    {
        parun_send_report '=%s\000' "$parun_exit_code"
        "$parun_builtin" read -r parun_reply
    } <"$parun_reply_path"
    trap - HUP INT QUIT TERM
    parun_build_options
    eval "$parun_options $parun_teardown"
    exit "$?"
}
