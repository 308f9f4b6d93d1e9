//! No later run accepts a partial target, wherever a run is interrupted or killed.
//!
//! `PARUN_TEST_ROUNDS=100` sets the number of random rounds.

use std::fs;
use std::time::Duration;

use super::fixtures::{assert_no_temporary_files, create_sandbox_with_sources};
use crate::common::{Sandbox, Signal, wait_for_value, wait_until_exited};

const INPUT_COUNT: usize = 12;

/// Kills parun while the job for `a` has written half of `path`.
fn kill_run_during_job(sandbox: &Sandbox, path: &str) {
    let code = format!("echo partial >{path}; echo $$ >pid; exec sleep 200");
    let parun = sandbox.spawn_sh(&format!(
        "parun --force --target out/{{}} sh -c '{code}' ::: a"
    ));
    let pid = sandbox.wait_for_pid("pid");
    parun.send_signal(Signal::KILL);
    parun.wait_for_exit();
    wait_until_exited(pid);
}

#[test]
fn partial_real_path_is_stale_and_earlier_target_survives_sigkill() {
    let sandbox = create_sandbox_with_sources();
    sandbox.assert_sh_stdout("mkdir out; echo old >out/a", "");
    kill_run_during_job(&sandbox, "out/a");
    sandbox.assert_sh_stdout(
        "parun --dry-run --target out/{} false a; cat out/a",
        "false a\npartial\n",
    );
    sandbox
        .run_sh("parun --target out/{} false a")
        .assert_exit_code(1);
    assert_eq!(sandbox.read_file("out/a"), "old\n");
    assert_no_temporary_files(&sandbox);
}

#[test]
fn next_run_removes_leftovers_of_other_jobs_and_nothing_else() {
    let sandbox = create_sandbox_with_sources();
    sandbox.assert_sh_stdout("mkdir out; echo old >out/a; touch out/.parun-notes", "");
    kill_run_during_job(&sandbox, "{target}");
    sandbox.assert_sh_stdout(
        "parun --target out/{} cp {} {target} ::: b; cat out/a; ls -A out",
        "old\n.parun-notes\na\nb\n",
    );
}

/// Each job writes a file and a directory in several steps. Half of the rounds use the real paths.
fn build_command_line(uses_real_paths: bool) -> String {
    let (file, directory) = match uses_real_paths {
        true => ("out/{}", "out/{}.d"),
        false => ("{target}", "{target2}"),
    };
    let code = format!(
        "echo >>started; echo begin >{file}; mkdir {directory}; echo begin >{directory}/f
         cat in/{{}} >>{file}; cat in/{{}} >>{directory}/f"
    );
    format!("parun -j3 --target out/{{}} --target out/{{}}.d --depends in/{{}} -s '{code}' -a list")
}

fn is_complete(sandbox: &Sandbox, index: usize, version: &str) -> bool {
    [format!("out/{index}"), format!("out/{index}.d/f")]
        .iter()
        .all(|name| {
            fs::read_to_string(sandbox.get_path(name))
                .is_ok_and(|text| text == format!("begin\n{version}"))
        })
}

fn run_random_round(seed: u64) {
    let (mut random, sandbox) = (fastrand::Rng::with_seed(seed), Sandbox::new());
    let command_line = build_command_line(seed.is_multiple_of(2));
    let write_sources = |version: &str| {
        (1..=INPUT_COUNT).for_each(|index| sandbox.write_file(format!("in/{index}"), version));
    };
    sandbox.assert_sh_stdout(&format!("mkdir in; seq {INPUT_COUNT} >list"), "");
    if random.bool() {
        write_sources("old");
        let age_targets = "touch -d 2020-01-01 out/*; rm started";
        sandbox.assert_sh_stdout(&format!("{command_line}; {age_targets}"), "");
    }
    write_sources("new");

    // stdin stays open, so that parun cannot exit before the signal.
    let _input = sandbox.create_fifo("fifo");
    sandbox.assert_sh_stdout("cat list >fifo", "");
    let parun = sandbox.spawn_sh(&format!(
        "{} <fifo",
        command_line.replace("-a list", "-a -")
    ));
    let started_count = random.u64(1..=INPUT_COUNT as u64 - 3);
    wait_for_value("started jobs", || {
        (fs::metadata(sandbox.get_path("started")).ok()?.len() >= started_count).then_some(())
    });
    std::thread::sleep(Duration::from_micros(random.u64(..3000)));
    let signal = random
        .choice([Signal::INT, Signal::TERM, Signal::KILL, Signal::KILL])
        .unwrap();
    parun.send_signal(signal);
    parun.wait_for_exit();
    if signal != Signal::KILL {
        assert_no_temporary_files(&sandbox);
    }

    sandbox.assert_sh_stdout(&command_line, "");
    for index in 1..=INPUT_COUNT {
        assert!(
            is_complete(&sandbox, index, "new"),
            "seed {seed}: target {index}"
        );
    }
    assert_no_temporary_files(&sandbox);
}

#[test]
fn random_interrupts_and_kills_leave_no_accepted_partial_target() {
    let round_count = std::env::var("PARUN_TEST_ROUNDS").map_or(6, |text| text.parse().unwrap());
    (0..round_count).for_each(run_random_round);
}
