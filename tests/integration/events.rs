//! `--events`: the JSON Lines event stream.

use std::fs::File;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::common::{CommandRunner, Sandbox, Signal, run_as_program_and_shell_code};

/// Reads the file `events`, and returns one array of the values of `field_names` for each event
/// named `event_name`.
fn read_event_fields(sandbox: &Sandbox, event_name: &str, field_names: &[&str]) -> Value {
    let select_fields = |event: Value| -> Value {
        field_names
            .iter()
            .map(|name| event.get(name).unwrap().clone())
            .collect()
    };
    sandbox
        .read_file("events")
        .lines()
        .map(parse_event)
        .filter(|event| event["event"] == event_name)
        .map(select_fields)
        .collect()
}

fn parse_event(line: &str) -> Value {
    serde_json::from_str(line).unwrap()
}

#[test]
fn run_with_retry_emits_complete_lifecycle() {
    run_as_program_and_shell_code("echo $1; printf error >&2; exit $1", |sandbox, job| {
        let parun = sandbox.spawn_sh(&format!(
            "parun --slots gpu --retries 1 --events events {job} 0 3"
        ));
        let pid = parun.get_pid();
        parun.wait_for_exit().assert_exit_code(1);
        let read_fields =
            |event_name, field_names: &[&str]| read_event_fields(sandbox, event_name, field_names);
        assert_eq!(
            read_fields("run_started", &["version", "pid", "total"]),
            json!([[1, pid, 2]])
        );
        assert_eq!(
            read_fields("job_started", &["job", "attempt", "input", "slot", "host"]),
            json!([
                [1, 1, ["0"], "gpu", null],
                [2, 1, ["3"], "gpu", null],
                [2, 2, ["3"], "gpu", null]
            ])
        );
        let output_events = read_fields("output", &["job", "stream", "line", "newline"]);
        assert_eq!(output_events[0], json!([1, "stdout", "0", true]));
        assert_eq!(output_events[1], json!([1, "stderr", "error", false]));
        assert_eq!(
            read_fields("job_ended", &["job", "outcome", "will_retry", "status"]),
            json!([
                [1, "succeeded", false, 0],
                [2, "failed", true, 3],
                [2, "failed", false, 3]
            ])
        );
        assert_eq!(
            read_fields("run_ended", &["status", "succeeded", "failed", "not_run"]),
            json!([[1, 1, 1, 0]])
        );
    });
}

#[test]
fn job_started_contains_command_and_pid() {
    let sandbox = Sandbox::with_script("job", "echo $$");
    let stdout = sandbox
        .run_sh("parun --events events ./job 'a b'")
        .assert_success();
    let pid: i32 = stdout.trim().parse().unwrap();
    assert_eq!(
        read_event_fields(&sandbox, "job_started", &["command", "pid"]),
        json!([["./job 'a b'", pid]])
    );
}

#[test]
fn fifo_receives_events_before_and_after_sigterm() {
    // If events were buffered, the job would time out and the assertions on the signal would fail.
    run_as_program_and_shell_code("echo hello; wait_for_file absent", |sandbox, job| {
        sandbox.run_sh("mkfifo fifo").assert_success();
        let parun = sandbox.spawn_sh(&format!("parun -j1 --events fifo {job} a b"));
        let reader = BufReader::new(File::open(sandbox.get_path("fifo")).unwrap());
        let mut events = reader.lines().map(|line| parse_event(&line.unwrap()));
        assert_eq!(events.next().unwrap()["event"], "run_started");
        assert_eq!(events.next().unwrap()["event"], "job_started");
        assert_eq!(events.next().unwrap()["line"], "hello");

        parun.send_signal(Signal::TERM);
        let job_ended = events.find(|event| event["event"] == "job_ended").unwrap();
        assert_eq!(job_ended["outcome"], "interrupted");
        let run_ended = events.next().unwrap();
        assert_eq!(
            json!([
                run_ended["status"],
                run_ended["signal"],
                run_ended["not_run"]
            ]),
            json!([null, 15, 1])
        );
    });
}

#[test]
fn file_descriptor_is_appended_to_and_not_inherited_by_jobs() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("echo {} >events; parun --events /dev/fd/3 test ! -e ::: /dev/fd/3 3>>events")
        .assert_success();
    let events = sandbox.read_file("events");
    assert!(
        events.starts_with("{}\n{\"event\":\"run_started\""),
        "{events}"
    );
}

#[test]
fn closed_file_descriptor_is_rejected() {
    Sandbox::new()
        .run_sh("parun --events /dev/fd/9 true a")
        .assert_exit_code(2)
        .assert_stderr_contains("cannot write events to /dev/fd/9");
}

#[test]
fn invalid_utf8_is_encoded_as_hex() {
    let sandbox = Sandbox::new();
    sandbox
        .build_parun_command(["--events", "events", "echo"])
        .run_with_stdin(b"a\xff\n")
        .assert_success();
    assert_eq!(
        read_event_fields(&sandbox, "job_started", &["input"]),
        json!([[[{"hex": "61ff"}]]])
    );
    assert_eq!(
        read_event_fields(&sandbox, "output", &["line"]),
        json!([[{"hex": "61ff"}]])
    );
}

#[test]
fn long_line_is_split_into_multiple_events() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh(r#"parun --events events -s 'head -c $1 /dev/zero | tr "\0" x; echo' 1500000"#)
        .assert_success();
    let chunks = read_event_fields(&sandbox, "output", &["line"]);
    let get_chunk_length = |index: usize| chunks[index][0].as_str().unwrap().len();
    assert_eq!(get_chunk_length(0) + get_chunk_length(1), 1_500_000);
    assert_eq!(
        read_event_fields(&sandbox, "output", &["newline"]),
        json!([[false], [true]])
    );
}

#[test]
fn job_ended_after_timeout_contains_outcome_signal_and_wall_time() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --timeout 0.1 --events events sleep 200")
        .assert_exit_code(1);
    assert_eq!(
        read_event_fields(&sandbox, "job_ended", &["outcome", "signal"]),
        json!([["timed_out", 15]])
    );
    let wall_times = read_event_fields(&sandbox, "job_ended", &["wall"]);
    assert!(wall_times[0][0].as_f64().unwrap() >= 0.1, "{wall_times}");
}

#[test]
fn resumed_job_is_counted_only_in_run_ended() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("parun --resume journal sleep 0")
        .assert_success();
    sandbox
        .run_sh("parun --resume journal --timeout 0.1 --events events sleep 0 200")
        .assert_exit_code(1);
    assert_eq!(
        read_event_fields(&sandbox, "job_ended", &["job"]),
        json!([[2]])
    );
    assert_eq!(
        read_event_fields(&sandbox, "run_ended", &["resumed", "failed"]),
        json!([[1, 1]])
    );
}

#[test]
fn job_ended_contains_peak_memory_and_cpu_time() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh(
            "parun --events events dd if=/dev/zero of=/dev/null count=1 status=none bs={} ::: 64M",
        )
        .assert_success();
    let usage = read_event_fields(&sandbox, "job_ended", &["peak_memory", "cpu"]);
    assert!(
        (64 << 20..80 << 20).contains(&usage[0][0].as_u64().unwrap()),
        "{usage}"
    );
    assert!(usage[0][1].as_f64().unwrap() > 0.0, "{usage}");
}

#[test]
fn peak_memory_is_null_if_parun_uses_more_than_job() {
    let sandbox = Sandbox::new();
    sandbox
        .run_sh("head -c 30M /dev/zero | parun --events events --pipe --block 32M true")
        .assert_success();
    assert_eq!(
        read_event_fields(&sandbox, "job_ended", &["peak_memory"]),
        json!([[null]])
    );
}

#[test]
fn input_field_represents_every_input_kind() {
    let sandbox = Sandbox::new();
    sandbox.write_file("list", "a\nb\n");
    for (arguments, expected_inputs) in [
        ("true ::: a ::: 1 2", json!([[["a", "1"]], [["a", "2"]]])),
        ("-n2 true a b c", json!([[["a", "b"]], [["c"]]])),
        ("--pipe -a list cat", json!([[[]]])),
        ("--worker -a list cat", json!([[["a"]], [["b"]]])),
        (
            "-s '[ $1 = b ] || parun_add b' a",
            json!([[["a"]], [["b"]]]),
        ),
    ] {
        sandbox
            .run_sh(&format!("parun -j1 --events events {arguments}"))
            .assert_success();
        for event_name in ["job_started", "job_ended"] {
            let inputs = read_event_fields(&sandbox, event_name, &["input"]);
            assert_eq!(inputs, expected_inputs, "{event_name}: {arguments}");
        }
    }
}
