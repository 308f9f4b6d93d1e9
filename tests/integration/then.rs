//! `--then`: a final command that reads the stdout of all jobs.

use crate::common::{Pty, Sandbox, Signal, run_as_program_and_shell_code, wait_until_exited};

#[test]
fn then_reads_job_output_in_input_order() {
    let code = "[ $1 = b ] || wait_for_file b.tile || exit; echo $1 >$1.tile; echo OUTPUT=$1.tile";
    run_as_program_and_shell_code(code, |sandbox, job| {
        sandbox.assert_sh_stdout(
            &format!("parun -j2 --then 'cat $(cut -d= -f2)' {job} a b"),
            "a\nb\n",
        );
    });
}

#[test]
fn then_determines_output_and_exit_code() {
    Sandbox::new()
        .run_sh("parun --then 'wc -l; echo diagnostic >&2; exit 7' echo a b")
        .assert_exit_code(7)
        .assert_stdout_equals("2\n")
        .assert_stderr_equals("diagnostic\n");
}

#[test]
fn then_runs_for_empty_list() {
    Sandbox::new().assert_sh_stdout("parun --then 'wc -l' echo :::", "0\n");
}

#[test]
fn then_ignores_job_timeout_and_retries() {
    Sandbox::new()
        .run_sh("parun --timeout 10ms --retries 3 --then 'sleep 0.1; wc -l; false' echo :::")
        .assert_exit_code(1)
        .assert_stdout_equals("0\n");
}

#[test]
fn then_is_skipped_unless_all_jobs_succeed() {
    let sandbox = Sandbox::new();
    sandbox.write_file("table", "x,y\n1,2\nshort\n");
    for (arguments, exit_code) in [
        ("-s 'echo $1; [ $1 = a ]' a b", 1),
        ("--timeout 0.1 sleep 200", 1),
        ("-j1 --halt soon,success=1 echo a b", 1),
        ("-j1 -s parun_stop a b", 1),
        ("--csv -a table echo {x}", 2),
    ] {
        let output = sandbox
            .run_sh(&format!("parun --then 'echo executed' {arguments}"))
            .assert_exit_code(exit_code)
            .assert_stderr_contains("--then did not run");
        assert_eq!(output.stdout, "", "{arguments}");
    }
}

#[test]
fn then_runs_after_parun_stop_in_last_job() {
    Sandbox::new().assert_sh_stdout(
        "parun -j1 --then cat -s 'echo $1; [ $1 = a ] || parun_stop' a b",
        "a\nb\n",
    );
}

#[test]
fn then_after_resume_reads_replayed_output_also_on_terminal() {
    let sandbox = Sandbox::new();
    let code = "echo $1 >>executed; echo $1; [ $1 != b ] || [ -e succeed ]";
    let command_line = format!("parun --resume journal --then 'paste -sd+' -s '{code}' a b c");
    sandbox.run_sh(&command_line).assert_exit_code(1);
    sandbox
        .run_sh("rm executed; touch succeed")
        .assert_success();
    sandbox.assert_sh_stdout(&command_line, "a+b+c\n");
    Pty::spawn_command(&mut sandbox.build_shell_command("sh", &command_line))
        .wait_for_text("a+b+c");
    assert_eq!(sandbox.read_file("executed"), "b\n");
}

#[test]
fn then_reads_output_of_every_job_kind() {
    let sandbox = Sandbox::new();
    sandbox.write_file("list", "1\n2\n3\n");
    for arguments in [
        "-a list --retries 1 -s 'echo $1; [ -e $1 ] || ! touch $1'",
        r"-a list -n2 printf '%s\n'",
        "-a list --pipe -n1 cat",
        "-a list --worker cat",
        "-a list --pty --largest-first echo",
        "-s 'echo $1; [ $1 = 3 ] || parun_add $(($1 + 1))' ::: 1",
    ] {
        let output = sandbox
            .run_sh(&format!("parun --then 'paste -sd+' {arguments}"))
            .assert_exit_code(0);
        assert_eq!(output.stdout, "1+2+3\n", "{arguments}");
    }
}

#[test]
fn then_syntax_error_is_reported_before_any_job() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --then 'cat | if' touch executed")
        .assert_exit_code(2)
        .assert_stderr_contains("--then")
        .assert_stderr_contains("syntax error");
    assert!(!sandbox.has_file("executed"));
}

#[test]
fn then_receives_forwarded_sigterm() {
    let sandbox = Sandbox::new();
    let parun = sandbox.spawn_sh("parun --then 'sleep 200 & echo $! >pid; wait' echo a");
    let sleep_pid = sandbox.wait_for_pid("pid");
    parun.send_signal(Signal::TERM);
    parun.wait_for_exit().assert_killed_by(Signal::TERM);
    wait_until_exited(sleep_pid);
}

#[test]
fn then_can_read_from_terminal() {
    let sandbox = Sandbox::new();
    let code = "echo name?; read reply </dev/tty; echo $reply $(cat)";
    let pty = Pty::spawn_command(&mut sandbox.build_parun_command(["--then", code, "echo", "a"]));
    pty.wait_for_text("name?");
    pty.send_keys("typed\n");
    pty.wait_for_text("typed a");
}
