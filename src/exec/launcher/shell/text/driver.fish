# The driver for fish. It is followed by the calling shell's state, parun's variables, and a call
# of a parun_init_* function, which sets parun_main to the code to run.

function parun_stop
    parun_send_request S ''
end

function parun_add
    not set -q argv[1]; or parun_send_request A $argv
end

function parun_unlock
    parun_send_request U "$argv[1]"
end

# A process that has outlived its job cannot acquire a lock, so it exits.
function parun_lock
    parun_check_run_active; or return
    begin
        read -l line <$parun_script_path
        test "$line" = "#$parun_job_generation"
        and parun_send_request L "$argv[1]"
        and read line
    end <$parun_reply_path
    or parun_exit_shell 1
end

function parun_check_run_active
    test -n "$parun_job_generation"; and return
    echo 'the run has finished, so --teardown cannot call parun_stop, parun_add, parun_lock or parun_unlock' >&2
    return 1
end

# Sends one request with the tag $argv[1] for each further argument.
function parun_send_request
    parun_check_run_active; or return
    printf "$argv[1]$parun_job_generation %s\\000" $argv[2..] >>$parun_report_path
end

# Reports an error and exits if $code has a syntax error. $name is its name in the message.
function parun_check_syntax -a name code
    set -l message ($parun_shell --no-config -n -c $code 2>&1)
    set -q message[1]; or return 0
    printf '%s\n' E$name $message >>$parun_report_path
    printf '\000' >>$parun_report_path
    parun_exit_shell 2
end

function parun_init_cold_shell
    set -g parun_main $parun_code
end

function parun_init_setup_shell
    set -g parun_main 'eval $parun_setup; parun_wait_for_teardown $status'

    function parun_handle_exit --on-process-exit $fish_pid
        parun_wait_for_teardown $argv[3]
    end

    function parun_handle_signal --on-signal HUP --on-signal INT --on-signal TERM
        parun_wait_for_teardown 130
    end
end

# Sends the shell state and the setup's exit code, waits for a reply, and runs the teardown.
function parun_wait_for_teardown -a parun_exit_code
    test -n "$parun_job_generation"; or return
    set -g parun_job_generation ''
    if test $parun_exit_code = 0
        begin
            _parun_state
            printf '\000%s\000' $PWD
            /usr/bin/env -0
        end >$parun_script_path
        set parun_exit_code $status
    end
    begin
        printf '=%s\000' $parun_exit_code >>$parun_report_path
        read -l parun_reply
    end <$parun_reply_path
    true
    eval $parun_teardown
    parun_exit_shell $status
end

# In a sourced file or an event handler, exit does not terminate fish with the given exit code.
function parun_exit_shell
    exec /bin/sh -c "exit $argv"
end
