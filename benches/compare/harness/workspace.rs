//! A benchmark's temporary directory, and the fixed environment of the commands that run in it.

use std::fs::{self, File, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::benchmark::Benchmark;
use super::digest::Digest;
use super::settings::{Build, Settings};

pub struct Workspace<'a> {
    benchmark: &'a Benchmark,
    directory: TempDir,
}

impl<'a> Workspace<'a> {
    pub fn new(benchmark: &'a Benchmark, settings: &Settings) -> Result<Self> {
        let directory = TempDir::with_prefix("parun-bench-")?;
        let reference = (settings.reference_path.as_ref()).map(|path| (Build::Reference, path));
        let current = (Build::Current, &settings.parun_path);
        for (build, parun_path) in iter::once(current).chain(reference) {
            let bin_directory = directory.path().join(get_bin_directory_name(build));
            fs::create_dir(&bin_directory)?;
            symlink(parun_path, bin_directory.join("parun"))?;
            for (name, _) in settings.helper_programs {
                symlink(env::current_exe()?, bin_directory.join(name))?;
            }
        }
        for (name, content) in &benchmark.executable_files {
            let path = directory.path().join(name);
            fs::write(&path, content)?;
            fs::set_permissions(&path, Permissions::from_mode(0o755))?;
        }
        Ok(Workspace {
            benchmark,
            directory,
        })
    }

    pub fn get_benchmark(&self) -> &'a Benchmark {
        self.benchmark
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn create_temporary_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.directory)
    }

    pub fn has_program(&self, program: &str) -> bool {
        self.find_program(program, Build::Current).is_some()
    }

    pub fn can_run_command(&self, command_line: &str) -> bool {
        let program = command_line.split(' ').next();
        program.is_some_and(|program| self.has_program(program))
    }

    fn build_search_path(&self, build: Build) -> Vec<PathBuf> {
        let inherited_path = env::var_os("PATH").unwrap_or_default();
        iter::once(self.get_path(get_bin_directory_name(build)))
            .chain(env::split_paths(&inherited_path))
            .collect()
    }

    fn find_program(&self, program: &str, build: Build) -> Option<PathBuf> {
        let directories = self.build_search_path(build).into_iter();
        directories
            .map(|directory| directory.join(program))
            .find(|path| path.is_file())
    }

    /// Builds a command with a fixed environment. Cargo's `LD_LIBRARY_PATH` would slow every job.
    pub fn build_command(&self, program: &str, build: Build) -> Result<Command> {
        let path = self.find_program(program, build);
        let mut command = Command::new(path.with_context(|| format!("cannot find {program}"))?);
        command
            .current_dir(&self.directory)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", env::join_paths(self.build_search_path(build))?)
            .env("HOME", self.directory.path())
            .env("TMPDIR", self.directory.path())
            .env("PROJECT", env!("CARGO_MANIFEST_DIR"))
            .env("TERM", "xterm-256color")
            // rush and GNU parallel start a shell for each job, and `/bin/sh` starts fastest.
            .env("SHELL", "/bin/sh")
            .env("PARALLEL_SHELL", "/bin/sh")
            .envs(self.benchmark.environment.iter().cloned());
        Ok(command)
    }

    pub fn build_script_command(&self, script: &str) -> Result<Command> {
        let mut command = self.build_command("sh", Build::Current)?;
        command.args(["-ec", script]).stdout(Stdio::piped());
        Ok(command)
    }

    pub fn run_script(&self, script: &str) -> Result<()> {
        if !script.is_empty() {
            let mut command = self.build_script_command(script)?;
            let status = command.stdout(Stdio::null()).status()?;
            ensure!(status.success(), "`{script}` failed: {status}");
        }
        Ok(())
    }

    pub fn digest_script_output(&self, script: &str, stdin: Option<File>) -> Result<Digest> {
        let mut command = self.build_script_command(script)?;
        if let Some(mut file) = stdin {
            file.rewind()?;
            command.stdin(file);
        }
        let mut child = command.spawn()?;
        let mut digest = Digest::default();
        let stdout = child.stdout.as_mut().context("stdout is not piped")?;
        io::copy(stdout, &mut digest)?;
        let status = child.wait()?;
        ensure!(status.success(), "`{script}` failed: {status}");
        Ok(digest)
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.run_script(&self.benchmark.teardown_script) {
            eprintln!("{}: {error:#}", self.benchmark.name);
        }
    }
}

/// The names have equal lengths, so both builds run with environments of the same size.
fn get_bin_directory_name(build: Build) -> &'static str {
    match build {
        Build::Current => "bin-cur",
        Build::Reference => "bin-ref",
    }
}
