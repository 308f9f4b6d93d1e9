//! Converts inputs to jobs, for a run and for `--dry-run`: numbers them, registers their output
//! paths, skips those that are complete or up to date, and sorts them.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::io::{self, BufRead};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::failed_list::FailedList;
use super::job_resources::ResourceResolver;
use super::path_checker::PathChecker;
use super::target_list::TargetList;
use crate::config::{InputShape, Inputs, OutputFiles, Template};
use crate::input::InputPreprocessor;
use crate::job::{Input, Job, JobNumber, Slot};
use crate::journal::{JobMatcher, JournalReader, RemainingInput};
use crate::util::cstring_list::CStringList;
use crate::util::escape::format_io_error;

pub enum PreparedJob {
    Runnable(Job),
    AlreadyComplete(Job),
    UpToDate(Job),
    Rejected(Job, anyhow::Error),
}

impl PreparedJob {
    pub fn get_job(&self) -> &Job {
        let (PreparedJob::Runnable(job)
        | PreparedJob::AlreadyComplete(job)
        | PreparedJob::UpToDate(job)
        | PreparedJob::Rejected(job, _)) = self;
        job
    }
}

/// How a value from `parun_add` becomes an input.
#[derive(Clone)]
pub struct AddedInputPolicy {
    /// False if a job needs a block or several columns.
    accepts_single_value: bool,
    requires_host: bool,
    preprocessor: InputPreprocessor,
}

impl AddedInputPolicy {
    pub fn from_inputs(inputs: &Inputs) -> AddedInputPolicy {
        let has_blocks = matches!(inputs.shape, InputShape::Blocks { .. });
        let has_columns = (!inputs.column_names.is_empty() && inputs.pattern.is_none())
            || (inputs.required_column_count > 1 && !inputs.is_batched());
        AddedInputPolicy {
            accepts_single_value: !has_blocks && !has_columns,
            requires_host: inputs.runs_on_each_host,
            preprocessor: InputPreprocessor::from_inputs(inputs),
        }
    }
}

pub struct JobPreparer {
    job_matcher: Option<JobMatcher>,
    added_input_policy: AddedInputPolicy,
    path_checker: Option<PathChecker>,
    has_targets: bool,
    completed_jobs: &'static BTreeSet<JobNumber>,
    target_list: Option<TargetList>,
    label_template: Option<&'static Template>,
    failed_list: Option<&'static FailedList>,
    resource_resolver: ResourceResolver,
    next_job_number: JobNumber,
    /// Each input, and whether it is from `parun_add`.
    pending_inputs: VecDeque<(Input, bool)>,
    added_input_count: u64,
    /// Under `--largest-first` and until the input closes, the runnable jobs and their sizes.
    unsorted_jobs: Option<Vec<(u64, Job)>>,
    sorted_jobs: std::vec::IntoIter<(u64, Job)>,
}

impl JobPreparer {
    pub fn new(
        output_files: &'static OutputFiles,
        journal_reader: Option<JournalReader>,
        is_batched: bool,
        added_input_policy: AddedInputPolicy,
        resource_resolver: ResourceResolver,
        largest_first: bool,
        path_checker: Option<PathChecker>,
    ) -> JobPreparer {
        JobPreparer {
            job_matcher: (journal_reader.filter(|reader| !reader.is_empty()))
                .map(|reader| JobMatcher::new(reader, output_files, is_batched)),
            added_input_policy,
            path_checker,
            has_targets: !output_files.targets.paths.is_empty(),
            target_list: None,
            failed_list: None,
            completed_jobs: &output_files.completed_jobs,
            label_template: None,
            resource_resolver,
            next_job_number: JobNumber::FIRST,
            pending_inputs: VecDeque::new(),
            added_input_count: 0,
            unsorted_jobs: largest_first.then(Vec::new),
            sorted_jobs: Vec::new().into_iter(),
        }
    }

    pub fn with_target_list(self, target_list: Option<TargetList>) -> JobPreparer {
        JobPreparer {
            target_list,
            ..self
        }
    }

    pub fn with_label_template(self, label_template: Option<&'static Template>) -> JobPreparer {
        JobPreparer {
            label_template,
            ..self
        }
    }

    pub fn with_failed_list(self, failed_list: Option<&'static FailedList>) -> JobPreparer {
        JobPreparer {
            failed_list,
            ..self
        }
    }

    pub fn push_input(&mut self, input: Input) {
        self.pending_inputs.push_back((input, false));
    }

    /// Queues the argument of `parun_add`.
    pub fn push_added_value(&mut self, value: &[u8]) -> Result<()> {
        ensure!(
            !self.has_targets,
            "parun_add cannot be used with --target, because an up-to-date job would not add its \
             inputs; run a second parun for them"
        );
        let input = self.create_added_input(value, "parun_add")?;
        self.pending_inputs.push_back((input, true));
        Ok(())
    }

    /// Prepares a job for an input of `--ctl`, which never waits to be sorted.
    pub fn prepare_external_job(
        &mut self,
        value: &[u8],
        replay_stdout: impl FnMut(&Job, &mut dyn BufRead) -> io::Result<()>,
    ) -> Result<PreparedJob> {
        let input = self.create_added_input(value, "--ctl")?;
        self.prepare_job(input, true, replay_stdout)
    }

    fn create_added_input(&mut self, value: &[u8], source_name: &str) -> Result<Input> {
        ensure!(
            self.added_input_policy.accepts_single_value,
            "{source_name} supplies one value per job, but these jobs require a block or \
             several columns; run a second parun for the added inputs"
        );
        ensure!(
            !self.added_input_policy.requires_host,
            "{source_name} cannot add an input under --each-host; run a second parun for the added \
             inputs"
        );
        self.added_input_count += 1;
        let input = (self.added_input_policy.preprocessor).process_input(Input::from_value(value));
        self.failed_list.inspect(|list| list.add_input(&input));
        Ok(input)
    }

    /// Returns how many inputs `parun_add` or its replay has queued since the previous call.
    pub fn take_added_input_count(&mut self) -> u64 {
        std::mem::take(&mut self.added_input_count)
    }

    /// Releases the jobs that wait to be sorted.
    pub fn close_input(&mut self) {
        let mut jobs = self.unsorted_jobs.take().unwrap_or_default();
        jobs.sort_by_key(|&(size, _)| std::cmp::Reverse(size));
        self.sorted_jobs = jobs.into_iter();
    }

    /// Returns the number of inputs that are absent from this run, but whose stdout was replayed
    /// with their batch.
    pub fn count_unmatched_batch_inputs(&self) -> usize {
        (self.job_matcher.as_ref()).map_or(0, JobMatcher::count_unmatched_batch_inputs)
    }

    /// Returns a warning if a job was skipped although one of its input files has changed.
    pub fn describe_outdated_jobs(&self) -> Option<String> {
        let job_count = self.job_matcher.as_ref()?.count_outdated_jobs();
        // With `--target`, such a job is stale and has run.
        (job_count > 0 && !self.has_targets).then(|| {
            format!(
                "--resume skipped jobs whose input file has changed ({job_count}), because each \
                 had modified another existing file of its input, and could edit it twice; if \
                 that file is the job's output, declare it with --target"
            )
        })
    }

    /// Returns the next job, or `None` if that needs more input. `replay_stdout` receives the
    /// stdout that the journal holds for each completed part of a job.
    pub fn prepare_next_job(
        &mut self,
        mut replay_stdout: impl FnMut(&Job, &mut dyn BufRead) -> io::Result<()>,
    ) -> Result<Option<PreparedJob>> {
        while let Some((input, is_added)) = self.pending_inputs.pop_front() {
            match (
                self.prepare_job(input, is_added, &mut replay_stdout)?,
                &mut self.unsorted_jobs,
            ) {
                (PreparedJob::Runnable(job), Some(jobs)) => jobs.push((sum_file_sizes(&job), job)),
                (prepared_job, _) => return Ok(Some(prepared_job)),
            }
        }
        Ok((self.sorted_jobs.next()).map(|(_, job)| PreparedJob::Runnable(job)))
    }

    fn prepare_job(
        &mut self,
        input: Input,
        is_added: bool,
        replay_stdout: impl FnMut(&Job, &mut dyn BufRead) -> io::Result<()>,
    ) -> Result<PreparedJob> {
        let mut job = Job::new(self.next_job_number, input);
        self.next_job_number = job.number.get_next();
        if self.completed_jobs.contains(&job.number) {
            return Ok(PreparedJob::AlreadyComplete(job));
        }
        // An error does not affect a job that is already complete.
        let resource_result = (self.resource_resolver.resolve_resources(&job))
            .map(|resources| job.resources = resources);
        // The output paths can depend on the number that the journal assigns to the job.
        let remaining_input = match &mut self.job_matcher {
            Some(matcher) => matcher.match_job(&mut job).map_err(format_journal_error)?,
            None => RemainingInput::All,
        };
        job.custom_label = self.expand_label(&job);
        let is_up_to_date = match self.check_paths(&mut job, is_added) {
            Ok(is_up_to_date) => is_up_to_date,
            Err(error) => return Ok(PreparedJob::Rejected(job, error)),
        };
        if job.input.is_mismatched() {
            let error = anyhow!("the input does not match the pattern of --match");
            return Ok(PreparedJob::Rejected(job, error));
        }
        // A job with a stale target runs, whatever the journal records.
        if job.targets.is_none() {
            self.replay_records(&job, replay_stdout)?;
            if let Some(list) = self.failed_list
                && (is_up_to_date || !matches!(remaining_input, RemainingInput::All))
            {
                if let RemainingInput::Partial(input) = &remaining_input {
                    list.add_input(input);
                }
                list.remove_input(&job.input);
            }
            match remaining_input {
                RemainingInput::None => return Ok(PreparedJob::AlreadyComplete(job)),
                _ if is_up_to_date => return Ok(PreparedJob::UpToDate(job)),
                RemainingInput::Partial(input) => {
                    job.input = input.into();
                    job.custom_label = self.expand_label(&job);
                }
                RemainingInput::All => {}
            }
        }
        Ok(match resource_result {
            Ok(()) => PreparedJob::Runnable(job),
            Err(error) => PreparedJob::Rejected(job, error),
        })
    }

    fn expand_label(&self, job: &Job) -> Option<Arc<[u8]>> {
        let template = self.label_template.filter(|_| !job.input.is_mismatched())?;
        let mut label = Vec::new();
        template.write_expansion(job, &Slot::new(1, &[]), &mut label);
        Some(label.into())
    }

    /// Returns whether the targets of `job` are up to date.
    fn check_paths(&mut self, job: &mut Job, is_added: bool) -> Result<bool> {
        let Some(path_checker) = &mut self.path_checker else {
            return Ok(false);
        };
        let is_up_to_date = path_checker.check_job(job, is_added)?;
        (self.target_list.iter_mut()).try_for_each(|list| list.append_job(job))?;
        Ok(is_up_to_date)
    }

    /// Replays the stdout of the completed part of `job`, and queues its `parun_add` values.
    fn replay_records(
        &mut self,
        job: &Job,
        mut replay_stdout: impl FnMut(&Job, &mut dyn BufRead) -> io::Result<()>,
    ) -> Result<()> {
        let Some(matcher) = &mut self.job_matcher else {
            return Ok(());
        };
        let mut added_values = CStringList::default();
        matcher
            .replay_records(|values, stdout| {
                added_values.append(values);
                replay_stdout(job, stdout)
            })
            .map_err(format_journal_error)?;
        (added_values.iter()).try_for_each(|value| self.push_added_value(value))
    }
}

fn format_journal_error(error: io::Error) -> anyhow::Error {
    anyhow!("cannot read the journal: {}", format_io_error(&error))
}

/// A value that names no file counts as 0 bytes.
fn sum_file_sizes(job: &Job) -> u64 {
    // A line of `--jsonl` names no file, but its members can.
    let paths = match job.input.list_named_paths().next().is_none() {
        true => &job.input.values,
        false => &job.input.named_values,
    };
    (paths.iter())
        .filter_map(|path| std::fs::metadata(OsStr::from_bytes(path)).ok())
        .map(|metadata| metadata.len())
        .sum()
}
