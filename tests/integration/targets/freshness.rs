//! Which jobs run, and which are up to date.

use super::fixtures::create_sandbox_with_sources;
use crate::common::Sandbox;

/// Prints the input of each job that runs.
const COPY_JOBS: &str = "-k --target out/{} -s 'echo $1; cp {} {target}' a b";

#[test]
fn job_runs_only_if_target_is_missing_or_older() {
    let sandbox = create_sandbox_with_sources();
    for (change, expected) in [
        (":", "a\nb\n"),
        (":", ""),
        ("rm out/a", "a\n"),
        ("touch -d 2019-01-01 out/b", "b\n"),
        ("touch -r a out/a", ""),
    ] {
        sandbox.assert_sh_stdout(&format!("{change}; parun {COPY_JOBS}"), expected);
    }
    sandbox.assert_sh_stdout(&format!("parun --force {COPY_JOBS}"), "a\nb\n");
}

#[test]
fn newer_dependency_makes_job_stale() {
    let sandbox = create_sandbox_with_sources();
    let run_jobs = format!("parun --depends config --depends {{}}.h {COPY_JOBS}");
    for (change, expected) in [
        ("touch -r a config a.h b.h", "a\nb\n"),
        ("touch -d tomorrow b.h", "b\n"),
        (":", ""),
        ("touch -d '2 days' config", "a\nb\n"),
    ] {
        sandbox.assert_sh_stdout(&format!("{change}; {run_jobs}"), expected);
    }
}

#[test]
fn missing_dependency_fails_only_its_job() {
    create_sandbox_with_sources()
        .run_sh(&format!("touch b.h; parun --depends {{}}.h {COPY_JOBS}"))
        .assert_exit_code(1)
        .assert_stderr_contains("the --depends file a.h does not exist")
        .assert_stdout_equals("b\n");
}

#[test]
fn any_missing_target_makes_job_stale() {
    let sandbox = create_sandbox_with_sources();
    let run_jobs = "parun --target x/{} --target y/{} -s 'echo $1; touch {target} {target2}' a";
    sandbox.assert_sh_stdout(
        &format!("{run_jobs}; {run_jobs}; rm y/a; {run_jobs}"),
        "a\na\n",
    );
}

#[test]
fn input_that_names_no_file_needs_only_existing_target() {
    let run_jobs = "parun --target {}.txt -s 'echo $1; touch {target}' 42";
    Sandbox::new().assert_sh_stdout(&format!("{run_jobs}; {run_jobs}"), "42\n");
}

#[test]
fn directory_input_that_contains_target_is_ignored() {
    let run_jobs = "parun --target {}/sum -s 'echo $1; touch {target}' d";
    let code = format!("mkdir d; {run_jobs}; touch -d tomorrow d; {run_jobs}");
    Sandbox::new().assert_sh_stdout(&code, "d\n");
}

#[test]
fn target_with_old_mtime_is_up_to_date_after_success() {
    for path in ["{target}", "{}.out"] {
        let run_jobs =
            format!("parun --target {{}}.out -s 'echo $1; touch -d 2000-01-01 {path}' a");
        create_sandbox_with_sources().assert_sh_stdout(&format!("{run_jobs}; {run_jobs}"), "a\n");
    }
}

#[test]
fn input_that_changes_during_job_leaves_target_stale() {
    let code = "cp {} {target}; [ -e edited ] || { echo new >>$1; touch edited {target}; }";
    let run_jobs = format!("parun --target out/{{}} -s '{code}; echo ran' a; cat out/a");
    create_sandbox_with_sources()
        .assert_sh_stdout(&[&*run_jobs; 3].join("; "), "ran\na\nran\na\nnew\na\nnew\n");
}

#[test]
fn long_list_runs_exactly_its_stale_jobs() {
    let sandbox = Sandbox::new();
    let create_files = "mkdir out; seq 2000 >list; xargs touch <list; (cd out; xargs touch) <list";
    sandbox.assert_sh_stdout(create_files, "");
    for source in ["<list", "cat list |"] {
        sandbox.assert_sh_stdout(
            &format!(
                "rm out/1 out/777 out/2000
                 {source} parun -k --target out/{{}} -s 'echo {{#}} $1; touch {{target}}'"
            ),
            "1 1\n777 777\n2000 2000\n",
        );
    }
}

#[test]
fn streamed_job_starts_before_input_ends() {
    Sandbox::new().assert_sh_stdout(
        "{ echo a; wait_for_file out/a; echo b; } | parun --target out/{} -s 'touch {target}'; ls out",
        "a\nb\n",
    );
}

#[test]
fn dry_run_lists_stale_jobs_with_real_paths() {
    create_sandbox_with_sources().assert_sh_stdout(
        "touch a.out; parun --dry-run --target {}.out cp {} {target} ::: a b; ls -A",
        "cp b b.out\na\na.out\nb\n",
    );
}

#[test]
fn dry_run_target_cannot_be_parsed_as_option() {
    Sandbox::new().assert_sh_stdout(
        "parun --dry-run --target {/} cp {} {target} ::: d/-a",
        "cp d/-a ./-a\n",
    );
}

#[test]
fn trace_states_why_each_job_is_stale() {
    for option in ["--dry-run", "-j1"] {
        create_sandbox_with_sources()
            .run_sh(&format!(
                "touch -d 2019-01-01 a.out; parun -t {option} --target {{}}.out cp {{}} {{target}} ::: a b"
            ))
            .assert_exit_code(0)
            .assert_stderr_contains("# a.out is older than a\n")
            .assert_stderr_contains("# b.out does not exist\n");
    }
}

#[test]
fn events_count_up_to_date_jobs() {
    let sandbox = create_sandbox_with_sources();
    let command_line = "touch a.out; parun --events - --target {}.out cp {} {target} ::: a b";
    let events = sandbox.run_sh(command_line).assert_success();
    let event: serde_json::Value = serde_json::from_str(events.lines().last().unwrap()).unwrap();
    let counts = ["succeeded", "up_to_date", "not_run"].map(|name| event[name].as_u64());
    assert_eq!(counts, [Some(1), Some(1), Some(0)]);
}
