//! The files that receive the stdout, the stderr and the number of one attempt.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::atomic_file::run_with_parent_directory;
use super::file_error::FileError;
use super::job_paths::expand_output_path;
use crate::config::{ResultPaths, Template};
use crate::event::Stream;
use crate::job::Job;

/// Indexed by `Stream`.
pub struct ResultFiles([ResultFile; 2]);

impl ResultFiles {
    /// Creates or truncates the files.
    pub fn create_files(paths: &ResultPaths, job: &Job) -> Result<ResultFiles, FileError> {
        let job_number = job.visible_number.to_string();
        ResultFile::create_file(&paths.job_number, job)?.write_bytes(job_number.as_bytes())?;
        Ok(ResultFiles([
            ResultFile::create_file(&paths.stdout, job)?,
            ResultFile::create_file(&paths.stderr, job)?,
        ]))
    }

    pub fn write_chunk(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), FileError> {
        self.0[stream as usize].write_bytes(bytes)
    }
}

struct ResultFile {
    path: PathBuf,
    file: File,
}

impl ResultFile {
    fn create_file(template: &Template, job: &Job) -> Result<ResultFile, FileError> {
        let path = expand_output_path(template, job);
        match run_with_parent_directory(&path, |_| File::create(&path)) {
            Ok(file) => Ok(ResultFile { path, file }),
            Err(error) => Err(FileError::new("write", &path, &error)),
        }
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        (self.file.write_all(bytes)).map_err(|error| FileError::new("write", &self.path, &error))
    }
}
