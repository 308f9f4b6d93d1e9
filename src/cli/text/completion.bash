# Completion for parun: options, then a command, then files.

_parun_add_matches() {
    [[ $1 == -[fd] ]] && compopt -o filenames 2>/dev/null
    local match
    while IFS= read -r match; do
        COMPREPLY+=("$match")
    done < <(compgen "$@" -- "$current_word")
}

_parun() {
    local current_word=$2 option='' expects_command=1 index word
    COMPREPLY=()
    for ((index = 1; index < COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if [[ $word == = ]]; then
            # bash splits --jobs=4 into three words.
            option=${COMP_WORDS[index - 1]}
        elif [[ $option ]]; then
            option=
        elif [[ $word == -* ]]; then
            [[ $word == -s || $word == --code ]] && expects_command=
            [[ " @VALUE_OPTIONS@ " == *" $word "* ]] && option=$word
        elif [[ ${COMP_WORDS[index + 1]} != = ]]; then
            # Without matches, bash falls back to file name completion.
            return
        fi
    done

    if [[ $option ]]; then
        compopt +o default +o bashdefault 2>/dev/null
        case $option in
        # @VALUE_CASES@
        esac
    elif [[ $current_word == -* ]]; then
        _parun_add_matches -W '@OPTIONS@'
    elif [[ $expects_command && $current_word != */* ]]; then
        _parun_add_matches -c
        [[ $current_word ]] && _parun_add_matches -f -X '!*.*'
    fi
    return 0
}

complete -F _parun -o bashdefault -o default parun
