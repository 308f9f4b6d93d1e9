//! Tests that likely mistakes are usage errors with valid suggestions, and other command lines pass.

use super::fake_environment::FakeEnvironment;
use super::support::parse_config;
use crate::cli::environment::StdinPipe;

/// Returns the command lines that the usage error suggests, and asserts that each is valid.
#[track_caller]
fn list_suggestions(environment: &FakeEnvironment, command_line: &str) -> Vec<String> {
    let message = environment.get_error_message(command_line);
    let suggestions: Vec<String> = message
        .lines()
        .filter_map(|line| line.strip_prefix("    ")?.split_once("parun "))
        .map(|(_, args)| args.to_owned())
        .collect();
    for suggestion in &suggestions {
        environment.parse_config(suggestion);
    }
    suggestions
}

#[track_caller]
fn list_default_suggestions(command_line: &str) -> Vec<String> {
    list_suggestions(&FakeEnvironment::default(), command_line)
}

fn build_terminal_environment() -> FakeEnvironment {
    FakeEnvironment {
        is_stdin_terminal: true,
        ..FakeEnvironment::default()
    }
}

fn build_dev_null_environment() -> FakeEnvironment {
    FakeEnvironment {
        is_stdin_dev_null: true,
        ..FakeEnvironment::default()
    }
}

fn build_pipe_environment(stdin_pipe: StdinPipe) -> FakeEnvironment {
    FakeEnvironment {
        stdin_pipe,
        ..FakeEnvironment::default()
    }
}

fn format_long_input_list() -> String {
    let paths: Vec<String> = (0..20_000).map(|number| format!("{number}.log")).collect();
    paths.join(" ")
}

#[test]
fn option_before_files_suggests_separator_or_stdin() {
    assert_eq!(
        list_default_suggestions("--caller bash -k gzip -9 a.log b.log"),
        ["-k gzip -9 ::: a.log b.log", "-a - -k gzip -9 a.log b.log"]
    );
}

#[test]
fn parun_option_after_files_suggests_moving_it_first() {
    assert_eq!(
        list_default_suggestions("flip.sh a.log b.log -j 4")[..2],
        [
            "-j 4 flip.sh a.log b.log",
            "flip.sh {} -j 4 ::: a.log b.log"
        ]
    );
    assert_eq!(
        list_default_suggestions("gzip -9 a.log -j4")[0],
        "-j4 gzip -9 ::: a.log"
    );
    assert_eq!(
        list_default_suggestions("-s code a.log -k")[0],
        "-k -s code a.log"
    );
}

#[test]
fn wrapper_program_in_plain_form_suggests_separator() {
    assert_eq!(
        list_default_suggestions("python3.12 lint.py a.py b.py"),
        [
            "python3.12 lint.py ::: a.py b.py",
            "python3.12 ::: lint.py a.py b.py"
        ]
    );
    assert_eq!(
        list_default_suggestions("timeout 5 cat a.log")[0],
        "timeout 5 cat ::: a.log"
    );
}

#[test]
fn wrapper_program_as_worker_suggests_stdin() {
    assert_eq!(
        list_default_suggestions("--worker python a.py"),
        ["-a - --worker python a.py"]
    );
}

#[test]
fn argument_before_glob_suggests_separator() {
    assert_eq!(
        list_default_suggestions("grep ERROR a.log b.log")[0],
        "grep ERROR ::: a.log b.log"
    );
    assert_eq!(
        list_default_suggestions("sed s/a/b/ a.log b.log")[0],
        "sed s/a/b/ ::: a.log b.log"
    );
}

#[test]
fn lints_on_correct_command_lines_report_nothing() {
    let environment = build_terminal_environment();
    for command_line in [
        "echo a b c",
        "python a.py",
        "'python lint.py' a.py b.py",
        "lint.py a.py b.py",
        "flip.sh '*.png' a.log b.log",
        "flip.sh a.log missing b.log",
        "cat d/missing d/a.log d/b.log",
        "make all src docs",
        "rm -dash a.log b.log",
        "-a - echo",
        "echo :::: -",
    ] {
        assert_eq!(
            environment.parse_config(command_line).unread_stdin_hint,
            None
        );
    }
}

#[test]
fn direct_pipe_with_argument_inputs_suggests_either_source() {
    assert_eq!(
        list_suggestions(&build_pipe_environment(StdinPipe::Direct), "echo hello"),
        ["-a - echo hello", "echo ::: hello"]
    );
}

#[test]
fn pipe_of_unknown_origin_with_argument_inputs_sets_hint() {
    let config = build_pipe_environment(StdinPipe::UnknownOrigin).parse_config("echo hello");
    let expected = build_pipe_environment(StdinPipe::Direct).get_error_message("echo hello");
    assert_eq!(config.unread_stdin_hint, Some(expected));
}

#[test]
fn terminal_as_implicit_input_source_suggests_explicit_sources() {
    let environment = build_terminal_environment();
    assert_eq!(
        list_suggestions(&environment, "gzip -9"),
        ["gzip -9 ::: INPUT...", "-a FILE gzip -9", "-a - gzip -9"]
    );
    assert_eq!(
        list_suggestions(&environment, "cp {} x a.log b.log")[0],
        "cp {} x ::: a.log b.log"
    );
    assert_eq!(list_suggestions(&environment, "--pipe wc").len(), 2);
}

#[test]
fn glob_after_placeholder_is_error_only_without_stdin_data() {
    let command_line = "cp {} x a.log b.log c.log";
    assert_eq!(
        list_suggestions(&build_dev_null_environment(), command_line),
        ["cp {} x ::: a.log b.log c.log"]
    );
    parse_config(command_line);
}

#[test]
fn table_path_before_command_suggests_arg_file() {
    assert_eq!(
        list_default_suggestions("--csv t.csv train {}"),
        ["-a t.csv --csv train {}"]
    );
}

#[test]
fn table_path_after_command_is_error_only_without_stdin_data() {
    let command_line = "--csv train {} t.csv";
    assert_eq!(
        list_suggestions(&build_dev_null_environment(), command_line),
        ["-a t.csv --csv train {}"]
    );
    parse_config(command_line);
}

#[test]
fn glob_without_command_suggests_adding_command() {
    assert_eq!(
        list_default_suggestions("a.log b.log"),
        ["COMMAND a.log b.log", "a.log ::: b.log"]
    );
}

#[test]
fn file_named_like_separator_or_placeholder_suggests_args_option() {
    let environment = FakeEnvironment {
        paths: &[":::", "a{}"],
        ..FakeEnvironment::default()
    };
    assert_eq!(
        list_suggestions(&environment, "rm a.log ::: b.log"),
        ["--args rm a.log ::: b.log"]
    );
    assert_eq!(
        list_suggestions(&environment, "rm 'a{}'"),
        ["--args rm 'a{}'", "-a - rm 'a{}'"]
    );
}

#[test]
fn lints_on_long_input_list_look_up_few_paths() {
    let (environment, inputs) = (FakeEnvironment::default(), format_long_input_list());
    environment.parse_config(&format!("flip.sh {inputs}"));
    environment.get_error_message(&format!("grep ERROR {inputs}"));
    environment.get_error_message(&format!("flip.sh {inputs} -j4"));
    assert!(environment.lookup_count.get() < 300);
}

#[test]
fn usage_error_with_long_input_list_is_abbreviated() {
    let (environment, inputs) = (FakeEnvironment::default(), format_long_input_list());
    assert!(
        environment
            .get_error_message(&format!("grep ERROR {inputs}"))
            .len()
            < 500
    );
    let message = environment.get_error_message(&format!("flip.sh {inputs} -j4"));
    let expected = "parun -j4 flip.sh 0.log 1.log 2.log ... 19999.log";
    assert!(message.contains(expected), "{message}");
}
