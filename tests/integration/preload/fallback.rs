//! Commands that `--preload` rejects, and conditions under which it runs jobs normally.

use super::fixtures::{PYTHON, create_python_sandbox};
use crate::common::Sandbox;

const PRINT_INPUT: &str = "import library, sys\nprint(sys.argv[1])";

/// Asserts that three jobs in two slots succeed, with one warning that contains `expected_reason`.
#[track_caller]
fn assert_fallback(sandbox: &Sandbox, arguments: &str, expected_reason: &str) {
    let output = sandbox
        .run_sh(&format!("parun -j2 -k --preload {arguments} ::: a b c"))
        .assert_exit_code(0)
        .assert_stdout_equals("a\nb\nc\n")
        .assert_stderr_contains("running jobs without --preload: ")
        .assert_stderr_contains(expected_reason);
    assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
}

#[test]
fn unsafe_import_runs_jobs_normally_with_one_warning() {
    for (library_code, expected_reason) in [
        (
            "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()",
            "starts a thread",
        ),
        ("file = open('job.py')", "job.py open"),
        (
            "import os; os.posix_spawn('/bin/true', ['true'], {})",
            "starts a process",
        ),
        ("import mmap; memory = mmap.mmap(-1, 1)", "shared memory"),
        (
            "import tempfile; tempfile.mkdtemp(dir='.')",
            "temporary file",
        ),
        ("import sys; arguments = sys.argv[1:]", "reads sys.argv"),
        ("import sys; sys.stdin.read()", "reads stdin"),
        ("import sys; sys.path.insert(0, 'x')", "sys.path"),
        ("import own", "imports own"),
    ] {
        let sandbox = create_python_sandbox(library_code, PRINT_INPUT);
        sandbox.write_file("own.py", "");
        assert_fallback(
            &sandbox,
            &format!("--stdin x {PYTHON} job.py"),
            expected_reason,
        );
    }
}

#[test]
fn unsupported_context_runs_jobs_normally_with_one_warning() {
    let sandbox = create_python_sandbox("", PRINT_INPUT);
    assert_fallback(
        &sandbox,
        &format!("A={{}} {PYTHON} job.py {{}}"),
        "environment variable",
    );
    assert_fallback(&sandbox, &format!("{PYTHON} -I job.py"), "-I");
    sandbox.assert_sh_stdout("for name in a b c; do cp job.py $name.py; done", "");
    assert_fallback(&sandbox, &format!("{PYTHON} {{}}.py {{}}"), "the script");
}

#[test]
fn failed_import_prints_traceback_in_each_job() {
    let output = create_python_sandbox("", "import missing")
        .run_sh(&format!("parun -j1 --preload {PYTHON} job.py ::: a b"))
        .assert_exit_code(1)
        .assert_stderr_contains("an import failed with ModuleNotFoundError");
    assert!(
        output.stderr.matches("Traceback").count() >= 2,
        "{}",
        output.stderr
    );
}

#[test]
fn blocked_import_is_subject_to_timeout() {
    create_python_sandbox("import signal; signal.pause()", "import library")
        .run_sh(&format!(
            "parun --timeout 0.2 --preload {PYTHON} job.py ::: a"
        ))
        .assert_exit_code(1)
        .assert_stderr_contains("the imports exceed --timeout");
}

#[test]
fn command_without_python_script_is_usage_error() {
    let sandbox = create_python_sandbox("", "");
    sandbox.write_script("shell-script", "echo ran");
    for arguments in [
        "echo",
        "./shell-script",
        "venv/bin/python -c 'print(1)'",
        "-s 'echo ran'",
    ] {
        sandbox
            .run_sh(&format!("parun --preload {arguments} ::: a b"))
            .assert_exit_code(2)
            .assert_stdout_equals("")
            .assert_stderr_contains("--preload requires python SCRIPT");
    }
}

#[test]
fn dry_run_warns_only_without_python_script() {
    let sandbox = create_python_sandbox("", "");
    sandbox
        .run_sh("parun --dry-run --preload echo ::: a")
        .assert_stdout_equals("echo a\n")
        .assert_stderr_contains("a real run would fail: --preload requires python SCRIPT");
    sandbox.assert_sh_stdout(
        &format!("parun --dry-run --preload {PYTHON} job.py ::: a"),
        &format!("{PYTHON} job.py a\n"),
    );
}

#[test]
fn ignored_environment_variable_runs_jobs_normally_with_one_warning() {
    let sandbox = create_python_sandbox("", PRINT_INPUT);
    let arguments = format!("PYTHONVERBOSE=1 {PYTHON} -E job.py");
    assert_fallback(&sandbox, &arguments, "-E is specified");
    assert_fallback(&sandbox, &format!("{PYTHON} -sE job.py"), "separate word");
}
