//! How parun locates and executes the program of a job.

use crate::common::{CommandRunner, Sandbox};

#[test]
fn lookup_searches_path_before_working_directory() {
    let sandbox = Sandbox::with_script("job.sh", "echo working directory");
    sandbox.run_sh("mkdir bin").assert_success();
    sandbox.write_script("bin/job.sh", "echo PATH");
    sandbox.assert_sh_stdout("PATH=$PWD/bin:$PATH parun job.sh a", "PATH\n");
    sandbox.assert_sh_stdout("parun job.sh a", "working directory\n");
}

#[test]
fn lookup_of_script_name_with_space_succeeds() {
    Sandbox::with_script("my job.sh", "echo found")
        .assert_sh_stdout("parun 'my job.sh' a", "found\n");
}

#[test]
fn lookup_of_local_script_without_extension_suggests_relative_path() {
    Sandbox::with_script("no-extension", "echo found")
        .run_sh("parun no-extension a")
        .assert_exit_code(127)
        .assert_stderr_contains("./no-extension");
}

#[test]
fn script_without_execute_permission_runs_by_shebang() {
    let sandbox = Sandbox::new();
    sandbox.write_file("script.txt", "#!/usr/bin/env cat\n");
    sandbox.assert_sh_stdout("parun script.txt /dev/null", "#!/usr/bin/env cat\n");
}

#[test]
fn script_without_shebang_runs_in_shell() {
    let sandbox = Sandbox::new();
    sandbox.write_file("script.sh", "echo \"input $1\"\n");
    sandbox.assert_sh_stdout("parun script.sh a", "input a\n");
}

#[test]
fn command_that_cannot_be_executed_is_reported_once() {
    let sandbox = Sandbox::new();
    sandbox.write_file("crlf.sh", "#!/bin/sh\r\n");
    sandbox.write_file("missing-interpreter.sh", "#!/no/such/shell\n");
    sandbox
        .run_sh(r"printf '\1\0\2' >invalid.bin; chmod +x invalid.bin")
        .assert_success();
    for (command, exit_code, cause) in [
        ("no-such-program", 127, "not found"),
        ("./no-such-program", 127, "No such file"),
        ("/", 126, "not a file"),
        ("crlf.sh", 126, "CRLF"),
        ("missing-interpreter.sh", 126, "/no/such/shell"),
        ("invalid.bin", 126, "invalid.bin"),
    ] {
        let output = sandbox
            .build_parun_command([command, "a", "b", "c"])
            .run_to_completion()
            .assert_exit_code(exit_code)
            .assert_stderr_contains(cause);
        assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
    }
}
