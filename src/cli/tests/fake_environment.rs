//! An in-memory `Environment`, with methods that parse a native command line in it.

use std::cell::Cell;
use std::ffi::OsString;

use anyhow::Result;

use crate::cli::action::Action;
use crate::cli::environment::{Environment, StdinFile, StdinPipe};
use crate::cli::native;
use crate::config::Config;

pub struct FakeEnvironment {
    /// The paths that exist, in addition to every path that ends with `.log`.
    pub paths: &'static [&'static str],
    pub variables: &'static [(&'static str, &'static str)],
    pub is_stdin_terminal: bool,
    pub is_stdin_dev_null: bool,
    pub stdin_pipe: StdinPipe,
    pub stdin_file: StdinFile,
    /// The number of calls of `path_exists`.
    pub lookup_count: Cell<usize>,
}

impl Default for FakeEnvironment {
    fn default() -> FakeEnvironment {
        FakeEnvironment {
            paths: &["lint.py", "a.py", "b.py", "src", "docs", "-dash", "my tool"],
            variables: &[],
            is_stdin_terminal: false,
            is_stdin_dev_null: false,
            stdin_pipe: StdinPipe::NoneOrInherited,
            stdin_file: StdinFile::None,
            lookup_count: Cell::new(0),
        }
    }
}

impl Environment for FakeEnvironment {
    fn path_exists(&self, path: &[u8]) -> bool {
        self.lookup_count.update(|count| count + 1);
        path.ends_with(b".log") || self.paths.iter().any(|entry| entry.as_bytes() == path)
    }

    fn is_program(&self, name: &[u8]) -> bool {
        name == b"gzip" || self.path_exists(name)
    }

    fn is_data_file(&self, path: &[u8]) -> bool {
        path.ends_with(b".log")
    }

    fn get_variable(&self, name: &str) -> Option<OsString> {
        let (_, value) = self.variables.iter().find(|(key, _)| *key == name)?;
        Some(value.into())
    }

    fn is_stdin_terminal(&self) -> bool {
        self.is_stdin_terminal
    }

    fn is_stdin_dev_null(&self) -> bool {
        self.is_stdin_dev_null
    }

    fn classify_stdin_pipe(&self) -> StdinPipe {
        self.stdin_pipe
    }

    fn classify_stdin_file(&self) -> StdinFile {
        self.stdin_file
    }
}

impl FakeEnvironment {
    pub fn from_variables(variables: &'static [(&'static str, &'static str)]) -> FakeEnvironment {
        FakeEnvironment {
            variables,
            ..FakeEnvironment::default()
        }
    }

    pub fn parse_args(&self, args: &[impl AsRef<[u8]>]) -> Result<Config> {
        let args: Vec<&[u8]> = args.iter().map(AsRef::as_ref).collect();
        match native::parse_arguments(&args, self)? {
            Action::Run(config) => Ok(*config),
            action => panic!("expected Action::Run, got {action:?}"),
        }
    }

    /// Panics if `command_line` is a usage error.
    #[track_caller]
    pub fn parse_config(&self, command_line: &str) -> Config {
        let args = shell_words::split(command_line).unwrap();
        self.parse_args(&args).expect(command_line)
    }

    /// Panics if `command_line` is valid.
    #[track_caller]
    pub fn get_error_message(&self, command_line: &str) -> String {
        let args = shell_words::split(command_line).unwrap();
        format!("{:#}", self.parse_args(&args).expect_err(command_line))
    }
}
