//! Table-driven assertions on command lines that are parsed in the default `FakeEnvironment`.

use super::fake_environment::FakeEnvironment;
use crate::config::{
    Command, Config, InputShape, InputSource, StreamSource, Template, TemplatePart, Word,
};

#[track_caller]
pub fn parse_config(command_line: &str) -> Config {
    FakeEnvironment::default().parse_config(command_line)
}

/// Each case is a command line, and its command and input sources as in `gzip -9 @ < a b`.
#[track_caller]
pub fn assert_parses_as(cases: &[(&str, &str)]) {
    for (command_line, expected) in cases {
        let config = parse_config(command_line);
        let command = format_command(&config.task.command);
        let actual = format!("{command} < {}", format_input_sources(&config.inputs.shape));
        assert_eq!(actual, *expected, "{command_line}");
    }
}

/// Each case is a command line and a substring of its error message.
#[track_caller]
pub fn assert_usage_errors(cases: &[(&str, &str)]) {
    for (command_line, expected) in cases {
        let message = FakeEnvironment::default().get_error_message(command_line);
        assert!(message.contains(expected), "{command_line}: {message}");
    }
}

/// Formats a placeholder as `@`, shell code as `CODE`, and a space within a word as `_`.
pub fn format_command(command: &Command) -> String {
    match command {
        Command::Program(argv) | Command::Function(argv) => {
            let assignments =
                (argv.env.iter()).map(|assignment| format!("[{}]", format_template(assignment)));
            let words = argv.words.iter().map(|word| match word {
                Word::Text(template) => format_template(template),
                Word::Script(_) => "CODE".to_owned(),
            });
            assignments.chain(words).collect::<Vec<_>>().join(" ")
        }
        Command::Code(_) => "CODE".to_owned(),
        Command::InputAsCode => "INPUT_AS_CODE".to_owned(),
    }
}

fn format_template(template: &Template) -> String {
    let format_part = |part: &TemplatePart| match part {
        TemplatePart::Literal(bytes) => String::from_utf8_lossy(bytes).replace(' ', "_"),
        _ => "@".to_owned(),
    };
    template.0.iter().map(format_part).collect()
}

/// Joins zipped sources with `+`, and the dimensions of a Cartesian product with `x`.
fn format_input_sources(shape: &InputShape) -> String {
    let format_stream = |stream: &StreamSource| match stream {
        StreamSource::Stdin => "stdin".to_owned(),
        StreamSource::File(path) => format!("file {}", path.display()),
    };
    let format_source = |source: &InputSource| match source {
        InputSource::Arguments(args) => {
            let args: Vec<_> = args.iter().map(String::from_utf8_lossy).collect();
            args.join(" ")
        }
        InputSource::Stream(stream, _) => format_stream(stream),
    };
    match shape {
        InputShape::Rows { .. } | InputShape::RoundRobin(_) => unreachable!("not a native shape"),
        InputShape::NoInput => "nothing".to_owned(),
        InputShape::List { source, .. } | InputShape::Columns { source, .. } => {
            format_source(source)
        }
        InputShape::Csv(stream)
        | InputShape::JsonLines(stream)
        | InputShape::Blocks { source: stream, .. } => format_stream(stream),
        InputShape::TableProduct { table, .. } => {
            format!("{} x lists", format_input_sources(table))
        }
        InputShape::Product(groups) => {
            let format_group = |group: &Vec<InputSource>| {
                group
                    .iter()
                    .map(format_source)
                    .collect::<Vec<_>>()
                    .join(" + ")
            };
            groups
                .iter()
                .map(format_group)
                .collect::<Vec<_>>()
                .join(" x ")
        }
    }
}
