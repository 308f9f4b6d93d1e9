//! Scripts, functions and working directories that change between runs.

use crate::common::{CommandRunner, Sandbox};

#[test]
fn edited_script_is_an_error_unless_allowed() {
    for command in [
        "./job.sh",
        "job.sh",
        "sh job.sh",
        "sh -e job.sh",
        "timeout 9 ./job.sh",
        "-s '. ./job.sh'",
        "-s 'true && ./job.sh $1'",
        "sh -c './job.sh {}'",
    ] {
        let sandbox = Sandbox::with_script("job.sh", "echo old $1");
        let format_line = |option| format!("parun -k --resume journal {option} {command} ::: a");
        sandbox.assert_sh_stdout(&format_line(""), "old a\n");
        sandbox.write_script("job.sh", "echo new $1");
        for option in ["", "--dry-run"] {
            sandbox
                .run_sh(&format_line(option))
                .assert_exit_code(2)
                .assert_stderr_contains("job.sh changed")
                .assert_stderr_contains("--allow-changed-command");
        }
        for option in ["--allow-changed-command", ""] {
            sandbox.assert_sh_stdout(&(format_line(option) + " b"), "old a\nnew b\n");
        }
    }
}

#[test]
fn edited_function_is_an_error_only_if_job_calls_it() {
    for preamble in ["export -f f g h", "eval \"$(parun --init bash)\""] {
        let sandbox = Sandbox::new();
        let run_with_words = |called_word, unused_word| {
            let code = format!(
                "f() {{ g; }}; g() {{ echo {called_word}; }}; h() {{ echo {unused_word}; }}; \
                 variable=$RANDOM; {preamble}; parun --resume journal f a"
            );
            sandbox
                .build_shell_command("bash", &code)
                .run_to_completion()
        };
        assert_eq!(run_with_words("old", "old").assert_success(), "old\n");
        assert_eq!(run_with_words("old", "new").assert_success(), "old\n");
        run_with_words("new", "new")
            .assert_exit_code(2)
            .assert_stderr_contains("the function g changed");
    }
}

#[test]
fn changed_setup_code_is_an_error() {
    Sandbox::new()
        .run_sh("for x in 1 2; do parun --resume j --setup \"x=$x\" -s 'echo $x' a; done")
        .assert_exit_code(2)
        .assert_stderr_contains("--setup changed");
}

#[test]
fn other_working_directory_is_an_error_unless_allowed() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --resume j echo a; mkdir other; cd other; parun --resume ../j echo a")
        .assert_exit_code(2)
        .assert_stderr_contains("another working directory")
        .assert_stderr_contains("/other");
    sandbox.assert_sh_stdout(
        "cd other; parun --resume ../j --allow-changed-command echo a",
        "a\n",
    );
}

#[test]
fn allowed_command_line_change_keeps_finished_jobs() {
    Sandbox::new().assert_sh_stdout(
        "parun --resume j echo old ::: a >/dev/null
        parun -k --resume j --allow-changed-command echo new ::: a b",
        "old a\nnew b\n",
    );
}

#[test]
fn changed_command_without_finished_jobs_is_accepted() {
    Sandbox::new().assert_sh_stdout(
        "parun --resume j false a 2>/dev/null; parun --resume j echo a",
        "a\n",
    );
}

#[test]
fn touched_script_and_written_files_are_accepted() {
    for command in [
        "./job",
        "sh job log.txt",
        "-s './job $1 >>all.sh'",
        "-s 'sh job $1 >> all.sh'",
        "-s 'sh job $1 | tee -a all.sh log.txt >/dev/null'",
    ] {
        let sandbox = Sandbox::with_script("job", "echo $1 | tee -a log.txt all.sh >/dev/null");
        sandbox.assert_sh_stdout(
            &format!(
                "ln -s . link; for input in a b c; do touch job; \
                 parun --resume j {command} ::: $input || exit; cd link; done"
            ),
            "",
        );
    }
}

#[test]
fn allow_changed_command_without_resume_is_an_error() {
    Sandbox::new()
        .run_sh("parun --allow-changed-command echo a")
        .assert_exit_code(2)
        .assert_stderr_contains("--resume");
}
