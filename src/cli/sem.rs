//! The sem front end: converts a command line of GNU sem or `parallel --semaphore` to an `Action`.

use std::fs::File;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use bstr::ByteSlice;

use super::action::{Action, VERSION_LINE};
use super::getopt::{self, OptionError, OptionSpec, ValueMode};
use super::gnu_parallel::{find_shell, parse_concurrency, read_profiles};
use crate::config::{
    AcquireTimeout, Argv, CaptureMode, Command, Config, InputShape, Inputs, JobStdin,
    SemaphoreRequest, Task, Template, Word,
};
use crate::event::FatalError;
use crate::platform;
use crate::util::escape::escape_for_terminal;
use crate::util::shell_quote::quote_command_line;

#[derive(Clone, Copy)]
enum OptionId {
    Background,
    Foreground,
    Help,
    Jobs,
    Name,
    NoEffect,
    Quote,
    Semaphore,
    Timeout,
    Ungroup,
    Version,
    Wait,
}

#[rustfmt::skip]
const OPTION_TABLE: &[OptionSpec<OptionId>] = &[
    ("", &["semaphore"], OptionId::Semaphore, ValueMode::NoValue),
    ("", &["id", "semaphorename", "semaphore-name"], OptionId::Name, ValueMode::Required),
    ("", &["st", "semaphoretimeout", "semaphore-timeout"], OptionId::Timeout, ValueMode::Required),
    ("", &["fg"], OptionId::Foreground, ValueMode::NoValue),
    ("", &["bg"], OptionId::Background, ValueMode::NoValue),
    ("", &["wait"], OptionId::Wait, ValueMode::NoValue),
    ("jP", &["jobs", "max-procs", "maxprocs"], OptionId::Jobs, ValueMode::Required),
    // The command inherits stdin in any case, as in GNU sem.
    ("", &["pipe"], OptionId::NoEffect, ValueMode::NoValue),
    ("q", &["quote"], OptionId::Quote, ValueMode::NoValue),
    ("u", &["ungroup"], OptionId::Ungroup, ValueMode::NoValue),
    ("k", &["keep-order", "will-cite", "no-notice", "gnu"], OptionId::NoEffect, ValueMode::NoValue),
    ("h", &["help"], OptionId::Help, ValueMode::NoValue),
    ("V", &["version"], OptionId::Version, ValueMode::NoValue),
];

/// Returns whether the arguments of `parallel` contain `--semaphore` or an option that implies it.
pub fn is_semaphore_selected(mut args: &[&[u8]]) -> bool {
    use OptionId::{Background, Foreground, Name, Semaphore, Timeout, Wait};
    let is_semaphore_option = |id| {
        matches!(
            id,
            Semaphore | Name | Timeout | Foreground | Background | Wait
        )
    };
    matches!(args, [b"--semaphore", ..])
        || getopt::parse_options(OPTION_TABLE, &mut args)
            .is_ok_and(|options| options.iter().any(|option| is_semaphore_option(option.id)))
}

/// Parses the arguments after `sem`. A usage error has exit code 255, as in GNU sem.
pub fn parse_arguments(args: &[&[u8]]) -> Result<Action> {
    select_action(args).map_err(|error| {
        anyhow!(FatalError {
            exit_code: 255,
            ..FatalError::from_message(error)
        })
    })
}

fn select_action(args: &[&[u8]]) -> Result<Action> {
    let default_args = read_profiles()?.concat();
    let all_args = (default_args.iter().map(String::as_bytes)).chain(args.iter().copied());
    let all_args: Vec<&[u8]> = all_args.collect();
    let mut words = all_args.as_slice();
    let options = getopt::parse_options(OPTION_TABLE, &mut words).map_err(|error| match error {
        OptionError::Unknown(spelling) => {
            anyhow!("parun's sem does not support {spelling}; sem --help lists the options")
        }
        error => anyhow!(error),
    })?;

    let (mut name, mut slot_limit, mut timeout) = (None, 1, None);
    let [
        mut is_foreground,
        mut is_waiting,
        mut is_quoted,
        mut is_ungrouped,
    ] = [false; 4];
    for option in options {
        let format_error = |expected: &str| {
            let value = escape_for_terminal(option.value);
            anyhow!(
                "{} cannot be '{value}': expected {expected}",
                option.spelling
            )
        };
        match option.id {
            OptionId::Help => return Ok(Action::Print(include_str!("text/sem.txt").into())),
            OptionId::Version => return Ok(Action::Print(VERSION_LINE.into())),
            OptionId::Name => name = Some(option.value.to_vec()),
            OptionId::Jobs => {
                slot_limit = parse_slot_limit(option.value)
                    .or_else(|| {
                        parse_slot_limit(&std::fs::read(option.value.to_path().ok()?).ok()?)
                    })
                    .ok_or_else(|| format_error("N, +N, -N, N% or a file that contains one"))?;
            }
            OptionId::Timeout => {
                let value = parse_timeout(option.value);
                let value = value.ok_or_else(|| format_error("a number of seconds"))?;
                timeout = (!value.duration.is_zero()).then_some(value);
            }
            OptionId::Foreground => is_foreground = true,
            OptionId::Wait => is_waiting = true,
            OptionId::Quote => is_quoted = true,
            OptionId::Ungroup => is_ungrouped = true,
            OptionId::Semaphore | OptionId::Background | OptionId::NoEffect => {}
        }
    }
    let name = name.unwrap_or_else(get_default_name);
    if is_waiting {
        return Ok(Action::WaitForSemaphore(name));
    }

    let mut task = Task::new(build_shell_command(words, is_quoted)?);
    task.stdin = JobStdin::Inherit;
    if is_foreground || is_ungrouped {
        task.capture = CaptureMode::Inherit;
    }
    let request = SemaphoreRequest {
        name,
        slot_limit,
        timeout,
        is_background: !is_foreground,
        records_failure: false,
    };
    let config = Config::new(task, Inputs::new(InputShape::NoInput));
    Ok(Action::RunInSemaphore(request, Box::new(config)))
}

fn parse_slot_limit(value: &[u8]) -> Option<usize> {
    let concurrency = parse_concurrency(value.trim_ascii()).ok()?;
    Some(concurrency.resolve_slot_count(platform::count_usable_cpus))
}

fn parse_timeout(value: &[u8]) -> Option<AcquireTimeout> {
    let seconds: f64 = value.to_str().ok()?.parse().ok()?;
    Some(AcquireTimeout {
        duration: Duration::try_from_secs_f64(seconds.abs()).ok()?,
        exceeds_limit: seconds > 0.0,
    })
}

/// Returns a name that all processes with the same controlling terminal, or with none, share.
fn get_default_name() -> Vec<u8> {
    let session_id = (File::open("/dev/tty").ok())
        .and_then(|terminal| rustix::termios::tcgetsid(terminal).ok())
        .map_or(0, |session_id| session_id.as_raw_pid());
    format!("tty-{session_id}").into_bytes()
}

fn build_shell_command(words: &[&[u8]], is_quoted: bool) -> Result<Command> {
    if let Some(text) = words.iter().find_map(|word| find_input_syntax(word)) {
        bail!(
            "sem has no inputs, so its command cannot contain {}; \
             parun --semaphore NAME passes every word unchanged",
            escape_for_terminal(text)
        );
    }
    let mut code = Vec::new();
    match is_quoted {
        true => quote_command_line(words.iter().copied(), &mut code),
        false => code = words.join(&b' '),
    }
    let shell = find_shell()?;
    let shell_words = [shell.as_slice(), b"-c", &code];
    let assignments = [b"PARALLEL_SEQ=1".as_slice(), b"PARALLEL_JOBSLOT=1"];
    Ok(Command::Program(Argv {
        env: assignments.map(Template::from_literal).into(),
        words: (shell_words.map(Template::from_literal).map(Word::Text)).into(),
    }))
}

/// Returns a list separator or replacement string in `word`. GNU sem would not pass it to the shell.
fn find_input_syntax(word: &[u8]) -> Option<&[u8]> {
    if matches!(word, b":::" | b":::+" | b"::::" | b"::::+") {
        return Some(word);
    }
    word.find_iter("{").find_map(|start_index| {
        let text = &word[start_index..];
        let text = &text[..=text.find_byte(b'}')?];
        let digit_count = text[1..].iter().take_while(|byte| byte.is_ascii_digit());
        let operation = &text[1 + digit_count.count()..text.len() - 1];
        matches!(
            operation,
            b"" | b"." | b"/" | b"//" | b"/." | b"#" | b"%" | [b'=', .., b'=']
        )
        .then_some(text)
    })
}
