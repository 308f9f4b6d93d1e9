//! `--target` together with other options.

use super::fixtures::{assert_no_temporary_files, create_sandbox_with_sources};

#[test]
fn then_reads_paths_of_all_targets_in_input_order() {
    create_sandbox_with_sources().assert_sh_stdout(
        "touch a.1 a.2
         parun --target {}.1 --target {}.2 --then 'sed s/^/then:/' -s 'echo $1; touch $1.1 $1.2' b a",
        "b\nthen:b.1\nthen:b.2\nthen:a.1\nthen:a.2\n",
    );
}

#[test]
fn resume_replays_fresh_job_and_reruns_stale_one() {
    let code = "echo $1 $(cat run); cp {} {target}";
    let run_jobs = format!("parun -k --resume journal --target out/{{}} -s '{code}' a b");
    create_sandbox_with_sources().assert_sh_stdout(
        &format!("echo 1 >run; {run_jobs}; rm out/b; echo 2 >run; {run_jobs}; {run_jobs}"),
        "a 1\nb 1\na 1\nb 2\na 1\nb 2\n",
    );
}

#[test]
fn save_can_write_target() {
    let run_jobs = "parun --target out/{} --save {target} -s 'echo >>runs; cat {}' a";
    create_sandbox_with_sources()
        .assert_sh_stdout(&format!("{run_jobs}; {run_jobs}; cat out/a runs"), "a\n\n");
}

#[test]
fn log_path_can_derive_from_target() {
    create_sandbox_with_sources().assert_sh_stdout(
        "parun --target out/{} --log {target}.log -s 'cat {} | tee {target}' a; cat out/a.log",
        "a\na\n",
    );
}

#[test]
fn placeholder_is_valid_in_job_directory() {
    create_sandbox_with_sources().assert_sh_stdout(
        "mkdir d; mv a d; parun --workdir {} --target {}.out cp a {target} ::: d; cat d.out",
        "a\n",
    );
}

#[test]
fn placeholder_is_recognized_with_custom_placeholder() {
    create_sandbox_with_sources().assert_sh_stdout(
        "parun -I @ --target @.out cp @ {target} ::: a; cat a.out",
        "a\n",
    );
}

#[test]
fn repeat_numbers_its_targets() {
    let run_jobs = "parun -k --target run-{#} -s 'echo {#}; touch {target}' --repeat";
    create_sandbox_with_sources()
        .assert_sh_stdout(&format!("{run_jobs} 2; {run_jobs} 3"), "1\n2\n3\n");
}

#[test]
fn worker_can_write_real_paths() {
    let sandbox = create_sandbox_with_sources();
    let code = "while read -r name; do cp $name out/; echo $name; done";
    let run_jobs = format!("parun -k --worker --target out/{{}} -s '{code}' a b");
    sandbox.assert_sh_stdout(&format!("{run_jobs}; rm out/b; {run_jobs}"), "a\nb\nb\n");
    assert_no_temporary_files(&sandbox);
}

#[test]
fn changed_input_in_job_directory_makes_target_stale() {
    let run_jobs = "parun --workdir d --target {}.out -s 'cat {} | tee {target}' a";
    create_sandbox_with_sources().assert_sh_stdout(
        &format!(
            "mkdir d; mv a d; {run_jobs}; {run_jobs}
             touch -d 2021-01-01 a.out; echo changed >d/a; {run_jobs}"
        ),
        "a\nchanged\n",
    );
}

#[test]
fn input_can_name_target_in_job_directory() {
    let run_jobs = "parun --force --workdir d --target d/{} cp ../{} {} ::: a";
    create_sandbox_with_sources()
        .assert_sh_stdout(&format!("mkdir d; {run_jobs}; {run_jobs}; cat d/a"), "a\n");
}
