//! Shell code and shell functions, in warm shells, compared with a new shell per job.

use super::common::{Group, format_count};
use crate::harness::Target::{MaxSlowdown, MinSpeedup, Unspecified};
use crate::harness::{Benchmark, OutputSink, Scale};

pub const GROUP: Group = Group {
    name: "shell",
    title: "Shell code",
    is_opt_in: false,
    build_benchmarks,
};

const FUNCTION_DEFINITION: &str = "f() { /bin/echo \"$1\"; }\n";
const EXPORT_FUNCTION_SCRIPT: &str =
    r#". ./f.sh; export -f f; xargs -P2 -n1 bash -c 'f "$1"' bash"#;
const BASH_COMPLETION_PATH: &str = "/usr/share/bash-completion/bash_completion";

fn build_benchmarks(scale: Scale) -> Vec<Benchmark> {
    let shells = ["bash", "zsh", "dash"];
    let mut benchmarks = Vec::new();
    benchmarks.extend(shells.map(|shell| build_snippet(shell, scale.scale_count(2000))));
    benchmarks.extend(shells.map(|shell| build_function(shell, scale.scale_count(1000))));
    benchmarks.push(build_no_subshell_function(scale.scale_count(100_000)));
    benchmarks.push(build_interactive_function(
        "interactive",
        scale.scale_count(2000),
        1.5,
    ));
    benchmarks.push(build_interactive_function("interactive-start", 1, 10.0).set_round_count(15));
    benchmarks
}

/// Returns the baseline: two loops that run `code` in a subshell per input and capture no output.
fn build_subshell_loop(code: &str) -> String {
    let loop_function = format!(
        "run_loop() {{ for word in $(sed -n $1~2p inputs); do (set -- $word; {code}); done; }}"
    );
    format!("{loop_function}\nrun_loop 1 & run_loop 2; wait\n")
}

fn build_snippet(shell: &str, job_count: u64) -> Benchmark {
    let title = format!(
        "a snippet of builtins in {shell}, {} jobs",
        format_count(job_count)
    );
    let code = |input| format!("'n={input}; echo $((n * 2))'");
    let (argument_code, placeholder_code) = (code("$1"), code("{}"));
    let parun = format!("parun -j2 --shell {shell} -s {argument_code}");
    let xargs = format!("xargs -P2 -n1 {shell} -c {argument_code} {shell}");
    let regex_code = code("{0}");
    let rust_parallel = format!("rust-parallel -j2 -s --shell-path {shell} -r .+ {regex_code}");
    let rush = format!("rush -j2 {placeholder_code}");
    let parallel = format!("parallel -j2 {placeholder_code}");
    Benchmark::new(format!("snippet-{shell}"), title, parun)
        .add_tool("xargs", xargs, MinSpeedup(3.0))
        .add_tool("rust-parallel", rust_parallel, Unspecified)
        .add_tool("rush", rush, MinSpeedup(5.0))
        .add_tool("GNU parallel", parallel, MinSpeedup(12.0))
        .add_tool(
            "subshell loop baseline",
            format!("{shell} loop"),
            Unspecified,
        )
        .add_file("loop", build_subshell_loop("n=$1; echo $((n * 2))"))
        .require_program(shell)
        .set_env("SHELL", shell)
        .set_env("PARALLEL_SHELL", shell)
        .generate_inputs(format!("seq {job_count}"))
        .expect_output(format!("seq 2 2 {}", 2 * job_count))
        .set_round_count(3)
}

fn build_function(shell: &str, job_count: u64) -> Benchmark {
    let job_count_text = format_count(job_count);
    let title = format!("a {shell} function that calls one program, {job_count_text} jobs");
    let parun = match shell {
        // dash cannot list its functions, so each job defines the function itself.
        "dash" => format!(r#"parun -j2 --shell dash -s '{FUNCTION_DEFINITION}f "$1"'"#),
        _ => format!(r#"{shell} -c '. ./f.sh; eval "$(parun --init {shell})"; parun -j2 f'"#),
    };
    Benchmark::new(format!("function-{shell}"), title, parun)
        .add_tool("xargs with `bash -c`", "bash exported", MinSpeedup(1.6))
        .add_tool(
            "subshell loop baseline",
            format!("{shell} loop"),
            Unspecified,
        )
        .add_file(
            "loop",
            format!("{FUNCTION_DEFINITION}{}", build_subshell_loop(r#"f "$1""#)),
        )
        .require_program(shell)
        .add_file("f.sh", FUNCTION_DEFINITION)
        .add_file("exported", EXPORT_FUNCTION_SCRIPT)
        .generate_inputs(format!("seq {job_count}"))
        .expect_output("cat inputs")
        .set_round_count(3)
}

fn build_no_subshell_function(job_count: u64) -> Benchmark {
    const DEFINITION: &str = r#"f() { echo "$1"; }"#;
    const LOOPS: &str = r#"run_loop() { sed -n $1~2p inputs | while read -r line; do f "$line"; done; }
run_loop 1 & run_loop 2; wait"#;
    let job_count_text = format_count(job_count);
    let title = format!("a one-line bash function with `--no-subshell`, {job_count_text} jobs");
    let parun = r#"bash -c '. ./f.sh; eval "$(parun --init bash)"; parun -j2 --no-subshell f'"#;
    Benchmark::new("no-subshell", title, parun)
        .add_tool("two `while read` loops", "bash loops", MaxSlowdown(1.4))
        .add_file("f.sh", DEFINITION)
        .add_file("loops", format!("{DEFINITION}\n{LOOPS}\n"))
        .generate_inputs(format!("seq {job_count}"))
        .expect_output("cat inputs")
        .set_round_count(3)
}

/// Times only the parun call, because an interactive shell has already loaded its completions.
fn build_interactive_function(name: &str, job_count: u64, max_slowdown: f64) -> Benchmark {
    const SESSION_SCRIPT: &str = r#"
for file; do . "$file"; done
eval "$(parun --init bash)"
f() { echo "$1"; }
start=$EPOCHREALTIME
parun -j2 f < inputs > results || exit
echo "$start $EPOCHREALTIME" > timestamps
"#;
    let size = match job_count {
        1 => "one job".to_owned(),
        _ => format!("{} jobs", format_count(job_count)),
    };
    let title = format!("a function at a bash prompt with bash-completion, {size}");
    let clean_bash = "bash --norc -i session";
    Benchmark::new(name, title, format!("{clean_bash} {BASH_COMPLETION_PATH}"))
        .add_tool("from a clean bash", clean_bash, MaxSlowdown(max_slowdown))
        .require_program(BASH_COMPLETION_PATH)
        .add_file("session", SESSION_SCRIPT)
        .generate_inputs(format!("seq {job_count}"))
        .set_output_sink(OutputSink::Terminal)
        .filter_output("cat results")
        .expect_output("cat inputs")
}
