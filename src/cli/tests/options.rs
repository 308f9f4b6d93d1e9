//! Tests that options set their `Config` fields, or are usage errors with a reason.

use std::assert_matches;
use std::time::Duration;

use super::fake_environment::FakeEnvironment;
use super::support::{assert_usage_errors, parse_config};
use crate::config::*;

#[test]
fn short_options_in_bundle_set_each_field() {
    let config = parse_config("-kqP3 cmd x");
    assert_eq!(config.concurrency, Concurrency::Exactly(3));
    assert!(config.display.keep_order);
    assert_eq!(config.display.message_level, MessageLevel::Quiet);
}

#[test]
fn negating_options_disable_tag_and_progress() {
    let display = parse_config("--tag --no-tag --progress=never cmd x").display;
    assert_eq!((display.tag, display.progress), (Some(false), Some(false)));
}

#[test]
fn failure_options_set_scheduling_policy() {
    let policy = parse_config("--timeout 1m --retries 2 --fail-fast --ok-status 0,1 cmd x").policy;
    assert_eq!(policy.timeout, Some(Duration::from_mins(1)));
    assert_eq!(policy.retries, 2);
    assert_eq!(
        policy.halt_conditions[0].threshold,
        HaltThreshold::FailureCount(1)
    );
    assert_eq!(policy.success_exits.exit_codes, [0, 1]);
}

#[test]
fn then_option_sets_shell_code() {
    assert_eq!(parse_config("--then cat cmd x").then.unwrap().text, b"cat");
}

#[test]
fn ssh_options_set_remote_config() {
    let remote = parse_config("--ssh a,2/: --env A,B --send {} cmd x")
        .remote
        .unwrap();
    assert_eq!(remote.forwarded_variables, ["A", "B"]);
    assert_matches!(remote.transport, RemoteTransport::Ssh { hosts, .. } if hosts.len() == 2);
}

#[test]
fn slurm_option_takes_value_only_after_equals_sign() {
    let parse_salloc_options =
        |command_line| match parse_config(command_line).remote.unwrap().transport {
            RemoteTransport::Slurm { options } => options,
            transport => panic!("expected RemoteTransport::Slurm, got {transport:?}"),
        };
    assert_eq!(
        parse_salloc_options("--slurm='-N4 -t 30' cmd x"),
        ["-N4", "-t", "30"]
    );
    assert!(parse_salloc_options("--slurm cmd x").is_empty());
}

#[test]
fn input_options_select_input_shape() {
    let parse_shape = |command_line| parse_config(command_line).inputs.shape;
    assert_matches!(
        parse_shape(r"-d '\t' -n2 echo"),
        InputShape::List {
            source: InputSource::Stream(_, RecordSeparator::Delimiter(delimiter)),
            batch: Some(_),
        } if delimiter == b"\t"
    );
    assert_matches!(
        parse_shape("--pipe --csv -n5 wc"),
        InputShape::Blocks {
            record_format: BlockRecords::Csv,
            size: BlockSize::Records(5),
            has_header: false,
            ..
        }
    );
    assert_matches!(
        parse_shape("--colsep , echo {2}"),
        InputShape::Columns { .. }
    );
}

#[test]
fn named_placeholder_with_jsonl_sets_column_names() {
    assert_eq!(
        parse_config("--jsonl echo {id}").inputs.column_names,
        ["id"]
    );
}

#[test]
fn jobs_variable_sets_concurrency_unless_option_overrides_it() {
    let environment = FakeEnvironment::from_variables(&[("PARUN_JOBS", "50%")]);
    for (command_line, expected) in [
        ("cmd", Concurrency::CpuPercentage(50)),
        ("-j1 -j5 cmd", Concurrency::Exactly(5)),
        ("--slots a,a,b cmd", Concurrency::Exactly(3)),
    ] {
        assert_eq!(environment.parse_config(command_line).concurrency, expected);
    }
}

#[test]
fn jobs_variable_with_invalid_value_is_usage_error() {
    let environment = FakeEnvironment::from_variables(&[("PARUN_JOBS", "many")]);
    assert!(
        environment
            .get_error_message("cmd")
            .starts_with("PARUN_JOBS is 'many'")
    );
}

#[test]
fn conflicting_options_are_reported_as_typed() {
    assert_usage_errors(&[
        ("-P2 --slots a cmd", "--slots cannot be used with -P"),
        ("-X cmd ::: a ::: b", "-X cannot be used with several lists"),
        ("-n2 --csv cmd", "-n cannot be used with the rows"),
        (
            "--pipe cmd ::: a",
            "--pipe cannot be used with inputs on the command line",
        ),
        ("--output raw -k cmd", "--output raw cannot be used with -k"),
        ("--slots a --ssh 2/h cmd", "8/host"),
        ("--send {} cmd", "--send requires --ssh"),
        ("-a x -a y cmd", "one file"),
    ]);
}

#[test]
fn option_with_invalid_syntax_or_value_suggests_fix() {
    assert_usage_errors(&[
        ("-k --xargs cmd", "first argument"),
        ("--timeout soon cmd", "1h30m"),
        ("-j", "value is required"),
        ("--progress never cmd", "--progress=never"),
        ("-dry-run rm", "two dashes: --dry-run"),
        ("--retries cmd a", "as in --retries 2"),
        ("--ok-status 0,x cmd", "as in 0,1"),
        ("--prll cmd", "--prll requires --init"),
        ("--resume gzip {} ::: a", "--resume FILE gzip"),
    ]);
}

#[test]
fn unknown_option_suggests_alternative() {
    assert_usage_errors(&[
        ("-0r rm", "omit it"),
        ("--jl=x cmd", "--resume"),
        ("--slurm '-N4 -t 30' cmd", "--slurm='"),
        ("--resume --jl x cmd", "keeps a journal"),
        ("--retry 2 cmd", "--retries N"),
        ("-Shost cmd", "--ssh"),
        ("--timeuot 1 cmd", "--timeout"),
    ]);
}
