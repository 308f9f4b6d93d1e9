//! `--workdir` for local jobs.

use std::fs;

use crate::common::shells::test_in_shells;
use crate::common::{Sandbox, run_as_program_and_shell_code};

test_in_shells! {
    [sh, bash, zsh, fish]:
    workdir_applies_to_shell_code_and_commands,
}

/// Creates the directories `a`, `-b` and `c d`, each with a file `name` that contains its name.
fn create_directories(sandbox: &Sandbox) {
    for name in ["a", "-b", "c d"] {
        fs::create_dir(sandbox.get_path(name)).unwrap();
        sandbox.write_file(format!("{name}/name"), format!("{name}\n"));
    }
}

fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    create_directories(&sandbox);
    sandbox
}

#[test]
fn workdir_placeholder_selects_directory_of_each_job() {
    run_as_program_and_shell_code("cat name", |sandbox, job_arguments| {
        create_directories(sandbox);
        let code = format!("parun -j1 --workdir {{}} {job_arguments} ::: a -b 'c d'");
        sandbox.assert_sh_stdout(&code, "a\n-b\nc d\n");
    });
}

#[test]
fn workdir_missing_or_not_directory_fails_only_that_job() {
    run_as_program_and_shell_code("cat name", |sandbox, job_arguments| {
        create_directories(sandbox);
        sandbox
            .run_sh(&format!(
                "parun -j1 --workdir {{}} {job_arguments} ::: missing job '' a"
            ))
            .assert_exit_code(1)
            .assert_stdout_equals("a\n")
            .assert_stderr_contains("--workdir 'missing': No such file")
            .assert_stderr_contains("--workdir 'job': Not a directory")
            .assert_stderr_contains("--workdir '': No such file");
    });
}

#[test]
fn workdir_program_is_found_from_starting_directory() {
    let sandbox = create_sandbox();
    sandbox.write_file("show.sh", "cat name\n");
    sandbox.write_script("a/show.sh", "echo wrong");
    for options in ["", "--setup true"] {
        let code = format!("parun {options} --workdir {{}} show.sh ::: a");
        sandbox.assert_sh_stdout(&code, "a\n");
    }
}

#[test]
fn workdir_sets_pwd_variable() {
    let sandbox = create_sandbox();
    let directory = sandbox.get_path("a").canonicalize().unwrap();
    let expected = format!("{}\n", directory.display());
    sandbox.assert_sh_stdout("parun --workdir a printenv ::: PWD", &expected);
}

#[test]
fn workdir_is_relative_to_directory_after_setup() {
    create_sandbox().assert_sh_stdout(
        "parun --setup 'cd a' --workdir ../{} cat name ::: 'c d'",
        "c d\n",
    );
}

#[test]
fn workdir_applies_to_worker_but_not_to_then_or_save() {
    let sandbox = create_sandbox();
    sandbox.assert_sh_stdout(
        "parun --workdir a --worker --then 'cat - a/name' -s 'while read -r f; do cat $f; done' name",
        "a\na\n",
    );
    sandbox.assert_sh_stdout(
        "parun --workdir {} --save {}.out cat name ::: a; cat a.out",
        "a\n",
    );
}

#[test]
fn workdir_dry_run_prints_executable_commands() {
    let sandbox = create_sandbox();
    sandbox.write_script("show", "cat name");
    sandbox.assert_sh_stdout(
        "parun --dry-run --workdir {} ./show ::: a -b 'c d' | sh",
        "a\n-b\nc d\n",
    );
}

#[test]
fn workdir_change_invalidates_journal() {
    let sandbox = create_sandbox();
    sandbox.assert_sh_stdout("parun --resume journal --workdir a cat name", "a\n");
    (sandbox.run_sh("parun --resume journal --workdir 'c d' cat name")).assert_exit_code(2);
}

fn workdir_applies_to_shell_code_and_commands(shell: &str) {
    let sandbox = create_sandbox();
    let parun = format!("parun -j1 --shell {shell} --workdir");
    sandbox.assert_sh_stdout(&format!("{parun} {{}} 'cat <name' ::: a 'c d'"), "a\nc d\n");
    sandbox.assert_sh_stdout(
        &format!("{parun} a --commands 'cat name' 'cat name'"),
        "a\na\n",
    );
}
