//! Jobs that start a thread for each CPU, with and without the default thread limit.

use super::common::Group;
use crate::harness::Target::{self, MaxSlowdown, MinSpeedup, Unspecified};
use crate::harness::{Benchmark, Scale};

pub const GROUP: Group = Group {
    name: "threads",
    title: "Threaded jobs",
    is_opt_in: false,
    build_benchmarks: |scale| vec![build_eigenvalues(scale), build_long_threaded_job(scale)],
};

fn build_eigenvalues(scale: Scale) -> Benchmark {
    let job_count = scale.scale_count(8);
    build_numpy_comparison(
        "numpy",
        &format!("{job_count} NumPy eigenvalue jobs"),
        include_str!("../python/eigenvalues.py"),
        &format!("seq 401 {}", 400 + job_count),
        [MinSpeedup(3.0), MaxSlowdown(1.1)],
    )
}

/// The worst case of the thread limit: the long job keeps one thread after the others have finished.
fn build_long_threaded_job(scale: Scale) -> Benchmark {
    build_numpy_comparison(
        "numpy-long-job",
        "one long NumPy matrix product job among 3 short ones",
        include_str!("../python/matrix_product.py"),
        &format!("echo {}; echo 1; echo 1; echo 1", scale.scale_count(40)),
        [Unspecified; 2],
    )
}

/// Compares parun with xargs, and with xargs under `OMP_NUM_THREADS=1`, in the order of `targets`.
fn build_numpy_comparison(
    name: &str,
    title: &str,
    python_code: &str,
    input_script: &str,
    [default_target, single_thread_target]: [Target; 2],
) -> Benchmark {
    let xargs = "xargs -P2 -n1 python3 job.py";
    let single_thread_xargs = format!("env OMP_NUM_THREADS=1 {xargs}");
    Benchmark::new(name, title, "parun -a - -j2 python3 job.py")
        .add_tool("xargs", xargs, default_target)
        .add_tool(
            "xargs, one thread",
            &single_thread_xargs,
            single_thread_target,
        )
        // NumPy 2 installs this program next to the interpreter of its virtual environment.
        .require_program("numpy-config")
        .add_file("job.py", python_code)
        .generate_inputs(input_script)
        .expect_output(format!("{single_thread_xargs} < inputs"))
        .set_round_count(3)
}
