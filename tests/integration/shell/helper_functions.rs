//! The shell functions `parun_add`, `parun_stop`, `parun_lock` and `parun_unlock`.

use crate::common::shells::{build_parun_with_shell, test_in_shells};
use crate::common::{CommandRunner, Sandbox, sort_lines};

test_in_shells! {
    [sh, bash, zsh]:
    parun_add_enqueues_inputs,
    parun_stop_skips_remaining_inputs,
    lock_is_exclusive_until_unlock_or_job_exit,
    pending_lock_request_is_canceled_on_job_exit,
}

fn parun_add_enqueues_inputs(shell: &str) {
    let code = r#"parun_add; if [ ${#1} -lt 3 ]; then parun_add "$1 " "$1%"; else echo "$1"; fi"#;
    let stdout = build_parun_with_shell(&Sandbox::new(), shell, ["-s", code, "a"])
        .run_to_completion()
        .assert_success();
    assert_eq!(sort_lines(&stdout), ["a  ", "a %", "a% ", "a%%"]);
}

fn parun_stop_skips_remaining_inputs(shell: &str) {
    let code = "[ $1 != 2 ] || parun_stop; echo $1";
    let args = ["-j1", "-s", code, "1", "2", "3"];
    let output = build_parun_with_shell(&Sandbox::new(), shell, args).run_to_completion();
    assert_eq!(output.stdout, "1\n2\n");
}

fn lock_is_exclusive_until_unlock_or_job_exit(shell: &str) {
    let sandbox = Sandbox::new();
    sandbox.write_file("count", "0\n");
    let code = "parun_lock 'a b'; count=$(cat count); echo $((count + 1)) >count
        case $1 in *0) exit 1 ;; *5) kill -KILL 0 ;; *[1-4]) parun_unlock 'a b' ;; esac";
    build_parun_with_shell(&sandbox, shell, ["-j6", "-s", code])
        .args((1..=60).map(|number| number.to_string()))
        .run_to_completion()
        .assert_exit_code(1);
    assert_eq!(sandbox.read_file("count"), "60\n");
}

fn pending_lock_request_is_canceled_on_job_exit(shell: &str) {
    let code = "case $1 in
        holder) parun_lock; echo >locked; read line <release ;;
        waiter) read line <locked; (parun_lock; echo >acquired) & ;;
        last) parun_lock other; echo >release ;;
        esac";
    let sandbox = Sandbox::new();
    sandbox.run_sh("mkfifo locked release").assert_success();
    let args = ["-j2", "-s", code, "holder", "waiter", "last"];
    build_parun_with_shell(&sandbox, shell, args)
        .run_to_completion()
        .assert_success();
    assert!(!sandbox.get_path("acquired").exists());
}

#[test]
#[ignore = "requires fish"]
fn fish_job_can_lock_and_add_inputs() {
    let code = "parun_lock; echo $argv; parun_unlock; test $argv = b; or parun_add b";
    let args = ["-j1", "-s", code, "a"];
    let output = build_parun_with_shell(&Sandbox::new(), "fish", args).run_to_completion();
    assert_eq!(output.assert_success(), "a\nb\n");
}
