//! Polls for a condition, with a timeout.

use std::fs;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The default exceeds every wait in a passing test, even on a loaded machine. `PARUN_TEST_TIMEOUT`
/// replaces it, in seconds.
static TEST_TIMEOUT: LazyLock<Duration> = LazyLock::new(|| {
    Duration::from_secs(
        std::env::var("PARUN_TEST_TIMEOUT").map_or(90, |text| text.parse().unwrap()),
    )
});
const MIN_POLL_INTERVAL: Duration = Duration::from_micros(500);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Polls until `probe` returns a value. Panics with `description` after `TEST_TIMEOUT`.
#[track_caller]
pub fn wait_for_value<T>(description: &str, probe: impl FnMut() -> Option<T>) -> T {
    match try_wait_for_value(probe) {
        Some(value) => value,
        None => panic!("timed out waiting for {description}"),
    }
}

/// Polls until `probe` returns a value. Returns `None` after `TEST_TIMEOUT`.
pub fn try_wait_for_value<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start_time = Instant::now();
    while start_time.elapsed() < *TEST_TIMEOUT {
        if let Some(value) = probe() {
            return Some(value);
        }
        std::thread::sleep((start_time.elapsed() / 10).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL));
    }
    None
}

/// Returns the state code of `pid`, as `ps` prints it, or `None` if the process has exited.
pub fn get_process_state(pid: i32) -> Option<char> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (_, fields) = stat.rsplit_once(") ")?;
    fields.chars().next().filter(|state| !"ZX".contains(*state))
}

#[track_caller]
pub fn wait_until_exited(pid: i32) {
    wait_for_value(&format!("process {pid} to exit"), || {
        get_process_state(pid).is_none().then_some(())
    });
}

#[track_caller]
pub fn wait_until_stopped(pid: i32) {
    wait_for_value(&format!("process {pid} to stop"), || {
        (get_process_state(pid) == Some('T')).then_some(())
    });
}

/// Returns sh code that waits for the file `name` with no timeout, for a job that must not exit
/// unless the test releases or signals it. Other jobs call the `wait_for_file` command.
pub fn format_file_wait_loop(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.02; done")
}
