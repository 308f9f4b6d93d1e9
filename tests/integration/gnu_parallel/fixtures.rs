//! Runs bash code in which `parallel` is either parun or GNU parallel.

use std::os::unix::fs::symlink;

use crate::common::{CommandOutput, CommandRunner, PARUN, Sandbox};

pub const GNU_PARALLEL: &str = "/usr/bin/parallel";

/// Runs `code` in an empty directory, with a link named `parallel` to `program` first on `PATH`.
pub fn run_with_link(program: &str, code: &str) -> CommandOutput {
    let (sandbox, home_directory) = (Sandbox::new(), tempfile::tempdir().unwrap());
    symlink(program, home_directory.path().join("parallel")).unwrap();
    sandbox
        .build_shell_command("bash", &format!("PATH=$HOME:$PATH\n{code}\nexit"))
        .env("HOME", home_directory.path())
        .env("LC_ALL", "C")
        .env_remove("PARALLEL")
        .env_remove("PARALLEL_SHELL")
        .run_to_completion()
}

pub fn run_with_parun(code: &str) -> CommandOutput {
    run_with_link(PARUN, code)
}
