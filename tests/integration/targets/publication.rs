//! How a job's files replace its targets, and what a failure leaves.

use super::fixtures::{assert_no_temporary_files, create_sandbox_with_sources};

/// The two ways in which a command can write the target `out/{}`.
const OUTPUT_PATHS: [&str; 2] = ["{target}", "out/{}"];

#[test]
fn placeholder_is_temporary_path_with_same_file_name() {
    let sandbox = create_sandbox_with_sources();
    let code = "cd /; basename {target}; echo new >{target}; cat ~/x/y/a.txt";
    sandbox.assert_sh_stdout(
        &format!(
            "mkdir -p x/y; echo old >x/y/a.txt
             parun --force --target x/y/{{}}.txt -s '{code}' a; cat x/y/a.txt"
        ),
        "a.txt\nold\nnew\n",
    );
    assert_no_temporary_files(&sandbox);
}

#[test]
fn placeholder_alone_does_not_stop_input_from_being_appended() {
    create_sandbox_with_sources().assert_sh_stdout(
        "parun --target {}.out sort -o {target} ::: a; cat a.out",
        "a\n",
    );
}

#[test]
fn placeholder_accepts_path_operations() {
    create_sandbox_with_sources().assert_sh_stdout(
        "parun --target out/{} cp -t {target//} ::: a
         parun --target out/{}.x -s 'cp {} {target.}.x' b; cat out/a out/b.x",
        "a\nb\n",
    );
}

#[test]
fn placeholder_without_option_is_literal() {
    create_sandbox_with_sources().assert_sh_stdout("parun echo {target} ::: a", "{target} a\n");
}

#[test]
fn failed_job_leaves_earlier_target_intact() {
    for path in OUTPUT_PATHS {
        let sandbox = create_sandbox_with_sources();
        sandbox.assert_sh_stdout("mkdir out; echo old >out/a; touch -d 2019-01-01 out/a", "");
        sandbox
            .run_sh(&format!(
                "parun --target out/{{}} -s 'echo partial >{path}; false' a b"
            ))
            .assert_exit_code(1);
        sandbox.assert_sh_stdout("ls -A out; cat out/a; date -r out/a +%Y", "a\nold\n2019\n");
    }
}

#[test]
fn command_that_refuses_to_overwrite_replaces_stale_target() {
    create_sandbox_with_sources().assert_sh_stdout(
        "touch -d 2019-01-01 a.gz; parun --target {}.gz gzip -k ::: a; gzip -dc a.gz; ls -A",
        "a\na\na.gz\nb\n",
    );
}

#[test]
fn failed_job_that_also_wrote_real_path_stays_stale() {
    let sandbox = create_sandbox_with_sources();
    let run_jobs = "parun --target out/{} -s 'echo $1 >{target}; [ -e ok ] || ! touch out/a' a";
    sandbox.run_sh(run_jobs).assert_exit_code(1);
    sandbox.assert_sh_stdout(&format!("touch ok; {run_jobs}; cat out/a"), "a\n");
    assert_no_temporary_files(&sandbox);
}

#[test]
fn missing_target_fails_attempt_and_is_retried() {
    for path in OUTPUT_PATHS {
        let sandbox = create_sandbox_with_sources();
        let code = format!("[ ! -e seen ] || cp {{}} {path}; touch seen");
        sandbox
            .run_sh(&format!(
                "parun --retries 1 --target out/{{}} -s '{code}' a"
            ))
            .assert_exit_code(0)
            .assert_stderr_contains("did not create its target out/a");
        assert_eq!(sandbox.read_file("out/a"), "a\n");
    }
}

#[test]
fn one_missing_target_publishes_nothing() {
    let sandbox = create_sandbox_with_sources();
    sandbox
        .run_sh("parun --target {}.1 --target {}.2 --save {}.3 -s 'touch {target}' a")
        .assert_exit_code(1);
    sandbox.assert_sh_stdout("ls -A", "a\nb\n");
}

#[test]
fn directory_target_is_replaced_whole() {
    for path in OUTPUT_PATHS {
        let sandbox = create_sandbox_with_sources();
        sandbox.assert_sh_stdout(
            &format!(
                "mkdir -p out/a/old; touch out/a/old/f; chmod 500 out/a/old
                 parun --force --target out/{{}}/ -s 'mkdir {path}; cp {{}} {path}/new' a; find out"
            ),
            "out\nout/a\nout/a/new\n",
        );
    }
}

#[test]
fn file_does_not_replace_directory_with_entries() {
    for path in OUTPUT_PATHS {
        let sandbox = create_sandbox_with_sources();
        sandbox
            .run_sh(&format!(
                "mkdir -p out/a; touch out/a/f; parun --force --target out/{{}} cp {{}} {path} ::: a"
            ))
            .assert_exit_code(1)
            .assert_stderr_contains("is a directory that is not empty");
        sandbox.assert_sh_stdout("find out", "out\nout/a\nout/a/f\n");
    }
}

#[test]
fn symlink_to_input_can_be_target() {
    let run_jobs = "parun --target out/{} -s 'echo ran; ln -s ../$1 {target}' a";
    create_sandbox_with_sources()
        .assert_sh_stdout(&format!("{run_jobs}; {run_jobs}; cat out/a"), "ran\na\n");
}

#[test]
fn files_beside_placeholder_move_with_target() {
    let code = "touch {target} {target}.idx; mkdir {target//}/logs; touch {target//}/logs/$1";
    let run_jobs = format!("parun --force --target out/{{}} -s '{code}' a b");
    create_sandbox_with_sources().assert_sh_stdout(
        &format!("{run_jobs}; {run_jobs}; find out -type f | sort"),
        "out/a\nout/a.idx\nout/b\nout/b.idx\nout/logs/a\nout/logs/b\n",
    );
}

#[test]
fn declared_target_can_appear_beside_placeholder() {
    create_sandbox_with_sources().assert_sh_stdout(
        "parun --target out/{} --target out/{}.idx -s 'touch {target} {target}.idx' a; ls -A out",
        "a\na.idx\n",
    );
}

#[test]
fn background_writer_finishes_before_target_is_published() {
    let code = "{ wait_for_file exited; echo late >&3; } 3>{target} & trap \"touch exited\" EXIT";
    create_sandbox_with_sources().assert_sh_stdout(
        &format!("parun --target out/{{}} -s '{code}' a; cat out/a"),
        "late\n",
    );
}

#[test]
fn target_of_running_job_is_not_written_by_second_run() {
    let sandbox = create_sandbox_with_sources();
    let code = "echo $1 >out/a; echo ready >&2; wait_for_file release";
    let first_run = sandbox.spawn_sh(&format!("parun --target out/{{}} -s '{code}' a"));
    first_run.wait_for_stderr("ready");
    sandbox
        .run_sh("parun --target out/{} cp {} {target} ::: a b")
        .assert_exit_code(1)
        .assert_stderr_contains("another parun process is writing it");
    sandbox.write_file("release", "");
    first_run.wait_for_exit().assert_exit_code(0);
    sandbox.assert_sh_stdout("cat out/*; ls -A out", "a\nb\na\nb\n");
}
