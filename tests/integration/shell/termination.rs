//! Shell code that is terminated by a signal or a timeout, or that kills its parent shell.

use crate::common::shells::{build_parun_with_shell, test_in_shells};
use crate::common::{CommandRunner, Sandbox, Signal, wait_until_exited};

test_in_shells! {
    [sh, bash, zsh]:
    killing_parent_shell_fails_only_that_job,
    timeout_waits_for_sigterm_trap,
    sigint_is_forwarded_to_job,
}

/// Sets `pgid` to the job's process group ID, which is the PID of the reused shell.
const READ_PGID: &str = "read -r _ _ _ _ pgid _ </proc/self/stat";

fn killing_parent_shell_fails_only_that_job(shell: &str) {
    for kill_command in ["kill -KILL $pgid; sleep 600", "kill -TERM $pgid", "kill 0"] {
        let code = format!("{READ_PGID}; if [ $1 = bad ]; then {kill_command}; else echo $1; fi");
        let args = ["-j1", "-s", &code, "one", "bad", "two"];
        let output = build_parun_with_shell(&Sandbox::new(), shell, args)
            .run_to_completion()
            .assert_exit_code(1)
            .assert_stderr_contains("bad");
        assert_eq!(output.stdout, "one\ntwo\n");
        assert!(!output.stderr.contains("two"), "{}", output.stderr);
    }
}

fn timeout_waits_for_sigterm_trap(shell: &str) {
    let code = "[ $1 = slow ] || exec echo next
        trap 'sleep 0.2; echo cleanup; exit' TERM; sleep 600 & echo $! >pid; wait";
    let sandbox = Sandbox::new();
    let args = ["-j1", "--timeout", "2", "-s", code, "slow", "fast"];
    let output = build_parun_with_shell(&sandbox, shell, args).run_to_completion();
    assert_eq!(output.assert_exit_code(1).stdout, "cleanup\nnext\n");
    wait_until_exited(sandbox.wait_for_pid("pid"));
}

fn sigint_is_forwarded_to_job(shell: &str) {
    let code = "trap 'echo cleanup; exit' INT; sh -c 'echo $PPID >pid; exec sleep 600'";
    let sandbox = Sandbox::new();
    let parun =
        build_parun_with_shell(&sandbox, shell, ["-j1", "-s", code, "a", "b"]).spawn_captured();
    let job_pid = sandbox.wait_for_pid("pid");
    parun.send_signal(Signal::INT);
    let output = parun.wait_for_exit().assert_killed_by(Signal::INT);
    assert_eq!(output.stdout, "cleanup\n");
    wait_until_exited(job_pid);
}
