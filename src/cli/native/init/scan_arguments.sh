# shellcheck shell=bash disable=SC2034,SC2154
# For bash and zsh: scans one argument of parun, and returns 1 when the scan is complete. Sets
# parun_needs_state if there is shell code, and parun_command_name to the first word of the command.
function _parun_scan_argument {
    local parun_word="$1" parun_value_options=' @VALUE_OPTIONS@ ' parun_option
    if [ "$parun_expected_token" = value ]; then
        parun_expected_token=option
        return 0
    fi
    case $parun_expected_token:$parun_word in
    option:--) parun_expected_token='command' ;;
    option:--xargs | option:--parallel | option:--ctl) return 1 ;;
    option:--*)
        case ${parun_word%%=*} in
        --code | --commands | --setup | --teardown | --then) parun_needs_state=1 ;;
        esac
        [ "${parun_value_options#* "$parun_word" }" = "$parun_value_options" ] || parun_expected_token=value
        ;;
    option:-?*)
        while [ "$parun_word" != - ]; do
            parun_option=${parun_word:0:2}
            parun_word=-${parun_word:2}
            [ "$parun_option" != -s ] || parun_needs_state=1
            if [ "${parun_value_options#* "$parun_option" }" != "$parun_value_options" ]; then
                [ "$parun_word" != - ] || parun_expected_token=value
                break
            fi
        done
        ;;
    *) _parun_scan_command_word "$parun_word" ;;
    esac
}

function _parun_scan_command_word {
    local parun_remainder="$1" parun_builtins=' @SHELL_BUILTINS@ '
    parun_expected_token='command'
    # One argument can contain the entire command, including leading NAME=value assignments.
    while [ -n "$parun_remainder" ]; do
        parun_command_name=${parun_remainder%%[[:space:]]*}
        parun_remainder=${parun_remainder:${#parun_command_name}+1}
        case $parun_command_name in '' | [A-Za-z_]*=*) parun_command_name= ;; *) break ;; esac
    done
    case $1 in *[[:space:]\;]*) ;; [A-Za-z_]*=*) return 0 ;; esac
    case $1 in
    *[\$\`\|\&\;\<\>\(\)\*\?\[\~]* | *$'\n'* | *' #'* | *\{*,* | *\{*[!\{/]..*\}*) parun_needs_state=1 ;;
    *' '*) [ "${parun_builtins#* "$parun_command_name" }" = "$parun_builtins" ] || parun_needs_state=1 ;;
    esac
    return 1
}
