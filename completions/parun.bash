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
            [[ " -a --arg-file -d --delimiter --colsep --match -n --max-args --block --record-start --repeat -s --code -I --replace --shell --setup --teardown --workdir --stdin --then -j -P --jobs --slots --cpus --mem --rate --min-free-mem --timeout --grace --retries --retry-delay --ok-status --halt --resume --label --output --save --target --depends --log --failed --joblog --events --color --ssh --ssh-file --ssh-command --env --send --fetch --name --semaphore --init --completions --caller --caller-fd " == *" $word "* ]] && option=$word
        elif [[ ${COMP_WORDS[index + 1]} != = ]]; then
            # Without matches, bash falls back to file name completion.
            return
        fi
    done

    if [[ $option ]]; then
        compopt +o default +o bashdefault 2>/dev/null
        case $option in
        -a | --arg-file) _parun_add_matches -f ;;
        --shell) _parun_add_matches -c ;;
        --workdir) _parun_add_matches -d ;;
        --resume) _parun_add_matches -f ;;
        --output) _parun_add_matches -W 'lines grouped raw blocks failed status' ;;
        --save) _parun_add_matches -f ;;
        --target) _parun_add_matches -f ;;
        --depends) _parun_add_matches -f ;;
        --log) _parun_add_matches -f ;;
        --failed) _parun_add_matches -f ;;
        --joblog) _parun_add_matches -f ;;
        --events) _parun_add_matches -f ;;
        --color) _parun_add_matches -W 'auto always never' ;;
        --ssh) _parun_add_matches -A hostname ;;
        --ssh-file) _parun_add_matches -f ;;
        --ssh-command) _parun_add_matches -c ;;
        --send) _parun_add_matches -f ;;
        --fetch) _parun_add_matches -f ;;
        --init) _parun_add_matches -W 'bash zsh fish' ;;
        --completions) _parun_add_matches -W 'bash zsh fish' ;;
        esac
    elif [[ $current_word == -* ]]; then
        _parun_add_matches -W '-a --arg-file -0 --null -d --delimiter --args --colsep --csv --jsonl --match -n --max-args -X --fill --pipe --block --header --no-header --record-start --repeat -s --code --commands -I --replace --shell --no-subshell --setup --teardown --workdir --tty --stdin --worker --preload --then --dry-run -p --interactive -j -P --jobs --slots --cpus --mem --no-thread-limit --rate --min-free-mem --largest-first --drain --timeout --grace --retries --retry-delay --ok-status --fail-fast --halt --resume --allow-changed-command -k --keep-order --tag --no-tag --label --output --save --target --depends --force --log --failed --joblog --events --pty --progress --color --stats -t --verbose -q --quiet --ssh --ssh-file --ssh-command --slurm --each-host --env --send --fetch --ctl --name --serve --semaphore --wait --foreground --init --prll --completions --xargs --parallel -h --help -V --version'
    elif [[ $expects_command && $current_word != */* ]]; then
        _parun_add_matches -c
        [[ $current_word ]] && _parun_add_matches -f -X '!*.*'
    fi
    return 0
}

complete -F _parun -o bashdefault -o default parun
