//! Remote execution: real sshd and Slurm on loopback, a high-latency link, and mock agents.

use super::common::{Group, format_count};
use crate::harness::Target::{MaxSlowdown, MinSpeedup, Unspecified};
use crate::harness::{Benchmark, Scale};

pub const GROUP: Group = Group {
    name: "remote",
    title: "Remote execution",
    is_opt_in: true,
    build_benchmarks: |scale| {
        vec![
            add_ssh_hosts(build_connected_run(
                "ssh",
                &format!("{SSH_COMMAND_OPTION} --ssh 1/host1,1/host2"),
                scale,
            )),
            add_slurm_cluster(build_connected_run("slurm", "--slurm=-N2 -j1", scale)),
            add_ssh_hosts(build_ssh_total(scale)),
            add_slurm_cluster(build_slurm_total(scale)),
            add_ssh_hosts(build_slow_link(scale)),
            build_mock_cluster(scale),
        ]
    },
};

const SSH_COMMAND_OPTION: &str = "--ssh-command 'ssh -F ssh/ssh_config'";

/// Delays the inputs until the command has had time to connect, and times only the remainder.
const DELAYED_INPUT_SCRIPT: &str = r#"
{ sleep 2; date +%s.%N > start; cat; } | "$@" || exit
echo "$(cat start) $(date +%s.%N)" > timestamps
"#;

fn add_ssh_hosts(benchmark: Benchmark) -> Benchmark {
    (benchmark.require_program("/usr/sbin/sshd"))
        .add_setup(r#""$PROJECT/tests/tools/ssh-hosts" up ssh"#)
        .set_teardown(r#""$PROJECT/tests/tools/ssh-hosts" down ssh"#)
}

/// Each of the two nodes has one CPU, which matches the two slots of the local run.
fn add_slurm_cluster(benchmark: Benchmark) -> Benchmark {
    (benchmark.require_program("/usr/sbin/slurmctld"))
        .set_env("SLURM_CONF", "slurm/slurm.conf")
        .add_setup(r#"chmod 755 .; NODE_CPUS=1 "$PROJECT/tests/tools/slurm-cluster" up slurm"#)
        .set_teardown(r#""$PROJECT/tests/tools/slurm-cluster" down slurm"#)
}

fn build_trivial_jobs(name: &str, title: &str, line: String, job_count: u64) -> Benchmark {
    let title = format!("{} jobs of `/bin/true` {title}", format_count(job_count));
    (Benchmark::new(name, title, line).generate_inputs(format!("seq {job_count}")))
        .expect_output("cat inputs")
}

fn build_connected_run(transport: &str, options: &str, scale: Scale) -> Benchmark {
    let line = format!("sh delay-input parun {options} /bin/true");
    build_trivial_jobs(
        transport,
        &format!("over {transport}, once connected"),
        line,
        scale.scale_count(2000),
    )
    .add_tool(
        "local run",
        "sh delay-input parun -j2 /bin/true",
        MaxSlowdown(1.5),
    )
    .add_file("delay-input", DELAYED_INPUT_SCRIPT)
}

fn build_ssh_total(scale: Scale) -> Benchmark {
    let line = format!("parun {SSH_COMMAND_OPTION} --ssh 1/host1,1/host2 /bin/true");
    let multiplexed_ssh =
        "ssh -F ssh/ssh_config -o ControlMaster=auto -o ControlPath=ssh/%n -o ControlPersist=9";
    let parallel = format!("parallel --ssh '{multiplexed_ssh}' -S 1/host1,1/host2 /bin/true");
    build_trivial_jobs(
        "ssh-total",
        "over ssh, including connection",
        line,
        scale.scale_count(2000),
    )
    .add_tool(
        "GNU parallel, multiplexed connections",
        parallel,
        MinSpeedup(15.0),
    )
    .set_round_count(3)
}

fn build_slurm_total(scale: Scale) -> Benchmark {
    let line = "salloc -Q -N2 parun -a - --slurm /bin/true".into();
    let srun_per_job = "salloc -Q -N2 xargs -P2 -n1 srun -Q -N1 -n1 --overlap -i none /bin/true";
    build_trivial_jobs(
        "slurm-total",
        "in Slurm, including connection",
        line,
        scale.scale_count(2000),
    )
    .add_tool("one srun per job", srun_per_job, MinSpeedup(15.0))
    .set_round_count(3)
}

/// The target is 90% slot utilization: 1/0.9 of the time of local slots, which never wait.
fn build_slow_link(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(2000);
    let title = format!(
        "{} jobs of 10 ms on 4 slots, 50 ms round trip",
        format_count(job_count)
    );
    let client = "--ssh-command 'slow-link 25 ssh -F ssh/ssh_config'";
    let line = |options| format!("sh delay-input parun {options} -j4 ./job");
    Benchmark::new("slow-link", title, line(format!("{client} --ssh host1")))
        .add_tool("local run", line(String::new()), MaxSlowdown(1.11))
        .add_computed_time(
            "a round trip per job",
            job_count as f64 * 0.06 / 4.0,
            Unspecified,
        )
        .add_file("delay-input", DELAYED_INPUT_SCRIPT)
        .add_file("job", "#!/bin/sh\necho \"$1\"\nexec sleep 0.01\n")
        .generate_inputs(format!("seq {job_count}"))
        .expect_output("cat inputs")
        .set_round_count(3)
}

fn build_mock_cluster(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(500_000);
    let title = format!(
        "{} instant jobs on 256 mock agents",
        format_count(job_count)
    );
    Benchmark::new(
        "mock-cluster",
        title,
        "parun --ssh-command mock-agent --ssh-file hosts echo",
    )
    .add_computed_time(
        "50,000 jobs per second",
        job_count as f64 / 50_000.0,
        MaxSlowdown(1.0),
    )
    .skip_build_comparison("the mock agent implements only this build's protocol")
    .add_setup("seq -f node%g 256 > hosts")
    .generate_inputs(format!("seq {job_count}"))
    .expect_output("cat inputs")
    .set_round_count(3)
}
