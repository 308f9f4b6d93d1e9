//! `--dry-run`: prints the command of each job that `JobPreparer` would run, and runs nothing.

use std::io::{BufWriter, StdoutLock, Write};
use std::sync::Arc;

use anyhow::Result;
use memchr::memmem::Finder;

use super::command_identity::compute_command_identity;
use super::exit_status::RunResult;
use super::resources::{InputResources, leak_component};
use crate::config::{Command, Config, Task, Template, Word};
use crate::event::Stream;
use crate::exec::{ExecutionPlan, check_preload_command};
use crate::job::{Job, Slot};
use crate::journal::{Journal, JournalReader};
use crate::output::WriteError;
use crate::process::Program;
use crate::report::Reporter;
use crate::runner::{JobPreparer, PathChecker, PreparedJob};
use crate::runtime_pool::get_cpu_count;
use crate::template;
use crate::terminal::Terminal;
use crate::util::escape::{escape_for_terminal, escape_lines_for_terminal};
use crate::util::shell_quote::quote_for_sh;

/// Represents every node under `--slurm --each-host`, because a dry run requests no allocation.
const SLURM_NODE_NAME: &str = "NODE";

/// Bounds the slot numbers under an unlimited concurrency.
const MAX_SLOT_COUNT: usize = 1 << 16;

const STDOUT_BUFFER_BYTES: usize = 64 * 1024;

pub fn print_commands(config: Config) -> Result<RunResult> {
    let path_checker = PathChecker::from_config(&config)?;
    let mut task = config.task;
    let plan = ExecutionPlan::new(task.clone());
    let output_files = leak_component(config.output_files);
    let resume = (output_files.resume.as_ref()).filter(|resume| resume.path.exists());
    let journal_reader = resume
        .map(|resume| Journal::open_read_only(resume, &compute_command_identity(resume, &task)));
    let journal_reader = journal_reader.transpose()?;
    let corruption_warning = journal_reader
        .as_ref()
        .and_then(JournalReader::describe_corruption);
    if let Some(program) = plan.as_ref().ok().and_then(|plan| plan.program.as_ref()) {
        replace_program_name(&mut task, program);
    }
    let slot_count = config.concurrency.resolve_slot_count(get_cpu_count);
    let each_host_names = (config.remote.as_ref())
        .filter(|_| config.inputs.runs_on_each_host)
        .map(|remote| remote.transport.list_host_names())
        .map(|names| Arc::new(names.unwrap_or_else(|| vec![SLURM_NODE_NAME.into()]).into()));
    let mut inputs = InputResources::open_inputs(
        config.inputs,
        &task,
        slot_count,
        each_host_names,
        path_checker,
        None,
    )?;
    let mut preparer = inputs.create_preparer(
        output_files,
        journal_reader,
        &config.policy,
        config.remote.is_some(),
    );
    let terminal = leak_component(Terminal::new(config.display.color));
    let reporter = Reporter::new(terminal, config.display.message_level);
    if let Some(warning) = corruption_warning {
        reporter.print_warning(warning);
    }
    let mut printer = CommandPrinter::new(&task, slot_count, terminal, &reporter);
    printer.trace_terminal = config.display.trace.then_some(terminal);

    let mut reader = inputs.reader;
    let input_result = reader.try_for_each(|input| {
        preparer.push_input(input?);
        printer.print_prepared_jobs(&mut preparer)
    });
    preparer.close_input();
    printer.print_prepared_jobs(&mut preparer)?;
    printer.flush_stdout()?;
    input_result?;
    // This is not an error, because the commands may be intended for another machine.
    let check_result = plan.and_then(|plan| check_preload_command(&plan));
    if let (Err(error), None) = (check_result, config.remote) {
        reporter.print_warning(format_args!("a real run would fail: {error}"));
    }
    Ok(printer.result)
}

/// Formats the program as a shell requires it, such as `./flip.sh` for `flip.sh`.
fn replace_program_name(task: &mut Task, program: &Program) {
    if let Command::Program(argv) = &mut task.command {
        let words = program.get_argv_prefix().iter().map(Template::from_literal);
        argv.words.splice(..1, words.map(Word::Text));
    }
}

struct CommandPrinter<'a> {
    task: &'a Task,
    reporter: &'a Reporter,
    /// Where `-t` prints why each job is stale.
    trace_terminal: Option<&'a Terminal>,
    stdout: BufWriter<StdoutLock<'static>>,
    is_stdout_terminal: bool,
    slots: Vec<Slot>,
    printed_count: usize,
    variable_finder: Finder<'static>,
    line: Vec<u8>,
    result: RunResult,
}

impl<'a> CommandPrinter<'a> {
    fn new(task: &'a Task, slot_count: usize, terminal: &Terminal, reporter: &'a Reporter) -> Self {
        let is_stdout_terminal = terminal.is_terminal(Stream::Stdout);
        let buffer_bytes = if is_stdout_terminal {
            0
        } else {
            STDOUT_BUFFER_BYTES
        };
        CommandPrinter {
            task,
            reporter,
            trace_terminal: None,
            stdout: BufWriter::with_capacity(buffer_bytes, std::io::stdout().lock()),
            is_stdout_terminal,
            slots: (1..=slot_count.min(MAX_SLOT_COUNT))
                .map(|number| Slot::new(number, &task.slot_names))
                .collect(),
            printed_count: 0,
            variable_finder: Finder::new("PARUN_"),
            line: Vec::new(),
            result: RunResult::Success,
        }
    }

    fn print_prepared_jobs(&mut self, preparer: &mut JobPreparer) -> Result<()> {
        while let Some(prepared_job) = preparer.prepare_next_job(|_, _| Ok(()))? {
            match prepared_job {
                PreparedJob::Runnable(job) => self.print_command(&job)?,
                PreparedJob::AlreadyComplete(_) | PreparedJob::UpToDate(_) => {}
                PreparedJob::Rejected(job, error) => {
                    self.flush_stdout()?;
                    self.reporter.report_failure(
                        &job,
                        format_args!("{error:#}"),
                        &Default::default(),
                    );
                    self.result = RunResult::JobsFailed;
                }
            }
        }
        Ok(())
    }

    fn print_command(&mut self, job: &Job) -> Result<(), WriteError> {
        if let (Some(terminal), Some(comment)) = (self.trace_terminal, job.format_stale_comment()) {
            self.flush_stdout()?;
            terminal.lock_screen().write_message(comment.as_bytes());
        }
        let slot = &self.slots[self.printed_count % self.slots.len()];
        self.printed_count += 1;
        let line = &mut self.line;
        line.clear();
        template::write_command_line(self.task, job, slot, line);
        // Few commands read these variables, so they are shown only where the command names one.
        if self.task.displayed_command.is_none() && self.variable_finder.find(line).is_some() {
            let mut exports =
                format!("(export PARUN_JOB={} PARUN_SLOT=", job.visible_number).into_bytes();
            quote_for_sh(slot.name.as_bytes(), &mut exports);
            if let cpu_count @ 1.. = job.resources.cpu_count {
                _ = write!(exports, " PARUN_CPUS={cpu_count}");
            }
            if memchr::memmem::find(line, b"PARUN_ATTEMPT").is_some() {
                _ = write!(exports, " PARUN_ATTEMPT={}", job.attempt);
            }
            *line = [&exports[..], b"; ", line, b")"].concat();
        }
        if let Some(host) = &job.input.host {
            _ = write!(line, " # on {}", escape_for_terminal(host.as_bytes()));
        }
        if self.is_stdout_terminal {
            *line = escape_lines_for_terminal(line).into_bytes();
        }
        line.push(b'\n');
        self.stdout
            .write_all(line)
            .map_err(WriteError::from_stdout_error)
    }

    fn flush_stdout(&mut self) -> Result<(), WriteError> {
        self.stdout.flush().map_err(WriteError::from_stdout_error)
    }
}
