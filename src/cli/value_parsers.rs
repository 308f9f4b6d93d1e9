//! Parses option values: counts, durations, sizes, rates and hosts.

use std::num::NonZeroUsize;
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use bstr::{ByteSlice, ByteVec};
use clap::builder::{OsStringValueParser, TypedValueParser};

use super::shell_syntax::is_variable_name;
use crate::config::{Concurrency, HaltCondition, HaltThreshold, SshHost};
use crate::util::quantity::parse_decimal;
pub use crate::util::quantity::parse_size;

/// The error describes the accepted values.
type ParseResult<T> = Result<T, &'static str>;

/// clap's derive macro treats this alias as one value, but `Vec<u8>` as a list of values.
pub type ByteString = Vec<u8>;

/// Adding a longer duration to a timestamp could overflow.
pub const MAX_DURATION: Duration = Duration::from_hours(100 * 365 * 24);
pub const MAX_BLOCK_BYTES: u64 = 1 << 30;

/// Parses an integer greater than 0, and rejects a sign.
fn parse_positive_integer(text: &str) -> Option<usize> {
    text.parse()
        .ok()
        .filter(|&number| number > 0 && !text.starts_with('+'))
}

pub fn parse_nonzero_count(text: &str) -> ParseResult<NonZeroUsize> {
    text.parse().or(Err("expected an integer, 1 or more"))
}

pub fn parse_retry_count(text: &str) -> ParseResult<u32> {
    text.parse()
        .or(Err("expected a non-negative integer, as in --retries 2"))
}

pub fn parse_exit_code(text: &str) -> ParseResult<u8> {
    text.parse()
        .or(Err("expected exit codes from 0 to 255, as in 0,1"))
}

pub fn parse_duration(text: &str) -> ParseResult<Duration> {
    let duration = match parse_decimal(text) {
        Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        // humantime parses `M` as months.
        None if text.contains('M') => None,
        None => humantime::parse_duration(text).ok(),
    };
    match duration {
        Some(duration) if duration <= MAX_DURATION => Ok(duration),
        Some(_) => Err("the limit is 100 years"),
        None => Err("expected a duration such as 90, 1.5s, 200ms, 2m or 1h30m"),
    }
}

pub fn parse_timeout(text: &str) -> ParseResult<Duration> {
    match parse_duration(text)? {
        Duration::ZERO => Err("the timeout must be greater than 0; for no limit, omit the option"),
        duration => Ok(duration),
    }
}

/// Parses a rate such as `10/s` or `3/5m`, and returns the interval between two job starts.
pub fn parse_start_interval(text: &str) -> ParseResult<Duration> {
    let parse_interval = || {
        let (start_count, period) = text.split_once('/')?;
        let period = parse_duration(period)
            .or_else(|_| parse_duration(&format!("1{period}")))
            .ok()?;
        let seconds = period.as_secs_f64() / parse_decimal(start_count)?;
        let interval = Duration::try_from_secs_f64(seconds).ok()?;
        (!text.ends_with('/') && !period.is_zero() && interval <= MAX_DURATION).then_some(interval)
    };
    parse_interval().ok_or("expected a positive rate, such as 10/s, 30/m or 100/h")
}

pub fn parse_block_size(text: &str) -> ParseResult<usize> {
    match parse_size(text)? {
        byte_count @ 1..=MAX_BLOCK_BYTES => Ok(byte_count as usize),
        _ => Err("the block size must be from 1 byte to 1G"),
    }
}

pub fn parse_concurrency(text: &str) -> ParseResult<Concurrency> {
    let concurrency = if text == "0" {
        Some(Concurrency::Unlimited)
    } else if let Some(percentage) = text.strip_suffix('%') {
        parse_positive_integer(percentage).map(Concurrency::CpuPercentage)
    } else if text == "+0" || text == "-0" {
        Some(Concurrency::CpuCountMinus(0))
    } else if let Some(unused_cpu_count) = text.strip_prefix('-') {
        parse_positive_integer(unused_cpu_count).map(Concurrency::CpuCountMinus)
    } else {
        parse_positive_integer(text).map(Concurrency::Exactly)
    };
    concurrency.ok_or(
        "expected a number, a percentage of the CPUs (50%), the CPU count minus N (-1), \
         or 0 for the system limit",
    )
}

pub fn parse_halt_condition(text: &str) -> ParseResult<HaltCondition> {
    let parse_fields = || {
        let (mode, threshold) = text.split_once(',')?;
        let terminates_running_jobs = match mode {
            "now" => true,
            "soon" => false,
            _ => return None,
        };
        let (outcome, limit) = threshold.split_once('=')?;
        let threshold = match (outcome, limit.strip_suffix('%')) {
            ("fail", Some(percentage)) => HaltThreshold::FailurePercentage(
                parse_decimal(percentage).filter(|&value| value > 0.0 && value <= 100.0)?,
            ),
            ("fail", None) => HaltThreshold::FailureCount(parse_positive_integer(limit)? as u64),
            ("success", None) => HaltThreshold::SuccessCount(parse_positive_integer(limit)? as u64),
            ("done", None) => HaltThreshold::CompletionCount(parse_positive_integer(limit)? as u64),
            _ => return None,
        };
        Some(HaltCondition {
            terminates_running_jobs,
            threshold,
        })
    };
    parse_fields()
        .ok_or("expected soon or now, then fail=N, fail=N%, success=N or done=N, as in now,fail=1")
}

/// Returns a parser for a non-empty byte string.
pub fn build_non_empty_parser() -> impl TypedValueParser<Value = ByteString> {
    OsStringValueParser::new().try_map(|text| match text.is_empty() {
        true => Err("expected a non-empty string"),
        false => Ok(text.into_vec()),
    })
}

/// Returns a parser for a non-empty byte string with backslash escapes.
pub fn build_delimiter_parser() -> impl TypedValueParser<Value = ByteString> {
    build_non_empty_parser().map(|bytes| match bytes.to_str() {
        Ok(text) => Vec::unescape_bytes(text),
        Err(_) => bytes,
    })
}

pub fn parse_slot_name(text: &str) -> ParseResult<String> {
    match text.trim() {
        "" => Err("a slot name cannot be empty"),
        name => Ok(name.to_owned()),
    }
}

pub fn parse_variable_name(text: &str) -> ParseResult<String> {
    match is_variable_name(text.as_bytes()) {
        true => Ok(text.to_owned()),
        false => Err("expected the name of an environment variable; \
            to set one, prefix the command with NAME=value"),
    }
}

/// Parses `host`, `8/host`, or `:` for the local machine.
pub fn parse_ssh_host(text: &str) -> ParseResult<SshHost> {
    let text = text.trim();
    let (slot_count, name) = match text.split_once('/') {
        // A prefix that ends with `:` is a URL scheme, as in `ssh://host`.
        Some((prefix, name)) if !prefix.ends_with(':') => {
            let slot_count = parse_positive_integer(prefix)
                .ok_or("expected 1 or more slots before the /, as in 8/host")?;
            (Some(slot_count), name)
        }
        _ => (None, text),
    };
    if name.is_empty() {
        return Err("the host name is missing");
    }
    if name.starts_with('-') || name.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(
            "a host cannot start with - or contain whitespace; pass ssh options with --ssh-command",
        );
    }
    Ok(SshHost {
        destination: (name != ":").then(|| name.to_owned()),
        slot_count,
    })
}
