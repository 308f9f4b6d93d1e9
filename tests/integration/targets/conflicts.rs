//! Targets that would destroy other files, and options that `--target` excludes.

use super::fixtures::{assert_no_temporary_files, create_sandbox_with_sources};

#[test]
fn conflicting_target_of_known_inputs_runs_nothing() {
    for (options, inputs, message) in [
        ("--target out", "a b", "out is already the file of job 1"),
        ("--target out/{/}", "a d/a", "already the file of job 1"),
        ("--target {}", "a", "would overwrite the job's input"),
        ("--target {}", "new", "would overwrite the job's input"),
        ("--target {}.x", "a a.x", "is also the --target of job 1"),
        (
            "--target {}.x",
            "a.x a",
            "would overwrite the input of job 1",
        ),
        ("--target {//}", "d/a", "contains the input of job 1"),
        ("--target {.}", "d.x d/a", "is inside the --target of job 1"),
        ("--target b --depends b", "a", "the job's --depends file"),
        (
            "--target d --depends d/a",
            "a",
            "contains the --depends file",
        ),
        (
            "--target o/{} --target o/{}/x",
            "a",
            "contains the --target",
        ),
        ("--target o/{}", "x x/y", "is inside the --target of job 1"),
        ("--target o --target ./o", "a", "both the --target and"),
        ("--target o --log o/log", "a", "contains the --log file"),
        ("--target d --resume d/journal", "a", "a file of this run"),
        ("--target d --workdir d", "a", "the job's --workdir"),
        ("--target .", "a", "contains the working directory"),
        ("--target ..", "a", "contains the working directory"),
    ] {
        let sandbox = create_sandbox_with_sources();
        sandbox
            .run_sh(&format!(
                "mkdir d; touch d/a; parun {options} -s 'touch ~/ran' {inputs}"
            ))
            .assert_exit_code(2)
            .assert_stderr_contains(message);
        sandbox.assert_sh_stdout("find . -type f | sort", "./a\n./b\n./d/a\n");
    }
}

#[test]
fn target_on_input_under_another_spelling_is_usage_error() {
    for command_line in [
        "ln -s a link; parun --target {} true link",
        "ln -s a link; parun --target a true link",
        "printf 'from,to\\na,a\\n' >t; parun --csv -a t --target {to} cp {from} {target}",
        "printf 'from,to\\na,a\\n' >t; parun --csv -a t --log {to} cat {1} {from}",
        "parun --target {2} cp {1} {target} ::: a ::: a",
        "parun --match '(?<stem>[^.]*)' --target {stem} cp {} {target} ::: a",
    ] {
        create_sandbox_with_sources()
            .run_sh(command_line)
            .assert_exit_code(2)
            .assert_stderr_contains("would overwrite the job's input");
    }
}

#[test]
fn colliding_target_in_stream_fails_later_job() {
    let sandbox = create_sandbox_with_sources();
    sandbox
        .run_sh("printf 'a\\nb\\n' | parun --target out cp {} {target}")
        .assert_exit_code(1)
        .assert_stderr_contains("b failed: out is already the file of job 1");
    assert_eq!(sandbox.read_file("out"), "a\n");
}

#[test]
fn colliding_file_beside_target_fails_later_job_in_every_run() {
    let sandbox = create_sandbox_with_sources();
    for message in ["already the file of job 1", "can belong to another job"] {
        sandbox
            .run_sh("parun -j1 --target out/{} -s 'cp {} {target}; cp {} {target//}/index' a b")
            .assert_exit_code(1)
            .assert_stderr_contains(message);
        sandbox.assert_sh_stdout("ls -A out; cat out/index", "a\nindex\na\n");
    }
}

#[test]
fn file_beside_target_does_not_replace_input() {
    let sandbox = create_sandbox_with_sources();
    sandbox
        .run_sh("parun --target {}.out -s 'touch {target} {target.}' a")
        .assert_exit_code(1)
        .assert_stderr_contains("would overwrite the input of job 1");
    assert_eq!(sandbox.read_file("a"), "a\n");
    assert_no_temporary_files(&sandbox);
}

#[test]
fn column_can_hold_output_paths() {
    let run_jobs =
        "parun --csv -a table --target {to} --log {log} -s 'echo ran; cp {from} {target}'";
    create_sandbox_with_sources().assert_sh_stdout(
        &format!("printf 'from,to,log\\na,x,l\\n' >table; {run_jobs}; {run_jobs}; cat x"),
        "ran\na\n",
    );
}

#[test]
fn unsupported_command_line_is_usage_error() {
    for (command_line, message) in [
        ("parun --force echo a", "--target"),
        ("parun --depends b echo a", "--target"),
        ("parun --target {}.x -X echo a", "cannot be used with -X"),
        (
            "parun --target {#} --pipe cat <a",
            "cannot be used with --pipe",
        ),
        ("parun --target {}.{%} echo a", "the slot"),
        ("parun --target {#}.x echo a", "{#}"),
        (
            "parun --target {target}.x echo a",
            "cannot contain {target}",
        ),
        (
            "parun --target x cp {} {target2} ::: a",
            "{target2} requires 2",
        ),
        ("parun --target x --worker tee {target} ::: a", "--worker"),
        ("parun --target x -s 'parun_add b; touch x' a", "parun_add"),
        (
            "printf 'id,Target\\n1,2\\n' | parun --csv --target {id}.x touch {target}",
            "rename",
        ),
        (
            "echo '{\"target\":1}' | parun --jsonl --target x touch {target}",
            "rename",
        ),
    ] {
        create_sandbox_with_sources()
            .run_sh(command_line)
            .assert_exit_code(2)
            .assert_stderr_contains(message);
    }
}
