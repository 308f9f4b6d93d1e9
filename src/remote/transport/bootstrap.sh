#!/bin/sh
# Executes an agent of the coordinator's build, and downloads it from the coordinator if necessary.
# bootstrap.rs assigns the parameters and writes this script to the stdin of sh. The script is one
# compound command, so sh has read all of it before another program reads that stdin.
# shellcheck disable=SC2154
{
    is_matching_build() { [ "$(: | "$1" --agent 2>/dev/null)" = "$parun_handshake_line" ]; }
    exit_with_error() {
        printf '%s\n' "$1; install the same release of parun ($parun_version) in its PATH" >&2
        exit 1
    }

    parun_cache_directory=${XDG_CACHE_HOME:-$HOME/.cache}/parun
    parun_cached_executable=$parun_cache_directory/$parun_build_hash-$(uname -m)
    # The output of a shell startup file may lack its final newline.
    echo
    for parun_candidate in "$parun_shared_executable" parun; do
        if is_matching_build "$parun_candidate"; then exec "$parun_candidate" --agent; fi
    done
    # shellcheck disable=SC3067 # Every sh on Linux has -O.
    if [ -e "$parun_cache_directory" ] && [ ! -O "$parun_cache_directory" ]; then
        exit_with_error "$parun_cache_directory belongs to another user"
    fi
    if is_matching_build "$parun_cached_executable"; then
        # Not every file system updates the access time.
        touch -ac "$parun_cached_executable" 2>/dev/null
        exec "$parun_cached_executable" --agent
    fi

    parun_host_platform=$(uname -sm)
    [ "$parun_host_platform" = "$parun_coordinator_platform" ] ||
        exit_with_error "it is $parun_host_platform and this machine is $parun_coordinator_platform"
    parun_temporary_file=$(umask 077 && mkdir -p "$parun_cache_directory" &&
        mktemp "$parun_cache_directory/part.XXXXXX") ||
        exit_with_error "cannot write to $parun_cache_directory"
    trap 'rm -f "$parun_temporary_file"' EXIT
    trap 'exit 1' HUP PIPE TERM
    # Each download evicts the builds that have not been accessed for 30 days.
    find "$parun_cache_directory" -maxdepth 1 -type f \
        \( -name "*-${parun_cached_executable##*-}" -o -name 'part.*' \) -atime +30 -delete 2>/dev/null
    echo "$parun_upload_request_line"
    head -c "$parun_executable_size" >"$parun_temporary_file"
    [ "$(wc -c <"$parun_temporary_file")" -eq "$parun_executable_size" ] ||
        exit_with_error "cannot write to $parun_cache_directory"
    chmod 700 "$parun_temporary_file"
    is_matching_build "$parun_temporary_file" ||
        exit_with_error "a copy of this parun does not run in $parun_cache_directory"
    # Unlike mv, ln never replaces an executable that a concurrent run has started. On NFS, that
    # run's file handle would become stale.
    ln "$parun_temporary_file" "$parun_cached_executable" 2>/dev/null ||
        is_matching_build "$parun_cached_executable" ||
        mv -f "$parun_temporary_file" "$parun_cached_executable"
    rm -f "$parun_temporary_file"
    exec "$parun_cached_executable" --agent
}
