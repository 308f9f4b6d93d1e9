//! `--dry-run`: prints the commands that a real run would execute, and has no side effects.

use crate::common::{CommandRunner, Sandbox};
use crate::fixtures::{create_argv_printer_sandbox, get_special_arguments};

#[test]
fn printed_commands_executed_by_sh_match_real_run() {
    let sandbox = create_argv_printer_sandbox();
    sandbox.write_file("no-shebang.sh", "printf '%s\\n' \"$A\" \"$@\"");
    for command in [
        &["args.sh"][..],
        &["A={}", "no-shebang.sh", "{#}", "a b"],
        &["cd .. && printf '[%s]' {} \"$1\" \"$PWD\"; exit 0 # comment"],
        &["sh", "-c", "./args.sh {/.}"],
        &["-s", "touch executed; echo \"$PARUN_JOB\" $#"],
    ] {
        let run_parun = |option| {
            sandbox
                .build_parun_command([option])
                .args(command)
                .arg(":::")
                .args(get_special_arguments())
                .run_to_completion()
                .assert_exit_code(0)
        };
        sandbox.write_file("commands.sh", run_parun("--dry-run").stdout_bytes);
        assert!(!sandbox.has_file("executed"));
        let shell_output = sandbox.run_sh("sh commands.sh");
        let parun_output = run_parun("-k");
        assert!(
            shell_output.stdout_bytes == parun_output.stdout_bytes,
            "{command:?}\n{shell_output:?}\n{parun_output:?}"
        );
    }
}

#[test]
fn missing_command_prints_warning_and_succeeds() {
    Sandbox::new()
        .run_sh("parun --dry-run no-such-program a")
        .assert_exit_code(0)
        .assert_stderr_contains("no-such-program: command not found")
        .assert_stdout_equals("no-such-program a\n");
}

#[test]
fn resume_omits_completed_jobs() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --resume journal echo a")
        .assert_success();
    sandbox.assert_sh_stdout("parun --dry-run --resume journal echo a b", "echo b\n");
}

#[test]
fn resume_prints_job_whose_saved_file_is_missing() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --resume journal --save {} echo x y && rm y")
        .assert_success();
    sandbox.assert_sh_stdout(
        "parun --dry-run --resume journal --save {} echo ::: x y",
        "echo y\n",
    );
}

#[test]
fn resume_with_incomplete_record_does_not_modify_journal() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --resume journal echo a && printf part >>journal && cp journal original")
        .assert_success();
    sandbox.assert_sh_stdout("parun --dry-run --resume journal echo a b", "echo b\n");
    sandbox.run_sh("cmp journal original").assert_success();
}

#[test]
fn resume_prints_failed_job_added_by_completed_job() {
    let sandbox = Sandbox::new();
    let code = r#"if [ "$1" = a ]; then parun_add b; else echo executed $1; test -e succeed; fi"#;
    let run_parun = |options: &[&str]| {
        sandbox
            .build_parun_command(options)
            .args(["--resume", "journal", "-s", code, "a"])
            .run_to_completion()
    };
    run_parun(&[]).assert_exit_code(1);
    sandbox.write_file("succeed", "");

    sandbox.write_file("commands.sh", run_parun(&["--dry-run"]).assert_success());
    sandbox.assert_sh_stdout("sh commands.sh", "executed b\n");
    assert_eq!(run_parun(&[]).assert_success(), "executed b\n");
}

#[test]
fn save_path_collision_is_reported_as_in_real_run() {
    let sandbox = Sandbox::new();
    let collision_message = "out.txt is already the file of job 1";
    sandbox
        .run_sh(r"printf 'a\nb\n' | parun --dry-run --save out.txt echo")
        .assert_stdout_equals("echo a\n")
        .assert_stderr_contains(collision_message)
        .assert_exit_code(1);
    assert!(!sandbox.has_file("out.txt"));

    sandbox
        .run_sh(r"printf 'a\nb\n' | parun --save out.txt echo")
        .assert_stderr_contains(collision_message)
        .assert_exit_code(1);
    assert_eq!(sandbox.read_file("out.txt"), "a\n");
}

#[test]
fn largest_first_prints_commands_in_start_order() {
    let sandbox = Sandbox::new();
    sandbox.write_file("small", "x");
    sandbox.write_file("large", "x".repeat(10_000));
    sandbox.assert_sh_stdout(
        "parun -j1 --largest-first -s 'echo $1 >>start-order' ::: small large",
        "",
    );
    assert_eq!(sandbox.read_file("start-order"), "large\nsmall\n");
    sandbox.assert_sh_stdout(
        "parun --dry-run --largest-first echo ::: small large",
        "echo large\necho small\n",
    );
}
