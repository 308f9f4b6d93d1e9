//! Reads timestamps from the file that `--events events` writes.

use crate::common::Sandbox;

/// Returns the `time` field, in seconds, of each event named `event_name`, in ascending order.
pub fn read_event_times(sandbox: &Sandbox, event_name: &str) -> Vec<f64> {
    let mut times: Vec<_> = sandbox
        .read_file("events")
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap())
        .filter(|event| event["event"] == event_name)
        .map(|event| event["time"].as_f64().unwrap())
        .collect();
    times.sort_by(f64::total_cmp);
    times
}
