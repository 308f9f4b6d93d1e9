//! Converts the command words to a `Command`: a program, a shell function or shell code.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;

use super::argv::parse_argv;
use crate::cli::environment::Environment;
use crate::cli::native::command_line::ArgSlice;
use crate::cli::native::options::Options;
use crate::cli::shell_syntax::{
    is_assignment, is_shell_builtin, is_shell_code, requires_word_splitting, split_words,
};
use crate::config::{Command, Dialect};
use crate::event::FatalError;
use crate::template::TemplateParser;
use crate::util::escape::escape_for_terminal;

/// A classified command whose placeholders are not parsed yet. The variant determines the shell,
/// and the shell determines how placeholders in shell code are parsed.
pub enum UnparsedCommand {
    Argv {
        assignments: Vec<Vec<u8>>,
        /// Never empty.
        words: Vec<Vec<u8>>,
        /// The shell in which the first word is a function.
        function_shell: Option<OsString>,
    },
    /// A single command word that contains shell syntax.
    ImplicitCode(Vec<u8>),
    /// The value of `-s`.
    ExplicitCode(Vec<u8>),
    /// `--commands`
    InputAsCode,
}

impl UnparsedCommand {
    pub fn from_words(
        command_words: ArgSlice,
        options: &Options,
        parser: &TemplateParser,
        environment: &dyn Environment,
    ) -> Result<UnparsedCommand> {
        if let Some(code) = &options.command.code {
            return Ok(UnparsedCommand::ExplicitCode(code.as_bytes().to_vec()));
        }
        if options.command.commands {
            return Ok(UnparsedCommand::InputAsCode);
        }
        let mut words: Vec<Vec<u8>> = command_words.iter().map(|word| word.to_vec()).collect();
        if let [leading_words @ .., last_word] = command_words
            && leading_words.iter().all(|word| is_assignment(word))
        {
            let is_code = is_shell_code(last_word, |text| parser.has_placeholder(text));
            if (is_code || requires_word_splitting(last_word)) && !environment.is_program(last_word)
            {
                if is_code {
                    ensure!(
                        leading_words.is_empty(),
                        "NAME=value cannot precede shell code; \
                         set it within the code, as in 'export NAME=value; ...'"
                    );
                    return Ok(UnparsedCommand::ImplicitCode(last_word.to_vec()));
                }
                words.pop();
                words.extend(split_words(last_word, "the command")?);
            }
        }
        UnparsedCommand::from_split_words(words, options, environment)
    }

    fn from_split_words(
        mut words: Vec<Vec<u8>>,
        options: &Options,
        environment: &dyn Environment,
    ) -> Result<UnparsedCommand> {
        let assignment_count = words.iter().take_while(|word| is_assignment(word)).count();
        let assignments: Vec<_> = words.drain(..assignment_count).collect();
        let Some(name) = words.first().filter(|name| !name.is_empty()) else {
            match assignments.last() {
                Some(word) => bail!("a command must follow {}", escape_for_terminal(word)),
                None => bail!("the command is empty"),
            }
        };
        let function_shell = if options.other.caller_function {
            options.other.caller.clone()
        } else {
            is_exported_bash_function(name, environment).then(|| "bash".into())
        };
        if function_shell.is_none() && is_shell_builtin(name) && !environment.is_program(name) {
            let name = name.as_bstr();
            bail!(FatalError {
                message: format!(
                    "only a shell can run {name}, so quote the command as one word, \
                     as in: parun '{name} ... {{}}'"
                ),
                exit_code: 127
            });
        }
        Ok(UnparsedCommand::Argv {
            assignments,
            words,
            function_shell,
        })
    }

    pub fn get_function_shell(&self) -> Option<OsString> {
        match self {
            UnparsedCommand::Argv { function_shell, .. } => function_shell.clone(),
            _ => None,
        }
    }

    /// `must_use_input` is true if the job has an input, and no option passes it to the job.
    pub fn parse_placeholders(
        self,
        must_use_input: bool,
        dialect: Dialect,
        parser: &mut TemplateParser,
    ) -> Result<Command> {
        Ok(match self {
            UnparsedCommand::InputAsCode => Command::InputAsCode,
            UnparsedCommand::ExplicitCode(text) => {
                Command::Code(parser.parse_code(&text, dialect)?)
            }
            UnparsedCommand::ImplicitCode(text) => {
                let code = parser.parse_code(&text, dialect)?;
                ensure!(
                    code.uses_input() || !must_use_input,
                    "the command is shell code that never uses the input: {}\n  \
                     insert {{}} or {} at the input's position, or pass the code \
                     with -s to run it unchanged",
                    escape_for_terminal(&text),
                    match dialect {
                        Dialect::Fish => "$argv",
                        _ => "\"$1\"",
                    }
                );
                Command::Code(code)
            }
            UnparsedCommand::Argv {
                assignments,
                words,
                function_shell,
            } => {
                let argv = parse_argv(&assignments, &words, must_use_input, parser)?;
                match function_shell {
                    Some(_) => Command::Function(argv),
                    None => Command::Program(argv),
                }
            }
        })
    }
}

/// Returns whether `export -f name` has defined an environment variable.
fn is_exported_bash_function(name: &[u8], environment: &dyn Environment) -> bool {
    let variable_name = format!("BASH_FUNC_{}%%", name.as_bstr());
    environment.get_variable(&variable_name).is_some()
}
