//! Lists the files that a scenario has created.

use std::fs;

use crate::common::Sandbox;

/// Returns the sorted file names in `directory`, or none if it does not exist.
pub fn list_directory(sandbox: &Sandbox, directory: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.get_path(directory))
        .into_iter()
        .flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}
