//! Formats a job as an equivalent shell command line.

use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::filled_code::is_reserved_word;
use crate::config::{Argv, Command, Dialect, JobStdin, ShellCode, ShellConfig, Task, Template};
use crate::job::{Job, Slot};
use crate::util::cstring_list::CStringList;
use crate::util::escape::escape_for_terminal;
use crate::util::shell_quote::{quote_command_line, quote_for_sh};

/// Appends the command line for `--dry-run`, `-t` and events to `output`, without a newline.
pub fn write_command_line(task: &Task, job: &Job, slot: &Slot, output: &mut Vec<u8>) {
    if let Some(template) = &task.displayed_command {
        return template.write_expansion(job, slot, output);
    }
    let Some(template) = &task.working_directory else {
        return write_command(task, job, slot, output);
    };
    let mut directory = Vec::new();
    template.write_expansion(job, slot, &mut directory);
    output.extend_from_slice(b"(cd ");
    // `cd` parses a leading `-` as an option, and a lone one as the previous directory.
    if directory.starts_with(b"-") {
        output.extend_from_slice(b"./");
    }
    quote_for_sh(&directory, output);
    output.extend_from_slice(b" && ");
    write_command(task, job, slot, output);
    output.push(b')');
}

fn write_command(task: &Task, job: &Job, slot: &Slot, output: &mut Vec<u8>) {
    let mut text = Vec::new();
    if task.is_worker {
        job.write_label(&mut text);
        write_printf_pipe(br"'%s\n'", &text, output);
    } else if let JobStdin::Text(template) = &task.stdin {
        template.write_expansion(job, slot, &mut text);
        write_printf_pipe(b"%s", &text, output);
    }
    text.clear();
    match &task.command {
        Command::Program(argv) | Command::Function(argv) => write_argv(argv, job, slot, output),
        Command::Code(code) => write_code(task, code, job, slot, output),
        Command::InputAsCode => {
            job.write_label(&mut text);
            write_shell_invocation(&task.shell, &text, output);
        }
    }
}

fn write_code(task: &Task, code: &ShellCode, job: &Job, slot: &Slot, output: &mut Vec<u8>) {
    let filled_text = code.substitute_placeholders(job, slot);
    let needs_arguments = !task.is_worker
        && !job.input.values.is_empty()
        && (code.layout.as_ref()).is_none_or(|layout| {
            layout.reads_arguments || !code.variables.iter().any(Template::uses_input)
        });
    if let (Some(text), Dialect::Sh) = (&filled_text, code.dialect) {
        // The subshell keeps a `cd` or an `exit` from affecting the shell that runs this line.
        output.push(b'(');
        if needs_arguments {
            output.extend_from_slice(b"set -- ");
            quote_command_line(job.input.values.iter(), output);
            output.extend_from_slice(b"; ");
        }
        // `((` would start arithmetic.
        output.extend(text.starts_with(b"(").then_some(b' '));
        output.extend_from_slice(text);
        let starts_comment = |pair: &[u8]| pair[1] == b'#' && !b"${".contains(&pair[0]);
        output.extend(code.text.windows(2).any(starts_comment).then_some(b'\n'));
        return output.push(b')');
    }
    let text = filled_text.unwrap_or_else(|| {
        let mut text = Vec::new();
        code.write_variables(job, slot, &mut text);
        text.extend_from_slice(&code.text);
        text
    });
    write_shell_invocation(&task.shell, &text, output);
    if needs_arguments {
        output.extend_from_slice(match code.dialect {
            Dialect::Sh | Dialect::Zsh => b" parun ",
            Dialect::Fish => b" -- ",
        });
        quote_command_line(job.input.values.iter(), output);
    }
}

/// Rewrites each control byte of `command_line` in the form `$'\n'`, as GNU xargs does. Such a byte
/// occurs only within single quotes.
pub fn quote_control_bytes(command_line: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(command_line.len());
    for chunk in command_line.chunk_by(|a, b| a.is_ascii_control() == b.is_ascii_control()) {
        match chunk[0].is_ascii_control() {
            true => output.extend(format!("'$'{}''", escape_for_terminal(chunk)).bytes()),
            false => output.extend_from_slice(chunk),
        }
    }
    output
}

/// Appends `printf FORMAT TEXT | `, which supplies the job's stdin.
fn write_printf_pipe(format: &[u8], text: &[u8], output: &mut Vec<u8>) {
    output.extend_from_slice(b"printf ");
    output.extend_from_slice(format);
    output.push(b' ');
    quote_for_sh(text, output);
    output.extend_from_slice(b" | ");
}

fn write_shell_invocation(shell: &ShellConfig, code: &[u8], output: &mut Vec<u8>) {
    let program = shell.program.as_deref();
    let program = program.map_or(&b"bash"[..], OsStrExt::as_bytes);
    quote_command_line([program, b"-c", code], output);
}

fn write_argv(argv: &Argv, job: &Job, slot: &Slot, output: &mut Vec<u8>) {
    let mut args = CStringList::with_capacity(128 + job.input.values.as_bytes().len());
    let mut env = CStringList::default();
    argv.expand_with(job, slot, &mut args, &mut env, |code, output| {
        match code.substitute_placeholders(job, slot) {
            Some(text) => output.extend(text),
            None => code.write_script(job, slot, output),
        }
    });
    for (name, value) in env.iter().filter_map(|word| word.split_once_str("=")) {
        output.extend_from_slice(name);
        output.push(b'=');
        quote_for_sh(value, output);
        output.push(b' ');
    }
    // A backslash prevents the shell from parsing the command name as a reserved word.
    let mut words = args.iter().peekable();
    if words.peek().copied().is_some_and(is_reserved_word) {
        output.push(b'\\');
    }
    quote_command_line(words, output);
}
