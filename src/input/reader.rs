//! The iterator over job inputs, which is the same type for every input format.

use std::sync::{Arc, OnceLock};

use anyhow::Result;

use crate::job::Input;
use crate::util::cstring_list::CStringList;

/// Returns the next input, or `None` at the end of the source.
type ReadInputFn = Box<dyn FnMut() -> Result<Option<Input>> + Send>;

/// Yields the inputs of a run in order. Iteration stops after the first error.
pub struct InputReader {
    /// `None` after the last input or an error.
    read_input: Option<ReadInputFn>,
    job_count: Option<u64>,
    may_block: bool,
    csv_layout: Option<Arc<OnceLock<CsvLayout>>>,
}

pub struct CsvLayout {
    pub(super) separator: u8,
    pub(super) header: Option<CStringList>,
}

impl InputReader {
    /// Returns the total number of jobs, if it is known without reading a stream.
    pub fn get_job_count(&self) -> Option<u64> {
        self.job_count
    }

    /// Returns whether `next` can block until another process writes.
    pub fn may_block(&self) -> bool {
        self.may_block
    }

    pub fn from_iterator(mut inputs: impl Iterator<Item = Result<Input>> + Send + 'static) -> Self {
        InputReader::from_fn(move || inputs.next().transpose())
    }

    pub(super) fn from_list(inputs: Vec<Input>) -> InputReader {
        let job_count = inputs.len() as u64;
        InputReader::from_iterator(inputs.into_iter().map(Ok)).with_job_count(Some(job_count))
    }

    pub(super) fn from_fn(
        read_input: impl FnMut() -> Result<Option<Input>> + Send + 'static,
    ) -> InputReader {
        InputReader {
            read_input: Some(Box::new(read_input)),
            job_count: None,
            may_block: true,
            csv_layout: None,
        }
    }

    pub fn with_job_count(self, job_count: Option<u64>) -> InputReader {
        InputReader { job_count, ..self }
    }

    /// Returns a reader that applies `map_input` to each input.
    pub(super) fn map_inputs(
        mut self,
        map_input: impl Fn(Input) -> Input + Send + 'static,
    ) -> InputReader {
        let job_count = self.job_count;
        InputReader::from_fn(move || Ok(self.next().transpose()?.map(&map_input)))
            .with_job_count(job_count)
    }

    /// Returns the cell that is set when the first row of a CSV table is read.
    pub fn get_csv_layout(&self) -> Option<Arc<OnceLock<CsvLayout>>> {
        self.csv_layout.clone()
    }

    pub(super) fn with_csv_layout(
        self,
        csv_layout: Option<Arc<OnceLock<CsvLayout>>>,
    ) -> InputReader {
        InputReader { csv_layout, ..self }
    }

    pub fn with_may_block(self, may_block: bool) -> InputReader {
        InputReader { may_block, ..self }
    }
}

impl Iterator for InputReader {
    type Item = Result<Input>;

    fn next(&mut self) -> Option<Result<Input>> {
        let item = self.read_input.as_mut()?().transpose();
        if !matches!(item, Some(Ok(_))) {
            self.read_input = None;
        }
        item
    }
}

/// Creates an input that has positional `values` only.
pub fn create_input(values: CStringList) -> Input {
    Input {
        values,
        ..Input::default()
    }
}
