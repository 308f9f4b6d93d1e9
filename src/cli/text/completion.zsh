_parun_command() {
    if (( ${+opt_args[-s]} || ${+opt_args[--code]} )); then
        _files
    else
        _alternative 'commands:command:_command_names' 'files:script:_files -g "*.*(-*)"'
    fi
}
