# Prints this shell's state as code, including the functions in $argv even if fish can autoload them.
# Omits exported variables: they are inherited, and a remote host keeps its own values.
function _parun_state --no-scope-shadowing
    set -l parun_exported (set --names --export)
    for parun_name in (set --names | string match -rv '^(parun_.*|_|argv|__fish_.*|fish_(color_.*|pager_color_.*|kill_signal|killring|pid|key_bindings|user_paths)|history|hostname|pipestatus|status|status_generation|umask|version|FISH_VERSION|PWD|SHLVL)$')
        contains -- $parun_name $parun_exported
        or echo set -g -- $parun_name (string escape -- $$parun_name)
    end

    set -l parun_autoloadable (string replace -r '.*/(.*)\.fish$' '$1' -- $fish_function_path/*.fish)
    for parun_name in (functions --all --names)
        if contains -- $parun_name $argv; or not contains -- $parun_name $parun_autoloadable
            # Jobs do not inherit event handlers.
            set -l parun_lines (functions --no-details -- $parun_name)
            string match -qr -- ' --on-(event|variable|signal|job-exit|process-exit) ' $parun_lines[1]
            or printf '%s\n' $parun_lines
        end
    end
end
