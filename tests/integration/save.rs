//! `--save`: the stdout of each successful job, written atomically to its own file.

use crate::common::{CommandRunner, Sandbox, run_as_program_and_shell_code};

#[test]
fn file_is_created_only_for_successful_job() {
    let code = "echo output $1; echo diagnostic >&2; [ $1 != failing.c ]";
    run_as_program_and_shell_code(code, |sandbox, job| {
        sandbox
            .run_sh(&format!(
                "umask 027; parun --save 'out/nested/{{/.}}.txt' {job} src/a.c failing.c"
            ))
            .assert_exit_code(1)
            .assert_stderr_contains("diagnostic")
            .assert_stdout_equals("");
        sandbox.assert_sh_stdout("ls -A out/nested", "a.txt\n");
        sandbox.assert_sh_stdout("stat -c %a out/nested/a.txt", "640\n");
        assert_eq!(sandbox.read_file("out/nested/a.txt"), "output src/a.c\n");
    });
}

#[test]
fn file_is_created_or_replaced_atomically() {
    let code = "echo first; echo ready $1 >&2; wait_for_file release || exit; echo second";
    run_as_program_and_shell_code(code, |sandbox, job| {
        sandbox
            .run_sh("mkdir out; echo old >out/b")
            .assert_success();
        let parun = sandbox.spawn_sh(&format!("parun -j2 --save out/{{}} {job} a b"));
        parun.wait_for_stderr("ready a");
        parun.wait_for_stderr("ready b");
        sandbox.assert_sh_stdout("cat out/*", "old\n");
        sandbox.write_file("release", "");
        parun.wait_for_exit().assert_exit_code(0);
        sandbox.assert_sh_stdout("ls -A out", "a\nb\n");
        sandbox.assert_sh_stdout("cat out/*", "first\nsecond\nfirst\nsecond\n");
    });
}

#[test]
fn timed_out_job_creates_no_file() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --timeout 0.1 --save out/{} -s 'echo partial; sleep 200' a")
        .assert_exit_code(1);
    sandbox.assert_sh_stdout("mkdir -p out; ls -A out", "");
}

#[test]
fn retry_discards_output_of_failed_attempt() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --retries 1 --save out/{} -s 'echo attempt; [ -e $1 ] || ! touch $1' b")
        .assert_exit_code(0);
    sandbox.assert_sh_stdout("ls -A out", "b\n");
    assert_eq!(sandbox.read_file("out/b"), "attempt\n");
}

#[test]
fn path_collision_in_stream_fails_later_job() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh(r"printf 'x/a.c\ny/a.h\n' | parun --save 'out/{/.}' echo")
        .assert_exit_code(1)
        .assert_stderr_contains("out/a is already the file of job 1");
    assert_eq!(sandbox.read_file("out/a"), "x/a.c\n");
}

#[test]
fn path_collision_is_detected_after_normalization() {
    Sandbox::new()
        .run_sh("mkdir out; parun --save {} echo b ./out/../b")
        .assert_exit_code(2)
        .assert_stderr_contains("already the file of job 1");
}

#[test]
fn path_collision_with_log_file_is_usage_error() {
    Sandbox::new()
        .run_sh("parun --save {} --log {} echo c")
        .assert_exit_code(2)
        .assert_stderr_contains("both the --save file and the --log file");
}

#[test]
fn invalid_path_fails_job_before_it_starts() {
    let sandbox = Sandbox::new();
    sandbox
        .build_parun_command(["-j1", "--save", "out/{}", "-s", "echo $1 >>executed"])
        .args([&"x".repeat(300), "d/", ".", "valid"])
        .run_to_completion()
        .assert_exit_code(1)
        .assert_stderr_contains("File name too long")
        .assert_stderr_contains("out/d/: --save requires the name of a regular file");
    assert_eq!(sandbox.read_file("executed"), "valid\n");
}

#[test]
fn write_error_creates_no_file() {
    // The background process writes its output after the job has exited with code 0.
    let sandbox = Sandbox::with_script("job", "seq 100000 &");
    sandbox
        .run_sh("trap '' XFSZ; ulimit -f 8; parun --save out/{} ./job a")
        .assert_exit_code(2)
        .assert_stderr_contains("cannot write out/a");
    sandbox.assert_sh_stdout("ls -A out", "");
}

#[test]
fn path_template_expands_named_column() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh(r"printf 'id,value\nx,1\n' | parun --csv --save out/{id} echo {value}")
        .assert_success();
    assert_eq!(sandbox.read_file("out/x"), "1\n");
}

#[test]
fn pipe_blocks_are_saved_by_job_number() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("seq 2 3 | parun --pipe -n1 --save 'out/{#}' cat")
        .assert_success();
    assert_eq!(sandbox.read_file("out/1"), "2\n");
    assert_eq!(sandbox.read_file("out/2"), "3\n");
}
