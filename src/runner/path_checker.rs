//! Checks the paths of each job for conflicts, and its targets for freshness: before the run if the
//! inputs are known, and otherwise as they arrive.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;

use crate::artifacts::{JobFiles, JobPath, PathResolver};
use crate::config::{Config, InputShape};
use crate::input::{self, InputReader};
use crate::job::{Input, Job, JobNumber};
use crate::runtime_pool::get_cpu_count;
use crate::util::escape::format_io_error;
use crate::util::parallel_map::ParallelMap;

/// The limits on the inputs that are checked before the run, and held in memory. Any further input
/// is checked like that of a stream.
const MAX_PRECHECKED_JOBS: u64 = 1_000_000;
const MAX_PRECHECKED_BYTES: usize = 256 << 20;

/// A known list of at most this many inputs needs no thread.
const MAX_SEQUENTIAL_JOBS: u64 = 256;
const MAX_THREAD_COUNT: usize = 16;

/// The result of checking a job ahead of `check_job`.
enum EarlyResult {
    UpToDate,
    /// The job has no conflict.
    Registered,
    Rejected(anyhow::Error),
}

struct InspectedJob {
    job: Job,
    paths: Vec<JobPath>,
    is_up_to_date: bool,
}

type InspectedJobs = Box<dyn Iterator<Item = Result<InspectedJob>> + Send>;

pub struct PathChecker {
    files: Arc<JobFiles>,
    resolver: PathResolver,
    are_inputs_known: bool,
    /// The results for the next inputs from the reader, in order.
    early_results: Arc<Mutex<VecDeque<EarlyResult>>>,
}

impl PathChecker {
    /// Returns `None` if nothing needs a check. Fails if two files of the run are the same.
    pub fn from_config(config: &Config) -> Result<Option<PathChecker>> {
        let shape = &config.inputs.shape;
        let awaits_host_names = config.inputs.runs_on_each_host
            && (config.remote.iter()).any(|remote| remote.transport.list_host_names().is_none());
        Ok(JobFiles::from_config(config)?.map(|files| PathChecker {
            files: Arc::new(files),
            resolver: PathResolver::default(),
            are_inputs_known: !awaits_host_names
                && !matches!(shape, InputShape::Blocks { .. })
                && shape.list_streams().into_iter().all(input::is_regular_file),
            early_results: Arc::default(),
        }))
    }

    pub fn get_job_files(&self) -> Arc<JobFiles> {
        self.files.clone()
    }

    /// Returns a reader that yields the same inputs as `reader`. If they are known, it first checks
    /// them all, and fails at a conflict.
    pub fn attach_to_reader(&self, reader: InputReader) -> Result<InputReader> {
        let templates = self.files.get_templates();
        let (job_count, may_block) = (reader.get_job_count(), reader.may_block());
        let is_parallel =
            templates.has_targets() && job_count.is_none_or(|count| count > MAX_SEQUENTIAL_JOBS);
        let reader = Arc::new(Mutex::new(reader));
        let encoded_inputs = match self.are_inputs_known {
            true => self.precheck_inputs(reader.clone(), is_parallel)?,
            false => Vec::new(),
        };
        let prechecked_count = self.early_results.lock().len() as u64;
        // The journal and `parun_add` can assign the jobs other numbers, and thereby other paths.
        if templates.uses_job_number() {
            self.files.clear_registry();
            self.early_results.lock().clear();
        }
        let remaining_inputs = std::iter::from_fn(move || reader.lock().next());
        let has_remaining_inputs = job_count != Some(prechecked_count);
        let inputs = decode_inputs(encoded_inputs).map(Ok);
        let reader = match is_parallel && has_remaining_inputs && !templates.uses_job_number() {
            true => InputReader::from_iterator(
                inputs.chain(self.check_stream(remaining_inputs, prechecked_count)),
            ),
            false => InputReader::from_iterator(inputs.chain(remaining_inputs)),
        };
        Ok(reader.with_job_count(job_count).with_may_block(may_block))
    }

    /// Returns the inputs that it has read, encoded.
    fn precheck_inputs(
        &self,
        reader: Arc<Mutex<InputReader>>,
        is_parallel: bool,
    ) -> Result<Vec<u8>> {
        let mut byte_count = 0;
        let inputs = (0..MAX_PRECHECKED_JOBS).map_while(move |_| {
            let input = (byte_count < MAX_PRECHECKED_BYTES).then(|| reader.lock().next())??;
            byte_count += input.as_ref().map_or(0, Input::estimate_memory_bytes);
            Some(input)
        });
        let mut encoded_inputs = Vec::new();
        for inspected_job in inspect_jobs(self.files.clone(), inputs, 0, is_parallel) {
            let inspected_job = inspected_job?;
            let input = &*inspected_job.job.input;
            self.files.check_known_input(input)?;
            let result = register_job(&self.files, &inspected_job)?;
            self.early_results.lock().push_back(result);
            encoded_inputs = postcard::to_extend(input, encoded_inputs)?;
        }
        Ok(encoded_inputs)
    }

    /// Starts its threads at the first read, when parun's signals are blocked.
    fn check_stream<I: Iterator<Item = Result<Input>> + Send + 'static>(
        &self,
        inputs: I,
        preceding_count: u64,
    ) -> impl Iterator<Item = Result<Input>> + use<I> {
        let (files, early_results) = (self.files.clone(), self.early_results.clone());
        let thread_files = files.clone();
        std::iter::once_with(move || inspect_jobs(thread_files, inputs, preceding_count, true))
            .flatten()
            .map(move |inspected_job| {
                let inspected_job = inspected_job?;
                let result = register_job(&files, &inspected_job);
                (early_results.lock()).push_back(result.unwrap_or_else(EarlyResult::Rejected));
                Ok(Arc::unwrap_or_clone(inspected_job.job.input))
            })
    }

    /// Returns whether `job` is up to date, and otherwise sets its targets. Fails at a conflict.
    /// `is_added` is true for a job from `parun_add`. The other jobs must arrive in the order of the
    /// reader.
    pub(super) fn check_job(&mut self, job: &mut Job, is_added: bool) -> Result<bool> {
        let templates = self.files.get_templates();
        let early_result = (!is_added).then(|| self.early_results.lock().pop_front());
        let is_registered = match early_result.flatten() {
            _ if job.input.is_mismatched() => return Ok(false),
            Some(EarlyResult::UpToDate) => {
                self.files.record_owner(job);
                return Ok(true);
            }
            Some(EarlyResult::Rejected(error)) => return Err(error),
            Some(EarlyResult::Registered) => true,
            None => !templates.has_outputs() || (is_added && self.files.find_owner(job).is_some()),
        };
        if is_registered && !templates.has_targets() {
            return Ok(false);
        }
        let paths = templates.inspect_paths(job, &mut self.resolver);
        if !is_registered {
            self.files
                .register_job(&paths, job.visible_number, is_added)?;
        }
        if templates.has_targets() {
            self.files.record_owner(job);
            job.targets = self.files.find_stale_targets(&paths)?.map(Arc::new);
            return Ok(job.targets.is_none());
        }
        Ok(false)
    }
}

/// Reads the status of each job's paths. The jobs are numbered after `preceding_count`.
fn inspect_jobs(
    files: Arc<JobFiles>,
    inputs: impl Iterator<Item = Result<Input>> + Send + 'static,
    preceding_count: u64,
    is_parallel: bool,
) -> InspectedJobs {
    let create_inspector = || {
        let (files, mut resolver) = (files.clone(), PathResolver::default());
        move |(job_number, input): (u64, Result<Input>)| {
            let job = Job::new(JobNumber(job_number), input?);
            let paths = match job.input.is_mismatched() {
                true => Vec::new(),
                false => files.get_templates().inspect_paths(&job, &mut resolver),
            };
            let is_up_to_date = !job.input.is_mismatched() && files.is_up_to_date(&paths);
            Ok(InspectedJob {
                job,
                paths,
                is_up_to_date,
            })
        }
    };
    let inputs = (preceding_count + 1..).zip(inputs);
    if !is_parallel {
        return Box::new(inputs.map(create_inspector()));
    }
    let thread_count = get_cpu_count().min(MAX_THREAD_COUNT);
    match ParallelMap::spawn_threads(inputs, thread_count, create_inspector) {
        Ok(jobs) => Box::new(jobs),
        Err(error) => Box::new(std::iter::once(Err(anyhow!(
            "cannot start a thread to check the targets: {}; see ulimit -a",
            format_io_error(&error)
        )))),
    }
}

fn register_job(files: &JobFiles, inspected_job: &InspectedJob) -> Result<EarlyResult> {
    files.register_job(&inspected_job.paths, inspected_job.job.number, false)?;
    Ok(match inspected_job.is_up_to_date {
        true => EarlyResult::UpToDate,
        false => EarlyResult::Registered,
    })
}

fn decode_inputs(encoded_inputs: Vec<u8>) -> impl Iterator<Item = Input> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let (input, rest) = postcard::take_from_bytes(&encoded_inputs[offset..]).ok()?;
        offset = encoded_inputs.len() - rest.len();
        Some(input)
    })
}
