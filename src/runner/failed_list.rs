//! `--failed`: tracks the inputs that have not succeeded, and lists them when the run finishes.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;

use super::pending_inputs::{PendingInputs, RecordKey};
use crate::artifacts::{FileError, FileStatus, SavedOutput};
use crate::config::{FailedListConfig, Inputs, StreamSource};
use crate::input::{CsvLayout, InputReader, RecordEncoder};
use crate::job::Input;
use crate::report::{Reporter, format_count};
use crate::util::escape::escape_path;

const WRITE_BUFFER_BYTES: usize = 64 * 1024;

pub struct FailedList {
    config: &'static FailedListConfig,
    /// Each input creates several jobs, and is listed once.
    is_repeated: bool,
    replaces_input_list: bool,
    file: Mutex<SavedOutput>,
    pending_inputs: Mutex<PendingInputs>,
    source: OnceLock<Source>,
    is_source_exhausted: AtomicBool,
}

struct Source {
    reader: Mutex<InputReader>,
    may_block: bool,
    csv_layout: Option<Arc<OnceLock<CsvLayout>>>,
    has_error: AtomicBool,
}

impl FailedList {
    /// Stages the file, so that an invalid path is an error before any job runs.
    pub fn open_list(config: &'static FailedListConfig, inputs: &Inputs) -> Result<FailedList> {
        if matches!(
            config.path.as_os_str().as_encoded_bytes(),
            [] | b"-" | [.., b'/']
        ) || config
            .path
            .metadata()
            .is_ok_and(|metadata| !metadata.is_file())
        {
            let cause = io::Error::other("--failed requires the name of a regular file");
            return Err(FileError::new("write", &config.path, &cause).into());
        }
        let get_file_id = |path: &Path| FileStatus::from_path(path).ok().map(|status| status.id);
        let mut stream_ids =
            (inputs.shape.list_streams().into_iter()).filter_map(|stream| match stream {
                StreamSource::Stdin => get_file_id(Path::new("/dev/stdin")),
                StreamSource::File(path) => get_file_id(path),
            });
        Ok(FailedList {
            config,
            is_repeated: inputs.repeat_count > 1 || inputs.runs_on_each_host,
            replaces_input_list: stream_ids.any(|id| Some(id) == get_file_id(&config.path)),
            file: Mutex::new(SavedOutput::create_file(config.path.clone())?),
            pending_inputs: Mutex::new(PendingInputs::new(inputs.is_batched())),
            source: OnceLock::new(),
            is_source_exhausted: AtomicBool::new(false),
        })
    }

    /// Returns a reader that adds each input of `reader` to the list.
    pub fn attach_to_reader(&'static self, reader: InputReader) -> InputReader {
        let (job_count, may_block) = (reader.get_job_count(), reader.may_block());
        let source = self.source.get_or_init(|| Source {
            csv_layout: reader.get_csv_layout(),
            reader: Mutex::new(reader),
            may_block,
            has_error: AtomicBool::new(false),
        });
        let inputs = std::iter::from_fn(move || {
            // The lock is held until the input is added, so that `write_list` cannot miss it.
            let mut reader = source.reader.lock();
            let item = reader.next();
            match &item {
                Some(Ok(input)) => self.add_input(input),
                Some(Err(_)) => source.has_error.store(true, Ordering::Relaxed),
                None => self.is_source_exhausted.store(true, Ordering::Relaxed),
            }
            item
        });
        (InputReader::from_iterator(inputs).with_job_count(job_count)).with_may_block(may_block)
    }

    pub(super) fn add_input(&self, input: &Input) {
        self.pending_inputs.lock().add_input(input);
    }

    pub(super) fn remove_input(&self, input: &Input) {
        self.pending_inputs.lock().remove_input(input);
    }

    /// Writes the file, and prints the command line that runs its inputs.
    pub fn write_list(&self, reporter: &Reporter) -> Result<()> {
        let Some(source) = self.source.get() else {
            return Ok(());
        };
        // The writer of a pipe may never close it, so its remaining inputs are not read.
        let mut reader = (!source.may_block).then(|| source.reader.lock());
        let mut is_complete = !source.has_error.load(Ordering::Relaxed)
            && (reader.is_some() || self.is_source_exhausted.load(Ordering::Relaxed));
        let (pending_inputs, mut file) = (self.pending_inputs.lock(), self.file.lock());
        let mut writer = ListWriter::new(self.config, source, &mut file);
        for (key, count) in pending_inputs.list_records() {
            let count = if self.is_repeated { 1 } else { count };
            (0..count).try_for_each(|_| writer.write_record(key))?;
        }
        let mut previous_keys = Vec::new();
        for input in reader.iter_mut().flat_map(|reader| &mut **reader) {
            is_complete &= input.is_ok();
            let keys = input.map_or_default(|input| pending_inputs.list_keys(&input));
            let is_copy = |key| previous_keys == keys || pending_inputs.has_key(key);
            (keys
                .iter()
                .filter(|&key| !(self.is_repeated && is_copy(key))))
            .try_for_each(|key| writer.write_record(key))?;
            previous_keys = keys;
        }
        writer.flush_buffer()?;
        let (record_count, omitted_count) = (writer.record_count, writer.omitted_count);
        let path = escape_path(&self.config.path);
        ensure!(
            !self.replaces_input_list || (is_complete && omitted_count == 0),
            "--failed did not replace the input list {path}, because inputs would be lost; \
             specify another path"
        );
        file.replace_file()?;
        if !is_complete {
            reporter.print_warning(format_args!(
                "{path} does not contain the inputs that were not read"
            ));
        }
        if record_count > 0 {
            let (inputs, command) = (
                format_count(record_count, "input"),
                &self.config.rerun_command,
            );
            reporter.print_warning(format_args!(
                "to run the {inputs} in {path} again:\n  {command}"
            ));
        }
        if omitted_count > 0 {
            let inputs = format_count(omitted_count, "input");
            bail!(
                "--failed omitted {inputs} from {path}: a value is blank or contains a separator of the list"
            );
        }
        Ok(())
    }
}

struct ListWriter<'a> {
    config: &'a FailedListConfig,
    source: &'a Source,
    file: &'a mut SavedOutput,
    buffer: Vec<u8>,
    record_count: u64,
    /// The records that the format cannot represent.
    omitted_count: u64,
}

impl<'a> ListWriter<'a> {
    fn new(config: &'a FailedListConfig, source: &'a Source, file: &'a mut SavedOutput) -> Self {
        ListWriter {
            config,
            source,
            file,
            buffer: Vec::new(),
            record_count: 0,
            omitted_count: 0,
        }
    }

    fn write_record(&mut self, key: &RecordKey) -> Result<(), FileError> {
        let csv_layout = self.source.csv_layout.as_deref().and_then(OnceLock::get);
        let encoder = RecordEncoder::new(&self.config.format, csv_layout);
        let values: Vec<_> = key.split(|&byte| byte == 0).collect();
        let Some(record) = encoder.encode_record(&values) else {
            self.omitted_count += 1;
            return Ok(());
        };
        if self.record_count == 0 {
            self.buffer = encoder.encode_preamble(values.len());
        }
        self.record_count += 1;
        self.buffer.extend(record);
        match self.buffer.len() < WRITE_BUFFER_BYTES {
            true => Ok(()),
            false => self.flush_buffer(),
        }
    }

    fn flush_buffer(&mut self) -> Result<(), FileError> {
        self.file.write_bytes(&std::mem::take(&mut self.buffer))
    }
}
