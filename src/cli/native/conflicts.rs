//! Reports options that are mutually exclusive, or that require another option.

use anyhow::{Result, bail, ensure};

use super::command_line::CommandLine;
use super::grammar::{Form, FormKind, InputList};
use super::options::OutputModeValue;
use crate::config::{
    Concurrency, Config, Dialect, InputShape, JobStdin, OutputMode, PRELOAD_REQUIREMENT,
    RemoteTransport, Template, TemplatePart,
};

// Properties of a command line that the tables treat as options. Each value is also the text that
// an error shows.
const LIST_SEPARATOR: &str = "::: or ::::";
const ARGUMENT_INPUTS: &str = "inputs on the command line";
const MULTIPLE_LISTS: &str = "several lists of inputs";
const TABLE_ROWS: &str = "the rows of --csv or --jsonl";
const NO_INPUT: &str = "a command line without inputs";
const CONCURRENT_JOBS: &str = "--jobs other than 1";
const RAW_OUTPUT: &str = "--output raw";
const LINE_OUTPUT: &str = "--output lines";
const BLOCK_OUTPUT: &str = "--output blocks, failed or status";

/// Long option names, or the properties above.
type OptionNames = &'static [&'static str];

const BATCH_OPTIONS: OptionNames = &["--max-args", "--fill"];
const TABLE_OPTIONS: OptionNames = &["--csv", "--jsonl"];
const SSH_OPTIONS: OptionNames = &["--ssh", "--ssh-file"];
const REMOTE_OPTIONS: OptionNames = &["--ssh", "--ssh-file", "--slurm"];

/// Each option in the first list excludes each option in the second, for the given reason.
#[rustfmt::skip]
const CONFLICTS: &[(OptionNames, OptionNames, &str)] = &[
    (&["--arg-file"], &["--args", LIST_SEPARATOR], "both supply the inputs; a file can also follow ::::"),
    (&["--null"], &["--delimiter"], "both set the input delimiter"),
    (&["--header"], &["--no-header"], "the first row is either a header or data"),
    (&["--csv"], &["--jsonl"], "the input has one format"),
    (TABLE_OPTIONS, &["--null", "--delimiter", "--colsep"], "the format defines the row and column delimiters"),
    (&["--null", "--delimiter", "--csv", "--jsonl", "--pipe"], &[ARGUMENT_INPUTS], "it reads stdin, or a file specified with -a"),
    (&["--pipe", "--colsep"], &[MULTIPLE_LISTS], "it splits a single input source"),
    (TABLE_OPTIONS, &[MULTIPLE_LISTS], "to cross a table with lists, specify the table with -a"),
    (&["--match"], &["--max-args", "--fill", "--pipe"], "the groups are parts of a single input"),
    (&["--match"], &["--csv", "--jsonl"], "both define named placeholders"),
    (&["--match"], &["--replace"], "-I disables the placeholders of the groups"),
    (&["--pipe"], &["--colsep"], "a block is passed unsplit to the job's stdin"),
    (&["--pipe"], &["--fill"], "--block or -n sets the block size"),
    (&["--pipe"], &["--stdin"], "both supply the job's stdin"),
    (&["--pipe"], &["--largest-first"], "blocks are not files, and are read on demand"),
    (&["--block"], &["--max-args"], "both set the block size"),
    (BATCH_OPTIONS, &["--colsep", TABLE_ROWS, MULTIPLE_LISTS], "a job receives either one row of columns or a batch of inputs"),
    (&["--commands"], &["--code"], "both supply the code to run"),
    (&["--commands"], &["--max-args", "--fill", "--colsep", "--csv", "--jsonl", "--pipe", MULTIPLE_LISTS], "each input is one complete command"),
    (&["--commands"], &["--largest-first"], "commands are not files with a size"),
    (&["--worker"], &["--max-args", "--fill", "--pipe", "--stdin", "--csv", "--jsonl"], "a worker reads each input as one line on its stdin"),
    (&["--preload"], &["--tty"], "a forked job cannot inherit the terminal as its streams"),
    (&["--preload"], &["--worker"], "a worker already imports its libraries only once"),
    (&["--worker"], &["--commands"], "a worker is one persistent command"),
    (&["--target"], BATCH_OPTIONS, "the inputs of a batch can differ between runs; run one job for each input"),
    (&["--target"], &["--pipe"], "a block has no mtime; use --save with --resume"),
    (&["--no-subshell"], &["--worker"], "a worker is one persistent process, and starts no subshell for each job"),
    (&["--no-subshell"], &["--tty"], "a job that uses the terminal directly requires a new shell"),
    (&["--then"], &["--save"], "both consume the jobs' stdout"),
    (&["--then"], &["--tag", LINE_OUTPUT, RAW_OUTPUT, BLOCK_OUTPUT], "--then reads each job's stdout grouped and unmodified"),
    (&[RAW_OUTPUT], &["--keep-order", "--tag"], "raw output is forwarded unbuffered and unmodified"),
    (&["--dry-run"], &["--interactive"], "nothing runs, so there is nothing to confirm"),
    (&["--failed"], &["--pipe"], "a block is not an entry of a list; --resume runs the failed blocks again"),
    (&["--failed"], &[NO_INPUT], "it lists inputs; --joblog records the result of each job"),
    (&["--slots"], &["--jobs"], "the names set the number of slots"),
    (&["--fail-fast"], &["--halt"], "--fail-fast is --halt soon,fail=1"),
    (&["--record-start"], &["--csv", "--jsonl"], "the format defines the records"),
    (&["--max-args", "--fill", "--colsep", "--worker"], &[NO_INPUT], "it requires inputs; specify them after ::: or with -a"),
    (&["--tty"], &[CONCURRENT_JOBS, "--slots"], "only one job at a time can use the terminal"),
    (&["--tty"], &["--pipe", "--stdin", "--worker"], "both supply the job's stdin"),
    (&["--tty"], &["--save", "--log", "--then", "--tag", "--output", "--pty"], "the job writes directly to the terminal, so its output is not captured"),
    (&["--tty"], REMOTE_OPTIONS, "a remote job has no terminal; use parun --tty ssh -t {} COMMAND ::: HOST..."),
    (&["--serve"], &["--pipe", "--colsep", "--csv", "--jsonl", MULTIPLE_LISTS], "an added input is one value, not a block or a row of columns"),
    (&["--serve"], &["--repeat", "--each-host"], "an added input runs once"),
    (&["--wait"], &["--foreground", "--dry-run"], "--wait runs no command"),
    (&["--slurm"], SSH_OPTIONS, "both select the hosts"),
];

/// Each option in the first list requires one in the second, which the text describes.
#[rustfmt::skip]
const REQUIREMENTS: &[(OptionNames, OptionNames, &str)] = &[
    (&["--block"], &["--pipe"], "--pipe, whose block size it sets"),
    (&["--no-header"], &["--csv"], "--csv; no other input has a header by default"),
    (&["--header"], &["--pipe", "--csv"], "--pipe; for columns by name, use --csv"),
    (&["--record-start"], &["--pipe"], "--pipe, whose records it defines"),
    (&["--depends", "--force"], &["--target"], "--target"),
    (&["--retry-delay"], &["--retries"], "--retries"),
    (&["--allow-changed-command"], &["--resume"], "--resume, whose journal records the command"),
    (&["--ssh-command"], SSH_OPTIONS, "--ssh or --ssh-file"),
    (&["--env"], REMOTE_OPTIONS, "--ssh or --slurm; local jobs inherit every environment variable"),
    (&["--send", "--fetch", "--each-host"], REMOTE_OPTIONS, "--ssh or --slurm"),
];

/// Checks `CONFLICTS` and `REQUIREMENTS`. An error names each option as the user typed it.
pub fn check_option_conflicts(command_line: &CommandLine, form: &Form) -> Result<()> {
    ensure!(
        command_line.options.input.arg_file.len() < 2,
        "-a accepts one file; for the Cartesian product of several, use :::: A B, \
         and to concatenate them, cat A B | parun"
    );
    ensure!(
        command_line.options.input.pattern.is_none() || form.kind != FormKind::NoInput,
        "--match requires inputs; specify them with ::: or -a"
    );
    ensure!(
        !(command_line.options.output.failed.is_some()
            && command_line.options.input.jsonl
            && form.has_multiple_lists()),
        "--failed cannot be used with --jsonl and lists after :::, because no file format holds \
         both; --resume runs the failed jobs again"
    );
    let active_options = list_active_options(command_line, form);
    let find_spelling = |names: OptionNames| {
        let (_, spelling) = (active_options.iter()).find(|(name, _)| names.contains(name))?;
        Some(spelling)
    };
    for (names, excluded_names, reason) in CONFLICTS {
        if let (Some(option), Some(excluded)) =
            (find_spelling(names), find_spelling(excluded_names))
        {
            bail!("{option} cannot be used with {excluded}: {reason}");
        }
    }
    for (names, required_names, requirement) in REQUIREMENTS {
        if let (Some(option), None) = (find_spelling(names), find_spelling(required_names)) {
            bail!("{option} requires {requirement}");
        }
    }
    Ok(())
}

/// Returns the name and spelling of each option and property of `command_line`.
fn list_active_options<'a>(command_line: &'a CommandLine, form: &Form) -> Vec<(&'a str, &'a str)> {
    let (input, output) = (&command_line.options.input, &command_line.options.output);
    let mut lists = form.list_groups.iter().flatten();
    let has_no_input = form.kind == FormKind::NoInput;
    let has_only_arguments =
        !has_no_input && lists.all(|list| matches!(list, InputList::Arguments(_)));
    let concurrency = command_line.options.scheduling.jobs;
    let properties = [
        (
            LIST_SEPARATOR,
            form.kind == FormKind::Separator && !input.has_table_file(),
        ),
        (ARGUMENT_INPUTS, has_only_arguments),
        (
            MULTIPLE_LISTS,
            form.has_multiple_lists() && !input.has_table_file(),
        ),
        (TABLE_ROWS, input.has_table_rows()),
        (NO_INPUT, has_no_input),
        (
            CONCURRENT_JOBS,
            concurrency.is_some_and(|jobs| jobs != Concurrency::Exactly(1)),
        ),
        (RAW_OUTPUT, output.output == Some(OutputModeValue::Raw)),
        (LINE_OUTPUT, output.output == Some(OutputModeValue::Lines)),
        (
            BLOCK_OUTPUT,
            output
                .output
                .is_some_and(|mode| OutputMode::from(mode).has_blocks()),
        ),
    ];
    let active_properties = properties
        .into_iter()
        .filter_map(|(name, is_active)| is_active.then_some((name, name)));
    command_line
        .occurrences
        .iter()
        // A later `--no-tag` overrides `--tag`.
        .filter(|option| option.long_name != "--tag" || output.tag)
        .map(|option| (option.long_name.as_str(), option.spelling.as_str()))
        .chain(active_properties)
        .collect()
}

/// Checks the conflicts that depend on option values: placeholders that have no value, and a slot
/// count that is specified twice.
pub fn check_value_conflicts(config: &Config) -> Result<()> {
    let Config {
        task,
        output_files,
        remote,
        ..
    } = config;
    ensure!(
        task.preload.is_none() || !task.command.runs_in_shell(),
        "{PRELOAD_REQUIREMENT}; found shell code or a shell function"
    );
    if task.is_shell_shared {
        ensure!(
            task.command.runs_in_shell(),
            "--no-subshell requires shell code or a shell function, but the command is an \
             executable; specify code with -s, or load --init to call a function"
        );
        ensure!(
            task.shell.dialect != Dialect::Fish,
            "--no-subshell requires bash, zsh or a POSIX shell, but the shell is fish; \
             specify --shell bash"
        );
    }
    let mut templates = task.command.list_templates();
    templates.extend(&task.working_directory);
    ensure!(
        !config.inputs.is_batched()
            || !task
                .working_directory
                .iter()
                .any(Template::repeats_per_value),
        "--workdir is one directory, but {{}} has a value for each input of a batch; \
         use {{1}} for the first, or omit -n and -X"
    );
    if task.is_worker {
        let is_job_specific =
            |part: &TemplatePart| matches!(part, TemplatePart::Value(..) | TemplatePart::JobNumber);
        ensure!(
            !templates
                .iter()
                .any(|template| template.0.iter().any(is_job_specific)),
            "a --worker starts once and reads the inputs on its stdin, so its command can have \
             no placeholder but {{%}}; to keep braces as text, add -I with an unused string"
        );
    }
    let path_templates = output_files.save.iter().chain(&output_files.log);
    ensure!(
        !(path_templates.clone()).any(|template| template.0.contains(&TemplatePart::Slot)),
        "the paths of --save and --log cannot depend on the slot; use {{#}} instead of {{%}}"
    );
    templates.extend(path_templates);
    templates.extend(&config.display.label);
    templates.extend(
        output_files
            .targets
            .paths
            .iter()
            .chain(&output_files.targets.dependencies),
    );
    if let Some(remote) = remote {
        templates.extend(remote.send.iter().chain(&remote.fetch));
    }
    if let JobStdin::Text(template) = &task.stdin {
        templates.push(template);
    }
    ensure!(
        !(config.inputs.runs_on_each_host
            && config.inputs.is_batched()
            && output_files.resume.is_some()),
        "--resume cannot be used with batches under --each-host: \
         the journal records the inputs of a batch without a host; omit -n and -X"
    );
    let has_input_source = !matches!(config.inputs.shape, InputShape::NoInput);
    if templates.into_iter().any(Template::uses_input) {
        ensure!(
            task.stdin != JobStdin::Block,
            "with --pipe the input is on the job's stdin, so only {{#}} and {{%}} have a value; \
             to keep braces as text, add -I with an unused string"
        );
        ensure!(
            has_input_source || config.inputs.runs_on_each_host,
            "--repeat is used without an input source, so only {{#}} and {{%}} have a value; \
             specify inputs after ::: or read stdin with -a -"
        );
    }
    if let Some(remote) = remote
        && let RemoteTransport::Ssh { hosts, .. } = &remote.transport
    {
        ensure!(
            task.slot_names.is_empty() || hosts.iter().all(|host| host.slot_count.is_none()),
            "--slots cannot be used with a count as in 8/host: \
             the names set the number of slots on each host"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::native::spellings::list_all_spellings;

    #[test]
    fn rule_tables_name_only_existing_options() {
        let spellings = list_all_spellings();
        let properties = [
            LIST_SEPARATOR,
            ARGUMENT_INPUTS,
            MULTIPLE_LISTS,
            TABLE_ROWS,
            NO_INPUT,
            CONCURRENT_JOBS,
            RAW_OUTPUT,
            LINE_OUTPUT,
            BLOCK_OUTPUT,
        ];
        for (names, other_names, _) in CONFLICTS.iter().chain(REQUIREMENTS) {
            for name in names.iter().chain(*other_names) {
                let is_option = spellings.iter().any(|spelling| spelling == name);
                assert!(is_option || properties.contains(name), "{name}");
            }
        }
    }
}
