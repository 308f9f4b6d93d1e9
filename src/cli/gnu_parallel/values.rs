//! Parses the values of GNU parallel's options. An error describes the values that are accepted.

use std::str::FromStr;
use std::time::Duration;

use bstr::ByteSlice;

use crate::cli::value_parsers::MAX_DURATION;
use crate::config::{Concurrency, HaltCondition, HaltThreshold};
use crate::runtime_pool::get_cpu_count;

pub type ValueResult<T> = Result<T, &'static str>;

pub fn parse_number<T: FromStr>(text: &[u8]) -> Option<T> {
    text.to_str().ok()?.trim().parse().ok()
}

/// Splits `text` after its leading digits and decimal points.
fn split_decimal(text: &[u8]) -> Option<(f64, &[u8])> {
    let (digits, suffix) =
        text.split_at(text.find_not_byteset("0123456789.").unwrap_or(text.len()));
    Some((parse_number(digits)?, suffix))
}

/// A lowercase unit is a power of 1000. An uppercase unit, or one with `i`, is a power of 1024.
pub fn parse_size(text: &[u8]) -> ValueResult<usize> {
    const MESSAGE: &str = "expected a number with an optional unit, such as 100, 10k or 1M";
    let factor = match split_decimal(text).ok_or(MESSAGE)? {
        (number, []) => number,
        (number, [unit, suffix @ ..]) if matches!(suffix, [] | [b'i' | b'I']) => {
            let index = b"kmgtp"
                .find_byte(unit.to_ascii_lowercase())
                .ok_or(MESSAGE)?;
            let is_decimal = unit.is_ascii_lowercase() && suffix.is_empty();
            number * f64::powi(if is_decimal { 1000.0 } else { 1024.0 }, index as i32 + 1)
        }
        _ => return Err(MESSAGE),
    };
    Ok(factor as usize)
}

/// Parses a sum such as `1h30m` or `0.5`. Returns `None` for 0, which disables the option.
pub fn parse_duration(mut text: &[u8]) -> ValueResult<Option<Duration>> {
    const MESSAGE: &str = "expected a duration such as 0.5, 30s or 1h30m; \
                           percentages and 'auto' are not supported";
    let mut seconds = 0.0;
    while !text.is_empty() {
        let (number, suffix) = split_decimal(text).ok_or(MESSAGE)?;
        seconds += number
            * match suffix.first().map(u8::to_ascii_lowercase) {
                None | Some(b's') => 1.0,
                Some(b'm') => 60.0,
                Some(b'h') => 3600.0,
                Some(b'd') => 86400.0,
                _ => return Err(MESSAGE),
            };
        text = suffix.get(1..).unwrap_or_default();
    }
    let duration = Duration::try_from_secs_f64(seconds).or(Err(MESSAGE))?;
    Ok((!duration.is_zero()).then(|| duration.min(MAX_DURATION)))
}

pub fn parse_concurrency(text: &[u8]) -> ValueResult<Concurrency> {
    let concurrency = match text {
        [b'+', count @ ..] => parse_number(count)
            .map(|count| Concurrency::Exactly(get_cpu_count().saturating_add(count))),
        [b'-', count @ ..] => parse_number(count).map(Concurrency::CpuCountMinus),
        [percentage @ .., b'%'] => parse_number::<f64>(percentage).map(|percentage| {
            let slot_count = (get_cpu_count() as f64 * percentage / 100.0).ceil();
            Concurrency::Exactly((slot_count as usize).max(1))
        }),
        _ => parse_number(text).map(|count| match count {
            0 => Concurrency::Unlimited,
            count => Concurrency::Exactly(count),
        }),
    };
    concurrency.ok_or("expected N, +N, -N or N%; a file name or an expression is not supported")
}

/// Returns `None` for `never`.
pub fn parse_halt_condition(text: &[u8]) -> ValueResult<Option<HaltCondition>> {
    const MESSAGE: &str =
        "expected never, or now or soon with fail=N, fail=N%, success=N or done=N";
    let text = match text {
        b"0" | b"never" => return Ok(None),
        b"1" => b"soon,fail=1".to_vec(),
        b"2" => b"now,fail=1".to_vec(),
        b"-1" => b"soon,success=1".to_vec(),
        b"-2" => b"now,success=1".to_vec(),
        [b'0'..=b'9', .., b'%'] => [b"soon,fail=", text].concat(),
        _ => text.to_vec(),
    };
    let (timing, condition) = text.split_once_str(",").ok_or(MESSAGE)?;
    let parse_count = |count| {
        parse_number(count)
            .filter(|&count| count > 0)
            .ok_or(MESSAGE)
    };
    let threshold = match condition.split_once_str("=").ok_or(MESSAGE)? {
        (b"fail", [percentage @ .., b'%']) => {
            HaltThreshold::FailurePercentage(parse_number(percentage).ok_or(MESSAGE)?)
        }
        (b"fail", count) => HaltThreshold::FailureCount(parse_count(count)?),
        (b"success", count) => HaltThreshold::SuccessCount(parse_count(count)?),
        (b"done", count) => HaltThreshold::CompletionCount(parse_count(count)?),
        _ => return Err(MESSAGE),
    };
    let terminates_running_jobs = match timing {
        b"now" => true,
        b"soon" => false,
        _ => return Err(MESSAGE),
    };
    Ok(Some(HaltCondition {
        terminates_running_jobs,
        threshold,
    }))
}

/// Replaces `\t`, `\n`, `\r`, and octal and hexadecimal escapes. Other backslashes are literal.
pub fn unescape_text(mut text: &[u8]) -> Vec<u8> {
    let parse_code = |digits: &[u8], max_length: usize, radix: u32| {
        let digits = digits.iter().take(max_length);
        let digits: Vec<u32> = digits
            .map_while(|&byte| char::from(byte).to_digit(radix))
            .collect();
        let code = digits.iter().fold(0, |code, digit| code * radix + digit);
        (code as u8, digits.len())
    };
    let mut output = Vec::new();
    loop {
        let (byte, length) = match text {
            [] => return output,
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                let (byte, digit_count) = parse_code(&text[2..], 2, 16);
                (byte, digit_count + 2)
            }
            [b'\\', b'0'..=b'7', ..] => {
                let (byte, digit_count) = parse_code(&text[1..], 3, 8);
                (byte, digit_count + 1)
            }
            [byte, ..] => (*byte, 1),
        };
        output.push(byte);
        text = &text[length..];
    }
}
