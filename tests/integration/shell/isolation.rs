//! A job in a reused shell behaves as in a new shell, and shares no state with other jobs.

use crate::common::shells::{build_parun_with_shell, test_in_shells};
use crate::common::{CommandRunner, Sandbox, sort_lines};

test_in_shells! {
    [sh, bash, zsh]:
    job_state_does_not_leak_to_next_job,
    exit_code_and_stdout_match_new_shell,
    job_inherits_no_internal_file_descriptors,
    code_using_shell_pid_runs_in_new_shell,
    directory_change_applies_to_one_job,
    background_process_is_not_attributed_to_next_job,
}

test_in_shells! {
    [bash, zsh]:
    random_variable_is_reseeded_for_each_job,
}

fn job_state_does_not_leak_to_next_job(shell: &str) {
    let code = r#"echo "$PARUN_JOB $# $1 ${x-} $(ls)"; x=1; cd /; set -e; exec >/dev/null"#;
    let sandbox = Sandbox::new();
    sandbox.write_file("marker", "");
    let stdout = build_parun_with_shell(&sandbox, shell, ["-j1", "-s", code, "a", "b"])
        .run_to_completion()
        .assert_success();
    assert_eq!(stdout, "1 1 a  marker\n2 1 b  marker\n");
}

fn exit_code_and_stdout_match_new_shell(shell: &str) {
    let sandbox = Sandbox::new();
    for code in [
        "exit 3; echo unreachable",
        "set -e; false; echo unreachable",
        "trap 'echo exit-trap' EXIT; env true",
        "trap 'echo exit-trap; exit 4' EXIT; exit 3",
        "exec sh -c 'echo replaced; exit 5'",
        "return 3",
        "echo $?; cat",
        "# only a comment",
    ] {
        let expected = sandbox.build_shell_command(shell, code).run_to_completion();
        let actual = build_parun_with_shell(&sandbox, shell, ["-s", code, "x"]).run_to_completion();
        assert_eq!(actual.stdout, expected.stdout, "{code}");
        match expected.status.code().unwrap() {
            0 => actual.assert_exit_code(0),
            exit_code => actual
                .assert_exit_code(1)
                .assert_stderr_contains(&format!("exit code {exit_code}")),
        };
    }
}

fn job_inherits_no_internal_file_descriptors(shell: &str) {
    let sandbox = Sandbox::new();
    let program_fds = sandbox
        .build_parun_command(["ls", "/proc/self/fd"])
        .run_to_completion()
        .assert_success();
    let shell_code_fds =
        build_parun_with_shell(&sandbox, shell, ["-s", "ls {}; :", "/proc/self/fd"])
            .run_to_completion()
            .assert_success();
    assert_eq!(shell_code_fds, program_fds);
}

fn code_using_shell_pid_runs_in_new_shell(shell: &str) {
    let stdout = build_parun_with_shell(&Sandbox::new(), shell, ["-j1", "-s", "echo $$", "a", "b"])
        .run_to_completion()
        .assert_success();
    let pids = sort_lines(&stdout);
    assert_ne!(pids[0], pids[1]);
}

fn directory_change_applies_to_one_job(shell: &str) {
    let command_line =
        format!("mkdir a b; parun -j1 --shell {shell} 'cd {{}} && ls > out' */; cat */out");
    assert_eq!(
        Sandbox::new().run_sh(&command_line).assert_success(),
        "out\nout\n"
    );
}

fn background_process_is_not_attributed_to_next_job(shell: &str) {
    // The background process of job `first` prints and requests a lock while job `second` runs.
    let code = "case $1 in
        first) (trap '' PIPE; read line <release; echo late; (parun_lock; echo >locked); echo >finished) & ;;
        second) echo >release; read line <finished; echo second ;;
        esac";
    let sandbox = Sandbox::new();
    sandbox.run_sh("mkfifo release finished").assert_success();
    let args = ["-j1", "--tag", "-s", code, "first", "second"];
    let output = build_parun_with_shell(&sandbox, shell, args).run_to_completion();
    let stdout = output.assert_exit_code(0).stdout;
    assert!(stdout.contains("second\tsecond"), "{stdout}");
    assert!(!stdout.contains("second\tlate"), "{stdout}");
    assert!(!sandbox.get_path("locked").exists());
}

fn random_variable_is_reseeded_for_each_job(shell: &str) {
    let args = ["-j1", "-s", "echo $RANDOM $RANDOM $RANDOM", "a", "b"];
    let stdout = build_parun_with_shell(&Sandbox::new(), shell, args)
        .run_to_completion()
        .assert_success();
    let sequences = sort_lines(&stdout);
    assert_ne!(sequences[0], sequences[1]);
}

#[test]
fn named_slot_is_used_by_one_job_at_a_time() {
    let command_line =
        r#"seq 60 | parun --slots a,b,c,d 'mkdir {%} && sleep 0.00{} && rmdir "$PARUN_SLOT"'"#;
    assert_eq!(Sandbox::new().run_sh(command_line).assert_success(), "");
}
