//! Formats counts, durations and rates.

use std::time::Duration;

/// Returns text such as "1 job" or "2 jobs".
pub fn format_count(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Formats `duration` with two or three significant digits.
pub fn format_duration(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..10 => format!("{:.1}s", duration.as_secs_f64()),
        _ => format_whole_seconds(duration),
    }
}

/// Omits fractions of a second, so that a redrawn value does not flicker.
pub fn format_whole_seconds(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Formats `byte_count` with a binary unit, as in "1.5G".
pub fn format_byte_count(byte_count: u64) -> String {
    let exponent = (byte_count.max(1).ilog2() / 10).min(4);
    let value = byte_count as f64 / (1_u64 << (10 * exponent)) as f64;
    let precision = usize::from(exponent > 0 && value < 10.0);
    format!(
        "{value:.precision$}{}",
        ["B", "K", "M", "G", "T"][exponent as usize]
    )
}

pub fn format_rate(per_second: f64) -> String {
    let (rate, unit) = [(per_second, "s"), (per_second * 60.0, "m")]
        .into_iter()
        .find(|&(rate, _)| rate >= 1.0)
        .unwrap_or((per_second * 3600.0, "h"));
    let precision = usize::from(rate < 10.0);
    format!("{rate:.precision$}/{unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_duration_selects_unit_by_magnitude() {
        let durations = [250, 1500, 75_000, 7_380_000].map(Duration::from_millis);
        let expected = ["250ms", "1.5s", "1m15s", "2h03m"];
        assert_eq!(durations.map(format_duration), expected);
    }

    #[test]
    fn format_rate_selects_unit_by_magnitude() {
        let expected = ["1234/s", "2.0/s", "30/m", "3.6/h"];
        assert_eq!([1234.5, 2.0, 0.5, 0.001].map(format_rate), expected);
    }
}
