
function __parun_expects_command
    set -l expects_value
    for word in (commandline -opc)[2..]
        if set -q expects_value[1]
            set expects_value
        else if contains -- $word -s --code
            return 1
        else if contains -- $word @VALUE_OPTIONS@
            set expects_value yes
        else if not string match -qr -- '^(-|\w+=)' $word
            return 1
        end
    end
    not set -q expects_value[1]
end

function __parun_list_commands
    set -l word (commandline -ct)
    string match -q -- '-*' $word; and return
    __fish_complete_command
    path filter -fx -- $word*.* $word*
end

complete -c parun -n __parun_expects_command -f -a '(__parun_list_commands)'
