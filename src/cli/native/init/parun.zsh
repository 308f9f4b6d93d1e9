# Runs parun, and passes it the serialized state of this shell if the command may need it.
function parun {
    local parun_needs_state= parun_function_flag=
    _parun_scan_arguments "$@"
    if [[ -z "$parun_needs_state$parun_function_flag" ]]; then
        command parun "$@"
    else
        # The subshell keeps this shell's file descriptors and $! unchanged.
        (_parun_exec_with_state "$@")
    fi
}

function _parun_exec_with_state {
    local parun_flags="$-"
    set +a
    exec {parun_fd}< <(_parun_state "$parun_flags")
    exec command parun --caller zsh --caller-fd "$parun_fd" ${parun_function_flag:+"$parun_function_flag"} "$@"
}

# Ignores an alias that only adds options to a program, such as rm -i: it is for interactive use.
function _parun_scan_arguments {
    emulate -L zsh
    local parun_expected_token=option parun_command_name= parun_word
    for parun_word; do
        _parun_scan_argument "$parun_word" || break
    done
    parun_word=${${aliases[$parun_command_name]#command }#\\}
    if (( $+functions[$parun_command_name] )) || [[ -n $parun_word && ${parun_word%% *} != $parun_command_name ]]; then
        parun_function_flag=--caller-function
    fi
}
