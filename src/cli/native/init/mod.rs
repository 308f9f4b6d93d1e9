//! Generates the `--init` script, which defines `parun`, and optionally `prll`, as shell functions.

use anyhow::{Result, ensure};
use clap_complete::Shell;

use super::spellings::format_value_options;
use crate::cli::shell_syntax::SHELL_BUILTINS;
use crate::exec::{BASH_STATE_SERIALIZER, FISH_STATE_SERIALIZER, ZSH_STATE_SERIALIZER};

const ARGUMENT_SCANNER: &str = include_str!("scan_arguments.sh");

pub fn generate_init_script(shell: Shell, includes_prll: bool) -> Result<Vec<u8>> {
    ensure!(
        !includes_prll || shell != Shell::Fish,
        "prll runs the functions of bash and zsh; in fish, omit --prll"
    );
    let mut sources = match shell {
        Shell::Fish => vec![FISH_STATE_SERIALIZER, include_str!("parun.fish")],
        Shell::Zsh => vec![
            ZSH_STATE_SERIALIZER,
            ARGUMENT_SCANNER,
            include_str!("parun.zsh"),
        ],
        _ => vec![
            BASH_STATE_SERIALIZER,
            ARGUMENT_SCANNER,
            include_str!("parun.bash"),
        ],
    };
    sources.extend(includes_prll.then_some(include_str!("prll.sh")));

    // An interactive zsh parses a comment as a command.
    let lines = sources.iter().flat_map(|source| source.lines());
    let code_lines = lines.filter(|line| !line.trim_start().starts_with('#'));
    Ok(code_lines
        .flat_map(|line| [line, "\n"])
        .collect::<String>()
        .replace("@VALUE_OPTIONS@", &format_value_options())
        .replace("@SHELL_BUILTINS@", SHELL_BUILTINS)
        .into_bytes())
}
