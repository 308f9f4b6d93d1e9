//! The command lines of `--workdir`, `--repeat`, `--each-host`, `--record-start` and `--tty`.

use super::fake_environment::FakeEnvironment;
use super::support::{assert_parses_as, assert_usage_errors, parse_config};

#[test]
fn repeat_uses_all_words_before_separator_as_command() {
    assert_parses_as(&[
        ("--repeat 3 ./test.sh -v", "./test.sh -v < nothing"),
        ("--repeat 3 make check", "make check < nothing"),
        ("--repeat 3 'date | cat'", "CODE < nothing"),
        ("--repeat 3 -s date", "CODE < nothing"),
        ("--repeat 3 -s date a b", "CODE < a b"),
        ("--repeat 3 echo x ::: a b", "echo x @ < a b"),
        ("--repeat 3 -a - echo x", "echo x @ < stdin"),
        ("--repeat 3 -0 echo x", "echo x @ < stdin"),
        ("--repeat 3 --commands", "INPUT_AS_CODE < stdin"),
    ]);
}

#[test]
fn workdir_with_input_placeholder_prevents_appending() {
    assert_parses_as(&[
        ("--workdir {} git status ::: a b", "git status < a b"),
        ("--workdir {//} make ::: a", "make < a"),
        ("--workdir {} 'make | cat' ::: a", "CODE < a"),
        ("--workdir out touch ::: a", "touch @ < a"),
        ("--workdir slot{%} touch ::: a", "touch @ < a"),
    ]);
}

#[test]
fn remote_workdir_applies_to_agent_unless_it_has_placeholder() {
    let config = parse_config("--ssh a --workdir /data echo ::: x");
    assert_eq!(config.task.working_directory, None);
    assert_eq!(
        config.remote.unwrap().working_directory,
        Some("/data".into())
    );
    let config = parse_config("--ssh a --workdir {} make ::: x");
    assert!(config.task.working_directory.is_some());
    assert_eq!(config.remote.unwrap().working_directory, None);
}

#[test]
fn tty_accepts_concurrency_of_one() {
    assert_parses_as(&[("--tty -j1 vim ::: a", "vim @ < a")]);
}

#[test]
fn conflicting_options_are_usage_errors() {
    assert_usage_errors(&[
        ("--repeat 2 echo {}", "without an input source"),
        ("--repeat 2 --save out/{} date", "without an input source"),
        ("--repeat 2 -n 2 date", "requires inputs"),
        ("--workdir {} -X make ::: a", "--workdir is one directory"),
        ("--workdir {} --worker cat ::: a", "no placeholder but {%}"),
        ("--workdir {} --pipe cat", "with --pipe"),
        ("--record-start x cat ::: a", "--pipe"),
        ("--pipe --csv --record-start x cat", "defines the records"),
        ("--each-host uptime", "--ssh or --slurm"),
        (
            "--ssh a --each-host --resume j -X rm ::: x",
            "without a host",
        ),
        ("--tty -j2 vim ::: a", "one job at a time"),
        ("--tty --save {}.out vim ::: a", "not captured"),
        ("--tty --ssh a vim ::: a", "no terminal"),
    ]);
}

#[test]
fn option_of_other_tool_names_equivalent() {
    assert_usage_errors(&[
        ("-N0 date ::: 1 2", "--repeat N"),
        ("--recstart x cat", "--record-start STR"),
        ("-o vim ::: a", "--tty"),
        ("--chdir x make", "--workdir DIR"),
        ("--nonall uptime", "--each-host"),
        ("--newer make", "--target TEMPLATE"),
        ("--threads 4 make", "-j N"),
    ]);
}

#[test]
fn unknown_option_has_suggestion_only_if_misspelled() {
    assert_usage_errors(&[
        ("--timeuot 1 make", "'--timeout'"),
        ("--keep make", "'--keep-order'"),
        ("--failfast make", "'--fail-fast'"),
    ]);
    for option in ["--never", "--shards", "--reverse"] {
        let message = FakeEnvironment::default().get_error_message(&format!("{option} make"));
        assert!(!message.contains("similar"), "{message}");
    }
}
