//! Formats jobs as command lines, and runs those in `sh`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::{BString, ByteSlice};

use super::fixtures::*;
use crate::config::*;
use crate::template::{ColumnLayout, TemplateParser, write_command_line};
use crate::util::property_test::check_property;

fn parse_program(env: &[&str], words: &[&str]) -> Command {
    Command::Program(parse_argv(ColumnLayout::Single, env, words))
}

fn format_command_line(command: Command, stdin: JobStdin, value: impl AsRef<[u8]>) -> BString {
    let mut task = Task {
        stdin,
        ..Task::new(command)
    };
    task.shell.program = Some("sh".into());
    let mut command_line = Vec::new();
    let job = create_job(&[value]);
    write_command_line(&task, &job, &create_slot(), &mut command_line);
    command_line.into()
}

/// Runs `command_line` with `sh -c`, and returns its stdout.
fn run_in_sh(command_line: &[u8]) -> BString {
    let output = std::process::Command::new("sh")
        .arg("-c")
        .arg(OsStr::from_bytes(command_line))
        .output();
    output.unwrap().stdout.into()
}

#[test]
fn file_name_at_word_start_never_expands_to_option() {
    let program_words = ["echo", "{/}", "{/.}.png", "out/{/}"];
    let shell_words = ["sh", "-c", "echo {/} \"{/.}.png\" out/{/}"];
    for (value, expected) in [
        ("d/-a.jpg", "./-a.jpg ./-a.png out/-a.jpg\n"),
        ("d/a.jpg", "a.jpg a.png out/a.jpg\n"),
        ("-5", "-5 -5.png out/-5\n"),
    ] {
        for words in [&program_words[..], &shell_words] {
            let command_line =
                format_command_line(parse_program(&[], words), JobStdin::Null, value);
            assert_eq!(run_in_sh(&command_line), expected);
        }
    }
}

#[test]
fn command_line_with_metacharacter_value_reproduces_job_in_sh() {
    let mut parser = TemplateParser::new(None, ColumnLayout::Single);
    let code = parser.parse_code(br#"[ {} = "$1" ] && printf '%s\n' {}"#, Dialect::Sh);
    let stdin_text = JobStdin::Text(parser.parse_text(b"{}\n").unwrap());
    let cases = [
        (
            parse_program(&[], &["printf", r"%s\n", "{}"]),
            JobStdin::Null,
        ),
        (parse_program(&["V={}"], &["printenv", "V"]), JobStdin::Null),
        (
            parse_program(&[], &["sh", "-c", r"printf '%s\n' {}"]),
            JobStdin::Null,
        ),
        (Command::Code(code.unwrap()), JobStdin::Null),
        (parse_program(&[], &["cat"]), stdin_text),
    ];
    check_property(40, generate_metacharacter_value(), |value| {
        let expected = [&value[..], b"\n"].concat();
        for (command, stdin) in &cases {
            let command_line = format_command_line(command.clone(), stdin.clone(), &value);
            assert_eq!(
                run_in_sh(&command_line),
                expected.as_bstr(),
                "{command_line}"
            );
        }
    });
}

#[test]
fn command_name_with_keyword_or_assignment_form_is_quoted() {
    for (name, expected) in [("time", r"\time"), ("a=b", "'a=b'")] {
        let command = parse_program(&[], &["{}"]);
        assert_eq!(format_command_line(command, JobStdin::Null, name), expected);
    }
}
