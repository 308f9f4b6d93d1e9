#!/bin/sh
# Holds a Slurm allocation until EOF on stdin, which occurs however parun exits. The arguments are
# options for salloc. Once the allocation is granted, prints its environment as NUL-terminated
# entries, followed by an empty entry.

# SIGHUP cancels a pending allocation request. This script has its own process group.
exec 3<&0
{
    read -r _ <&3
    kill -HUP 0
} >/dev/null 2>&1 &
exec salloc --job-name=parun --no-kill "$@" sh -c 'env -0 && printf "\0" && exec cat'
