//! The files that belong to an entire run, such as its input list and its journal. No output may
//! overwrite one.

use std::ffi::OsStr;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, bail};
use rustix::stdio::{stderr, stdin, stdout};

use super::file_status::FileStatus;
use super::job_paths::{JobPath, PathRole};
use super::path_resolver::{
    EntryLocation, PathKey, PathResolver, ResolvedDirectory, follow_symlinks,
};
use crate::config::{Command, Config, InputShape, StreamSource, Template, Word};
use crate::job::Input;
use crate::process::Program;
use crate::util::escape::escape_path;

const INPUT_LIST_DESCRIPTION: &str = "the input list";

// An output without a placeholder may name one of these files on purpose.
const ARGUMENT_DESCRIPTION: &str = "an argument of the command";
const SENT_FILE_DESCRIPTION: &str = "a --send file";

struct RunFile {
    description: &'static str,
    /// `None` for a file that is known only by its file descriptor.
    key: Option<PathKey>,
    /// `None` for a file that does not exist yet.
    id: Option<(u64, u64)>,
}

struct TruncatedFile {
    option: &'static str,
    path: Box<Path>,
    id: (u64, u64),
}

#[derive(Default)]
pub struct RunFiles {
    files: Vec<RunFile>,
    /// The directories that no target may replace, with their descriptions.
    directories: Vec<(PathKey, &'static str)>,
    /// The reports that would replace an existing file.
    truncated_files: Vec<TruncatedFile>,
}

impl RunFiles {
    /// Fails if the journal or a report, such as the `--events` file, is also another file of the run.
    pub fn from_config(config: &Config) -> Result<RunFiles> {
        let mut files = RunFiles::default();
        if !config.output_files.targets.paths.is_empty() {
            let directory = PathResolver::default().resolve_directory(Path::new(""));
            files.add_ancestors(
                "a directory that is or contains the working directory",
                &directory,
            );
        }
        for stream in config.inputs.shape.list_streams() {
            match stream {
                StreamSource::Stdin => files.add_descriptor(INPUT_LIST_DESCRIPTION, stdin()),
                StreamSource::File(path) => files.add_path(INPUT_LIST_DESCRIPTION, path),
            }
        }
        files.add_descriptor("parun's stdout", stdout());
        files.add_descriptor("parun's stderr", stderr());
        files.add_program(&config.task.command);
        let sent_paths = config.remote.iter().flat_map(|remote| &remote.send);
        for path in sent_paths.filter_map(Template::as_literal) {
            files.add_path(SENT_FILE_DESCRIPTION, Path::new(OsStr::from_bytes(path)));
        }
        if let Some(resume) = &config.output_files.resume {
            files.add_output("--resume", "the --resume journal", &resume.path)?;
        }
        if let Some(path) = &config.output_files.events {
            files.add_report("--events", "the --events file", path)?;
        }
        if let Some(job_log) = &config.output_files.job_log {
            files.add_report("--joblog", "the --joblog file", &job_log.path)?;
        }
        if let Some(list) = &config.output_files.failed_list {
            // `--failed` may replace the list that it reruns, which it does after the run.
            let id = FileStatus::from_path(&list.path)
                .ok()
                .map(|status| status.id);
            let description = files
                .find_descriptions(locate_file(&list.path).key, id)
                .next();
            let is_product = matches!(
                config.inputs.shape,
                InputShape::Product(_) | InputShape::TableProduct { .. }
            );
            if description != Some(INPUT_LIST_DESCRIPTION) || is_product {
                files.add_report("--failed", "the --failed list", &list.path)?;
            }
        }
        files.add_arguments(&config.task.command);
        Ok(files)
    }

    /// Returns whether `check_input` can fail.
    pub fn may_truncate_input(&self) -> bool {
        !self.truncated_files.is_empty()
    }

    /// Fails if a value of `input` is the file of a report.
    pub fn check_input(&self, input: &Input) -> Result<()> {
        for file in &self.truncated_files {
            for value in input.values.iter().chain(input.list_named_paths()) {
                let path = Path::new(OsStr::from_bytes(value));
                // The name is compared first, which saves a system call for each input.
                if path.file_name() == file.path.file_name()
                    && FileStatus::from_path(path).is_ok_and(|status| status.id == file.id)
                {
                    let (option, path) = (file.option, escape_path(path));
                    bail!(
                        "{option} would overwrite {path}, which is an input; specify another path"
                    );
                }
            }
        }
        Ok(())
    }

    /// Returns the description of the file that `output` would overwrite, if any.
    pub fn find_overwritten_file(&self, output: &JobPath) -> Option<&'static str> {
        let (key, is_target) = (output.location.key, output.role == PathRole::Target);
        if is_target
            && let Some((_, description)) = self.directories.iter().find(|entry| entry.0 == key)
        {
            return Some(description);
        }
        let id = output.status.map(|status| status.id);
        (self.find_descriptions(key, id)).find(|&description| {
            !(output.is_constant
                && [ARGUMENT_DESCRIPTION, SENT_FILE_DESCRIPTION].contains(&description))
        })
    }

    fn find_descriptions(
        &self,
        key: PathKey,
        id: Option<(u64, u64)>,
    ) -> impl Iterator<Item = &'static str> {
        (self.files.iter())
            .filter(move |file| file.key == Some(key) || (id.is_some() && file.id == id))
            .map(|file| file.description)
    }

    fn add_report(
        &mut self,
        option: &'static str,
        description: &'static str,
        path: &Path,
    ) -> Result<()> {
        if is_descriptor_path(path) {
            return Ok(());
        }
        self.add_output(option, description, path)?;
        if let Ok(status) = FileStatus::from_path(path)
            && status.file_type.is_file()
        {
            let (path, id) = (path.into(), status.id);
            self.truncated_files
                .push(TruncatedFile { option, path, id });
        }
        Ok(())
    }

    fn add_output(&mut self, option: &str, description: &'static str, path: &Path) -> Result<()> {
        let id = FileStatus::from_path(path).ok().map(|status| status.id);
        if let Some(other_file) = self.find_descriptions(locate_file(path).key, id).next() {
            let path = escape_path(path);
            bail!("{option} would overwrite {path}, which is {other_file}; specify another path");
        }
        self.add_path(description, path);
        Ok(())
    }

    /// Ignores a device or a FIFO, which a write does not destroy.
    fn add_path(&mut self, description: &'static str, path: &Path) {
        let status = FileStatus::from_path(path).ok();
        if status.is_none_or(|status| status.file_type.is_file()) {
            let location = locate_file(path);
            if description != ARGUMENT_DESCRIPTION {
                self.add_ancestors(
                    "a directory that contains a file of this run",
                    &location.directory,
                );
            }
            self.files.push(RunFile {
                description,
                key: Some(location.key),
                id: status.map(|status| status.id),
            });
        }
    }

    fn add_ancestors(&mut self, description: &'static str, directory: &ResolvedDirectory) {
        for key in directory.list_ancestor_keys() {
            if !self.directories.iter().any(|entry| entry.0 == key) {
                self.directories.push((key, description));
            }
        }
    }

    fn add_descriptor(&mut self, description: &'static str, descriptor: BorrowedFd) {
        if let Ok(status) = rustix::fs::fstat(descriptor).map(FileStatus::from)
            && status.file_type.is_file()
        {
            self.files.push(RunFile {
                description,
                key: None,
                id: Some(status.id),
            });
        }
    }

    fn add_program(&mut self, command: &Command) {
        if let Command::Program(_) = command
            && let Some(Some(name)) = list_literal_words(command).next()
            && let Ok(program) = Program::find_executable(name, None, None)
            && let Some(path) = program.get_argv_prefix().iter().last()
            && path.contains(&b'/')
        {
            self.add_path("the command", Path::new(OsStr::from_bytes(path)));
        }
    }

    /// Adds the words such as `gen.py` in `python gen.py`. A word without `.` or `/`, such as
    /// `status`, is more likely a subcommand.
    fn add_arguments(&mut self, command: &Command) {
        for word in list_literal_words(command).skip(1).flatten() {
            let path = Path::new(OsStr::from_bytes(word));
            if (word.contains(&b'.') || word.contains(&b'/')) && path.is_file() {
                self.add_path(ARGUMENT_DESCRIPTION, path);
            }
        }
    }
}

/// Yields `None` for a word with a placeholder.
fn list_literal_words(command: &Command) -> impl Iterator<Item = Option<&[u8]>> {
    let words = match command {
        Command::Program(argv) | Command::Function(argv) => &argv.words[..],
        _ => &[],
    };
    words.iter().map(|word| match word {
        Word::Text(template) => template.as_literal(),
        Word::Script(_) => None,
    })
}

/// A report writes to an inherited file descriptor without truncating its file.
fn is_descriptor_path(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/stderr"]
        .map(Path::new)
        .contains(&path)
        || path.starts_with("/dev/fd")
}

fn locate_file(path: &Path) -> EntryLocation {
    PathResolver::default().locate_entry(&follow_symlinks(path))
}
