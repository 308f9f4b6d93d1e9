//! `--slurm` with a real cluster on the loopback interface: two nodes with two CPUs each.

use std::process::Command;

use crate::common::{
    CommandOutput, CommandRunner, Sandbox, Signal, sort_lines, wait_for_value, wait_until_exited,
};

const SLURM_CLUSTER_SCRIPT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/slurm-cluster");

/// A private cluster that runs in `sandbox` until it is dropped.
struct SlurmCluster {
    sandbox: Sandbox,
}

impl SlurmCluster {
    fn start_daemons() -> SlurmCluster {
        let cluster = SlurmCluster {
            sandbox: Sandbox::new(),
        };
        // munged requires every ancestor directory of its socket to be searchable by all users.
        cluster.sandbox.run_sh("chmod 755 .").assert_success();
        cluster.run_cluster_script("up").assert_exit_code(0);
        cluster
    }

    fn run_cluster_script(&self, subcommand: &str) -> CommandOutput {
        self.sandbox
            .build_command(SLURM_CLUSTER_SCRIPT)
            .args([subcommand, "slurm"])
            .run_to_completion()
    }

    /// Returns a command that runs `code` with this cluster's configuration, outside any allocation.
    fn build_sh_command(&self, code: &str) -> Command {
        let mut command = self.sandbox.build_shell_command("sh", code);
        command.env("SLURM_CONF", self.sandbox.get_path("slurm/slurm.conf"));
        command.env_remove("SLURM_JOB_ID");
        command
    }

    fn run_sh(&self, code: &str) -> CommandOutput {
        self.build_sh_command(code).run_to_completion()
    }

    /// Waits until `squeue` prints `expected_states`, which has one line per Slurm job.
    #[track_caller]
    fn wait_for_queue_states(&self, expected_states: &str) {
        wait_for_value(&format!("the queue states {expected_states:?}"), || {
            (self.run_sh("squeue -h -o %t").stdout == expected_states).then_some(())
        });
    }
}

impl Drop for SlurmCluster {
    fn drop(&mut self) {
        self.run_cluster_script("down");
    }
}

#[test]
#[ignore = "requires Slurm"]
fn existing_allocation_uses_all_slots_with_one_step_per_node() {
    let cluster = SlurmCluster::start_daemons();
    let code = r#"echo $SLURMD_NODENAME {%} $SLURM_STEP_ID; touch "$SLURMD_NODENAME-{%}"; : {}
        [ -e timed_out ] || wait_for_file node1-1 node1-2 node2-1 || touch timed_out"#;
    let command_line = format!("seq 2000 | parun -q --slurm '{code}' > out");
    cluster.sandbox.write_script("batch", &command_line);
    cluster.run_sh("salloc -Q -N2 -n3 ./batch").assert_success();
    assert!(!cluster.sandbox.get_path("timed_out").exists());
    let stdout = cluster.sandbox.read_file("out");
    let mut lines = sort_lines(&stdout);
    assert_eq!(lines.len(), 2000);
    lines.dedup();
    let (slots, mut step_ids): (Vec<_>, Vec<_>) = lines
        .iter()
        .filter_map(|line| line.rsplit_once(' '))
        .unzip();
    assert_eq!(slots, ["node1 1", "node1 2", "node2 1"]);
    step_ids.sort_unstable();
    step_ids.dedup();
    assert_eq!(step_ids, ["0", "1"]);
}

#[test]
#[ignore = "requires Slurm"]
fn binary_data_passes_through_srun_unchanged_under_sbatch() {
    let cluster = SlurmCluster::start_daemons();
    let code = "head -c 3000000 /dev/urandom > in; parun -q --slurm -k --pipe cat < in | cmp - in; echo $? > exit_code";
    cluster
        .run_sh(&format!(
            "sbatch -Q -N2 --ntasks-per-node=2 --wrap '{code}'"
        ))
        .assert_exit_code(0);
    assert_eq!(cluster.sandbox.wait_for_line("exit_code"), "0");
}

#[test]
#[ignore = "requires Slurm"]
fn requested_allocation_is_released_on_every_exit_path() {
    let cluster = SlurmCluster::start_daemons();
    let parun_command = "exec parun --slurm='-N2 --exclusive'";

    let output = cluster.run_sh(&format!("{parun_command} -q echo x"));
    assert_eq!(output.assert_success(), "x\n");
    cluster.wait_for_queue_states("");

    cluster
        .run_sh("parun --slurm='-p nonexistent' echo x")
        .assert_exit_code(2)
        .assert_stderr_contains("invalid partition");

    let active_run = cluster
        .build_sh_command(&format!(
            "{parun_command} sh -c 'echo $$ > job.pid; exec sleep 200' ::: x"
        ))
        .spawn_captured();
    let job_pid = cluster.sandbox.wait_for_pid("job.pid");
    for signal in [Signal::INT, Signal::KILL] {
        let pending_run = cluster
            .build_sh_command(&format!("{parun_command} echo x"))
            .spawn_captured();
        pending_run.wait_for_stderr("waiting for Slurm");
        pending_run.send_signal(signal);
        pending_run.wait_for_exit().assert_killed_by(signal);
        cluster.wait_for_queue_states("R\n");
    }
    active_run.send_signal(Signal::KILL);
    cluster.wait_for_queue_states("");
    wait_until_exited(job_pid);
}

#[test]
#[ignore = "requires Slurm"]
fn jobs_of_failed_node_are_retried_on_remaining_node() {
    let cluster = SlurmCluster::start_daemons();
    let code = "echo > $SLURMD_NODENAME; [ $SLURMD_NODENAME = node1 ] || sleep 200
        until [ -e release ]; do sleep 0.01; done; echo $1";
    let parun = cluster
        .build_sh_command(&format!(
            "seq 9 | parun --slurm=-N2 -k --retries 1 -s '{code}'"
        ))
        .spawn_captured();
    cluster.sandbox.wait_for_line("node2");
    cluster
        .run_sh("scontrol update nodename=node2 state=down reason=test")
        .assert_success();
    parun.wait_for_stderr("connection to node2 lost");
    cluster.sandbox.write_file("release", "");
    let output = parun.wait_for_exit().assert_exit_code(0);
    assert_eq!(output.stdout, cluster.run_sh("seq 9").assert_success());
}

/// `scancel` simulates a time limit: Slurm sends the same signals for both, and the minimum time
/// limit is one minute.
#[test]
#[ignore = "requires Slurm"]
fn run_canceled_by_slurm_resumes_from_journal() {
    let cluster = SlurmCluster::start_daemons();
    let code = r#"trap "exit 0" TERM; echo $1 >> started
        [ $1 -le 3 -o -e release ] || { echo > blocked; sleep 200 & wait; exit; }; echo $1"#;
    cluster.sandbox.write_script("job.sh", code);
    let command_line = "seq 6 | parun -q --slurm=-N1 -j1 -k --resume journal job.sh";
    cluster
        .run_sh(&format!("sbatch -Q -N1 --wrap '{command_line}'"))
        .assert_exit_code(0);
    cluster.sandbox.wait_for_line("blocked");
    // The agent can start job 4 before the coordinator has recorded the result of job 3.
    wait_for_value("three jobs in the journal", || {
        let remaining_jobs = cluster
            .run_sh(&command_line.replace("-q", "-q --dry-run"))
            .stdout;
        (remaining_jobs.lines().count() == 3).then_some(())
    });
    cluster.run_sh("scancel --partition=main").assert_success();
    cluster.wait_for_queue_states("");

    cluster.sandbox.write_file("release", "");
    assert_eq!(
        cluster.run_sh(command_line).assert_success(),
        "1\n2\n3\n4\n5\n6\n"
    );
    let started_jobs = cluster.sandbox.read_file("started");
    assert!(started_jobs.starts_with("1\n2\n3\n4\n"), "{started_jobs}");
    assert_eq!(started_jobs.matches(['1', '2', '3']).count(), 3);
}

#[test]
#[ignore = "requires Slurm"]
fn each_host_runs_once_per_node() {
    let cluster = SlurmCluster::start_daemons();
    for parun in ["salloc -Q -N2 parun --slurm", "parun --slurm=-N2"] {
        let output = cluster.run_sh(&format!(
            "{parun} -q -k --log {{}}.log --each-host printenv SLURMD_NODENAME"
        ));
        assert_eq!(output.assert_success(), "node1\tnode1\nnode2\tnode2\n");
    }
}
