//! Property tests of the front ends on generated command lines.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::fake_environment::FakeEnvironment;
use super::support::format_command;
use crate::cli::environment::StdinPipe;
use crate::cli::native::spellings::list_all_spellings;
use crate::cli::{native, xargs};
use crate::config::{InputShape, InputSource};
use crate::util::property_test::{check_property, generate_token_sequence};

const OPERAND_TOKENS: &[&[u8]] = &[
    b"a.log", b"src", b"-dash", b"-9", b"-k", b"--", b"-", b"{}", b"{#}", b"", b"a b", b"'",
    b"$(x)", b"\xff", b"\x1b[2J", b"A=1", b"sh", b"-c", b"python",
];
const SEPARATOR_TOKENS: &[&[u8]] = &[b":::", b"::::", b":::+"];

/// Returns `OPERAND_TOKENS`, `SEPARATOR_TOKENS`, a space and the space-separated `extra_tokens`.
fn list_tokens(extra_tokens: &'static str) -> Vec<&'static [u8]> {
    let extra_tokens = extra_tokens.split_whitespace().chain([" "]);
    let tokens = OPERAND_TOKENS.iter().chain(SEPARATOR_TOKENS).copied();
    tokens.chain(extra_tokens.map(str::as_bytes)).collect()
}

#[track_caller]
fn assert_printable(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let has_control_character = message.contains(|c: char| c.is_control() && c != '\n');
    assert!(!has_control_character, "{message:?}");
}

#[track_caller]
fn assert_inputs_unchanged(prefix: [&[u8]; 2], inputs: &[&[u8]]) {
    let environment = FakeEnvironment {
        is_stdin_terminal: true,
        stdin_pipe: StdinPipe::Direct,
        ..FakeEnvironment::default()
    };
    let config = environment
        .parse_args(&[&prefix[..], inputs].concat())
        .unwrap();
    let InputShape::List {
        source: InputSource::Arguments(args),
        ..
    } = config.inputs.shape
    else {
        panic!("expected InputSource::Arguments for {inputs:?}");
    };
    assert_eq!(args.iter().collect::<Vec<_>>(), inputs);
}

#[test]
fn verbatim_form_with_any_inputs_passes_them_unchanged() {
    check_property(300, vec(select(list_tokens("")), ..7), |inputs| {
        assert_inputs_unchanged([b"--args", b"python"], &inputs);
    });
}

#[test]
fn separator_form_with_any_inputs_passes_them_unchanged() {
    check_property(300, vec(select(OPERAND_TOKENS), ..7), |inputs| {
        assert_inputs_unchanged([b"python", b":::"], &inputs);
    });
}

#[test]
fn native_parser_with_any_operands_uses_input_or_returns_printable_error() {
    let stdin_pipes = vec![
        StdinPipe::UnknownOrigin,
        StdinPipe::NoneOrInherited,
        StdinPipe::Direct,
    ];
    let args = generate_token_sequence(list_tokens(""), 7);
    let strategy = (args, select(stdin_pipes), any::<bool>());
    check_property(5000, strategy, |(args, stdin_pipe, is_stdin_terminal)| {
        let environment = FakeEnvironment {
            is_stdin_terminal,
            stdin_pipe,
            ..FakeEnvironment::default()
        };
        match environment.parse_args(&args) {
            Ok(config) => {
                let command = format_command(&config.task.command);
                assert!(command.contains('@') || command.contains("CODE"));
            }
            Err(error) => assert_printable(&error),
        }
    });
}

#[test]
fn native_parser_with_any_options_returns_action_or_printable_error() {
    let mut spellings = list_all_spellings();
    // These options read a file, or are slow to render.
    spellings.retain(|name| !["--ssh-file", "--help", "--completions"].contains(&name.as_str()));
    let values = list_tokens(r"1 2 0 a,b {1} {2.} {name} {%} \ 1s now,fail=1");
    let options = vec((select(spellings), vec(select(values.clone()), ..2)), ..4);
    let strategy = (options, generate_token_sequence(values, 5));
    check_property(2000, strategy, |(options, operands)| {
        let mut args = Vec::new();
        for (spelling, values) in &options {
            args.push(spelling.as_bytes());
            args.extend(values);
        }
        args.extend(operands);
        if let Err(error) = native::parse_arguments(&args, &FakeEnvironment::default()) {
            assert_printable(&error);
        }
    });
}

#[test]
fn xargs_parser_with_any_arguments_returns_action_or_printable_error() {
    let tokens = list_tokens(
        r"-0 -a -d -E -e -I -i -L -l -n -P -r -s -t -x -n1 -rtI -d\ -d\x -d\777 --max --max-args
          --null=1 --replace= --eof --process-slot-var --= 0 1 99999999999999999999 \x1",
    );
    check_property(10_000, generate_token_sequence(tokens, 7), |args| {
        if let Err(error) = xargs::parse_arguments(&args) {
            assert_printable(&error);
        }
    });
}
