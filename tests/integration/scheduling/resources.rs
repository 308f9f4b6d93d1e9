//! `--cpus` and `--mem`.

use std::io::{Read, Write};

use super::scripts::{BARRIER_JOB, EXCLUSIVE_JOB};
use crate::common::{CommandRunner, Sandbox, run_as_program_and_shell_code, sort_lines};
use crate::remote::mock_ssh::{PARUN_SSH, create_remote_sandbox, create_remote_sandbox_with_login};

const PRINT_VARIABLES: &str = "echo ${PARUN_CPUS-unset} ${OMP_NUM_THREADS-unset}";

/// The start of a command line that uses the FIFO `tokens` as its jobserver.
const PARUN_WITH_JOBSERVER: &str = "env MAKEFLAGS=--jobserver-auth=fifo:tokens parun";

/// Returns the memory size that parun reports for this machine.
fn get_total_memory(sandbox: &Sandbox) -> String {
    let output = sandbox.run_sh("parun --mem 9999T true a");
    let output = output.assert_stderr_contains("a failed: --mem is 9999T, but this machine has ");
    let message = output.stderr.lines().next().unwrap();
    message.rsplit(' ').next().unwrap().to_owned()
}

#[test]
fn cpus_of_whole_machine_run_jobs_sequentially() {
    let code = format!("parun -j8 --cpus {} ./job 1 2 3", num_cpus::get());
    Sandbox::with_script("job", EXCLUSIVE_JOB).assert_sh_stdout(&code, "1\n2\n3\n");
}

#[test]
fn memory_above_half_of_machine_runs_jobs_sequentially() {
    let sandbox = Sandbox::with_script("job", EXCLUSIVE_JOB);
    let total_memory = get_total_memory(&sandbox);
    let (number, suffix) = total_memory.split_at(total_memory.len() - 1);
    let size = format!("{:.2}{suffix}", number.parse::<f64>().unwrap() * 0.6);
    sandbox.assert_sh_stdout(&format!("parun -j8 --mem {size} ./job 1 2 3"), "1\n2\n3\n");
}

#[test]
fn small_memory_requests_run_jobs_concurrently() {
    let sandbox = Sandbox::with_script("job", BARRIER_JOB);
    sandbox.assert_sh_stdout("parun -k -j2 --mem 1M ./job ::: a b", "a\nb\n");
}

#[test]
fn cpus_template_sets_variables_of_each_job() {
    let max_count = num_cpus::get();
    run_as_program_and_shell_code(PRINT_VARIABLES, |sandbox, job_arguments| {
        sandbox.write_file("rows", format!("threads,mb\n1,5\n{max_count},5\n1,5\n"));
        sandbox.assert_sh_stdout(
            &format!("parun -j1 --csv -a rows --cpus {{threads}} --mem {{mb}}M {job_arguments}"),
            &format!("1 1\n{max_count} {max_count}\n1 1\n"),
        );
    });
}

#[test]
fn cpus_with_user_thread_choice_sets_only_parun_cpus() {
    let sandbox = Sandbox::with_script("job", PRINT_VARIABLES);
    sandbox.assert_sh_stdout("parun --cpus 1 --no-thread-limit ./job a", "1 unset\n");
    sandbox.assert_sh_stdout("OMP_NUM_THREADS=777 parun --cpus 1 ./job a", "1 777\n");
}

#[test]
fn resource_column_added_to_resumed_run_repeats_no_job() {
    let sandbox = Sandbox::new();
    sandbox.write_file("rows", "name,mb\na,5\n");
    let run = |options| {
        format!("parun --csv -a rows --resume journal {options} -s 'echo {{name}} >>runs'")
    };
    let code = format!("{} && {} && cat runs", run(""), run("--mem {mb}M"));
    sandbox.assert_sh_stdout(&code, "a\n");
}

#[test]
fn oversized_or_invalid_request_fails_only_its_job() {
    for options in ["--retries 2", "--dry-run"] {
        let code = format!("parun {options} --cpus {{}} echo ::: 99999 x 1");
        let output = (Sandbox::new().run_sh(&code))
            .assert_exit_code(1)
            .assert_stderr_contains(&format!(
                "99999 failed: --cpus is 99999, but this machine has {}\n",
                num_cpus::get()
            ))
            .assert_stderr_contains("x failed: --cpus is 'x': expected an integer, 1 or more\n");
        assert_eq!(output.stdout.trim_start_matches("echo "), "1\n");
    }
}

#[test]
fn invalid_resource_option_is_usage_error() {
    for (arguments, expected_message) in [
        ("--cpus 0 true a", "--cpus is '0': expected an integer"),
        ("--cpus '' true a", "--cpus is '': expected an integer"),
        ("--mem large true a", "--mem is 'large': expected a size"),
        (
            "--cpus {threads} true a",
            "requires --csv, --jsonl or --match",
        ),
        ("--mem {%}G true a", "--mem cannot contain {%}"),
        ("--worker --cpus {} cat a", "requires a constant --cpus"),
        ("--pipe --mem {} cat", "cannot depend on it"),
    ] {
        (Sandbox::new().run_sh(&format!("parun {arguments}")))
            .assert_exit_code(2)
            .assert_stderr_contains(expected_message);
    }
}

#[test]
fn constant_resources_with_worker_or_pipe_are_accepted() {
    let sandbox = Sandbox::new();
    sandbox.assert_sh_stdout("parun --worker --cpus 1 --mem {}M cat ::: 5", "5\n");
    sandbox.assert_sh_stdout("echo a | parun --pipe --cpus 1 --mem 1M cat", "a\n");
}

#[test]
fn cpus_of_whole_remote_host_run_jobs_sequentially() {
    let sandbox = create_remote_sandbox();
    sandbox.write_script("job", EXCLUSIVE_JOB);
    let code = format!("{PARUN_SSH} 8/a --cpus {} ./job 1 2 3", num_cpus::get());
    sandbox.assert_sh_stdout(&code, "1\n2\n3\n");
}

#[test]
fn request_above_every_remote_host_fails_only_its_job() {
    let code = format!("{PARUN_SSH} a,down,: -k --retries 1 --cpus {{}} echo ::: 99999 1");
    (create_remote_sandbox().run_sh(&code))
        .assert_exit_code(1)
        .assert_stdout_equals("1\n")
        .assert_stderr_contains(&format!(
            "99999 failed: --cpus is 99999, but the largest node has {}\n",
            num_cpus::get()
        ));
}

#[test]
#[ignore = "requires two CPUs and taskset"]
fn large_job_waits_for_large_host_to_connect() {
    let sandbox = create_remote_sandbox_with_login(
        r#"case $1 in
            small) exec taskset -c "$(taskset -pc $$ | grep -o ': [0-9]*' | cut -c3-)" sh -c "$2" ;;
            *) wait_for_file "$HOME/1" ;;
        esac"#,
    );
    let code = format!("{PARUN_SSH} small,large --cpus {{}} -s 'echo $HOST $1; touch $1' 2 1");
    let stdout = sandbox.run_sh(&code).assert_success();
    assert_eq!(sort_lines(&stdout), ["large 2", "small 1"]);
}

#[test]
fn cpus_under_empty_jobserver_run_jobs_sequentially() {
    let sandbox = Sandbox::with_script("job", EXCLUSIVE_JOB);
    let _jobserver = sandbox.create_fifo("tokens");
    let code = format!(
        "{PARUN_WITH_JOBSERVER} --cpus {} ./job 1 2",
        num_cpus::get()
    );
    sandbox.assert_sh_stdout(&code, "1\n2\n");
}

#[test]
fn cpus_under_jobserver_take_and_return_tokens() {
    let cpu_count = num_cpus::get();
    let sandbox = Sandbox::with_script("job", "echo >started; wait_for_file release");
    let mut jobserver = sandbox.create_fifo("tokens");
    jobserver.write_all(&vec![b'T'; cpu_count]).unwrap();
    let parun = sandbox.spawn_sh(&format!(
        "{PARUN_WITH_JOBSERVER} --cpus {cpu_count} ./job a b"
    ));
    sandbox.wait_for_line("started");

    // The running job has the implicit token, so one remains. The waiting job holds none.
    let mut buffer = vec![0; cpu_count + 1];
    assert_eq!(jobserver.read(&mut buffer).unwrap(), 1);
    sandbox.write_file("release", "");
    parun.wait_for_exit().assert_success();
    jobserver.write_all(b"T").unwrap();
    assert_eq!(jobserver.read(&mut buffer).unwrap(), cpu_count);
}

#[test]
fn jobserver_with_escaped_fifo_path_supplies_token() {
    let sandbox = Sandbox::with_script("job", BARRIER_JOB);
    let mut jobserver = sandbox.create_fifo("a fifo");
    jobserver.write_all(b"T").unwrap();
    sandbox.write_script("exclusive", EXCLUSIVE_JOB);
    let run_parun = |arguments: [&str; 5]| {
        let make_flags = r" -j2 --jobserver-auth=fifo:a\ fifo -- V=x\ --jobserver-auth=1,2";
        let mut command = sandbox.build_parun_command(arguments);
        command
            .env("MAKEFLAGS", make_flags)
            .run_to_completion()
            .assert_success()
    };
    assert_eq!(run_parun(["-k", "./job", ":::", "a", "b"]), "a\nb\n");
    jobserver.read_exact(&mut [0]).unwrap();
    assert_eq!(run_parun(["-k", "./exclusive", ":::", "1", "2"]), "1\n2\n");
}
