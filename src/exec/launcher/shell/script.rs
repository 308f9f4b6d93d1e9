//! Generates the code that a shell reads: the driver, the initial state, and each job's values.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::os::fd::BorrowedFd;

use super::channel::ShellChannel;
use super::marker::format_marker_escape;
use crate::config::{Argv, Command, Dialect, Task};
use crate::exec::plan::get_literal_program_name;
use crate::job::{Job, Slot};
use crate::platform::get_descriptor_path;
use crate::util::cstring_list::CStringList;
use crate::util::shell_quote::{quote_for_fish, quote_for_sh, quote_for_zsh};

// Each serializer defines `_parun_state`, which prints the state of its shell as code.
pub const BASH_STATE_SERIALIZER: &str = include_str!("text/state.bash");
pub const ZSH_STATE_SERIALIZER: &str = include_str!("text/state.zsh");
pub const FISH_STATE_SERIALIZER: &str = include_str!("text/state.fish");
const SH_STATE_SERIALIZER: &str = include_str!("text/state.sh");

/// The purpose of a shell process.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Runs one job.
    Cold,
    /// Runs jobs sequentially, each in a subshell unless `Task::is_shell_shared` is set.
    Warm,
    /// Runs `--setup`, waits, and runs `--teardown`.
    Setup,
}

/// A builder of shell code that quotes every value.
pub struct Script {
    dialect: Dialect,
    text: Vec<u8>,
}

impl Script {
    pub fn new(dialect: Dialect) -> Script {
        Script {
            dialect,
            text: Vec::with_capacity(512),
        }
    }

    /// Returns the first script of a shell. `state_code` restores the state of the calling shell,
    /// or the state after `--setup`.
    pub fn for_startup(
        task: &Task,
        state_code: &[u8],
        role: Role,
        shell_path: &[u8],
        channel: &ShellChannel,
    ) -> Script {
        let mut script = Script::new(task.shell.dialect);
        script.append_driver(match script.dialect {
            Dialect::Sh | Dialect::Zsh => include_str!("text/driver.sh"),
            Dialect::Fish => include_str!("text/driver.fish"),
        });
        if role == Role::Warm {
            let report_path = channel.get_report_path();
            script.append_command("parun_report_definitions", [report_path.as_bytes()]);
        }
        let is_shared = role == Role::Warm && task.is_shell_shared;
        if is_shared {
            script.append_driver(include_str!("text/shared.sh"));
            script.set_variable("parun_marker", format_marker_escape());
        }
        if role == Role::Setup {
            if script.dialect != Dialect::Fish {
                script.append_driver(include_str!("text/setup.sh"));
            }
            script.append_state_serializer();
        }
        script.append_code(state_code);
        script.set_variable("parun_shell", shell_path);
        for (name, path) in channel.list_path_variables() {
            script.set_variable(name, path);
        }
        script.set_variable("parun_code", build_job_code(task));
        if role == Role::Setup {
            for (name, code) in [
                ("parun_setup", &task.setup),
                ("parun_teardown", &task.teardown),
            ] {
                script.set_variable(name, code.as_deref().unwrap_or_default());
            }
        }
        script.append_code(match role {
            Role::Cold => "parun_init_cold_shell",
            Role::Warm if is_shared => "parun_init_shared_shell",
            Role::Warm => "parun_init_warm_shell",
            Role::Setup => "parun_init_setup_shell",
        });
        script
    }

    /// Omits the comment lines of `source`, because a shell's parser adds to the latency of a run.
    fn append_driver(&mut self, source: &str) {
        for line in source.lines().filter(|line| !line.starts_with('#')) {
            self.append_code(line);
        }
    }

    fn append_state_serializer(&mut self) {
        match self.dialect {
            Dialect::Sh => {
                self.append_code(SH_STATE_SERIALIZER);
                // Only bash can parse its serializer, so that one is passed to `eval`.
                self.text.extend(br#"[ -z "${BASH_VERSION-}" ] || "#);
                self.append_command("eval", [BASH_STATE_SERIALIZER.as_bytes()]);
            }
            Dialect::Zsh => self.append_code(ZSH_STATE_SERIALIZER),
            Dialect::Fish => self.append_code(FISH_STATE_SERIALIZER),
        }
    }

    /// Makes the shell exit with a report that contains `code_name` if `code` has a syntax error.
    pub fn append_syntax_check(&mut self, code_name: &str, code: &[u8]) {
        self.append_command("parun_check_syntax", [code_name.as_bytes(), code]);
    }

    /// Appends a syntax check if `command` is shell code.
    pub fn append_command_check(&mut self, command: &Command) {
        if let Command::Code(code) = command {
            self.append_syntax_check("the shell code", &code.text);
        }
    }

    pub fn set_job_generation(&mut self, job_generation: u64) {
        self.set_number("parun_job_generation", job_generation);
    }

    /// Updates the environment variables that a warm shell received for its first job.
    pub fn set_job_numbers(&mut self, job: &Job) {
        self.set_number("PARUN_JOB", job.visible_number.0);
        self.set_number("PARUN_ATTEMPT", job.attempt.into());
    }

    /// Sets the positional parameters and variables that the code of `build_job_code` reads.
    pub fn set_job_values(&mut self, command: &Command, job: &Job, slot: &Slot) {
        match command {
            Command::Code(code) => {
                code.write_variables(job, slot, &mut self.text);
                self.set_arguments(job.input.values.iter());
            }
            Command::Function(argv) | Command::Program(argv) => {
                let (mut words, mut env) = (CStringList::default(), CStringList::default());
                argv.expand_into(job, slot, &mut words, &mut env);
                for (assignment, number) in env.iter().zip(1..) {
                    self.set_variable(&format!("parun_{number}"), assignment);
                }
                self.set_arguments(words.iter().skip(1));
            }
            Command::InputAsCode => self.set_variable("parun_1", job.get_label()),
        }
    }

    /// Without a new seed, every subshell of zsh generates the same random numbers.
    pub fn reseed_random_variable(&mut self) {
        if self.dialect == Dialect::Zsh {
            self.set_number("RANDOM", RandomState::new().hash_one(()) >> 33);
        }
    }

    /// Sets the paths through which a warm shell opens a job's `stdout` and `stderr`.
    pub fn set_output_paths(&mut self, [stdout, stderr]: [BorrowedFd; 2]) {
        self.set_variable("parun_stdout", get_descriptor_path(stdout));
        self.set_variable("parun_stderr", get_descriptor_path(stderr));
    }

    pub fn set_variable(&mut self, name: &str, value: impl AsRef<[u8]>) {
        self.begin_assignment(name);
        self.append_quoted_word(value.as_ref());
        self.text.push(b'\n');
    }

    pub fn set_number(&mut self, name: &str, value: u64) {
        self.begin_assignment(name);
        _ = writeln!(self.text, "{value}");
    }

    /// Exports each variable, or unsets it if its value is `None`. Only for sh and zsh.
    pub fn export_numbers<'a>(
        &mut self,
        variables: impl Iterator<Item = (&'a str, Option<usize>)>,
    ) {
        for (name, value) in variables {
            _ = match value {
                Some(value) => writeln!(self.text, r"\export {name}={value}"),
                None => writeln!(self.text, r"\unset {name}"),
            };
        }
    }

    fn begin_assignment(&mut self, name: &str) {
        _ = match self.dialect {
            Dialect::Sh | Dialect::Zsh => write!(self.text, "{name}="),
            Dialect::Fish => write!(self.text, "set -g -- {name} "),
        };
    }

    pub fn set_arguments<'a>(&mut self, arguments: impl Iterator<Item = &'a [u8]>) {
        match self.dialect {
            Dialect::Sh | Dialect::Zsh => self.append_command(r"\set --", arguments),
            Dialect::Fish => self.append_command("set -g -- parun_arguments", arguments),
        }
    }

    /// Appends `command` verbatim, followed by the quoted `arguments`.
    fn append_command<'a>(&mut self, command: &str, arguments: impl IntoIterator<Item = &'a [u8]>) {
        self.text.extend(command.as_bytes());
        for argument in arguments {
            self.text.push(b' ');
            self.append_quoted_word(argument);
        }
        self.text.push(b'\n');
    }

    fn append_quoted_word(&mut self, word: &[u8]) {
        match self.dialect {
            Dialect::Sh => quote_for_sh(word, &mut self.text),
            Dialect::Zsh => quote_for_zsh(word, &mut self.text),
            Dialect::Fish => quote_for_fish(word, &mut self.text),
        }
    }

    /// Appends `code` verbatim, followed by a newline.
    pub fn append_code(&mut self, code: impl AsRef<[u8]>) {
        self.text.extend_from_slice(code.as_ref());
        self.text.push(b'\n');
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.text
    }
}

/// Returns the argument of the shell's `-c`, which loads the script at `path` and evaluates
/// `parun_main`. It is a single line, because the line numbers of an `eval` are relative to it.
pub fn build_bootstrap_command(dialect: Dialect, path: &str) -> String {
    match dialect {
        // If bash sourced the script, it would print `path` in each error from a function in it.
        Dialect::Sh => format!(
            r#"case ${{BASH_VERSION-}} in '') . {path} ;; *) eval "$(<{path})" ;; esac; eval "$parun_main""#
        ),
        Dialect::Zsh => format!(r#". {path}; eval "$parun_main""#),
        Dialect::Fish => format!("source {path}; set argv $parun_arguments; eval $parun_main"),
    }
}

/// Returns the code that each job runs. `Script::set_job_values` supplies its values.
fn build_job_code(task: &Task) -> Vec<u8> {
    // The builtin bypasses a `cd` function of the calling shell, and -q its hooks. This is on the
    // first line, so the job's line numbers are unchanged.
    let change_directory: &[u8] = match task.shell.dialect {
        _ if task.working_directory.is_none() => b"",
        Dialect::Sh => br#""$parun_builtin" cd "$parun_directory" || \exit; "#,
        Dialect::Zsh => br#"\builtin cd -q "$parun_directory" || \exit; "#,
        Dialect::Fish => b"builtin cd $parun_directory; or parun_exit_shell 1; ",
    };
    let command_code = match &task.command {
        Command::Code(code) => code.text.clone(),
        Command::Function(argv) => build_function_call(argv, task.shell.dialect),
        Command::InputAsCode => br#"eval "$parun_1""#.to_vec(),
        Command::Program(_) => Vec::new(),
    };
    [change_directory, &command_code].concat()
}

fn build_function_call(argv: &Argv, dialect: Dialect) -> Vec<u8> {
    let mut code = Vec::new();
    for number in 1..=argv.env.len() {
        _ = write!(code, r#"export "$parun_{number}"; "#);
    }
    let function_name = get_literal_program_name(argv).unwrap_or_default();
    match dialect {
        // `quote_for_sh` leaves a simple name unquoted, which alias expansion requires.
        Dialect::Sh | Dialect::Zsh => {
            quote_for_sh(function_name, &mut code);
            code.extend_from_slice(br#" "$@""#);
        }
        Dialect::Fish => {
            quote_for_fish(function_name, &mut code);
            code.extend_from_slice(b" $argv");
        }
    }
    code
}
