//! `--log`: a copy of each job's stdout and stderr in its own file.

use crate::common::{Sandbox, run_as_program_and_shell_code};

#[test]
fn file_contains_both_streams_of_all_attempts_of_latest_run() {
    let code = "echo out $1; echo err $1 >&2; [ $1 = pass ]";
    run_as_program_and_shell_code(code, |sandbox, job| {
        for _ in 0..2 {
            sandbox
                .run_sh(&format!(
                    "parun -k --retries 1 --log logs/{{}} {job} pass fail"
                ))
                .assert_exit_code(1)
                .assert_stderr_contains("err pass")
                .assert_stdout_equals("out pass\nout fail\n");
            sandbox.assert_sh_stdout("sort logs/pass", "err pass\nout pass\n");
            sandbox.assert_sh_stdout(
                "LC_ALL=C sort logs/fail",
                "--- parun: attempt 2 ---\nerr fail\nerr fail\nout fail\nout fail\n",
            );
        }
    });
}

#[test]
fn worker_reply_is_both_saved_and_logged() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("echo 4 | parun --worker --save out/{} --log logs/{} cat")
        .assert_success();
    assert_eq!(sandbox.read_file("out/4"), "4\n");
    assert_eq!(sandbox.read_file("logs/4"), "4\n");
}
