# shellcheck shell=sh
# Prints this shell's variables as code; sh cannot list its functions. $1 is $-.
_parun_state() {
    set
    case $1 in *u*) command echo 'set -u' ;; esac
    command echo "parun_flags=$1"
}
