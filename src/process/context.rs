//! The environment variables and working directory with which a program starts.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::util::cstring_list::CStringList;

#[derive(Debug)]
pub struct ProcessContext {
    /// Environment variables, as `NAME=value`.
    pub env: CStringList,
    /// With `None`, the program inherits parun's working directory.
    pub working_directory: Option<CString>,
}

impl ProcessContext {
    /// Returns parun's own context, as captured by the first call.
    pub fn get_inherited() -> Arc<ProcessContext> {
        ProcessContext::initialize_inherited(&CStringList::default())
    }

    /// Returns the same context as `get_inherited`. If this call is the first to capture it, the
    /// `NAME=value` elements of `overrides` are applied to it.
    pub fn initialize_inherited(overrides: &CStringList) -> Arc<ProcessContext> {
        static INHERITED_CONTEXT: OnceLock<Arc<ProcessContext>> = OnceLock::new();
        let capture_context = || {
            let mut env = CStringList::default();
            for (name, value) in std::env::vars_os() {
                let prefix = [name.as_bytes(), b"="].concat();
                if !overrides.iter().any(|entry| entry.starts_with(&prefix)) {
                    env.push(&[&prefix, value.as_bytes()].concat());
                }
            }
            env.append(overrides);
            Arc::new(ProcessContext {
                env,
                working_directory: None,
            })
        };
        INHERITED_CONTEXT.get_or_init(capture_context).clone()
    }

    pub fn get_working_directory(&self) -> Option<&Path> {
        self.working_directory
            .as_deref()
            .map(|directory| Path::new(OsStr::from_bytes(directory.to_bytes())))
    }

    /// Returns the value of `PATH`. `extra_env` takes precedence over `self.env`.
    pub fn get_search_path<'a>(&'a self, extra_env: &'a CStringList) -> Option<&'a OsStr> {
        let variables = self.env.iter().chain(extra_env.iter());
        variables
            .filter_map(|variable| variable.strip_prefix(b"PATH="))
            .last()
            .map(OsStr::from_bytes)
    }
}
