//! Tests the parsers of option values.

use std::time::Duration;

use crate::cli::value_parsers::*;
use crate::config::{HaltCondition, HaltThreshold};
use crate::util::property_test::{check_property, generate_token_sequence};

#[track_caller]
fn assert_rejects<T>(parse_value: fn(&str) -> Result<T, &'static str>, texts: &[&str]) {
    for text in texts {
        assert!(parse_value(text).is_err(), "{text}");
    }
}

#[test]
fn duration_with_or_without_units_is_parsed() {
    for (text, millis) in [
        ("90", 90_000),
        (".5", 500),
        ("1.5s", 1500),
        ("2m", 120_000),
        ("1h30m", 5_400_000),
    ] {
        assert_eq!(
            parse_duration(text),
            Ok(Duration::from_millis(millis)),
            "{text}"
        );
    }
}

#[test]
fn duration_malformed_or_above_maximum_is_rejected() {
    assert_rejects(parse_duration, &["", "-1", "inf", "1e3", "2M", "200%"]);
    assert_rejects(parse_duration, &["999years", "99999999999999999999999"]);
}

#[test]
fn timeout_of_zero_is_rejected() {
    assert_rejects(parse_timeout, &["0s"]);
}

#[test]
fn rate_with_period_is_converted_to_start_interval() {
    for (text, millis) in [
        ("10/s", 100),
        ("30/m", 2000),
        ("0.5/h", 7_200_000),
        ("2/5s", 2500),
    ] {
        assert_eq!(
            parse_start_interval(text),
            Ok(Duration::from_millis(millis)),
            "{text}"
        );
    }
}

#[test]
fn rate_without_positive_count_and_period_is_rejected() {
    assert_rejects(
        parse_start_interval,
        &["10", "10/", "0/s", "/s", "1/0s", "1/x"],
    );
}

#[test]
fn size_with_suffix_uses_powers_of_1024() {
    assert_eq!(parse_size("1.5k"), Ok(1536));
    assert_eq!(parse_size("2GiB"), Ok(2 << 30));
    assert_eq!(parse_block_size("1G"), Ok(1 << 30));
}

#[test]
fn block_size_malformed_or_out_of_range_is_rejected() {
    assert_rejects(parse_block_size, &["0", "1025M", "M", "-1", "4X"]);
}

#[test]
fn concurrency_on_eight_cpus_resolves_to_slot_count() {
    for (text, expected) in [
        ("3", 3),
        ("50%", 4),
        ("-1", 7),
        ("+0", 8),
        ("0", usize::MAX),
    ] {
        let slot_count = parse_concurrency(text).unwrap().resolve_slot_count(|| 8);
        assert_eq!(slot_count, expected, "{text}");
    }
}

#[test]
fn concurrency_malformed_is_rejected() {
    assert_rejects(parse_concurrency, &["", "+2", "0%", "--1", "gzip"]);
}

#[test]
fn halt_condition_with_mode_and_threshold_is_parsed() {
    for (text, terminates_running_jobs, threshold) in [
        ("now,fail=2.5%", true, HaltThreshold::FailurePercentage(2.5)),
        ("soon,success=2", false, HaltThreshold::SuccessCount(2)),
    ] {
        let expected = HaltCondition {
            terminates_running_jobs,
            threshold,
        };
        assert_eq!(parse_halt_condition(text), Ok(expected));
    }
}

#[test]
fn halt_condition_without_valid_threshold_is_rejected() {
    assert_rejects(
        parse_halt_condition,
        &["now", "1", "soon,fail=0", "now,fail=101%", "now,success=5%"],
    );
}

#[test]
fn ssh_host_with_optional_slot_count_is_parsed() {
    let parse_fields = |text| parse_ssh_host(text).map(|host| (host.slot_count, host.destination));
    assert_eq!(parse_fields("8/me@a"), Ok((Some(8), Some("me@a".into()))));
    assert_eq!(parse_fields("2/:"), Ok((Some(2), None)));
    assert_eq!(
        parse_fields("ssh://a:22"),
        Ok((None, Some("ssh://a:22".into())))
    );
}

#[test]
fn ssh_host_malformed_or_with_leading_dash_is_rejected() {
    assert_rejects(
        parse_ssh_host,
        &["-v", "2/-v", " -v", "a b", "0/a", "x/a", "2/", ""],
    );
}

#[test]
fn value_parsers_with_any_text_stay_within_limits() {
    let tokens = "0,1,99999999999,.,/,%,-,s,h,y,G,é, ,:".split(',').collect();
    check_property(20_000, generate_token_sequence(tokens, 6), |tokens| {
        let text = tokens.concat();
        assert!(parse_duration(&text).unwrap_or_default() <= MAX_DURATION);
        assert!(parse_start_interval(&text).unwrap_or_default() <= MAX_DURATION);
        assert!(parse_block_size(&text).unwrap_or(1) as u64 <= MAX_BLOCK_BYTES);
        assert!(
            parse_concurrency(&text)
                .unwrap_or_default()
                .resolve_slot_count(|| 1)
                >= 1
        );
        let destination = parse_ssh_host(&text).ok().and_then(|host| host.destination);
        assert!(!destination.is_some_and(|name| name.starts_with('-')));
    });
}
