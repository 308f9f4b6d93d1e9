# shellcheck shell=bash disable=SC2034
# Runs parun, and passes it the serialized state of this shell if the command may need it.
function parun {
    local parun_expected_token=option parun_needs_state='' parun_command_name='' parun_index=1 parun_function_flag=''
    while ((parun_index <= $#)) && _parun_scan_argument "${!parun_index}"; do
        parun_index=$((parun_index + 1))
    done
    if [ -n "$parun_command_name" ] && _parun_is_function_or_alias "$parun_command_name"; then
        parun_function_flag=--caller-function
    fi
    if [ -z "$parun_needs_state$parun_function_flag" ]; then
        command parun "$@" || return
    else
        # The subshell keeps this shell's file descriptors and $! unchanged.
        (_parun_exec_with_state "$@") || return
    fi
}

function _parun_exec_with_state {
    local parun_flags=$- parun_fd
    set +a
    exec {parun_fd}< <(_parun_state "$parun_flags")
    exec parun --caller "$BASH" --caller-fd "$parun_fd" ${parun_function_flag:+"$parun_function_flag"} "$@"
}

# Ignores an alias that only adds options to a program, such as rm -i: it is for interactive use.
function _parun_is_function_or_alias {
    local parun_alias=''
    declare -F -- "$1" >/dev/null 2>&1 && return
    shopt -q expand_aliases && parun_alias=${BASH_ALIASES[$1]-}
    parun_alias=${parun_alias#command }
    parun_alias=${parun_alias#\\}
    [ -n "$parun_alias" ] && [ "${parun_alias%% *}" != "$1" ]
}
