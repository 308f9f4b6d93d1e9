# Prints this shell's state as code. Modifies that state, so it must run in a subshell. $1 is $-.
# Omits exported variables: they are inherited, and a remote host keeps its own values.
function _parun_state {
    { set +aex } 2>/dev/null
    zmodload zsh/parameter
    local -A parun_options
    set -A parun_options "${(@kv)options[@]}"
    emulate -R zsh
    trap - DEBUG ZERR
    local parun_name parun_type
    local -a parun_names

    for parun_name in ${(k)modules[(R)loaded]}; do
        case $parun_name in
            (zsh/(comp*|zle*|main|parameter|terminfo|termcap)) ;;
            (*) print -r -- "zmodload $parun_name" ;;
        esac
    done

    for parun_name parun_type in "${(@kv)parameters}"; do
        case $parun_name:$parun_type in
            ((IFS|fpath|cdpath):*) ;;
            (parun_*|(ZSH_(ARGZERO|EXECUTION_STRING|NAME|SCRIPT|VERSION)|HOST|PWD|TMOUT|TTY):*) continue ;;
            (signals:*|_(|post|pat|postpat)comps:*|*:(*special*|*-tied*|undefined|scalar*-export*)) continue ;;
        esac
        # typeset -p would omit the value of a variable with the hideval attribute.
        [[ $parun_type != *hideval* ]] || typeset -g +H -- $parun_name
        parun_names+=($parun_name)
    done
    typeset -p -- $parun_names

    # Jobs do not inherit traps and hooks. An autoload function remains an autoload function.
    for parun_name in ${(k)functions}; do
        case $parun_name:$functions[$parun_name] in
            ((TRAP*|zshexit|chpwd):*) ;;
            (*:'builtin autoload -X'*)
                parun_type=${functions[$parun_name]#*-X}
                print -r -- "autoload ${${parun_type%% *}:+-${parun_type%% *}} --" \
                    ${(q)${${(M)functions_source[$parun_name]:#/*}:-$parun_name}}
                ;;
            (*) functions -- $parun_name ;;
        esac
    done
    print -r -- "unset chpwd_functions zshexit_functions; parun_flags=${(q)1}"

    # One compound command, so that no alias or option applies before all of it is parsed.
    print '{'
    alias -L
    alias -sL
    for parun_name parun_type in ${(kv)parun_options}; do
        case $parun_name in
            (allexport|errexit|xtrace|verbose|errreturn|printexitvalue|localoptions|localtraps) ;;
            (interactive|login|monitor|onecmd|privileged|restricted|shinstdin|singlecommand) ;;
            (stdin|zle|rcs|globalrcs|hashdirs|trapsasync|*hist*) ;;
            (*) [[ $options[$parun_name] == $parun_type ]] ||
                print -r -- "${${parun_type/off/unsetopt}/#on/setopt} $parun_name" ;;
        esac
    done
    print ':; }'
}
