# Runs parun, and passes it the serialized state of this shell if the command may need it.
function parun --no-scope-shadowing
    set -l parun_command_name (_parun_scan_arguments $argv)
    set -l parun_scan_status $status
    set -l parun_options --caller (status fish-path) --caller-fd 9
    if _parun_is_function_or_alias "$parun_command_name"
        set -a parun_options --caller-function
    else if test $parun_scan_status != 0
        command parun $argv
        return
    end
    # fish passes a pipe to a program only as stdin, so sh moves it to file descriptor 9 and
    # restores stdin. SIGTSTP stops a pipeline only if its first element is an external program.
    begin
        /bin/sh -c : | _parun_state $parun_command_name |
            /bin/sh -c 'exec parun "$@" 9<&0 <&8 8<&-' sh $parun_options $argv
    end 8<&0
end

# Prints the first word of the command, and returns 0 if there is shell code.
function _parun_scan_arguments
    set -l value_options (string split ' ' -- '@VALUE_OPTIONS@')
    set -l short_names (string replace -rf -- '^-(.)$' '$1' $value_options | string join '')
    set -l expected_token option
    set -l exit_code 1
    for word in $argv
        switch $expected_token:$word
            case 'value:*'
                set expected_token option
            case option:--
                set expected_token command
            case option:--xargs option:--parallel option:--ctl
                break
            case 'option:--*'
                string match -qr -- '^--(code|commands|setup|teardown|then)(=|$)' $word; and set exit_code 0
                contains -- $word $value_options; and set expected_token value
            case 'option:-*'
                string match -qr -- "^-[^$short_names]*s" $word; and set exit_code 0
                string match -qr -- "^-[^$short_names]*[$short_names]\$" $word; and set expected_token value
            case '*'
                set expected_token command
                string match -qr -- '^\w+=[^\s;]*$' $word; and continue
                set -l name (string match -r -- '^\s*(?:\w+=\S*\s+)*(\S*)' $word)[2]
                string match -qr -- '[$`|&;<>()*?[~\n]| #|\{.*(,|[^{/]\.\..*\})' $word; and set exit_code 0
                if string match -q -- '* *' $word; and contains -- $name (string split ' ' -- '@SHELL_BUILTINS@')
                    set exit_code 0
                end
                printf '%s\n' $name
                break
        end
    end
    return $exit_code
end

# Ignores an alias that only adds options to a program, and fish's own wrappers for ls and grep:
# they are for interactive use.
function _parun_is_function_or_alias -a name
    functions -q -- $name; or return
    command -q -- $name; or return 0
    set -l details (functions --details --verbose -- $name)
    set -l pattern (string escape --style=regex -- $name)
    not string match -q -- "$__fish_data_dir/*" $details[1]
    and not string match -qr -- "^alias $pattern""[= ](command )?$pattern( |\$)" $details[5]
end
