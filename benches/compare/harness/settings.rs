//! The settings that apply to every benchmark.

use std::path::PathBuf;
use std::process::ExitCode;

/// The name and the entry point of a program that the benchmark executable implements.
pub type HelperProgram = (&'static str, fn(&[String]) -> anyhow::Result<ExitCode>);

pub struct Settings {
    pub parun_path: PathBuf,
    /// Another parun executable. If it is set, it replaces the other tools.
    pub reference_path: Option<PathBuf>,
    /// Multiplies each benchmark's round count.
    pub round_factor: f64,
    pub helper_programs: &'static [HelperProgram],
}

/// Selects the executable that the name `parun` resolves to in `PATH`.
#[derive(Clone, Copy)]
pub enum Build {
    Current,
    Reference,
}
