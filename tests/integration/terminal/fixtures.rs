//! Job scripts and pseudo-terminal setup that the terminal tests share.

use crate::common::{Pty, Sandbox};

/// Prompts for a name on the terminal, then prints `INPUT is NAME`.
pub const PROMPT_FOR_NAME: &str =
    r#"printf "name for $1? " >/dev/tty; read name </dev/tty; echo "$1 is $name""#;

/// Runs `command_line` in sh on a pseudo-terminal, then prints its exit code as `exit=CODE`.
pub fn spawn_on_pty(sandbox: &Sandbox, command_line: &str) -> Pty {
    let code = format!("{command_line}; echo exit=$?");
    Pty::spawn_command(&mut sandbox.build_shell_command("sh", &code))
}
